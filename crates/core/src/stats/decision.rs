//! The decision rule that turns sampling runs into a verdict.
//!
//! A score is a test statistic, such as the mean-square error, and a baseline is the source of its
//! expected value. A pass requires the mean-square error to agree with every baseline. Any score
//! causes a failure if it differs significantly from a baseline, in the same direction, in two
//! independent runs. The two sides of a test are the measured kernel and its baseline.

use itertools::Itertools;
use strum::VariantArray;

use super::measurement::{Measurement, Score};
use super::sample_run::SampleRun;
use super::score_test::{
    Baseline, CRITICAL_Z_SCORE, ExpectedMean, ScoreTest, TestResult,
    compute_conclusive_sample_count,
};
use super::signature::ErrorSignature;
use super::theory::Theory;
use super::verdict::Verdict;

/// The critical z-score for a run that cannot be repeated. Its two-sided false-alarm rate is 5e-7,
/// the same as that of two runs that must both exceed [`CRITICAL_Z_SCORE`] in the same direction.
const SINGLE_RUN_Z_SCORE: f64 = 5.03;
/// The run that confirms a difference has this many times the samples of the first run.
const CONFIRMATION_FACTOR: u64 = 4;

/// The baselines that are known before any sample is drawn.
#[derive(Clone, Copy, Debug, Default)]
pub struct ExpectedErrors {
    /// The theoretical prediction, if the kernel has one.
    pub theory: Option<Theory>,
    /// The pinned error signature, if the kernel has one.
    pub pinned: Option<ErrorSignature>,
}

/// The verdict on a kernel's errors, with the evidence for it.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct TestReport {
    /// The verdict.
    pub verdict: Verdict,
    /// The reason for the verdict, as text.
    pub reason: String,
    /// For an inconclusive verdict, the approximate number of samples that would make it
    /// conclusive.
    pub required_sample_count: Option<u64>,
    /// The measurements of the last run.
    pub last_run: SampleRun,
    /// The tests of the last run.
    pub tests: Vec<ScoreTest>,
}

impl ExpectedErrors {
    /// Returns whether there is neither a theoretical prediction nor a pinned signature.
    pub fn is_empty(&self) -> bool {
        self.theory.is_none() && self.pinned.is_none()
    }

    /// Returns a sample count that almost always gives a conclusive verdict, for a kernel whose
    /// squared errors have `relative_variance`. `has_reference` says whether a reference kernel is
    /// simulated too, which adds its own sampling error.
    pub fn get_conclusive_sample_count(&self, relative_variance: f64, has_reference: bool) -> u64 {
        let sampled_side_count = if has_reference { 2 } else { 1 };
        let base_count =
            compute_conclusive_sample_count(relative_variance, sampled_side_count, 0.0);
        let theory_count = self.theory.map_or(0, |theory| {
            compute_conclusive_sample_count(relative_variance, 1, theory.tolerance)
        });
        base_count.max(theory_count)
    }

    /// Tests `run` against theory, the pinned signature and its reference, where they exist.
    fn test_scores(&self, run: &SampleRun, critical_z_score: f64) -> Vec<ScoreTest> {
        let theory_mean = self.theory.map(|theory| ExpectedMean {
            baseline: Baseline::Theory,
            // Theory has no sampling error.
            signature: ErrorSignature {
                sample_count: u64::MAX,
                mse: theory.mse,
                relative_variance: 0.0,
            },
            tolerance: theory.tolerance,
        });
        let pinned_mean = self.pinned.map(|signature| ExpectedMean {
            baseline: Baseline::Pinned,
            signature,
            tolerance: 0.0,
        });
        let measured = run.measured.to_signature();
        let mut tests = Vec::new();
        for expected_mean in theory_mean.into_iter().chain(pinned_mean) {
            tests.push(ScoreTest::from_ratio(
                Score::Mse,
                measured,
                expected_mean,
                critical_z_score,
            ));
        }
        if let Some(reference) = &run.reference {
            for &score in Score::VARIANTS {
                tests.extend(test_against_reference(
                    score,
                    &run.measured,
                    reference,
                    critical_z_score,
                ));
            }
        }
        tests
    }

