//! The arithmetic of dotcheck: number formats, units, the golden model, stimulus and statistics.
//!
//! This crate is pure Rust. It starts no process and prints nothing, so it builds and passes its
//! tests without Verilator or a C++ compiler. The `dotcheck` crate re-exports its public modules.

#![forbid(unsafe_code)]

pub mod batch;
pub mod circuit;
pub mod datapath;
#[doc(hidden)]
pub mod delimited_text;
pub mod error;
mod exact_error;
#[doc(hidden)]
pub mod files;
pub mod golden;
mod kernel;
mod key_values;
pub mod number;
pub mod simd;
pub mod stats;
pub mod stimulus;
#[cfg(test)]
mod test_batches;
#[doc(hidden)]
pub mod text;
pub mod unit;

pub use error::{Error, Result};
