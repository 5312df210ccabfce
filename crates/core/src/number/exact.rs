//! An exact accumulator for values and products of any formats.

use super::encode::{Encoder, Rounded};
use super::format::Format;
use super::round::Round;

const DIGIT_BITS: u32 = 32;
/// The exponent of the lowest digit, which is below the product of the two smallest fp64 values.
const MIN_SCALE: i32 = -2176;
/// The digits cover the product of the two largest fp64 values, with room for carries.
const DIGIT_COUNT: usize = 136;

/// An exact sum of up to 2^28 values and products of any formats.
///
/// ```
/// # use dotcheck_core as dotcheck;
/// use dotcheck::number::{ExactSum, Format};
///
/// let mut sum = ExactSum::default();
/// for value in [1e300, 1e-300, -1e300] {
///     sum.add(Format::FP64, f64::to_bits(value));
/// }
/// assert_eq!(sum.to_f64(), 1e-300);
/// ```
#[derive(Clone, Debug)]
pub struct ExactSum {
    /// The sum in base 2^32, lowest digit first. Each digit accumulates its own carries in its
    /// upper bits, so adding a term changes only the digits that it overlaps.
    digits: [i64; DIGIT_COUNT],
    /// Only the digits in `start_index..end_index` can be nonzero.
    start_index: usize,
    end_index: usize,
    /// The sum of the infinite and NaN terms, or zero if there are none.
    non_finite_sum: f64,
}

impl Default for ExactSum {
    fn default() -> Self {
        Self {
            digits: [0; DIGIT_COUNT],
            start_index: DIGIT_COUNT,
            end_index: 0,
            non_finite_sum: 0.0,
        }
    }
}

impl ExactSum {
    /// Resets the sum to zero, in time proportional to the exponent range of the terms.
    pub fn clear(&mut self) {
        self.digits[self.start_index.min(self.end_index)..self.end_index].fill(0);
        self.start_index = DIGIT_COUNT;
        self.end_index = 0;
        self.non_finite_sum = 0.0;
    }

    /// Adds an encoded value.
    #[inline]
    pub fn add(&mut self, format: Format, bits: u64) {
        self.add_product(format, bits, Format::FP16, Format::FP16.encode_one());
    }

    /// Subtracts an encoded value.
    #[inline]
    pub fn subtract(&mut self, format: Format, bits: u64) {
        let minus_one = Format::FP16.encode_one() | Format::FP16.get_sign_bit();
        self.add_product(format, bits, Format::FP16, minus_one);
    }

    /// Adds the product of `a`, which is an encoding of `a_format`, and `b`, which is one of
    /// `b_format`.
    #[inline(always)]
    pub fn add_product(&mut self, a_format: Format, a: u64, b_format: Format, b: u64) {
        let a_value = a_format.unpack_fields(a);
        let b_value = b_format.unpack_fields(b);
        if a_value.nan | a_value.infinite | b_value.nan | b_value.infinite {
            self.non_finite_sum += a_format.to_f64(a) * b_format.to_f64(b);
            return;
        }
        let scale =
            a_value.exponent + b_value.exponent - (a_format.frac_bits + b_format.frac_bits) as i32;
        let product = u128::from(a_value.significand) * u128::from(b_value.significand);
        self.add_scaled(a_value.negative != b_value.negative, product as u64, scale);
        self.add_scaled(
            a_value.negative != b_value.negative,
            (product >> 64) as u64,
            scale + 64,
        );
    }

    #[inline(always)]
    fn add_scaled(&mut self, negative: bool, magnitude: u64, scale: i32) {
        if magnitude == 0 {
            return;
        }
        let position = (scale - MIN_SCALE) as u32;
        let first_index = (position / DIGIT_BITS) as usize;
        let shifted = u128::from(magnitude) << (position % DIGIT_BITS);
        // A shifted 64-bit magnitude overlaps at most 3 digits.
        let sign = 1 - 2 * i64::from(negative);
        for (index, digit) in (0..).zip(&mut self.digits[first_index..first_index + 3]) {
            *digit += sign * i64::from((shifted >> (index * DIGIT_BITS)) as u32);
        }
        self.start_index = self.start_index.min(first_index);
        self.end_index = self.end_index.max(first_index + 3);
    }

    /// Rounds the sum once with `encoder`. An exact zero is +0.
    pub fn round_to_format(&self, encoder: &Encoder, random: u32) -> Rounded {
        if self.non_finite_sum != 0.0 {
            return encoder.encode_f64(self.non_finite_sum, random);
        }
        let digits = &self.digits[self.start_index.min(self.end_index)..self.end_index];
        let negative = digits
            .iter()
            .fold(0, |carry, digit| (carry + digit) >> DIGIT_BITS)
            < 0;
        // Carries propagate from the lowest digit up. `window` holds the four most recent digits,
        // and is copied to `leading_bits` at each nonzero digit. The last copy has at least 97
        // significant bits.
        let mut window = 0u128;
        let mut has_lower_bits = false;
        let mut carry = 0i64;
        let mut leading_bits = 0u128;
        let mut scale = 0;
        let mut sticky = false;
        for (index, digit) in (self.start_index as i32..).zip(digits.iter().chain(&[0])) {
            carry += if negative { -digit } else { *digit };
            has_lower_bits |= window as u32 != 0;
            window = window >> DIGIT_BITS | u128::from(carry as u32) << (3 * DIGIT_BITS);
            if carry as u32 != 0 {
                leading_bits = window;
                scale = MIN_SCALE + (index - 3) * DIGIT_BITS as i32;
                sticky = has_lower_bits;
            }
            carry >>= DIGIT_BITS;
        }
        // The encoder requires the top two bits to be clear.
        encoder.encode_scaled(
            negative,
            leading_bits >> 2 | u128::from(sticky || leading_bits & 3 != 0),
            scale + 2,
            random,
        )
    }

    /// Returns the sum, rounded to the nearest `f64`.
    pub fn to_f64(&self) -> f64 {
        f64::from_bits(
            self.round_to_format(&Encoder::new(Format::FP64, Round::Rne), 0)
                .bits,
        )
    }
}
