//! Integrates exponential decay by Euler's method.
//!
//! With many steps, each decrement is so small that rounding to nearest discards it.

use dotcheck_core::error::Result;
use dotcheck_core::number::Round;

use super::report::{CurveStyle, PlotAxis, Point, StudyReport};
use super::setup::{ArithmeticConfig, Setup, StudyDefaults, create_nearest_arithmetic};
use super::statistics::{RunStatistics, compute_mean};

const MAX_STEP_COUNT: usize = 100_000_000;
const DEFAULT_STEP_COUNTS: [usize; 5] = [10, 100, 1000, 10_000, 100_000];
const DEFAULTS: StudyDefaults = StudyDefaults {
    format_names: &["bf16", "fp16", "fp32"],
    modes: &[Round::Rne, Round::SrC],
    run_count: 10,
};

/// The initial value problem `y' = -y / time_constant`, over the interval from 0 to `duration`.
struct DecayProblem {
    name: &'static str,
    initial_value: f64,
    time_constant: f64,
    duration: f64,
}

/// Only the first problem is plotted. In the second, every decrement is small relative to `y`.
const PROBLEMS: [DecayProblem; 2] = [
    DecayProblem {
        name: "y' = -y",
        initial_value: 1.0 / 64.0,
        time_constant: 1.0,
        duration: 1.0,
    },
    DecayProblem {
        name: "y' = -y/20",
        initial_value: 1.0,
        time_constant: 20.0,
        duration: 1.0 / 64.0,
    },
];

impl DecayProblem {
    /// Integrates the problem in `step_count` steps, and returns the final value of each run.
    fn compute_final_values(&self, config: &ArithmeticConfig, step_count: usize) -> Vec<f64> {
        let time_constant = self.time_constant;
        let mut nearest = create_nearest_arithmetic(config.format);
        let initial_value = nearest.round(self.initial_value);
        let step_size = nearest.div(self.duration, step_count as f64);
        config.collect_runs(|arithmetic| {
            (0..step_count).fold(initial_value, |value, _| {
                let rate = if time_constant == 1.0 {
                    value
                } else {
                    arithmetic.div(value, time_constant)
                };
                let decrement = arithmetic.mul(step_size, rate);
                arithmetic.sub(value, decrement)
            })
        })
    }
}

pub(super) fn run_study(setup: &Setup) -> Result<StudyReport> {
    let mut report = StudyReport::new(
        "Decay by Euler's method, plotted for y' = -y",
        &[
            "arithmetic",
            "equation",
            "steps",
            "y",
            "sd",
            "exact",
            "error",
        ],
        PlotAxis::with_log_scale("steps"),
        PlotAxis::with_log_scale("error of the final value"),
    );
    let step_counts = setup.list_sizes(&DEFAULT_STEP_COUNTS, MAX_STEP_COUNT)?;
    for config in setup.list_configs(&DEFAULTS)? {
        for (problem_index, problem) in PROBLEMS.iter().enumerate() {
            let exact = problem.initial_value * (-problem.duration / problem.time_constant).exp();
            for &step_count in &step_counts {
                let final_values = problem.compute_final_values(&config, step_count);
                let error = compute_mean(final_values.iter().map(|value| (value - exact).abs()));
                let statistics = RunStatistics::from_samples(final_values);
                report.add_row(
                    [
                        config.get_label().into(),
                        problem.name.into(),
                        step_count.into(),
                    ],
                    [statistics.mean, statistics.standard_deviation, exact, error],
                );
                if problem_index == 0 {
                    let point = Point {
                        x: step_count as f64,
                        y: error,
                    };
                    report.add_points(&config.get_label(), CurveStyle::Line, [point]);
                }
            }
        }
    }
    Ok(report)
}
