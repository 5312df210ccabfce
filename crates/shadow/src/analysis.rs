//! Derives the statistics and the findings of a line from its counters.

use std::collections::{BTreeMap, BTreeSet};

use dotcheck_core::number::Format;

use crate::counts::{FormatCounts, RECORD_FORMATS, Totals};
use crate::line::{Advice, LineFinding, LineReport};
use crate::location::SourceLocation;

/// The formats whose range is compared with a line's results, the widest first.
const CANDIDATE_FORMATS: [Format; 5] = [
    Format::FP32,
    Format::BF16,
    Format::FP16,
    Format::E5M2,
    Format::E4M3,
];
/// The fraction of a format's exponents, at each end, that counts as near overflow or underflow.
const RANGE_MARGIN: f64 = 0.05;
/// A sum of random terms cancels `k` bits about once in `2^k` times. A line is flagged if its rate
/// of harmful cancellations exceeds that rate by this factor, where `k` is half the format's
/// precision.
const CANCELLATION_RATE_FACTOR: f64 = 8.0;

/// The report of a line, with the further facts from which advice is derived.
pub struct AnalyzedLine {
    pub report: LineReport,
    /// A sample of the lines that computed this line's operands.
    pub predecessors: BTreeSet<SourceLocation>,
    /// The lines that computed the inexact operands of this line's flagged cancellations.
    pub error_sources: BTreeSet<SourceLocation>,
    /// The largest result divided by the mean smaller addend, and at least 1.
    pub sum_growth: f64,
    /// Whether the line has a finding that a wider format would remove.
    pub needs_wider_format: bool,
}

/// Analyses a line. `counts` has an entry for each of [`RECORD_FORMATS`], and `totals` is their
/// sum. Returns `None` if the line computed no result, for example because it only loaded and
/// stored values.
pub fn analyze_line(
    location: &SourceLocation,
    counts: &[FormatCounts],
    totals: &Totals,
) -> Option<AnalyzedLine> {
    let mut used_formats = RECORD_FORMATS
        .into_iter()
        .zip(counts)
        .filter(|(_, counts)| !counts.exponent_counts.is_empty())
        .peekable();
    let &(narrowest_format, _) = used_formats.peek()?;
    let mut line = AnalyzedLine::new(location.clone(), narrowest_format, totals);
    for (format, counts) in used_formats {
        line.add_exponents(format, counts);
        line.add_errors(format, counts);
    }
    line.add_range_findings(totals);
    Some(line)
}

impl AnalyzedLine {
    fn new(location: SourceLocation, format: Format, totals: &Totals) -> Self {
        let report = LineReport {
            location,
            format,
            operation_count: 0,
            nan_count: totals.nan_count,
            infinity_count: totals.infinity_count,
            division_by_zero_count: totals.division_by_zero_count,
            subnormal_count: 0,
            underflow_count: totals.underflow_count,
            near_overflow_count: 0,
            near_underflow_count: 0,
            cancellation_count: totals.cancellation_count,
            zero_count: 0,
            accumulated_error: totals.max_accumulated_error,
            local_error: 0.0,
            exponent_counts: BTreeMap::new(),
            formats_in_range: Vec::new(),
            findings: BTreeSet::new(),
            advice: Advice::Keep,
        };
        Self {
            report,
            predecessors: BTreeSet::new(),
            error_sources: BTreeSet::new(),
            sum_growth: 1.0,
            needs_wider_format: false,
        }
    }

    /// Classifies the line's results in `format` by their exponents.
    fn add_exponents(&mut self, format: Format, counts: &FormatCounts) {
        let report = &mut self.report;
        let margin = (f64::from(format.get_emax() - format.get_emin()) * RANGE_MARGIN) as i32;
        for (&biased_exponent, &count) in &counts.exponent_counts {
            report.operation_count += count;
            let exponent = biased_exponent as i32 - Format::FP64.bias;
            // Zero has the same biased exponent as the subnormal doubles.
            let nonzero_count = if biased_exponent == 0 {
                counts.totals.subnormal_count.min(count)
            } else {
                count
            };
            report.zero_count += count - nonzero_count;
            if nonzero_count == 0 || exponent > Format::FP64.get_emax() {
                continue;
            }
            *report.exponent_counts.entry(exponent).or_default() += nonzero_count;
            if exponent < format.get_emin() {
                report.subnormal_count += nonzero_count;
            } else if exponent < format.get_emin() + margin {
                report.near_underflow_count += nonzero_count;
            } else if exponent > format.get_emax() - margin {
                report.near_overflow_count += nonzero_count;
            }
        }
    }

    /// Adds the error that the line introduces in `format`, and flags cancellation and swamping
    /// (the loss of small addends by rounding).
    fn add_errors(&mut self, format: Format, counts: &FormatCounts) {
        let totals = &counts.totals;
        let unit_roundoff = format.get_unit_roundoff();
        let operation_count = counts.exponent_counts.values().sum::<u64>() as f64;
        // If both sums overflowed, the quotient is a NaN, which `max` ignores.
        let discarded_fraction = (totals.discarded_addend_sum / totals.smaller_addend_sum).max(0.0);
        let rounding_error = if discarded_fraction > 0.0 {
            discarded_fraction.max(totals.max_rounding_error.min(unit_roundoff))
        } else {
            totals.max_rounding_error
        };
        let local_error = rounding_error + totals.amplified_error_sum / operation_count;
        self.report.local_error = self.report.local_error.max(local_error.min(1.0));

        // A single discarded addend, as in `x + 1e-12f`, still gives a correctly rounded result. A
        // line is therefore flagged only if its accumulated error is also large.
        if discarded_fraction >= unit_roundoff.cbrt()
            && totals.max_accumulated_error > 4.0 * unit_roundoff
        {
            self.report.findings.insert(LineFinding::Swamping);
            self.needs_wider_format = true;
        }
        let max_cancellation_rate = CANCELLATION_RATE_FACTOR * unit_roundoff.sqrt();
        if totals.harmful_cancellation_count as f64 > max_cancellation_rate * operation_count {
            self.report.findings.insert(LineFinding::Cancellation);
            self.needs_wider_format = true;
            self.error_sources
                .extend(counts.error_sources.iter().cloned());
        }
        self.predecessors
            .extend(counts.predecessors.iter().cloned());
        if totals.smaller_addend_sum > 0.0 {
            let growth = totals.max_magnitude * operation_count / totals.smaller_addend_sum;
            self.sum_growth = self.sum_growth.max(growth);
        }
    }

    /// Flags underflow and exceptions, and lists the formats whose range holds all results.
    fn add_range_findings(&mut self, totals: &Totals) {
        let report = &mut self.report;
        if report.subnormal_count > 0 || report.underflow_count > 0 {
            report.findings.insert(LineFinding::Underflow);
            self.needs_wider_format = true;
        }
        if totals.exception_count > 0 {
            report.findings.insert(LineFinding::Exception);
            // A wider format prevents overflow, but not a division by zero or an invalid operation.
            let has_overflow = report.infinity_count > 0 && report.division_by_zero_count == 0;
            self.needs_wider_format |= has_overflow;
        }
        if report.infinity_count == 0 && report.underflow_count == 0 {
            let min_exponent = report.exponent_counts.keys().next().copied().unwrap_or(0);
            let is_in_range = |format: &Format| {
                let max_value = format.to_f64(format.get_max_magnitude());
                min_exponent >= format.get_emin() && totals.max_magnitude <= max_value
            };
            report.formats_in_range = CANDIDATE_FORMATS.into_iter().filter(is_in_range).collect();
        }
    }
}
