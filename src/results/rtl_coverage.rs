//! The totals of a regression's line and toggle coverage, and the locations of its source files.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

/// The line and toggle coverage of all entries together.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct RtlCoverage {
    pub lines: HitCount,
    pub toggles: HitCount,
    /// The lines that never ran, as `file:line`.
    pub holes: Vec<String>,
}

/// How many coverage points were hit. Its JSON form is the array `[hit_count, total_count]`.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
#[serde(into = "[usize; 2]", from = "[usize; 2]")]
pub(crate) struct HitCount {
    pub hit_count: usize,
    pub total_count: usize,
}

/// The location or the contents of a source file, which lcov's `genhtml` needs for its report.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum CoverageSource {
    /// The absolute path of a user's file.
    Path(String),
    /// The text of a built-in file, of which the user has no copy.
    Text(String),
}

/// The source files, by the names that [`CodeCoverage`](crate::model::CodeCoverage) uses.
pub(crate) type CoverageSources = BTreeMap<String, CoverageSource>;

impl HitCount {
    /// Counts the coverage points whose execution count is not zero.
    pub fn from_counts(execution_counts: impl IntoIterator<Item = u64>) -> Self {
        let mut totals = Self::default();
        for count in execution_counts {
            totals.hit_count += usize::from(count > 0);
            totals.total_count += 1;
        }
        totals
    }

    pub fn count_holes(self) -> usize {
        self.total_count.saturating_sub(self.hit_count)
    }
}

impl From<[usize; 2]> for HitCount {
    fn from([hit_count, total_count]: [usize; 2]) -> Self {
        Self {
            hit_count,
            total_count,
        }
    }
}

impl From<HitCount> for [usize; 2] {
    fn from(counts: HitCount) -> Self {
        [counts.hit_count, counts.total_count]
    }
}
