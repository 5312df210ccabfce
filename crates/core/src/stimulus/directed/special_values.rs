//! The directed generators for special operand classes: `zeros`, `subnormals` and `specials`.

use super::builder::{FractionKind, TermSpec, VectorBuilder};
use super::target_sum::Tail;

impl VectorBuilder<'_, '_> {
    /// Implements `zeros`: nearly all products are zero, often with the same sign, which tests the
    /// sign of a zero result and that zero products do not affect the alignment.
    pub fn generate_zeros(&mut self) {
        let format = self.context.unit.acc_format;
        let are_negative = self
            .random
            .choose_from([Some(true), Some(true), Some(false), None]);
        match self.random.draw_below(4) {
            // One zero has the opposite sign.
            0 => self.add_zero_products(1, are_negative.map(|is_negative| !is_negative)),
            // One product underflows to zero, or nearly does.
            1 => {
                let depth = self.random.draw_between(-1, 6);
                let exponent = format.get_min_subnormal_exponent() - depth;
                let tiny_term = self.draw_term(exponent, FractionKind::Pattern);
                self.add_term_as_product(tiny_term);
            }
            _ => {}
        }
        self.add_zero_products(self.count_free_lanes(), are_negative);

        let zero = self.draw_zero(format);
        let finite = self.draw_finite(format);
        // A small c whose LSB is set loses that bit if a zero product raises the alignment exponent.
        let is_negative = self.random.draw_bool();
        let exponent = self.random.draw_between(format.get_emin() - 2, 0);
        let odd_fraction =
            self.random.draw_bits(format.frac_bits) | u64::from(format.frac_bits > 0);
        let small_odd = format.encode_clamped(is_negative, exponent, odd_fraction);
        let c = self.random.choose_from([zero, zero, finite, small_odd]);
        self.set_c(c);
    }

    /// Implements `subnormals`: either the sum is subnormal, or up to three factors are.
    pub fn generate_subnormals(&mut self) {
        let [first_format, second_format] = self.context.factor_formats;
        let acc_format = self.context.unit.acc_format;
        if self.random.draw_one_in(3) {
            let exponent = self.draw_subnormal_exponent(acc_format);
            let fraction = self.random.draw_pattern(self.context.unit.out_frac_bits);
            return self.build_sum(exponent, fraction, Tail::Random);
        }
        let first_exponent = self.draw_subnormal_exponent(first_format);
        let finite = self.draw_finite(second_format);
        let second = if self.context.is_adder {
            second_format.encode_one()
        } else {
            finite
        };
        for _ in 0..self.draw_lane_count().clamp(1, 3) {
            let first = self.draw_number(first_format, first_exponent);
            self.add_factors([first, second]);
        }

        // One more term is added. It has the magnitude of those products but different factors, or it
        // is so small that aligning to their unnormalised exponent may discard it.
        let second_exponent = second_format.unpack_fields(second).exponent;
        let product_exponent = first_exponent + second_exponent + self.context.scale_exponent;
        let depth = self.random.draw_between(0, self.context.window_bits);
        let fraction = self.draw_fraction_kind();
        let exponent = product_exponent - self.random.choose_from([0, depth]);
        let subnormal_c_exponent = self.draw_subnormal_exponent(acc_format);
        let term = self.draw_term(exponent, fraction);
        match self.random.draw_below(4) {
            0 => {}
            1 => self.add_term_as_c(TermSpec {
                exponent: subnormal_c_exponent,
                ..term
            }),
            _ => self.add_term(term),
        }
    }

    /// Adds the product of an infinity and any factor that is neither zero nor NaN.
    fn add_infinite_product(&mut self, is_negative: bool) {
        let [first_format, second_format] = self.context.factor_formats;
        let mut second = self.draw_second_factor();
        if second_format.is_nan(second) || second_format.get_magnitude(second) == 0 {
            second = second_format.encode_one();
        }
        let is_second_negative = second & second_format.get_sign_bit() != 0;
        self.add_factors([
            first_format.encode_infinity(is_negative != is_second_negative),
            second,
        ]);
    }

    /// Adds exactly two infinite terms with opposite signs, so that only this pair can produce the
    /// NaN.
    fn add_opposite_infinities(&mut self, is_first_negative: bool) {
        let is_second_c = self.choose_c();
        self.add_infinite_product(is_first_negative);
        self.prefer_paired_lane();
        if is_second_c {
            self.set_c(
                self.context
                    .unit
                    .acc_format
                    .encode_infinity(!is_first_negative),
            );
        } else {
            self.add_infinite_product(!is_first_negative);
        }
    }

    /// Adds infinity times zero, either alone or with a NaN that must not mask the invalid operation.
    fn add_infinity_times_zero(&mut self, is_negative: bool) {
        let [first_format, second_format] = self.context.factor_formats;
        let zero = self.draw_zero(second_format);
        self.add_factors([first_format.encode_infinity(is_negative), zero]);
        match self.random.draw_below(4) {
            0 => self.set_c(self.context.unit.acc_format.encode_nan()),
            1 => self.add_factors([first_format.encode_nan(), second_format.encode_one()]),
            _ => {}
        }
    }

    /// Adds one term with an infinity, a NaN or the largest finite number.
    fn add_special_term(&mut self) {
        if self.choose_c() {
            let c = self.draw_special(self.context.unit.acc_format);
            return self.set_c(c);
        }
        let [first_format, second_format] = self.context.factor_formats;
        let zero = self.draw_zero(second_format);
        let any_class = self.draw_second_factor();
        let first = self.draw_special(first_format);
        let second = self.random.choose_from([zero, any_class, any_class]);
        self.add_factors([first, second]);
    }

    /// Implements `specials`: some terms are NaN or infinite. In half of the vectors, random finite
    /// terms are added to them.
    pub fn generate_specials(&mut self) {
        let is_negative = self.random.draw_bool();
        match self.random.draw_below(8) {
            // If all infinities have the same sign, a wrong sign or a spurious NaN in any one lane
            // changes the result.
            0 => {
                for _ in 0..self.draw_lane_count().max(1) {
                    self.add_infinite_product(is_negative);
                }
            }
            1 => self.add_opposite_infinities(is_negative),
            // With two NaNs, the result is NaN even if the design ignores one of them. Each lane
            // therefore needs vectors in which only that lane has a NaN.
            2 | 3 => {
                let nan = self.draw_nan(self.context.factor_formats[0]);
                let second = self.draw_second_factor();
                self.add_factors([nan, second]);
            }
            4 if !self.context.is_adder => self.add_infinity_times_zero(is_negative),
            _ => {
                for _ in 0..self.random.choose_from([1, 1, 2, 2, 3]) {
                    self.add_special_term();
                }
            }
        }
        if self.random.draw_bool() {
            for _ in 0..self.draw_lane_count() {
                let factors = self.draw_finite_factors();
                self.add_factors(factors);
            }
            let c = self.draw_finite(self.context.unit.acc_format);
            self.set_c(c);
        }
    }
}
