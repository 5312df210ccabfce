//! The values that a driver received on the wrapper's `out_data`.

use std::collections::HashSet;

use dotcheck_core::batch::TimingCoverage;
use dotcheck_hdl::design::WORDS_PER_RESULT;

/// The maximum number of deviations ([`DeviatingRecord`]s) that are stored for one batch. One
/// deviation is enough to fail most designs. The limit is high because a design with an internal
/// random generator gives a few deviations for each vector.
const MAX_DEVIATIONS: usize = 1 << 20;

/// The words of `out_data` for one dot product: the low and high halves of `d`, then the flags.
/// A tile's `out_data` has one record for each element.
pub(super) type ResultRecord = [u32; WORDS_PER_RESULT];

/// A record of a later pass over the batch that differs from the same record in the first pass.
pub(crate) struct DeviatingRecord {
    /// The index of the record among all records of one pass.
    pub record_index: usize,
    pub words: ResultRecord,
    pub cycle: u32,
}

#[derive(Default)]
pub(crate) struct Outputs {
    /// The concatenated `out_data` of all results of the first pass.
    pub words: Vec<u32>,
    /// The cycle in which each result of the first pass was delivered.
    pub cycles: Vec<u32>,
    /// The distinct deviations, in the order in which they were delivered.
    pub deviations: Vec<DeviatingRecord>,
    /// The record index and the words of each entry of `deviations`.
    known_deviations: HashSet<(usize, ResultRecord)>,
    pub timing: TimingCoverage,
}

impl Outputs {
    pub fn clear(&mut self) {
        self.words.clear();
        self.cycles.clear();
        self.clear_measurements();
    }

    /// Clears everything except the results of the first pass.
    pub fn clear_measurements(&mut self) {
        self.deviations.clear();
        self.known_deviations.clear();
        self.timing = TimingCoverage::default();
    }

    pub(super) fn get_records(&self) -> &[ResultRecord] {
        self.words.as_chunks().0
    }

    /// Compares `out_data` of a later pass with result `result_index` of the first pass.
    pub(super) fn compare_repeated_result(
        &mut self,
        result_index: usize,
        out_data: &[u32],
        cycle: u32,
    ) {
        let records: &[ResultRecord] = out_data.as_chunks().0;
        for (record_index, &words) in (result_index * records.len()..).zip(records) {
            if words != self.get_records()[record_index]
                && self.deviations.len() < MAX_DEVIATIONS
                && self.known_deviations.insert((record_index, words))
            {
                self.deviations.push(DeviatingRecord {
                    record_index,
                    words,
                    cycle,
                });
            }
        }
    }
}
