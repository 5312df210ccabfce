//! Generates sums of up to thousands of beats, for an accumulator whose `lanes` sets no limit.
//!
//! A long sum is stored as an ordinary vector of a few blocks. Its timing says for how many beats
//! the driver cycles through those blocks.

use rand::SeedableRng;
use rand_chacha::ChaCha8Rng;

use super::random_bits::RandomBits;
use super::sequences::draw_dense_group;
use super::shape::StimulusShape;
use super::{late_beats, long_timing};
use crate::batch::{Batch, Chunk, GROUP_SIZE, TransactionTiming, Vector};
use crate::number::Format;
use crate::unit::{Operands, Unit};

/// Long sums are concentrated in intervals of this many vectors. The golden model, the C-model and
/// the gate engine evaluate many sums in parallel, so the time that they need for an interval is
/// that of its longest sum.
const INTERVAL_LEN: u64 = 1 << 14;
/// The distance in vectors between two long sums of an interval.
const SUM_SPACING: u64 = 32;
/// Only a sum of at most this many beats keeps its random gap and stall.
const MAX_BEATS_WITH_PAUSES: u16 = 64;

/// The restrictions on the long sums of a design.
#[derive(Clone, Copy, Debug)]
pub(super) struct LongSumLimits {
    /// Whether every partial sum must be exact. This is required if the design rounds with an
    /// internal random generator, whose bits cannot be inferred from a result after thousands of
    /// roundings.
    must_be_exact: bool,
    /// The number of beats in the longest sum that the design supports, if it has a limit.
    max_beats: Option<u16>,
}

impl LongSumLimits {
    /// Returns the limits of a design, or `None` if it gets no long sums.
    pub fn new(shape: &StimulusShape) -> Option<Self> {
        // The partial sums of an exact long sum are integers of up to three bits.
        let can_hold_small_integers = |unit: &Unit| {
            unit.out_frac_bits >= 2
                && unit.acc_format.get_emax() >= 3
                && unit.acc_format.get_emin() <= 0
                && unit.frac_bits.is_none_or(|bits| bits >= 3)
        };
        let must_be_exact = shape.has_internal_rng;
        let is_possible = !must_be_exact || shape.modes.iter().all(can_hold_small_integers);
        (shape.has_unbounded_sums && is_possible).then_some(Self {
            must_be_exact,
            max_beats: shape.max_beats,
        })
    }
}

/// Returns whether `position` in the run is in an interval with long sums. A run of the default
/// length, 1,000,000 vectors, has four such intervals.
pub(super) fn is_in_long_sum_interval(position: u64) -> bool {
    let interval_index = position / INTERVAL_LEN;
    interval_index.is_multiple_of(if interval_index < 64 { 16 } else { 512 })
}

/// Returns whether `position` is in the first interval of a [`long_timing::PERIOD`]. Only the sums
/// of that interval get a [`LateBeatEvent`].
fn is_in_first_interval(position: u64) -> bool {
    position % long_timing::PERIOD < INTERVAL_LEN
}

/// What `late_beats` adds to a long sum: nothing, pauses, or a block with an extreme factor.
#[derive(Clone, Copy)]
enum LateBeatEvent {
    Nothing,
    Pauses,
    ExtremeBlock,
}

fn select_late_beat_event(sum_index: u64, random: &mut RandomBits) -> LateBeatEvent {
    use LateBeatEvent::{ExtremeBlock, Nothing, Pauses};
    // The sums with the five listed indices have over 4,096 beats. They are too few for a
    // random choice to cover every event.
    match sum_index % 512 {
        1 | 300 => Pauses,
        129 | 257 => Nothing,
        385 => ExtremeBlock,
        _ => random.choose_from([Nothing, Pauses, ExtremeBlock, ExtremeBlock]),
    }
}

/// Returns the number of beats of the long sum `sum_index` of the run.
fn draw_beat_count(sum_index: u64, max_beats: Option<u16>, random: &mut RandomBits) -> u16 {
    let beat_count = match sum_index % 512 {
        300 => max_beats.map_or_else(|| random.draw_between(8193, 8400), i32::from),
        // Each interval has every length from 9 to 72 twice.
        index if index % 4 == 0 => 9 + (index / 4 % 64) as i32,
        index if index % 128 == 1 => random.draw_between(4097, 4400),
        // These lengths are next to a power of two, at which a design's beat counter may wrap.
        index if index % 32 == 3 => (128 << (sum_index / 32 % 6)) + random.draw_between(-1, 2),
        index if index % 16 == 5 => {
            let min_count = 256 << random.draw_below(4);
            random.draw_between(min_count, 2 * min_count)
        }
        // A run of the default length has every length from 73 to 264.
        index if index % 4 == 2 => 73 + (sum_index / 4 % 192) as i32,
        _ => random.draw_between(9, 300),
    };
    (beat_count as u16).min(max_beats.unwrap_or(u16::MAX))
}

