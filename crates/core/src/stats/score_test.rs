//! The hypothesis test of one score against one baseline.

use serde::{Deserialize, Serialize};
use strum::VariantArray;

use super::measurement::Score;
use super::moments::Moments;
use super::signature::{ErrorSignature, SAMPLES_PER_RELATIVE_VARIANCE};

/// The critical z-score for a two-sided false-alarm rate of 1e-3.
pub(super) const CRITICAL_Z_SCORE: f64 = 3.29;
/// The smallest change in the logarithm of the mean-square error that a pass must rule out.
const EQUIVALENCE_MARGIN: f64 = 0.05;
/// The number of samples needed to conclude that a kernel is exact. With fewer, all results may be
/// exact by chance.
pub(super) const MIN_EXACT_SAMPLE_COUNT: u64 = 1000;

/// The source of the expected value of a score.
#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Serialize,
    Deserialize,
    strum::Display,
    VariantArray,
)]
#[serde(rename_all = "snake_case")]
pub enum Baseline {
    /// The prediction of [`Theory`](crate::stats::Theory).
    #[strum(to_string = "theory")]
    Theory,
    /// An error signature that `dotcheck pin` recorded.
    #[strum(to_string = "the pinned signature")]
    Pinned,
    /// A simulation of a reference kernel.
    #[strum(to_string = "the reference")]
    Reference,
}

/// The result of testing one score against one baseline.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, strum::Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum TestResult {
    /// There is no significant difference. For the mean-square error, a difference of 5% or more
    /// has also been ruled out.
    Agrees,
    /// The score is always zero, for both the kernel and the baseline.
    Exact,
    /// The score is significantly higher than the baseline.
    Higher,
    /// The score is significantly lower than the baseline.
    Lower,
    /// There is no significant difference, but one of 5% has not been ruled out.
    Undecided,
    /// Nonzero errors are too rare, or their distribution's tails too heavy, for this number of
    /// samples.
    Unreliable,
}

impl TestResult {
    /// Returns whether the score differs significantly from the baseline.
    pub fn is_significant(self) -> bool {
        matches!(self, Self::Higher | Self::Lower)
    }

    fn from_significant_difference(difference: f64) -> Self {
        if difference > 0.0 {
            Self::Higher
        } else {
            Self::Lower
        }
    }
}

/// The comparison of one score with one baseline.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct ScoreTest {
    /// The score that was tested.
    pub score: Score,
    /// The source of [`Self::expected`].
    #[serde(rename = "against")]
    pub baseline: Baseline,
    /// The measured mean of the score.
    pub measured: f64,
    /// The mean of the score according to the baseline.
    pub expected: f64,
    /// The difference of the two means in standard errors, after subtracting any tolerance.
    #[serde(rename = "sigmas")]
    pub z_score: f64,
    /// The result of the test.
    #[serde(rename = "finding")]
    pub result: TestResult,
    /// The number of samples that would make a test of the mean-square error conclusive.
    #[serde(skip)]
    pub(super) required_sample_count: u64,
}

/// The expected mean of a score that is never negative.
#[derive(Clone, Copy)]
pub(super) struct ExpectedMean {
    pub baseline: Baseline,
    pub signature: ErrorSignature,
    /// The amount by which the logarithm of a correct kernel's mean may differ from the baseline's.
    pub tolerance: f64,
}

/// Returns a sample count with which a correct kernel almost always passes. With that count, four
/// standard errors separate the confidence interval and [`EQUIVALENCE_MARGIN`].
///
/// `sampled_side_count` is 2 if the baseline has as much sampling error as the kernel, and 1 if it
/// has none.
pub(super) fn compute_conclusive_sample_count(
    relative_variance: f64,
    sampled_side_count: u32,
    tolerance: f64,
) -> u64 {
    let inverse_standard_error = (CRITICAL_Z_SCORE + 4.0) / (EQUIVALENCE_MARGIN - tolerance);
    let sample_count =
        inverse_standard_error.powi(2) * f64::from(sampled_side_count) * relative_variance;
    let min_reliable_count = SAMPLES_PER_RELATIVE_VARIANCE * relative_variance;
    (sample_count.max(min_reliable_count) as u64).max(MIN_EXACT_SAMPLE_COUNT)
}

