//! Lists what changed between a baseline, which is the summary of an earlier regression, and the
//! current regression.

use std::collections::HashMap;

use itertools::Itertools;

use super::descriptions::abbreviate_list;
use crate::model::ModelKind;
use crate::report::format::format_count;
use crate::results::{EntryResult, FailureGroup, RegressionSummary};

/// A change of the mean-square error is reported if it exceeds this many standard errors.
const MSE_CHANGE_THRESHOLD: f64 = 4.0;
/// Throughput on a cluster is noisy, so it is reported only if it falls below this fraction of the
/// baseline's.
const SLOWDOWN_THRESHOLD: f64 = 0.5;
/// The throughput of an entry that ran for fewer seconds than this is not compared.
const MIN_TIMED_SECONDS: f64 = 1.0;
/// The number of corpus files that one sentence of the change list names.
const MAX_NAMED_FILE_COUNT: usize = 5;

/// Returns one sentence for each change from `baseline` to `current`. Entries are matched by name.
pub(crate) fn list_changes(
    current: &RegressionSummary,
    baseline: &RegressionSummary,
) -> Vec<String> {
    let mut changes = Vec::new();
    // A partial run, such as one shard, covers less than its regression list requests, so its scope
    // (what its verdict covered) is not compared.
    let is_complete_run = current.partial_reason.is_none();
    if !is_complete_run {
        changes.push("this is part of a run, so what it covered is not compared".into());
    }
    if let Some(reason) = &baseline.partial_reason {
        changes.push(format!("the baseline is part of a run ({reason})"));
    }
    let mut unmatched_entries: HashMap<&str, &EntryResult> = baseline
        .entries
        .iter()
        .map(|entry| (entry.name.as_str(), entry))
        .collect();
    for entry in &current.entries {
        let Some(baseline_entry) = unmatched_entries.remove(entry.name.as_str()) else {
            changes.push(format!("{}: is new", entry.name));
            continue;
        };
        let mut entry_changes = list_result_changes(entry, baseline_entry);
        if is_complete_run {
            entry_changes.extend(list_scope_reductions(entry, baseline_entry));
        }
        changes.extend(
            entry_changes
                .iter()
                .map(|change| format!("{}: {change}", entry.name)),
        );
    }
    if is_complete_run {
        let baseline_names = baseline.entries.iter().map(|entry| entry.name.as_str());
        let removed_names = baseline_names.filter(|name| unmatched_entries.contains_key(name));
        changes.extend(removed_names.map(|name| format!("{name}: is no longer run")));
        changes.extend(find_rtl_coverage_reduction(current, baseline));
    }
    let new_tools = current.tools.difference(&baseline.tools);
    changes.extend(new_tools.map(|tool| format!("now with {tool}")));
    changes
}

/// Returns the failures of `entry` whose signature does not occur in `other_entry`.
fn find_unmatched_failures<'a>(
    entry: &'a EntryResult,
    other_entry: &'a EntryResult,
) -> impl Iterator<Item = &'a FailureGroup> {
    entry.failures.iter().filter(|group| {
        other_entry
            .failures
            .iter()
            .all(|other_group| other_group.signature != group.signature)
    })
}

/// Lists the changes of an entry's verdict, failures, mean-square error and throughput.
fn list_result_changes(current: &EntryResult, baseline: &EntryResult) -> Vec<String> {
    let mut changes = Vec::new();
    if current.verdict != baseline.verdict {
        changes.push(format!("was {}, is {}", baseline.verdict, current.verdict));
    }
    for group in find_unmatched_failures(current, baseline) {
        changes.push(format!("new: {}", group.signature));
    }
    for group in find_unmatched_failures(baseline, current) {
        changes.push(format!("gone: {}", group.signature));
    }
    if let Some(new_errors) = &current.statistics
        && let Some(old_errors) = &baseline.statistics
    {
        let standard_error = new_errors.standard_error.hypot(old_errors.standard_error);
        if (new_errors.mse - old_errors.mse).abs() > MSE_CHANGE_THRESHOLD * standard_error {
            changes.push(format!(
                "the mean-square error changed from {:.4e} to {:.4e}",
                old_errors.mse, new_errors.mse
            ));
        }
    }
    let new_throughput = current.compute_throughput();
    let old_throughput = baseline.compute_throughput();
    if current.seconds > MIN_TIMED_SECONDS && new_throughput < SLOWDOWN_THRESHOLD * old_throughput {
        changes.push(format!(
            "slowed from {old_throughput:.2} to {new_throughput:.2} M vectors/s"
        ));
    }
    changes
}