fn negate_nonzero(format: Format, bits: u64) -> u64 {
    // A zero is not negated, because in a format without -0 that encoding is NaN.
    if format.get_magnitude(bits) == 0 {
        bits
    } else {
        bits ^ format.get_sign_bit()
    }
}

/// Edits the standard normal operands of `vector` so that cycling through its blocks usually keeps
/// the sum finite and unsaturated. A saturated sum would no longer depend on its early beats.
fn limit_sum_growth(
    unit: &Unit,
    limits: LongSumLimits,
    random: &mut RandomBits,
    vector: &mut Vector,
) {
    // The number of blocks in the cycle varies, so that the partial sum at a given beat index
    // differs between sums.
    let cycle_len = unit.blocks() - random.draw_below(4);
    // A single product of 1 or -1 in each beat keeps the sum exact even in the narrowest formats.
    if limits.must_be_exact || random.draw_bool() {
        vector.a.fill(0);
        vector.b.fill(unit.b_format.encode_one());
        let one = unit.in_format.encode_one();
        for beat_index in 0..cycle_len {
            let factor = if random.draw_bool() {
                one
            } else {
                negate_nonzero(unit.in_format, one)
            };
            vector.a[beat_index * unit.block + random.draw_below(unit.block)] = factor;
        }
        if unit.operands != Operands::Ab {
            vector.c = unit.acc_format.encode_one();
        }
    }
    // In most sums, the second half of the cycle cancels the first. The remaining sums grow with
    // each cycle, and so reach large exponents.
    if limits.must_be_exact || !random.draw_one_in(4) {
        let half_lane_count = cycle_len / 2 * unit.block;
        for lane in 0..half_lane_count {
            vector.a[half_lane_count + lane] = negate_nonzero(unit.in_format, vector.a[lane]);
            vector.b[half_lane_count + lane] = vector.b[lane];
        }
        vector.a[2 * half_lane_count..].fill(0);
    }
    vector.beat_count = Some(cycle_len as u32);
}

/// Shortens the gap and the stall of a long sum, since they recur at every beat.
fn limit_pauses(timing: &mut TransactionTiming) {
    let max_cycles = if timing.total_beats <= MAX_BEATS_WITH_PAUSES {
        2
    } else {
        0
    };
    timing.gap = timing.gap.min(max_cycles);
    timing.stall_start = timing.stall_start.min(timing.gap);
    timing.stall = timing.stall.min(max_cycles);
}

/// Replaces some vectors of `chunk`, which starts at `first_position` in the run, with long sums.
pub(super) fn insert_long_sums(
    modes: &[Unit],
    limits: LongSumLimits,
    first_position: u64,
    random: &mut RandomBits,
    chunk: &mut Chunk,
) {
    let layout = *chunk.batch.get_layout();
    // Dense vectors, in which every lane affects the result, are generated one group at a time, so
    // each mode buffers one group.
    let mut dense_groups = vec![Batch::new(layout); modes.len()];
    let mut next_indices = vec![GROUP_SIZE; modes.len()];
    for index in (SUM_SPACING as usize - 1..chunk.batch.len()).step_by(SUM_SPACING as usize) {
        let mode = chunk.batch.get_mode(index);
        let unit = &modes[mode];
        if next_indices[mode] == GROUP_SIZE {
            dense_groups[mode] = draw_dense_group(unit, layout, random);
            next_indices[mode] = 0;
        }
        let mut vector = Vector {
            mode,
            ..dense_groups[mode].get_vector(next_indices[mode])
        };
        next_indices[mode] += 1;
        limit_sum_growth(unit, limits, random, &mut vector);

        let position = first_position + index as u64;
        let sum_index = position / SUM_SPACING;
        let timing = &mut chunk.schedule.timings[index];
        timing.total_beats = draw_beat_count(sum_index, limits.max_beats, random);
        limit_pauses(timing);
        if is_in_first_interval(position) {
            // With a separate random stream, this sum's event does not affect the other sums.
            let seed = u64::from(chunk.schedule.power_up_seed) << 32 | index as u64;
            let mut event_random = RandomBits::new(ChaCha8Rng::seed_from_u64(seed));
            match select_late_beat_event(sum_index, &mut event_random) {
                LateBeatEvent::Pauses => late_beats::add_pauses(&mut event_random, timing),
                LateBeatEvent::ExtremeBlock if !limits.must_be_exact => {
                    late_beats::add_late_extreme_block(
                        unit,
                        &mut event_random,
                        &mut vector,
                        timing,
                    );
                }
                _ => {}
            }
        }
        chunk.batch.replace_vector(index, &vector);
    }
}
