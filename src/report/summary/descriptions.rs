//! Renders a regression's verdicts, gaps and interruptions as sentences, which all report formats
//! share. A gap is a requested check that did not run. The corpus is the directory of vector files
//! that the regression replays.

use dotcheck_core::stats::Verdict;
use itertools::Itertools;

use crate::cosim::{ScopeLine, StatisticsScope};
use crate::report::format::format_count;
use crate::results::{
    CorpusGap, EngineFallback, EntryGap, EntryResult, InputChange, Interruption, ListScope,
    RegressionSummary, StatisticsRequest,
};

/// The number of unused corpus files that a message names. `summary.json` lists them all.
const MAX_NAMED_FILE_COUNT: usize = 5;

/// Lists the first `max_count` of `items`, followed by the number of the remaining ones.
pub(crate) fn abbreviate_list(items: &[impl AsRef<str>], max_count: usize) -> String {
    let named_items = items.iter().take(max_count).map(AsRef::as_ref).join(", ");
    match items.len().saturating_sub(max_count) {
        0 => named_items,
        remaining_count => format!("{named_items} and {remaining_count} more"),
    }
}

/// Returns ` (REASON)` if the summary covers only a part of a run, and otherwise an empty string.
fn format_partial_suffix(summary: &RegressionSummary) -> String {
    summary
        .partial_reason
        .as_ref()
        .map_or(String::new(), |reason| format!(" ({reason})"))
}

pub(super) fn format_title(summary: &RegressionSummary) -> String {
    format!("{}{}", summary.title, format_partial_suffix(summary))
}

/// Returns a line such as `PASS: 1,000 vectors, 0 mismatches, seed 1`.
pub(super) fn format_verdict_line(summary: &RegressionSummary) -> String {
    format!(
        "{}{}: {} vectors, {} mismatches, seed {}",
        summary.verdict.to_string().to_uppercase(),
        format_partial_suffix(summary),
        format_count(summary.vector_count),
        format_count(summary.mismatch_count),
        summary.seed
    )
}

/// Returns one sentence for each problem of the corpus that prevents a pass.
pub(crate) fn describe_corpus_gaps(scope: &ListScope) -> Vec<String> {
    let mut sentences = Vec::new();
    let mut unused_files = Vec::new();
    for gap in &scope.corpus_gaps {
        match gap {
            CorpusGap::MissingDirectory(path) => sentences.push(format!(
                "the corpus `{path}` is not a directory; correct the key `corpus`, or create it"
            )),
            CorpusGap::UnusedFile(path) => unused_files.push(path),
        }
    }
    if !unused_files.is_empty() {
        sentences.push(format!(
            "no entry replays {} of the corpus; move each file into the corpus subdirectory that \
             has its entry's name",
            abbreviate_list(&unused_files, MAX_NAMED_FILE_COUNT)
        ));
    }
    sentences
}

pub(super) fn describe_unselected_tables(scope: &ListScope) -> Option<String> {
    let tables = &scope.unselected_tables;
    let tier_counts = tables
        .iter()
        .map(|(tier, count)| format!("{count} in {tier}"))
        .join(", ");
    (!tables.is_empty()).then(|| format!("[[entry]] tables of other tiers, not run: {tier_counts}"))
}

fn describe_entry_gap(gap: EntryGap) -> String {
    match gap {
        EntryGap::Scope(description) => description,
        EntryGap::TooFewVectors {
            actual_count,
            requested_count,
        } => {
            format!(
                "only {} of {} vectors ran",
                format_count(actual_count),
                format_count(requested_count)
            )
        }
        EntryGap::NoExpectedStatistics => {
            "statistics = true, but the unit has no theory and no pinned error signature; record \
             one with `dotcheck pin`, or omit the key"
                .into()
        }
        EntryGap::StatisticsNotRun => "the error statistics did not run".into(),
        EntryGap::NoRtlCoverage => {
            "rtl_coverage = true, but the coverage build produced no counts".into()
        }
    }
}

