//! Renders the summary of a regression for the terminal.

use dotcheck_core::stats::Verdict;

use super::descriptions::{
    describe_corpus_gaps, describe_unselected_tables, format_verdict_line, list_reasons,
    list_scope_lines,
};
use crate::report::escape::replace_control_characters;
use crate::report::format::{format_count, format_number, indent_lines, render_table};
use crate::report::scope::format_scopes;
use crate::results::{EntryResult, RegressionSummary, RtlCoverage};

/// The titles of the numeric columns of the entry table. `M/s` is millions of vectors per second,
/// `bins` counts the coverage bins that were hit, and MSE is the mean-square error. The HTML page
/// has the same table.
pub(super) const NUMERIC_COLUMNS: [&str; 5] =
    ["vectors", "mismatches", "M/s", "bins", "MSE in eps^2"];

/// Returns the cells of `entry` under [`NUMERIC_COLUMNS`].
pub(super) fn format_numeric_cells(entry: &EntryResult) -> [String; NUMERIC_COLUMNS.len()] {
    let bins_cell = entry.bins.as_ref().map(|bins| {
        let hit_count = bins.reachable_count - bins.empty_bins.len();
        format!("{hit_count}/{}", bins.reachable_count)
    });
    let mse_cell = entry.statistics.as_ref().map(|statistics| {
        let suffix = if statistics.verdict.is_some() {
            ""
        } else {
            " (not tested)"
        };
        format_number(statistics.mse) + suffix
    });
    [
        format_count(entry.vector_count),
        format_count(entry.mismatch_count),
        format!("{:.2}", entry.compute_throughput()),
        bins_cell.unwrap_or("-".into()),
        mse_cell.unwrap_or("-".into()),
    ]
}

/// Returns a phrase such as `38 of 40 lines, 900 of 912 toggles`.
pub(super) fn format_rtl_coverage(coverage: &RtlCoverage) -> String {
    let RtlCoverage { lines, toggles, .. } = coverage;
    format!(
        "{} of {} lines, {} of {} toggles",
        lines.hit_count, lines.total_count, toggles.hit_count, toggles.total_count
    )
}

fn render_entry_table(entries: &[EntryResult]) -> String {
    let header = [&["entry", "engine"][..], &NUMERIC_COLUMNS, &["verdict"]].concat();
    let format_row = |entry: &EntryResult| {
        let mut cells = vec![entry.name.clone(), entry.engine.clone()];
        cells.extend(format_numeric_cells(entry));
        cells.push(entry.verdict.to_string());
        cells
    };
    render_table(&header, entries.iter().map(format_row))
}

/// Renders why `entry` did not pass, and the command that reproduces its first failure.
fn render_entry_details(entry: &EntryResult) -> String {
    let mut lines = list_reasons(entry);
    let repeat_command = entry
        .failures
        .iter()
        .find_map(|group| group.repeat_command.as_ref());
    lines.extend(repeat_command.map(|command| format!("repeat the first with:\n  {command}")));
    let name = replace_control_characters(&entry.name);
    format!("{name}\n{}\n", indent_lines(&lines.join("\n"), 2))
}

/// Returns the lines below the table: what did not run, and what changed since the baseline.
fn list_notes(summary: &RegressionSummary) -> Vec<String> {
    let mut notes = Vec::from_iter(describe_unselected_tables(&summary.list_scope));
    for gap in describe_corpus_gaps(&summary.list_scope) {
        notes.push(format!("inconclusive: {gap}"));
    }
    match summary.changes.as_deref() {
        None => {}
        Some([]) => notes.push("nothing changed since the baseline".into()),
        Some(changes) => notes.extend(changes.iter().map(|change| format!("changed: {change}"))),
    }
    notes
}

pub(crate) fn render_summary_text(summary: &RegressionSummary) -> String {
    let entries = &summary.entries;
    let unsuccessful_entries = entries
        .iter()
        .filter(|entry| entry.verdict != Verdict::Pass);
    let details: String = unsuccessful_entries.map(render_entry_details).collect();

    let scopes: Vec<_> = entries
        .iter()
        .map(|entry| (entry.name.as_str(), list_scope_lines(entry)))
        .collect();
    let mut overview = format_scopes(&scopes) + &render_entry_table(entries);
    if let Some(coverage) = &summary.rtl_coverage {
        overview += &format!("\nRTL coverage: {}\n", format_rtl_coverage(coverage));
    }
    let notes = list_notes(summary);
    if !notes.is_empty() {
        overview += &format!("\n{}\n", notes.join("\n"));
    }
    let overview = replace_control_characters(&overview);
    format!("{details}{overview}\n{}\n", format_verdict_line(summary))
}