    /// Tests the run that `measure_run(sample_count)` returns.
    ///
    /// A significant difference fails only if a second, larger run confirms it. Each call of
    /// `measure_run` must therefore draw new inputs.
    pub fn run_tests<E>(
        &self,
        sample_count: u64,
        mut measure_run: impl FnMut(u64) -> Result<SampleRun, E>,
    ) -> Result<TestReport, E> {
        let first_run = measure_run(sample_count)?;
        let first_tests = self.test_scores(&first_run, CRITICAL_Z_SCORE);
        let has_difference = first_tests.iter().any(|test| test.result.is_significant());
        if !has_difference || first_run.find_non_finite_failure().is_some() {
            return Ok(TestReport::new(first_run, first_tests, None));
        }
        let second_run = measure_run(sample_count.saturating_mul(CONFIRMATION_FACTOR))?;
        let second_tests = self.test_scores(&second_run, CRITICAL_Z_SCORE);
        let is_confirmed = |test: &&ScoreTest| {
            test.result.is_significant()
                && first_tests.iter().any(|first| {
                    first.score == test.score
                        && first.baseline == test.baseline
                        && first.result == test.result
                })
        };
        let confirmed_test = second_tests.iter().find(is_confirmed);
        let failure = confirmed_test
            .map(|test| format!("{}, in two independent runs", test.describe_result()));
        Ok(TestReport::new(second_run, second_tests, failure))
    }

    /// Tests a run that cannot be repeated, such as a recording, at a higher critical z-score.
    /// The false-alarm rate is that of the two runs of [`Self::run_tests`].
    pub fn test_single_run(&self, run: SampleRun) -> TestReport {
        let tests = self.test_scores(&run, SINGLE_RUN_Z_SCORE);
        let significant_test = tests.iter().find(|test| test.result.is_significant());
        let failure = significant_test.map(ScoreTest::describe_result);
        TestReport::new(run, tests, failure)
    }
}

/// Returns the test of one score against the reference, or `None` if a side lacks that score. The
/// mean-square error is always tested.
fn test_against_reference(
    score: Score,
    measured: &Measurement,
    reference: &Measurement,
    critical_z_score: f64,
) -> Option<ScoreTest> {
    let measured = measured.get_moments(score);
    let reference = reference.get_moments(score);
    if score != Score::Mse && (measured.count == 0 || reference.count == 0) {
        return None;
    }
    Some(match score {
        Score::Mse | Score::Normalised | Score::Cancel => {
            let signature = reference.to_signature();
            let expected = ExpectedMean {
                baseline: Baseline::Reference,
                signature,
                tolerance: 0.0,
            };
            ScoreTest::from_ratio(score, measured.to_signature(), expected, critical_z_score)
        }
        _ => ScoreTest::from_difference(score, measured, reference, critical_z_score),
    })
}

impl TestReport {
    /// Returns the report of a run that ended before it had any results to test.
    #[doc(hidden)]
    pub fn from_aborted_run(verdict: Verdict, reason: String) -> Self {
        Self {
            verdict,
            reason,
            required_sample_count: None,
            last_run: SampleRun::default(),
            tests: Vec::new(),
        }
    }

