//! Computes the error of each element of a product `D = A B + C` against its exact value.
//!
//! Each sum is computed in double-double arithmetic, together with a bound on its own rounding
//! error. An element for which that bound is too large is recomputed with [`ExactSum`].

use std::ops::Range;

use dotcheck_core::number::{ExactSum, Format, compute_two_sum};
use dotcheck_core::simd::run_vectorised;

use super::matrices::{Dimensions, Matrices};
use crate::parallel::TaskSet;

/// The number of columns of D in one task. They are summed together in SIMD lanes.
const TASK_COLUMNS: usize = 16;
/// The number of rows of D in one task.
const TASK_ROWS: usize = 256;
/// The number of rows of B that are packed at a time, so that memory use does not grow with K.
const PANEL_ROWS: usize = 4096;
/// The maximum number of task outputs in memory, which take at most 24 MiB.
const MAX_BUFFERED_TASKS: usize = 256;
/// The maximum relative error of a computed exact value, and of a computed error.
const MAX_RELATIVE_ERROR: f64 = 1.0 / (1u64 << 30) as f64;
/// For operands of these magnitudes, each product and its rounding error are normal f64 values.
const SAFE_MAGNITUDES: Range<f64> = 1e-120..1e120;

/// The exact value of one element of a product, and the error of its computed result.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) struct ElementError {
    pub exact: f64,
    /// The computed result minus the exact value.
    pub error: f64,
    /// The sum of the magnitudes of the element's terms.
    pub magnitude_sum: f64,
}

/// The double-double sums `high + low` of adjacent elements in one row of D.
#[derive(Clone, Copy, Default)]
struct RowSums {
    high: [f64; TASK_COLUMNS],
    low: [f64; TASK_COLUMNS],
    /// The sum of the magnitudes of the terms that were added to `low`.
    low_magnitude_sum: [f64; TASK_COLUMNS],
    /// The sum of the magnitudes of the products and C.
    magnitude_sum: [f64; TASK_COLUMNS],
}

/// The part of D that one task covers.
struct Region {
    rows: Range<usize>,
    columns: Range<usize>,
}

impl Region {
    fn from_task_index(task_index: usize, dimensions: Dimensions) -> Self {
        let Dimensions { m, n, .. } = dimensions;
        let tasks_per_row = n.div_ceil(TASK_COLUMNS);
        let first_row = task_index / tasks_per_row * TASK_ROWS;
        let first_column = task_index % tasks_per_row * TASK_COLUMNS;
        Self {
            rows: first_row..m.min(first_row + TASK_ROWS),
            columns: first_column..n.min(first_column + TASK_COLUMNS),
        }
    }

    /// Copies this region's columns from a row of B or C, and pads them with zeros.
    fn extract_columns(&self, row: &[f64]) -> [f64; TASK_COLUMNS] {
        let values = &row[self.columns.clone()];
        std::array::from_fn(|index| values.get(index).copied().unwrap_or(0.0))
    }
}

/// Adds the products of `a_row` and `b_panel` to `sums`, by the Dot2 algorithm of Ogita, Rump and
/// Oishi.
#[inline(always)]
fn accumulate_products(
    a_row: &[f64],
    b_panel: &[[f64; TASK_COLUMNS]],
    mut sums: RowSums,
) -> RowSums {
    for (&a, b_row) in a_row.iter().zip(b_panel) {
        for (column, &b) in b_row.iter().enumerate() {
            let product = a * b;
            let product_error = a.mul_add(b, -product);
            let two_sum = compute_two_sum(sums.high[column], product);
            let rounding_error = product_error + two_sum.error;
            sums.high[column] = two_sum.sum;
            sums.low[column] += rounding_error;
            sums.low_magnitude_sum[column] += rounding_error.abs();
            sums.magnitude_sum[column] += product.abs();
        }
    }
    sums
}

/// Compares the computed results of a product with its exact values.
struct ErrorCalculator<'a> {
    matrices: &'a Matrices,
    results: &'a [f64],
    /// Whether every finite nonzero operand is within [`SAFE_MAGNITUDES`].
    is_double_double_safe: bool,
}

