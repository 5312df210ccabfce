//! The golden model, which computes the bit-exact result of any [`Unit`](crate::unit::Unit).
//!
//! ```
//! # use dotcheck_core as dotcheck;
//! use dotcheck::golden::Golden;
//!
//! // A V100 drops four products of 2^-24 when c is 1.0, but keeps them when c is just below 1.0.
//! let mut v100 = Golden::new(&"v100-fp16-fp32".parse()?);
//! assert_eq!(v100.dot(&[0x3c00; 4], &[0x0001; 4], 0x3f80_0000).bits, 0x3f80_0000);
//! assert_eq!(v100.dot(&[0x3c00; 4], &[0x0001; 4], 0x3f7f_ffff).bits, 0x3f80_0001);
//! # Ok::<(), dotcheck::Error>(())
//! ```
//!
//! One integer evaluator executes the unit's [`Datapath`](crate::datapath::Datapath). Two fast
//! paths, one with interval bounds and one with native floating point, pass every result that they
//! cannot prove correct to that evaluator.
//!
//! This module also exports [`Kernel`], which describes a computation whose errors are sampled,
//! and [`ExactError`], which measures those errors.

mod adder;
mod backend;
mod evaluator;
mod instances;
mod interval;
mod model;
mod native_float;
mod native_steps;
mod operands;
mod plan;
mod simd_array;
mod stages;
#[cfg(test)]
mod tests;
mod trace;
mod trace_builder;
mod word_types;

pub use model::Golden;
pub use trace::{Dyadic, Loss, TermTrace, Trace, Truncation};

pub use crate::datapath::Source;
pub use crate::exact_error::{Column, ExactError, decode_column};
pub use crate::kernel::Kernel;
