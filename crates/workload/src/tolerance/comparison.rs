//! Accumulates the verdicts of single elements into the result of a comparison.

use std::cmp::Reverse;

use dotcheck_core::error::{Result, bail};
use dotcheck_core::number::Format;
use dotcheck_core::stats::Verdict;
use serde::Serialize;

use super::limit::{Distance, Tolerance};
use super::policy::Policy;
use crate::array::unravel_index;

/// The result for one element. Both values have been rounded to the format of the comparison.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct ElementResult {
    /// The element's index on each axis.
    pub index: Vec<usize>,
    /// The expected value.
    pub expected: f64,
    /// The actual value.
    pub actual: f64,
    /// The distance between the values, or `None` if they have none, as for a NaN and a number.
    pub ulp: Option<u64>,
    /// Whether the element is within the tolerance.
    #[serde(rename = "passes")]
    pub is_within_tolerance: bool,
    /// The verdict is inconclusive if the element is within the tolerance, but the tolerance is too
    /// wide to show that the element is correct.
    pub verdict: Verdict,
}

/// Orders elements by verdict and then by distance. A greater severity is worse.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Severity {
    verdict: Verdict,
    ulp: u64,
}

impl Severity {
    const MIN: Self = Self {
        verdict: Verdict::Pass,
        ulp: 0,
    };
    const MAX: Self = Self {
        verdict: Verdict::Fail,
        ulp: u64::MAX,
    };
}

impl ElementResult {
    fn get_severity(&self) -> Severity {
        Severity {
            verdict: self.verdict,
            ulp: self.ulp.unwrap_or(u64::MAX),
        }
    }
}

/// The result of comparing two arrays element by element.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Comparison {
    /// The worst verdict of any element. It is inconclusive if the policy ignored every element.
    pub verdict: Verdict,
    /// The largest distance between two finite values, in ULPs.
    pub max_ulp: u64,
    /// The ULP component of `tolerance`.
    pub tolerance_ulp: u64,
    /// The tolerance that was applied.
    pub tolerance: Tolerance,
    /// The policy that was applied to special values.
    pub policy: Policy,
    /// The largest absolute difference between two finite values.
    pub max_absolute: f64,
    /// The largest ratio of a difference to a nonzero expected value.
    pub max_relative: f64,
    /// The number of elements that were compared.
    #[serde(rename = "elements")]
    pub element_count: usize,
    /// The number of elements that fail.
    pub failures: usize,
    /// The number of failures that are caused by a NaN, an infinity or a sign.
    #[serde(rename = "special_failures")]
    pub special_failure_count: usize,
    /// The number of elements that do not fail, but whose agreement does not show a correct result.
    #[serde(rename = "inconclusive")]
    pub inconclusive_count: usize,
    /// The number of inconclusive elements that are NaN where the expected value overflows the
    /// format. In a format without infinities, an overflow cannot be distinguished from an invalid
    /// result.
    #[serde(rename = "nans_for_overflow")]
    pub overflow_nan_count: usize,
    /// The number of elements that pass as two NaNs, or as two equal infinities.
    #[serde(rename = "non_finite")]
    pub non_finite_count: usize,
    /// The number of elements that were not compared, under [`super::NanPolicy::Ignore`].
    #[serde(rename = "ignored")]
    pub ignored_count: usize,
    /// The number of elements that pass because of [`Policy::flush`] or [`Policy::saturate`].
    #[serde(rename = "excused")]
    pub flushed_or_saturated_count: usize,
    /// The number of actual values that the format cannot represent, and that were rounded to it.
    #[serde(rename = "rounded")]
    pub rounded_count: usize,
    /// The worst elements, sorted by verdict and then by distance, with failures first.
    #[serde(rename = "worst")]
    pub worst_elements: Vec<ElementResult>,
}

/// Fails unless the shapes are equal. Axes of length 1 are ignored, so a text column matches a
/// vector.
pub(super) fn check_shapes(expected: &[usize], actual: &[usize]) -> Result<()> {
    let is_significant = |axis_length: &&usize| **axis_length > 1;
    if expected
        .iter()
        .filter(is_significant)
        .ne(actual.iter().filter(is_significant))
    {
        bail!(
            "the expected values have the shape {expected:?}, but the actual values have the shape \
             {actual:?}"
        );
    }
    Ok(())
}

