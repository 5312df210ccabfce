//! The results that a model computes for a batch.

use serde::{Deserialize, Serialize};

use super::timing_coverage::TimingCoverage;
use crate::number::{Flags, Rounded};

/// The output of a model for one batch. `d`, `flags` and `cycles` have one entry for each vector.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Results {
    /// The encoded results.
    pub d: Vec<u64>,
    /// The exception flags. They are clear if the model does not provide flags.
    pub flags: Vec<Flags>,
    /// The cycle in which each result appeared. It is empty unless the model is clocked.
    pub cycles: Vec<u32>,
    /// If the schedule repeats the batch, the results of later passes that differ from every
    /// earlier result of their vector, in order of appearance. The fields above describe the first
    /// pass.
    pub deviations: Vec<Deviation>,
    /// The timing that the driver applied. It is all zero unless the model is clocked.
    pub timing: TimingCoverage,
    /// The results of a clocked accumulator for beats before the last of a sum.
    pub partial_sums: Vec<PartialSum>,
}

/// An accumulator's result for a beat that is not the last of its sum.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct PartialSum {
    /// The index of the vector in its batch.
    pub index: usize,
    /// The number of the beat in its sum, from 1.
    pub beat: u32,
    /// The number of the vector's blocks that were added to `initial_sum`.
    pub block_count: u32,
    /// The running sum before the current segment, or `None` in the first segment. A segment is a
    /// run of beats that starts at the vector's first block. See
    /// [`TransactionTiming::iter_sum_segments`](super::TransactionTiming::iter_sum_segments).
    pub initial_sum: Option<u64>,
    /// The encoded partial sum.
    pub d: u64,
    /// The cycle in which the result appeared.
    pub cycle: u32,
}

/// A result of a repeated vector that differs from all its earlier results.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Deviation {
    /// The index of the vector in its batch.
    pub index: usize,
    /// The result.
    pub result: Rounded,
    /// The cycle in which the result appeared.
    pub cycle: u32,
}

impl Results {
    /// Changes the number of results. New results are zero.
    pub fn resize(&mut self, len: usize) {
        self.d.resize(len, 0);
        self.flags.resize(len, Flags::empty());
    }

    /// Returns the result at `index`.
    pub fn get(&self, index: usize) -> Rounded {
        Rounded {
            bits: self.d[index],
            flags: self.flags[index],
        }
    }

    /// Sets the result at `index`.
    pub fn set(&mut self, index: usize, result: Rounded) {
        self.d[index] = result.bits;
        self.flags[index] = result.flags;
    }

    /// Replaces a vector's result and cycle with those of a later pass.
    pub fn apply_deviation(&mut self, deviation: Deviation) {
        self.set(deviation.index, deviation.result);
        self.cycles[deviation.index] = deviation.cycle;
    }

    /// Appends `result`.
    pub fn push(&mut self, result: Rounded) {
        self.d.push(result.bits);
        self.flags.push(result.flags);
    }
}
