//! Mutates a candidate, which is c and the factors of a few products. A mutation aims to change one
//! axis of the cross (operand class, rounding case, binade change or result range), and often
//! leaves the other axes unchanged.

use super::candidate::{Candidate, FusedAdder};
use super::wide_value::WideValue;
use crate::number::{Format, Round};

use crate::stimulus::random_bits::RandomBits;
use crate::unit::Operands;

/// The number of bits of a target sum below the LSB of the result.
const REMAINDER_BITS: i32 = 62;

/// The divisors that are tried when a product is split into two factors. The list includes 31, the
/// smallest divisor of 2^25 - 1, which is an all-ones fp32 significand followed by a half-ULP bit:
/// a rounding tie.
const SMALL_PRIMES: [i64; 11] = [3, 5, 7, 11, 13, 17, 19, 23, 29, 31, 37];

/// Identifies one operand of a candidate.
#[derive(Clone, Copy)]
struct OperandId {
    /// The index of the product. The index `FusedAdder::product_count` identifies c.
    term_index: usize,
    /// The factor of the product: 0 for a and 1 for b.
    factor_index: usize,
}

impl OperandId {
    fn to_other_factor(self) -> Self {
        Self {
            factor_index: 1 - self.factor_index,
            ..self
        }
    }
}

/// A candidate that is being mutated.
pub(super) struct Mutator<'a> {
    adder: &'a FusedAdder,
    random: &'a mut RandomBits,
    pub candidate: Candidate,
}

impl<'a> Mutator<'a> {
    pub fn new(adder: &'a FusedAdder, random: &'a mut RandomBits, candidate: Candidate) -> Self {
        Self {
            adder,
            random,
            candidate,
        }
    }

    /// Returns the candidate after one random mutation.
    pub fn apply_random_mutation(mut self) -> Candidate {
        let operand_id = self.choose_operand();
        match self.random.draw_below(18) {
            0..6 => self.replace_operand(operand_id),
            6..9 => self.solve_for_sum(operand_id),
            9..11 => self.solve_for_remainder(operand_id),
            11..13 => self.move_to_range_limit(),
            13 => self.move_to_binade_top(),
            14 if self.adder.spare_lane_count > 0 => self.change_repeat_count(),
            _ => self.step_operand(operand_id),
        }
        self.candidate
    }

    fn choose_operand(&mut self) -> OperandId {
        let product_count = self.adder.product_count;
        let is_c = self.adder.operands != Operands::Ab && self.random.draw_one_in(3);
        let term_index = if is_c {
            product_count
        } else {
            self.random.draw_below(product_count)
        };
        OperandId {
            term_index,
            factor_index: self.choose_factor_index(),
        }
    }

    fn choose_factor_index(&mut self) -> usize {
        usize::from(self.adder.operands != Operands::Ac && self.random.draw_bool())
    }

    /// Returns whether a term is a product whose factors can both vary.
    fn has_two_factors(&self, term_index: usize) -> bool {
        term_index < self.adder.product_count && self.adder.operands != Operands::Ac
    }

    fn get_format(&self, operand_id: OperandId) -> Format {
        if operand_id.term_index == self.adder.product_count {
            return self.adder.acc_format;
        }
        self.adder.factor_formats[operand_id.factor_index]
    }

    fn get_operand_mut(&mut self, operand_id: OperandId) -> &mut u64 {
        if operand_id.term_index == self.adder.product_count {
            return &mut self.candidate.c;
        }
        &mut self.candidate.products[operand_id.term_index][operand_id.factor_index]
    }

    fn get_value(&mut self, operand_id: OperandId) -> WideValue {
        WideValue::from_encoding(
            self.get_format(operand_id),
            *self.get_operand_mut(operand_id),
        )
    }

    fn set_value(&mut self, operand_id: OperandId, value: WideValue, mode: Round) {
        *self.get_operand_mut(operand_id) = value.to_encoding(self.get_format(operand_id), mode);
    }

    /// Returns the coefficient of an operand in the sum: the other factor times the number of lanes
    /// that hold the product, or 1 for c.
    fn get_multiplier(&mut self, operand_id: OperandId) -> WideValue {
        if operand_id.term_index == self.adder.product_count {
            return WideValue {
                mantissa: 1,
                scale: 0,
            };
        }
        let other_factor = self.get_value(operand_id.to_other_factor());
        self.candidate
            .apply_repeats(operand_id.term_index, other_factor)
    }

