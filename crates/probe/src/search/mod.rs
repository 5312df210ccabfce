//! Searches for the unit that explains a set of observations.
//!
//! All searches share the loop in [`beam`], the key filter in [`keys`], and the comparison of
//! results in [`crate::observations`]. [`explain`] ranks the units that are a few keys away from a
//! known one, for `run`, `stats` and `identify`. [`descent`] fits a unit from a start that may
//! differ in many keys, for `probe` and `identify`; [`restart`] and [`anneal`] continue where it
//! reaches a local minimum.

pub mod anneal;
mod beam;
pub mod defaults;
pub mod descent;
pub mod explain;
pub mod keys;
pub mod moves;
mod random_moves;
pub mod restart;
pub mod tree_edits;
