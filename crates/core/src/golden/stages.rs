//! The adder stages that only some structures have: scales, unrounded sums, and the addition of
//! `c` in the `late_c` structures.
//!
//! Each stage is a separate pass over the adder, so additions that do not need it pay no cost.

use super::adder::{
    Adder, LOST_BITS, MINUS_INFINITY, NAN, PLUS_INFINITY, UnalignedTerm, ZERO_EXPONENT, select_flag,
};
use super::simd_array::SimdArray;
use super::word_types::WordTypes;
use crate::batch::GROUP_SIZE;
use crate::datapath::{Addition, TruncatedAddend};
use crate::number::{Round, Rounder, Word};
use crate::unit::Scale;

/// A sum that a later addition reads without rounding.
#[derive(Clone)]
pub(super) struct UnroundedSum<W> {
    pub term: UnalignedTerm<W>,
    pub class_flags: SimdArray<u32>,
}

/// Rounds the `c` of a `late_c` structure toward minus infinity, and returns its magnitude in units
/// of its last kept bit. The exponent of `c` is `distance` below the alignment exponent.
#[inline(always)]
pub(super) fn align_addend<W: Word>(
    addend: TruncatedAddend,
    stored_frac_bits: u32,
    significand: W,
    negative: bool,
    distance: u32,
) -> W {
    let dropped_bits = distance.wrapping_add(stored_frac_bits.wrapping_sub(addend.frac_bits));
    let aligned = Rounder::from(Round::Rdn).shift_and_round(significand, dropped_bits, negative, 0);
    if distance > addend.max_distance {
        W::from_u64(0)
    } else {
        aligned
    }
}

impl<T: WordTypes> Adder<T> {
    /// Stores an earlier step's sum as a term, shifted left by `padding`.
    #[inline(always)]
    pub fn store_unrounded_sum(
        &mut self,
        term_index: usize,
        padding: u32,
        source: &UnroundedSum<T::Term>,
    ) {
        let term = &mut self.terms[term_index];
        term.exponent = source.term.exponent;
        term.negative = source.term.negative;
        let mut alignment_exponent = self.alignment_exponent;
        let mut class_flags = self.class_flags;
        for index in 0..GROUP_SIZE {
            term.significand.0[index] = source.term.significand.0[index].shift_left(padding);
            alignment_exponent.0[index] =
                alignment_exponent.0[index].max(source.term.exponent.0[index]);
            class_flags.0[index] |= source.class_flags.0[index] & !LOST_BITS;
        }
        self.alignment_exponent = alignment_exponent;
        self.class_flags = class_flags;
    }

    /// Returns the maximum of `min_exponent` and the exponents of the first `term_count` terms.
    #[inline(always)]
    pub fn find_max_exponent(&self, term_count: usize, min_exponent: i32) -> SimdArray<i32> {
        let mut max_exponent = SimdArray::from_scalar(min_exponent);
        for term in &self.terms[..term_count] {
            for index in 0..GROUP_SIZE {
                max_exponent.0[index] = max_exponent.0[index].max(term.exponent.0[index]);
            }
        }
        max_exponent
    }

    /// Multiplies a term, whose low `padding` bits are clear, by the scales of a and b. The caller
    /// must recompute the alignment exponent afterwards.
    #[inline(always)]
    pub fn scale_term(
        &mut self,
        term_index: usize,
        padding: u32,
        format: Scale,
        [a_scales, b_scales]: [SimdArray<u32>; 2],
    ) {
        let term = &mut self.terms[term_index];
        let mut class_flags = self.class_flags;
        for index in 0..GROUP_SIZE {
            let a_scale = format.unpack_fields(a_scales.0[index]);
            let b_scale = format.unpack_fields(b_scales.0[index]);
            let factor = a_scale.significand.wrapping_mul(b_scale.significand);
            let exponent = term.exponent.0[index];
            let scaled_exponent = exponent
                .wrapping_add(a_scale.exponent)
                .wrapping_add(b_scale.exponent);
            let is_zero = (exponent == ZERO_EXPONENT) | (factor == 0);
            term.exponent.0[index] = if is_zero {
                ZERO_EXPONENT
            } else {
                scaled_exponent
            };
            let significand = term.significand.0[index].shift_right(padding).as_u64();
            term.significand.0[index] =
                T::Term::from_product(significand, factor.into()).shift_left(padding);
            class_flags.0[index] |= select_flag(NAN, a_scale.nan | b_scale.nan);
        }
        self.class_flags = class_flags;
    }

