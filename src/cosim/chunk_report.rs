//! The job that a worker receives for one chunk, and the report that it returns.

use std::collections::BTreeMap;

use dotcheck_core::batch::{Chunk, TimingCoverage};
use dotcheck_core::number::Rounded;
use dotcheck_core::stimulus::{ChunkId, CoverageHits};
use dotcheck_core::unit::Unit;
use serde::{Deserialize, Serialize};

use super::failure_class::FailureClass;
use super::scoreboard::{Mismatch, Scoreboard};
use crate::model::Fault;

/// The maximum number of examples that are stored for each failure class.
pub(super) const MAX_EXAMPLE_COUNT: usize = 3;

/// One chunk to compare the models on.
#[derive(Serialize, Deserialize)]
pub(super) enum ChunkJob {
    /// The worker generates this chunk of the stimulus.
    Generated(ChunkId),
    /// The job contains its vectors, which usually come from a file.
    Recorded(Box<Chunk>),
}

/// One failing vector.
#[derive(Clone, Serialize, Deserialize)]
pub(super) struct MismatchRecord {
    /// The index of the vector in its chunk.
    pub index: usize,
    /// The result of each model, and of the vector file if there is one. The list is empty if the
    /// failure is a fault: a crash, a timeout or a protocol violation.
    pub results: Vec<Option<Rounded>>,
    pub fault: Option<Fault>,
}

/// The failures of one class within a chunk.
#[derive(Default, Serialize, Deserialize)]
pub(super) struct ChunkFailures {
    pub count: u64,
    /// The first failures, up to [`MAX_EXAMPLE_COUNT`].
    pub records: Vec<MismatchRecord>,
}

/// The result of comparing the models on one chunk.
#[derive(Default, Serialize, Deserialize)]
pub(super) struct ChunkReport {
    /// The number of vectors for which every model, and any vector file, has a result.
    pub vector_count: usize,
    /// The number of those vectors in each mode.
    pub mode_vector_counts: Vec<u64>,
    pub failures: BTreeMap<FailureClass, ChunkFailures>,
    pub coverage_hits: CoverageHits,
    pub timing: TimingCoverage,
    /// The chunk's rows of the `--csv` file.
    pub csv: Vec<u8>,
    /// The subset of the chunk that this report refers to, if that is not the entire chunk.
    pub excerpt: Option<Chunk>,
}

impl ChunkReport {
    /// Counts the vectors and the failures in the `scoreboard` of `chunk`.
    pub fn from_scoreboard(modes: &[Unit], chunk: &Chunk, scoreboard: &Scoreboard) -> Self {
        let vector_count = scoreboard.count_compared_vectors();
        assert!(
            scoreboard.fault.is_some() || vector_count == chunk.batch.len(),
            "a model returned {vector_count} results for {} vectors without a fault",
            chunk.batch.len()
        );
        let mut mode_vector_counts = vec![0; modes.len()];
        if let [only_count] = &mut mode_vector_counts[..] {
            *only_count = vector_count as u64;
        } else {
            for index in 0..vector_count {
                mode_vector_counts[chunk.batch.get_mode(index)] += 1;
            }
        }
        let mut report = Self {
            vector_count,
            mode_vector_counts,
            ..Self::default()
        };
        for source in &scoreboard.sources {
            report.timing.merge(&source.results.timing);
        }
        for Mismatch { index, class } in scoreboard.find_mismatches(modes, &chunk.batch) {
            report.add_failure(class, || {
                let results = scoreboard
                    .sources
                    .iter()
                    .map(|source| source.results.get(index));
                MismatchRecord {
                    index,
                    results: results.map(Some).collect(),
                    fault: None,
                }
            });
        }
        if let Some(fault) = &scoreboard.fault {
            report.add_fault(fault.clone());
        }
        report
    }

    /// Returns the report of a chunk that has no results because of `fault`.
    pub fn from_fault(fault: Fault) -> Self {
        let mut report = Self::default();
        report.add_fault(fault);
        report
    }

    /// Counts a failure. `create_record` is called only if the class needs another example.
    fn add_failure(&mut self, class: FailureClass, create_record: impl FnOnce() -> MismatchRecord) {
        let failures = self.failures.entry(class).or_default();
        failures.count += 1;
        if failures.records.len() < MAX_EXAMPLE_COUNT {
            failures.records.push(create_record());
        }
    }

    fn add_fault(&mut self, fault: Fault) {
        self.add_failure(FailureClass::from(&fault), || MismatchRecord {
            index: fault.vector_index,
            results: Vec::new(),
            fault: Some(fault),
        });
    }
}
