//! The timing with which a driver presents each vector to a clocked model.

use serde::{Deserialize, Serialize};

/// An event that discards the vectors in flight. The driver then sends them again.
#[derive(
    Clone,
    Copy,
    Debug,
    Default,
    PartialEq,
    Eq,
    Serialize,
    Deserialize,
    strum::Display,
    strum::EnumString,
    strum::VariantNames,
)]
#[strum(serialize_all = "snake_case")]
pub enum AbortKind {
    /// No vector is discarded.
    #[default]
    None,
    /// The driver asserts the reset port.
    Reset,
    /// The driver asserts the flush port.
    Flush,
}

/// The timing of one vector's transaction, which starts in the cycle after the design accepts the
/// previous vector.
///
/// Timing is attached to vectors rather than to cycles. A failing vector therefore keeps its timing
/// when shrinking removes other vectors, and a vector file can store it. A field has no effect if
/// the design lacks the corresponding port.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct TransactionTiming {
    /// The reset or flush that precedes the vector.
    #[serde(rename = "interrupt")]
    pub abort: AbortKind,
    /// The number of cycles before the abort. If `stall` is 0, those cycles are idle. Otherwise
    /// `out_ready` is low and the driver offers this vector and the following ones, which fills the
    /// pipeline.
    #[serde(rename = "interrupt_delay")]
    pub abort_delay: u16,
    /// The number of idle cycles, with arbitrary input data, before the vector is offered.
    pub gap: u16,
    /// The cycle of the transaction in which `out_ready` falls. It is at most `gap`.
    #[serde(rename = "stall_at")]
    pub stall_start: u16,
    /// The number of cycles for which `out_ready` stays low. It may extend past the transaction.
    pub stall: u16,
    /// For an accumulator, whether the sum is read after every beat, and not only after the last.
    #[serde(rename = "peek")]
    pub read_every_beat: bool,
    /// Whether `in_valid` is high during the abort. For the first vector, this also applies to the
    /// reset at power-up. The design must discard the data that it is offered then.
    pub offer_in_reset: bool,
    /// Whether `out_ready` falls when the transaction starts, and stays low until `out_valid` is
    /// high.
    pub wait_for_valid: bool,
    /// For an accumulator, the number of beats in the sum, or 0 for one beat per block. A sum with
    /// more beats than the vector has blocks is a long sum, which repeats those blocks cyclically.
    /// This field changes the result, so every model reads it.
    pub total_beats: u16,
    /// The number of beats at the start of a long sum that cycle through all blocks except the
    /// last. The remaining beats start again at the first block, and cycle through all blocks. Like
    /// `total_beats`, this field changes the result, so every model reads it.
    pub prefix_beats: u16,
}

impl TransactionTiming {
    /// A gap or a stall of more cycles than this applies only to the first and the last beat of a
    /// sum. A shorter one applies to every beat.
    pub const MAX_SHORT_PAUSE: u16 = 2048;

    /// Iterates over the block counts of the consecutive segments of a sum, for a vector of
    /// `block_count` blocks. Each segment starts at the vector's first block.
    pub fn iter_sum_segments(&self, block_count: usize) -> impl Iterator<Item = usize> + use<> {
        let split_into_segments = |beat_count: usize, period: usize| {
            (0..beat_count)
                .step_by(period)
                .map(move |start| period.min(beat_count - start))
        };
        let beat_count = if self.total_beats > 0 {
            self.total_beats.into()
        } else {
            block_count
        };
        let prefix_count = usize::from(self.prefix_beats.min(self.total_beats));
        let prefix = split_into_segments(prefix_count, block_count.saturating_sub(1).max(1));
        prefix.chain(split_into_segments(
            beat_count - prefix_count,
            block_count.max(1),
        ))
    }

    /// Returns whether the gap or the stall is longer than [`Self::MAX_SHORT_PAUSE`].
    #[inline]
    pub fn has_long_pause(&self) -> bool {
        self.gap.max(self.stall) > Self::MAX_SHORT_PAUSE
    }
}

/// The timing of a batch, starting at power-up.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Schedule {
    /// The seed of the registers' values at power-up. With 0, all registers start cleared.
    #[serde(rename = "power_up")]
    pub power_up_seed: u32,
    /// The timing of each vector. Vectors beyond the end of the list are sent back to back.
    #[serde(rename = "turns")]
    pub timings: Vec<TransactionTiming>,
    /// The number of additional passes over the batch, with no power-up between them. The last pass
    /// uses `timings` without their resets and flushes. In the earlier passes, the vectors are sent
    /// back to back.
    pub repeat_count: u32,
}

impl Schedule {
    /// Returns the timing of the vector at `index`.
    #[inline]
    pub fn get_timing(&self, index: usize) -> TransactionTiming {
        self.timings.get(index).copied().unwrap_or_default()
    }

    /// Returns whether the schedule has repeats, a delayed abort, or a gap or stall longer than
    /// [`TransactionTiming::MAX_SHORT_PAUSE`]. The gate engine does not apply such timing in its
    /// bit-sliced instances of the design.
    pub fn has_long_timing(&self) -> bool {
        self.repeat_count > 0
            || self
                .timings
                .iter()
                .any(|timing| timing.has_long_pause() || timing.abort_delay > 0)
    }
}
