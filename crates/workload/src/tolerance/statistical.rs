//! Tests whether the errors of sums are consistent with rounding to nearest on the same inputs.
//!
//! Rounding `x` adds an error whose variance is at most `u^2 x^2 / 3`, where `u` is the unit
//! roundoff. The sum of these variances over every product and partial sum bounds the variance of
//! an element. The resulting limit grows as the square root of the term count, whereas a ULP limit
//! grows linearly. An element's score is its error divided by its standard deviation.

use dotcheck_core::stats::Verdict;
use serde::Serialize;

use super::bound::OutputBound;
use super::floats::FloatArrays;
use super::limit::Tolerance;
use super::policy::Policy;
use crate::array::{get_max_finite_value, unravel_index};

/// The probability with which each of the two tests, on the RMS score and on the maximum score, may
/// fail a correct implementation.
const FALSE_ALARM_PROBABILITY: f64 = 5e-4;
/// Correct implementations commonly have errors of up to this many standard deviations.
const MAX_TYPICAL_SCORE: f64 = 3.0;

/// Statistics of the scores, which are the elements' errors in standard deviations.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct StatisticalCheck {
    /// The verdict of this check alone. It is inconclusive if no element has a score.
    pub verdict: Verdict,
    /// The number of elements that have a score, which requires a finite error.
    #[serde(rename = "elements")]
    pub element_count: usize,
    /// The root mean square of the scores.
    pub rms: f64,
    /// The largest `rms` that passes.
    pub rms_limit: f64,
    /// The mean score, in which errors away from zero are positive. Truncation makes it negative.
    pub bias: f64,
    /// The largest magnitude of a score.
    #[serde(rename = "max")]
    pub max_score: f64,
    /// The largest `max_score` that passes.
    #[serde(rename = "max_limit")]
    pub score_limit: f64,
    /// The index of the element that has `max_score`.
    #[serde(rename = "max_index")]
    pub max_score_index: Vec<usize>,
    /// The number of elements whose terms cancel so much that a typical error would exceed the
    /// tolerance.
    #[serde(rename = "cancelling")]
    pub cancelling_count: usize,
    /// The number of expected values that are inconsistent with the inputs.
    #[serde(rename = "unexplained")]
    pub inconsistent_expected_count: usize,
}

/// Running totals over the scores of an array.
#[derive(Default)]
struct ScoreTotals {
    element_count: usize,
    cancelling_count: usize,
    sum: f64,
    sum_of_squares: f64,
    max_score: f64,
    max_score_flat_index: usize,
}

fn sum_scores(
    arrays: FloatArrays,
    bounds: &[OutputBound],
    tolerance: Tolerance,
    policy: &Policy,
) -> ScoreTotals {
    let FloatArrays {
        expected, format, ..
    } = arrays;
    let max_finite = get_max_finite_value(format);
    let mut totals = ScoreTotals::default();
    for (flat_index, bound) in bounds.iter().enumerate() {
        let OutputBound {
            exact,
            error,
            standard_deviation,
            ..
        } = *bound;
        let has_score =
            error.is_finite() && standard_deviation.is_normal() && exact.abs() <= max_finite;
        if !has_score || policy.is_ignored(expected.values()[flat_index]) {
            continue;
        }
        let score = error / standard_deviation * exact.signum();
        totals.element_count += 1;
        totals.sum += score;
        totals.sum_of_squares += score * score;
        if score.abs() > totals.max_score {
            totals.max_score = score.abs();
            totals.max_score_flat_index = flat_index;
        }
        let has_cancellation = 2.0 * exact.abs() < bound.magnitude_sum;
        let is_tolerance_too_tight =
            MAX_TYPICAL_SCORE * standard_deviation > tolerance.get_max_difference(format, exact);
        totals.cancelling_count += usize::from(has_cancellation && is_tolerance_too_tight);
    }
    totals
}

impl StatisticalCheck {
    /// Scores the errors in `bounds`. `tolerance` is used only for `cancelling_count`.
    pub(super) fn new(
        arrays: FloatArrays,
        bounds: &[OutputBound],
        tolerance: Tolerance,
        policy: &Policy,
        inconsistent_expected_count: usize,
    ) -> Self {
        let totals = sum_scores(arrays, bounds, tolerance, policy);
        let score_count = totals.element_count as f64;
        let tail_exponent = -FALSE_ALARM_PROBABILITY.ln();
        // This is the bound of Laurent and Massart on a mean of squared normal variables.
        let max_mean_square =
            1.0 + 2.0 * (tail_exponent / score_count).sqrt() + 2.0 * tail_exponent / score_count;
        let rms_limit = max_mean_square.sqrt();
        // This is a union bound over both tails of every score.
        let score_limit = (2.0 * (tail_exponent + (2.0 * score_count).ln())).sqrt();
        let rms = (totals.sum_of_squares / score_count).sqrt();
        let verdict = if totals.element_count == 0 {
            Verdict::Inconclusive
        } else if rms <= rms_limit && totals.max_score <= score_limit {
            Verdict::Pass
        } else {
            Verdict::Fail
        };
        Self {
            verdict,
            element_count: totals.element_count,
            rms,
            rms_limit,
            bias: totals.sum / score_count,
            max_score: totals.max_score,
            score_limit,
            max_score_index: unravel_index(
                arrays.expected.get_shape(),
                totals.max_score_flat_index,
            ),
            cancelling_count: totals.cancelling_count,
            inconsistent_expected_count,
        }
    }
}