    /// Sets the operand in `operand_id` so that its term is as near to `term` as its format allows.
    fn set_term(&mut self, operand_id: OperandId, term: WideValue) {
        let mode = self
            .random
            .choose_from([Round::Rne, Round::Rne, Round::Rup, Round::Rdn]);
        let value = term.divide_by(self.get_multiplier(operand_id));
        self.set_value(operand_id, value, mode);
    }

    fn get_sum(&self) -> WideValue {
        self.adder.add_other_terms(&self.candidate, usize::MAX)
    }

    /// Returns a fraction from [`RandomBits::draw_pattern`], or one in which only the 1 to 6 leading
    /// bits can be set, as in a small odd integer.
    fn draw_fraction(&mut self, format: Format) -> u64 {
        if self.random.draw_one_in(4) {
            let bit_count = self.random.draw_between(1, 6) as u32;
            return self.random.draw_bits(bit_count) << format.frac_bits >> bit_count;
        }
        self.random.draw_pattern(format.frac_bits)
    }

    /// Returns an encoding with a random sign. All operand classes are about equally likely.
    fn draw_operand(&mut self, format: Format) -> u64 {
        let fraction = self.draw_fraction(format);
        let exponent = self
            .random
            .draw_between(format.get_emin(), format.get_emax());
        let normal = format.encode_clamped(false, exponent, fraction);
        let magnitude = self.random.choose_from([
            0,
            1,
            fraction,
            fraction | 1,
            1 << format.frac_bits,
            format.get_magnitude(normal),
            format.get_magnitude(normal),
            format.get_max_magnitude(),
        ]);
        format.pack_fields(
            self.random.draw_bool(),
            magnitude.min(format.get_max_magnitude()),
        )
    }

    /// Replaces an operand with one of a random class. Usually another operand then compensates for
    /// the change.
    fn replace_operand(&mut self, operand_id: OperandId) {
        let old_term = self.adder.get_term(&self.candidate, operand_id.term_index);
        let old_sum = self.get_sum();
        *self.get_operand_mut(operand_id) = self.draw_operand(self.get_format(operand_id));
        let has_other_factor = self.has_two_factors(operand_id.term_index);
        let other_factor = operand_id.to_other_factor();
        match self.random.draw_below(8) {
            0..4 if has_other_factor => self.set_term(other_factor, old_term),
            4 if has_other_factor => self.solve_for_sum(other_factor),
            0 | 1 | 5 => self.restore_sum(old_sum),
            2 | 3 | 6 => {
                let other_operand_id = self.choose_operand();
                self.solve_for_sum(other_operand_id);
            }
            _ => {}
        }
    }

    /// Returns an exponent for the sum that is at or near a limit of the result's range.
    fn draw_limit_exponent(&mut self) -> i32 {
        let format = self.adder.acc_format;
        let subnormal =
            format.get_emin() - self.random.draw_between(1, format.frac_bits as i32 + 2);
        let above_min_normal =
            format.get_emin() + self.random.draw_between(2, format.frac_bits as i32 + 2);
        self.random.choose_from([
            subnormal,
            format.get_emin() - 1,
            format.get_emin(),
            format.get_emin(),
            format.get_emin() + 1,
            above_min_normal,
            format.get_emax(),
            format.get_emax() + 1,
        ])
    }

    /// Returns a remainder in units of `2^-REMAINDER_BITS` ULP. It is zero or half a ULP, often
    /// plus or minus one bit. That bit is often `depth` positions below the LSB of the result.
    fn draw_remainder(&mut self, depth: i32) -> i128 {
        let half_ulp = 1 << (REMAINDER_BITS - 1);
        let uniform_depth = self.random.draw_between(2, depth.max(4));
        let depth = self.random.choose_from([depth, depth, uniform_depth, 3]);
        let bit = 1 << (REMAINDER_BITS - depth.clamp(2, REMAINDER_BITS));
        self.random.choose_from([
            0,
            half_ulp,
            half_ulp,
            half_ulp,
            half_ulp + bit,
            half_ulp - bit,
            bit,
            -bit,
        ])
    }

