//! The signed number type, with a 128-bit mantissa, in which the search for crosses adds terms.

use crate::golden::Dyadic;
use crate::number::{Encoder, Format, Overflow, Round, Word};

/// The bit position to which an addition moves the leading one of its largest term. The higher bits
/// hold two carries, the two spare bits that [`Encoder::encode_scaled`] needs, and the sign.
const LEADING_POSITION: i32 = 122;

/// The number `mantissa * 2^scale`.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct WideValue {
    pub mantissa: i128,
    pub scale: i32,
}

impl WideValue {
    /// Returns the value of a finite encoding. Its `scale` is the exponent of the encoding's LSB.
    #[inline]
    pub fn from_encoding(format: Format, bits: u64) -> Self {
        let magnitude = format.get_magnitude(bits);
        let binade = (magnitude >> format.frac_bits).max(1) - 1;
        let significand = (magnitude - (binade << format.frac_bits)) as i64;
        let is_negative = bits & format.get_sign_bit() != 0;
        Self {
            mantissa: if is_negative {
                -significand
            } else {
                significand
            }
            .into(),
            scale: binade as i32 + format.get_emin() - format.frac_bits as i32,
        }
    }

    /// Returns the finite encoding that rounding with `mode` gives, saturating on overflow.
    #[inline]
    pub fn to_encoding(self, format: Format, mode: Round) -> u64 {
        let encoder = Encoder {
            overflow: Overflow::Saturate,
            ..Encoder::new(format, mode)
        };
        // Rounding is faster on 64 bits, and a sticky bit preserves its result.
        let leading = self
            .mantissa
            .unsigned_abs()
            .extract_leading_bits(u64::BITS - 2);
        encoder
            .encode_scaled(
                self.mantissa < 0,
                leading.bits as u64,
                self.scale + leading.shift_count as i32,
                0,
            )
            .bits
    }

    /// Returns the exponent of the leading one, or `None` for zero.
    #[inline]
    pub fn get_exponent(self) -> Option<i32> {
        self.to_dyadic().get_exponent()
    }

    /// Returns the exponent of the lowest set bit, or `None` for zero.
    #[inline]
    pub fn get_lowest_bit_exponent(self) -> Option<i32> {
        (self.mantissa != 0).then(|| self.scale + self.mantissa.trailing_zeros() as i32)
    }

    #[inline]
    pub fn to_dyadic(self) -> Dyadic {
        let magnitude = self.mantissa.unsigned_abs();
        Dyadic {
            negative: self.mantissa < 0,
            magnitude,
            scale: self.scale,
        }
    }

    /// Returns the value in units of `2^scale`, rounded to odd. Bits that overflow an `i128` are
    /// lost.
    #[inline]
    pub fn to_fixed_point(self, scale: i32) -> i128 {
        let distance = self.scale.abs_diff(scale);
        if self.scale >= scale {
            return self.mantissa.unbounded_shl(distance);
        }
        let is_inexact = self.mantissa != 0 && self.mantissa.trailing_zeros() < distance;
        self.mantissa.unbounded_shr(distance) | i128::from(is_inexact)
    }

    /// Returns the sum of up to four terms. A term that extends more than 122 bits below the
    /// largest term is rounded to odd.
    #[inline]
    pub fn sum_terms(terms: &[Self]) -> Self {
        let Some(exponent) = terms.iter().filter_map(|term| term.get_exponent()).max() else {
            return Self::default();
        };
        let scale = exponent - LEADING_POSITION;
        Self {
            mantissa: terms.iter().map(|term| term.to_fixed_point(scale)).sum(),
            scale,
        }
    }

    #[inline]
    pub fn add_value(self, other: Self) -> Self {
        Self::sum_terms(&[self, other])
    }

    #[inline]
    pub fn subtract_value(self, other: Self) -> Self {
        self.add_value(Self {
            mantissa: -other.mantissa,
            ..other
        })
    }

    /// Returns the exact product of two values from [`Self::from_encoding`].
    #[inline]
    pub fn multiply_by(self, other: Self) -> Self {
        let mantissa = i128::from(self.mantissa as i64) * i128::from(other.mantissa as i64);
        Self {
            mantissa,
            scale: self.scale + other.scale,
        }
    }

    /// Returns the quotient to at least 60 bits, or zero if `divisor` is zero. `divisor` must come
    /// from [`Self::from_encoding`].
    #[inline]
    pub fn divide_by(self, divisor: Self) -> Self {
        let Some(exponent) = self.get_exponent() else {
            return Self::default();
        };
        let Some(divisor_exponent) = divisor.get_exponent() else {
            return Self::default();
        };
        // The scale makes the quotient fit in 64 bits, so that it takes only one hardware division.
        let scale = exponent - 62 - (divisor_exponent - divisor.scale);
        Self {
            mantissa: self.to_fixed_point(scale) / divisor.mantissa,
            scale: scale - divisor.scale,
        }
    }
}
