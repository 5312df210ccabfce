//! The directed generators for the aligner and the adder: `alignment`, `cancellation`, `order` and
//! `carries`.

use super::builder::{FractionKind, TermSpec, VectorBuilder};
use super::target_sum::{RandomProducts, Residual, Tail};

impl VectorBuilder<'_, '_> {
    /// Returns an alignment distance: mostly within the window, and otherwise at the end of the
    /// window, near a power of two at which a too narrow shift amount wraps around, or very large.
    fn draw_alignment_distance(&mut self) -> i32 {
        let window_bits = self.context.window_bits;
        let inside = self.random.draw_between(0, window_bits + 4);
        let large = self.random.draw_between(0, 300);
        let window_end = window_bits + self.random.draw_between(-3, 3);
        let power_of_two = 16 << self.random.draw_below(5);
        let wrapping = power_of_two + self.random.draw_between(-2, window_bits.min(30));
        let distances = [
            inside, inside, inside, inside, window_end, wrapping, wrapping, large,
        ];
        self.random.choose_from(distances)
    }

    /// Implements `alignment`: one large term, and small terms at a chosen distance below it.
    pub fn generate_alignment(&mut self) {
        let acc_format = self.context.unit.acc_format;
        let distance = self.draw_alignment_distance();
        let is_large_c = self.choose_c();
        let base_exponent = self.draw_base_exponent();
        let is_small_c = !is_large_c
            && self.is_c_free()
            && (self.count_free_lanes() < 2 || self.random.draw_bool());
        let min_small_exponent = if is_small_c {
            acc_format.get_emin()
        } else {
            self.context.min_product_exponent
        };
        let max_large_exponent = if is_large_c {
            acc_format.get_emax()
        } else {
            self.context.max_product_exponent
        };
        let large_exponent = base_exponent
            .max(min_small_exponent + distance)
            .min(max_large_exponent);

        // If the large term is cancelled, every bit of the window is visible in the result.
        let is_cancelled = self.random.draw_bool();
        let large_fraction = if is_cancelled && is_large_c {
            FractionKind::AllZeros
        } else {
            self.draw_fraction_kind()
        };
        let large_term = self.draw_term(large_exponent, large_fraction);
        if is_large_c {
            self.add_term_as_c(large_term);
            if is_cancelled && self.count_free_lanes() > 1 {
                self.add_term_as_product(large_term.to_negated());
            }
        } else {
            let factors = self.draw_factors(large_term);
            self.add_factors(factors);
            if is_cancelled && self.count_free_lanes() > usize::from(!is_small_c) {
                self.prefer_paired_lane();
                self.add_factors(self.negate_product(factors));
            }
        }
        let small_fraction = self.draw_fraction_kind();
        let small_term = self.draw_term(large_exponent - distance, small_fraction);
        if is_small_c {
            return self.add_term_as_c(small_term);
        }
        // Many small terms of one sign add up to a value that is visible in the result.
        for _ in 0..self.draw_lane_count().max(1) {
            self.add_term_as_product(small_term);
        }
    }

    /// Implements `cancellation`: large terms cancel to zero, or to a sum that is a random number
    /// of bits (`depth`) below them.
    pub fn generate_cancellation(&mut self) {
        let exponent = self.draw_base_exponent();
        let lane_count = self.draw_lane_count().max(1);
        let depth = self.random.draw_between(1, self.context.window_bits + 3);
        if self.context.unit.structure.adds_c_late() && self.random.draw_one_in(4) {
            return self.cancel_c_with_carry(exponent, depth);
        }
        let products = RandomProducts::with_random_signs(lane_count, exponent);
        match self.random.draw_below(8) {
            0 => self.solve_for_sum(Residual::from_zero_sum(exponent), products),
            1..=3 => {
                for _ in 0..lane_count.min(self.count_free_lanes() / 2) {
                    self.add_cancelling_pair(exponent);
                }
                if !self.random.draw_one_in(4) {
                    let small_term = self.draw_term(exponent - depth, FractionKind::Pattern);
                    self.add_term(small_term);
                }
            }
            _ => {
                let fraction = self.random.draw_pattern(self.context.unit.out_frac_bits);
                let tail = self.random.choose_from([Tail::Zero, Tail::Random]);
                let residual = self.draw_target_sum(exponent - depth, fraction, tail);
                self.solve_for_sum(residual, products);
            }
        }
    }

