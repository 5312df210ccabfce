//! Compares the errors of one sum under several orders of summation.

use dotcheck_core::error::Result;
use dotcheck_core::number::{Arithmetic, ExactSum, Format, NumberFormat, Round};
use rand::RngExt;

use super::report::{CurveStyle, PlotAxis, Point, StudyReport};
use super::setup::{Setup, StudyDefaults, create_nearest_arithmetic};
use super::statistics::{RunStatistics, compute_mean};

/// The terms are stored in memory, which limits their number.
const MAX_TERM_COUNT: usize = 10_000_000;
const DEFAULT_TERM_COUNTS: [usize; 6] = [16, 64, 256, 1024, 4096, 16384];
const DEFAULTS: StudyDefaults = StudyDefaults {
    format_names: &["fp16"],
    modes: &[Round::Rne],
    run_count: 10,
};

#[derive(Clone, Copy, strum::Display)]
#[strum(serialize_all = "lowercase")]
enum SummationOrder {
    Sequential,
    /// The terms are added in order of increasing magnitude.
    Ascending,
    /// The terms are added in order of decreasing magnitude.
    Descending,
    Pairwise,
    /// The terms are added in sequence by Kahan's method.
    Compensated,
}

impl SummationOrder {
    const ALL: [Self; 5] = [
        Self::Sequential,
        Self::Ascending,
        Self::Descending,
        Self::Pairwise,
        Self::Compensated,
    ];
    /// A unit has its own order of additions, so only the order of its inputs can be varied.
    const INPUT_ORDERS: [Self; 3] = [Self::Sequential, Self::Ascending, Self::Descending];

    /// Returns `terms` in the order in which they are passed to the summation.
    fn arrange_terms(self, terms: &[f64]) -> Vec<f64> {
        let mut terms = terms.to_vec();
        match self {
            Self::Ascending => terms.sort_by(|left, right| left.abs().total_cmp(&right.abs())),
            Self::Descending => terms.sort_by(|left, right| right.abs().total_cmp(&left.abs())),
            Self::Sequential | Self::Pairwise | Self::Compensated => {}
        }
        terms
    }

    /// Sums terms that [`Self::arrange_terms`] has returned.
    fn sum_terms(self, arithmetic: &mut Arithmetic, terms: &[f64]) -> f64 {
        match self {
            Self::Sequential | Self::Ascending | Self::Descending => terms
                .iter()
                .fold(0.0, |sum, &term| arithmetic.add(sum, term)),
            Self::Pairwise => sum_pairwise(arithmetic, terms),
            Self::Compensated => sum_with_compensation(arithmetic, terms),
        }
    }
}

fn sum_pairwise(arithmetic: &mut Arithmetic, terms: &[f64]) -> f64 {
    if let [term] = terms {
        return *term;
    }
    let (left_terms, right_terms) = terms.split_at(terms.len().next_power_of_two() / 2);
    let left_sum = sum_pairwise(arithmetic, left_terms);
    let right_sum = sum_pairwise(arithmetic, right_terms);
    arithmetic.add(left_sum, right_sum)
}

fn sum_with_compensation(arithmetic: &mut Arithmetic, terms: &[f64]) -> f64 {
    let mut sum = 0.0;
    let mut compensation = 0.0;
    for &term in terms {
        let corrected_term = arithmetic.sub(term, compensation);
        let next_sum = arithmetic.add(sum, corrected_term);
        let actual_increment = arithmetic.sub(next_sum, sum);
        compensation = arithmetic.sub(actual_increment, corrected_term);
        sum = next_sum;
    }
    sum
}

fn round_terms(terms: &[f64], format: NumberFormat) -> Vec<f64> {
    let mut nearest = create_nearest_arithmetic(format);
    terms.iter().map(|&term| nearest.round(term)).collect()
}

/// Adds a row and a point for `sums`, which has one computed sum of `terms` for each run.
fn add_result(
    report: &mut StudyReport,
    name: &str,
    order: SummationOrder,
    terms: &[f64],
    sums: &[f64],
) {
    let mut exact_sum = ExactSum::default();
    terms
        .iter()
        .for_each(|term| exact_sum.add(Format::FP64, term.to_bits()));
    let exact = exact_sum.to_f64();
    let relative_error = compute_mean(sums.iter().map(|sum| ((sum - exact) / exact).abs()));
    let statistics = RunStatistics::from_samples(sums.iter().copied());
    report.add_row(
        [name.into(), order.to_string().into(), terms.len().into()],
        [
            statistics.mean,
            statistics.standard_deviation,
            exact,
            relative_error,
        ],
    );
    let point = Point {
        x: terms.len() as f64,
        y: relative_error,
    };
    report.add_points(&format!("{name} {order}"), CurveStyle::Line, [point]);
}

pub(super) fn run_study(setup: &Setup) -> Result<StudyReport> {
    let mut report = StudyReport::new(
        "The error of a sum in several orders",
        &[
            "arithmetic",
            "order",
            "terms",
            "sum",
            "sd",
            "exact",
            "relative_error",
        ],
        PlotAxis::with_log_scale("terms"),
        PlotAxis::with_log_scale("relative error"),
    );
    let mut all_terms = setup.values.clone();
    let mut term_counts = vec![all_terms.len()];
    if all_terms.is_empty() {
        term_counts = setup.list_sizes(&DEFAULT_TERM_COUNTS, MAX_TERM_COUNT)?;
        let max_term_count = term_counts[term_counts.len() - 1];
        all_terms = setup
            .create_input_rng()
            .random_iter()
            .take(max_term_count)
            .collect();
    }
    for config in setup.list_configs(&DEFAULTS)? {
        let rounded_terms = round_terms(&all_terms, config.format);
        for &term_count in &term_counts {
            for order in SummationOrder::ALL {
                let terms = order.arrange_terms(&rounded_terms[..term_count]);
                let sums = config.collect_runs(|arithmetic| order.sum_terms(arithmetic, &terms));
                add_result(&mut report, &config.get_label(), order, &terms, &sums);
            }
        }
    }
    for (name, unit) in &setup.units {
        let rounded_terms = round_terms(&all_terms, NumberFormat::Float(unit.in_format));
        for &term_count in &term_counts {
            for order in SummationOrder::INPUT_ORDERS {
                let terms = order.arrange_terms(&rounded_terms[..term_count]);
                add_result(
                    &mut report,
                    name,
                    order,
                    &terms,
                    &[setup.sum_on_unit(unit, &terms)?],
                );
            }
        }
    }
    Ok(report)
}