    /// Returns a new exponent for the sum. It is near a limit of the result's range, equal to the
    /// exponent of `old_sum`, or near the exponent of `other_terms`.
    fn draw_sum_exponent(&mut self, old_sum: WideValue, other_terms: WideValue) -> i32 {
        let limit_exponent = self.draw_limit_exponent();
        let old_exponent = old_sum.get_exponent().unwrap_or(limit_exponent);
        let other_exponent = other_terms.get_exponent().unwrap_or(limit_exponent);
        let distance = self
            .random
            .draw_between(2, self.adder.kept_bit_count as i32 + 3);
        self.random.choose_from([
            limit_exponent,
            old_exponent,
            old_exponent,
            old_exponent,
            other_exponent - distance,
            other_exponent - 2,
            other_exponent - 1,
            other_exponent,
            other_exponent + 1,
            other_exponent + distance,
        ])
    }

    /// Draws an exponent and a bit pattern for the sum, and sets one operand to approach that sum.
    fn solve_for_sum(&mut self, operand_id: OperandId) {
        let other_terms = self
            .adder
            .add_other_terms(&self.candidate, operand_id.term_index);
        let old_sum =
            other_terms.add_value(self.adder.get_term(&self.candidate, operand_id.term_index));
        let kept_bit_count = self.adder.kept_bit_count;
        let exponent = self.draw_sum_exponent(old_sum, other_terms);
        let all_ones = (1 << kept_bit_count) - 1;
        let pattern = self.random.draw_pattern(kept_bit_count);
        let fraction = self.random.choose_from([0, all_ones, pattern]);
        let ulp_exponent = self.adder.get_ulp_exponent(exponent);
        let subnormal_shift = ulp_exponent.abs_diff(exponent - kept_bit_count as i32);
        let significand = i128::from(1 << kept_bit_count | fraction).unbounded_shr(subnormal_shift);
        let depth = other_terms
            .get_lowest_bit_exponent()
            .map_or(2, |lowest_bit| ulp_exponent - lowest_bit);
        let magnitude = (significand << REMAINDER_BITS) + self.draw_remainder(depth);
        let is_negative = self.random.choose_from([old_sum, other_terms]).mantissa < 0;
        let sum = WideValue {
            mantissa: if is_negative { -magnitude } else { magnitude },
            scale: ulp_exponent - REMAINDER_BITS,
        };
        self.set_term(operand_id, sum.subtract_value(other_terms));
        for _ in 0..self.random.draw_below(self.adder.product_count + 1) {
            self.restore_sum(sum);
        }
    }

    /// Moves the sum to just below a neighbouring power of two, where rounding up carries. The
    /// first product is set to approximate the new sum, and each further term corrects the
    /// remaining difference.
    fn move_to_binade_top(&mut self) {
        let old_sum = self.get_sum();
        let Some(old_exponent) = old_sum.get_exponent() else {
            return;
        };
        let exponent = old_exponent - i32::from(self.random.draw_bool());
        let ulp_exponent = self.adder.get_ulp_exponent(exponent);
        let Ok(width) = u32::try_from(exponent + 1 - ulp_exponent) else {
            return;
        };
        let one_ulp = 1 << REMAINDER_BITS;
        let magnitude = (one_ulp << width) - one_ulp + self.draw_remainder(2).rem_euclid(one_ulp);
        let sum = WideValue {
            mantissa: magnitude * old_sum.mantissa.signum(),
            scale: ulp_exponent - REMAINDER_BITS,
        };

        let product_count = self.adder.product_count;
        if product_count > 1 {
            self.candidate.products[1..]
                .iter_mut()
                .for_each(|[a, _]| *a = 0);
            self.candidate.c = self.random.choose_from([0, self.candidate.c]);
        }
        let factor_index = self.choose_factor_index();
        self.solve_term(
            OperandId {
                term_index: 0,
                factor_index,
            },
            sum,
        );
        let changes_c = self.adder.operands != Operands::Ab && self.random.draw_bool();
        for term_index in 1..product_count + usize::from(changes_c) {
            let other_terms = self.adder.add_other_terms(&self.candidate, term_index);
            self.replace_term(term_index, sum.subtract_value(other_terms));
        }
    }

    /// Sets a term to approximately `term`. The b of a product becomes a power of two, so that only
    /// a is rounded.
    fn replace_term(&mut self, term_index: usize, term: WideValue) {
        if self.has_two_factors(term_index) {
            let exponent = term.get_exponent().unwrap_or(0).div_euclid(2);
            let b = self.adder.factor_formats[1].encode_clamped(false, exponent, 0);
            self.candidate.products[term_index][1] = b;
        }
        self.set_term(
            OperandId {
                term_index,
                factor_index: 0,
            },
            term,
        );
    }

    /// Sets a random operand so that the sum is as near to `sum` as possible.
    fn restore_sum(&mut self, sum: WideValue) {
        let operand_id = self.choose_operand();
        self.solve_term(operand_id, sum);
    }

