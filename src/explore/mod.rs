//! Sweeps a unit's parameters, and compares the error of each design with its hardware cost.

mod cost;
mod exploration;
mod sweep;

pub use cost::Cost;
pub use exploration::{DesignPoint, Exploration};
pub use sweep::{Budget, MAX_DESIGNS, Sweep, SweepAxis};
