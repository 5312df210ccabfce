//! Adds very long stalls, idle gaps and runs without a reset, to expose faults in wide counters.
//!
//! They cost many cycles, so they are at fixed positions in a run instead of random ones. A position
//! counts vectors and not chunks, so a design with wide vectors, whose chunks are short, gets them
//! at the same rate as any other design.

use std::ops::Range;

use super::random_bits::RandomBits;
use crate::batch::{AbortKind, Schedule, TransactionTiming};

/// All fixed positions recur with this period, in vectors.
pub(super) const PERIOD: u64 = 1 << 24;
/// The chunk that starts at this position is repeated without a reset. The position is a multiple
/// of every chunk length, so a chunk always starts there.
const REPEATED_CHUNK_POSITION: u64 = 1 << 16;
/// The minimum number of results in the repeats of that chunk.
const REPEATED_RESULT_COUNT: usize = 1 << 17;
/// The count that replaces [`REPEATED_RESULT_COUNT`] in every eighth [`PERIOD`].
const EXTENDED_RESULT_COUNT: usize = 1 << 20;
/// This many transfers before and after a long pause are back to back, so that a pipeline is full.
const BACK_TO_BACK_TRANSFER_COUNT: usize = 512;

#[derive(Clone, Copy)]
enum PauseKind {
    Stall,
    Gap,
}

#[derive(Clone, Copy)]
struct LongPause {
    position: u64,
    kind: PauseKind,
    min_cycles: u16,
}

/// A fault may corrupt state that is visible only for some operands, so each kind of pause occurs
/// several times.
const LONG_PAUSES: [LongPause; 8] = [
    LongPause::new(2 << 10, PauseKind::Stall, 4200),
    LongPause::new(6 << 10, PauseKind::Gap, 4200),
    LongPause::new(34 << 10, PauseKind::Stall, 4200),
    LongPause::new(38 << 10, PauseKind::Gap, 4200),
    LongPause::new(98 << 10, PauseKind::Stall, 8300),
    LongPause::new(102 << 10, PauseKind::Gap, 8300),
    LongPause::new(2050 << 10, PauseKind::Stall, 65_000),
    LongPause::new(2054 << 10, PauseKind::Gap, 65_000),
];

impl LongPause {
    const fn new(position: u64, kind: PauseKind, min_cycles: u16) -> Self {
        Self {
            position,
            kind,
            min_cycles,
        }
    }
}

/// Adds the repeats and the long pauses of the chunk whose vectors have `positions` in the run.
/// Returns the index of the first vector that each long pause affects.
pub(super) fn add_long_timing(
    positions: Range<u64>,
    vectors_per_transfer: usize,
    random: &mut RandomBits,
    schedule: &mut Schedule,
) -> Vec<usize> {
    let first_position = positions.start % PERIOD;
    if first_position == REPEATED_CHUNK_POSITION {
        let is_extended = positions.start / PERIOD % 8 == 7;
        let result_count = if is_extended {
            EXTENDED_RESULT_COUNT
        } else {
            REPEATED_RESULT_COUNT
        };
        let vector_count = (positions.end - positions.start) as usize;
        let transfer_count = (vector_count / vectors_per_transfer).max(1);
        schedule.repeat_count = result_count.div_ceil(transfer_count) as u32;
        for timing in &mut schedule.timings {
            timing.abort = AbortKind::None;
        }
    }

    let timings = &mut schedule.timings;
    let mut pauses = Vec::new();
    for pause in LONG_PAUSES {
        let offset = pause.position.checked_sub(first_position);
        let Some(offset) = offset.filter(|&offset| offset < timings.len() as u64) else {
            continue;
        };
        // The pause is moved 16 vectors later, so that some transfers precede it even if its
        // position is the start of a chunk. The index is that of a tile's first vector, since the
        // timing of the tile's other vectors is not used.
        let index = ((offset as usize + 16) / vectors_per_transfer).max(1) * vectors_per_transfer;
        let margin = BACK_TO_BACK_TRANSFER_COUNT * vectors_per_transfer;
        let margin_end = timings.len().min(index + margin);
        timings[index.saturating_sub(margin)..margin_end].fill(TransactionTiming::default());
        pauses.push((index, pause));
    }
    // The back-to-back ranges around two pauses may overlap, so the pauses are written only after
    // all those ranges have been reset.
    for &(index, pause) in &pauses {
        let cycles = pause.min_cycles + random.draw_below(64) as u16;
        match pause.kind {
            PauseKind::Stall => timings[index].stall = cycles,
            PauseKind::Gap => timings[index].gap = cycles,
        }
    }
    pauses.into_iter().map(|(index, _)| index).collect()
}
