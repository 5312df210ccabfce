//! Adds pauses and extreme factors to a long sum, which is an accumulator's sum that cycles through
//! the blocks of its vector. The aim is to test beats that occur long after the start of the sum.

use super::random_bits::RandomBits;
use crate::batch::{TransactionTiming, Vector};
use crate::number::Format;
use crate::unit::{Operands, Unit};

/// Only a sum of at most this many beats can have more than one idle cycle between its beats.
const MAX_BEATS_WITH_LONG_GAPS: u16 = 128;

/// Adds an idle gap before every beat of a sum, and in half of the sums also a stall.
pub(super) fn add_pauses(random: &mut RandomBits, timing: &mut TransactionTiming) {
    let has_long_gaps = timing.total_beats <= MAX_BEATS_WITH_LONG_GAPS && random.draw_one_in(16);
    timing.gap = if has_long_gaps {
        random.draw_between(2, 36) as u16
    } else {
        1
    };
    timing.stall = random.draw_bool().into();
    timing.stall_start = timing.stall * u16::from(random.draw_bool());
}

/// Returns a NaN, an infinity, the largest or the smallest magnitude, or a zero. The largest
/// magnitude replaces a special value that `format` does not have.
fn draw_extreme_factor(format: Format, random: &mut RandomBits) -> u64 {
    let is_negative = random.draw_bool();
    match random.draw_below(8) {
        0 | 1 => format.encode_nan(),
        2..=4 if format.has_infinity() => format.encode_infinity(is_negative),
        2..=5 => format.pack_fields(is_negative, format.get_max_magnitude()),
        6 => format.pack_fields(is_negative, 1),
        _ => format.pack_fields(is_negative && format.has_negative_zero(), 0),
    }
}

/// Appends a block with an extreme factor to `vector`, and makes the first beats of the sum skip
/// that block. A vector that already uses all of its blocks is not changed.
pub(super) fn add_late_extreme_block(
    unit: &Unit,
    random: &mut RandomBits,
    vector: &mut Vector,
    timing: &mut TransactionTiming,
) {
    let used_block_count = vector
        .beat_count
        .map_or(unit.blocks(), |beats| beats as usize);
    let beat_count = usize::from(timing.total_beats);
    if used_block_count >= unit.blocks() || beat_count <= used_block_count {
        return;
    }
    vector.beat_count = Some(used_block_count as u32 + 1);
    let lane = used_block_count * unit.block + random.draw_below(unit.block);
    vector.a[lane] = draw_extreme_factor(unit.in_format, random);
    if unit.operands != Operands::Ac {
        match random.draw_below(5) {
            0 | 1 => vector.b[lane] = unit.b_format.encode_one(),
            2 => vector.b[lane] = draw_extreme_factor(unit.b_format, random),
            _ => {
                vector.a[lane] = unit.in_format.encode_one();
                vector.b[lane] = draw_extreme_factor(unit.b_format, random);
            }
        }
    }
    // The new block first occurs at the last beat, or at any beat in the second half of the sum.
    let max_prefix_beats = beat_count - used_block_count - 1;
    let following_beat_count = if random.draw_one_in(3) {
        0
    } else {
        random.draw_below(max_prefix_beats / 2 + 1)
    };
    timing.prefix_beats = (max_prefix_beats - following_beat_count) as u16;
}
