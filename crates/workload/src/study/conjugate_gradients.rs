//! Solves `A x = b` by conjugate gradients, where A is a nearly singular tridiagonal matrix and `b`
//! is a vector of ones.

use std::f64::consts::PI;

use dotcheck_core::error::Result;
use dotcheck_core::number::{Arithmetic, Format, NumberFormat, Round};
use itertools::{iproduct, izip};

use super::report::{CurveStyle, PlotAxis, Point, StudyReport};
use super::setup::{ArithmeticConfig, Setup, StudyDefaults, create_nearest_arithmetic};
use super::statistics::compute_mean;

/// The smallest eigenvalue of A. The largest is close to 4.
const MIN_EIGENVALUE: f64 = 1e-4;
/// The solver has converged once the norm of its residual is below this fraction of the norm of b.
const RELATIVE_TOLERANCE: f64 = 1e-6;
const MAX_ITERATIONS_PER_UNKNOWN: usize = 3;
const MAX_UNKNOWN_COUNT: usize = 10_000;
const DEFAULT_UNKNOWN_COUNT: usize = 1000;
const FP64: NumberFormat = NumberFormat::Float(Format::FP64);
const DEFAULTS: StudyDefaults = StudyDefaults {
    format_names: &["fp32", "fp64"],
    modes: &[Round::Rne],
    run_count: 1,
};

/// The options of one row of the table.
#[derive(Clone, Copy)]
struct SolverOptions {
    unknown_count: usize,
    /// Whether dot products and scalars are computed in fp64.
    is_mixed_precision: bool,
    /// Whether multiply-adds are fused, and so round once.
    is_fused: bool,
}

struct Solver<'a> {
    vector_arithmetic: &'a mut Arithmetic,
    /// The arithmetic of dot products and scalars, if it differs from that of vectors.
    fp64_arithmetic: Option<Arithmetic>,
    vector_format: NumberFormat,
    is_fused: bool,
    /// Every diagonal element of A has this value. The elements directly above and below the
    /// diagonal are -1.
    diagonal: f64,
}

struct Solution {
    /// The norm of the recursively updated residual after each iteration.
    residual_norms: Vec<f64>,
    /// The norm of `b - A x` for the final x, computed in fp64.
    true_residual_norm: f64,
    /// The number of nonzero residual elements that lost at least half of their precision in an
    /// update.
    cancellation_count: usize,
}

impl Solution {
    fn get_final_residual_norm(&self) -> f64 {
        self.residual_norms.last().copied().unwrap_or(f64::NAN)
    }
}

/// Returns `a * b + c`.
fn compute_multiply_add(
    arithmetic: &mut Arithmetic,
    is_fused: bool,
    a: f64,
    b: f64,
    c: f64,
) -> f64 {
    if is_fused {
        return arithmetic.mul_add(a, b, c);
    }
    let product = arithmetic.mul(a, b);
    arithmetic.add(product, c)
}

/// Iterates over the nonzero elements in one row of A, each with the element of `vector` that it
/// multiplies.
fn iter_row_factors(diagonal: f64, vector: &[f64], row: usize) -> impl Iterator<Item = (f64, f64)> {
    let columns = row.saturating_sub(1)..vector.len().min(row + 2);
    columns.map(move |column| (if column == row { diagonal } else { -1.0 }, vector[column]))
}

/// Returns the norm of `b - A solution`, computed in fp64.
fn compute_true_residual_norm(diagonal: f64, solution: &[f64]) -> f64 {
    let compute_residual = |row| {
        1.0 - iter_row_factors(diagonal, solution, row)
            .map(|(a, b)| a * b)
            .sum::<f64>()
    };
    (0..solution.len())
        .map(|row| compute_residual(row).powi(2))
        .sum::<f64>()
        .sqrt()
}

