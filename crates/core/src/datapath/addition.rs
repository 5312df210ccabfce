//! Derives the alignment window and the sum width of one step.

use super::step::{Source, Step, StepOutput, TruncatedAddend, Window};
use super::term::Term;
use crate::number::{Encoder, Round, Rounder};

/// A [`Step`] with all its widths. Even an exact step gets an alignment window here, which is wide
/// enough to give the same rounded result as the exact sum.
#[derive(Clone, Debug)]
pub struct Addition {
    /// The inputs, in the order of the step's sources.
    pub terms: Vec<Term>,
    /// Whether the step is exact, so that the window is derived rather than set by the unit.
    pub is_exact: bool,
    /// The number of bits that are kept below the alignment exponent.
    pub frac_bits: u32,
    /// The rounding of each term to the window.
    pub rounder: Rounder,
    /// The lower bound on the alignment exponent.
    pub min_exponent: Option<i32>,
    /// If the window has a sticky bit, the number of zeros appended to the sum so that the sticky
    /// bit lies below every rounding position.
    pub sticky_padding: Option<u32>,
    /// A term of at least `2^overflow_exponent` counts as infinite. It is `None` if terms do not
    /// overflow in this step.
    pub overflow_exponent: Option<i32>,
    /// Set if `c`, which is then the last term, keeps fewer bits than the window has.
    pub truncated_addend: Option<TruncatedAddend>,
    /// Selects whether and how the sum is rounded.
    pub output: StepOutput,
    /// The format and rounding of the result.
    pub encoder: Encoder,
    /// Whether an exact zero takes its sign as in IEEE 754.
    pub ieee_zero: bool,
}

impl Addition {
    pub(super) fn new(step: &Step, terms: Vec<Term>) -> Self {
        let encoder = step.encoder;
        // Rounding reads these bits below the result's last bit: one for each random bit of a
        // stochastic mode, a guard bit and a sticky bit.
        let is_stochastic = encoder.rounder.mode.is_stochastic();
        let rounding_bits = 2 + if is_stochastic {
            encoder.rounder.random_bits
        } else {
            0
        };
        let result_bits = encoder.kept_bits + rounding_bits;
        let window = step
            .window
            .unwrap_or_else(|| build_exact_window(&terms, step.output, result_bits));

        let is_unrounded_product_sum =
            step.output == StepOutput::Unrounded && matches!(terms[0].source, Source::Product(_));
        let overflow_exponent = encoder.format.get_emax() + 1;
        let can_overflow = is_unrounded_product_sum
            && find_max_exponent(&terms) + terms[0].integer_bits as i32 > overflow_exponent;
        Self {
            terms,
            is_exact: step.window.is_none(),
            frac_bits: window.frac_bits,
            rounder: window.rounder,
            min_exponent: window.min_exponent,
            sticky_padding: window.sticky.then_some(result_bits),
            overflow_exponent: can_overflow.then_some(overflow_exponent),
            truncated_addend: step.truncated_addend,
            output: step.output,
            encoder,
            ieee_zero: step.ieee_zero,
        }
    }

    /// If a later step adds this sum unrounded, returns this step's alignment exponent minus the
    /// exponent that the sum has as a term of the later step. Returns `None` if the sum is rounded.
    #[inline(always)]
    pub fn get_unrounded_exponent_offset(&self) -> Option<i32> {
        match self.output {
            StepOutput::Rounded | StepOutput::Floored(_) => None,
            StepOutput::Unrounded => Some(0),
            StepOutput::Group => self.min_exponent,
        }
    }

    /// Returns the largest number of fraction bits of any term.
    pub fn get_term_frac_bits(&self) -> u32 {
        self.terms
            .iter()
            .map(|term| term.frac_bits)
            .max()
            .unwrap_or(0)
    }

    /// Returns the largest number of integer bits of any term.
    pub fn get_term_integer_bits(&self) -> u32 {
        self.terms
            .iter()
            .map(|term| term.integer_bits)
            .max()
            .unwrap_or(0)
    }

    /// Returns the number of integer bits of the sum's magnitude, which includes the carries.
    pub fn get_sum_integer_bits(&self) -> u32 {
        self.get_term_integer_bits() + self.terms.len().ilog2() + 1
    }

    /// Returns the width of the sum's magnitude, including the padding for a sticky bit.
    pub fn get_sum_bits(&self) -> u32 {
        self.get_sum_integer_bits() + self.frac_bits + self.sticky_padding.unwrap_or(0)
    }
}

/// Returns an upper bound on the exponent of every term. It is at least 0.
fn find_max_exponent(terms: &[Term]) -> i32 {
    terms.iter().map(|term| term.max_exponent).fold(0, i32::max)
}

/// Returns the number of fraction bits with which alignment discards no bit of any term.
fn compute_lossless_frac_bits(terms: &[Term]) -> u32 {
    let min_lsb_exponent = terms
        .iter()
        .map(|term| term.min_lsb_exponent)
        .fold(0, i32::min);
    find_max_exponent(terms).abs_diff(min_lsb_exponent)
}

/// Returns a window whose sum rounds to `result_bits` fraction bits as the exact sum does.
fn build_exact_window(terms: &[Term], output: StepOutput, result_bits: u32) -> Window {
    let lossless_window = Window {
        frac_bits: compute_lossless_frac_bits(terms),
        rounder: Round::Rtz.into(),
        min_exponent: None,
        sticky: false,
    };
    match terms {
        // `min_exponent` is at least every term's exponent, so the alignment exponent is constant
        // and the sum is in fixed point.
        _ if output == StepOutput::Group => Window {
            min_exponent: Some(find_max_exponent(terms)),
            ..lossless_window
        },
        [term] => Window {
            frac_bits: term.frac_bits,
            ..lossless_window
        },
        // The term with the larger exponent loses no bits, and is at least one unit in its last
        // place. The other term loses bits only if it is less than half of that unit. The sum is
        // then at most one binade below the larger term, so rounding the lost bits to odd preserves
        // the result.
        [first, second] => {
            let integer_bits = first.integer_bits.max(second.integer_bits);
            let cancellation_bits = first.frac_bits + second.frac_bits + integer_bits + 1;
            let rounding_bits = first.frac_bits.max(second.frac_bits) + 1 + result_bits;
            let frac_bits = cancellation_bits.max(rounding_bits);
            Window {
                frac_bits,
                rounder: Round::Rto.into(),
                ..lossless_window
            }
        }
        _ => lossless_window,
    }
}
