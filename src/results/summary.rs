//! The summary of a regression, which is stored as `summary.json`.

use std::collections::BTreeSet;
use std::path::Path;

use dotcheck_core::error::Result;
use dotcheck_core::stats::Verdict;
use serde::{Deserialize, Serialize};

use super::entry::EntryResult;
use super::list_scope::ListScope;
use super::rtl_coverage::RtlCoverage;
use crate::files::{FORMAT_VERSION, read_versioned_json};

/// The results of a whole regression, or of one shard. `docs/summary-json.md` describes the keys.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct RegressionSummary {
    /// The version of the file format.
    pub format: u32,
    pub verdict: Verdict,
    #[serde(rename = "vectors")]
    pub vector_count: u64,
    #[serde(rename = "mismatches")]
    pub mismatch_count: u64,
    pub seed: u64,
    /// The name of the regression list and of the tier (the subset of the list) that ran.
    pub title: String,
    /// Identifies the planned jobs and the seed that the results belong to.
    #[serde(rename = "run")]
    pub run_id: String,
    /// Why the summary covers only a part of the run, if it does.
    #[serde(rename = "partial")]
    pub partial_reason: Option<String>,
    /// The shard as `I/N`, if the run has several.
    #[serde(default)]
    pub shard: Option<String>,
    /// Whether every assigned job has run, and no input changed during the run.
    pub is_finished: bool,
    #[serde(default)]
    pub list_scope: ListScope,
    /// The versions of dotcheck and of the tools that built the models.
    pub tools: BTreeSet<String>,
    pub entries: Vec<EntryResult>,
    pub rtl_coverage: Option<RtlCoverage>,
    /// The changes since the baseline, if one was given. They are only displayed.
    pub changes: Option<Vec<String>>,
}

impl RegressionSummary {
    /// Creates the summary of a finished run. Without any entry, its verdict is inconclusive.
    pub fn new(title: &str, seed: u64, mut entries: Vec<EntryResult>) -> Self {
        let mut tools = BTreeSet::from([concat!("dotcheck ", env!("CARGO_PKG_VERSION")).into()]);
        for entry in &mut entries {
            tools.append(&mut entry.tools);
        }
        let worst_verdict = entries.iter().map(|entry| entry.verdict).max();
        Self {
            format: FORMAT_VERSION,
            verdict: worst_verdict.unwrap_or(Verdict::Inconclusive),
            vector_count: entries.iter().map(|entry| entry.vector_count).sum(),
            mismatch_count: entries.iter().map(|entry| entry.mismatch_count).sum(),
            seed,
            title: title.into(),
            run_id: String::new(),
            partial_reason: None,
            shard: None,
            is_finished: true,
            list_scope: ListScope::default(),
            tools,
            entries,
            rtl_coverage: None,
            changes: None,
        }
    }

    /// Reads a summary that this version or an older one wrote.
    pub fn read_file(path: &Path) -> Result<Self> {
        let mut summary: Self = read_versioned_json(path)?;
        summary
            .entries
            .iter_mut()
            .for_each(EntryResult::restore_failure_sources);
        Ok(summary)
    }
}
