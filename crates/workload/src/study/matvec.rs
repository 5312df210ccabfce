//! Measures how the backward error of `A x` grows with the length `n` of the vector x.

use dotcheck_core::error::Result;
use dotcheck_core::number::{Arithmetic, NumberFormat, Round};
use rand::RngExt;

use super::report::{CurveStyle, PlotAxis, Point, StudyReport};
use super::setup::{Setup, StudyDefaults, create_nearest_arithmetic};
use super::statistics::{RunStatistics, get_larger_error};
use crate::array::Array;
use crate::gemm::{Matrices, compute_element_errors};

const ROW_COUNT: usize = 100;
/// The elements of A are uniform from 0 to this value, and those of x from 0 to 1.
const MAX_MATRIX_ELEMENT: f64 = 1e-3;
/// The rows of A are generated and multiplied in chunks of about this many elements.
const CHUNK_ELEMENT_COUNT: usize = 1 << 22;
const MAX_LENGTH: usize = 1_000_000;
const DEFAULT_LENGTHS: [usize; 5] = [10, 100, 1000, 10_000, 100_000];
const DEFAULTS: StudyDefaults = StudyDefaults {
    format_names: &["fp16"],
    modes: &[Round::Rne, Round::SrC],
    run_count: 1,
};

/// The arithmetic whose errors form one curve of the plot.
struct Accumulator<'a> {
    name: &'a str,
    format: NumberFormat,
    mode: Round,
}

/// Computes `A x` with one rounded multiplication and one rounded addition for each term.
fn multiply_sequentially(arithmetic: &mut Arithmetic, matrices: &Matrices) -> Vec<f64> {
    let vector = &matrices.b;
    let compute_dot_product = |row: &[f64]| {
        row.iter().zip(vector).fold(0.0, |sum, (&a, &b)| {
            let product = arithmetic.mul(a, b);
            arithmetic.add(sum, product)
        })
    };
    matrices
        .a
        .chunks_exact(vector.len())
        .map(compute_dot_product)
        .collect()
}

/// Returns, for each run, the maximum over the rows of `|computed - exact| / (|A| |x|)`.
///
/// `multiply_chunk` returns the results of every run for one chunk of rows.
fn measure_backward_errors(
    setup: &Setup,
    input_format: NumberFormat,
    length: usize,
    mut multiply_chunk: impl FnMut(&Matrices) -> Result<Vec<Vec<f64>>>,
) -> Result<Vec<f64>> {
    let mut rng = setup.create_input_rng();
    let mut nearest = create_nearest_arithmetic(input_format);
    let mut generate_values = |count, max_value: f64| {
        Vec::from_iter((0..count).map(|_| nearest.round(max_value * rng.random::<f64>())))
    };
    let vector = Array::new([length], generate_values(length, 1.0))?;
    let rows_per_chunk = (CHUNK_ELEMENT_COUNT / length).max(1);
    let mut max_errors = Vec::new();
    for first_row in (0..ROW_COUNT).step_by(rows_per_chunk) {
        let row_count = rows_per_chunk.min(ROW_COUNT - first_row);
        let a = Array::new(
            [row_count, length],
            generate_values(row_count * length, MAX_MATRIX_ELEMENT),
        )?;
        let chunk = Matrices::new(a, vector.clone(), None)?;
        let run_results = multiply_chunk(&chunk)?;
        max_errors.resize(run_results.len(), 0.0);
        for (max_error, results) in max_errors.iter_mut().zip(run_results) {
            for element in compute_element_errors(&chunk, &results, setup.jobs) {
                if element.magnitude_sum != 0.0 {
                    *max_error =
                        get_larger_error(*max_error, element.error.abs() / element.magnitude_sum);
                }
            }
        }
    }
    Ok(max_errors)
}

/// Adds a row and points for the `errors` of all runs, with the probabilistic and worst-case
/// bounds.
fn add_result(
    report: &mut StudyReport,
    accumulator: &Accumulator,
    length: usize,
    errors: Vec<f64>,
) {
    let Accumulator { name, format, mode } = *accumulator;
    let error = RunStatistics::from_samples(errors);
    let n = length as f64;
    let unit_roundoff = format.get_unit_roundoff();
    let probabilistic_bound = n.sqrt() * unit_roundoff;
    // A mode that does not round to nearest may choose the farther of the two adjacent values.
    let is_nearest = matches!(mode, Round::Rne | Round::Rna);
    let max_rounding_error = if is_nearest {
        unit_roundoff
    } else {
        2.0 * unit_roundoff
    };
    let first_order_bound = n * max_rounding_error;
    let worst_case_bound =
        (first_order_bound < 1.0).then(|| first_order_bound / (1.0 - first_order_bound));
    let measurements = [error.mean, error.standard_deviation, probabilistic_bound];
    report.add_row(
        [name.into(), length.into()],
        measurements.into_iter().chain(worst_case_bound),
    );
    let create_point = |y| Point { x: n, y };
    report.add_points(name, CurveStyle::Line, [create_point(error.mean)]);
    report.add_points(
        &format!("{name} worst case"),
        CurveStyle::Bound,
        worst_case_bound.map(create_point),
    );
    let reference_name = format!("{format} sqrt(n) u");
    report.add_points(
        &reference_name,
        CurveStyle::Reference,
        [create_point(probabilistic_bound)],
    );
}

pub(super) fn run_study(setup: &Setup) -> Result<StudyReport> {
    let mut report = StudyReport::new(
        "The error of a matrix-vector product",
        &["arithmetic", "n", "error", "sd", "sqrt_n_u", "worst_case"],
        PlotAxis::with_log_scale("n"),
        PlotAxis::with_log_scale("largest backward error of a row"),
    );
    let lengths = setup.list_sizes(&DEFAULT_LENGTHS, MAX_LENGTH)?;
    for config in setup.list_configs(&DEFAULTS)? {
        let name = &config.get_label();
        let accumulator = Accumulator {
            name,
            format: config.format,
            mode: config.rounder.mode,
        };
        for &length in &lengths {
            let run_indices = 0..config.run_count;
            let mut arithmetics =
                Vec::from_iter(run_indices.map(|index| config.create_arithmetic(index)));
            let errors = measure_backward_errors(setup, config.format, length, |chunk| {
                Ok(arithmetics
                    .iter_mut()
                    .map(|arithmetic| multiply_sequentially(arithmetic, chunk))
                    .collect())
            })?;
            add_result(&mut report, &accumulator, length, errors);
        }
    }
    for (name, unit) in &setup.units {
        let input_format = NumberFormat::Float(unit.in_format);
        let accumulator = Accumulator {
            name,
            format: NumberFormat::Float(unit.acc_format),
            mode: unit.out_round,
        };
        for &length in &lengths {
            let multiply_chunk = |chunk: &Matrices| Ok(vec![setup.multiply_on_unit(unit, chunk)?]);
            let errors = measure_backward_errors(setup, input_format, length, multiply_chunk)?;
            add_result(&mut report, &accumulator, length, errors);
        }
    }
    // Every rounding mode of a format has appended the same points to that format's reference
    // curve, so the duplicates are removed.
    for curve in &mut report.plot.curves {
        curve.points.truncate(lengths.len());
    }
    Ok(report)
}
