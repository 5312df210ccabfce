//! Compares integer results exactly. For integers, one ULP is 1.

use dotcheck_core::error::{Result, bail};
use dotcheck_core::number::Format;
use dotcheck_core::stats::Verdict;

use super::accumulation::Accumulation;
use super::bound::count_inconsistent_expected_values;
use super::comparison::{Comparison, ComparisonBuilder, FinitePair, ValuePair};
use super::floats::FloatArrays;
use super::limit::{Distance, Tolerance};
use super::policy::Policy;
use super::report::{ComparisonReport, InputCheck};
use super::request::Request;
use super::result_type::ResultType;
use crate::array::TypedArray;

/// A mean of integers may have been rounded to an integer in either direction, which changes it by
/// less than 1.
const MAX_INTEGER_ROUNDING_ERROR: f64 = 0.999;

/// Returns the maximum difference from an `expected` integer that `tolerance` allows.
fn get_max_difference(tolerance: Tolerance, expected: f64) -> f64 {
    tolerance.ulp as f64 + tolerance.absolute + tolerance.relative * expected.abs()
}

/// Compares the integers in `actual` with `expected`, which is not rounded: 2.5 equals no integer.
fn compare_integers(
    expected: &TypedArray,
    actual: &TypedArray,
    tolerance: Tolerance,
    policy: &Policy,
) -> Comparison {
    let mut builder = ComparisonBuilder::new(expected.array.get_shape(), tolerance, policy);
    let value_pairs = expected.array.values().iter().zip(actual.array.values());
    for (flat_index, (&expected_value, &actual_value)) in value_pairs.enumerate() {
        if policy.is_ignored(expected_value) {
            builder.comparison.ignored_count += 1;
            continue;
        }
        let values = ValuePair {
            flat_index,
            expected: expected_value,
            actual: actual_value,
        };
        if !expected_value.is_finite() {
            builder.record_special_pair(values, Verdict::Fail);
            continue;
        }
        let difference = match (
            expected.get_integer(flat_index),
            actual.get_integer(flat_index),
        ) {
            (Some(expected), Some(actual)) => expected.abs_diff(actual) as f64,
            _ => (expected_value - actual_value).abs(),
        };
        let is_within_limit = difference <= get_max_difference(tolerance, expected_value);
        let verdict = if is_within_limit {
            Verdict::Pass
        } else {
            Verdict::Fail
        };
        let distance = Distance {
            ulp: difference.ceil() as u64,
            absolute: difference,
        };
        builder.record_finite_pair(&FinitePair { values, distance }, verdict);
    }
    builder.into_comparison()
}

/// Returns whether an array of zeros would be wrong and yet meet `tolerance`.
fn is_tolerance_wide(tolerance: Tolerance, expected_values: &[f64]) -> bool {
    let mut nonzero_values = expected_values
        .iter()
        .filter(|value| value.is_normal())
        .peekable();
    nonzero_values.peek().is_some()
        && nonzero_values.all(|&value| value.abs() <= get_max_difference(tolerance, value))
}

/// Checks that the expected values are consistent with the inputs.
fn check_inputs(
    request: &Request,
    arrays: FloatArrays,
    accumulation: &Accumulation,
) -> Result<InputCheck> {
    let bounds = accumulation.compute_bounds(arrays, Format::FP64, &request.policy)?;
    let tolerance = request.get_explicit_tolerance();
    let absolute = tolerance.absolute + tolerance.ulp as f64 + MAX_INTEGER_ROUNDING_ERROR;
    let extra_tolerance = Tolerance {
        ulp: 0,
        absolute,
        ..tolerance
    };
    Ok(InputCheck {
        acc_format: ResultType::Integer,
        term_count: accumulation.get_term_count(),
        max_error_over_bound: None,
        inconsistent_expected_count: count_inconsistent_expected_values(
            arrays,
            &bounds,
            extra_tolerance,
            &request.policy,
        ),
        is_strict: false,
    })
}

/// Checks integer results. Integer arithmetic does not round, so every derived limit is zero.
pub(super) fn check_integers(
    request: &Request,
    expected: &TypedArray,
    actual: &TypedArray,
    accumulation: Option<&Accumulation>,
) -> Result<ComparisonReport> {
    let policy = &request.policy;
    if request.is_strict || request.acc_format.is_some() || policy.flush || policy.saturate {
        bail!(
            "the values are compared as integers, on which --strict, --acc-format, --flush and \
             --saturate have no effect; give --format if they represent floating-point values"
        );
    }
    let tolerance = request.get_explicit_tolerance();
    let arrays = FloatArrays {
        expected: &expected.array,
        actual: &actual.array,
        format: Format::FP64,
    };
    let input_check = accumulation.map(|accumulation| check_inputs(request, arrays, accumulation));
    Ok(ComparisonReport {
        comparison: compare_integers(expected, actual, tolerance, policy),
        format: ResultType::Integer,
        rule: request.get_tolerance_rule(),
        is_limit_wide: is_tolerance_wide(tolerance, expected.array.values()),
        large_relative_error_count: 0,
        stages: Vec::new(),
        inputs: input_check.transpose()?,
        statistical: None,
    })
}
