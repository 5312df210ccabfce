//! Lets an unclocked model, which is the golden model or a C-model, compute long sums: sums with
//! more beats than their vector has blocks.
//!
//! If the `total_beats` of a vector's timing is not 0, the sum repeats the vector's blocks
//! cyclically. Each call of the model computes one segment of those blocks, with the sum so far as
//! `c`.

use dotcheck_core::batch::{Batch, Results, Schedule, Top};
use dotcheck_core::unit::{Operands, Unit};

use super::fault::Fault;
use super::interface::Model;
use crate::bench::Target;
use crate::worker::WorkerProgress;

/// An unclocked model of an accumulator.
struct LongSumModel {
    lanes_per_beat: usize,
    /// Computes the first segment of a sum.
    initial_model: Box<dyn Model>,
    /// Continues a sum from `c`, even if the unit itself has no `c`.
    continuing_model: Box<dyn Model>,
}

/// A long sum that is being computed.
struct PendingSum {
    /// The index of its vector in the chunk.
    index: usize,
    /// The block count of each remaining call.
    segments: std::vec::IntoIter<usize>,
}

/// Returns the unit that continues a sum of `unit` from `c`.
pub(crate) fn add_c_operand(unit: &Unit) -> Unit {
    match unit.operands {
        Operands::Ab => unit.with_operands(Operands::Abc),
        _ => unit.clone(),
    }
}

/// Loads a model with `open_model`. For an accumulator, it is wrapped in a [`LongSumModel`].
pub(super) fn open_unclocked_model(
    target: &Target,
    open_model: impl Fn(&Target) -> Result<Box<dyn Model>, Fault>,
) -> Result<Box<dyn Model>, Fault> {
    let initial_model = open_model(target)?;
    if target.top != Top::Accumulator {
        return Ok(initial_model);
    }
    let modes = target.modes.iter().map(add_c_operand).collect();
    let continuing_model = open_model(&Target {
        modes,
        ..target.clone()
    })?;
    Ok(Box::new(LongSumModel {
        lanes_per_beat: target.modes[0].block,
        initial_model,
        continuing_model,
    }))
}

impl LongSumModel {
    fn list_long_sums(&self, batch: &Batch, schedule: &Schedule) -> Vec<PendingSum> {
        let timings = schedule.timings.iter().take(batch.len()).enumerate();
        let mut sums: Vec<PendingSum> = timings
            .filter(|(_, timing)| timing.total_beats > 0)
            .map(|(index, timing)| {
                let block_count = batch
                    .count_used_lanes(index, self.lanes_per_beat)
                    .div_ceil(self.lanes_per_beat);
                let segments: Vec<usize> = timing.iter_sum_segments(block_count).collect();
                PendingSum {
                    index,
                    segments: segments.into_iter(),
                }
            })
            .collect();
        // The sums that take the fewest calls come last, so the batch shrinks from its end.
        sums.sort_by_key(|sum| std::cmp::Reverse(sum.segments.len()));
        sums
    }
}

impl Model for LongSumModel {
    fn evaluate_batch(
        &mut self,
        batch: &Batch,
        schedule: &Schedule,
        results: &mut Results,
    ) -> Result<(), Fault> {
        self.initial_model
            .evaluate_batch(batch, schedule, results)?;
        let layout = *batch.get_layout();
        let Some(beats_field) = layout.beats else {
            return Ok(());
        };
        let mut sums = self.list_long_sums(batch, schedule);
        let mut pending_batch = Batch::new(layout);
        for sum in &sums {
            pending_batch.push_from(batch, sum.index);
            results.set(sum.index, Default::default());
        }

        let mut partial_results = Results::default();
        let mut model = &mut self.initial_model;
        while let Some(longest_sum) = sums.first() {
            // The supervisor counts any change of the worker's cycle counter as progress, so this
            // update prevents a timeout during a long sum.
            WorkerProgress::get_current().set_cycle(longest_sum.segments.len() as u32);
            for (pending_index, sum) in sums.iter_mut().enumerate() {
                let beat_count = sum.segments.next().expect("finished sums were removed");
                pending_batch
                    .get_table_mut()
                    .set(pending_index, beats_field, beat_count as u64);
            }
            if let Err(fault) = model.evaluate_batch(&pending_batch, schedule, &mut partial_results)
            {
                results.resize(0);
                return Err(Fault {
                    vector_index: sums[fault.vector_index].index,
                    ..fault
                });
            }
            for (pending_index, sum) in sums.iter().enumerate() {
                results.d[sum.index] = partial_results.d[pending_index];
                results.flags[sum.index] |= partial_results.flags[pending_index];
                pending_batch.get_table_mut().set(
                    pending_index,
                    layout.c,
                    partial_results.d[pending_index],
                );
            }
            sums.retain(|sum| sum.segments.len() > 0);
            pending_batch.get_table_mut().resize(sums.len());
            model = &mut self.continuing_model;
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::GoldenModes;
    use dotcheck_core::batch::Vector;
    use dotcheck_core::golden::Golden;
    use dotcheck_core::stimulus::{ChunkId, Generator, Stimulus};

    #[test]
    fn long_sum_matches_one_wide_vector_with_same_blocks() {
        for spec in [
            "v100-fp16-fp16",
            "ieee:in_format=e4m3,acc_format=fp16,block=2,operands=ab",
            "ieee:in_format=e2m1,acc_format=e3m2,block=3,out_round=rtz,overflow=saturate",
        ] {
            let target = Target::unit(spec, Top::Accumulator).unwrap();
            let block = target.modes[0].block;
            let chunk = Stimulus::new(&target, Generator::Mixed, 1)
                .unwrap()
                .generate_chunk(ChunkId {
                    index: 0,
                    len: 2048,
                });
            let mut results = Results::default();
            GoldenModes::compute_chunk(&target, true, &chunk, &mut results);

            let mut checked_count = 0;
            for (index, timing) in chunk.schedule.timings[..2048].iter().enumerate() {
                let lane_count = usize::from(timing.total_beats) * block;
                if !(1..=4096).contains(&lane_count) {
                    continue;
                }
                let Vector {
                    a,
                    b,
                    c,
                    beat_count,
                    ..
                } = chunk.batch.get_vector(index);
                let period = beat_count.unwrap() as usize * block;
                let unroll_factors = |factors: &[u64]| -> Vec<u64> {
                    let prefix_lane_count = usize::from(timing.prefix_beats) * block;
                    let prefix = factors[..period - block]
                        .iter()
                        .cycle()
                        .take(prefix_lane_count);
                    prefix
                        .chain(factors[..period].iter().cycle())
                        .take(lane_count)
                        .copied()
                        .collect()
                };
                let mut golden = Golden::new(&target.modes[0].with_lanes(lane_count));
                let expected = golden.dot(&unroll_factors(&a), &unroll_factors(&b), c);
                assert_eq!(results.get(index), expected, "{spec}, vector {index}");
                checked_count += 1;
            }
            assert!(checked_count > 40, "{spec}: {checked_count}");
        }
    }
}