impl ScoreTest {
    /// Tests the logarithm of the ratio of two means, for a score that is never negative.
    pub(super) fn from_ratio(
        score: Score,
        measured: ErrorSignature,
        expected_mean: ExpectedMean,
        critical_z_score: f64,
    ) -> Self {
        let ExpectedMean {
            baseline,
            signature: expected,
            tolerance,
        } = expected_mean;
        let relative_variance = measured.relative_variance.max(expected.relative_variance);
        let log_ratio = (measured.mse / expected.mse).ln();
        let measured_variance = relative_variance / measured.sample_count as f64;
        let expected_variance = relative_variance / expected.sample_count as f64;
        let standard_error = (measured_variance + expected_variance).sqrt();
        let excess_over_tolerance = (log_ratio.abs() - tolerance).max(0.0);

        let min_sample_count = measured.sample_count.min(expected.sample_count);
        let is_reliable =
            measured.is_reliable(relative_variance) && expected.is_reliable(relative_variance);
        let is_equivalent =
            log_ratio.abs() + CRITICAL_Z_SCORE * standard_error < EQUIVALENCE_MARGIN;
        let are_both_exact = measured.mse == 0.0 && expected.mse == 0.0;
        let result = if are_both_exact && min_sample_count >= MIN_EXACT_SAMPLE_COUNT {
            TestResult::Exact
        } else if measured.mse == 0.0 || expected.mse == 0.0 || !is_reliable {
            TestResult::Unreliable
        } else if excess_over_tolerance > critical_z_score * standard_error {
            TestResult::from_significant_difference(log_ratio)
        } else if score != Score::Mse || is_equivalent {
            TestResult::Agrees
        } else {
            TestResult::Undecided
        };
        let has_z_score = excess_over_tolerance > 0.0 && log_ratio.is_finite();
        let sampled_side_count = if baseline == Baseline::Theory { 1 } else { 2 };
        Self {
            score,
            baseline,
            measured: measured.mse,
            expected: expected.mse,
            z_score: if has_z_score {
                excess_over_tolerance.copysign(log_ratio) / standard_error
            } else {
                0.0
            },
            result,
            required_sample_count: compute_conclusive_sample_count(
                relative_variance,
                sampled_side_count,
                tolerance,
            ),
        }
    }

    /// Tests the difference between the means of any score for a kernel and its reference.
    pub(super) fn from_difference(
        score: Score,
        measured: &Moments,
        reference: &Moments,
        critical_z_score: f64,
    ) -> Self {
        let measured_mean = measured.get_mean();
        let reference_mean = reference.get_mean();
        // Under the null hypothesis the variances are equal, so the larger is used for both sides.
        let variance = measured.get_variance().max(reference.get_variance());
        let standard_error =
            (variance / measured.count as f64 + variance / reference.count as f64).sqrt();
        let z_score = if measured_mean == reference_mean {
            0.0
        } else {
            (measured_mean - reference_mean) / standard_error
        };
        let mut pooled = *measured;
        pooled.merge(reference);
        let min_sample_count = measured.count.min(reference.count) as f64;
        let is_unreliable = |kurtosis: f64| {
            min_sample_count < SAMPLES_PER_RELATIVE_VARIANCE * (kurtosis - 1.0).max(1.0)
        };
        let result = match pooled.get_kurtosis() {
            None => TestResult::Exact,
            Some(kurtosis) if is_unreliable(kurtosis) => TestResult::Unreliable,
            _ if z_score.abs() > critical_z_score => {
                TestResult::from_significant_difference(z_score)
            }
            _ => TestResult::Agrees,
        };
        Self {
            score,
            baseline: Baseline::Reference,
            measured: measured_mean,
            expected: reference_mean,
            z_score,
            result,
            required_sample_count: 0,
        }
    }

    /// Returns the result as text, for the reason of a verdict.
    pub(super) fn describe_result(&self) -> String {
        let Self {
            score,
            baseline,
            measured,
            expected,
            z_score,
            ..
        } = *self;
        match (score, self.result) {
            (Score::Mse, TestResult::Exact) => format!("every result is exact, as for {baseline}"),
            (Score::Mse, TestResult::Unreliable) if measured == 0.0 && expected == 0.0 => format!(
                "every result is exact, but there are fewer than {MIN_EXACT_SAMPLE_COUNT} samples"
            ),
            (Score::Mse, TestResult::Unreliable) if measured == 0.0 || expected == 0.0 => format!(
                "the MSE is {measured:.3e} and that of {baseline} is {expected:.3e}, so their ratio \
                 cannot be tested"
            ),
            (_, TestResult::Unreliable) => {
                "errors are too rare, or their tails too heavy, for this many samples".into()
            }
            (Score::Mse, _) => format!(
                "{:+.1}% from {baseline}",
                100.0 * (measured / expected - 1.0)
            ),
            _ => format!("`{score}` is {z_score:+.1} standard errors from {baseline}"),
        }
    }
}