impl ErrorCalculator<'_> {
    /// Computes the double-double sums for each row of `region`.
    fn compute_row_sums(&self, region: &Region) -> Vec<RowSums> {
        let Matrices {
            dimensions: Dimensions { k, n, .. },
            a,
            b,
            c,
            ..
        } = self.matrices;
        let initialize_sums = |row: usize| {
            let addends = c
                .as_ref()
                .map_or_default(|c| region.extract_columns(&c[row * n..]));
            RowSums {
                high: addends,
                magnitude_sum: addends.map(f64::abs),
                ..RowSums::default()
            }
        };
        let mut row_sums = Vec::from_iter(region.rows.clone().map(initialize_sums));
        for (first_k, b_rows) in (0..).step_by(PANEL_ROWS).zip(b.chunks(PANEL_ROWS * n)) {
            let b_panel = Vec::from_iter(
                b_rows
                    .chunks_exact(*n)
                    .map(|row| region.extract_columns(row)),
            );
            for (row, sums) in region.rows.clone().zip(&mut row_sums) {
                let a_row = &a[row * k + first_k..][..b_panel.len()];
                *sums = run_vectorised(
                    #[inline(always)]
                    || accumulate_products(a_row, &b_panel, *sums),
                );
            }
        }
        row_sums
    }

    /// Computes the error of each element of `region`, in row-major order.
    fn compute_region_errors(&self, region: &Region) -> Vec<ElementError> {
        let Dimensions { k, n, .. } = self.matrices.dimensions;
        let mut errors = Vec::with_capacity(region.rows.len() * region.columns.len());
        for (row, sums) in region.rows.clone().zip(self.compute_row_sums(region)) {
            errors.extend(region.columns.clone().enumerate().map(|(offset, column)| {
                let high = sums.high[offset];
                let low = if high.is_finite() {
                    sums.low[offset]
                } else {
                    0.0
                };
                let magnitude_sum = sums.magnitude_sum[offset];
                let exact = high + low;
                let error = (self.results[row * n + column] - high) - low;
                // This bounds the rounding error of the additions to `low`.
                let uncertainty = sums.low_magnitude_sum[offset] * (k + 1) as f64 * f64::EPSILON;
                let is_inaccurate = uncertainty > MAX_RELATIVE_ERROR * exact.abs().min(error.abs());
                if is_inaccurate || !self.is_double_double_safe {
                    self.compute_exact_error(row, column, magnitude_sum)
                } else {
                    ElementError {
                        exact,
                        error,
                        magnitude_sum,
                    }
                }
            }));
        }
        errors
    }

    /// Computes the error of one element with [`ExactSum`], which is slow but always accurate.
    fn compute_exact_error(&self, row: usize, column: usize, magnitude_sum: f64) -> ElementError {
        let Matrices {
            dimensions: Dimensions { k, n, .. },
            a,
            b,
            c,
            ..
        } = self.matrices;
        let flat_index = row * n + column;
        let a_row = &a[row * k..][..*k];
        let b_column = b[column..].iter().step_by(*n);
        let mut sum = ExactSum::default();
        for (a, b) in a_row.iter().zip(b_column) {
            sum.add_product(Format::FP64, a.to_bits(), Format::FP64, b.to_bits());
        }
        sum.add(
            Format::FP64,
            c.as_ref().map_or(0, |c| c[flat_index].to_bits()),
        );
        let exact = sum.to_f64();
        sum.subtract(Format::FP64, self.results[flat_index].to_bits());
        // Subtracting from zero gives +0 for an exact result, where negating would give -0.
        ElementError {
            exact,
            error: 0.0 - sum.to_f64(),
            magnitude_sum,
        }
    }
}

/// Returns the error of each of `results`, which are the computed elements of `A B + C`.
pub(crate) fn compute_element_errors(
    matrices: &Matrices,
    results: &[f64],
    jobs: Option<usize>,
) -> Vec<ElementError> {
    let dimensions = matrices.dimensions;
    let Dimensions { m, n, .. } = dimensions;
    let is_safe =
        |value: &f64| *value == 0.0 || !value.is_finite() || SAFE_MAGNITUDES.contains(&value.abs());
    let is_double_double_safe = matrices.iter_operands().flatten().all(is_safe);
    let calculator = ErrorCalculator {
        matrices,
        results,
        is_double_double_safe,
    };
    let run_task = |(): &mut (), task_index: usize| {
        calculator.compute_region_errors(&Region::from_task_index(task_index, dimensions))
    };
    let mut errors = vec![ElementError::default(); m * n];
    let store_errors = |task_index: usize, region_errors: Vec<ElementError>| {
        let Region { rows, columns } = Region::from_task_index(task_index, dimensions);
        for (row, row_errors) in rows.zip(region_errors.chunks_exact(columns.len())) {
            errors[row * n..][columns.clone()].copy_from_slice(row_errors);
        }
    };
    let task_count = m.div_ceil(TASK_ROWS) * n.div_ceil(TASK_COLUMNS);
    let tasks = TaskSet {
        task_count,
        max_buffered_outputs: MAX_BUFFERED_TASKS,
        jobs,
    };
    tasks.run_tasks(|| (), run_task, store_errors);
    errors
}
