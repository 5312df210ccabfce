//! Chooses the operands of a vector so that their exact sum approximates a given target sum.
//!
//! Some products are drawn at random. The residual, which is the target minus those products, is
//! then distributed over c and further lanes, starting with its most significant bits.

use super::builder::{Factors, FractionKind, TermSpec, VectorBuilder};
use crate::number::{Encoder, Format, Overflow, Round};

/// The number of bits of a target sum below the LSB of the result.
const TAIL_BITS: i32 = 48;
/// The maximum width in bits of a term, which keeps the sum of a block's terms within an `i128`.
const MAX_TERM_BITS: i32 = 116;

/// The part of the target sum that the terms so far do not supply: `mantissa * 2^scale`.
pub(super) struct Residual {
    mantissa: i128,
    scale: i32,
}

/// The part of a target sum below the LSB of the result, which determines the rounding case.
#[derive(Clone, Copy)]
pub(super) enum Tail {
    Zero,
    /// Half a ULP, sometimes plus or minus one low-order bit.
    Tie,
    /// Half a ULP plus one low-order bit, on an even result, so that this bit alone rounds it up.
    BrokenTie,
    /// Plus or minus one low-order bit.
    StickyBit,
    /// A random choice of 0, 1/4, 1/2 or 3/4 ULP, sometimes plus or minus one low-order bit.
    Random,
}

/// The random products that are added before the residual is distributed.
#[derive(Clone, Copy)]
pub(super) struct RandomProducts {
    pub max_count: usize,
    /// Each product has this exponent or one less.
    pub exponent: i32,
    /// Whether every product has the sign of the residual. Otherwise the signs are random.
    pub has_residual_sign: bool,
}

impl RandomProducts {
    pub fn with_random_signs(max_count: usize, exponent: i32) -> Self {
        Self {
            max_count,
            exponent,
            has_residual_sign: false,
        }
    }
}

impl Residual {
    /// Returns the residual of a sum that is exactly zero, with terms near `2^exponent`.
    pub fn from_zero_sum(exponent: i32) -> Self {
        Self {
            mantissa: 0,
            scale: exponent - MAX_TERM_BITS + 8,
        }
    }

    /// Subtracts the product of `factors` times `2^scale_exponent`, unless it is too large for the
    /// residual's range.
    fn subtract_product(&mut self, formats: [Format; 2], factors: Factors, scale_exponent: i32) {
        let first = formats[0].unpack_fields(factors[0]);
        let second = formats[1].unpack_fields(factors[1]);
        let significand = u128::from(first.significand) * u128::from(second.significand);
        let fraction_bits = (formats[0].frac_bits + formats[1].frac_bits) as i32;
        let shift = first.exponent + second.exponent - fraction_bits + scale_exponent - self.scale;
        let width = (u128::BITS - significand.leading_zeros()) as i32;
        let magnitude = match shift {
            ..0 => significand >> shift.unsigned_abs().min(127),
            _ if width + shift <= MAX_TERM_BITS => significand << shift,
            _ => 0,
        } as i128;
        self.mantissa -= if first.negative != second.negative {
            -magnitude
        } else {
            magnitude
        };
    }

    /// Returns the exponent of the leading one.
    fn get_exponent(&self) -> i32 {
        self.scale + self.mantissa.unsigned_abs().max(1).ilog2() as i32
    }
}

impl VectorBuilder<'_, '_> {
    /// Returns a target sum with a random sign. Its magnitude is `1.fraction * 2^exponent`,
    /// truncated to the LSB of the result, plus `tail`.
    pub fn draw_target_sum(&mut self, exponent: i32, fraction: u64, tail: Tail) -> Residual {
        let unit = self.context.unit;
        let result_bits = unit.out_frac_bits as i32;
        let emin = unit.acc_format.get_emin();
        let subnormal_shift = (emin - exponent).clamp(0, 63);
        let mut significand = i128::from((1 << result_bits | fraction) >> subnormal_shift);
        if matches!(tail, Tail::BrokenTie) {
            significand &= !1;
        }
        let magnitude = (significand << TAIL_BITS) + self.draw_tail(tail);
        Residual {
            mantissa: if self.random.draw_bool() {
                -magnitude
            } else {
                magnitude
            },
            scale: exponent.max(emin) - result_bits - TAIL_BITS,
        }
    }

    /// Returns a value for `tail` in units of `2^-TAIL_BITS` ULP.
    fn draw_tail(&mut self, tail: Tail) -> i128 {
        let half_ulp = 1i128 << (TAIL_BITS - 1);
        let guard_bits = self.context.window_bits - self.context.unit.out_frac_bits as i32;
        // The low-order bit is usually within the alignment window or just below it. A bit further
        // below tests the sticky bit.
        let near_depth = (guard_bits + 8).clamp(3, TAIL_BITS - 1);
        let max_depth = self
            .random
            .choose_from([2, near_depth, near_depth, TAIL_BITS - 1]);
        let low_bit_sign = self.random.choose_from([1, -1]);
        let low_bit = low_bit_sign * (half_ulp >> self.random.draw_between(1, max_depth));
        match tail {
            Tail::Zero => 0,
            Tail::Tie => half_ulp + self.random.choose_from([0, low_bit]),
            // Every bit position within the window is equally likely.
            Tail::BrokenTie => {
                let depth = self
                    .random
                    .draw_between(1, (guard_bits + 3).min(near_depth));
                half_ulp + (half_ulp >> depth)
            }
            Tail::StickyBit => low_bit,
            Tail::Random => self.random.choose_from([
                0,
                half_ulp,
                half_ulp + low_bit,
                low_bit,
                half_ulp + half_ulp / 2,
                half_ulp + half_ulp / 2 + low_bit / 2,
                half_ulp / 2,
            ]),
        }
    }

