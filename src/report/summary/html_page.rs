//! Renders the summary of a regression as `report.html`, a page that loads no other resources.

use std::cmp::Reverse;

use base64::prelude::{BASE64_STANDARD, Engine as _};
use dotcheck_core::stats::Verdict;
use maud::{Markup, html};

use super::descriptions::{
    describe_corpus_gaps, describe_unselected_tables, explain_inconclusive_entry, format_title,
    format_verdict_line, list_scope_lines,
};
use super::text::{NUMERIC_COLUMNS, format_numeric_cells, format_rtl_coverage};
use crate::files::names::LCOV_FILE;
use crate::report::format::{format_count, format_number};
use crate::report::html::render_page;
use crate::results::{EntryResult, FailureGroup, RegressionSummary};

/// The number of coverage holes (empty bins, or RTL lines that never ran) that one list on the page
/// names. `summary.json` lists them all.
const MAX_NAMED_HOLE_COUNT: usize = 40;

/// An entry, and the `id` of its section on the page.
struct AnchoredEntry<'a> {
    anchor: String,
    entry: &'a EntryResult,
}

/// Links to a file in the output directory. The prefix `./` keeps a name from being read as a URL
/// scheme, such as `javascript:`.
fn render_file_link(file_name: &str, label: &str) -> Markup {
    html! { a href={ "./" (file_name) } { (label) } }
}

fn render_holes<'a>(names: impl ExactSizeIterator<Item = &'a String>) -> Markup {
    let unnamed_count = names.len().saturating_sub(MAX_NAMED_HOLE_COUNT);
    html! {
        @for name in names.take(MAX_NAMED_HOLE_COUNT) { code { (name) } " " }
        @if unnamed_count > 0 { "and " (unnamed_count) " more" }
    }
}

fn render_failure_group(group: &FailureGroup, is_expanded: bool) -> Markup {
    html! {
        details open[is_expanded] {
            summary { (format_count(group.count)) " × " (group.signature) }
            @if let Some(text) = &group.example_text { pre { (text) } }
            @if let Some(command) = &group.repeat_command { pre { (command) } }
            p {
                @if let Some(name) = &group.vector_file { (render_file_link(name, "Vector file")) }
                @if let Some(name) = &group.waveform_file {
                    " · " (render_file_link(name, "Waveform"))
                }
            }
        }
    }
}

/// Renders why `entry` did not pass.
fn render_entry_details(entry: &EntryResult) -> Markup {
    let rejected_statistics = entry
        .statistics
        .as_ref()
        .filter(|statistics| statistics.is_rejected());
    html! {
        @if let Some(error) = &entry.error { pre { (error) } }
        @for reason in explain_inconclusive_entry(entry) { p { "Inconclusive: " (reason) "." } }
        @if let Some(change) = &entry.behaves_like {
            p { "It behaves like " code { (change) } "." }
        }
        @for (index, group) in entry.failures.iter().enumerate() {
            (render_failure_group(group, index == 0))
        }
        @if let Some(statistics) = rejected_statistics {
            p {
                "The models agree, but the mean-square error is " (format_number(statistics.mse))
                " eps²: " (statistics.reason) "."
            }
        }
    }
}

fn render_changes(changes: &[String]) -> Markup {
    html! {
        h2 { "Since the baseline" }
        @if changes.is_empty() { p { "Nothing changed." } }
        ul { @for change in changes { li { (change) } } }
    }
}

/// Renders the table of all entries. The name of one that did not pass links to its section.
fn render_entry_table(entries: &[AnchoredEntry]) -> Markup {
    html! {
        div.scroll { table {
            tr {
                th { "entry" }
                th { "engine" }
                @for title in NUMERIC_COLUMNS { th.number { (title) } }
                th { "verdict" }
            }
            @for AnchoredEntry { anchor, entry } in entries {
                @let has_passed = entry.verdict == Verdict::Pass;
                tr class=[(!has_passed).then_some(entry.verdict)] {
                    td {
                        @if has_passed { (entry.name) }
                        @else { a href={ "#" (anchor) } { (entry.name) } }
                    }
                    td { (entry.engine) }
                    @for cell in format_numeric_cells(entry) { td.number { (cell) } }
                    td class=(entry.verdict) { (entry.verdict) }
                }
            }
        } }
    }
}

