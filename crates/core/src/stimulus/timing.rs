//! Draws the random timing of a chunk: idle cycles, stalls, resets, flushes and the power-up state.

use super::random_bits::RandomBits;
use crate::batch::{AbortKind, Schedule, TransactionTiming};

/// The number of consecutive vectors that share one [`TrafficProfile`].
const SEGMENT_LEN: usize = 64;
/// The number of timings with pauses that must be drawn for a chunk before its later segments may
/// copy them.
const MIN_DRAWN_TIMING_COUNT: usize = 12 * SEGMENT_LEN;

/// How often the vectors of a segment get an idle gap or a stall. An interval is the mean number of
/// vectors per event, and 0 means never.
#[derive(Clone, Copy, PartialEq)]
struct TrafficProfile {
    gap_interval: usize,
    stall_interval: usize,
}

impl TrafficProfile {
    const BACK_TO_BACK: Self = Self {
        gap_interval: 0,
        stall_interval: 0,
    };
    const RARE_PAUSES: Self = Self {
        gap_interval: 16,
        stall_interval: 16,
    };
    const FREQUENT_STALLS: Self = Self {
        gap_interval: 0,
        stall_interval: 3,
    };
    const FREQUENT_GAPS: Self = Self {
        gap_interval: 3,
        stall_interval: 0,
    };
    const FREQUENT_PAUSES: Self = Self {
        gap_interval: 3,
        stall_interval: 3,
    };
}

const WEIGHTED_PROFILES: [TrafficProfile; 8] = [
    TrafficProfile::BACK_TO_BACK,
    TrafficProfile::BACK_TO_BACK,
    TrafficProfile::BACK_TO_BACK,
    TrafficProfile::RARE_PAUSES,
    TrafficProfile::RARE_PAUSES,
    TrafficProfile::FREQUENT_STALLS,
    TrafficProfile::FREQUENT_GAPS,
    TrafficProfile::FREQUENT_PAUSES,
];

/// Returns the length in cycles of a gap or a stall. It is nonzero with probability `1 / interval`,
/// and always 0 if `interval` is 0.
///
/// A pause mostly lasts one or two cycles. It is sometimes long enough to drain or fill a pipeline,
/// and rarely long enough to wrap a counter.
fn draw_pause_cycles(interval: usize, random: &mut RandomBits) -> u16 {
    if interval == 0 || !random.draw_one_in(interval) {
        return 0;
    }
    let cycles = match random.draw_below(4096) {
        0 => 1024..=1040,
        1 => 510..=520,
        2..=6 => 254..=264,
        7..=11 => 126..=136,
        12..=21 => 62..=72,
        22..=25 => 1..=300,
        26..=120 => 1..=40,
        121..=1000 => 1..=8,
        _ => 1..=2,
    };
    random.draw_between(*cycles.start(), *cycles.end()) as u16
}

/// Appends one segment of newly drawn timings. Vectors from index `abort_end` on get no abort.
fn draw_segment(
    profile: TrafficProfile,
    abort_end: usize,
    random: &mut RandomBits,
    timings: &mut Vec<TransactionTiming>,
) {
    // Some receivers keep `out_ready` low until `out_valid` is high. One segment in 32 does so for
    // every vector, and the other segments for one vector in 32.
    let wait_interval = if random.draw_one_in(32) { 1 } else { 32 };
    for _ in 0..SEGMENT_LEN {
        let gap = draw_pause_cycles(profile.gap_interval, random);
        let stall = draw_pause_cycles(profile.stall_interval, random);
        let stall_start = if stall > 0 {
            random.draw_below(usize::from(gap) + 1)
        } else {
            0
        };
        let has_abort = timings.len() < abort_end && random.draw_one_in(96);
        let abort = if has_abort {
            random.choose_from([AbortKind::Reset, AbortKind::Reset, AbortKind::Flush])
        } else {
            AbortKind::None
        };
        timings.push(TransactionTiming {
            abort,
            gap,
            stall_start: stall_start as u16,
            stall,
            read_every_beat: random.draw_bits(3) == 0,
            offer_in_reset: has_abort && random.draw_bool(),
            wait_for_valid: random.draw_one_in(wait_interval),
            ..TransactionTiming::default()
        });
    }
}

/// Overwrites `schedule` with the timing of `timing_count` vectors. If that is 0, all vectors are
/// sent back to back.
///
/// To save time, only about one in `expansion_factor` segments with pauses is drawn. The others
/// copy timings that were drawn earlier in the chunk.
pub(super) fn draw_schedule(
    random: &mut RandomBits,
    chunk_index: u64,
    timing_count: usize,
    expansion_factor: usize,
    schedule: &mut Schedule,
) {
    schedule.repeat_count = 0;
    schedule.power_up_seed = 1 + random.draw_bits(30) as u32;
    let timings = &mut schedule.timings;
    timings.clear();
    // Some faults need thousands of vectors without a reset, or hundreds without a pause.
    let abort_end = random.choose_from([timing_count / 4, timing_count]);
    let burst_start = random.draw_below(timing_count / SEGMENT_LEN);
    // A burst is a sequence of back-to-back segments. It is longer from chunk 16 on, which saves
    // cycles to compensate for those that `long_timing` adds.
    let burst_segment_count = if chunk_index < 16 { 20 } else { 96 };
    let burst_segments = burst_start..burst_start + burst_segment_count;

    let mut drawn_timings: Vec<TransactionTiming> = Vec::new();
    for segment_index in 0..timing_count.div_ceil(SEGMENT_LEN) {
        let profile = if burst_segments.contains(&segment_index) {
            TrafficProfile::BACK_TO_BACK
        } else {
            random.choose_from(WEIGHTED_PROFILES)
        };
        let segment_start = timings.len();
        let can_reuse = expansion_factor > 1 && drawn_timings.len() >= MIN_DRAWN_TIMING_COUNT;
        if profile == TrafficProfile::BACK_TO_BACK {
            timings.extend([TransactionTiming::default(); SEGMENT_LEN]);
        } else if can_reuse && !random.draw_one_in(expansion_factor) {
            let source_start = random.draw_below(drawn_timings.len() - SEGMENT_LEN);
            timings.extend_from_slice(&drawn_timings[source_start..][..SEGMENT_LEN]);
            for timing in timings.iter_mut().skip(segment_start.max(abort_end)) {
                timing.abort = AbortKind::None;
            }
        } else {
            draw_segment(profile, abort_end, random, timings);
            drawn_timings.extend_from_slice(&timings[segment_start..]);
        }
    }
}

/// Sets the timing of the first vector after power-up.
///
/// An input that is valid during reset can initialise a register that has no reset, and so hide
/// that fault. Only every fourth chunk therefore asserts `in_valid` during the power-up reset.
pub(super) fn set_power_up_timing(chunk_index: u64, schedule: &mut Schedule) {
    if let Some(first_timing) = schedule.timings.first_mut() {
        first_timing.offer_in_reset = chunk_index.is_multiple_of(4);
        first_timing.wait_for_valid = chunk_index.is_multiple_of(3);
    }
}
