//! Plots error statistics. Each public function returns one `<svg>` element.

use std::f64::consts::TAU;

use dotcheck_core::stats::{AcceptanceInterval, ErrorSignature, Measurement};

use super::chart::{Axis, BLUE, Chart, GREEN, Point, RED, Series, SeriesStyle};
use super::histogram::Histogram;
use crate::cosim::{Analysis, Statistics};

const MAX_BINS_PER_SIDE: usize = 48;
/// The number of results at which the curve of the running mean starts.
const MIN_RESULT_COUNT: usize = 256;
/// Each point of the running mean has `count / COUNT_INCREMENT_DIVISOR` more results than the
/// previous one, whose result count is `count`.
const COUNT_INCREMENT_DIVISOR: usize = 24;
/// The number of line segments in each edge of the acceptance interval.
const INTERVAL_SEGMENT_COUNT: u32 = 60;
/// The probability that a correct kernel lies outside the plotted acceptance interval.
const FALSE_ALARM_RATE: f64 = 1e-3;

/// A normal distribution that is plotted over a histogram.
struct NormalCurve {
    name: &'static str,
    mean: f64,
    mean_square: f64,
}

impl NormalCurve {
    fn from_theory(bias: f64, mse: f64) -> Self {
        Self {
            name: "normal distribution from theory",
            mean: bias,
            mean_square: mse,
        }
    }

    /// Samples the probability density from `-max_error` to `max_error`.
    fn to_series(&self, max_error: f64) -> Series {
        let variance = self.mean_square - self.mean.powi(2);
        let points = (-100..=100).map(|percent| {
            let error = max_error * f64::from(percent) / 100.0;
            let exponent = -(error - self.mean).powi(2) / (2.0 * variance);
            (error, exponent.exp() / (TAU * variance).sqrt())
        });
        Series {
            name: self.name.into(),
            style: SeriesStyle::Dashed,
            color: RED,
            points: points.collect(),
        }
    }
}

/// Plots the density of the measured errors, the density of the reference kernel's errors, and the
/// normal distribution that theory predicts.
pub fn render_histogram_svg(analysis: &Analysis) -> String {
    let run = &analysis.judgement.last_run;
    let curve = analysis
        .theory
        .ok()
        .map(|theory| NormalCurve::from_theory(theory.bias, theory.mse));
    let reference_errors = run
        .reference
        .as_ref()
        .map(|reference| &reference.stored_errors[..]);
    render_density_svg(
        &analysis.name,
        &run.measured.stored_errors,
        reference_errors,
        curve,
    )
}

/// Plots the density of a run's errors, with the normal distribution that theory predicts. Without
/// a theory, the distribution has the mean square of the pinned error signature.
pub(super) fn render_statistics_svg(name: &str, statistics: &Statistics) -> String {
    let errors = &statistics.errors;
    let curve = match (statistics.theory_bias, statistics.theory) {
        (Some(bias), Some(mse)) => Some(NormalCurve::from_theory(bias, mse)),
        // An error signature has no mean, so the curve uses the measured one.
        _ => statistics.pinned.map(|pinned| NormalCurve {
            name: "normal distribution with the pinned mean square",
            mean: errors.iter().copied().map(f64::from).sum::<f64>() / errors.len() as f64,
            mean_square: pinned.mse,
        }),
    };
    render_density_svg(name, errors, None, curve)
}

fn render_density_svg(
    name: &str,
    errors: &[f32],
    reference_errors: Option<&[f32]>,
    curve: Option<NormalCurve>,
) -> String {
    let max_magnitude = Histogram::find_max_magnitude(errors).unwrap_or(1.0);
    let histogram = Histogram::new(errors, max_magnitude, MAX_BINS_PER_SIDE);
    let max_error = get_outer_edge(&histogram);
    let mut series = vec![Series {
        name: "measured".into(),
        style: SeriesStyle::Area,
        color: BLUE,
        points: trace_outline(&histogram),
    }];
    series.extend(reference_errors.map(|errors| Series {
        name: "reference".into(),
        style: SeriesStyle::Line,
        color: GREEN,
        points: trace_outline(&Histogram::new(errors, max_magnitude, MAX_BINS_PER_SIDE)),
    }));
    series.extend(curve.map(|curve| curve.to_series(max_error)));
    let mut y = Axis::from_values("density", iter_y_values(&series), false);
    y.range.start = 0.0;
    let x = Axis {
        label: "error in eps".into(),
        range: -max_error..max_error,
        is_log: false,
    };
    Chart {
        title: format!("Errors of {name}"),
        x,
        y,
        series,
        labels: Vec::new(),
    }
    .render_svg()
}

