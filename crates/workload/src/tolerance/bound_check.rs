//! Checks floating-point results when the operator's inputs are known.

use dotcheck_core::error::Result;
use dotcheck_core::number::Format;
use dotcheck_core::stats::Verdict;

use super::accumulation::Accumulation;
use super::bound::{OutputBound, count_inconsistent_expected_values};
use super::cancellation::CancellationCheck;
use super::comparison::{FinitePair, get_element_verdict};
use super::floats::{FloatArrays, compare_floats};
use super::limit::{Limit, Tolerance};
use super::policy::Policy;
use super::report::{AppliedRule, ComparisonReport, InputCheck};
use super::request::Request;
use super::result_type::ResultType;
use super::statistical::StatisticalCheck;
use super::tolerance_check::check_against_tolerance;
use super::width::is_bound_wide;

/// A passing statistical check makes results conclusive only if, for at least one output, its error
/// limit is below this fraction of the output's magnitude.
const MAX_STATISTICAL_LIMIT_FRACTION: f64 = 0.25;

/// Applies the limit of `request`, runs the statistical check, and verifies the expected values.
pub(super) fn check_with_inputs(
    request: &Request,
    arrays: FloatArrays,
    accumulation: &Accumulation,
) -> Result<ComparisonReport> {
    let format = arrays.format;
    let policy = &request.policy;
    let is_less_precise_than_fp32 = format.frac_bits < Format::FP32.frac_bits;
    let default_acc_format = if is_less_precise_than_fp32 {
        Format::FP32
    } else {
        format
    };
    let acc_format = request.acc_format.unwrap_or(default_acc_format);
    let bounds = accumulation.compute_bounds(arrays, acc_format, policy)?;
    let inconsistent_expected_count = count_inconsistent_expected_values(
        arrays,
        &bounds,
        request.get_explicit_tolerance(),
        policy,
    );
    let tolerance = request.get_tolerance(format);
    let statistical = StatisticalCheck::new(
        arrays,
        &bounds,
        tolerance,
        policy,
        inconsistent_expected_count,
    );
    let report = match request.limit {
        Limit::Derived => check_against_bounds(arrays, &bounds, &statistical, policy)?,
        Limit::Webnn | Limit::Explicit(_) => check_against_tolerance(request, arrays)?,
    };
    let input_check = InputCheck {
        acc_format: ResultType::Float(acc_format),
        term_count: accumulation.get_term_count(),
        max_error_over_bound: Some(compute_max_error_over_bound(&bounds, format)),
        inconsistent_expected_count,
        is_strict: request.is_strict,
    };
    Ok(ComparisonReport {
        inputs: Some(input_check),
        statistical: Some(statistical),
        ..report
    })
}

fn compute_max_error_over_bound(bounds: &[OutputBound], format: Format) -> f64 {
    let ratios = bounds
        .iter()
        .map(|bound| bound.error.abs() / bound.get_limit(format));
    ratios.filter(|ratio| ratio.is_finite()).fold(0.0, f64::max)
}

/// Checks each actual value against its exact value, within the bound of that output.
fn check_against_bounds(
    arrays: FloatArrays,
    bounds: &[OutputBound],
    statistical: &StatisticalCheck,
    policy: &Policy,
) -> Result<ComparisonReport> {
    let format = arrays.format;
    let is_limit_wide = is_bound_wide(bounds, |bound| bound.get_limit(format));
    // A low-precision accumulator has a wide bound, which even an array of zeros could meet. Its
    // results can still be conclusive if their errors are statistically consistent with rounding to
    // nearest.
    let get_statistical_limit =
        |bound: &OutputBound| statistical.score_limit * bound.standard_deviation;
    let are_statistics_conclusive = statistical.verdict == Verdict::Pass
        && !is_bound_wide(bounds, |bound| {
            get_statistical_limit(bound) / MAX_STATISTICAL_LIMIT_FRACTION
        });
    // If zero is within one ULP of every output, only the nearest value is conclusive.
    let is_one_ulp_wide = is_bound_wide(bounds, |bound| format.compute_ulp(bound.exact));
    let max_conclusive_ulp = if is_one_ulp_wide { 0.5 } else { 1.0 };
    let cancellation = CancellationCheck::new(bounds, format, statistical.score_limit);
    let is_conclusive = |bound: &OutputBound| {
        let error = bound.error.abs();
        let conclusive_limit = if is_limit_wide {
            max_conclusive_ulp * format.compute_ulp(bound.exact)
        } else {
            bound.get_conclusive_limit(format)
        };
        let is_statistically_conclusive = are_statistics_conclusive
            && bound.standard_deviation.is_finite()
            && error <= get_statistical_limit(bound);
        (error <= conclusive_limit || is_statistically_conclusive)
            && cancellation.is_error_acceptable(bound)
    };

    let mut large_error_count = 0;
    let check_pair = |pair: &FinitePair| {
        let bound = &bounds[pair.values.flat_index];
        if bound.is_saturated(pair.values.actual, format, policy) {
            return Verdict::Pass;
        }
        let is_within_limit =
            bound.error.is_finite() && bound.error.abs() <= bound.get_limit(format);
        let verdict = get_element_verdict(is_within_limit, || is_conclusive(bound));
        large_error_count +=
            usize::from(verdict == Verdict::Pass && cancellation.has_large_error(bound));
        verdict
    };
    let comparison = compare_floats(arrays, Tolerance::from_ulp(1), policy, check_pair)?;
    Ok(ComparisonReport {
        comparison,
        format: ResultType::Float(format),
        rule: AppliedRule::Inputs,
        is_limit_wide,
        large_relative_error_count: large_error_count,
        stages: Vec::new(),
        inputs: None,
        statistical: None,
    })
}
