//! Rounds a value and encodes it in a format, with IEEE 754 exception flags.

use itertools::Itertools;
use serde::{Deserialize, Serialize};
use strum::{Display, EnumString, VariantNames};

use super::format::Format;
use super::round::{Round, Rounder};
use super::word::Word;

/// The result of an overflow.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Display, EnumString, VariantNames)]
#[strum(serialize_all = "snake_case")]
pub enum Overflow {
    /// Infinity in every rounding mode, as on tensor cores.
    Infinity,
    /// Infinity, or the largest finite value if the mode rounds toward zero, as in IEEE 754.
    Ieee,
    /// The largest finite value. It also replaces an infinite result.
    Saturate,
}

/// Selects when tininess is detected for the underflow flag.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Display, EnumString, VariantNames)]
#[strum(serialize_all = "snake_case")]
pub enum Tininess {
    /// The exact value is below the smallest normal value, as on Arm.
    Before,
    /// The value is below the smallest normal value after rounding with an unbounded exponent, as
    /// on RISC-V and x86.
    After,
}

bitflags::bitflags! {
    /// IEEE exception flags, at the positions of RISC-V's `fflags` and of TestFloat.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
    pub struct Flags: u8 {
        /// The result is not the exact value.
        const INEXACT = 1;
        /// The result is tiny and inexact.
        const UNDERFLOW = 2;
        /// The rounded value is beyond the largest finite number.
        const OVERFLOW = 4;
        /// Division by zero, which a dot product never raises.
        const DIVIDE_BY_ZERO = 8;
        /// The operation has a signalling NaN, infinity times zero, or infinities of both signs.
        const INVALID = 16;
    }
}

impl Flags {
    /// Returns these flags if `condition` holds, and no flags otherwise.
    #[inline(always)]
    pub fn keep_if(self, condition: bool) -> Self {
        if condition { self } else { Self::empty() }
    }
}

/// An encoded result, and the exception flags that computing it raised.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[must_use]
pub struct Rounded {
    /// The encoded result.
    pub bits: u64,
    /// The exception flags.
    pub flags: Flags,
}

/// A format, with all the settings for rounding to it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Encoder {
    /// The format of the results.
    pub format: Format,
    /// The rounding mode.
    pub rounder: Rounder,
    /// The number of fraction bits that are kept, at most that of the format. Lower bits are zero.
    pub kept_bits: u32,
    /// The result of an overflow.
    pub overflow: Overflow,
    /// Whether a result that is subnormal after rounding becomes zero.
    pub flush_subnormals: bool,
    /// Whether a result that rounded to zero keeps its sign.
    pub signed_zero: bool,
    /// The detection of tininess for the underflow flag.
    pub tininess: Tininess,
}

impl Encoder {
    /// Creates an encoder that follows IEEE 754.
    pub fn new(format: Format, rounder: impl Into<Rounder>) -> Self {
        Self {
            format,
            rounder: rounder.into(),
            kept_bits: format.frac_bits,
            overflow: Overflow::Ieee,
            flush_subnormals: false,
            signed_zero: true,
            tininess: Tininess::After,
        }
    }

