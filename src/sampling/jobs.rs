//! Divides a sampling run into jobs, and runs them in worker processes or in this process.

use std::ops::{ControlFlow, Range};

use dotcheck_core::batch::{Batch, Chunk, GROUP_SIZE, Results};
use dotcheck_core::error::Error;
use dotcheck_core::golden::Kernel;
use dotcheck_core::stimulus::{ChunkId, Sampler};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::evaluator::{EvaluationError, Evaluator};
use super::source::{SampleSource, SamplingError};
use crate::options::Options;

/// The number of chunks in one job of a golden kernel. Its chunks are so fast that the overhead of
/// one job per chunk would be noticeable.
const KERNEL_CHUNKS_PER_JOB: u64 = 32;

/// The evaluation of the first `sample_count` samples of one random stream.
pub(super) struct SamplingRun<'a> {
    pub kernel: &'a Kernel,
    pub source: SampleSource<'a>,
    pub sampler: &'a Sampler<'a>,
    pub options: &'a Options,
    /// The number of unmodified samples.
    pub sample_count: u64,
    /// The number of samples that are evaluated again with their last addend replaced by one that
    /// cancels the sum of the other addends. The cancellation isolates the error of the alignment
    /// from the final rounding.
    pub cancelling_sample_count: u64,
}

/// An evaluated chunk of a [`SamplingRun`].
pub(super) struct SampledChunk<'a> {
    /// The index of the chunk in its stream.
    pub index: u64,
    /// Whether the last addend of each sample cancels the sum.
    pub is_cancelling: bool,
    pub batch: &'a Batch,
    pub results: &'a [u64],
}

#[derive(Clone, Serialize, Deserialize)]
struct SamplingJob {
    chunk_indexes: Range<u64>,
    is_cancelling: bool,
}

impl SamplingRun<'_> {
    /// Evaluates every chunk, and returns the first error.
    ///
    /// `process_chunk` adds a chunk to the output of its job, and may run in a worker process.
    /// `collect_output` runs in this process, and receives the outputs in the order of the jobs.
    pub fn process_chunks<Output: Default + Serialize + DeserializeOwned>(
        &self,
        mut process_chunk: impl FnMut(&mut Output, SampledChunk),
        mut collect_output: impl FnMut(Output),
    ) -> Result<(), SamplingError> {
        let mut evaluator = Evaluator::new(self.source, self.kernel.unit());
        let mut chunk = Chunk::new(self.sampler.get_layout());
        let mut results = Results::default();
        let mut run_job = |job: SamplingJob| -> Result<Output, EvaluationError> {
            let mut output = Output::default();
            let is_cancelling = job.is_cancelling;
            for index in job.chunk_indexes.clone() {
                self.fill_batch(&job, index, &mut chunk.batch);
                evaluator.evaluate_chunk(&chunk, &mut results)?;
                let batch = &chunk.batch;
                let results = &results.d;
                process_chunk(
                    &mut output,
                    SampledChunk {
                        index,
                        is_cancelling,
                        batch,
                        results,
                    },
                );
            }
            Ok(output)
        };

        let mut first_error = None;
        let mut completed_count = 0;
        let total_count = self
            .sample_count
            .saturating_add(self.cancelling_sample_count);
        let mut finish_job = |job: SamplingJob, output: Result<Output, EvaluationError>| {
            match output {
                Ok(output) => collect_output(output),
                Err(error) => first_error = Some(self.convert_error(&job, error)),
            }
            completed_count += self.count_samples(&job);
            let name = self.kernel.get_name();
            (self.options.progress)(name, "statistics", completed_count, total_count);
            let is_finished = first_error.is_some() || self.options.is_stopped();
            if is_finished {
                ControlFlow::Break(())
            } else {
                ControlFlow::Continue(())
            }
        };

        if self.needs_workers() {
            let supervisor = self.options.create_supervisor();
            let status = supervisor.run_jobs(self.list_jobs().map(Ok), run_job, |job, output| {
                let output = output.map_err(|failure| EvaluationError::Fault(failure.into()));
                Ok(finish_job(job, output.flatten()))
            });
            status.map_err(SamplingError::Tool)?;
        } else {
            _ = self
                .list_jobs()
                .try_for_each(|job| finish_job(job.clone(), run_job(job)));
        }
        match first_error {
            Some(error) => Err(error),
            None if self.options.is_stopped() => Err(SamplingError::Stopped),
            None => Ok(()),
        }
    }

    fn needs_workers(&self) -> bool {
        match self.source {
            // The golden model cannot crash, so it uses workers only to gain speed.
            SampleSource::Kernel => {
                let samples_per_job = KERNEL_CHUNKS_PER_JOB * self.get_samples_per_chunk();
                self.options.jobs > 1 && self.sample_count > 2 * samples_per_job
            }
            SampleSource::Design { .. } => true,
            // A program already runs in a separate process.
            SampleSource::Program(_) => false,
        }
    }

    fn get_samples_per_chunk(&self) -> u64 {
        self.sampler.get_samples_per_chunk() as u64
    }

    fn get_sample_count(&self, is_cancelling: bool) -> u64 {
        if is_cancelling {
            self.cancelling_sample_count
        } else {
            self.sample_count
        }
    }

    /// Returns the jobs of the unmodified samples, followed by those of the cancelling samples.
    fn list_jobs(&self) -> impl Iterator<Item = SamplingJob> {
        let is_kernel = matches!(self.source, SampleSource::Kernel);
        let chunks_per_job = if is_kernel { KERNEL_CHUNKS_PER_JOB } else { 1 };
        [false, true].into_iter().flat_map(move |is_cancelling| {
            let sample_count = self.get_sample_count(is_cancelling);
            let chunk_count = sample_count.div_ceil(self.get_samples_per_chunk());
            (0..chunk_count)
                .step_by(chunks_per_job as usize)
                .map(move |start| SamplingJob {
                    chunk_indexes: start..chunk_count.min(start + chunks_per_job),
                    is_cancelling,
                })
        })
    }

    fn get_chunk_id(&self, job: &SamplingJob, index: u64) -> ChunkId {
        let sample_count = self.get_sample_count(job.is_cancelling);
        ChunkId::from_run(index, sample_count, self.sampler.get_samples_per_chunk())
    }

    fn count_samples(&self, job: &SamplingJob) -> u64 {
        job.chunk_indexes
            .clone()
            .map(|index| self.get_chunk_id(job, index).len as u64)
            .sum()
    }

    /// Generates the samples of the chunk at `index`, which belongs to `job`.
    fn fill_batch(&self, job: &SamplingJob, index: u64, batch: &mut Batch) {
        self.sampler
            .fill_batch(self.get_chunk_id(job, index), batch);
        if job.is_cancelling {
            self.sampler.cancel_last_addend(batch);
        }
        if let SampleSource::Design { mode, .. } = self.source
            && let Some(mode_field) = batch.get_layout().mode
        {
            for group in batch.get_table_mut().iter_groups_mut() {
                mode_field.write_column(group, &[mode as u64; GROUP_SIZE]);
            }
        }
    }

    fn convert_error(&self, job: &SamplingJob, error: EvaluationError) -> SamplingError {
        match error {
            EvaluationError::Program(message) => SamplingError::Tool(Error::Tool(message)),
            EvaluationError::Fault(fault) => {
                // Only a design can have a fault, and its jobs have one chunk each.
                let mut chunk = Box::new(Chunk::new(self.sampler.get_layout()));
                self.fill_batch(job, job.chunk_indexes.start, &mut chunk.batch);
                SamplingError::Fault { chunk, fault }
            }
        }
    }
}
