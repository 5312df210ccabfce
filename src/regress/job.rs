//! The job, which is the unit of work that a regression runs, stores and assigns to a shard.

use std::fmt;
use std::ops::Range;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::corpus::CorpusFile;
use crate::files::names::JOBS_DIRECTORY;

/// One task for one entry.
pub(super) struct Job {
    pub id: JobId,
    pub entry_index: usize,
    pub task: Task,
}

pub(super) enum Task {
    ReplayCorpusFile(CorpusFile),
    /// Compares the models on the generated chunks that have these indices.
    CompareChunks(Range<u64>),
    TestStatistics,
    MeasureRtlCoverage,
}

/// Identifies a job within its plan.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(untagged)]
pub(super) enum JobId {
    Index(usize),
    /// A digest of a corpus file's entry, name and content. Corpus jobs have no index, because
    /// `--keep-failures` may add a file between the starts of two shards, and the two must still
    /// give every job the same ID.
    Corpus(String),
}

impl JobId {
    /// Returns the path of the job's stored result, relative to its shard's directory.
    pub fn get_file_name(&self) -> PathBuf {
        Path::new(JOBS_DIRECTORY).join(format!("{self}.json"))
    }

    /// Returns the index, from 1, of the shard that runs the job. Jobs that have an index are
    /// assigned round robin, so each shard gets an even share of every entry that has many jobs.
    pub fn get_shard_index(&self, shard_count: usize) -> usize {
        let job_number = match self {
            Self::Index(index) => *index,
            Self::Corpus(digest) => {
                let hash = blake3::hash(digest.as_bytes());
                u32::from_le_bytes(std::array::from_fn(|index| hash.as_bytes()[index])) as usize
            }
        };
        job_number % shard_count + 1
    }
}

impl fmt::Display for JobId {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Index(index) => write!(formatter, "{index}"),
            Self::Corpus(digest) => write!(formatter, "corpus-{digest}"),
        }
    }
}
