//! Builds an operand's encoding from a sign, an exponent and a fraction.

use super::Format;

impl Format {
    /// Returns the exponent of the smallest subnormal number.
    #[inline]
    pub const fn get_min_subnormal_exponent(self) -> i32 {
        self.get_emin() - self.frac_bits as i32
    }

    /// Returns the encoding of `±1.fraction * 2^exponent`, where `fraction` has `frac_bits` bits.
    ///
    /// A value below the normal range is truncated to a subnormal number or to zero. An exponent
    /// above the range is reduced to the maximum exponent, and the fraction is preserved as far as
    /// the result stays finite.
    #[inline]
    pub fn encode_clamped(self, is_negative: bool, exponent: i32, fraction: u64) -> u64 {
        self.encode_truncated(is_negative, exponent.min(self.get_emax()), fraction)
    }

    /// Returns the encoding of `±1.fraction * 2^exponent`, where `fraction` has `frac_bits` bits.
    ///
    /// The value is rounded toward zero: below the normal range it is truncated to a subnormal
    /// number or to zero, and above the range it saturates at the largest finite number.
    #[inline]
    pub fn encode_truncated(self, is_negative: bool, exponent: i32, fraction: u64) -> u64 {
        let significand = 1 << self.frac_bits | fraction;
        let magnitude = match exponent.min(self.get_emax() + 1) - self.get_emin() {
            binade_index @ 0.. => ((binade_index as u64) << self.frac_bits) + significand,
            negative_shift => significand >> negative_shift.unsigned_abs().min(63),
        };
        self.pack_fields(is_negative, magnitude.min(self.get_max_magnitude()))
    }
}

#[cfg(test)]
mod tests {
    use itertools::iproduct;

    use crate::number::{Encoder, Format, Overflow, Round};

    #[test]
    fn encode_truncated_matches_saturating_encoder() {
        for name in [
            "fp64",
            "fp32",
            "tf32",
            "fp16",
            "e4m3",
            "e5m2fnuz",
            "e2m1",
            "binary8p1",
        ] {
            let format: Format = name.parse().unwrap();
            let encoder = Encoder {
                overflow: Overflow::Saturate,
                ..Encoder::new(format, Round::Rtz)
            };
            let all_ones = (1 << format.frac_bits) - 1;
            let fractions = [0, 1 & all_ones, all_ones / 3, all_ones];
            for (is_negative, exponent, fraction) in
                iproduct!([false, true], -1200..1200, fractions)
            {
                let significand: u64 = 1 << format.frac_bits | fraction;
                let scale = exponent - format.frac_bits as i32;
                let expected = encoder
                    .encode_scaled(is_negative, significand, scale, 0)
                    .bits;
                let actual = format.encode_truncated(is_negative, exponent, fraction);
                assert_eq!(
                    actual, expected,
                    "{name}: exponent {exponent}, fraction {fraction:#x}"
                );
            }
        }
    }

    #[test]
    fn encode_clamped_preserves_fraction_above_range() {
        assert_eq!(Format::FP16.encode_clamped(false, 99, 0x155), 0x7955);
        assert_eq!(Format::FP16.encode_truncated(false, 99, 0x155), 0x7bff);
    }
}