fn render_scopes(summary: &RegressionSummary) -> Markup {
    html! {
        h2 { "What each verdict covered" }
        @if let Some(text) = describe_unselected_tables(&summary.list_scope) { p { (text) } }
        div.scroll { table {
            @for entry in &summary.entries {
                tr {
                    td { (entry.name) }
                    td {
                        @for line in list_scope_lines(entry) {
                            span.muted { (line.label) ": " } (line.text) br;
                        }
                    }
                }
            }
        } }
    }
}

fn render_error_statistics(entries: &[EntryResult]) -> Markup {
    let measured_entries = entries
        .iter()
        .filter_map(|entry| Some((entry, entry.statistics.as_ref()?)));
    html! {
        @for (index, (entry, statistics)) in measured_entries.enumerate() {
            @if index == 0 { h2 { "Errors on normal inputs" } }
            details open[index == 0 || statistics.is_rejected()] {
                summary {
                    (entry.name) ": " (format_number(statistics.mse)) " ± "
                    (format_number(statistics.standard_error)) " eps², " (statistics.reason)
                }
                // The SVG comes from a stored file. Embedded as an image, it cannot run a script.
                @if let Some(svg) = &statistics.histogram_svg {
                    img alt="Histogram of the errors"
                        src={ "data:image/svg+xml;base64," (BASE64_STANDARD.encode(svg)) };
                }
            }
        }
    }
}

fn render_coverage(summary: &RegressionSummary) -> Markup {
    let entries_with_holes: Vec<_> = summary
        .entries
        .iter()
        .filter_map(|entry| Some((entry, &entry.bins.as_ref()?.empty_bins)))
        .filter(|(_, empty_bins)| !empty_bins.is_empty())
        .collect();
    html! {
        h2 { "Coverage" }
        @if entries_with_holes.is_empty() { p { "No numeric bin that was measured is empty." } }
        @for (entry, empty_bins) in entries_with_holes {
            details {
                summary { (entry.name) ": " (empty_bins.len()) " empty bins" }
                p { (render_holes(empty_bins.iter())) }
            }
        }
        @if let Some(coverage) = &summary.rtl_coverage {
            p {
                "RTL: " (format_rtl_coverage(coverage))
                " (" (render_file_link(LCOV_FILE, "lcov")) "). "
                @if !coverage.holes.is_empty() { "Not run: " (render_holes(coverage.holes.iter())) }
            }
        }
    }
}

pub(super) fn render_summary_page(summary: &RegressionSummary) -> String {
    let add_anchor = |(index, entry)| AnchoredEntry {
        anchor: format!("entry{index}"),
        entry,
    };
    let mut entries: Vec<AnchoredEntry> =
        summary.entries.iter().enumerate().map(add_anchor).collect();
    entries.sort_by_key(|anchored| Reverse(anchored.entry.verdict));
    let unsuccessful_count =
        entries.partition_point(|anchored| anchored.entry.verdict != Verdict::Pass);
    let body = html! {
        p {
            span class=(summary.verdict) { (format_verdict_line(summary)) } ". "
            (entries.len() - unsuccessful_count) " of " (entries.len()) " entries passed."
        }
        @for gap in describe_corpus_gaps(&summary.list_scope) {
            p.inconclusive { "Inconclusive: " (gap) "." }
        }
        @if let Some(changes) = &summary.changes { (render_changes(changes)) }
        (render_entry_table(&entries))
        @for AnchoredEntry { anchor, entry } in &entries[..unsuccessful_count] {
            h2 id=(anchor) { (entry.name) }
            (render_entry_details(entry))
        }
        (render_scopes(summary))
        (render_error_statistics(&summary.entries))
        (render_coverage(summary))
        h2 { "Tools" }
        ul { @for tool in &summary.tools { li { (tool) } } }
    };
    render_page(&format_title(summary), &body)
}