/// Lists what the verdict of `baseline` covered, and that of `current` does not.
fn list_scope_reductions(current: &EntryResult, baseline: &EntryResult) -> Vec<String> {
    let mut reductions = if current.scope.models.is_empty() || baseline.scope.models.is_empty() {
        list_reductions_without_scope(current, baseline)
    } else {
        current.scope.get_reductions(&baseline.scope)
    };
    let dropped_files: Vec<&String> = baseline
        .corpus_files
        .difference(&current.corpus_files)
        .collect();
    if !dropped_files.is_empty() {
        let names = abbreviate_list(&dropped_files, MAX_NAMED_FILE_COUNT);
        reductions.push(format!("corpus files no longer replayed: {names}"));
    }
    if baseline.has_rtl_coverage && !current.has_rtl_coverage {
        reductions.push("RTL coverage is no longer measured".into());
    }
    if let Some(new_bins) = &current.bins
        && let Some(old_bins) = &baseline.bins
    {
        let emptied_bins = new_bins.empty_bins.difference(&old_bins.empty_bins);
        reductions.extend(emptied_bins.map(|name| format!("the bin {name} is now empty")));
        if new_bins.reachable_count < old_bins.reachable_count {
            reductions.push(format!(
                "reachable bins fell from {} to {}",
                old_bins.reachable_count, new_bins.reachable_count
            ));
        }
    }
    reductions
}

/// Lists the reductions when `current` or `baseline` has an empty `scope`, as a result of version
/// 0.1.0 does. Only the fields that every version stores are compared.
fn list_reductions_without_scope(current: &EntryResult, baseline: &EntryResult) -> Vec<String> {
    let mut reductions = Vec::new();
    let dropped_models = baseline
        .models
        .iter()
        .filter(|model| !current.models.contains(model))
        .join(", ");
    if !dropped_models.is_empty() {
        reductions.push(format!("models no longer checked: {dropped_models}"));
    }
    let has_rtl = |entry: &EntryResult| entry.models.contains(&ModelKind::Rtl);
    if has_rtl(current) && has_rtl(baseline) && current.engine != baseline.engine {
        reductions.push(format!(
            "the engine is {}, and was {}",
            current.engine, baseline.engine
        ));
    }
    if current.vector_count < baseline.vector_count {
        reductions.push(format!(
            "vectors fell from {} to {}",
            format_count(baseline.vector_count),
            format_count(current.vector_count)
        ));
    }
    let has_tested_statistics = |entry: &EntryResult| {
        entry
            .statistics
            .as_ref()
            .is_some_and(|statistics| statistics.verdict.is_some())
    };
    if has_tested_statistics(baseline) && !has_tested_statistics(current) {
        reductions.push("statistics are no longer tested".into());
    }
    reductions
}

/// Describes a loss of RTL coverage since `baseline`: fewer lines or toggles were hit, or more were
/// missed. Locations are ignored, because an edit moves lines.
fn find_rtl_coverage_reduction(
    current: &RegressionSummary,
    baseline: &RegressionSummary,
) -> Option<String> {
    let old_coverage = baseline.rtl_coverage.as_ref()?;
    let Some(new_coverage) = &current.rtl_coverage else {
        return Some("RTL coverage is no longer measured".into());
    };
    let mut reductions = Vec::new();
    for (kind, new_counts, old_counts) in [
        ("lines", new_coverage.lines, old_coverage.lines),
        ("toggles", new_coverage.toggles, old_coverage.toggles),
    ] {
        if new_counts.hit_count < old_counts.hit_count
            || new_counts.count_holes() > old_counts.count_holes()
        {
            reductions.push(format!(
                "{} of {} {kind}, and was {} of {}",
                new_counts.hit_count,
                new_counts.total_count,
                old_counts.hit_count,
                old_counts.total_count
            ));
        }
    }
    (!reductions.is_empty()).then(|| format!("RTL coverage is {}", reductions.join("; ")))
}
