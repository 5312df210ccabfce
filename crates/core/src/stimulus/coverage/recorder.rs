//! Finds the bins that a batch hits, from its operands and from the golden model's trace.

use bitvec::vec::BitVec;
use strum::{EnumCount, VariantArray};

use super::bin::{BlockEvent, RoundingClass, ScaleClass, TermEvent, ValueClass, WRAP_DISTANCES};
use super::unit_bins::UnitBins;
use crate::batch::{Batch, Field, GROUP_SIZE, Row};
use crate::golden::{Golden, Loss, Source, Trace};
use crate::number::{Flags, FloatClass, Format, Word};
use crate::simd::run_vectorised;
use crate::unit::Scale;

/// A set of [`ValueClass`]es, with one bit for each.
type ClassSet = u32;

const ZERO_CLASSES: ClassSet =
    1 << ValueClass::PositiveZero as u32 | 1 << ValueClass::NegativeZero as u32;
const INFINITY_CLASS: ClassSet = 1 << ValueClass::Infinity as u32;

/// Returns the class of an encoding. It uses selects and not branches, so that it vectorises.
#[inline(always)]
fn classify_value<W: Word>(format: Format, bits: W) -> ValueClass {
    let float_class = format.classify(bits);
    let magnitude = bits.shift_right(format.pad_bits) & W::from_u64(format.get_magnitude_mask());
    let is_largest = magnitude == W::from_u64(format.get_max_magnitude());
    let is_negative = format.unpack_fields(bits).negative;
    let zero_class = if is_negative {
        ValueClass::NegativeZero
    } else {
        ValueClass::PositiveZero
    };
    let mut class = if is_largest {
        ValueClass::Largest
    } else {
        ValueClass::Normal
    };
    class = if float_class == FloatClass::Subnormal {
        ValueClass::Subnormal
    } else {
        class
    };
    class = if float_class == FloatClass::Zero {
        zero_class
    } else {
        class
    };
    class = if float_class == FloatClass::Infinity {
        ValueClass::Infinity
    } else {
        class
    };
    if float_class == FloatClass::Nan {
        ValueClass::Nan
    } else {
        class
    }
}

/// Returns the class of `field` in each vector of `group`, as a set with one member.
#[inline(always)]
fn classify_column(format: Format, field: Field, group: &[Row]) -> [ClassSet; GROUP_SIZE] {
    let mut class_sets = [0; GROUP_SIZE];
    for (class_set, bits) in class_sets.iter_mut().zip(field.read_column::<u64>(group)) {
        *class_set = 1 << classify_value(format, bits) as u32;
    }
    class_sets
}

fn classify_scale(format: Scale, bits: u64) -> ScaleClass {
    match bits & format.encode_nan() {
        0 => ScaleClass::Smallest,
        bits if bits == format.encode_nan() => ScaleClass::Nan,
        bits if bits == format.encode_nan() - 1 => ScaleClass::Largest,
        bits if bits == format.encode_one() => ScaleClass::One,
        bits if bits < format.encode_one() => ScaleClass::BelowOne,
        _ => ScaleClass::AboveOne,
    }
}

/// Returns which bins `batch` hits: one bit for each ordinary (non-cross) bin, then one for each
/// cross bin.
pub(super) fn measure_batch(unit_bins: &UnitBins, batch: &Batch) -> BitVec {
    let unit = &unit_bins.unit;
    let mut recorder = HitRecorder {
        unit_bins,
        hits: vec![false; unit_bins.bins.len()],
    };
    let mut cross_hits = vec![false; unit_bins.crosses.bins.len()];
    for index in 0..batch.len() {
        recorder.record_scales(batch, index);
    }
    run_vectorised(
        #[inline(always)]
        || {
            for first_index in (0..batch.len()).step_by(GROUP_SIZE) {
                recorder.record_operands(batch, first_index);
            }
        },
    );
    Golden::new(unit).trace_additions(batch, |index, trace| {
        if trace.ends_block {
            let d_index = 2 * unit.lanes + 1;
            recorder.record_class(d_index, classify_value(trace.format, trace.result.bits));
        }
        // In the `grouped` structure, the exact sum of a group of products is part of the
        // multiplication, and has no alignment to record.
        if !trace.is_special && (trace.is_rounded || trace.frac_bits.is_some()) {
            recorder.record_alignment(trace);
            if trace.ends_block {
                recorder.record_block_events(trace);
                recorder.record_rounding(trace);
                unit_bins
                    .crosses
                    .record_hits(unit, batch, index, trace, &mut cross_hits);
            }
        }
    });
    recorder.hits.into_iter().chain(cross_hits).collect()
}

