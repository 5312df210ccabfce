//! Aligns, adds and rounds the terms of one addition for a group of vectors.
//!
//! No loop over the group branches on an operand, so the compiler vectorises each one.
//! Vectorisation also requires that the loops index arrays and read their settings by value.

use super::operands::TermValue;
use super::simd_array::SimdArray;
use super::word_types::WordTypes;
use crate::batch::{GROUP_SIZE, Row};
use crate::datapath::Addition;
use crate::number::{Encoder, Flags, Round, Rounded, Rounder, Unpacked, Word};
use crate::unit::Unit;

/// The exponent of a zero term. It is low enough never to set the alignment exponent, and high
/// enough that differences from it do not overflow.
pub(super) const ZERO_EXPONENT: i32 = -(1 << 20);

// The class flags of an addition, which record the kinds of value among its terms. Each flag is set
// if at least one term has that property. `LOST_BITS` means that alignment discarded a nonzero bit
// of a term.
pub(super) const NAN: u32 = 1;
pub(super) const PLUS_INFINITY: u32 = 2;
pub(super) const MINUS_INFINITY: u32 = 4;
const SIGNALLING: u32 = 8;
pub(super) const INFINITY_TIMES_ZERO: u32 = 16;
const POSITIVE: u32 = 32;
const NEGATIVE: u32 = 64;
pub(super) const LOST_BITS: u32 = 128;

/// Returns `flag` if `condition` holds, and 0 otherwise.
#[inline(always)]
pub(super) fn select_flag(flag: u32, condition: bool) -> u32 {
    if condition { flag } else { 0 }
}

/// One term of every vector of a group, before alignment.
#[derive(Clone)]
pub(super) struct UnalignedTerm<W> {
    pub significand: SimdArray<W>,
    pub exponent: SimdArray<i32>,
    pub negative: SimdArray<u32>,
}

impl<W: Word> Default for UnalignedTerm<W> {
    fn default() -> Self {
        Self {
            significand: SimdArray::from_scalar(W::from_u64(0)),
            exponent: SimdArray::from_scalar(0),
            negative: SimdArray::from_scalar(0),
        }
    }
}

/// One term of one vector, after alignment.
pub(super) struct AlignedTerm<W> {
    /// The magnitude, in units of the window's last bit.
    pub magnitude: W,
    pub has_lost_bits: bool,
}

/// The sum of one vector, whose absolute value is `magnitude * 2^scale`.
pub(super) struct ScaledSum<W> {
    pub negative: bool,
    pub magnitude: W,
    pub scale: i32,
}

/// The settings that turn a sum into a result. Loops take this by value, because the compiler does
/// not vectorise a loop that reads its settings through a reference.
#[derive(Clone, Copy)]
pub(super) struct RoundingConfig {
    pub encoder: Encoder,
    frac_bits: u32,
    /// The number of zeros appended to the sum, or 0 if the window has no sticky bit.
    sticky_padding: u32,
    ieee_zero: bool,
    invalid_beside_nan: bool,
}

impl RoundingConfig {
    #[inline(always)]
    pub fn new(addition: &Addition, unit: &Unit) -> Self {
        Self {
            encoder: addition.encoder,
            frac_bits: addition.frac_bits,
            sticky_padding: addition.sticky_padding.unwrap_or(0),
            ieee_zero: addition.ieee_zero,
            invalid_beside_nan: unit.invalid_beside_nan,
        }
    }
}

/// Aligns a term whose last bit is `excess_bits` positions below the window's last bit.
/// `excess_bits` can be negative only if `T::IS_VECTORISED` is false.
#[inline(always)]
pub(super) fn align_term<T: WordTypes>(
    rounder: Rounder,
    significand: T::Term,
    excess_bits: i32,
    negative: bool,
    random: u32,
) -> AlignedTerm<T::Sum> {
    if !T::IS_VECTORISED && excess_bits <= 0 {
        let magnitude = T::widen_term(significand).shift_left(excess_bits.unsigned_abs());
        return AlignedTerm {
            magnitude,
            has_lost_bits: false,
        };
    }
    let lost_bits =
        significand & T::Term::make_low_mask((excess_bits as u32).min(T::Term::BITS - 1));
    let rounded = rounder.shift_and_round(significand, excess_bits as u32, negative, random);
    AlignedTerm {
        magnitude: T::widen_term(rounded),
        has_lost_bits: !lost_bits.is_zero(),
    }
}

/// The state of one addition for a group of vectors.
pub(super) struct Adder<T: WordTypes> {
    pub terms: Vec<UnalignedTerm<T::Term>>,
    pub alignment_exponent: SimdArray<i32>,
    pub class_flags: SimdArray<u32>,
    /// The sum in two's complement, in units of the window's last bit.
    pub sum: SimdArray<T::Sum>,
}