impl Solver<'_> {
    fn get_scalar_arithmetic(&mut self) -> &mut Arithmetic {
        self.fp64_arithmetic
            .as_mut()
            .unwrap_or(self.vector_arithmetic)
    }

    fn sum_products(&mut self, factors: impl Iterator<Item = (f64, f64)>) -> f64 {
        let is_fused = self.is_fused;
        let arithmetic = self.get_scalar_arithmetic();
        factors.fold(0.0, |sum, (a, b)| {
            compute_multiply_add(arithmetic, is_fused, a, b, sum)
        })
    }

    fn compute_dot_product(&mut self, left: &[f64], right: &[f64]) -> f64 {
        self.sum_products(left.iter().copied().zip(right.iter().copied()))
    }

    /// Returns `A vector`.
    fn multiply_by_matrix(&mut self, vector: &[f64]) -> Vec<f64> {
        let compute_element = |row| {
            let sum = self.sum_products(iter_row_factors(self.diagonal, vector, row));
            self.vector_arithmetic.round(sum)
        };
        (0..vector.len()).map(compute_element).collect()
    }

    /// Returns `factor * vector + addend`.
    fn add_scaled_vector(&mut self, factor: f64, vector: &[f64], addend: &[f64]) -> Vec<f64> {
        let compute_element = |(&b, &c): (&f64, &f64)| {
            compute_multiply_add(self.vector_arithmetic, self.is_fused, factor, b, c)
        };
        vector.iter().zip(addend).map(compute_element).collect()
    }

    fn solve_system(&mut self, unknown_count: usize) -> Solution {
        let mut solution = vec![0.0; unknown_count];
        let mut residual = vec![1.0; unknown_count];
        let mut direction = vec![1.0; unknown_count];
        let mut residual_norms = Vec::new();
        let mut cancellation_count = 0;
        let half_precision_ratio = self.vector_format.get_unit_roundoff().sqrt();
        let mut squared_norm = self.compute_dot_product(&residual, &residual);
        while residual_norms.len() < MAX_ITERATIONS_PER_UNKNOWN * unknown_count
            && (squared_norm / unknown_count as f64).sqrt() >= RELATIVE_TOLERANCE
        {
            let matrix_product = self.multiply_by_matrix(&direction);
            let curvature = self.compute_dot_product(&direction, &matrix_product);
            let alpha = self.get_scalar_arithmetic().div(squared_norm, curvature);
            solution = self.add_scaled_vector(alpha, &direction, &solution);
            let next_residual = self.add_scaled_vector(-alpha, &matrix_product, &residual);
            for (&old_value, &product, &new_value) in
                izip!(&residual, &matrix_product, &next_residual)
            {
                // Comparing the fp64 ULPs of two values compares only their exponents.
                let operand_ulp =
                    Format::FP64.compute_ulp(old_value.abs().max((alpha * product).abs()));
                let has_cancelled =
                    Format::FP64.compute_ulp(new_value) <= half_precision_ratio * operand_ulp;
                cancellation_count += usize::from(new_value != 0.0 && has_cancelled);
            }
            residual = next_residual;
            let previous_squared_norm = squared_norm;
            squared_norm = self.compute_dot_product(&residual, &residual);
            let beta = self
                .get_scalar_arithmetic()
                .div(squared_norm, previous_squared_norm);
            direction = self.add_scaled_vector(beta, &direction, &residual);
            residual_norms.push(squared_norm.sqrt());
        }
        let true_residual_norm = compute_true_residual_norm(self.diagonal, &solution);
        Solution {
            residual_norms,
            true_residual_norm,
            cancellation_count,
        }
    }
}

/// Solves the system once for each run of `config`.
fn run_solver(config: &ArithmeticConfig, options: SolverOptions) -> Vec<Solution> {
    let SolverOptions {
        unknown_count,
        is_mixed_precision,
        is_fused,
    } = options;
    // The smallest eigenvalue of A is `diagonal - 2 cos(pi / (unknown_count + 1))`.
    let exact_diagonal = 2.0 * (PI / (unknown_count + 1) as f64).cos() + MIN_EIGENVALUE;
    let diagonal = create_nearest_arithmetic(config.format).round(exact_diagonal);
    config.collect_runs(|vector_arithmetic| {
        let fp64_arithmetic = is_mixed_precision.then(|| create_nearest_arithmetic(FP64));
        Solver {
            vector_arithmetic,
            fp64_arithmetic,
            vector_format: config.format,
            is_fused,
            diagonal,
        }
        .solve_system(unknown_count)
    })
}

fn add_result_row(report: &mut StudyReport, name: &str, options: SolverOptions, runs: &[Solution]) {
    let max_residual_norm = RELATIVE_TOLERANCE * (options.unknown_count as f64).sqrt();
    let has_converged = runs
        .iter()
        .all(|run| run.get_final_residual_norm() < max_residual_norm);
    report.add_row(
        [
            name.into(),
            options.unknown_count.into(),
            options.is_fused.into(),
            has_converged.into(),
        ],
        [
            compute_mean(runs.iter().map(|run| run.residual_norms.len() as f64)),
            compute_mean(runs.iter().map(Solution::get_final_residual_norm)),
            compute_mean(runs.iter().map(|run| run.true_residual_norm)),
            compute_mean(runs.iter().map(|run| run.cancellation_count as f64)),
        ],
    );
}

pub(super) fn run_study(setup: &Setup) -> Result<StudyReport> {
    let unknown_counts = setup.list_sizes(&[DEFAULT_UNKNOWN_COUNT], MAX_UNKNOWN_COUNT)?;
    let plotted_unknown_count = unknown_counts[unknown_counts.len() - 1];
    let mut report = StudyReport::new(
        format!(
            "Conjugate gradients, plotted for {plotted_unknown_count} unknowns with fused \
             multiply-add"
        ),
        &[
            "arithmetic",
            "n",
            "fma",
            "converged",
            "iterations",
            "residual",
            "true_residual",
            "cancellations",
        ],
        PlotAxis::with_linear_scale("iteration"),
        PlotAxis::with_log_scale("norm of the recursively updated residual"),
    );
    for (config, is_mixed_precision) in iproduct!(setup.list_configs(&DEFAULTS)?, [false, true]) {
        if is_mixed_precision && config.format == FP64 {
            continue;
        }
        let name = config.get_label()
            + if is_mixed_precision {
                " with fp64 sums"
            } else {
                ""
            };
        for (&unknown_count, is_fused) in iproduct!(&unknown_counts, [true, false]) {
            let options = SolverOptions {
                unknown_count,
                is_mixed_precision,
                is_fused,
            };
            let runs = run_solver(&config, options);
            add_result_row(&mut report, &name, options, &runs);
            if is_fused && unknown_count == plotted_unknown_count {
                let numbered_norms = (1..).zip(&runs[0].residual_norms);
                let points = numbered_norms.map(|(iteration, &norm)| Point {
                    x: f64::from(iteration),
                    y: norm,
                });
                report.add_points(&name, CurveStyle::Line, points);
            }
        }
    }
    Ok(report)
}
