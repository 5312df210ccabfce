//! Accumulates the chunk reports of a run.

use std::collections::BTreeMap;
use std::rc::Rc;

use dotcheck_core::batch::{Chunk, TimingCoverage};
use dotcheck_core::stimulus::{CoverageReport, Stimulus};

use super::chunk_report::{ChunkJob, ChunkReport, MAX_EXAMPLE_COUNT, MismatchRecord};
use super::failure_class::FailureClass;

/// The maximum number of failing chunks that are stored. `find_single_key_change` tests its
/// candidate key changes on them.
const MAX_FAILING_CHUNK_COUNT: usize = 12;

/// A failing vector, with the chunk that is needed to reproduce it.
pub(super) struct FailingVector {
    pub record: MismatchRecord,
    pub job: Rc<ChunkJob>,
    /// The index of the vector in the run.
    pub run_index: u64,
}

/// The failures of one class within a run.
#[derive(Default)]
pub(super) struct FailureGroup {
    pub count: u64,
    /// The first failures, up to [`MAX_EXAMPLE_COUNT`]. There is at least one.
    pub examples: Vec<FailingVector>,
}

/// The totals of a comparison. Their size does not grow with the number of vectors.
#[derive(Default)]
pub(super) struct RunTotals<'a> {
    /// The stimulus that generated the chunks, unless they came from a file.
    pub stimulus: Option<&'a Stimulus>,
    /// The number of vectors that were compared.
    pub vector_count: u64,
    /// The number of those vectors in each mode.
    pub mode_vector_counts: Vec<u64>,
    /// The number of vectors on which the results differ. Faults are not included.
    pub mismatch_count: u64,
    pub groups: BTreeMap<FailureClass, FailureGroup>,
    /// Whether a model crashed, timed out or violated the protocol.
    pub has_fault: bool,
    /// The first chunks that had a mismatch.
    pub failing_chunks: Vec<Rc<ChunkJob>>,
    /// The functional coverage of the stimulus, if it was measured.
    pub coverage: Option<CoverageReport>,
    /// The timing sequences that the RTL received.
    pub timing: TimingCoverage,
}

impl RunTotals<'_> {
    /// Returns the vectors of `job`, which are generated again if the job does not contain them.
    pub fn get_chunk(&self, job: &ChunkJob) -> Chunk {
        match job {
            ChunkJob::Recorded(chunk) => (**chunk).clone(),
            &ChunkJob::Generated(chunk_id) => self
                .stimulus
                .expect("a generated chunk has a stimulus")
                .generate_chunk(chunk_id),
        }
    }

    /// Adds the `report` of `job`. Reports must be added in the order of their chunks.
    pub fn add_report(&mut self, job: ChunkJob, report: ChunkReport) {
        let job = Rc::new(
            report
                .excerpt
                .map_or(job, |chunk| ChunkJob::Recorded(Box::new(chunk))),
        );
        let previous_mismatch_count = self.mismatch_count;
        for (class, failures) in report.failures {
            if class.is_fault() {
                self.has_fault = true;
            } else {
                self.mismatch_count += failures.count;
            }
            let group = self.groups.entry(class).or_default();
            group.count += failures.count;
            let missing_count = MAX_EXAMPLE_COUNT - group.examples.len();
            for record in failures.records.into_iter().take(missing_count) {
                let run_index = self.vector_count + record.index as u64;
                group.examples.push(FailingVector {
                    record,
                    job: job.clone(),
                    run_index,
                });
            }
        }
        let has_mismatch = self.mismatch_count > previous_mismatch_count;
        if has_mismatch && self.failing_chunks.len() < MAX_FAILING_CHUNK_COUNT {
            self.failing_chunks.push(job);
        }
        self.vector_count += report.vector_count as u64;
        self.timing.merge(&report.timing);
        add_mode_counts(&mut self.mode_vector_counts, &report.mode_vector_counts);
    }
}

/// Adds `counts` to `totals` element by element, and extends `totals` if it is shorter.
pub(super) fn add_mode_counts(totals: &mut Vec<u64>, counts: &[u64]) {
    totals.resize(totals.len().max(counts.len()), 0);
    for (total, count) in totals.iter_mut().zip(counts) {
        *total += count;
    }
}