impl<T: WordTypes> Adder<T> {
    pub fn new(max_term_count: usize) -> Self {
        Self {
            terms: vec![UnalignedTerm::default(); max_term_count],
            alignment_exponent: SimdArray::from_scalar(0),
            class_flags: SimdArray::from_scalar(0),
            sum: SimdArray::from_scalar(T::Sum::from_u64(0)),
        }
    }

    /// Stores a term shifted left by `padding`, and updates the alignment exponent and the class
    /// flags. `compute_term` returns the term of the vector with the given index.
    #[inline(always)]
    pub fn store_term(
        &mut self,
        term_index: usize,
        padding: u32,
        records_all_classes: bool,
        compute_term: impl Fn(usize) -> TermValue<T::Term>,
    ) {
        let term = &mut self.terms[term_index];
        let mut alignment_exponent = self.alignment_exponent;
        let mut class_flags = self.class_flags;
        for index in 0..GROUP_SIZE {
            let TermValue {
                value,
                is_infinity_times_zero,
            } = compute_term(index);
            let Unpacked {
                negative,
                exponent,
                significand,
                infinite,
                nan,
                signalling,
            } = value;
            let exponent = if significand.is_zero() {
                ZERO_EXPONENT
            } else {
                exponent
            };
            term.significand.0[index] = significand.shift_left(padding);
            term.exponent.0[index] = exponent;
            term.negative.0[index] = negative.into();
            alignment_exponent.0[index] = alignment_exponent.0[index].max(exponent);
            let infinity_flag = select_flag(
                if negative {
                    MINUS_INFINITY
                } else {
                    PLUS_INFINITY
                },
                infinite,
            );
            class_flags.0[index] |= if records_all_classes {
                select_flag(NAN, nan)
                    | select_flag(infinity_flag, !nan & !is_infinity_times_zero)
                    | select_flag(SIGNALLING, signalling)
                    | select_flag(INFINITY_TIMES_ZERO, is_infinity_times_zero & !nan)
                    | if negative { NEGATIVE } else { POSITIVE }
            } else {
                if nan | is_infinity_times_zero {
                    NAN
                } else {
                    infinity_flag
                }
            };
        }
        self.alignment_exponent = alignment_exponent;
        self.class_flags = class_flags;
    }

    /// Aligns and adds the stored terms, except for a truncated addend. `random_rows` has one row
    /// for each term if alignment is stochastic.
    ///
    /// The common rounding modes are passed as constants, so the compiler specialises the loop for
    /// each.
    #[inline(always)]
    pub fn sum_terms(&mut self, addition: &Addition, stored_frac_bits: u32, random_rows: &[Row]) {
        macro_rules! sum_with_rounder {
            ($rounder:expr, $records_loss:expr) => {
                self.align_and_add(
                    addition,
                    stored_frac_bits,
                    $rounder,
                    $records_loss,
                    random_rows,
                )
            };
        }
        match (addition.rounder.mode, addition.sticky_padding) {
            (Round::Rtz, None) => sum_with_rounder!(Round::Rtz.into(), false),
            (Round::Rne, None) if T::IS_VECTORISED => sum_with_rounder!(Round::Rne.into(), false),
            (Round::Rdn, None) if T::IS_VECTORISED => sum_with_rounder!(Round::Rdn.into(), false),
            (Round::Rup, None) if T::IS_VECTORISED => sum_with_rounder!(Round::Rup.into(), false),
            (Round::Rto, None) => sum_with_rounder!(Round::Rto.into(), false),
            _ => sum_with_rounder!(addition.rounder, true),
        }
    }

    #[inline(always)]
    fn align_and_add(
        &mut self,
        addition: &Addition,
        stored_frac_bits: u32,
        rounder: Rounder,
        records_loss: bool,
        random_rows: &[Row],
    ) {
        let bits_below_window = stored_frac_bits.wrapping_sub(addition.frac_bits);
        let alignment_exponent = self.alignment_exponent;
        let mut class_flags = self.class_flags;
        let mut sum = SimdArray::from_scalar(T::Sum::from_u64(0));
        let term_count = addition.terms.len() - usize::from(addition.truncated_addend.is_some());
        for (term_index, term) in self.terms[..term_count].iter().enumerate() {
            let random = random_rows.get(term_index).unwrap_or(&Row([0; GROUP_SIZE]));
            for index in 0..GROUP_SIZE {
                let significand = term.significand.0[index];
                let negative = term.negative.0[index] != 0;
                if !T::IS_VECTORISED && significand.is_zero() {
                    continue;
                }
                let distance = alignment_exponent.0[index].wrapping_sub(term.exponent.0[index]);
                let excess_bits = (distance as u32).wrapping_add(bits_below_window) as i32;
                let AlignedTerm {
                    magnitude,
                    has_lost_bits,
                } = align_term::<T>(rounder, significand, excess_bits, negative, random.0[index]);
                sum.0[index] = if negative {
                    sum.0[index].wrapping_sub(magnitude)
                } else {
                    sum.0[index].wrapping_add(magnitude)
                };
                class_flags.0[index] |= select_flag(LOST_BITS, records_loss & has_lost_bits);
            }
        }
        self.sum = sum;
        self.class_flags = class_flags;
    }

