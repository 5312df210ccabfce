//! Renders the per-line report for the terminal.

use dotcheck_shadow::{LineReport, ShadowReport, UntrackedSite};

use super::content::{
    DEFAULT_ROW_COUNT, LINE_COLUMNS, UNTRACKED_COLUMNS, UNTRACKED_INTRODUCTION, format_line_cells,
    format_summary, format_untracked_cells, list_suggestions,
};
use crate::report::format::{indent_lines, render_table};

/// Renders the lines with the largest errors, or all lines, followed by the suggestions and the
/// lines at which errors could not be tracked.
pub(crate) fn render_shadow_text(report: &ShadowReport, lists_all_lines: bool) -> String {
    let max_row_count = if lists_all_lines {
        usize::MAX
    } else {
        DEFAULT_ROW_COUNT
    };
    let mut text = format_summary(report) + "\n";
    if !report.lines.is_empty() {
        let table = render_line_table(&report.lines, max_row_count);
        let suggestions = indent_lines(&list_suggestions(report).join("\n"), 2);
        text += &format!("\n{table}\nSuggestion:\n{suggestions}");
    }
    if !report.untracked_sites.is_empty() {
        let table = render_untracked_table(&report.untracked_sites, max_row_count);
        text += &format!("\n{UNTRACKED_INTRODUCTION}\n{}", indent_lines(&table, 2));
    }
    text
}

/// Renders the first `max_row_count` lines, and every later line that is flagged.
fn render_line_table(lines: &[LineReport], max_row_count: usize) -> String {
    let mut rows = Vec::new();
    for (rank, line) in lines.iter().enumerate() {
        if rank < max_row_count || !line.findings.is_empty() {
            let mut row = vec![line.location.to_string()];
            row.extend(format_line_cells(line));
            rows.push(row);
        }
    }
    let omitted_count = lines.len() - rows.len();
    let columns = [&["line"][..], &LINE_COLUMNS].concat();
    render_table(&columns, rows) + &format_omitted_rows(omitted_count)
}

fn render_untracked_table(sites: &[UntrackedSite], max_row_count: usize) -> String {
    let rows = sites.iter().take(max_row_count).map(format_untracked_cells);
    let omitted_count = sites.len().saturating_sub(max_row_count);
    render_table(&UNTRACKED_COLUMNS, rows) + &format_omitted_rows(omitted_count)
}

fn format_omitted_rows(row_count: usize) -> String {
    if row_count == 0 {
        String::new()
    } else {
        format!("and {row_count} more: see --all\n")
    }
}
