//! Decides which lines need a wider format, and which could use a narrower one.

use std::collections::{BTreeSet, HashMap, HashSet};

use dotcheck_core::number::Format;

use crate::analysis::AnalyzedLine;
use crate::line::{Advice, LineReport};
use crate::location::SourceLocation;

/// Returns the report of each line, with its advice. `tolerance` is the largest relative error that
/// narrowing a line may cause.
pub fn add_advice(lines: Vec<AnalyzedLine>, tolerance: f64) -> Vec<LineReport> {
    let graph = DataFlowGraph::new(&lines);
    let widening_causes = graph.find_widening_causes();
    let sensitivities = graph.propagate_sensitivities();
    let mut reports = Vec::new();
    for ((line, causes), sensitivity) in lines.into_iter().zip(widening_causes).zip(sensitivities) {
        let advice = if !causes.is_empty() {
            Advice::Widen { causes }
        } else if let Some(format) = find_narrowest_format(&line.report, sensitivity, tolerance) {
            Advice::Narrow { format }
        } else {
            Advice::Keep
        };
        reports.push(LineReport {
            advice,
            ..line.report
        });
    }
    reports
}

/// Returns the narrowest format that holds the line's results within `tolerance`, if it is narrower
/// than the current one.
fn find_narrowest_format(line: &LineReport, sensitivity: f64, tolerance: f64) -> Option<Format> {
    let is_sufficient = |format: &Format| {
        format.get_width() < line.format.get_width()
            && sensitivity * format.get_unit_roundoff() <= tolerance
    };
    let formats = line.formats_in_range.iter().copied().filter(is_sufficient);
    formats.min_by_key(|format| (format.get_width(), format.exp_bits))
}

/// Estimates the sensitivity of `line`: its relative error in a narrower format, as a multiple of
/// that format's unit roundoff.
///
/// A sum that is exact now may become inexact, so the estimate is at least `sum_growth`, the ratio
/// of the largest result to the mean smaller addend. Any cancellation, finding or NaN rules out
/// narrowing.
fn estimate_sensitivity(line: &AnalyzedLine) -> f64 {
    let report = &line.report;
    if !report.findings.is_empty() || report.cancellation_count > 0 || report.nan_count > 0 {
        return f64::INFINITY;
    }
    (report.accumulated_error / report.format.get_unit_roundoff()).max(line.sum_growth)
}

/// The lines of a program, connected by their sampled data flow.
struct DataFlowGraph<'a> {
    lines: &'a [AnalyzedLine],
    indices: HashMap<&'a SourceLocation, usize>,
}

impl<'a> DataFlowGraph<'a> {
    fn new(lines: &'a [AnalyzedLine]) -> Self {
        let locations = lines.iter().map(|line| &line.report.location);
        Self {
            lines,
            indices: locations.zip(0..).collect(),
        }
    }

    /// Returns the indices of those `locations` that computed results.
    fn iter_indices(&self, locations: &BTreeSet<SourceLocation>) -> impl Iterator<Item = usize> {
        locations
            .iter()
            .filter_map(|location| self.indices.get(location).copied())
    }

    /// Returns, for each line, the locations of the flagged lines because of which it needs a wider
    /// format. Here, a line is flagged if its `needs_wider_format` is set.
    ///
    /// A cancellation only exposes errors that were made earlier. Therefore, every upstream line
    /// whose rounding error reaches the cancellation must be widened too.
    fn find_widening_causes(&self) -> Vec<Vec<SourceLocation>> {
        let mut causes = vec![Vec::new(); self.lines.len()];
        for (flagged_index, flagged) in self.lines.iter().enumerate() {
            if !flagged.needs_wider_format {
                continue;
            }
            let location = &flagged.report.location;
            let flagged_roundoff = flagged.report.format.get_unit_roundoff();
            causes[flagged_index].push(location.clone());
            let mut visited = HashSet::from([flagged_index]);
            let mut pending: Vec<usize> = self.iter_indices(&flagged.error_sources).collect();
            while let Some(index) = pending.pop() {
                if !visited.insert(index) {
                    continue;
                }
                let AnalyzedLine {
                    report,
                    predecessors,
                    ..
                } = &self.lines[index];
                if report.accumulated_error > 0.0 {
                    pending.extend(self.iter_indices(predecessors));
                }
                if report.local_error > 0.0 && report.format.get_unit_roundoff() >= flagged_roundoff
                {
                    causes[index].push(location.clone());
                }
            }
        }
        causes
    }

    /// Returns, for each line, the largest sensitivity of itself and of any line downstream.
    fn propagate_sensitivities(&self) -> Vec<f64> {
        let mut sensitivities: Vec<f64> = self.lines.iter().map(estimate_sensitivity).collect();
        let mut start_indices: Vec<usize> = (0..self.lines.len()).collect();
        start_indices.sort_by(|&left, &right| sensitivities[right].total_cmp(&sensitivities[left]));
        // The most sensitive line is propagated first, so each line is assigned only once.
        let mut visited = HashSet::new();
        for start_index in start_indices {
            let sensitivity = sensitivities[start_index];
            let mut pending = vec![start_index];
            while let Some(index) = pending.pop() {
                if visited.insert(index) {
                    sensitivities[index] = sensitivity;
                    pending.extend(self.iter_indices(&self.lines[index].predecessors));
                }
            }
        }
        sensitivities
    }
}
