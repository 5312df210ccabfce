//! Solves small linear systems by Gaussian elimination, with and without partial pivoting.

use dotcheck_core::error::Result;
use dotcheck_core::number::{Arithmetic, Round};

use super::report::{CurveStyle, PlotAxis, Point, StudyReport};
use super::setup::{ArithmeticConfig, Setup, StudyDefaults, create_nearest_arithmetic};
use super::statistics::{compute_mean, get_larger_error};

/// The plot shows the error for pivots from 2^-24 to 2^-2.
const PLOTTED_PIVOT_EXPONENTS: std::ops::RangeInclusive<i32> = -24..=-2;
const DEFAULTS: StudyDefaults = StudyDefaults {
    format_names: &["bf16", "fp16", "fp32"],
    modes: &[Round::Rne],
    run_count: 10,
};

struct LinearSystem {
    /// The rows of the matrix, each followed by its right-hand side.
    augmented_rows: Vec<Vec<f64>>,
    exact_solution: Vec<f64>,
}

/// The results of solving a system, averaged over the runs.
struct MeanSolution {
    /// The largest absolute error of an unknown.
    max_error: f64,
    unknowns: Vec<f64>,
}

impl LinearSystem {
    /// Creates a 3 by 3 system whose solution is (1, 2, 3) for any `top_left_element`.
    fn with_top_left_element(top_left_element: f64) -> Self {
        let rows = [
            [top_left_element, 5.0, 2.0, 16.0 + top_left_element],
            [2.0, 3.0, 1.0, 11.0],
            [1.0, 2.0, 2.0, 11.0],
        ];
        Self {
            augmented_rows: rows.map(Vec::from).into(),
            exact_solution: vec![1.0, 2.0, 3.0],
        }
    }

    /// Creates the system `[p 1; 1 1] x = (1, 2)`, where `p` is `2^pivot_exponent`.
    fn with_pivot_exponent(pivot_exponent: i32) -> Self {
        let pivot = 2f64.powi(pivot_exponent);
        let first_unknown = 1.0 / (1.0 - pivot);
        Self {
            augmented_rows: vec![vec![pivot, 1.0, 1.0], vec![1.0, 1.0, 2.0]],
            exact_solution: vec![first_unknown, 2.0 - first_unknown],
        }
    }

    fn compute_mean_solution(&self, config: &ArithmeticConfig, is_pivoting: bool) -> MeanSolution {
        let mut nearest = create_nearest_arithmetic(config.format);
        let mut rounded_rows = self.augmented_rows.clone();
        rounded_rows
            .iter_mut()
            .flatten()
            .for_each(|element| *element = nearest.round(*element));
        let solutions = config.collect_runs(|arithmetic| {
            let mut rows = rounded_rows.clone();
            reduce_to_triangular(arithmetic, &mut rows, is_pivoting);
            solve_triangular(arithmetic, &rows)
        });
        let compute_max_error = |solution: &Vec<f64>| {
            let value_pairs = solution.iter().zip(&self.exact_solution);
            value_pairs
                .map(|(computed, exact)| (computed - exact).abs())
                .fold(0.0, get_larger_error)
        };
        let compute_mean_unknown =
            |index: usize| compute_mean(solutions.iter().map(|solution| solution[index]));
        MeanSolution {
            max_error: compute_mean(solutions.iter().map(compute_max_error)),
            unknowns: (0..rounded_rows.len()).map(compute_mean_unknown).collect(),
        }
    }
}

/// Performs forward elimination. The elements below the diagonal keep stale values, which are not
/// read.
fn reduce_to_triangular(arithmetic: &mut Arithmetic, rows: &mut [Vec<f64>], is_pivoting: bool) {
    for column in 0..rows.len() {
        if is_pivoting {
            let mut pivot_row_index = column;
            for row_index in column + 1..rows.len() {
                if rows[row_index][column].abs() > rows[pivot_row_index][column].abs() {
                    pivot_row_index = row_index;
                }
            }
            rows.swap(column, pivot_row_index);
        }
        let (upper_rows, lower_rows) = rows.split_at_mut(column + 1);
        let pivot_row = &upper_rows[column];
        for row in lower_rows {
            let multiplier = arithmetic.div(row[column], pivot_row[column]);
            for (element, &pivot_row_element) in row.iter_mut().zip(pivot_row).skip(column + 1) {
                let product = arithmetic.mul(multiplier, pivot_row_element);
                *element = arithmetic.sub(*element, product);
            }
        }
    }
}

/// Solves an upper triangular system by back substitution.
fn solve_triangular(arithmetic: &mut Arithmetic, rows: &[Vec<f64>]) -> Vec<f64> {
    let unknown_count = rows.len();
    let mut solution = vec![0.0; unknown_count];
    for (row_index, row) in rows.iter().enumerate().rev() {
        let mut right_hand_side = row[unknown_count];
        for column in row_index + 1..unknown_count {
            let product = arithmetic.mul(row[column], solution[column]);
            right_hand_side = arithmetic.sub(right_hand_side, product);
        }
        solution[row_index] = arithmetic.div(right_hand_side, row[row_index]);
    }
    solution
}

pub(super) fn run_study(setup: &Setup) -> Result<StudyReport> {
    let mut report = StudyReport::new(
        "Gaussian elimination, plotted for [p 1; 1 1] x = (1, 2)",
        &[
            "arithmetic",
            "system",
            "pivoting",
            "error",
            "x1",
            "x2",
            "x3",
        ],
        PlotAxis::with_log_scale("pivot p"),
        PlotAxis::with_log_scale("largest error"),
    );
    let systems = [
        ("plain", LinearSystem::with_top_left_element(3.0)),
        ("zero_corner", LinearSystem::with_top_left_element(0.0)),
        ("small_pivot", LinearSystem::with_pivot_exponent(-12)),
    ];
    for config in setup.list_configs(&DEFAULTS)? {
        for is_pivoting in [false, true] {
            for (system_name, system) in &systems {
                let solution = system.compute_mean_solution(&config, is_pivoting);
                report.add_row(
                    [
                        config.get_label().into(),
                        (*system_name).into(),
                        is_pivoting.into(),
                    ],
                    [solution.max_error].into_iter().chain(solution.unknowns),
                );
            }
            let compute_point = |exponent| {
                let system = LinearSystem::with_pivot_exponent(exponent);
                let solution = system.compute_mean_solution(&config, is_pivoting);
                Point {
                    x: 2f64.powi(exponent),
                    y: solution.max_error,
                }
            };
            let curve_name = config.get_label() + if is_pivoting { " pivoting" } else { "" };
            report.add_points(
                &curve_name,
                CurveStyle::Line,
                PLOTTED_PIVOT_EXPONENTS.map(compute_point),
            );
        }
    }
    Ok(report)
}
