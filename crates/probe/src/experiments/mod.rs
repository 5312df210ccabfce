//! Experiments on the device under test, each of which measures one of its properties.

pub mod exponent_range;
pub mod grouping;
pub mod headroom;
pub mod monotonicity;
pub mod stochastic;
pub mod survey;
