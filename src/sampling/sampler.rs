//! Measures the errors of a sample source on randomly drawn inputs.

use dotcheck_core::batch::{Batch, Results};
use dotcheck_core::golden::{Golden, Kernel};
use dotcheck_core::stats::{MAX_STORED_ERROR_COUNT, Measurement, Scorer};
use dotcheck_core::stimulus::{Distribution, Sampler};
use dotcheck_probe::ObservationBatch;
use serde::{Deserialize, Serialize};

use super::jobs::{SampledChunk, SamplingRun};
use super::source::{SampleSource, SamplingError};
use crate::options::Options;

/// A sample source, with the inputs to evaluate it on.
#[derive(Clone, Copy)]
pub(crate) struct ErrorSampler<'a> {
    /// The kernel that determines the formats and the length of the inputs.
    pub kernel: &'a Kernel,
    pub source: SampleSource<'a>,
    pub inputs: Distribution,
    pub options: &'a Options,
}

/// A request for the test statistics beyond the mean-square error.
#[derive(Clone, Copy)]
pub(super) struct ScoreOptions<'a> {
    /// The kernel whose predicted error variances normalize the errors.
    pub reference: &'a Kernel,
    /// The number of samples to compute the statistics on. It is rounded up to entire chunks.
    pub sample_count: u64,
}

/// A batch with its results, as a worker returns it.
#[derive(Serialize, Deserialize)]
struct RecordedBatch {
    batch: Batch,
    results: Vec<u64>,
}

impl<'a> ErrorSampler<'a> {
    /// Returns a sampler of the golden model of `kernel`, with the same input distribution.
    pub(super) fn with_golden_kernel(self, kernel: &'a Kernel) -> Self {
        Self {
            kernel,
            source: SampleSource::Kernel,
            ..self
        }
    }

    /// Measures the errors of the first `sample_count` samples of the random stream named `stream`.
    pub(super) fn measure_stream(
        &self,
        stream: &str,
        sample_count: u64,
        score_options: Option<ScoreOptions>,
    ) -> Result<Measurement, SamplingError> {
        let sampler = self.create_input_sampler(stream);
        let reference = score_options.map_or(self.kernel, |options| options.reference);
        let scored_sample_count =
            score_options.map_or(0, |options| options.sample_count.min(sample_count));
        let stored_sample_count = (MAX_STORED_ERROR_COUNT / self.kernel.get_element_count()) as u64;
        let reference_sampler = Sampler::new(reference, self.inputs, self.options.seed, stream);
        let mut scorer = Scorer::new(reference);
        let mut reference_model = None;
        let score_chunk = |measurement: &mut Measurement, chunk: SampledChunk| {
            let SampledChunk {
                index,
                is_cancelling,
                batch,
                results,
            } = chunk;
            let previous_non_finite_count = measurement.count_non_finite();
            let first_sample_index = index * sampler.get_samples_per_chunk() as u64;
            if is_cancelling {
                scorer.add_cancellation_score(batch, results, measurement);
            } else {
                scorer.add_errors(
                    batch,
                    results,
                    first_sample_index < stored_sample_count,
                    measurement,
                );
                if first_sample_index < scored_sample_count {
                    scorer.add_test_statistics(batch, results, measurement);
                }
            }
            // An error that is not finite cannot enter the statistics, so the results of such a
            // chunk are compared with those of the reference on the same inputs.
            if measurement.count_non_finite() > previous_non_finite_count {
                let golden = reference_model.get_or_insert_with(|| Golden::new(reference.unit()));
                let mut expected = Results::default();
                let reference_batch = reference_sampler.convert_batch(batch, index);
                golden.evaluate(&reference_batch, false, &mut expected);
                scorer.compare_non_finite(results, &expected.d, measurement);
            }
        };
        let mut total = Measurement::default();
        let run = self.create_run(&sampler, sample_count, scored_sample_count);
        run.process_chunks(score_chunk, |measurement| total.merge(&measurement))?;
        Ok(total)
    }

    /// Returns the vectors and results of the random stream named `stream`: about `result_count`
    /// results of unmodified samples, and as many of cancelling samples, whose last addend cancels
    /// the sum of the others.
    pub(super) fn record_stream(
        &self,
        stream: &str,
        result_count: u64,
    ) -> Result<Vec<ObservationBatch>, SamplingError> {
        let sampler = self.create_input_sampler(stream);
        let sample_count = result_count.div_ceil(self.kernel.get_element_count() as u64);
        let record_chunk = |batches: &mut Vec<RecordedBatch>, chunk: SampledChunk| {
            let batch = chunk.batch.clone();
            batches.push(RecordedBatch {
                batch,
                results: chunk.results.to_vec(),
            });
        };
        let mut all_batches: Vec<RecordedBatch> = Vec::new();
        let run = self.create_run(&sampler, sample_count, sample_count);
        run.process_chunks(record_chunk, |batches| all_batches.extend(batches))?;
        let observations = all_batches
            .into_iter()
            .map(|recorded| ObservationBatch::new(recorded.batch, recorded.results));
        Ok(observations.collect())
    }

    fn create_input_sampler(&self, stream: &str) -> Sampler<'a> {
        let sampler = Sampler::new(self.kernel, self.inputs, self.options.seed, stream);
        match self.source {
            SampleSource::Design { model, .. } => sampler.with_layout(model.target.get_layout()),
            SampleSource::Kernel | SampleSource::Program(_) => sampler,
        }
    }

    fn create_run<'run>(
        &'run self,
        sampler: &'run Sampler,
        sample_count: u64,
        cancelling_sample_count: u64,
    ) -> SamplingRun<'run> {
        SamplingRun {
            kernel: self.kernel,
            source: self.source,
            sampler,
            options: self.options,
            sample_count,
            cancelling_sample_count: if sampler.can_cancel() {
                cancelling_sample_count
            } else {
                0
            },
        }
    }
}
