//! Functional coverage: named bins that record which numeric cases the stimulus has exercised.
//!
//! The bin names are stored in result files, so they must not change.

mod bin;
mod bounds;
mod cross_bins;
mod cross_bounds;
mod model;
mod recorder;
mod report;
mod unit_bins;

pub use model::{CoverageHits, CoverageModel};
pub use report::{CoverageReport, CrossCoverage, UnreachableBin};