    /// Marks each term of at least `2^overflow_exponent` as an infinity.
    #[inline(always)]
    pub fn mark_overflowed_terms(
        &mut self,
        addition: &Addition,
        stored_frac_bits: u32,
        overflow_exponent: i32,
    ) {
        let mut class_flags = self.class_flags;
        let threshold = overflow_exponent + stored_frac_bits as i32;
        for term in &self.terms[..addition.terms.len()] {
            for index in 0..GROUP_SIZE {
                let bit_length = term.significand.0[index].get_bit_length() as i32;
                let infinity_flag = if term.negative.0[index] != 0 {
                    MINUS_INFINITY
                } else {
                    PLUS_INFINITY
                };
                let has_overflowed = term.exponent.0[index].wrapping_add(bit_length) > threshold;
                class_flags.0[index] |= select_flag(infinity_flag, has_overflowed);
            }
        }
        self.class_flags = class_flags;
    }

    /// Adds the last term, `c`, which keeps fewer bits than the other terms.
    #[inline(always)]
    pub fn add_truncated_addend(
        &mut self,
        addition: &Addition,
        stored_frac_bits: u32,
        addend: TruncatedAddend,
    ) {
        let term = &self.terms[addition.terms.len() - 1];
        let mut sum = self.sum;
        let padding = addition.frac_bits - addend.frac_bits;
        for index in 0..GROUP_SIZE {
            let negative = term.negative.0[index] != 0;
            let distance =
                self.alignment_exponent.0[index].wrapping_sub(term.exponent.0[index]) as u32;
            let significand = term.significand.0[index];
            let aligned = align_addend(addend, stored_frac_bits, significand, negative, distance);
            let magnitude = T::widen_term(aligned).shift_left(padding);
            sum.0[index] = if negative {
                sum.0[index].wrapping_sub(magnitude)
            } else {
                sum.0[index].wrapping_add(magnitude)
            };
        }
        self.sum = sum;
    }

    /// Rounds the sum toward minus infinity to `kept_bits` fraction bits, within the exponent range
    /// of the result's format.
    #[inline(always)]
    pub fn floor_sum(&mut self, addition: &Addition, kept_bits: u32) {
        let emin = addition.encoder.format.get_emin();
        let frac_bits = addition.frac_bits as i32;
        for index in 0..GROUP_SIZE {
            let scale = self.alignment_exponent.0[index].wrapping_sub(frac_bits);
            let leading_position = self.get_sum_magnitude(index).get_bit_length() as i32 - 1;
            let excess_bits = leading_position
                .max(emin.wrapping_sub(scale))
                .wrapping_sub(kept_bits as i32);
            // In two's complement, clearing low bits rounds toward minus infinity.
            let sum = self.sum.0[index];
            self.sum.0[index] = sum ^ (sum & T::Sum::make_low_mask(excess_bits.max(0) as u32));
        }
    }

    /// Writes the sum to `output`. Its exponent is the alignment exponent minus `exponent_offset`.
    #[inline(always)]
    pub fn write_unrounded_sum(
        &self,
        addition: &Addition,
        exponent_offset: i32,
        output: &mut UnroundedSum<T::Term>,
    ) {
        let max_exponent = self.find_max_exponent(addition.terms.len(), ZERO_EXPONENT);
        output.class_flags = self.class_flags;
        for index in 0..GROUP_SIZE {
            let negative = self.sum.0[index].is_sign_bit_set();
            let magnitude = self.get_sum_magnitude(index);
            let exponent = self.alignment_exponent.0[index].wrapping_sub(exponent_offset);
            output.term.significand.0[index] = T::narrow_sum(magnitude);
            output.term.exponent.0[index] = if max_exponent.0[index] == ZERO_EXPONENT {
                ZERO_EXPONENT
            } else {
                exponent
            };
            output.term.negative.0[index] = negative.into();
        }
    }
}
