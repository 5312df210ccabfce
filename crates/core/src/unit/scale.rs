//! The formats of block scales. Consecutive lanes of a share one scale, and so do the same lanes of
//! b.

use std::ops::RangeInclusive;

use strum::{Display, EnumString, VariantNames};

use crate::error::{Result, parse_enum};
use crate::number::{Format, Unpacked, strip_module_prefix};

/// The format of a block scale. Each scale is [`Scale::BITS`] bits wide.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Display, EnumString, VariantNames)]
#[strum(serialize_all = "snake_case")]
pub enum Scale {
    /// The MX scale, whose value is `2^(code - 127)`. 0xff is NaN.
    #[strum(to_string = "ue8m0", serialize = "e8m0")]
    Ue8m0,
    /// The NVFP4 scale, which is e4m3 without a sign. The top bit is 0 in a valid scale, and the
    /// models ignore it.
    Ue4m3,
}

impl Scale {
    /// The width of an encoding.
    pub const BITS: u32 = 8;

    /// Parses a lower-case name: either dotcheck's, or that of the type in which ml_dtypes and
    /// PyTorch store such scales.
    pub(super) fn parse_name(name: &str) -> Result<Self> {
        match strip_module_prefix(name) {
            "float8_e8m0fnu" | "e8m0fnu" => Ok(Self::Ue8m0),
            "float8_e4m3fn" | "e4m3fn" => Ok(Self::Ue4m3),
            _ => parse_enum("scale format", name),
        }
    }

    /// Returns the number of low bits that hold the value. It is 7 for `ue4m3`, which the PTX ISA
    /// pads with a zero top bit.
    pub fn get_value_bits(self) -> u32 {
        self.encode_nan().count_ones()
    }

    /// Returns the width of the fraction field.
    #[inline(always)]
    pub fn get_frac_bits(self) -> u32 {
        if self == Self::Ue8m0 {
            0
        } else {
            Format::E4M3.frac_bits
        }
    }

    /// Returns the range of the exponents of normal scales.
    pub fn get_exponent_range(self) -> RangeInclusive<i32> {
        self.unpack_fields(0).exponent..=self.unpack_fields(self.encode_nan() as u32 - 1).exponent
    }

    /// Returns the encoding of 1.0.
    pub fn encode_one(self) -> u64 {
        if self == Self::Ue8m0 {
            127
        } else {
            Format::E4M3.encode_one()
        }
    }

    /// Returns the encoding of `2^exponent`, with the exponent clamped to the normal range.
    pub fn encode_power_of_two(self, exponent: i32) -> u64 {
        let exponent = exponent.clamp(
            *self.get_exponent_range().start(),
            *self.get_exponent_range().end(),
        );
        self.encode_one()
            .wrapping_add_signed(i64::from(exponent) << self.get_frac_bits())
    }

    /// Returns the encoding of NaN, in which all value bits are set. Subtracting 1 from it gives
    /// the encoding of the largest scale.
    #[inline(always)]
    pub fn encode_nan(self) -> u64 {
        if self == Self::Ue8m0 {
            0xff
        } else {
            Format::E4M3.encode_nan()
        }
    }

    /// Decodes an encoding. No branch depends on `bits`.
    #[inline(always)]
    pub fn unpack_fields(self, bits: u32) -> Unpacked<u32> {
        let e4m3_value = Format::E4M3.unpack_fields(bits & 0x7f);
        if self == Self::Ue4m3 {
            return e4m3_value;
        }
        let exponent = (bits as i32).wrapping_sub(127);
        Unpacked {
            exponent,
            significand: 1,
            nan: bits == 0xff,
            ..e4m3_value
        }
    }

    /// Returns the exact value of an encoding.
    pub fn to_f64(self, bits: u64) -> f64 {
        let Unpacked {
            nan,
            significand,
            exponent,
            ..
        } = self.unpack_fields(bits as u32);
        let value = f64::from(significand) * 2f64.powi(exponent - self.get_frac_bits() as i32);
        if nan { f64::NAN } else { value }
    }
}
