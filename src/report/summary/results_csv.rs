//! Renders the summary of a regression as `results.csv`, with one row for each entry.

use itertools::Itertools;

use super::descriptions::{create_run_entry, format_entry_scope, list_reasons};
use crate::report::escape::quote_formula;
use crate::results::{EntryResult, RegressionSummary};

const COLUMN_NAMES: [&str; 15] = [
    "entry",
    "verdict",
    "engine",
    "vectors",
    "mismatches",
    "seconds",
    "empty_bins",
    "mse",
    "standard_error",
    "pinned",
    "theory",
    "reasons",
    "models",
    "covered",
    "partial",
];

/// Formats a number, or returns an empty cell for `None`.
fn format_optional_cell(value: Option<impl ToString>) -> String {
    value.map_or(String::new(), |value| value.to_string())
}

fn format_row(entry: &EntryResult, summary: &RegressionSummary) -> [String; COLUMN_NAMES.len()] {
    let statistics = entry.statistics.as_ref();
    [
        quote_formula(&entry.name),
        entry.verdict.to_string(),
        quote_formula(&entry.engine),
        entry.vector_count.to_string(),
        entry.mismatch_count.to_string(),
        format!("{:.3}", entry.seconds),
        format_optional_cell(entry.bins.as_ref().map(|bins| bins.empty_bins.len())),
        format_optional_cell(statistics.map(|statistics| statistics.mse)),
        format_optional_cell(statistics.map(|statistics| statistics.standard_error)),
        format_optional_cell(statistics.and_then(|statistics| statistics.pinned_mse)),
        format_optional_cell(statistics.and_then(|statistics| statistics.theoretical_mse)),
        quote_formula(&list_reasons(entry).join("; ")),
        entry.models.iter().join(","),
        format_entry_scope(entry, " | "),
        summary.partial_reason.clone().unwrap_or_default(),
    ]
}

pub(super) fn render_results_csv(summary: &RegressionSummary) -> Vec<u8> {
    let mut writer = csv::Writer::from_writer(Vec::new());
    writer
        .write_record(COLUMN_NAMES)
        .expect("writing to memory cannot fail");
    for entry in summary.entries.iter().chain(&create_run_entry(summary)) {
        writer
            .write_record(format_row(entry, summary))
            .expect("writing to memory cannot fail");
    }
    writer.into_inner().expect("writing to memory cannot fail")
}
