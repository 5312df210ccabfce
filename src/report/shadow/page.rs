//! Renders the per-line report as an HTML page with the annotated source.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::RangeInclusive;
use std::path::Path;

use dotcheck_shadow::{Advice, LineReport, ShadowReport, UntrackedSite};
use maud::{Markup, html};

use super::content::{
    DEFAULT_ROW_COUNT, LINE_COLUMNS, Suggestion, UNTRACKED_COLUMNS, UNTRACKED_INTRODUCTION,
    format_line_cells, format_summary, format_untracked_cells, get_exponent_range,
    list_suggestions,
};
use crate::report::format::format_count;
use crate::report::html::render_page;

/// The number of source lines that are shown before and after each line that has results.
const CONTEXT_LINE_COUNT: u32 = 4;
const MAX_BAR_COUNT: i32 = 28;
/// The minimum height of a nonempty bar, as a percentage of the tallest bar. An outlier must be
/// visible, because a single result can put the line outside the range of a format.
const MIN_BAR_PERCENT: f64 = 10.0;
/// The indices of the numeric columns in [`LINE_COLUMNS`]. The histogram follows the last of them.
const NUMERIC_COLUMNS: RangeInclusive<usize> = 1..=4;

/// A line and its position in the ranking, which is also its HTML anchor.
#[derive(Clone, Copy)]
struct RankedLine<'a> {
    rank: usize,
    line: &'a LineReport,
}

/// Renders the suggestions, the ranking, and the source of each file with its lines' statistics.
pub(crate) fn render_shadow_page(report: &ShadowReport) -> String {
    let mut lines_by_file: BTreeMap<&Path, BTreeMap<u32, RankedLine>> = BTreeMap::new();
    for (rank, line) in report.lines.iter().enumerate() {
        let file_lines = lines_by_file.entry(&line.location.file).or_default();
        file_lines.insert(line.location.line, RankedLine { rank, line });
    }
    let body = html! {
        p { (format_summary(report)) }
        h2 { "Suggestion" }
        ul { @for sentence in list_suggestions(report) { li { (sentence) } } }
        (render_ranking(&report.lines))
        @if !report.untracked_sites.is_empty() {
            (render_untracked_sites(&report.untracked_sites))
        }
        @for (file, lines) in &lines_by_file {
            h2 { (file.display()) }
            (render_listing(file, lines))
        }
    };
    render_page("Numerical report", &body)
}

fn render_ranking(lines: &[LineReport]) -> Markup {
    html! {
        h2 { "Lines with the largest local error" }
        p.muted {
            "Errors are relative. The accumulated error is the largest one against the shadow, "
            "and includes error from earlier lines. “In range of” considers range, not precision."
        }
        .scroll { table {
            tr { th { "line" } (render_column_headings()) }
            @for (rank, line) in lines.iter().enumerate().take(DEFAULT_ROW_COUNT) {
                tr class=[get_row_class(line)] {
                    td { a href={ "#rank" (rank) } { (line.location) } }
                    (render_line_cells(line))
                }
            }
        } }
    }
}

fn render_untracked_sites(sites: &[UntrackedSite]) -> Markup {
    html! {
        h2 { "Untracked values and operations" }
        p { (UNTRACKED_INTRODUCTION) }
        table {
            tr { @for heading in UNTRACKED_COLUMNS { th { (heading) } } }
            @for site in sites {
                tr { @for cell in format_untracked_cells(site) { td { (cell) } } }
            }
        }
    }
}

/// Returns the CSS class that colours the row of `line`.
fn get_row_class(line: &LineReport) -> Option<&'static str> {
    if !line.findings.is_empty() {
        return Some("fail");
    }
    match line.advice {
        Advice::Widen { .. } => Some("inconclusive"),
        Advice::Narrow { .. } => Some("pass"),
        Advice::Keep => None,
    }
}

