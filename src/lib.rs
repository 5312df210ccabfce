//! A verification bench for dot-product, accumulator and MMA hardware.
//!
//! To check your own RTL from `cargo test`, call [`assert_bench_passes`].
//!
//! Data flows through these modules in order:
//!
//! 1. A [`unit`](mod@unit) specifies the arithmetic.
//! 2. [`stimulus`] generates test vectors for it, in a [`batch`].
//! 3. The [`golden`] model and each other [`model`] compute the results.
//! 4. [`cosim`] compares the results, and [`stats`] tests the size of their errors.
//! 5. [`report`] renders the outcome.

pub mod bench;
mod built_in_signatures;
#[doc(hidden)]
pub mod cli;
pub mod cosim;
pub mod explore;
mod files;
#[cfg(any(test, fuzzing))]
#[doc(hidden)]
pub mod fuzz;
pub mod model;
pub mod mutate;
mod netlist;
mod options;
pub mod probe;
mod protocol;
mod regress;
pub mod report;
mod results;
mod sampling;
mod testing;
pub mod vector_file;
mod worker;
pub mod workload;

pub use dotcheck_core::error::{Error, Result};
pub use dotcheck_core::simd::Isa;
pub use dotcheck_core::{batch, golden, number, stats, stimulus, unit};
pub use dotcheck_toolchain::set_progress_handler;
pub use testing::assert_bench_passes;

/// Runs the Rust code blocks of `docs/studies.md` as doctests.
#[cfg(doctest)]
#[doc = include_str!("../docs/studies.md")]
struct StudiesPage;
