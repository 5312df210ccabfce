//! A chunk, which is a batch with its schedule.

use serde::{Deserialize, Serialize};

use super::layout::Layout;
use super::results::Results;
use super::schedule::Schedule;
use super::vectors::Batch;

/// The vectors that a model runs consecutively, starting at power-up.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Chunk {
    /// The vectors.
    pub batch: Batch,
    /// The timing of the vectors.
    pub schedule: Schedule,
    /// For vectors from a file, the results that the file records.
    pub recorded: Option<Results>,
    /// For vectors from a file, the line number of each vector.
    #[serde(rename = "lines")]
    pub line_numbers: Vec<u64>,
    /// The indexes of the vectors whose column `d` is `none` in a vector file of failing cases,
    /// because the reference model crashed or timed out. Their entries in `recorded` are
    /// placeholders.
    pub unrecorded_rows: Vec<usize>,
}

impl Chunk {
    /// Creates an empty chunk.
    pub fn new(layout: Layout) -> Self {
        Self {
            batch: Batch::new(layout),
            schedule: Schedule::default(),
            recorded: None,
            line_numbers: Vec::new(),
            unrecorded_rows: Vec::new(),
        }
    }
}