/// Returns the reasons, other than failures and error statistics, why `entry` did not pass.
pub(super) fn explain_inconclusive_entry(entry: &EntryResult) -> Vec<String> {
    let reason = match &entry.interruption {
        Some(Interruption::Stopped) => "the run was interrupted before its last job".into(),
        Some(Interruption::InputChanged(InputChange::Sources)) => {
            "its sources or tools changed during the run".into()
        }
        Some(Interruption::InputChanged(InputChange::RuntimeInput(name))) => {
            format!("{name} changed during the run")
        }
        None if entry.has_all_shards && entry.verdict == Verdict::Inconclusive => {
            return entry
                .find_gaps()
                .into_iter()
                .map(describe_entry_gap)
                .collect();
        }
        None => return Vec::new(),
    };
    vec![reason]
}

/// Returns every reason why `entry` did not pass.
pub(super) fn list_reasons(entry: &EntryResult) -> Vec<String> {
    let mut reasons = Vec::from_iter(entry.error.clone());
    for group in &entry.failures {
        reasons.push(format!(
            "{} x {}",
            format_count(group.count),
            group.signature
        ));
    }
    if let Some(change) = &entry.behaves_like {
        reasons.push(format!("it behaves like {change}"));
    }
    if let Some(statistics) = entry
        .statistics
        .as_ref()
        .filter(|statistics| statistics.is_rejected())
    {
        reasons.push(format!("mean-square error: {}", statistics.reason));
    }
    reasons.extend(explain_inconclusive_entry(entry));
    reasons
}

/// Returns the lines that state what the verdict of `entry` covered.
pub(super) fn list_scope_lines(entry: &EntryResult) -> Vec<ScopeLine> {
    let mut lines = entry.scope.get_lines();
    if lines.is_empty() {
        // A result of version 0.1.0 lists its models, but has no scope.
        let text = if entry.models.is_empty() {
            "none ran".into()
        } else {
            entry.models.iter().join(", ")
        };
        lines.push(ScopeLine {
            label: "models",
            text,
        });
    }
    if !entry.corpus_files.is_empty() {
        let text = format!("files replayed: {}", entry.corpus_files.len());
        lines.push(ScopeLine {
            label: "corpus",
            text,
        });
    }
    if entry.has_rtl_coverage {
        lines.push(ScopeLine {
            label: "coverage",
            text: "RTL lines and toggles".into(),
        });
    }
    let Some(request) = entry.request else {
        return lines;
    };
    if let Some(fallback) = request.engine_fallback {
        let reason = match fallback {
            EngineFallback::NoYosys => "no usable Yosys was found",
            EngineFallback::InternalRng => "the gate engine needs the role `random`",
        };
        lines.push(ScopeLine {
            label: "engine",
            text: format!("`fastest` selected verilator, because {reason}"),
        });
    }
    // The statistics were requested, but the scope does not show that, because their job is in
    // another shard or did not run.
    if request.statistics != StatisticsRequest::Off
        && entry.scope.statistics == StatisticsScope::NotRequested
        && let Some(line) = lines.iter_mut().find(|line| line.label == "statistics")
    {
        line.text = "not tested in these results".into();
    }
    lines
}

/// Joins the scope lines of `entry`, each in the form `label: text`, with `separator`.
pub(super) fn format_entry_scope(entry: &EntryResult, separator: &str) -> String {
    let lines = list_scope_lines(entry);
    lines
        .iter()
        .map(|line| format!("{}: {}", line.label, line.text))
        .join(separator)
}

/// Returns an additional entry that represents the whole run, if the corpus has a gap or the run's
/// verdict is worse than that of every real entry. A reader of the JUnit or CSV file sees only
/// entries.
pub(super) fn create_run_entry(summary: &RegressionSummary) -> Option<EntryResult> {
    let mut reasons = describe_corpus_gaps(&summary.list_scope);
    let is_explained = summary
        .entries
        .iter()
        .any(|entry| entry.verdict >= summary.verdict);
    if is_explained && reasons.is_empty() {
        return None;
    }
    reasons.push(format_verdict_line(summary));
    Some(EntryResult {
        verdict: summary.verdict,
        error: Some(reasons.join("\n")),
        ..EntryResult::new("the whole run", "", &[])
    })
}
