//! Generates vectors whose results depend on the details of a unit.

pub mod distinguishing;
pub mod patterns;
mod rounding_boundary;
mod subtree_lanes;
pub mod variants;
pub mod vectors;