fn render_column_headings() -> Markup {
    html! {
        @for (column, heading) in LINE_COLUMNS.iter().enumerate() {
            th.number[NUMERIC_COLUMNS.contains(&column)] { (heading) }
            @if column == *NUMERIC_COLUMNS.end() { th { "histogram" } }
        }
        th { "advice" }
    }
}

fn render_line_cells(line: &LineReport) -> Markup {
    let suggestion = Suggestion::from_line(line).unwrap_or_default();
    html! {
        @for (column, cell) in format_line_cells(line).iter().enumerate() {
            td.number[NUMERIC_COLUMNS.contains(&column)] { (cell) }
            @if column == *NUMERIC_COLUMNS.end() { td { (render_histogram(line)) } }
        }
        td title=(suggestion.reason) { (suggestion.action) }
    }
}

/// Renders the histogram of the exponents of the line's results.
fn render_histogram(line: &LineReport) -> Markup {
    let Some(exponents) = get_exponent_range(line) else {
        return html! {};
    };
    let bin_width = (exponents.end() - exponents.start()) / MAX_BAR_COUNT + 1;
    let count_results = |start: i32| -> u64 {
        line.exponent_counts
            .range(start..start + bin_width)
            .map(|(_, count)| count)
            .sum()
    };
    let bin_starts: Vec<i32> = exponents.step_by(bin_width as usize).collect();
    let max_count = bin_starts
        .iter()
        .copied()
        .map(count_results)
        .max()
        .unwrap_or(1);
    let compute_height = |count: u64| match count {
        0 => 0.0,
        _ => (100.0 * count as f64 / max_count as f64)
            .max(MIN_BAR_PERCENT)
            .round(),
    };
    html! {
        span.bars {
            @for start in bin_starts {
                @let count = count_results(start);
                span style={ "height:" (compute_height(count)) "%" }
                    title={ (format_count(count)) " from 2^" (start) " to 2^" (start + bin_width) } {}
            }
        }
    }
}

/// Renders the `lines` of `file`, which are indexed by line number, with their context.
fn render_listing(file: &Path, lines: &BTreeMap<u32, RankedLine>) -> Markup {
    // A `#line` directive can name any path, including a device or a pipe.
    let bytes = if file.is_file() {
        std::fs::read(file).unwrap_or_default()
    } else {
        Vec::new()
    };
    let source = String::from_utf8_lossy(&bytes);
    let source_lines: Vec<&str> = source.lines().collect();
    let get_code = |number: u32| source_lines.get((number as usize).checked_sub(1)?).copied();
    let mut shown_numbers: BTreeSet<u32> = lines.keys().copied().collect();
    for number in lines.keys() {
        let context =
            number.saturating_sub(CONTEXT_LINE_COUNT)..=number.saturating_add(CONTEXT_LINE_COUNT);
        shown_numbers.extend(context.filter(|&number| get_code(number).is_some()));
    }
    html! {
        @if source_lines.is_empty() { p.muted { "The source could not be read." } }
        .scroll { table.listing {
            tr { th {} th { "source" } (render_column_headings()) }
            @for &number in &shown_numbers {
                @if number > 1 && !shown_numbers.contains(&(number - 1)) {
                    tr { td.number.muted { "⋮" } }
                }
                (render_source_row(number, get_code(number).unwrap_or_default(), lines.get(&number)))
            }
        } }
    }
}

fn render_source_row(line_number: u32, code: &str, ranked_line: Option<&RankedLine>) -> Markup {
    // The cell of a context line spans `LINE_COLUMNS` and three more columns: the source, the
    // histogram and the advice.
    let context_column_count = LINE_COLUMNS.len() + 3;
    html! {
        @if let Some(RankedLine { rank, line }) = ranked_line {
            tr id={ "rank" (rank) } class=[get_row_class(line)] {
                td.number.muted { (line_number) }
                td { code { (code) } }
                (render_line_cells(line))
            }
        } @else {
            tr {
                td.number.muted { (line_number) }
                td colspan=(context_column_count) { code { (code) } }
            }
        }
    }
}