/// Accumulates the hits of the ordinary bins of one unit.
struct HitRecorder<'a> {
    unit_bins: &'a UnitBins,
    hits: Vec<bool>,
}

impl HitRecorder<'_> {
    /// Marks the bin of `class` as hit. `operand_index` indexes this sequence: each lane of a, each
    /// lane of b, then c, then d.
    fn record_class(&mut self, operand_index: usize, class: ValueClass) {
        let offset = self.unit_bins.offsets.value_classes + operand_index * ValueClass::COUNT;
        self.hits[offset + class as usize] = true;
    }

    fn record_class_set(&mut self, operand_index: usize, class_set: ClassSet) {
        for &class in ValueClass::VARIANTS {
            if class_set >> class as u32 & 1 == 1 {
                self.record_class(operand_index, class);
            }
        }
    }

    /// Marks the bin of `event` as hit if `is_hit`. `term_index` is a lane, or `unit.lanes` for c.
    fn record_term_event(&mut self, term_index: usize, event: TermEvent, is_hit: bool) {
        let offset = self.unit_bins.offsets.term_events + term_index * TermEvent::COUNT;
        self.hits[offset + event as usize] |= is_hit;
    }

    fn record_scales(&mut self, batch: &Batch, index: usize) {
        let unit = &self.unit_bins.unit;
        let Some(format) = unit.scale_format else {
            return;
        };
        let pair_count = batch
            .count_used_lanes(index, unit.block)
            .div_ceil(unit.scale_block);
        let fields = (0..pair_count).flat_map(|pair| batch.get_layout().get_scale_fields(pair));
        let scale_hits = &mut self.hits[self.unit_bins.offsets.scale_classes..];
        for (class_hits, field) in scale_hits.chunks_mut(ScaleClass::COUNT).zip(fields) {
            let class = classify_scale(format, batch.get_table().get(index, field));
            class_hits[class as usize] = true;
        }
    }

    /// Records the operands of the group that starts with vector `first_index`.
    #[inline(always)]
    fn record_operands(&mut self, batch: &Batch, first_index: usize) {
        let unit = &self.unit_bins.unit;
        let layout = batch.get_layout();
        let group = batch.get_table().get_group(first_index);
        let vector_count = GROUP_SIZE.min(batch.len() - first_index);
        let mut used_lane_counts = [0; GROUP_SIZE];
        for (index, lane_count) in used_lane_counts[..vector_count].iter_mut().enumerate() {
            *lane_count = batch.count_used_lanes(first_index + index, unit.block) as u32;
        }
        for lane in 0..unit.lanes {
            let a_classes = classify_column(unit.in_format, layout.get_a_field(lane), group);
            let b_classes = classify_column(unit.b_format, layout.get_b_field(lane), group);
            let mut a_union = 0;
            let mut b_union = 0;
            let mut invalid_flags = 0;
            for index in 0..GROUP_SIZE {
                let is_used = (lane as u32) < used_lane_counts[index];
                let a_class = if is_used { a_classes[index] } else { 0 };
                let b_class = if is_used { b_classes[index] } else { 0 };
                a_union |= a_class;
                b_union |= b_class;
                let classes = a_class | b_class;
                invalid_flags |=
                    u32::from((classes & INFINITY_CLASS != 0) & (classes & ZERO_CLASSES != 0));
            }
            self.record_class_set(lane, a_union);
            self.record_class_set(unit.lanes + lane, b_union);
            self.record_term_event(lane, TermEvent::InfinityTimesZero, invalid_flags != 0);
        }
        let c_classes = classify_column(unit.acc_format, layout.c, group);
        let c_union = c_classes[..vector_count]
            .iter()
            .fold(0, |union, class| union | class);
        self.record_class_set(2 * unit.lanes, c_union);
    }

    fn record_alignment(&mut self, trace: &Trace) {
        let Some(alignment) = trace.alignment else {
            return;
        };
        let UnitBins {
            unit,
            offsets,
            max_depth,
            max_sum_carry,
            ..
        } = self.unit_bins;
        let mut max_distance = 0;
        for term in trace.terms.iter() {
            let Some(exponent) = term.exponent else {
                continue;
            };
            let distance = alignment - exponent;
            let lowest_bit = term.value.scale + term.value.magnitude.trailing_zeros() as i32;
            let loses_bits = trace.frac_bits.is_some() && lowest_bit < term.last_bit;
            let term_index = match term.source {
                Source::Product(lane) => Some(lane),
                Source::C => Some(unit.lanes),
                Source::Step(_) => None,
            };
            if let Some(term_index) = term_index {
                self.record_term_event(term_index, TermEvent::IsLargest, distance == 0);
                self.record_term_event(term_index, TermEvent::LosesBits, loses_bits);
            }
            if distance <= *max_depth {
                self.hits[offsets.distances + 2 * distance as usize + usize::from(loses_bits)] =
                    true;
            }
            max_distance = max_distance.max(distance);
        }
        for (index, wrap_distance) in WRAP_DISTANCES.into_iter().enumerate() {
            self.hits[offsets.wrap_distances + index] |= max_distance >= wrap_distance;
        }
        if let Some(sum_exponent) = trace.sum.get_exponent()
            && (-max_depth..=*max_sum_carry).contains(&(sum_exponent - alignment))
        {
            let index = (sum_exponent - alignment + max_depth) as usize;
            self.hits[offsets.sum_exponents + index] = true;
        }
    }

    fn record_block_events(&mut self, trace: &Trace) {
        let event_hits = &mut self.hits[self.unit_bins.offsets.block_events..];
        let mut record_event =
            |event: BlockEvent, is_hit: bool| event_hits[event as usize] |= is_hit;
        let has_nonzero_term = trace.alignment.is_some();
        let max_term_exponent = trace.terms.iter().filter_map(|term| term.exponent).max();
        record_event(BlockEvent::AllTermsZero, !has_nonzero_term);
        record_event(
            BlockEvent::CancelsToZero,
            has_nonzero_term && trace.sum.magnitude == 0,
        );
        record_event(
            BlockEvent::AlignsAtFloor,
            trace.alignment > max_term_exponent,
        );

        let Some(sum_exponent) = trace.sum.get_exponent() else {
            return;
        };
        let format = trace.format;
        let magnitude = format.get_magnitude(trace.result.bits);
        let min_normal = 1 << format.frac_bits;
        let overflows = trace.result.flags.contains(Flags::OVERFLOW);
        let carries = format.unpack_fields(trace.result.bits).exponent > sum_exponent;
        record_event(BlockEvent::UnderflowsToZero, magnitude == 0);
        record_event(BlockEvent::SmallestNormal, magnitude == min_normal);
        record_event(BlockEvent::Overflows, overflows);
        record_event(
            BlockEvent::RoundsIntoNextBinade,
            carries && !overflows && magnitude >= min_normal,
        );
    }

    fn record_rounding(&mut self, trace: &Trace) {
        let sum = trace.sum;
        if sum.magnitude == 0 {
            return;
        }
        let truncation = sum.classify_dropped_bits(trace.last_bit);
        let class = match truncation.loss {
            Loss::Nothing if sum.magnitude.is_power_of_two() => RoundingClass::ExactPowerOfTwo,
            Loss::Nothing => RoundingClass::Exact,
            Loss::BelowHalf => RoundingClass::BelowHalf,
            Loss::Half if truncation.is_odd => RoundingClass::TieOnOdd,
            Loss::Half => RoundingClass::TieOnEven,
            Loss::AboveHalf => RoundingClass::AboveHalf,
        };
        let sign_offset = usize::from(sum.negative) * RoundingClass::COUNT;
        self.hits[self.unit_bins.offsets.rounding_classes + sign_offset + class as usize] = true;
    }
}
