//! The result of one entry of a regression. An entry is one unit or design, with one engine and one
//! generator. It is split into jobs, whose results are merged into the result of the entry.

use std::collections::BTreeSet;

use dotcheck_core::error::Error;
use dotcheck_core::stats::Verdict;
use serde::{Deserialize, Serialize};

use super::failure_group::FailureGroup;
use super::request::{EntryRequest, Interruption, StatisticsRequest};
use crate::cosim::{Scope, StatisticsScope};
use crate::model::ModelKind;

/// The result of one job of an entry, or of several consecutive jobs.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct EntryResult {
    pub name: String,
    pub verdict: Verdict,
    /// The name of the engine that simulated the RTL, or `none` if no RTL ran.
    pub engine: String,
    pub models: Vec<ModelKind>,
    #[serde(rename = "vectors")]
    pub vector_count: u64,
    #[serde(rename = "mismatches")]
    pub mismatch_count: u64,
    /// The time spent on comparing the models, summed over all shards.
    pub seconds: f64,
    /// The error that prevented the entry from running, if there was one.
    pub error: Option<String>,
    pub failures: Vec<FailureGroup>,
    /// A change of one unit key, as `key=value`, that explains the mismatches.
    pub behaves_like: Option<String>,
    pub statistics: Option<ErrorStatistics>,
    pub bins: Option<BinCoverage>,
    /// The arguments of `dotcheck replay` that select the entry's design.
    pub arguments: Vec<String>,
    /// The versions of the tools that built the RTL. A summary lists them once for all entries.
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    pub tools: BTreeSet<String>,
    /// What the regression list requested for the entry. It is `None` for `run --report`, which has
    /// no list.
    #[serde(default)]
    pub request: Option<EntryRequest>,
    /// What the verdict covered.
    #[serde(default)]
    pub scope: Scope,
    /// The paths of the replayed files, relative to the corpus directory.
    #[serde(default)]
    pub corpus_files: BTreeSet<String>,
    #[serde(default)]
    pub has_rtl_coverage: bool,
    /// Whether this result includes the jobs of every shard, so that it must cover all of
    /// `request`.
    #[serde(default)]
    pub has_all_shards: bool,
    #[serde(default)]
    pub interruption: Option<Interruption>,
}

/// The error statistics of an entry. Mean-square errors are in units of eps^2.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct ErrorStatistics {
    /// The measured mean-square error.
    pub mse: f64,
    pub standard_error: f64,
    #[serde(rename = "samples")]
    pub sample_count: u64,
    #[serde(rename = "pinned")]
    pub pinned_mse: Option<f64>,
    #[serde(rename = "theory")]
    pub theoretical_mse: Option<f64>,
    /// The verdict, or `None` if there was no expected value to test against.
    pub verdict: Option<Verdict>,
    /// The explanation of `verdict`, which is displayed but never parsed.
    pub reason: String,
    /// The histogram of the errors. Stored jobs contain it, but `summary.json` does not.
    #[serde(rename = "plot", default, skip_serializing_if = "Option::is_none")]
    pub histogram_svg: Option<String>,
}

/// The functional coverage of an entry's stimulus.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct BinCoverage {
    /// The number of bins that are not known to be unreachable.
    #[serde(rename = "reachable")]
    pub reachable_count: usize,
    /// The names of the reachable bins that no vector hit.
    #[serde(rename = "empty")]
    pub empty_bins: BTreeSet<String>,
}

/// A part of an entry's request that its results do not cover.
pub(crate) enum EntryGap {
    /// A gap that `run` would report too, with its description.
    Scope(String),
    /// Fewer vectors were generated than the list requested.
    TooFewVectors {
        actual_count: u64,
        requested_count: u64,
    },
    /// The statistics are required, but a mode has no theoretical mean-square error and no pinned
    /// error signature.
    NoExpectedStatistics,
    /// The statistics were requested, but did not run.
    StatisticsNotRun,
    /// RTL coverage was requested, but the instrumented build gave no counts.
    NoRtlCoverage,
}

impl ErrorStatistics {
    /// Returns whether the statistics were tested and did not pass.
    pub fn is_rejected(&self) -> bool {
        self.verdict > Some(Verdict::Pass)
    }
}

impl EntryResult {
    /// Creates the result of an entry of which no job has run.
    pub fn new(name: &str, engine: &str, arguments: &[String]) -> Self {
        Self {
            name: name.into(),
            verdict: Verdict::Pass,
            engine: engine.into(),
            models: Vec::new(),
            vector_count: 0,
            mismatch_count: 0,
            seconds: 0.0,
            error: None,
            failures: Vec::new(),
            behaves_like: None,
            statistics: None,
            bins: None,
            arguments: arguments.into(),
            tools: BTreeSet::new(),
            request: None,
            scope: Scope::default(),
            corpus_files: BTreeSet::new(),
            has_rtl_coverage: false,
            has_all_shards: false,
            interruption: None,
        }
    }

