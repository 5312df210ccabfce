//! Predicts the errors of a kernel on standard normal inputs, by integration instead of sampling.
//!
//! The models refine those of Tang et al. (ARITH 2025). Each rounding is analysed as if its operands
//! were normal variables that had just been rounded, and the mean-square errors of all roundings are
//! added. `docs/error-theory.md` describes the models and their tolerances.

mod block;
mod error_moments;
mod fourier;
mod normal;
mod prediction;
mod propagation;
mod rounding_table;

pub use prediction::Theory;
