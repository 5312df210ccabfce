//! Renders the report of `gemm` as text, with one column for each unit.

use std::ops::RangeInclusive;

use itertools::Itertools;

use super::format::{format_short_number, render_table};
use crate::workload::array::ValueRange;
use crate::workload::gemm::{Assessment, Disagreement, GemmReport, QuantizationCounts};

/// The maximum number of rows in the exponent histogram. A wider range has several exponents per
/// row.
const MAX_HISTOGRAM_ROWS: usize = 24;

/// A table with a label in its first column, and one further column for each of `items`.
struct ColumnTable<'a, Item> {
    items: &'a [Item],
    rows: Vec<Vec<String>>,
}

impl<'a, Item> ColumnTable<'a, Item> {
    fn new(items: &'a [Item]) -> Self {
        Self {
            items,
            rows: Vec::new(),
        }
    }

    fn add_row<Cell: ToString>(&mut self, label: &str, get_cell: impl FnMut(&Item) -> Cell) {
        let mut row = vec![label.to_string()];
        row.extend(self.items.iter().map(get_cell).map(|cell| cell.to_string()));
        self.rows.push(row);
    }
}

fn add_error_rows(table: &mut ColumnTable<Assessment>) {
    let mut add_number_row = |label, get_number: fn(&Assessment) -> f64| {
        table.add_row(label, |assessment| {
            format_short_number(get_number(assessment))
        });
    };
    add_number_row("relative error", |assessment| assessment.error.relative);
    add_number_row("  with input rounding", |assessment| {
        assessment.total_error.relative
    });
    add_number_row("rms error", |assessment| assessment.error.rms);
    add_number_row("mean error (bias)", |assessment| assessment.error.bias);
    add_number_row("max absolute error", |assessment| assessment.error.max_abs);
    add_number_row("max error in ULP", |assessment| assessment.error.max_ulp);
    add_number_row("max backward error", |assessment| assessment.error.backward);
}

fn add_quantization_rows(table: &mut ColumnTable<Assessment>) {
    if table
        .items
        .iter()
        .any(|assessment| assessment.tensor_scales.is_some())
    {
        let format_scales = |scales: [f64; 2]| scales.map(format_short_number).join(", ");
        table.add_row("tensor scales of A, B", |assessment| {
            assessment.tensor_scales.map_or("-".into(), format_scales)
        });
    }
    let mut add_count_row = |label, get_count: fn(&QuantizationCounts) -> usize| {
        table.add_row(label, |assessment| {
            assessment.input_losses.iter().map(get_count).sum::<usize>()
        });
    };
    add_count_row("inputs rounded", |counts| counts.inexact_count);
    add_count_row("  overflow", |counts| counts.overflow_count);
    add_count_row("  underflow", |counts| counts.underflow_count);
    add_count_row("  flushed to zero", |counts| counts.flushed_to_zero_count);
}

fn add_event_rows(table: &mut ColumnTable<Assessment>) {
    table.add_row("results", |assessment| assessment.d.codes.len());
    table.add_row("  overflow", |assessment| assessment.events.overflow_count);
    table.add_row("  underflow", |assessment| {
        assessment.events.underflow_count
    });
    table.add_row("  NaN", |assessment| assessment.events.nan_count);
    table.add_row("  infinite", |assessment| assessment.events.infinity_count);
    table.add_row("  cancellation", |assessment| {
        assessment.events.cancellation_count
    });
    table.add_row("  cancelled to zero", |assessment| {
        assessment.events.cancelled_to_zero_count
    });
}

