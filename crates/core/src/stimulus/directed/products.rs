//! The directed generators for the multipliers: `integers`, `patterns` and `products`.

use super::builder::{FractionKind, TermSpec, VectorBuilder};
use super::target_sum::{RandomProducts, Residual};
use crate::number::Format;

impl VectorBuilder<'_, '_> {
    /// Returns an integer with a magnitude from 1 to 15. Its sign is random if `is_negative` is
    /// `None`.
    fn draw_small_integer(&mut self, format: Format, is_negative: Option<bool>) -> u64 {
        let exponent = self.random.draw_bits(2) as u32;
        let fraction = self.random.draw_bits(exponent) << format.frac_bits >> exponent;
        let is_negative = is_negative.unwrap_or_else(|| self.random.draw_bool());
        format.encode_clamped(is_negative, exponent as i32, fraction)
    }

    /// Implements `integers`: every operand is a small integer, so the sum is exact.
    pub fn generate_integers(&mut self) {
        let are_negative = self
            .random
            .choose_from([Some(true), Some(false), None, None]);
        let [first_format, second_format] = self.context.factor_formats;
        for _ in 0..self.draw_lane_count().max(1) {
            let first = self.draw_small_integer(first_format, are_negative);
            let second = self.draw_small_integer(second_format, Some(false));
            self.add_factors([first, second]);
        }
        let c = self.draw_small_integer(self.context.unit.acc_format, are_negative);
        self.set_c(c);
    }

    /// Implements `patterns`: c and several products have similar exponents, and fractions from
    /// `RandomBits::draw_pattern`.
    pub fn generate_patterns(&mut self) {
        let max_exponent = self.draw_base_exponent();
        let max_depth = self
            .random
            .choose_from([0, 2, 8, self.context.window_bits + 2]);
        let are_negative = self
            .random
            .choose_from([None, None, Some(false), Some(true)]);
        let draw_pattern_term = |builder: &mut Self| TermSpec {
            is_negative: are_negative.unwrap_or_else(|| builder.random.draw_bool()),
            exponent: max_exponent - builder.random.draw_between(0, max_depth),
            fraction: FractionKind::Pattern,
        };
        let c_term = draw_pattern_term(self);
        self.add_term_as_c(c_term);
        for _ in 0..self.draw_lane_count().max(2).min(self.count_free_lanes()) {
            let term = draw_pattern_term(self);
            self.add_term_as_product(term);
        }
    }

    /// Implements `products`: the high or the low bits of one product are observable in the result.
    pub fn generate_single_product(&mut self) {
        if self.random.draw_bool() {
            let factors = self.draw_finite_factors();
            return self.add_factors(factors);
        }
        // The other terms cancel the product's high bits, so its low bits form the result.
        let exponent = self.draw_base_exponent();
        let products = RandomProducts::with_random_signs(1, exponent);
        self.solve_for_sum(Residual::from_zero_sum(exponent), products);
    }
}
