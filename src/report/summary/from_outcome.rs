//! Converts the outcome of a check into a stored result.
//!
//! A stored result must be reportable without the design, so the text of each example of a failure,
//! its vector file and the error histogram are rendered here.

use std::path::Path;

use dotcheck_core::stats::Verdict;

use crate::cosim::{Failure, Outcome, ResultSource, Statistics, TargetOutcome};
use crate::report::failure::render_example;
use crate::report::mismatch_csv::{AnnotatedExample, render_mismatch_csv};
use crate::report::run_files::{RunFiles, TargetFiles, format_file_name};
use crate::report::stats_plots::render_statistics_svg;
use crate::results::{
    BinCoverage, EntryResult, ErrorStatistics, FailureFiles, FailureGroup, FailureSignature,
    Interruption, RegressionSummary,
};

/// The `engine` of an entry that ran no RTL.
const NO_ENGINE: &str = "none";

/// Where the vectors of a check came from.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum VectorOrigin {
    /// A generator, or the file that `replay` was given.
    Stimulus,
    /// A file in the corpus of a regression.
    Corpus,
}

/// Records the `outcome` of one job in the empty result `entry`. Each failure stores the contents
/// of its files, whose names start with `file_prefix`.
pub(crate) fn record_job_outcome(
    entry: &mut EntryResult,
    outcome: &TargetOutcome,
    origin: VectorOrigin,
    file_prefix: &str,
) {
    record_outcome(entry, outcome, origin);
    for (group, failure) in entry.failures.iter_mut().zip(&outcome.failures) {
        let Some(example) = failure.examples.first() else {
            continue;
        };
        let file_stem = format!("{file_prefix}-{}", group.signature.compute_digest());
        group.vector_file = Some(format!("{file_stem}.csv"));
        group.waveform_file = example
            .waveform
            .is_some()
            .then(|| format!("{file_stem}.fst"));
        let annotated = AnnotatedExample {
            example,
            signature: &group.signature.to_string(),
            waveform_path: group.waveform_file.as_ref().map(Path::new),
        };
        let vectors = render_mismatch_csv(outcome, &[annotated]);
        group.files = Some(FailureFiles {
            vectors,
            waveform: example.waveform.clone(),
        });
    }
}

/// Converts the `outcome` of `run --report`, whose failures have been written to `files`.
pub(in crate::report) fn summarize_run(outcome: &Outcome, files: &RunFiles) -> RegressionSummary {
    let mut entries = Vec::new();
    for (target, target_files) in outcome.targets.iter().zip(&files.targets) {
        let mut entry = EntryResult::new(target.target.get_name(), NO_ENGINE, &[]);
        record_outcome(&mut entry, target, VectorOrigin::Stimulus);
        entry.verdict = target.verdict;
        link_failure_files(&mut entry, target, target_files);
        entry.finalize_verdict();
        if outcome.interrupted && entry.verdict == Verdict::Inconclusive {
            entry.record_interruption(Interruption::Stopped);
        }
        entries.push(entry);
    }
    RegressionSummary {
        verdict: outcome.verdict,
        partial_reason: outcome.interrupted.then(|| "interrupted".into()),
        ..RegressionSummary::new("dotcheck run", outcome.seed.unwrap_or(0), entries)
    }
}

/// Points each failure of `entry` to the files that the run wrote for its first example.
fn link_failure_files(entry: &mut EntryResult, outcome: &TargetOutcome, files: &TargetFiles) {
    let mut example_index = 0;
    for (group, failure) in entry.failures.iter_mut().zip(&outcome.failures) {
        if !failure.examples.is_empty() {
            group.vector_file = files.mismatch_file.as_deref().map(format_file_name);
            group.waveform_file = files.waveforms[example_index]
                .as_deref()
                .map(format_file_name);
            group.repeat_command.clone_from(&files.repeat_command);
        }
        example_index += failure.examples.len();
    }
}

fn record_outcome(entry: &mut EntryResult, outcome: &TargetOutcome, origin: VectorOrigin) {
    let statistics = outcome.statistics.as_ref();
    let statistics_verdict = statistics.and_then(|statistics| statistics.verdict);
    entry.verdict = if outcome.failures.is_empty() {
        entry
            .verdict
            .max(statistics_verdict.unwrap_or(Verdict::Pass))
    } else {
        Verdict::Fail
    };
    entry.engine = outcome
        .scope
        .engine
        .map_or(NO_ENGINE.into(), |engine| engine.to_string());
    let models = outcome
        .sources
        .iter()
        .filter_map(|compared| match compared.source {
            ResultSource::Model(model) => Some(model),
            ResultSource::File => None,
        });
    entry.models = models.collect();
    entry.scope = outcome.scope.clone();
    entry.arguments = outcome.get_replay_arguments();
    entry.vector_count = outcome.vectors;
    entry.mismatch_count = outcome.mismatches;
    entry.seconds = outcome.seconds;
    entry.failures = outcome
        .failures
        .iter()
        .map(|failure| convert_failure(outcome, failure, origin))
        .collect();
    entry.behaves_like = outcome.behaves_like.clone();
    entry.statistics = statistics.map(|statistics| convert_statistics(&entry.name, statistics));
    let coverage = outcome
        .coverage
        .as_ref()
        .filter(|coverage| coverage.vector_count > 0);
    entry.bins = coverage.map(|coverage| BinCoverage {
        reachable_count: coverage.hit_count + coverage.empty_bins.len(),
        empty_bins: coverage.empty_bins.iter().cloned().collect(),
    });
    entry.tools = outcome.list_tool_versions().collect();
}

fn convert_failure(
    outcome: &TargetOutcome,
    failure: &Failure,
    origin: VectorOrigin,
) -> FailureGroup {
    let first_example = failure.examples.first();
    FailureGroup {
        signature: FailureSignature {
            class: failure.class,
            is_from_corpus: origin == VectorOrigin::Corpus,
            sources: outcome
                .sources
                .iter()
                .map(|compared| compared.source)
                .collect(),
        },
        count: failure.count,
        needs_history: first_example.is_some_and(|example| !example.is_reproducible),
        example_text: first_example.map(|example| render_example(outcome, example, None)),
        vector_file: None,
        waveform_file: None,
        repeat_command: None,
        files: None,
    }
}

fn convert_statistics(entry_name: &str, statistics: &Statistics) -> ErrorStatistics {
    ErrorStatistics {
        mse: statistics.measured.mse,
        standard_error: statistics.standard_error,
        sample_count: statistics.measured.sample_count,
        pinned_mse: statistics.pinned.map(|pinned| pinned.mse),
        theoretical_mse: statistics.theory,
        verdict: statistics.verdict,
        reason: statistics.reason.clone(),
        histogram_svg: Some(render_statistics_svg(entry_name, statistics)),
    }
}