    /// Decides the verdict. `confirmed_failure` describes a difference that is certain enough to
    /// fail.
    fn new(last_run: SampleRun, tests: Vec<ScoreTest>, confirmed_failure: Option<String>) -> Self {
        let mse_tests = tests
            .iter()
            .filter(|test| test.score == Score::Mse)
            .collect_vec();
        let has_passed =
            |test: &ScoreTest| matches!(test.result, TestResult::Agrees | TestResult::Exact);
        let unpassed_mse_test = mse_tests.iter().copied().find(|test| !has_passed(test));
        let unresolved_test =
            unpassed_mse_test.or_else(|| tests.iter().find(|test| test.result.is_significant()));
        let mut required_sample_count = None;
        let (verdict, reason) = if let Some(reason) = last_run.find_non_finite_failure() {
            (Verdict::Fail, reason)
        } else if let Some(reason) = last_run.find_non_finite_imbalance() {
            (Verdict::Inconclusive, reason)
        } else if let Some(reason) = confirmed_failure {
            (Verdict::Fail, reason)
        } else if let Some(test) = unresolved_test {
            let doubled_count = last_run
                .measured
                .to_signature()
                .sample_count
                .saturating_mul(2);
            let sample_count = test.required_sample_count.max(doubled_count);
            required_sample_count = Some(sample_count);
            let suffix = if test.baseline == Baseline::Pinned {
                " on each side"
            } else {
                ""
            };
            let result = test.describe_result();
            let reason = format!("{result}; a verdict needs about {sample_count} samples{suffix}");
            (Verdict::Inconclusive, reason)
        } else if mse_tests.is_empty() {
            let reason = "there is no theory, pinned signature or reference to test against";
            (Verdict::Inconclusive, reason.into())
        } else {
            (
                Verdict::Pass,
                mse_tests
                    .iter()
                    .map(|test| test.describe_result())
                    .join("; "),
            )
        };
        Self {
            verdict,
            reason,
            required_sample_count,
            last_run,
            tests,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::stats::Moments;

    /// Returns a run without a reference, whose squared errors have a relative variance of 5.
    fn create_run(count: u64, mse: f64) -> SampleRun {
        let sum = count as f64 * mse;
        let mut run = SampleRun::default();
        run.measured.scores[Score::Mse as usize] = Moments {
            count,
            sum,
            sum_of_squares: 6.0 * sum * mse,
            ..Moments::default()
        };
        run
    }

    /// Returns the verdict on runs with the mean-square errors `mses`, and asserts that the
    /// decision rule requests exactly that many runs.
    fn decide_verdict(expected: ExpectedErrors, sample_count: u64, mses: &[f64]) -> Verdict {
        let mut remaining_mses = mses.iter();
        let measure_run = |count| {
            let mse = remaining_mses
                .next()
                .ok_or("the rule requested too many runs");
            mse.map(|&mse| create_run(count, mse))
        };
        let report = expected.run_tests(sample_count, measure_run).unwrap();
        assert_eq!(remaining_mses.len(), 0, "the rule requested too few runs");
        report.verdict
    }

    fn pin_mse(mse: f64) -> ExpectedErrors {
        let signature = ErrorSignature {
            sample_count: 10_000_000,
            mse,
            relative_variance: 5.0,
        };
        ExpectedErrors {
            pinned: Some(signature),
            theory: None,
        }
    }

    #[test]
    fn difference_fails_only_if_second_run_confirms_it() {
        let decide_pinned = |mses: &[f64]| decide_verdict(pin_mse(1.0), 100_000, mses);
        assert_eq!(decide_pinned(&[1.01]), Verdict::Pass);
        assert_eq!(decide_pinned(&[1.03, 1.03]), Verdict::Fail);
        assert_eq!(decide_pinned(&[0.5, 0.5]), Verdict::Fail);
        assert_eq!(decide_pinned(&[1.03, 1.0]), Verdict::Pass);
        assert_eq!(decide_pinned(&[1.03, 0.9]), Verdict::Inconclusive);
    }

    #[test]
    fn insufficient_evidence_is_inconclusive() {
        for (sample_count, measured_mse, pinned_mse) in [
            (5_000, 1.0, 1.0),
            (400, 9.0, 1.0),
            (100_000, 0.0, 1.0),
            (0, 0.0, 0.0),
            (999, 0.0, 0.0),
            (100_000, 1e200, 1e200),
        ] {
            let verdict = decide_verdict(pin_mse(pinned_mse), sample_count, &[measured_mse]);
            assert_eq!(
                verdict,
                Verdict::Inconclusive,
                "{sample_count} samples, MSE {measured_mse}"
            );
        }
        let no_baseline = ExpectedErrors::default();
        assert_eq!(
            decide_verdict(no_baseline, 100_000, &[1.0]),
            Verdict::Inconclusive
        );
        assert_eq!(decide_verdict(pin_mse(0.0), 100_000, &[0.0]), Verdict::Pass);
    }

    #[test]
    fn theory_has_tolerance_and_pinned_signature_does_not_override_it() {
        const SAMPLE_COUNT: u64 = 10_000_000;
        let theory = Theory::of(&"simd-sum:len=4".parse().unwrap()).unwrap();
        let high_mse = 1.03 * theory.mse;
        let theory_only = ExpectedErrors {
            theory: Some(theory),
            pinned: None,
        };
        assert_eq!(
            decide_verdict(theory_only, SAMPLE_COUNT, &[1.015 * theory.mse]),
            Verdict::Pass
        );
        assert_eq!(
            decide_verdict(theory_only, SAMPLE_COUNT, &[high_mse; 2]),
            Verdict::Fail
        );
        let both = ExpectedErrors {
            theory: Some(theory),
            ..pin_mse(high_mse)
        };
        assert_eq!(
            decide_verdict(both, SAMPLE_COUNT, &[high_mse; 2]),
            Verdict::Fail
        );
        assert_eq!(
            decide_verdict(both, SAMPLE_COUNT, &[theory.mse; 2]),
            Verdict::Fail
        );
    }
}