    /// Adds `products`, and then the terms that bring the sum as close as possible to `residual`.
    pub fn solve_for_sum(&mut self, mut residual: Residual, products: RandomProducts) {
        let first_format = self.context.factor_formats[0];
        let acc_format = self.context.unit.acc_format;
        // This many products can represent the residual to the precision of c plus two bits.
        let correction_count =
            (acc_format.frac_bits + 3).div_ceil(first_format.frac_bits + 1) as usize;
        // A unit with few lanes still gets one random product, and c supplies the correction.
        let spare_lane_count = self
            .count_free_lanes()
            .saturating_sub(correction_count)
            .max(1);
        let fraction = self.random.choose_from([
            FractionKind::Short,
            FractionKind::Short,
            FractionKind::Pattern,
            FractionKind::Uniform,
        ]);
        for _ in 0..products.max_count.min(spare_lane_count) {
            let is_negative = if products.has_residual_sign {
                residual.mantissa < 0
            } else {
                self.random.draw_bool()
            };
            let exponent = products.exponent - self.random.draw_bits(1) as i32;
            let factors = self.draw_factors(TermSpec {
                is_negative,
                exponent,
                fraction,
            });
            self.add_product_and_update_residual(factors, &mut residual);
        }
        let c_step_index = self.random.choose_from([0, 0, 1, correction_count]);
        for step_index in 0..correction_count + 3 {
            if step_index == c_step_index && self.is_c_free() {
                let magnitude = residual.mantissa.unsigned_abs();
                let encoder = self.choose_encoder(acc_format);
                let c = encoder
                    .encode_scaled(residual.mantissa < 0, magnitude, residual.scale, 0)
                    .bits;
                let factors = [c, first_format.encode_one()];
                residual.subtract_product([acc_format, first_format], factors, 0);
                self.set_c(c);
            }
            if residual.mantissa != 0 && self.count_free_lanes() > 0 {
                let factors = self.approximate_residual(&residual);
                self.add_product_and_update_residual(factors, &mut residual);
            }
        }
    }

    /// Adds a product to the vector, and subtracts it from `residual`.
    #[inline]
    fn add_product_and_update_residual(&mut self, factors: Factors, residual: &mut Residual) {
        let context = &self.context;
        residual.subtract_product(context.factor_formats, factors, context.scale_exponent);
        self.add_factors(factors);
    }

    /// Returns a saturating encoder with a random rounding mode. A term that is rounded away from
    /// zero gives the next term the opposite sign, which causes a borrow through many bits.
    fn choose_encoder(&mut self, format: Format) -> Encoder {
        let mode = self
            .random
            .choose_from([Round::Rtz, Round::Rtz, Round::Rne, Round::Rup]);
        Encoder {
            overflow: Overflow::Saturate,
            ..Encoder::new(format, mode)
        }
    }

    /// Returns factors whose product equals `residual` to the precision of the first factor.
    fn approximate_residual(&mut self, residual: &Residual) -> Factors {
        let [first_format, second_format] = self.context.factor_formats;
        let second = if self.context.is_adder {
            second_format.encode_one()
        } else {
            let fraction_kind = self.random.choose_from([
                FractionKind::AllZeros,
                FractionKind::AllZeros,
                FractionKind::AllZeros,
                FractionKind::Pattern,
            ]);
            let exponent = self.draw_second_exponent(residual.get_exponent());
            let fraction = self.draw_fraction(fraction_kind, second_format);
            second_format.encode_clamped(false, exponent, fraction)
        };
        let divisor = second_format.unpack_fields(second);
        let zero_count = divisor.significand.trailing_zeros().min(63);
        let odd_divisor = u128::from(divisor.significand >> zero_count).max(1);
        let divisor_scale = divisor.exponent - second_format.frac_bits as i32 + zero_count as i32;
        let quotient = residual.mantissa.unsigned_abs() / odd_divisor;
        let scale = residual.scale - self.context.scale_exponent - divisor_scale;
        let encoder = self.choose_encoder(first_format);
        [
            encoder
                .encode_scaled(residual.mantissa < 0, quotient, scale, 0)
                .bits,
            second,
        ]
    }

    /// Builds a vector with the sum that [`Self::draw_target_sum`] describes. The sum arises
    /// directly, from a carry out of smaller terms, beside one much smaller term, or from a mild
    /// cancellation.
    pub fn build_sum(&mut self, exponent: i32, fraction: u64, tail: Tail) {
        let residual = self.draw_target_sum(exponent, fraction, tail);
        let lane_count = self.draw_lane_count();
        let products = match self.random.draw_below(4) {
            0 => RandomProducts::with_random_signs(0, exponent),
            1 => RandomProducts {
                max_count: lane_count,
                exponent: exponent - 1 - lane_count.max(1).ilog2() as i32,
                has_residual_sign: true,
            },
            2 => {
                let depth = self.random.draw_between(0, self.context.window_bits);
                RandomProducts::with_random_signs(1, exponent - depth)
            }
            _ => {
                let offset = self.random.draw_between(-3, 2);
                RandomProducts::with_random_signs(lane_count.min(3), exponent + offset)
            }
        };
        self.solve_for_sum(residual, products);
    }
}
