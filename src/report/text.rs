//! Renders the outcome of a run as text: the failures, the scope (what the verdict covered), a
//! summary table and the verdict.

use dotcheck_core::stats::Verdict;

use super::failure::render_failure;
use super::format::{format_count, format_number, indent_lines, render_table};
use super::run_files::{RunFiles, TargetFiles};
use super::scope::format_scopes;
use crate::cosim::{Outcome, Statistics, TargetOutcome};

/// The maximum number of empty coverage bins that the report names. `summary.json` lists them all.
const MAX_LISTED_BIN_COUNT: usize = 6;
/// The number of failure classes that are shown with an example. The others get only a heading.
const MAX_DETAILED_FAILURE_COUNT: usize = 3;

/// Renders the text report of a run. `files` lists the files that were written for it, if any.
pub fn render_outcome(outcome: &Outcome, files: &RunFiles) -> String {
    let mut text = String::new();
    let no_files = TargetFiles::default();
    let mut scopes = Vec::new();
    for (index, target_outcome) in outcome.targets.iter().enumerate() {
        let name = target_outcome.target.get_name();
        let details = render_details(
            target_outcome,
            files.targets.get(index).unwrap_or(&no_files),
        );
        if !details.is_empty() {
            text += &format!("{name}\n{}\n", indent_lines(&details, 2));
        }
        scopes.push((name, target_outcome.scope.get_lines()));
    }
    text += &format_scopes(&scopes);
    let header = [
        "unit",
        "models",
        "vectors",
        "mismatches",
        "M/s",
        "bins",
        "MSE in eps^2",
        "verdict",
    ];
    text += &render_table(&header, outcome.targets.iter().map(format_summary_row));
    text + "\n" + &format_verdict_line(outcome)
}

fn format_verdict_line(outcome: &Outcome) -> String {
    let verdict = outcome.verdict.to_string().to_uppercase();
    let interruption = if outcome.interrupted {
        " (interrupted)"
    } else {
        ""
    };
    let seed = outcome
        .seed
        .map_or(String::new(), |seed| format!(", seed {seed}"));
    format!(
        "{verdict}{interruption}: {} vectors, {} mismatches{seed}\n",
        format_count(outcome.vectors),
        format_count(outcome.mismatches)
    )
}

fn format_summary_row(outcome: &TargetOutcome) -> Vec<String> {
    let source_names: Vec<String> = outcome
        .sources
        .iter()
        .map(|compared| compared.source.to_string())
        .collect();
    let bins = outcome.coverage.as_ref().map_or("-".into(), |coverage| {
        format!(
            "{}/{}",
            coverage.hit_count,
            coverage.hit_count + coverage.empty_bins.len()
        )
    });
    vec![
        outcome.target.get_name().into(),
        source_names.join(","),
        format_count(outcome.vectors),
        format_count(outcome.mismatches),
        format!("{:.2}", outcome.vectors as f64 / outcome.seconds / 1e6),
        bins,
        outcome
            .statistics
            .as_ref()
            .map_or("-".into(), format_mse_cell),
        outcome.verdict.to_string(),
    ]
}

/// Formats the measured mean-square error, followed by the values that it was tested against.
fn format_mse_cell(statistics: &Statistics) -> String {
    let theory = statistics
        .theory
        .map(|mse| format!("theory {}", format_number(mse)));
    let pinned = statistics
        .pinned
        .map(|pinned| format!("pinned {}", format_number(pinned.mse)));
    let baselines = match (theory, pinned) {
        _ if statistics.verdict.is_none() => "not tested".into(),
        (Some(theory), Some(pinned)) => format!("{theory}, {pinned}"),
        (Some(baseline), None) | (None, Some(baseline)) => baseline,
        (None, None) => "against the golden model".into(),
    };
    format!("{} ({baselines})", format_number(statistics.measured.mse))
}

/// Renders the information about one target that does not fit in the summary table.
fn render_details(outcome: &TargetOutcome, files: &TargetFiles) -> String {
    let mut text = String::new();
    if outcome.failures.is_empty() {
        text.extend(
            outcome
                .scope
                .get_gaps()
                .iter()
                .map(|gap| format!("inconclusive: {gap}\n")),
        );
        if let Some(coverage) = &outcome.coverage {
            text += &format_empty_bins("coverage", &coverage.empty_bins);
            text += &format_empty_bins("cross", &coverage.crosses.empty_bins);
        }
    }
    let mut first_example_index = 0;
    for (index, failure) in outcome.failures.iter().enumerate() {
        let example = failure
            .examples
            .first()
            .filter(|_| index < MAX_DETAILED_FAILURE_COUNT);
        let waveform = files
            .waveforms
            .get(first_example_index)
            .and_then(Option::as_deref);
        text += &render_failure(outcome, failure, example, waveform);
        first_example_index += failure.examples.len();
    }
    if let Some(key_change) = &outcome.behaves_like {
        text += &format!("the implemented unit behaves like {key_change}\n");
    }
    if let Some(command) = &files.repeat_command {
        text += &format!("repeat with:\n  {command}\n");
    }
    if let Some(statistics) = &outcome.statistics
        && statistics.verdict > Some(Verdict::Pass)
    {
        text += &render_statistics_failure(statistics, outcome.target.get_modes().len());
    }
    text
}

/// Returns a line that names the first empty bins of one `kind`, or an empty string if there are
/// none.
fn format_empty_bins(kind: &str, names: &[String]) -> String {
    if names.is_empty() {
        return String::new();
    }
    let (listed, omitted) = names.split_at(names.len().min(MAX_LISTED_BIN_COUNT));
    let suffix = match omitted.len() {
        0 => String::new(),
        omitted_count => format!(" and {omitted_count} more"),
    };
    format!("empty {kind} bins: {}{suffix}\n", listed.join(", "))
}

/// Explains error statistics that failed or were inconclusive, and suggests the next command.
fn render_statistics_failure(statistics: &Statistics, mode_count: usize) -> String {
    let Statistics {
        model,
        mode,
        measured,
        standard_error,
        reason,
        ..
    } = statistics;
    let mode_suffix = if mode_count > 1 {
        format!(" in mode {mode}")
    } else {
        String::new()
    };
    let suggestion = if statistics.pinned.is_some() {
        "if the change of arithmetic is intended, `dotcheck pin` records the new error signature"
    } else {
        "`dotcheck stats` shows every test statistic, and ranks the possible explanations"
    };
    format!(
        "the models agree, but the mean-square error of {model}{mode_suffix} is {} +- {} eps^2 \
         over {} samples:\n{reason}\n{suggestion}\n",
        format_number(measured.mse),
        format_number(*standard_error),
        format_count(measured.sample_count),
    )
}