    /// Completes the failure signatures of a result that an older version stored.
    pub fn restore_failure_sources(&mut self) {
        for group in &mut self.failures {
            group.signature.restore_sources(&self.models);
        }
    }

    /// Records that the entry could not be run, which fails it.
    pub fn record_error(&mut self, error: &Error) {
        self.verdict = Verdict::Fail;
        self.error = Some(error.to_string());
    }

    /// Records why the entry is incomplete, which makes it inconclusive unless it has failed.
    pub fn record_interruption(&mut self, interruption: Interruption) {
        self.verdict = self.verdict.max(Verdict::Inconclusive);
        self.interruption = Some(interruption);
    }

    /// Returns whether an error, a crash, a timeout or a protocol violation ended the entry, so
    /// that the results of later jobs are ignored.
    pub fn is_aborted(&self) -> bool {
        self.error.is_some()
            || self
                .failures
                .iter()
                .any(|group| group.signature.class.is_fault())
    }

    /// Adds `next`, the result of the job that follows those in `self` in the entry's job order.
    ///
    /// A value that is reported only once, such as a failure's example, comes from the first job
    /// that has one. Every shard records the value for the first of its own jobs that has one, so
    /// sharding does not change the result.
    pub fn merge_next_job(&mut self, next: Self) {
        if self.is_aborted() {
            return;
        }
        if self.mismatch_count == 0 {
            self.behaves_like = next.behaves_like;
        }
        if self.models.is_empty() {
            self.models = next.models;
            self.engine = next.engine;
        }
        // As in `run`, the error statistics count only if the models agree.
        if self.failures.is_empty() {
            self.statistics = self.statistics.take().or(next.statistics);
        }
        // The replay of a later failure may need a further option, such as `--timeout`.
        if next.arguments.len() > self.arguments.len() {
            self.arguments = next.arguments;
        }
        self.verdict = self.verdict.max(next.verdict);
        self.vector_count += next.vector_count;
        self.mismatch_count += next.mismatch_count;
        self.seconds += next.seconds;
        self.error = next.error;
        self.tools.extend(next.tools);
        self.scope.merge(&next.scope);
        self.corpus_files.extend(next.corpus_files);
        self.has_rtl_coverage |= next.has_rtl_coverage;
        next.failures
            .into_iter()
            .for_each(|group| self.merge_failure_group(group));
        next.bins.into_iter().for_each(|bins| self.merge_bins(bins));
    }

    fn merge_failure_group(&mut self, new_group: FailureGroup) {
        match self
            .failures
            .iter_mut()
            .find(|group| group.signature == new_group.signature)
        {
            Some(group) => group.count += new_group.count,
            None => self.failures.push(new_group),
        }
    }

    fn merge_bins(&mut self, new_bins: BinCoverage) {
        match &mut self.bins {
            Some(bins) => {
                bins.reachable_count = bins.reachable_count.max(new_bins.reachable_count);
                bins.empty_bins
                    .retain(|name| new_bins.empty_bins.contains(name));
            }
            None => self.bins = Some(new_bins),
        }
    }

    /// Makes the entry inconclusive if any requested check did not run. Call this after every job
    /// of every shard has been merged.
    pub fn finalize_verdict(&mut self) {
        self.has_all_shards = true;
        if !self.find_gaps().is_empty() {
            self.verdict = self.verdict.max(Verdict::Inconclusive);
        }
    }

    /// Returns the parts of the request that the results do not cover.
    pub fn find_gaps(&self) -> Vec<EntryGap> {
        let mut gaps: Vec<EntryGap> = self
            .scope
            .get_gaps()
            .into_iter()
            .map(EntryGap::Scope)
            .collect();
        let Some(request) = self.request else {
            return gaps;
        };
        let actual_count = self
            .scope
            .stimulus
            .map_or(0, |stimulus| stimulus.vector_count);
        if actual_count < request.vector_count {
            gaps.push(EntryGap::TooFewVectors {
                actual_count,
                requested_count: request.vector_count,
            });
        }
        match (request.statistics, &self.scope.statistics) {
            (StatisticsRequest::Required, StatisticsScope::Measured(mode_baselines))
                if mode_baselines.iter().any(Vec::is_empty) =>
            {
                gaps.push(EntryGap::NoExpectedStatistics);
            }
            (StatisticsRequest::Off, _) | (_, StatisticsScope::Measured(_)) => {}
            _ => gaps.push(EntryGap::StatisticsNotRun),
        }
        if request.needs_rtl_coverage && !self.has_rtl_coverage {
            gaps.push(EntryGap::NoRtlCoverage);
        }
        gaps
    }

    /// Returns the throughput in millions of vectors per second.
    pub fn compute_throughput(&self) -> f64 {
        if self.seconds > 0.0 {
            self.vector_count as f64 / self.seconds / 1e6
        } else {
            0.0
        }
    }
}
