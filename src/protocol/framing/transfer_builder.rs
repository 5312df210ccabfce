//! Builds the transfers of a batch.

use std::ops::Range;

use dotcheck_core::batch::{AbortKind, Batch, GROUP_SIZE, Schedule, Table, Top, TransactionTiming};
use dotcheck_core::unit::Unit;
use dotcheck_hdl::design::{Design, Frame, Role};

use super::beat_frames::{Beat, write_beat_frames};
use super::tile_frames::{group_into_tiles, write_tile_frames};
use crate::protocol::transfers::{TransferInfo, Transfers};

/// A flush within this many vectors after power-up is assumed to be able to discard the first sum,
/// which is then sent again.
const EARLY_FLUSH_VECTORS: usize = 256;

/// The frame format of one design, and the transfers of the most recent batch. A frame holds the
/// input values of one transfer.
pub(crate) struct Framing {
    pub(super) frame: Frame,
    /// The bits of `d` that are compared in each mode.
    pub(super) result_masks: Vec<u64>,
    pub(super) beat_rules: BeatRules,
    /// For an accumulator, the beat of each transfer.
    pub(super) beats: Vec<Beat>,
    pub(super) transfer_infos: Vec<TransferInfo>,
    frames: Table,
    timings: Vec<TransactionTiming>,
}

/// The properties of an accumulator that determine its beats.
#[derive(Clone, Copy)]
pub(super) struct BeatRules {
    has_clear: bool,
    has_flush: bool,
    /// Whether each sum starts with a beat that only loads `c`.
    pub has_clear_cycle: bool,
    /// Whether `d` shows the sum after every beat.
    pub has_running_sum: bool,
    /// Whether every beat produces a result, as in a design with `out_valid` and without `last`.
    pub has_result_per_beat: bool,
}

/// Returns the bits of `d` that are compared in each mode.
///
/// If the bench file gives `d` a `fill`, which is the required value of its unused bits, the bits
/// above a narrow mode's result are compared too. Those bits must be zeros, since a fill of ones is
/// allowed only if all modes have the same width.
fn compute_result_masks(design: &Design, modes: &[Unit]) -> Vec<u64> {
    let widths = modes.iter().map(|unit| unit.acc_format.get_width());
    let has_fill = design
        .roles
        .get(&Role::D)
        .is_some_and(|bus| bus.fill.is_some());
    let min_compared_width = if has_fill {
        widths.clone().max().unwrap_or(0)
    } else {
        0
    };
    widths
        .map(|width| u64::MAX >> (64 - width.max(min_compared_width)))
        .collect()
}

impl Framing {
    pub fn new(design: &Design, modes: &[Unit], top: Top) -> Self {
        let frame = Frame::new(modes, top);
        Self {
            frame,
            result_masks: compute_result_masks(design, modes),
            beat_rules: BeatRules {
                has_clear: design.has_role(Role::Clear),
                has_flush: design.has_role(Role::Flush),
                has_clear_cycle: design.clear_cycle,
                has_running_sum: design.running_sum,
                has_result_per_beat: design.has_role(Role::OutValid)
                    && !design.has_role(Role::Last),
            },
            beats: Vec::new(),
            transfer_infos: Vec::new(),
            frames: Table::new(frame.get_word_count()),
            timings: Vec::new(),
        }
    }

