//! Checks floating-point results against one tolerance for all elements.

use dotcheck_core::error::Result;
use dotcheck_core::stats::Verdict;

use super::comparison::{FinitePair, get_element_verdict};
use super::floats::{FloatArrays, compare_floats};
use super::limit::Tolerance;
use super::report::{AppliedRule, ComparisonReport};
use super::request::Request;
use super::result_type::ResultType;
use super::width::{get_conclusive_tolerance, is_tolerance_wide};

/// Returns whether `pair` differs by over half of its expected value, and by more than the 2 ULPs
/// that rounding explains.
///
/// Only an absolute limit, or a ULP limit that is applied to subnormal values, lets such a pair
/// pass.
fn has_large_relative_error(pair: &FinitePair) -> bool {
    pair.distance.ulp > 2 && pair.distance.absolute > pair.values.expected.abs() / 2.0
}

/// Returns whether more than one element, and more than 1/16 of all elements, have large errors. A
/// smaller number is attributed to inputs at which the operator's result happens to be near zero.
fn are_large_errors_common(large_error_count: usize, element_count: usize) -> bool {
    large_error_count > (element_count / 16).max(1)
}

/// Returns a function that gives the verdict of one pair of finite values.
///
/// Only a derived `tolerance` can give an inconclusive verdict.
fn create_pair_check(
    arrays: FloatArrays,
    tolerance: Tolerance,
    is_derived: bool,
) -> impl Fn(&FinitePair) -> Verdict {
    let FloatArrays {
        expected, format, ..
    } = arrays;
    let conclusive_tolerance = if is_derived {
        get_conclusive_tolerance(tolerance, expected, format)
    } else {
        tolerance
    };
    // An absolute limit can be smaller than one ULP of the result, so a derived absolute limit also
    // allows a distance of one ULP.
    let is_one_ulp_allowed = is_derived && tolerance.absolute > 0.0;
    let is_one_ulp_conclusive =
        is_one_ulp_allowed && !is_tolerance_wide(Tolerance::from_ulp(1), expected, format);
    move |pair: &FinitePair| {
        let is_within_one_ulp = pair.distance.ulp <= 1;
        let is_within_limit =
            pair.is_within(tolerance, format) || (is_within_one_ulp && is_one_ulp_allowed);
        get_element_verdict(is_within_limit, || {
            pair.is_within(conclusive_tolerance, format)
                || (is_within_one_ulp && is_one_ulp_conclusive)
        })
    }
}

/// Checks `arrays` against the explicit tolerance of `request`, or against that of its operator.
pub(super) fn check_against_tolerance(
    request: &Request,
    arrays: FloatArrays,
) -> Result<ComparisonReport> {
    let FloatArrays {
        expected, format, ..
    } = arrays;
    let rule = request.get_tolerance_rule();
    let tolerance = request.get_tolerance(format);
    let is_derived = rule == AppliedRule::Operator;
    let check_pair = create_pair_check(arrays, tolerance, is_derived);
    let is_pass_with_large_error = |pair: &FinitePair, verdict| {
        is_derived && verdict == Verdict::Pass && has_large_relative_error(pair)
    };

    let mut large_error_count = 0;
    let mut comparison = compare_floats(arrays, tolerance, &request.policy, |pair| {
        let verdict = check_pair(pair);
        large_error_count += usize::from(is_pass_with_large_error(pair, verdict));
        verdict
    })?;
    if are_large_errors_common(large_error_count, comparison.element_count) {
        large_error_count = 0;
        comparison = compare_floats(arrays, tolerance, &request.policy, |pair| {
            let verdict = check_pair(pair);
            if is_pass_with_large_error(pair, verdict) {
                Verdict::Inconclusive
            } else {
                verdict
            }
        })?;
    }
    let applied_chain = request
        .chain
        .as_ref()
        .filter(|_| rule != AppliedRule::Explicit);
    Ok(ComparisonReport {
        comparison,
        format: ResultType::Float(format),
        rule,
        is_limit_wide: is_tolerance_wide(tolerance, expected, format),
        large_relative_error_count: large_error_count,
        stages: applied_chain.map_or_default(|chain| chain.derive_stages(format)),
        inputs: None,
        statistical: None,
    })
}