    /// Sets the operand in `operand_id` so that the sum is as near to `sum` as its format allows.
    fn solve_term(&mut self, operand_id: OperandId, sum: WideValue) {
        let other_terms = self
            .adder
            .add_other_terms(&self.candidate, operand_id.term_index);
        let term = sum.subtract_value(other_terms);
        if self
            .adder
            .get_term(&self.candidate, operand_id.term_index)
            .mantissa
            == 0
            && self.random.draw_bool()
        {
            return self.replace_term(operand_id.term_index, term);
        }
        if !(self.random.draw_one_in(4) && self.factorize_term(operand_id, term)) {
            self.set_term(operand_id, term);
        }
    }

    /// Sets both factors so that their product is `term`, rounded to two more bits than the result
    /// has. This reaches a tie or near tie, which has too many bits for a single factor. Returns
    /// `false` and changes nothing unless one of [`SMALL_PRIMES`] divides the rounded term.
    fn factorize_term(&mut self, operand_id: OperandId, term: WideValue) -> bool {
        let has_two_factors = self.has_two_factors(operand_id.term_index);
        let Some(exponent) = term.get_exponent().filter(|_| has_two_factors) else {
            return false;
        };
        let scale = exponent - self.adder.kept_bit_count as i32 - 2;
        let rounded = WideValue {
            mantissa: (term.to_fixed_point(scale - 2) + 2) >> 2,
            scale,
        };
        let is_divisor = |divisor: &i64| rounded.mantissa as i64 % divisor == 0;
        let Some(divisor) = SMALL_PRIMES.into_iter().find(is_divisor) else {
            return false;
        };
        let other_factor = operand_id.to_other_factor();
        let other_exponent = self
            .get_value(other_factor)
            .get_exponent()
            .unwrap_or(exponent / 2);
        let value = WideValue {
            mantissa: divisor.into(),
            scale: other_exponent - divisor.ilog2() as i32,
        };
        self.set_value(other_factor, value, Round::Rtz);
        self.set_term(operand_id, rounded);
        true
    }

    /// Changes how many lanes repeat the first product, and adjusts operands to keep the previous
    /// sum as far as possible.
    fn change_repeat_count(&mut self) {
        let old_term = self.adder.get_term(&self.candidate, 0);
        let old_sum = self.get_sum();
        let spare_lane_count = self.adder.spare_lane_count;
        let uniform_count = self.random.draw_below(spare_lane_count + 1);
        self.candidate.repeat_count =
            self.random
                .choose_from([0, uniform_count, uniform_count, spare_lane_count]);
        let factor_index = self.choose_factor_index();
        self.set_term(
            OperandId {
                term_index: 0,
                factor_index,
            },
            old_term,
        );
        self.restore_sum(old_sum);
    }

    /// Draws a remainder for the sum, and reaches it by changing only the low bits of one operand.
    ///
    /// Adding 1 to the operand's significand adds `odd_part * 2^step_scale` to the sum, where
    /// `odd_part` is an odd integer. The required change is therefore the difference between the
    /// drawn remainder and the sum, times the modular inverse of `odd_part`, modulo one ULP of the
    /// result.
    fn solve_for_remainder(&mut self, operand_id: OperandId) {
        let sum = self.get_sum();
        let operand = self.get_value(operand_id);
        let multiplier = self.get_multiplier(operand_id);
        let Some(exponent) = sum.get_exponent() else {
            return;
        };
        let Some(multiplier_bit) = multiplier.get_lowest_bit_exponent() else {
            return;
        };
        let ulp_exponent = self.adder.get_ulp_exponent(exponent);
        let step_scale = operand.scale + multiplier_bit;
        let depth = ulp_exponent - step_scale;
        if !(1..REMAINDER_BITS).contains(&depth) {
            return self.move_term_near_ulp(operand_id);
        }
        let remainder = WideValue {
            mantissa: self.draw_remainder(depth),
            scale: ulp_exponent - REMAINDER_BITS,
        };
        // The bits of other terms below `2^step_scale` do not change, so the sum's actual remainder
        // can be slightly above or below `remainder`.
        let sum_steps = sum
            .to_fixed_point(step_scale - 2)
            .wrapping_add(self.random.choose_from([0, 3]))
            >> 2;
        let missing_steps = remainder.to_fixed_point(step_scale).wrapping_sub(sum_steps);
        let odd_part = multiplier.to_fixed_point(multiplier_bit) as u64;
        let change = (missing_steps as u64).wrapping_mul(compute_modular_inverse(odd_part));
        let magnitude = operand.mantissa.unsigned_abs() as u64;
        let is_negative = operand.mantissa < 0;
        let changed = magnitude.wrapping_add(if is_negative {
            change.wrapping_neg()
        } else {
            change
        });
        let low_mask = (1 << depth) - 1;
        let magnitude = i128::from(magnitude & !low_mask | changed & low_mask);
        let mantissa = if is_negative { -magnitude } else { magnitude };
        self.set_value(
            operand_id,
            WideValue {
                mantissa,
                ..operand
            },
            Round::Rtz,
        );
    }

