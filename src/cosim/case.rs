//! A short sequence of vectors, with their timing, that reproduces one failure.

use std::ops::Range;

use dotcheck_core::batch::{Chunk, Layout, Results, TransactionTiming, Vector};
use dotcheck_core::number::Rounded;
use serde::{Deserialize, Serialize};

/// A sequence of vectors that runs from power-up.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Case {
    /// The seed of the registers' power-up values. With seed 0, they are all zero.
    pub power_up_seed: u32,
    /// The number of times that `rows` is sent again after the first pass, as in a
    /// [`Schedule`](dotcheck_core::batch::Schedule).
    pub repeat_count: u32,
    /// Whether the rows come from a vector file, whose column `d` is the reference.
    pub is_replayed: bool,
    /// The vectors, in the order in which they are sent.
    pub rows: Vec<CaseRow>,
}

/// One vector of a [`Case`].
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct CaseRow {
    /// The operands.
    pub vector: Vector,
    /// The timing with which the vector is sent.
    pub timing: TransactionTiming,
    /// The expected result from a vector file, if there is one.
    pub recorded: Option<Rounded>,
}

impl Case {
    /// Returns a case with one pass over the vectors of `chunk` that are in `range`.
    pub(super) fn from_chunk_range(chunk: &Chunk, range: Range<usize>) -> Self {
        let get_row = |index| {
            let is_recorded = !chunk.unrecorded_rows.contains(&index);
            let recorded_results = chunk.recorded.as_ref().filter(|_| is_recorded);
            CaseRow {
                vector: chunk.batch.get_vector(index),
                timing: chunk.schedule.get_timing(index),
                recorded: recorded_results.map(|results| results.get(index)),
            }
        };
        Self {
            power_up_seed: chunk.schedule.power_up_seed,
            repeat_count: 0,
            is_replayed: chunk.recorded.is_some(),
            rows: range.map(get_row).collect(),
        }
    }

    /// Returns the number of vectors that are sent in all passes.
    pub fn get_vector_count(&self) -> usize {
        self.rows.len() * (1 + self.repeat_count as usize)
    }

    /// Sets the smallest repeat count with which at least `vector_count` vectors are sent.
    pub(super) fn extend_repeats_to(&mut self, vector_count: usize) {
        self.repeat_count = (vector_count.div_ceil(self.rows.len().max(1)) - 1) as u32;
    }

    /// Converts the case to a chunk, which models can evaluate.
    pub fn to_chunk(&self, layout: Layout) -> Chunk {
        let mut chunk = Chunk::new(layout);
        chunk.schedule.power_up_seed = self.power_up_seed;
        chunk.schedule.repeat_count = self.repeat_count;
        chunk.recorded = self.is_replayed.then(Results::default);
        for (index, row) in self.rows.iter().enumerate() {
            chunk.batch.push(&row.vector);
            chunk.schedule.timings.push(row.timing);
            if let Some(recorded_results) = &mut chunk.recorded {
                recorded_results.push(row.recorded.unwrap_or_default());
                if row.recorded.is_none() {
                    chunk.unrecorded_rows.push(index);
                }
            }
        }
        chunk
    }

    /// Returns whether the case has several vectors, non-default timing or a random power-up state.
    pub fn depends_on_timing(&self) -> bool {
        self.power_up_seed != 0
            || self.get_vector_count() > 1
            || self
                .rows
                .iter()
                .any(|row| row.timing != TransactionTiming::default())
    }
}
