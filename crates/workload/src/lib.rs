//! Measures the effect of a unit's arithmetic on workloads: arrays, matrix products, operator
//! tolerances and numerical studies.

#![forbid(unsafe_code)]

pub mod array;
pub mod gemm;
mod memory;
mod parallel;
pub mod study;
pub mod tolerance;

#[doc(hidden)]
pub use parallel::get_thread_count;
