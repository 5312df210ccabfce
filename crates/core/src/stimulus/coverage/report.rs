//! The coverage of a run, in the form in which it is reported and stored.

use std::collections::BTreeMap;

use serde::{Serialize, Serializer};

/// The coverage bins that a run hit and missed.
#[derive(Clone, Debug, Default, Serialize)]
pub struct CoverageReport {
    /// The number of vectors that were measured. Only some chunks of a long run are measured, so the
    /// run may have hit more bins than this report shows.
    #[serde(rename = "vectors")]
    pub vector_count: u64,
    /// The number of bins that at least one vector hit.
    #[serde(rename = "reached")]
    pub hit_count: usize,
    /// The names of the bins that no vector hit, except those known to be unreachable.
    #[serde(rename = "empty")]
    pub empty_bins: Vec<String>,
    /// The bins that no input of this unit can hit.
    #[serde(rename = "unreachable")]
    pub unreachable_bins: Vec<UnreachableBin>,
    /// The cross coverage, whose bins are not included in the other fields.
    pub crosses: CrossCoverage,
}

/// A bin that no input of a unit can hit. It is serialised as the array `[name, reason]`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct UnreachableBin {
    /// The name of the bin.
    pub name: String,
    /// The reason why no input can hit the bin.
    pub reason: &'static str,
}

impl Serialize for UnreachableBin {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        (&self.name, self.reason).serialize(serializer)
    }
}

/// The coverage of the crosses of operand class, rounding case, binade change and result range.
#[derive(Clone, Debug, Default, Serialize)]
pub struct CrossCoverage {
    /// The number of bins that at least one vector hit.
    #[serde(rename = "reached")]
    pub hit_count: usize,
    /// The names of the bins that no vector hit, except those known to be unreachable.
    #[serde(rename = "empty")]
    pub empty_bins: Vec<String>,
    /// The names of the bins that no input of this unit can hit, grouped by the reason.
    #[serde(rename = "unreachable")]
    pub unreachable_bins: BTreeMap<&'static str, Vec<String>>,
}