    /// Moves the sum's exponent to a limit of the result's range, or up or down by one.
    fn move_to_range_limit(&mut self) {
        let Some(exponent) = self.get_sum().get_exponent() else {
            return;
        };
        let limit_exponent = self.draw_limit_exponent();
        let new_exponent =
            self.random
                .choose_from([limit_exponent, limit_exponent, exponent + 1, exponent - 1]);
        self.move_to_exponent(new_exponent);
    }

    /// Multiplies every term by the power of two that moves the sum's leading one to `exponent`.
    pub fn move_to_exponent(&mut self, exponent: i32) {
        let Some(old_exponent) = self.get_sum().get_exponent() else {
            return;
        };
        let shift = exponent - old_exponent;
        for term_index in 0..=self.adder.product_count {
            let operand_id = OperandId {
                term_index,
                factor_index: self.choose_factor_index(),
            };
            let applied_shift = self.shift_operand(operand_id, shift);
            // The other factor absorbs the part of the shift that exceeds the range of the first.
            if applied_shift != shift && self.has_two_factors(term_index) {
                self.shift_operand(operand_id.to_other_factor(), shift - applied_shift);
            }
        }
    }

    /// Multiplies an operand by `2^shift`. For a factor, the shift is limited so that a normal
    /// number stays normal. Returns the shift that was applied.
    fn shift_operand(&mut self, operand_id: OperandId, mut shift: i32) -> i32 {
        let format = self.get_format(operand_id);
        let value = self.get_value(operand_id);
        let is_factor = self.has_two_factors(operand_id.term_index);
        if let Some(exponent) = value.get_exponent().filter(|_| is_factor) {
            shift = shift.clamp(
                (format.get_emin() - exponent).min(0),
                format.get_emax() - exponent,
            );
        }
        self.set_value(
            operand_id,
            WideValue {
                scale: value.scale + shift,
                ..value
            },
            Round::Rup,
        );
        shift
    }

    /// Replaces a term with a small odd multiple of a power of two. That power is at most one ULP
    /// of the sum of the other terms.
    fn move_term_near_ulp(&mut self, operand_id: OperandId) {
        let other_terms = self
            .adder
            .add_other_terms(&self.candidate, operand_id.term_index);
        let Some(exponent) = other_terms.get_exponent() else {
            return self.replace_operand(operand_id);
        };
        let uniform_depth = self
            .random
            .draw_between(0, self.adder.kept_bit_count as i32 + 4);
        let depth = self.random.choose_from([1, 2, 3, uniform_depth]);
        let magnitude = self.random.choose_from([1, 1, 1, 1, 3, 3, 5, 7]);
        let mantissa = self.random.choose_from([magnitude, -magnitude]);
        self.set_term(
            operand_id,
            WideValue {
                mantissa,
                scale: self.adder.get_ulp_exponent(exponent) - depth,
            },
        );
    }

    /// Negates an operand, or changes it by one or two ULPs.
    fn step_operand(&mut self, operand_id: OperandId) {
        let value = self.get_value(operand_id);
        let step = self.random.choose_from([
            1,
            -1,
            1,
            -1,
            2,
            -2,
            -2 * value.mantissa,
            -2 * value.mantissa,
        ]);
        self.set_value(
            operand_id,
            WideValue {
                mantissa: value.mantissa + step,
                ..value
            },
            Round::Rtz,
        );
    }
}

/// Returns the inverse of an odd number modulo 2^64. The initial value is correct in its 3 low
/// bits, and each Newton step doubles the number of correct bits.
fn compute_modular_inverse(odd_value: u64) -> u64 {
    let mut inverse = odd_value;
    for _ in 0..5 {
        inverse = inverse.wrapping_mul(2u64.wrapping_sub(odd_value.wrapping_mul(inverse)));
    }
    inverse
}
