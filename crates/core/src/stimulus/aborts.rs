//! Adds directed resets and flushes after idle gaps and stalls of many lengths, and adds one long
//! burst of flushes.
//!
//! An abort is a reset or a flush. A delayed abort is one that follows an idle gap or a stall. Like
//! the pauses of `long_timing`, these aborts are at fixed positions, counted in vectors from the
//! start of the run. They use no random numbers.

use std::ops::Range;

use super::long_timing::PERIOD;
use crate::batch::{AbortKind, TransactionTiming};

/// The position in the run at which the delayed aborts start.
const DELAYED_ABORT_POSITION: u64 = 20 << 10;
/// The distance in vectors between two delayed aborts.
const DELAYED_ABORT_SPACING: usize = 32;
/// Every delay from 1 to this many cycles occurs.
const MAX_SHORT_DELAY: usize = 40;
/// The delays above [`MAX_SHORT_DELAY`] in cycles, each slightly above a power of two.
const LONG_DELAYS: [u16; 6] = [70, 140, 270, 530, 1100, 2100];
/// The longest delay in cycles for a tile. A run on a tile has few cycles in total, so longer
/// delays would slow it noticeably.
const MAX_TILE_DELAY: u16 = 270;
/// Each delay precedes a reset and a flush, each with and without a stall.
const CASES_PER_DELAY: usize = 4;
/// The positions of the burst of flushes, which contains no reset.
const FLUSH_BURST_POSITIONS: Range<u64> = 50 << 10..52 << 10;

/// Returns the timing of the delayed abort `case_index`.
fn create_delayed_abort(case_index: usize, max_delay: u16) -> TransactionTiming {
    let delay_index = case_index / CASES_PER_DELAY;
    let delay = match delay_index.checked_sub(MAX_SHORT_DELAY) {
        Some(long_index) => LONG_DELAYS[long_index],
        None => delay_index as u16 + 1,
    };
    // One transfer of a large tile spans the positions of several cases, so only some cases occur.
    // The order of the four variants therefore rotates from delay to delay.
    let variant_index = (case_index + delay_index) % CASES_PER_DELAY;
    TransactionTiming {
        abort: if variant_index < 2 {
            AbortKind::Reset
        } else {
            AbortKind::Flush
        },
        abort_delay: delay.min(max_delay),
        stall: (variant_index % 2) as u16,
        offer_in_reset: delay_index.is_multiple_of(3),
        ..TransactionTiming::default()
    }
}

/// Returns the timing of the transfer `transfer_index` within the burst of flushes.
fn create_flush_burst_timing(transfer_index: usize) -> TransactionTiming {
    // The flushes are 1, 2 and 4 transfers apart, so that the number of transfers in flight varies.
    if ![0, 1, 3].contains(&(transfer_index % 7)) {
        return TransactionTiming::default();
    }
    TransactionTiming {
        abort: AbortKind::Flush,
        abort_delay: if transfer_index.is_multiple_of(5) {
            2
        } else {
            0
        },
        stall: transfer_index.is_multiple_of(2).into(),
        offer_in_reset: transfer_index.is_multiple_of(3),
        ..TransactionTiming::default()
    }
}

/// Overwrites some `timings` of the chunk that starts at `first_position` in the run.
///
/// A transfer has `vectors_per_transfer` vectors, and uses only the timing of the first.
pub(super) fn add_directed_aborts(
    first_position: u64,
    vectors_per_transfer: usize,
    timings: &mut [TransactionTiming],
) {
    let first_position = first_position % PERIOD;
    if first_position >= FLUSH_BURST_POSITIONS.end {
        return;
    }
    let case_count = (MAX_SHORT_DELAY + LONG_DELAYS.len()) * CASES_PER_DELAY;
    let delayed_abort_end = DELAYED_ABORT_POSITION + (case_count * DELAYED_ABORT_SPACING) as u64;
    let max_delay = if vectors_per_transfer > 1 {
        MAX_TILE_DELAY
    } else {
        u16::MAX
    };
    // The chunk's first transfer follows the power-up, so its timing is not overwritten.
    for (index, timing) in timings
        .iter_mut()
        .enumerate()
        .step_by(vectors_per_transfer)
        .skip(1)
    {
        let position = first_position + index as u64;
        if FLUSH_BURST_POSITIONS.contains(&position) {
            *timing = create_flush_burst_timing(index / vectors_per_transfer);
        } else if (DELAYED_ABORT_POSITION..delayed_abort_end).contains(&position) {
            // Each abort is in the middle of its `DELAYED_ABORT_SPACING` vectors, so it is never on
            // a chunk's first transfer.
            let offset = (position - DELAYED_ABORT_POSITION) as usize;
            let distance_from_middle = (offset + DELAYED_ABORT_SPACING / 2) % DELAYED_ABORT_SPACING;
            *timing = if distance_from_middle < vectors_per_transfer {
                create_delayed_abort(offset / DELAYED_ABORT_SPACING, max_delay)
            } else {
                TransactionTiming::default()
            };
        }
    }
}
