//! Classifies an encoding as zero, subnormal, normal, infinity or NaN.

use serde::{Deserialize, Serialize};

use super::format::Format;
use super::word::Word;

/// The class of a floating-point value, regardless of its sign.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, strum::Display,
)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum FloatClass {
    /// +0 or -0.
    Zero,
    /// A nonzero value whose exponent field is zero.
    Subnormal,
    /// A finite value whose exponent field is not zero.
    Normal,
    /// Positive or negative infinity.
    Infinity,
    /// A quiet or signalling NaN.
    #[strum(to_string = "NaN")]
    Nan,
}

impl Format {
    /// Returns the class of an encoding. The code is branch-free, so a loop over it vectorises.
    #[inline(always)]
    pub fn classify<W: Word>(self, bits: W) -> FloatClass {
        let value = self.unpack_fields(bits);
        let has_hidden_bit = !value.significand.shift_right(self.frac_bits).is_zero();
        let class = if has_hidden_bit {
            FloatClass::Normal
        } else {
            FloatClass::Subnormal
        };
        let class = if value.significand.is_zero() {
            FloatClass::Zero
        } else {
            class
        };
        let class = if value.infinite {
            FloatClass::Infinity
        } else {
            class
        };
        if value.nan { FloatClass::Nan } else { class }
    }
}

#[cfg(test)]
mod tests {
    use std::num::FpCategory;

    use super::*;

    #[test]
    fn fp16_classes_match_half_crate() {
        for bits in 0..=u16::MAX {
            let expected = match half::f16::from_bits(bits).classify() {
                FpCategory::Zero => FloatClass::Zero,
                FpCategory::Subnormal => FloatClass::Subnormal,
                FpCategory::Normal => FloatClass::Normal,
                FpCategory::Infinite => FloatClass::Infinity,
                FpCategory::Nan => FloatClass::Nan,
            };
            assert_eq!(
                Format::FP16.classify(u32::from(bits)),
                expected,
                "{bits:#x}"
            );
        }
    }

    #[test]
    fn classification_follows_non_ieee_special_encodings() {
        for (name, bits, expected) in [
            ("e4m3fnuz", 0x80u64, FloatClass::Nan),
            ("e4m3", 0x78, FloatClass::Normal),
            ("binary8p4", 0x7f, FloatClass::Infinity),
            ("tf32", 0x1fff, FloatClass::Zero),
        ] {
            assert_eq!(
                name.parse::<Format>().unwrap().classify(bits),
                expected,
                "{name}"
            );
        }
    }
}
