//! Converts, decodes and multiplies operands. All code here is branch-free on operand values.

use super::simd_array::SimdArray;
use crate::datapath::InputConversion;
use crate::number::{Format, Unpacked, Word, build_fp16_table};
use crate::unit::Normalize;

/// An [`InputConversion`] in executable form.
pub(super) enum Converter {
    Identity,
    /// Zeros and subnormals of this format become +0.
    FlushToPositiveZero(Format),
    /// +0 becomes this encoding of -0.
    NegateZero(u64),
    /// The encoding is an index into this table.
    LookUp(Box<[u16; 256]>),
}

impl Converter {
    pub fn new(conversion: Option<InputConversion>) -> Self {
        match conversion {
            None => Self::Identity,
            Some(InputConversion::FlushToPositiveZero(format)) => Self::FlushToPositiveZero(format),
            Some(InputConversion::NegateZero(format)) => Self::NegateZero(format.get_sign_bit()),
            Some(InputConversion::WidenToFp16(format)) => {
                let table = build_fp16_table(format).expect("`validate_keys` checks the format");
                Self::LookUp(table.into())
            }
        }
    }

    #[inline(always)]
    pub fn convert_codes<W: Word>(&self, codes: &mut SimdArray<W>) {
        match self {
            Self::Identity => {}
            Self::FlushToPositiveZero(format) => flush_to_positive_zero(*format, codes),
            Self::NegateZero(negative_zero) => {
                for code in &mut codes.0 {
                    *code = if code.is_zero() {
                        W::from_u64(*negative_zero)
                    } else {
                        *code
                    };
                }
            }
            Self::LookUp(table) => {
                for code in &mut codes.0 {
                    *code = W::from_u64(table[usize::from(code.as_u64() as u8)].into());
                }
            }
        }
    }
}

#[inline(always)]
fn flush_to_positive_zero<W: Word>(format: Format, codes: &mut SimdArray<W>) {
    for code in &mut codes.0 {
        let value = format.unpack_fields(*code);
        let is_below_normal =
            value.significand.shift_right(format.frac_bits).is_zero() & !value.nan;
        *code = if is_below_normal {
            W::from_u64(0)
        } else {
            *code
        };
    }
}

/// The optional operations in decoding the operands of an addition. Tensor cores need none of them.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct DecodeOptions {
    pub flush_subnormals: bool,
    pub normalize: Normalize,
    /// Whether a and b differ in format, or have a conversion.
    pub has_mixed_factors: bool,
    /// Whether to record all class flags, which `adder.rs` defines. Those other than NaN and
    /// infinity are needed only for the exception flags and for the sign of a zero result.
    pub records_all_classes: bool,
}

impl DecodeOptions {
    pub const NONE: Self = Self {
        flush_subnormals: false,
        normalize: Normalize::No,
        has_mixed_factors: false,
        records_all_classes: false,
    };
}

/// The value of one term of one vector.
pub(super) struct TermValue<W> {
    pub value: Unpacked<W>,
    pub is_infinity_times_zero: bool,
}

impl<W: Word> TermValue<W> {
    /// Returns a term that is a single operand rather than a product.
    #[inline(always)]
    pub fn from_operand<C: Word>(operand: Unpacked<C>) -> Self {
        let Unpacked {
            negative,
            exponent,
            significand,
            infinite,
            nan,
            signalling,
        } = operand;
        let significand = W::from_u64(significand.as_u64());
        Self {
            value: Unpacked {
                negative,
                exponent,
                significand,
                infinite,
                nan,
                signalling,
            },
            is_infinity_times_zero: false,
        }
    }

    /// Returns the exact product of `a` and `b`, which has `frac_bits` fraction bits.
    #[inline(always)]
    pub fn from_product<C: Word>(
        a: Unpacked<C>,
        b: Unpacked<C>,
        frac_bits: u32,
        normalize: Normalize,
    ) -> Self {
        let mut significand = W::from_product(a.significand.as_u64(), b.significand.as_u64());
        let mut exponent = a.exponent.wrapping_add(b.exponent);
        if normalize != Normalize::No {
            // The leading one is moved to bit `frac_bits`. Under `Carry` the shift is at most 1, so
            // the product of a subnormal factor is not fully normalised.
            let min_length = if normalize == Normalize::Carry {
                frac_bits
            } else {
                0
            };
            let shift = (frac_bits + 1).wrapping_sub(significand.get_bit_length().max(min_length));
            significand = significand.shift_left(shift);
            exponent = exponent.wrapping_add(1).wrapping_sub(shift as i32);
        }
        let infinite = a.infinite | b.infinite;
        let value = Unpacked {
            negative: a.negative != b.negative,
            exponent,
            significand,
            infinite,
            nan: a.nan | b.nan,
            signalling: a.signalling | b.signalling,
        };
        Self {
            value,
            is_infinity_times_zero: infinite & significand.is_zero(),
        }
    }
}

/// Unpacks an encoding. With `flush_subnormals`, a subnormal becomes a zero of the same sign.
#[inline(always)]
pub(super) fn decode_operand<W: Word>(
    format: Format,
    bits: W,
    flush_subnormals: bool,
) -> Unpacked<W> {
    let value = format.unpack_fields(bits);
    let is_flushed = flush_subnormals & (value.significand < W::from_u64(1 << format.frac_bits));
    Unpacked {
        significand: if is_flushed {
            W::from_u64(0)
        } else {
            value.significand
        },
        ..value
    }
}