/// Renders the errors and the event counts of each unit.
fn render_unit_table(report: &GemmReport) -> String {
    let mut table = ColumnTable::new(&report.assessments);
    table.add_row("result format", |assessment| assessment.d.format);
    table.add_row("models", |assessment| assessment.models.iter().join(", "));
    add_error_rows(&mut table);
    add_quantization_rows(&mut table);
    add_event_rows(&mut table);
    if report.assessments.len() > 1 {
        let mut row = vec!["  different from first unit".to_string()];
        row.extend(report.difference_counts.iter().map(usize::to_string));
        table.rows.push(row);
    }
    let mut header = vec![""];
    header.extend(
        report
            .assessments
            .iter()
            .map(|assessment| assessment.unit.as_str()),
    );
    render_table(&header, table.rows)
}

/// Divides the exponents that occur in `ranges` into histogram bins, from highest to lowest.
fn list_exponent_bins(ranges: &[&ValueRange]) -> Vec<RangeInclusive<i32>> {
    let exponents = ranges
        .iter()
        .flat_map(|range| range.exponent_counts.keys().copied());
    let Some((min_exponent, max_exponent)) = exponents.minmax().into_option() else {
        return Vec::new();
    };
    let bin_width = ((max_exponent - min_exponent + 1) as usize).div_ceil(MAX_HISTOGRAM_ROWS);
    let bin_ends = (min_exponent..=max_exponent).rev().step_by(bin_width);
    bin_ends
        .map(|end| min_exponent.max(end + 1 - bin_width as i32)..=end)
        .collect()
}

/// Renders the exponent histograms of the inputs and of each unit's result matrix D.
fn render_range_table(report: &GemmReport) -> String {
    let mut header = Vec::from_iter(["exponent", "A", "B", "C"].map(String::from));
    header.truncate(1 + report.input_ranges.len());
    let mut ranges = Vec::from_iter(&report.input_ranges);
    for (number, assessment) in (1..).zip(&report.assessments) {
        header.push(if report.assessments.len() > 1 {
            format!("D{number}")
        } else {
            "D".into()
        });
        ranges.push(&assessment.range);
    }
    // A dot for an empty bin makes the shape of the histogram visible.
    let format_count = |count: usize| {
        if count == 0 {
            ".".into()
        } else {
            count.to_string()
        }
    };
    let mut table = ColumnTable::new(&ranges);
    for bin in list_exponent_bins(&ranges) {
        let label = if bin.start() == bin.end() {
            bin.end().to_string()
        } else {
            format!("{} to {}", bin.start(), bin.end())
        };
        table.add_row(&label, |range| {
            format_count(
                range
                    .exponent_counts
                    .range(bin.clone())
                    .map(|(_, count)| count)
                    .sum(),
            )
        });
    }
    table.add_row("zero", |range| format_count(range.zero_count));
    table.add_row("not finite", |range| {
        format_count(range.infinity_count + range.nan_count)
    });
    table.add_row("within the range of", |range| range.narrowest_in_range);
    table.add_row("exact in", |range| range.narrowest_exact);
    render_table(
        &Vec::from_iter(header.iter().map(String::as_str)),
        table.rows,
    )
}

fn format_disagreement(disagreement: &Disagreement) -> String {
    match disagreement {
        Disagreement::Fault(fault) => format!("{}: {}: {}", fault.model, fault.kind, fault.cause),
        Disagreement::Mismatch {
            model,
            element_count,
            first_index,
            expected,
            actual,
        } => format!(
            "{model} differs from golden in {element_count} elements; the first is at \
             {first_index:?}: expected {expected:#x}, got {actual:#x}"
        ),
    }
}

/// Renders the errors, events and exponent histograms, and each model that differs from the golden
/// model.
pub fn render_gemm_report(report: &GemmReport) -> String {
    let GemmReport { m, k, n, .. } = report;
    let mut text = format!(
        "M = {m}, K = {k}, N = {n}\n\n{}\n{}",
        render_unit_table(report),
        render_range_table(report)
    );
    for Assessment {
        unit,
        disagreements,
        ..
    } in &report.assessments
    {
        for disagreement in disagreements {
            text += &format!("\nFAIL {unit}: {}\n", format_disagreement(disagreement));
        }
    }
    text
}
