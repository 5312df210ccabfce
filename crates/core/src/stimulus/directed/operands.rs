//! Draws single operands of a given class, for use by several directed generators.

use super::builder::{Factors, FractionKind, VectorBuilder};
use crate::number::Format;

impl VectorBuilder<'_, '_> {
    pub fn draw_fraction_kind(&mut self) -> FractionKind {
        self.random.choose_from([
            FractionKind::AllZeros,
            FractionKind::AllOnes,
            FractionKind::Short,
            FractionKind::Pattern,
            FractionKind::Pattern,
            FractionKind::Uniform,
        ])
    }

    /// Returns the exponent of the leading one of a subnormal number.
    pub fn draw_subnormal_exponent(&mut self, format: Format) -> i32 {
        format.get_emin() - self.random.draw_between(1, format.frac_bits as i32)
    }

    /// Returns an encoding with `exponent`, a random sign and a fraction from
    /// `RandomBits::draw_pattern`.
    pub fn draw_number(&mut self, format: Format, exponent: i32) -> u64 {
        let is_negative = self.random.draw_bool();
        let fraction = self.random.draw_pattern(format.frac_bits);
        format.encode_clamped(is_negative, exponent, fraction)
    }

    /// Returns a finite encoding. In half of the calls its exponent is uniform over the normal range.
    /// Otherwise the exponent is 0, `emin`, `emax` or that of a subnormal number.
    pub fn draw_finite(&mut self, format: Format) -> u64 {
        let emin = format.get_emin();
        let emax = format.get_emax();
        let uniform = self.random.draw_between(emin, emax);
        let subnormal = self.draw_subnormal_exponent(format);
        let exponents = [uniform, uniform, uniform, uniform, 0, emax, emin, subnormal];
        let exponent = self.random.choose_from(exponents);
        self.draw_number(format, exponent)
    }

    pub fn draw_finite_factors(&mut self) -> Factors {
        self.context
            .factor_formats
            .map(|format| self.draw_finite(format))
    }

    /// Returns a zero with a random sign.
    pub fn draw_zero(&mut self, format: Format) -> u64 {
        format.pack_fields(self.random.draw_bool(), 0)
    }

    /// Returns a NaN with a random sign, often with a single payload bit. For a format without NaN,
    /// returns the largest finite number.
    pub fn draw_nan(&mut self, format: Format) -> u64 {
        if !format.has_negative_zero() {
            return format.encode_nan();
        }
        let single_bit = 1 << self.random.draw_below(format.frac_bits as usize);
        let pattern = self.random.draw_pattern(format.frac_bits);
        let payload = self
            .random
            .choose_from([1, single_bit, single_bit, pattern.max(1)]);
        let magnitude = format
            .get_magnitude_mask()
            .min(format.get_max_magnitude() + 1 + payload);
        format.pack_fields(self.random.draw_bool(), magnitude)
    }

    /// Returns an infinity, a NaN or the largest finite number.
    pub fn draw_special(&mut self, format: Format) -> u64 {
        let is_negative = self.random.draw_bool();
        let nan = self.draw_nan(format);
        let infinity = format.encode_infinity(is_negative);
        let max_finite = format.pack_fields(is_negative, format.get_max_magnitude());
        self.random
            .choose_from([infinity, infinity, infinity, nan, nan, max_finite])
    }

    /// Returns a second factor that is zero, subnormal, from `draw_finite` or from `draw_special`,
    /// with equal probability. For a unit without multipliers it is always 1.0.
    pub fn draw_second_factor(&mut self) -> u64 {
        let format = self.context.factor_formats[1];
        let is_negative = self.random.draw_bool();
        match self.random.draw_below(4) {
            _ if self.context.is_adder => format.encode_one(),
            0 => format.pack_fields(is_negative, 0),
            1 => format.pack_fields(
                is_negative,
                self.random.draw_pattern(format.frac_bits).max(1),
            ),
            2 => self.draw_finite(format),
            _ => self.draw_special(format),
        }
    }

    /// Adds `lane_count` products of zero with zero or with a finite number. `are_negative` sets the
    /// sign of all of them, and `None` gives random signs.
    pub fn add_zero_products(&mut self, lane_count: usize, are_negative: Option<bool>) {
        let [first_format, second_format] = self.context.factor_formats;
        for _ in 0..lane_count {
            let is_second_zero = self.random.draw_one_in(4);
            let second = if self.context.is_adder {
                second_format.encode_one()
            } else if is_second_zero {
                self.draw_zero(second_format)
            } else {
                self.draw_finite(second_format)
            };
            let is_negative = are_negative.unwrap_or_else(|| self.random.draw_bool());
            let is_second_negative = second & second_format.get_sign_bit() != 0;
            let first = first_format.pack_fields(is_negative != is_second_negative, 0);
            self.add_factors([first, second]);
        }
    }
}
