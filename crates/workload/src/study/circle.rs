//! Integrates `u' = v, v' = -u` by Euler's method, for one revolution of the unit circle.
//!
//! With many steps, each increment is so small that rounding to nearest discards it.

use std::f64::consts::TAU;

use dotcheck_core::error::Result;
use dotcheck_core::number::{Arithmetic, Format, NumberFormat, Round};

use super::report::{AxisScale, CurveStyle, PlotAxis, Point, StudyReport};
use super::setup::{Setup, StudyDefaults, create_nearest_arithmetic};
use super::statistics::RunStatistics;

const MAX_STEP_COUNT: usize = 100_000_000;
const DEFAULT_STEP_COUNTS: [usize; 4] = [32, 2048, 8192, 16384];
/// The approximate number of points that are plotted for one trajectory.
const PLOTTED_POINT_COUNT: usize = 256;
const DEFAULTS: StudyDefaults = StudyDefaults {
    format_names: &["bf16", "fp16"],
    modes: &[Round::Rne, Round::SrC],
    run_count: 20,
};

/// Integrates from (1, 0), and returns samples of `(u, v)` that end with the final point.
fn compute_trajectory(
    arithmetic: &mut Arithmetic,
    step_size: f64,
    step_count: usize,
) -> Vec<Point> {
    let steps_per_sample = step_count.div_ceil(PLOTTED_POINT_COUNT);
    let mut position = Point { x: 1.0, y: 0.0 };
    let mut trajectory = Vec::new();
    for step_index in 0..step_count {
        if step_index % steps_per_sample == 0 {
            trajectory.push(position);
        }
        let x_increment = arithmetic.mul(step_size, position.y);
        let y_decrement = arithmetic.mul(step_size, position.x);
        position.x = arithmetic.add(position.x, x_increment);
        position.y = arithmetic.sub(position.y, y_decrement);
    }
    trajectory.push(position);
    trajectory
}

fn get_final_point(trajectory: &[Point]) -> Point {
    trajectory[trajectory.len() - 1]
}

pub(super) fn run_study(setup: &Setup) -> Result<StudyReport> {
    let step_counts = setup.list_sizes(&DEFAULT_STEP_COUNTS, MAX_STEP_COUNT)?;
    let plotted_step_count = step_counts[step_counts.len() - 1];
    let mut report = StudyReport::new(
        format!("The unit circle by Euler's method, plotted for {plotted_step_count} steps"),
        &[
            "arithmetic",
            "steps",
            "u",
            "u_sd",
            "v",
            "v_sd",
            "u_in_fp64",
            "v_in_fp64",
        ],
        PlotAxis {
            label: "u",
            scale: AxisScale::Equal,
        },
        PlotAxis::with_linear_scale("v"),
    );
    let mut fp64 = create_nearest_arithmetic(NumberFormat::Float(Format::FP64));
    for config in setup.list_configs(&DEFAULTS)? {
        for &step_count in &step_counts {
            let step_size = create_nearest_arithmetic(config.format).div(TAU, step_count as f64);
            let mut trajectories = config
                .collect_runs(|arithmetic| compute_trajectory(arithmetic, step_size, step_count));
            let final_points = trajectories
                .iter()
                .map(|trajectory| get_final_point(trajectory));
            let final_u = RunStatistics::from_samples(final_points.clone().map(|point| point.x));
            let final_v = RunStatistics::from_samples(final_points.map(|point| point.y));
            let fp64_point = get_final_point(&compute_trajectory(&mut fp64, step_size, step_count));
            let measurements = [
                final_u.mean,
                final_u.standard_deviation,
                final_v.mean,
                final_v.standard_deviation,
                fp64_point.x,
                fp64_point.y,
            ];
            report.add_row([config.get_label().into(), step_count.into()], measurements);
            if step_count == plotted_step_count {
                report.add_points(
                    &config.get_label(),
                    CurveStyle::Line,
                    trajectories.swap_remove(0),
                );
            }
        }
    }
    let angles =
        (0..=PLOTTED_POINT_COUNT).map(|index| TAU * index as f64 / PLOTTED_POINT_COUNT as f64);
    let exact_points = angles.map(|angle| Point {
        x: angle.sin(),
        y: angle.cos(),
    });
    report.add_points("exact", CurveStyle::Reference, exact_points);
    Ok(report)
}