    /// Returns the absolute value of one vector's sum.
    #[inline(always)]
    pub fn get_sum_magnitude(&self, index: usize) -> T::Sum {
        let sum = self.sum.0[index];
        if sum.is_sign_bit_set() {
            T::Sum::from_u64(0).wrapping_sub(sum)
        } else {
            sum
        }
    }

    /// Returns the input of one vector's final rounding, including its sticky bit.
    #[inline(always)]
    pub fn get_scaled_sum(&self, config: RoundingConfig, index: usize) -> ScaledSum<T::Sum> {
        let negative = self.sum.0[index].is_sign_bit_set();
        let magnitude = self.get_sum_magnitude(index);
        let padding = config.sticky_padding;
        let sticky =
            (padding > 0) & (self.class_flags.0[index] & LOST_BITS != 0) & !magnitude.is_zero();
        let scale =
            self.alignment_exponent.0[index].wrapping_sub((config.frac_bits + padding) as i32);
        if !T::IS_VECTORISED && padding == 0 {
            return ScaledSum {
                negative,
                magnitude,
                scale,
            };
        }
        let magnitude = magnitude.shift_left(padding) | T::Sum::from_u64(sticky.into());
        ScaledSum {
            negative,
            magnitude,
            scale,
        }
    }

    /// Rounds one vector's sum, or returns its infinity or NaN.
    #[inline(always)]
    pub fn round_sum(&self, config: RoundingConfig, index: usize, random: u32) -> Rounded {
        let encoder = config.encoder;
        let class_flags = self.class_flags.0[index];
        let has_flag = |flags: u32| class_flags & flags != 0;

        let ScaledSum {
            negative,
            magnitude,
            scale,
        } = self.get_scaled_sum(config, index);
        let is_zero;
        let rounded = if !T::IS_VECTORISED && magnitude.get_bit_length() == 0 {
            is_zero = true;
            Rounded {
                bits: 0,
                flags: Flags::empty(),
            }
        } else if T::Sum::BITS > u128::BITS {
            // `encode_scaled` requires the top two bits to be clear.
            let leading = magnitude.extract_leading_bits(u128::BITS - 2);
            is_zero = leading.bits == 0;
            let scale = scale.wrapping_add(leading.shift_count as i32);
            encoder.encode_scaled(negative, leading.bits, scale, random)
        } else {
            is_zero = magnitude.is_zero();
            encoder.encode_scaled(negative, magnitude, scale, random)
        };
        let is_zero_negative = config.ieee_zero
            & has_flag(NEGATIVE)
            & (!has_flag(POSITIVE) | (encoder.rounder.mode == Round::Rdn));
        let finite_bits = if is_zero {
            encoder.format.pack_fields(is_zero_negative, 0)
        } else {
            rounded.bits
        };

        let is_undefined =
            has_flag(INFINITY_TIMES_ZERO) | (has_flag(PLUS_INFINITY) & has_flag(MINUS_INFINITY));
        let is_nan = has_flag(NAN) | is_undefined;
        let is_infinite = has_flag(PLUS_INFINITY | MINUS_INFINITY);
        let special_bits = if is_nan {
            encoder.format.encode_nan()
        } else {
            encoder.encode_infinity(has_flag(MINUS_INFINITY))
        };
        let is_invalid =
            has_flag(SIGNALLING) | (is_undefined & (config.invalid_beside_nan | !has_flag(NAN)));
        let has_sticky_bit = has_flag(LOST_BITS) & (config.sticky_padding > 0);
        Rounded {
            bits: if is_nan | is_infinite {
                special_bits
            } else {
                finite_bits
            },
            flags: if is_nan | is_infinite {
                Flags::INVALID.keep_if(is_invalid)
            } else {
                rounded.flags | Flags::INEXACT.keep_if(has_sticky_bit)
            },
        }
    }
}
