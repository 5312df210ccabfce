//! Plans the sample size of a statistical test of errors, and runs the test.

use dotcheck_core::golden::Kernel;
use dotcheck_core::stats::{Baseline, ExpectedErrors, SampleRun, TestReport};

use super::sampler::{ErrorSampler, ScoreOptions};
use super::source::SamplingError;

/// The number of results in a pilot run, which estimates the tails of the error distribution.
const PILOT_RESULT_COUNT: u64 = 1 << 14;
/// If a vector has more lanes than this, a pilot run has proportionally fewer results, which keeps
/// its number of products constant.
const MAX_FULL_PILOT_LANE_COUNT: u64 = 256;
/// The maximum number of results that are planned for the first run of a test, even if the error
/// distribution has heavy tails.
const MAX_RESULT_COUNT: u64 = 1 << 23;
/// The maximum number of products that are planned for the first run of a test.
const MAX_PRODUCT_COUNT: u64 = 1 << 31;

/// The minimum number of samples from which a pilot run estimates the variance.
const MIN_PILOT_SAMPLE_COUNT: u64 = 100;

/// The number of samples that a plan may have even if they exceed [`MAX_RESULT_COUNT`] or
/// [`MAX_PRODUCT_COUNT`].
const ALWAYS_ALLOWED_SAMPLE_COUNT: u64 = 1000;

/// A test of whether the errors of a subject match the expected errors.
pub(crate) struct HypothesisTest<'a> {
    pub subject: ErrorSampler<'a>,
    pub expected: ExpectedErrors,
    /// A kernel whose errors are sampled on independent inputs, as a further baseline.
    pub reference: Option<&'a Kernel>,
    /// The number of samples on which the statistics other than the mean-square error are computed
    /// if there is no `reference`. They cannot be tested then, and are only displayed.
    pub display_sample_count: u64,
}

impl HypothesisTest<'_> {
    /// Returns the baselines that the errors are tested against.
    pub fn list_baselines(&self) -> Vec<Baseline> {
        let baselines = [
            self.expected.theory.map(|_| Baseline::Theory),
            self.expected.pinned.map(|_| Baseline::Pinned),
            self.reference.map(|_| Baseline::Reference),
        ];
        baselines.into_iter().flatten().collect()
    }

    /// Returns a small sample count, for a pilot run or for figures that are not tested.
    pub fn get_pilot_sample_count(&self) -> u64 {
        let kernel = self.subject.kernel;
        let lane_count = MAX_FULL_PILOT_LANE_COUNT.max(kernel.unit().lanes as u64);
        let result_count = PILOT_RESULT_COUNT * MAX_FULL_PILOT_LANE_COUNT / lane_count;
        result_count.div_ceil(kernel.get_element_count() as u64)
    }

    /// Returns a sample count that is enough for a verdict. The count does not depend on the
    /// samples that are tested, because such a dependence would bias the test.
    pub fn plan_sample_count(&self) -> Result<u64, SamplingError> {
        let kernel = self.subject.kernel;
        let pilot_sample_count = self.get_pilot_sample_count();
        let relative_variance = match self.expected.pinned {
            // A pinned signature describes single results, whereas a sample may be a tile of
            // results. The variance of one result is at least that of the mean over a tile, so the
            // estimate is conservative.
            Some(pinned) => pinned.relative_variance,
            None => {
                let pilot = self
                    .subject
                    .with_golden_kernel(self.reference.unwrap_or(kernel));
                let measurement = pilot.measure_stream(
                    "pilot",
                    pilot_sample_count.max(MIN_PILOT_SAMPLE_COUNT),
                    None,
                )?;
                measurement.to_signature().relative_variance
            }
        };
        let max_result_count = MAX_RESULT_COUNT.min(MAX_PRODUCT_COUNT / kernel.unit().lanes as u64);
        let max_sample_count =
            (max_result_count / kernel.get_element_count() as u64).max(ALWAYS_ALLOWED_SAMPLE_COUNT);
        let has_reference = self.reference.is_some();
        let required_count = self
            .expected
            .get_conclusive_sample_count(relative_variance, has_reference);
        Ok(required_count.max(pilot_sample_count).min(max_sample_count))
    }

    /// Samples the errors and tests them. The first run has `sample_count` samples, and each
    /// further run draws from a new random stream.
    pub fn run_test(&self, sample_count: u64) -> Result<TestReport, SamplingError> {
        let score_options = self.get_score_options();
        let mut run_number = 0;
        self.expected.run_tests(sample_count, |sample_count| {
            run_number += 1;
            let stream = format!("run {run_number}");
            let measured = self
                .subject
                .measure_stream(&stream, sample_count, score_options)?;
            let reference = self.reference.map(|kernel| {
                let stream = format!("reference {run_number}");
                let sampler = self.subject.with_golden_kernel(kernel);
                sampler.measure_stream(&stream, sample_count, score_options)
            });
            Ok(SampleRun {
                measured,
                reference: reference.transpose()?,
            })
        })
    }

    fn get_score_options(&self) -> Option<ScoreOptions<'_>> {
        let kernel = self.subject.kernel;
        match self.reference {
            Some(reference) if kernel.has_shape_of(reference) => Some(ScoreOptions {
                reference,
                sample_count: u64::MAX,
            }),
            None if self.display_sample_count > 0 => Some(ScoreOptions {
                reference: kernel,
                sample_count: self.display_sample_count,
            }),
            _ => None,
        }
    }
}
