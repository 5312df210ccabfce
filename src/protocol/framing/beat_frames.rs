//! Writes the frames for the beats of an accumulator.

use bytemuck::Zeroable;
use dotcheck_core::batch::{Batch, Field, GROUP_SIZE, Layout, Row, Table};
use dotcheck_hdl::design::Frame;

/// One block of one vector.
#[derive(Clone, Copy)]
pub(crate) struct Beat {
    pub vector_index: usize,
    /// The index of the block in the vector, or `None` for a beat without products.
    pub block: Option<usize>,
}

/// Copies fields from the vectors of a batch into one group of frames.
struct GroupWriter<'a> {
    frame_rows: &'a mut [Row],
    /// The beat of each frame in the group.
    beats: &'a [Beat],
    vectors: &'a Table,
}

impl GroupWriter<'_> {
    /// Copies a field of each beat's vector into the field `target` of the beat's frame.
    /// `select_source` maps the beat's block to the source field. If it returns `None`, `target`
    /// stays zero.
    #[inline(always)]
    fn copy_field(
        &mut self,
        target: Field,
        select_source: impl Fn(Option<usize>) -> Option<Field>,
    ) {
        for (index, beat) in self.beats.iter().enumerate() {
            if let Some(source) = select_source(beat.block) {
                let source = Field {
                    bits: target.bits,
                    ..source
                };
                let value = self.vectors.get(beat.vector_index, source);
                target.set_value(self.frame_rows, index, value);
            }
        }
    }

    #[inline(always)]
    fn copy_factors(&mut self, vector_layout: &Layout, beat_layout: &Layout) {
        let Layout {
            lane_count,
            slot_bits,
            ..
        } = *beat_layout;
        // A block that consists of whole words is copied a word at a time.
        let is_word_aligned = (lane_count * slot_bits as usize).is_multiple_of(32);
        let bits = if is_word_aligned {
            slot_bits.max(32)
        } else {
            slot_bits
        };
        for lane in (0..lane_count).step_by((bits / slot_bits) as usize) {
            let find_source_lane = |block: Option<usize>| {
                let source_lane = block? * lane_count + lane;
                (source_lane < vector_layout.lane_count).then_some(source_lane)
            };
            self.copy_field(
                Field {
                    bits,
                    ..beat_layout.get_a_field(lane)
                },
                |block| Some(vector_layout.get_a_field(find_source_lane(block)?)),
            );
            self.copy_field(
                Field {
                    bits,
                    ..beat_layout.get_b_field(lane)
                },
                |block| Some(vector_layout.get_b_field(find_source_lane(block)?)),
            );
        }
    }

    #[inline(always)]
    fn copy_scales(&mut self, vector_layout: &Layout, beat_layout: &Layout) {
        for scale in 0..beat_layout.scale_count {
            for (operand, target) in beat_layout.get_scale_fields(scale).into_iter().enumerate() {
                self.copy_field(target, |block| {
                    let first_lane = block? * beat_layout.lane_count;
                    let source_scale = first_lane / vector_layout.scale_block + scale;
                    (source_scale < vector_layout.scale_count)
                        .then(|| vector_layout.get_scale_fields(source_scale)[operand])
                });
            }
        }
    }

    #[inline(always)]
    fn copy_random_words(&mut self, vector_layout: &Layout, beat_layout: &Layout) {
        let word_count = beat_layout.random_word_count;
        for word in 0..word_count {
            self.copy_field(beat_layout.get_random_field(word), |block| {
                Some(vector_layout.get_random_field(block? * word_count + word))
            });
        }
    }
}

/// Replaces the contents of `frames` with one frame for each beat, with `clear` and `last` low.
pub(crate) fn write_beat_frames(frames: &mut Table, frame: &Frame, batch: &Batch, beats: &[Beat]) {
    let vector_layout = *batch.get_layout();
    let beat_layout = frame.element_layout;
    frames.resize(beats.len());
    for (frame_rows, beats) in frames.iter_groups_mut().zip(beats.chunks(GROUP_SIZE)) {
        frame_rows.fill(Row::zeroed());
        let mut writer = GroupWriter {
            frame_rows,
            beats,
            vectors: batch.get_table(),
        };
        writer.copy_field(beat_layout.c, |_| Some(vector_layout.c));
        if let Some(mode_field) = beat_layout.mode {
            writer.copy_field(mode_field, |_| vector_layout.mode);
        }
        writer.copy_factors(&vector_layout, &beat_layout);
        writer.copy_scales(&vector_layout, &beat_layout);
        writer.copy_random_words(&vector_layout, &beat_layout);
    }
}
