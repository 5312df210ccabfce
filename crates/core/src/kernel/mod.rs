//! Kernels, which are the computations whose errors `stats` samples.
//!
//! A kernel is a hardware unit, or a software loop expressed as the unit that rounds as it does.

mod definition;
mod software_loop;
#[cfg(test)]
mod tests;
mod translation;

pub use definition::Kernel;
