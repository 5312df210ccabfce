//! Builds a [`Trace`] from the state of the adder after an addition.

use super::adder::{
    Adder, INFINITY_TIMES_ZERO, MINUS_INFINITY, NAN, PLUS_INFINITY, RoundingConfig, ZERO_EXPONENT,
    align_term,
};
use super::plan::Plan;
use super::stages::align_addend;
use super::trace::{Dyadic, TermTrace, Trace};
use super::word_types::WordTypes;
use crate::batch::Row;
use crate::datapath::Source;
use crate::number::Word;

/// The class flags that make a result an infinity or a NaN.
const SPECIAL_CLASSES: u32 = NAN | PLUS_INFINITY | MINUS_INFINITY | INFINITY_TIMES_ZERO;

/// An addition that has just run for a group of vectors.
pub(super) struct CompletedStep<'a, T: WordTypes> {
    pub plan: &'a Plan,
    pub adder: &'a Adder<T>,
    pub block_index: usize,
    pub step_index: usize,
    /// The group's random words, starting at those of this addition.
    pub random_rows: &'a [Row],
}

impl<T: WordTypes> CompletedStep<'_, T> {
    /// Returns the trace of the vector at `index` in the group. It reuses the allocation of
    /// `terms`.
    #[inline]
    pub fn build_trace(&self, index: usize, mut terms: Vec<TermTrace>) -> Trace {
        let unit = &self.plan.unit;
        let additions = &self.plan.datapath.additions;
        let addition = &additions[self.step_index];
        let term_indices = 0..addition.terms.len();
        terms.clear();
        terms.extend(term_indices.map(|term_index| self.build_term_trace(index, term_index)));

        let config = RoundingConfig::new(addition, unit);
        let scaled_sum = self.adder.get_scaled_sum(config, index);
        let sum = Dyadic::new(scaled_sum.negative, scaled_sum.magnitude, scaled_sum.scale);
        let format = addition.encoder.format;
        let result_exponent = sum
            .get_exponent()
            .unwrap_or(ZERO_EXPONENT)
            .max(format.get_emin());

        let random_word_index = if unit.align_round.is_stochastic() {
            terms.len()
        } else {
            0
        };
        let random = self.get_random_word(index, random_word_index);
        let mut result = self.adder.round_sum(config, index, random);
        if format == unit.acc_format && result.bits == format.encode_nan() {
            result.bits = unit.get_nan_bits();
        }
        let has_nonzero_term = terms.iter().any(|term| term.exponent.is_some());
        Trace {
            block: self.block_index,
            step: self.step_index,
            ends_block: self.step_index + 1 == additions.len(),
            is_rounded: addition.get_unrounded_exponent_offset().is_none(),
            terms,
            alignment: has_nonzero_term.then_some(self.adder.alignment_exponent.0[index]),
            frac_bits: (!addition.is_exact).then_some(addition.frac_bits),
            is_special: self.adder.class_flags.0[index] & SPECIAL_CLASSES != 0,
            sum,
            last_bit: result_exponent - addition.encoder.kept_bits as i32,
            format,
            result,
        }
    }

    #[inline(always)]
    fn build_term_trace(&self, index: usize, term_index: usize) -> TermTrace {
        let addition = &self.plan.datapath.additions[self.step_index];
        let stored_frac_bits = self.plan.step_options[self.step_index].stored_frac_bits;
        let term = &addition.terms[term_index];
        let stored_term = &self.adder.terms[term_index];
        let significand = stored_term.significand.0[index];
        let exponent = stored_term.exponent.0[index];
        let negative = stored_term.negative.0[index] != 0;
        let alignment_exponent = self.adder.alignment_exponent.0[index];
        let distance = (alignment_exponent - exponent) as u32;

        let truncated_addend = addition
            .truncated_addend
            .filter(|_| term.source == Source::C);
        let aligned_magnitude = if let Some(addend) = truncated_addend {
            T::widen_term(align_addend(
                addend,
                stored_frac_bits,
                significand,
                negative,
                distance,
            ))
        } else {
            let excess_bits = (distance + stored_frac_bits) as i32 - addition.frac_bits as i32;
            let random = self.get_random_word(index, term_index);
            align_term::<T>(addition.rounder, significand, excess_bits, negative, random).magnitude
        };
        let kept_bits = truncated_addend.map_or(addition.frac_bits, |addend| addend.frac_bits);
        let last_bit = alignment_exponent - kept_bits as i32;

        let first_lane = self.block_index * self.plan.unit.block;
        let unpadded_significand = significand.shift_right(stored_frac_bits - term.frac_bits);
        TermTrace {
            source: match term.source {
                Source::Product(position) => Source::Product(first_lane + position),
                source => source,
            },
            value: Dyadic::new(
                negative,
                unpadded_significand,
                exponent - term.frac_bits as i32,
            ),
            exponent: (exponent != ZERO_EXPONENT).then_some(exponent),
            aligned: Dyadic::new(negative, aligned_magnitude, last_bit),
            last_bit,
        }
    }

    #[inline(always)]
    fn get_random_word(&self, index: usize, word_index: usize) -> u32 {
        self.random_rows
            .get(word_index)
            .map_or(0, |row| row.0[index])
    }
}
