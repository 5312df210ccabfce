//! Assigns the wrapper's outputs to the vectors of the batch.

use std::ops::Range;

use dotcheck_core::batch::{Batch, Deviation, PartialSum, Results, Top};
use dotcheck_core::number::{Flags, Rounded};
use dotcheck_core::simd::run_vectorised;

use super::transfer_builder::Framing;
use crate::protocol::outputs::{Outputs, ResultRecord};

/// Decodes a record, and keeps only the bits of `d` that are in `mask`.
#[inline(always)]
fn decode_record(words: &ResultRecord, mask: u64) -> Rounded {
    let bits = (u64::from(words[1]) << 32 | u64::from(words[0])) & mask;
    Rounded {
        bits,
        flags: Flags::from_bits_retain(words[2] as u8),
    }
}

/// Returns the element of a tile that holds the result of the first of a transfer's `vectors`. A
/// vector that is sent alone is copied into every element. The vector's index modulo
/// `element_count` then selects the element that is read, so that successive vectors check all
/// elements.
fn get_first_element(vectors: &Range<usize>, element_count: usize) -> usize {
    if vectors.len() < element_count {
        vectors.start % element_count
    } else {
        0
    }
}

impl Framing {
    /// Stores the results of the finished vectors in `results`. `batch` must be the one that was
    /// last passed to [`Framing::build_transfers`].
    pub fn collect_results(&self, batch: &Batch, outputs: &Outputs, results: &mut Results) {
        results.timing = outputs.timing;
        results.partial_sums.clear();
        results.deviations = self.collect_deviations(batch, outputs);
        if self.frame.top == Top::Dot {
            self.collect_dot_results(batch, outputs, results);
        } else {
            self.collect_framed_results(batch, outputs, results);
        }
    }

    #[inline(always)]
    fn decode_result(&self, batch: &Batch, vector_index: usize, words: &ResultRecord) -> Rounded {
        decode_record(words, self.result_masks[batch.get_mode(vector_index)])
    }

    fn collect_dot_results(&self, batch: &Batch, outputs: &Outputs, results: &mut Results) {
        results.resize(outputs.cycles.len());
        results.cycles.clone_from(&outputs.cycles);
        let records = outputs.get_records();
        // The loop vectorises only if it applies one mask to all results.
        let widest_mask = self.result_masks.iter().fold(0, |union, mask| union | mask);
        run_vectorised(
            #[inline(always)]
            || {
                let destinations = results.d.iter_mut().zip(&mut results.flags);
                for ((d, flags), words) in destinations.zip(records) {
                    let result = decode_record(words, widest_mask);
                    *d = result.bits;
                    *flags = result.flags;
                }
            },
        );
        if self.result_masks.len() > 1 {
            for (index, d) in results.d.iter_mut().enumerate() {
                *d &= self.result_masks[batch.get_mode(index)];
            }
        }
    }

    /// Collects the results of an accumulator or a tile.
    fn collect_framed_results(&self, batch: &Batch, outputs: &Outputs, results: &mut Results) {
        let element_count = self.frame.top.get_element_count();
        results.resize(batch.len());
        results.cycles.resize(batch.len(), 0);
        let deliveries = outputs
            .get_records()
            .chunks_exact(element_count)
            .zip(&outputs.cycles);
        let producing_infos = self
            .transfer_infos
            .iter()
            .filter(|info| info.produces_result);
        let mut finished_count = 0;
        for (info, (records, &cycle)) in producing_infos.zip(deliveries) {
            if !info.is_last {
                continue;
            }
            let first_element = get_first_element(&info.vectors, element_count);
            for (index, words) in info.vectors.clone().zip(&records[first_element..]) {
                results.set(index, self.decode_result(batch, index, words));
                results.cycles[index] = cycle;
            }
            finished_count = info.vectors.end;
        }
        results.resize(finished_count);
        results.cycles.truncate(finished_count);
    }

    /// Returns the vector whose final result is the record `record_index`, if there is one.
    fn find_record_vector(&self, record_index: usize) -> Option<usize> {
        if self.frame.top == Top::Dot {
            return Some(record_index);
        }
        let element_count = self.frame.top.get_element_count();
        let result_index = record_index / element_count;
        let end = self
            .transfer_infos
            .partition_point(|info| info.earlier_result_count <= result_index);
        let info = Some(&self.transfer_infos[end - 1]).filter(|info| info.is_last)?;
        let first_element = get_first_element(&info.vectors, element_count);
        let offset = (record_index % element_count).checked_sub(first_element)?;
        info.vectors.clone().nth(offset)
    }

    /// Returns the records of repeated passes that differ from the first pass, each with the index
    /// of its vector.
    fn collect_deviations(&self, batch: &Batch, outputs: &Outputs) -> Vec<Deviation> {
        let deviations = outputs.deviations.iter().filter_map(|record| {
            let index = self.find_record_vector(record.record_index)?;
            let result = self.decode_result(batch, index, &record.words);
            Some(Deviation {
                index,
                result,
                cycle: record.cycle,
            })
        });
        deviations.collect()
    }

    /// Appends an accumulator's results for the beats before the last to `results.partial_sums`:
    /// those of the first pass, and then those of later passes that differ from the first pass. The
    /// result of a beat without products is counted in `results.timing`, but not appended.
    pub fn collect_partial_sums(&self, batch: &Batch, outputs: &Outputs, results: &mut Results) {
        let rules = self.beat_rules;
        let has_partial_sums = rules.has_result_per_beat || rules.has_running_sum;
        if self.frame.top != Top::Accumulator || !has_partial_sums {
            return;
        }
        let records = outputs.get_records();
        let decode_d = |vector_index, words| self.decode_result(batch, vector_index, words).bits;
        // The index of each partial sum among all results.
        let mut result_indices = Vec::new();
        let mut initial_sum = None;
        for (transfer, (info, beat)) in self.transfer_infos.iter().zip(&self.beats).enumerate() {
            if !info.produces_result || info.is_last {
                continue;
            }
            let result_index = info.earlier_result_count;
            let Some(words) = records.get(result_index) else {
                break;
            };
            results.timing.partial_sums += 1;
            let Some(block) = beat.block else { continue };
            let beat_number = transfer - info.first_transfer + usize::from(!rules.has_clear_cycle);
            if block == 0 {
                initial_sum = (beat_number > 1)
                    .then(|| decode_d(beat.vector_index, &records[result_index - 1]));
            }
            result_indices.push(result_index);
            results.partial_sums.push(PartialSum {
                index: beat.vector_index,
                beat: beat_number as u32,
                block_count: block as u32 + 1,
                initial_sum,
                d: decode_d(beat.vector_index, words),
                cycle: outputs.cycles[result_index],
            });
        }
        for record in &outputs.deviations {
            let Ok(sum_index) = result_indices.binary_search(&record.record_index) else {
                continue;
            };
            let first_pass_sum = results.partial_sums[sum_index];
            let d = decode_d(first_pass_sum.index, &record.words);
            results.partial_sums.push(PartialSum {
                d,
                cycle: record.cycle,
                ..first_pass_sum
            });
            results.timing.partial_sums += 1;
        }
    }
}
