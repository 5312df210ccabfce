//! The axes of the cross: operand class, rounding case, binade change and result range.
//!
//! The variant names of the enums that implement `Display` are part of the stored coverage bin
//! names.

use strum::{Display, EnumCount, VariantArray};

use crate::golden::Dyadic;
use crate::number::Format;

/// The class of a finite operand's magnitude.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Display, EnumCount, VariantArray)]
#[strum(serialize_all = "snake_case")]
pub(in crate::stimulus) enum OperandClass {
    Zero,
    LeastSubnormal,
    Subnormal,
    LeastNormal,
    Normal,
    Largest,
}

impl OperandClass {
    /// Returns the class of the finite encoding `bits`.
    #[inline]
    pub fn classify(format: Format, bits: u64) -> Self {
        let magnitude = format.get_magnitude(bits);
        let min_normal = 1 << format.frac_bits;
        match magnitude {
            0 => Self::Zero,
            _ if magnitude == format.get_max_magnitude() => Self::Largest,
            _ if magnitude > min_normal => Self::Normal,
            _ if magnitude == min_normal => Self::LeastNormal,
            1 => Self::LeastSubnormal,
            _ => Self::Subnormal,
        }
    }
}

/// The part of a sum below the LSB of the result, in ULPs. In a variant named `Just...`, the
/// remainder differs from 0, 1/2 or 1 by a single set bit.
#[derive(Clone, Copy, Debug, PartialEq, Eq, EnumCount)]
pub(in crate::stimulus) enum Remainder {
    Zero,
    JustAboveZero,
    BelowHalf,
    JustBelowHalf,
    Half,
    JustAboveHalf,
    AboveHalf,
    JustBelowOne,
}

/// The class of the significand that remains when a sum is truncated to the result's precision.
#[derive(Clone, Copy, Debug, PartialEq, Eq, EnumCount)]
pub(in crate::stimulus) enum KeptBits {
    Even,
    Odd,
    /// Every fraction bit is clear, so that any borrow leaves the binade.
    AllZeros,
    /// Every fraction bit is set, so that rounding up leaves the binade.
    AllOnes,
}

/// The exponent of a sum relative to the exponent of its largest term.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Display, EnumCount, VariantArray)]
#[strum(serialize_all = "snake_case")]
pub(in crate::stimulus) enum BinadeChange {
    /// The sum is at least two binades lower.
    Cancels,
    DropsOne,
    Stays,
    /// The sum is at least one binade higher.
    Carries,
}

/// The position of a sum's exponent within the range of the result's format.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Display, EnumCount, VariantArray)]
#[strum(serialize_all = "snake_case")]
pub(in crate::stimulus) enum ResultRange {
    Subnormal,
    /// The binade of the smallest normal number.
    LeastNormal,
    Interior,
    /// The binade of the largest finite number, or the next binade, which overflows.
    AtOverflow,
}

/// The coordinates of a nonzero sum on every axis except the operand classes. They do not depend on
/// the rounding mode.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(in crate::stimulus) struct SumCase {
    pub remainder: Remainder,
    pub kept_bits: KeptBits,
    pub binade_change: BinadeChange,
    pub range: ResultRange,
}

impl SumCase {
    /// Classifies `sum`, which is rounded to `kept_bit_count` fraction bits of `format`. Returns
    /// `None` for zero, and for a sum more than one binade beyond the largest number.
    #[inline]
    pub fn classify(
        sum: Dyadic,
        largest_term_exponent: i32,
        format: Format,
        kept_bit_count: u32,
    ) -> Option<Self> {
        let exponent = sum.get_exponent()?;
        let range = match exponent {
            _ if exponent > format.get_emax() + 1 => return None,
            _ if exponent >= format.get_emax() => ResultRange::AtOverflow,
            _ if exponent > format.get_emin() => ResultRange::Interior,
            _ if exponent == format.get_emin() => ResultRange::LeastNormal,
            _ => ResultRange::Subnormal,
        };
        let binade_change = match exponent - largest_term_exponent {
            ..-1 => BinadeChange::Cancels,
            -1 => BinadeChange::DropsOne,
            0 => BinadeChange::Stays,
            1.. => BinadeChange::Carries,
        };
        let lsb_exponent = exponent.max(format.get_emin()) - kept_bit_count as i32;
        let SplitSum {
            significand,
            remainder,
        } = split_at_bit(sum, lsb_exponent);
        let fraction_mask = (1 << kept_bit_count) - 1;
        let kept_bits = match significand & fraction_mask {
            0 if significand & 1 == 0 => KeptBits::AllZeros,
            fraction if fraction == fraction_mask && significand & 1 == 1 => KeptBits::AllOnes,
            _ if significand & 1 == 1 => KeptBits::Odd,
            _ => KeptBits::Even,
        };
        Some(Self {
            remainder,
            kept_bits,
            binade_change,
            range,
        })
    }
}

/// The two parts of a sum that is split at its least significant retained bit.
struct SplitSum {
    /// The retained bits, as an integer.
    significand: u64,
    /// The class of the lower bits.
    remainder: Remainder,
}

/// Splits `sum` at the bit of weight `2^lsb_exponent`.
#[inline]
fn split_at_bit(sum: Dyadic, lsb_exponent: i32) -> SplitSum {
    const HALF: u128 = 1 << 127;
    let dropped_bit_count = lsb_exponent - sum.scale;
    if dropped_bit_count <= 0 {
        return SplitSum {
            significand: (sum.magnitude << -dropped_bit_count) as u64,
            remainder: Remainder::Zero,
        };
    }
    let significand = sum.magnitude.unbounded_shr(dropped_bit_count as u32) as u64;
    // `fraction` holds the dropped bits in units of 2^-128 ULP. With more than 128 dropped bits,
    // the class depends only on whether the sum has a single set bit.
    let fraction = match dropped_bit_count {
        ..=128 => sum.magnitude << (128 - dropped_bit_count),
        _ if sum.magnitude.is_power_of_two() => {
            return SplitSum {
                significand: 0,
                remainder: Remainder::JustAboveZero,
            };
        }
        _ => {
            return SplitSum {
                significand: 0,
                remainder: Remainder::BelowHalf,
            };
        }
    };
    let is_next_to_half = fraction.abs_diff(HALF).is_power_of_two();
    let remainder = match fraction {
        0 => Remainder::Zero,
        HALF => Remainder::Half,
        1..HALF if is_next_to_half => Remainder::JustBelowHalf,
        1..HALF if fraction.is_power_of_two() => Remainder::JustAboveZero,
        1..HALF => Remainder::BelowHalf,
        _ if is_next_to_half => Remainder::JustAboveHalf,
        _ if fraction.wrapping_neg().is_power_of_two() => Remainder::JustBelowOne,
        _ => Remainder::AboveHalf,
    };
    SplitSum {
        significand,
        remainder,
    }
}