/// Returns the upper edge of the last bin.
fn get_outer_edge(histogram: &Histogram) -> f64 {
    histogram.bin_width / 2.0 * histogram.fractions.len() as f64
}

/// Returns the density of `histogram` as a step curve that starts and ends at zero.
fn trace_outline(histogram: &Histogram) -> Vec<Point> {
    let half_width = histogram.bin_width / 2.0;
    let outer_edge = get_outer_edge(histogram);
    let mut points = vec![(-outer_edge, 0.0)];
    for bin in histogram.iter_bins() {
        let density = bin.fraction / histogram.bin_width;
        points.push((bin.center - half_width, density));
        points.push((bin.center + half_width, density));
    }
    points.push((outer_edge, 0.0));
    points
}

fn iter_y_values(series: &[Series]) -> impl Iterator<Item = f64> {
    series
        .iter()
        .flat_map(|series| &series.points)
        .map(|&(_, y)| y)
}

/// Returns the mean-square error of the first results, for geometrically spaced result counts.
fn trace_running_mse(measurement: &Measurement) -> Vec<Point> {
    let mut points = Vec::new();
    let mut sum_of_squares = 0.0;
    let mut next_plotted_count = MIN_RESULT_COUNT;
    for (result_count, &error) in (1..).zip(&measurement.stored_errors) {
        sum_of_squares += f64::from(error).powi(2);
        if result_count == next_plotted_count {
            points.push((result_count as f64, sum_of_squares / result_count as f64));
            next_plotted_count += next_plotted_count / COUNT_INCREMENT_DIVISOR;
        }
    }
    points.push((
        measurement.errors.count as f64,
        measurement.to_signature().mse,
    ));
    points
}

/// Returns a polygon around the acceptance intervals of `expected`, for result counts from
/// `first_count` to `last_count`. `sample_count` samples give `last_count` results.
fn trace_acceptance_interval(
    expected: ErrorSignature,
    first_count: f64,
    last_count: f64,
    sample_count: u64,
) -> Vec<Point> {
    let mut upper_edge = Vec::new();
    let mut lower_edge = Vec::new();
    for step in 0..=INTERVAL_SEGMENT_COUNT {
        let exponent = f64::from(step) / f64::from(INTERVAL_SEGMENT_COUNT);
        let result_count = first_count * (last_count / first_count).powf(exponent);
        let partial_sample_count = (result_count / last_count * sample_count as f64).ceil() as u64;
        let interval = AcceptanceInterval::new(expected, partial_sample_count, FALSE_ALARM_RATE);
        upper_edge.push((result_count, interval.max_mse));
        lower_edge.push((result_count, interval.min_mse));
    }
    upper_edge
        .into_iter()
        .chain(lower_edge.into_iter().rev())
        .collect()
}

/// Plots the mean-square error against the number of results, with the 99.9% acceptance interval
/// of the reference, or else of theory.
pub fn render_convergence_svg(analysis: &Analysis) -> String {
    let run = &analysis.judgement.last_run;
    let measured = run.measured.to_signature();
    let points = trace_running_mse(&run.measured);
    let result_counts: Vec<f64> = points
        .iter()
        .map(|&(result_count, _)| result_count)
        .collect();
    let first_count = result_counts[0];
    let last_count = result_counts[result_counts.len() - 1];
    let theory = analysis.theory.ok().map(|theory| ErrorSignature {
        sample_count: u64::MAX,
        mse: theory.mse,
        ..measured
    });
    let reference = run.reference.as_ref().map(Measurement::to_signature);

    let mut series = Vec::new();
    series.extend(reference.or(theory).map(|expected| Series {
        name: "99.9% interval".into(),
        style: SeriesStyle::Area,
        color: if reference.is_some() { GREEN } else { RED },
        points: trace_acceptance_interval(expected, first_count, last_count, measured.sample_count),
    }));
    for (name, color, signature) in [("theory", RED, theory), ("reference", GREEN, reference)] {
        series.extend(signature.map(|signature| Series {
            name: name.into(),
            style: SeriesStyle::Dashed,
            color,
            points: vec![(first_count, signature.mse), (last_count, signature.mse)],
        }));
    }
    series.push(Series {
        name: "measured".into(),
        style: SeriesStyle::Line,
        color: BLUE,
        points,
    });
    let chart = Chart {
        title: format!("Mean-square error of {}", analysis.name),
        x: Axis::from_values("results", result_counts, true),
        y: Axis::from_values("mean-square error in eps^2", iter_y_values(&series), false),
        series,
        labels: Vec::new(),
    };
    chart.render_svg()
}