    /// Rounds `magnitude * 2^scale`. The code is branch-free on the operands. The top two bits of
    /// `magnitude` must be clear, and `W` must be wider than the format's significand.
    #[inline(always)]
    pub fn encode_scaled<W: Word>(
        &self,
        negative: bool,
        magnitude: W,
        scale: i32,
        random: u32,
    ) -> Rounded {
        let Self {
            format,
            rounder,
            kept_bits,
            ..
        } = *self;
        let leading_exponent = scale
            .wrapping_add(magnitude.get_bit_length() as i32)
            .wrapping_sub(1);
        let exponent = if magnitude.is_zero() {
            format.get_emin()
        } else {
            leading_exponent.max(format.get_emin())
        };
        let excess_bits = exponent.wrapping_sub(kept_bits as i32).wrapping_sub(scale);
        let dropped_bits = excess_bits.max(0) as u32;
        let padding_bits = excess_bits.min(0).unsigned_abs();
        let significand = magnitude
            .shift_right(dropped_bits.min(W::BITS - 1))
            .as_u64()
            .shift_left(padding_bits.min(63));
        // The hidden bit adds one to the exponent field, and so does a carry out of the fraction.
        let exponent_offset =
            (exponent.wrapping_sub(format.get_emin()) as u64).min(1 << format.exp_bits);
        let truncated = exponent_offset
            .shift_left(kept_bits)
            .wrapping_add(significand);
        let should_increment = rounder.should_increment(
            magnitude,
            dropped_bits,
            negative,
            truncated & 1 == 1,
            random,
        );
        let rounded = truncated
            .wrapping_add(should_increment.into())
            .shift_left(format.frac_bits - kept_bits);

        let has_overflowed = rounded > format.get_max_magnitude();
        let is_flushed = self.flush_subnormals & (rounded != 0) & (rounded < 1 << format.frac_bits);
        let fields = if is_flushed { 0 } else { rounded };
        let has_sign = negative & ((fields != 0) | self.signed_zero);
        let finite_bits = format.pack_fields(has_sign, fields);
        let bits = if has_overflowed {
            self.encode_overflow(negative)
        } else {
            finite_bits
        };

        // With an unbounded exponent, the binade below the smallest normal keeps one more bit.
        let unbounded_dropped_bits = dropped_bits.saturating_sub(1);
        let is_all_ones = magnitude
            .shift_right(unbounded_dropped_bits.min(W::BITS - 1))
            .as_u64()
            == u64::make_low_mask(kept_bits + 1);
        let rounds_to_normal = is_all_ones
            & (dropped_bits > 0)
            & rounder.should_increment(magnitude, unbounded_dropped_bits, negative, true, random);
        let is_tiny = (leading_exponent < format.get_emin())
            & !(rounds_to_normal & (self.tininess == Tininess::After));
        let is_inexact = !(magnitude & W::make_low_mask(dropped_bits.min(W::BITS - 1))).is_zero();
        let flags = Flags::INEXACT.keep_if(is_inexact | has_overflowed | is_flushed)
            | Flags::UNDERFLOW.keep_if((is_tiny & is_inexact) | is_flushed)
            | Flags::OVERFLOW.keep_if(has_overflowed);
        Rounded { bits, flags }
    }

    /// Rounds an `f64` once. A NaN becomes [`Format::encode_nan`].
    #[inline(always)]
    pub fn encode_f64(&self, value: f64, random: u32) -> Rounded {
        let unpacked = Format::FP64.unpack_fields(value.to_bits());
        let finite_result = self.encode_scaled(
            unpacked.negative,
            unpacked.significand,
            unpacked.exponent.wrapping_sub(52),
            random,
        );
        let special_bits = if unpacked.nan {
            self.format.encode_nan()
        } else {
            self.encode_infinity(unpacked.negative)
        };
        if unpacked.nan | unpacked.infinite {
            Rounded {
                bits: special_bits,
                flags: Flags::empty(),
            }
        } else {
            finite_result
        }
    }

    /// Returns the encoding of an infinite result under this encoder's overflow rule.
    #[inline(always)]
    pub fn encode_infinity(&self, negative: bool) -> u64 {
        if self.overflow == Overflow::Saturate {
            self.encode_max_finite(negative)
        } else {
            self.format.encode_infinity(negative)
        }
    }

    #[inline(always)]
    fn encode_overflow(&self, negative: bool) -> u64 {
        let mode = self.rounder.mode;
        let rounds_toward_zero =
            (mode == Round::Rtz) | (mode == Round::Rto) | mode.rounds_away_from_zero(!negative);
        if rounds_toward_zero & (self.overflow == Overflow::Ieee) {
            self.encode_max_finite(negative)
        } else {
            self.encode_infinity(negative)
        }
    }

    #[inline(always)]
    fn encode_max_finite(&self, negative: bool) -> u64 {
        let unused_bits = self.format.frac_bits - self.kept_bits;
        self.format.pack_fields(
            negative,
            self.format.get_max_magnitude() >> unused_bits << unused_bits,
        )
    }
}

/// Prints the names of the raised flags, or `none`.
impl std::fmt::Display for Flags {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        if self.iter_names().next().is_none() {
            return f.write_str("none");
        }
        let names = self.iter_names().map(|(name, _)| name.to_lowercase());
        write!(f, "{}", names.format(", "))
    }
}
