//! Sums the harmonic series, and finds the term at which the rounded sum stagnates.

use dotcheck_core::error::Result;
use dotcheck_core::number::{Arithmetic, NumberFormat, Round};
use dotcheck_core::unit::Unit;

use super::report::{CurveStyle, PlotAxis, Point, StudyReport};
use super::setup::{ArithmeticConfig, Setup, StudyDefaults, create_nearest_arithmetic};
use super::statistics::RunStatistics;

/// The maximum term counts for a format and for a unit. The limit for a unit is lower, because all
/// its terms are stored in memory. For a format, the terms are generated one at a time.
const MAX_TERM_COUNT: usize = 1_000_000_000;
const MAX_UNIT_TERM_COUNT: usize = 10_000_000;
const DEFAULT_TERM_COUNT: usize = 3_500_000;
const DEFAULTS: StudyDefaults = StudyDefaults {
    format_names: &["bf16", "fp16", "fp32"],
    modes: &[Round::Rne, Round::SrC],
    run_count: 4,
};

/// A term count at which the partial sum is recorded.
struct Checkpoint {
    term_count: usize,
    /// The partial sum in fp64.
    true_sum: f64,
    /// Whether the table has a row for this term count. Other checkpoints appear only in the plot.
    is_in_table: bool,
}

/// The result of one run.
struct SeriesRun {
    /// The partial sum at each checkpoint.
    partial_sums: Vec<f64>,
    /// The 1-based index of the first term that left the sum unchanged. It is `None` for a
    /// stochastic mode, in which a later term can still change the sum, and for a unit.
    stagnation_term: Option<usize>,
}

/// Returns a checkpoint at each of `requested_counts`, and at every smaller power of two.
fn create_checkpoints(requested_counts: &[usize]) -> Vec<Checkpoint> {
    let max_count = requested_counts[requested_counts.len() - 1];
    let mut term_counts: Vec<usize> = (0..=max_count.ilog2())
        .map(|exponent| 1 << exponent)
        .collect();
    term_counts.extend(requested_counts);
    term_counts.sort_unstable();
    term_counts.dedup();
    let mut checkpoints = Vec::new();
    let mut true_sum = 0.0;
    let mut next_term = 1;
    for term_count in term_counts {
        // Adding the smallest terms first minimises the rounding error.
        true_sum += (next_term..=term_count)
            .rev()
            .map(|term| 1.0 / term as f64)
            .sum::<f64>();
        next_term = term_count + 1;
        let is_in_table = requested_counts.contains(&term_count);
        checkpoints.push(Checkpoint {
            term_count,
            true_sum,
            is_in_table,
        });
    }
    checkpoints
}

fn sum_series(
    config: &ArithmeticConfig,
    arithmetic: &mut Arithmetic,
    checkpoints: &[Checkpoint],
) -> SeriesRun {
    let mut nearest = create_nearest_arithmetic(config.format);
    let is_deterministic = !config.rounder.mode.is_stochastic();
    let mut sum = 0.0;
    let mut term_number = 0;
    let mut stagnation_term = None;
    let mut partial_sums = Vec::new();
    for checkpoint in checkpoints {
        while term_number < checkpoint.term_count && stagnation_term.is_none() {
            term_number += 1;
            let next_sum = arithmetic.add(sum, nearest.div(1.0, term_number as f64));
            stagnation_term = (next_sum == sum && is_deterministic).then_some(term_number);
            sum = next_sum;
        }
        partial_sums.push(sum);
    }
    SeriesRun {
        partial_sums,
        stagnation_term,
    }
}

fn sum_series_on_unit(setup: &Setup, unit: &Unit, checkpoints: &[Checkpoint]) -> Result<SeriesRun> {
    let mut nearest = create_nearest_arithmetic(NumberFormat::Float(unit.in_format));
    let max_term_count = checkpoints[checkpoints.len() - 1].term_count;
    let terms = Vec::from_iter((1..=max_term_count).map(|term| nearest.div(1.0, term as f64)));
    let compute_sum =
        |checkpoint: &Checkpoint| setup.sum_on_unit(unit, &terms[..checkpoint.term_count]);
    let partial_sums = checkpoints.iter().map(compute_sum).collect::<Result<_>>()?;
    Ok(SeriesRun {
        partial_sums,
        stagnation_term: None,
    })
}

fn add_results(
    report: &mut StudyReport,
    name: &str,
    checkpoints: &[Checkpoint],
    runs: &[SeriesRun],
) {
    for (
        index,
        &Checkpoint {
            term_count,
            true_sum,
            is_in_table,
        },
    ) in checkpoints.iter().enumerate()
    {
        let sum = RunStatistics::from_samples(runs.iter().map(|run| run.partial_sums[index]));
        report.add_points(
            name,
            CurveStyle::Line,
            [Point {
                x: term_count as f64,
                y: sum.mean,
            }],
        );
        if is_in_table {
            let stagnation_term = runs[0].stagnation_term.filter(|&term| term <= term_count);
            report.add_row(
                [name.into(), term_count.into(), stagnation_term.into()],
                [sum.mean, sum.standard_deviation, true_sum],
            );
        }
    }
}

pub(super) fn run_study(setup: &Setup) -> Result<StudyReport> {
    let mut report = StudyReport::new(
        "The harmonic series",
        &[
            "arithmetic",
            "terms",
            "stagnates_at",
            "sum",
            "sd",
            "true_sum",
        ],
        PlotAxis::with_log_scale("terms"),
        PlotAxis::with_linear_scale("partial sum"),
    );
    let max_term_count = if setup.units.is_empty() {
        MAX_TERM_COUNT
    } else {
        MAX_UNIT_TERM_COUNT
    };
    let checkpoints = create_checkpoints(&setup.list_sizes(&[DEFAULT_TERM_COUNT], max_term_count)?);
    for config in setup.list_configs(&DEFAULTS)? {
        let runs = config.collect_runs(|arithmetic| sum_series(&config, arithmetic, &checkpoints));
        add_results(&mut report, &config.get_label(), &checkpoints, &runs);
    }
    for (name, unit) in &setup.units {
        let run = sum_series_on_unit(setup, unit, &checkpoints)?;
        add_results(&mut report, name, &checkpoints, &[run]);
    }
    let true_points = checkpoints.iter().map(|checkpoint| Point {
        x: checkpoint.term_count as f64,
        y: checkpoint.true_sum,
    });
    report.add_points("true sum", CurveStyle::Reference, true_points);
    Ok(report)
}