    /// Adds two products that cancel exactly, or except for one fraction bit of one factor.
    fn add_cancelling_pair(&mut self, exponent: i32) {
        let format = self.context.factor_formats[0];
        let fraction = self.draw_fraction_kind();
        let term = self.draw_term(exponent, fraction);
        let [first, second] = self.draw_factors(term);
        let flip_mask = if self.random.draw_one_in(4) {
            1 << self.random.draw_below(format.frac_bits as usize) << format.pad_bits
        } else {
            0
        };
        self.add_factors([first, second]);
        self.add_factors(self.negate_product([first ^ flip_mask, second]));
    }

    /// Cancels c with two products of 1.5 * 1.5 whose exponent is two below `c_exponent`. In a unit
    /// that adds c late, this is the only case in which the alignment window of the products
    /// extends below the window of the addition of c.
    fn cancel_c_with_carry(&mut self, c_exponent: i32, depth: i32) {
        let acc_format = self.context.unit.acc_format;
        let term = self.draw_term(c_exponent - 2, FractionKind::AllZeros);
        let formats = self.context.factor_formats;
        let [first_half, second_half] =
            formats.map(|format| 1 << format.frac_bits >> 1 << format.pad_bits);
        let [first, second] = self.draw_factors(term);
        let second = if self.context.is_adder {
            second
        } else {
            second | second_half
        };
        for _ in 0..2 {
            self.add_factors([first | first_half, second]);
        }
        // The products add up to 2 * 1.5 * 1.5 = 1.125 * 2^2, so the fraction of c is 1/8.
        let one_eighth = 1 << acc_format.frac_bits >> 3;
        self.set_c(acc_format.encode_clamped(!term.is_negative, c_exponent, one_eighth));
        let small_term = self.draw_term(c_exponent - depth, FractionKind::AllZeros);
        self.add_term_as_product(small_term);
    }

    /// Implements `order`: two large terms cancel, and all other terms are so small that the result
    /// depends on the order of the additions.
    pub fn generate_order_dependent_sum(&mut self) {
        let acc_format = self.context.unit.acc_format;
        // With two cancelling pairs of terms at the maximum exponent, a partial sum can overflow
        // but the total cannot.
        let can_overflow = self.random.draw_one_in(4);
        let base_exponent = self.draw_base_exponent();
        let max_exponent = self.context.max_product_exponent.min(acc_format.get_emax());
        let large_exponent = if can_overflow {
            max_exponent
        } else {
            base_exponent
        };
        let large_term = self.draw_term(large_exponent, FractionKind::AllZeros);
        let pair_count = if can_overflow { 2 } else { 1 };
        for _ in 0..pair_count {
            self.add_term(large_term);
            self.prefer_paired_lane();
            self.add_term(large_term.to_negated());
        }
        let acc_bits = acc_format.frac_bits as i32;
        let max_depth = self.context.window_bits.max(acc_bits) + 4;
        let depth = self.random.draw_between(acc_bits - 2, max_depth);
        let small_term = self.draw_term(large_exponent - depth, FractionKind::AllZeros);
        let factors = self.draw_factors(small_term);
        for _ in 0..self.count_free_lanes() {
            self.add_factors(factors);
        }
        self.add_term_as_c(small_term);
    }

    /// Implements `carries`: many lanes have the same product, which maximises the sum and its
    /// carry chains.
    pub fn generate_carries(&mut self) {
        let exponent = self.draw_base_exponent();
        let fraction = self.random.choose_from([
            FractionKind::AllOnes,
            FractionKind::AllOnes,
            FractionKind::AllZeros,
            FractionKind::Pattern,
        ]);
        let term = self.draw_term(exponent, fraction);
        let factors = self.draw_factors(term);
        let free_count = self.count_free_lanes();
        let power_of_two = 1
            << self
                .random
                .draw_below(free_count.max(1).ilog2() as usize + 1);
        let lane_counts = [
            free_count,
            free_count,
            free_count.saturating_sub(1),
            power_of_two,
        ];
        for _ in 0..self.random.choose_from(lane_counts) {
            self.add_factors(factors);
        }
        let low_bit_depth = self.random.draw_between(0, self.context.window_bits + 1);
        let c_depth = self.random.draw_between(-2, 1);
        match self.random.draw_below(4) {
            0 => {}
            // A single low bit causes a carry or a borrow through all higher bits.
            1 => {
                let low_bit = self.draw_term(exponent - low_bit_depth, FractionKind::AllZeros);
                self.add_term(low_bit);
            }
            2 => self.add_term_as_c(term),
            _ => self.add_term_as_c(TermSpec {
                exponent: exponent - c_depth,
                fraction: FractionKind::AllOnes,
                ..term
            }),
        }
    }
}