    pub fn build_transfers<'a>(
        &'a mut self,
        batch: &'a Batch,
        schedule: &'a Schedule,
    ) -> Transfers<'a> {
        self.timings.clear();
        self.transfer_infos.clear();
        let mut longest_sum = 0;
        match self.frame.top {
            Top::Dot => {}
            Top::Accumulator => longest_sum = self.add_beat_transfers(batch, schedule),
            Top::Tile { .. } => self.add_tile_transfers(batch, schedule),
        }
        // The records of a batch already have the layout of a dot product's frames.
        let is_dot = self.frame.top == Top::Dot;
        Transfers {
            frames: if is_dot {
                batch.get_table()
            } else {
                &self.frames
            },
            timings: if is_dot {
                &schedule.timings
            } else {
                &self.timings
            },
            transfer_infos: &self.transfer_infos,
            are_independent: self.frame.top != Top::Accumulator,
            repeat_count: schedule.repeat_count,
            longest_sum,
        }
    }

    /// Returns the number of results that the transfers added so far produce.
    #[inline(always)]
    fn count_results(&self) -> usize {
        let last_info = self.transfer_infos.last();
        last_info.map_or(0, |info| {
            info.earlier_result_count + usize::from(info.produces_result)
        })
    }

    fn add_tile_transfers(&mut self, batch: &Batch, schedule: &Schedule) {
        let tiles: Vec<Range<usize>> = group_into_tiles(&self.frame, batch);
        write_tile_frames(&mut self.frames, &self.frame, batch, &tiles);
        for (transfer, vectors) in tiles.into_iter().enumerate() {
            if !schedule.timings.is_empty() {
                self.timings.push(schedule.get_timing(vectors.start));
            }
            self.transfer_infos.push(TransferInfo {
                vectors,
                first_transfer: transfer,
                earlier_result_count: transfer,
                produces_result: true,
                is_last: true,
            });
        }
    }

    /// Adds the beats of every sum. Returns the largest number of beats in one sum.
    fn add_beat_transfers(&mut self, batch: &Batch, schedule: &Schedule) -> u32 {
        self.beats.clear();
        let mut max_beat_count = 0;
        for vector_index in 0..batch.len() {
            max_beat_count = max_beat_count.max(self.add_sum(batch, schedule, vector_index));
        }
        write_beat_frames(&mut self.frames, &self.frame, batch, &self.beats);
        self.write_beat_controls(schedule);
        max_beat_count as u32
    }

    /// Adds the beats of one vector's sum. Returns the number of beats that have products.
    #[inline(always)]
    fn add_sum(&mut self, batch: &Batch, schedule: &Schedule, vector_index: usize) -> usize {
        let rules = self.beat_rules;
        let timing = schedule.get_timing(vector_index);
        let lanes_per_beat = self.frame.element_layout.lane_count;
        let block_count = batch
            .count_used_lanes(vector_index, lanes_per_beat)
            .div_ceil(lanes_per_beat);
        let beat_count = if timing.total_beats > 0 {
            timing.total_beats.into()
        } else {
            block_count
        };
        let first_transfer = self.beats.len();
        let last_transfer = first_transfer + usize::from(rules.has_clear_cycle) + beat_count - 1;
        // A reset or flush comes before the last beat, where it has a partial sum to discard. A
        // reset or flush with an `abort_delay` comes before the first beat, so that the design can
        // drain completely.
        let aborted_transfer = if timing.abort_delay > 0 {
            first_transfer
        } else {
            last_transfer
        };

        // The beat that only loads `c` has no block, so its item is `None`.
        let clear_beat = rules.has_clear_cycle.then_some(None);
        let blocks = timing
            .iter_sum_segments(block_count)
            .flat_map(|count| 0..count);
        for block in clear_beat.into_iter().chain(blocks.map(Some)) {
            let transfer = self.beats.len();
            let is_last = transfer == last_transfer;
            if !schedule.timings.is_empty() {
                let is_inner_beat = !is_last && transfer > first_transfer;
                self.timings
                    .push(if timing.has_long_pause() && is_inner_beat {
                        TransactionTiming::default()
                    } else if transfer == aborted_transfer {
                        timing
                    } else {
                        TransactionTiming {
                            abort: AbortKind::None,
                            ..timing
                        }
                    });
            }
            let is_partial_sum_read =
                rules.has_running_sum && timing.read_every_beat && block.is_some();
            self.beats.push(Beat {
                vector_index,
                block,
            });
            self.transfer_infos.push(TransferInfo {
                vectors: vector_index..vector_index + 1,
                first_transfer,
                earlier_result_count: self.count_results(),
                produces_result: is_last || rules.has_result_per_beat || is_partial_sum_read,
                is_last,
            });
        }
        beat_count
    }

    /// Sets `clear` and `last` in each frame, and inverts `c` wherever the design must ignore it.
    fn write_beat_controls(&mut self, schedule: &Schedule) {
        let rules = self.beat_rules;
        let c_field = self.frame.element_layout.c;
        let [clear_field, last_field] = self
            .frame
            .get_clear_and_last_fields()
            .expect("an accumulator's frame has both fields");
        // Leave `clear` low on the first beat after power-up when `c` is +0. The result then
        // depends on the accumulator's reset value, so a missing reset causes a mismatch. That
        // check is not valid if the first sum is sent again without a reset: in a repeated pass, or
        // after a flush, which need not restore the reset value.
        let mut early_timings = schedule.timings.iter().take(EARLY_FLUSH_VECTORS);
        let has_early_flush =
            rules.has_flush && early_timings.any(|timing| timing.abort == AbortKind::Flush);
        let can_use_reset_value =
            rules.has_running_sum && schedule.repeat_count == 0 && !has_early_flush;

        let groups = self
            .frames
            .iter_groups_mut()
            .zip(self.transfer_infos.chunks(GROUP_SIZE));
        for (group_index, (group, transfer_infos)) in groups.enumerate() {
            for (index, info) in transfer_infos.iter().enumerate() {
                let transfer = group_index * GROUP_SIZE + index;
                let c = c_field.get_value(group, index);
                let uses_reset_value = can_use_reset_value && transfer == 0 && c == 0;
                let is_clear = transfer == info.first_transfer && !uses_reset_value;
                clear_field.set_value(group, index, is_clear.into());
                last_field.set_value(group, index, info.produces_result.into());
                c_field.set_value(
                    group,
                    index,
                    if rules.has_clear && !is_clear { !c } else { c },
                );
            }
        }
    }
}