/// Returns the verdict of one element. `is_conclusive` is called only if `is_within_limit` is true.
pub(super) fn get_element_verdict(
    is_within_limit: bool,
    is_conclusive: impl FnOnce() -> bool,
) -> Verdict {
    if !is_within_limit {
        Verdict::Fail
    } else if is_conclusive() {
        Verdict::Pass
    } else {
        Verdict::Inconclusive
    }
}

/// The expected and the actual value of one element, after any rounding.
#[derive(Clone, Copy)]
pub(super) struct ValuePair {
    /// The element's index in row-major order.
    pub flat_index: usize,
    pub expected: f64,
    pub actual: f64,
}

/// Two finite values, and the distance between them.
pub(super) struct FinitePair {
    pub values: ValuePair,
    pub distance: Distance,
}

impl FinitePair {
    pub fn is_within(&self, tolerance: Tolerance, format: Format) -> bool {
        tolerance.is_distance_allowed(format, self.values.expected, self.distance)
    }
}

/// Counts the verdicts of elements, and stores the worst elements.
pub(super) struct ComparisonBuilder<'a> {
    pub comparison: Comparison,
    shape: &'a [usize],
    /// An element must be more severe than this to enter the list of the worst elements.
    severity_threshold: Severity,
}

impl<'a> ComparisonBuilder<'a> {
    pub fn new(shape: &'a [usize], tolerance: Tolerance, policy: &Policy) -> Self {
        let comparison = Comparison {
            verdict: Verdict::Pass,
            max_ulp: 0,
            tolerance_ulp: tolerance.ulp,
            tolerance,
            policy: *policy,
            max_absolute: 0.0,
            max_relative: 0.0,
            element_count: 0,
            failures: 0,
            special_failure_count: 0,
            inconclusive_count: 0,
            overflow_nan_count: 0,
            non_finite_count: 0,
            ignored_count: 0,
            flushed_or_saturated_count: 0,
            rounded_count: 0,
            worst_elements: Vec::new(),
        };
        Self {
            comparison,
            shape,
            severity_threshold: Severity::MIN,
        }
    }

    pub fn record_finite_pair(&mut self, pair: &FinitePair, verdict: Verdict) {
        let FinitePair { values, distance } = *pair;
        let comparison = &mut self.comparison;
        comparison.max_ulp = comparison.max_ulp.max(distance.ulp);
        comparison.max_absolute = comparison.max_absolute.max(distance.absolute);
        if values.expected != 0.0 {
            let relative_difference = distance.absolute / values.expected.abs();
            comparison.max_relative = comparison.max_relative.max(relative_difference);
        }
        self.record_element(values, Some(distance.ulp), verdict);
    }

    /// Records two values that have no distance, such as a NaN and a number.
    pub fn record_special_pair(&mut self, values: ValuePair, verdict: Verdict) {
        self.comparison.special_failure_count += usize::from(verdict == Verdict::Fail);
        self.record_element(values, None, verdict);
    }

    fn record_element(&mut self, values: ValuePair, ulp: Option<u64>, verdict: Verdict) {
        self.comparison.element_count += 1;
        self.comparison.failures += usize::from(verdict == Verdict::Fail);
        self.comparison.inconclusive_count += usize::from(verdict == Verdict::Inconclusive);
        let element = ElementResult {
            index: Vec::new(),
            expected: values.expected,
            actual: values.actual,
            ulp,
            is_within_tolerance: verdict != Verdict::Fail,
            verdict,
        };
        if element.get_severity() > self.severity_threshold {
            let index = unravel_index(self.shape, values.flat_index);
            self.comparison
                .worst_elements
                .push(ElementResult { index, ..element });
        }
        // The list may grow to twice its final length, so that it is rarely sorted.
        if self.comparison.worst_elements.len() / 2 > self.comparison.policy.worst {
            self.truncate_worst_elements();
            let last_element = self.comparison.worst_elements.last();
            self.severity_threshold =
                last_element.map_or(Severity::MAX, ElementResult::get_severity);
        }
    }

    fn truncate_worst_elements(&mut self) {
        self.comparison
            .worst_elements
            .sort_by_key(|element| Reverse(element.get_severity()));
        self.comparison
            .worst_elements
            .truncate(self.comparison.policy.worst);
    }

    pub fn into_comparison(mut self) -> Comparison {
        self.truncate_worst_elements();
        let comparison = self.comparison;
        let verdict = if comparison.failures > 0 {
            Verdict::Fail
        } else if comparison.inconclusive_count > 0 || comparison.element_count == 0 {
            Verdict::Inconclusive
        } else {
            Verdict::Pass
        };
        Comparison {
            verdict,
            ..comparison
        }
    }
}
