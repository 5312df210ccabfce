//! Determines which cross coverage bins a fused addition can reach, from bounds on the exponents of
//! its terms.
//!
//! The bounds are conservative: a bin that they exclude cannot be hit, but a bin that they allow
//! may still be unreachable.

use std::ops::RangeInclusive;

use crate::number::{Format, Round};
use crate::stimulus::crosses::{BinadeChange, OperandClass, ResultRange};
use crate::unit::{Normalize, Operands, Unit};

/// The number of bits below the LSB of the result with which a sum can reach every rounding case.
pub(super) const ALL_DROPPED_BITS: i32 = 3;
/// The exponent that stands for a zero term. It is below the exponent of any nonzero term.
const ZERO_EXPONENT: i32 = -(1 << 20);

/// Bounds on the exponent of a term's leading one. `min` is `ZERO_EXPONENT` if the term may be
/// zero, and `max` is too if the term is always zero.
#[derive(Clone, Copy)]
struct ExponentBounds {
    min: i32,
    max: i32,
}

impl ExponentBounds {
    const ZERO: Self = Self {
        min: ZERO_EXPONENT,
        max: ZERO_EXPONENT,
    };

    /// Returns the bounds for an operand of `class`, or of any class if that is `None`.
    fn from_class(format: Format, class: Option<OperandClass>) -> Self {
        let emin = format.get_emin();
        let emax = format.get_emax();
        let min_subnormal = format.get_min_subnormal_exponent();
        let range = match class {
            None => ZERO_EXPONENT..=emax,
            Some(OperandClass::Zero) => return Self::ZERO,
            Some(OperandClass::LeastSubnormal) => min_subnormal..=min_subnormal,
            Some(OperandClass::Subnormal) => min_subnormal + 1..=emin - 1,
            Some(OperandClass::LeastNormal) => emin..=emin,
            Some(OperandClass::Normal) => emin..=emax,
            Some(OperandClass::Largest) => emax..=emax,
        };
        Self {
            min: *range.start(),
            max: *range.end(),
        }
    }
}

/// Returns `max_sum_carry`, reduced if a factor of the largest product is the smallest subnormal.
fn limit_sum_carry(
    unit: &Unit,
    factor_classes: &[Option<OperandClass>],
    scale_bits: i32,
    mut max_sum_carry: i32,
) -> i32 {
    let product_count = unit.block.min(unit.lanes) as f64;
    for (format, &class) in [unit.in_format, unit.b_format]
        .into_iter()
        .zip(factor_classes)
    {
        if class == Some(OperandClass::LeastSubnormal) && unit.normalize_products == Normalize::No {
            // The largest product is then `format.frac_bits` positions below its alignment
            // exponent.
            let max_product = 2f64.powi(1 + scale_bits.min(2) - format.frac_bits as i32);
            let max_rounding_error = unit.frac_bits.map_or(0.0, |bits| 0.5f64.powi(bits as i32));
            let max_sum = product_count * (max_product + max_rounding_error) + 2.0;
            max_sum_carry = max_sum_carry.min(max_sum.log2().floor() as i32);
        }
    }
    max_sum_carry
}

/// The classes to which the operands are constrained. `None` allows any class.
#[derive(Clone, Copy, Default)]
pub(super) struct ClassConstraint {
    /// The classes of the factors of the largest product.
    pub factors: [Option<OperandClass>; 2],
    pub c: Option<OperandClass>,
}

/// The bounds on the terms of a unit's addition under one [`ClassConstraint`].
pub(super) struct CrossBounds<'a> {
    unit: &'a Unit,
    largest_product: ExponentBounds,
    c: ExponentBounds,
    /// The exponent of the lowest bit that any product can have.
    lowest_product_bit: i32,
    /// The maximum distance from a product's leading one down to its LSB.
    product_width: i32,
    /// The maximum distance from a product's alignment exponent up to its leading one.
    max_product_carry: i32,
    /// The maximum distance from the alignment exponent up to the sum's leading one.
    max_sum_carry: i32,
    product_count: usize,
}

impl<'a> CrossBounds<'a> {
    pub fn new(unit: &'a Unit, constraint: ClassConstraint, max_sum_carry: i32) -> Self {
        let factor_count = if unit.operands == Operands::Ac { 1 } else { 2 };
        let (min_scale_exponent, max_scale_exponent) = unit
            .scale_format
            .map_or((0, 0), |scale| scale.get_exponent_range().into_inner());
        let scale_bits = unit
            .scale_format
            .map_or(0, |scale| 2 * scale.get_frac_bits() as i32);
        let max_product_carry = factor_count as i32 - 1 + scale_bits.min(2);
        let mut lowest_product_bit = 2 * min_scale_exponent - scale_bits;
        let mut product_width = scale_bits + max_product_carry;
        let mut largest_product = ExponentBounds {
            min: lowest_product_bit,
            max: 2 * max_scale_exponent + max_product_carry,
        };
        let factors = [unit.in_format, unit.b_format]
            .into_iter()
            .zip(constraint.factors);
        for (format, class) in factors.take(factor_count) {
            let factor = ExponentBounds::from_class(format, class);
            largest_product.min += factor.min.max(format.get_min_subnormal_exponent());
            largest_product.max += factor.max;
            lowest_product_bit += format.get_min_subnormal_exponent();
            product_width += format.frac_bits as i32;
        }
        let factor_classes = &constraint.factors[..factor_count];
        if factor_classes.contains(&Some(OperandClass::Zero)) {
            largest_product = ExponentBounds::ZERO;
        } else if factor_classes.iter().all(Option::is_none) {
            largest_product.min = ZERO_EXPONENT;
        }
        let has_c = unit.operands != Operands::Ab || unit.blocks() > 1;
        Self {
            unit,
            largest_product,
            c: if has_c {
                ExponentBounds::from_class(unit.acc_format, constraint.c)
            } else {
                ExponentBounds::ZERO
            },
            lowest_product_bit,
            product_width,
            max_product_carry,
            max_sum_carry: limit_sum_carry(unit, factor_classes, scale_bits, max_sum_carry),
            product_count: unit.block.min(unit.lanes),
        }
    }

    /// Returns the maximum number of bits, up to [`ALL_DROPPED_BITS`], that a sum with `change` and
    /// `range` can have below the LSB of the result. Returns `None` if there is no such sum.
    /// `is_all_ones` selects only sums whose kept bits are all set.
    pub fn count_dropped_bits(
        &self,
        change: BinadeChange,
        range: ResultRange,
        is_all_ones: bool,
    ) -> Option<i32> {
        let mut max_bit_count = None;
        for exponent in self.list_exponents(range, is_all_ones) {
            let ulp_exponent =
                exponent.max(self.unit.acc_format.get_emin()) - self.unit.out_frac_bits as i32;
            let lowest_bits = [
                self.find_lowest_bit_of_c_alone(change, exponent),
                self.find_lowest_bit_with_products(change, exponent),
            ];
            for lowest_bit in lowest_bits
                .into_iter()
                .flatten()
                .filter(|&bit| bit <= exponent)
            {
                let bit_count = if self.unit.sticky {
                    ALL_DROPPED_BITS
                } else {
                    ulp_exponent - lowest_bit
                };
                max_bit_count = max_bit_count.max(Some(bit_count.clamp(0, ALL_DROPPED_BITS)));
            }
            if max_bit_count == Some(ALL_DROPPED_BITS) {
                break;
            }
        }
        max_bit_count
    }

    /// Returns the exponents that a sum in `range` can have. With `is_all_ones`, the subnormal range
    /// is limited to its highest binade.
    fn list_exponents(&self, range: ResultRange, is_all_ones: bool) -> RangeInclusive<i32> {
        let format = self.unit.acc_format;
        let lowest_bit = self
            .lowest_product_bit
            .min(format.get_min_subnormal_exponent());
        match range {
            ResultRange::Subnormal if is_all_ones => format.get_emin() - 1..=format.get_emin() - 1,
            ResultRange::Subnormal => lowest_bit..=format.get_emin() - 1,
            ResultRange::LeastNormal => format.get_emin()..=format.get_emin(),
            ResultRange::Interior => format.get_emin() + 1..=format.get_emax() - 1,
            ResultRange::AtOverflow => format.get_emax()..=format.get_emax() + 1,
        }
    }

    /// Returns the lowest possible exponent of the window's LSB, given that the alignment exponent
    /// is at least `alignment`.
    fn get_window_end(&self, alignment: i32) -> i32 {
        let alignment = alignment.max(self.unit.min_align_exp.unwrap_or(ZERO_EXPONENT));
        self.unit
            .frac_bits
            .map_or(ZERO_EXPONENT, |bits| alignment - bits as i32)
    }

    /// Returns the exponent of the lowest possible bit of a sum that equals c and whose leading one
    /// has `exponent`. The products are then zero, or cancel each other. Returns `None` if no such
    /// sum has `change`.
    fn find_lowest_bit_of_c_alone(&self, change: BinadeChange, exponent: i32) -> Option<i32> {
        let format = self.unit.acc_format;
        let product = self.largest_product;
        let largest_exponent = match change {
            BinadeChange::Stays => exponent,
            BinadeChange::DropsOne if self.product_count > 1 => exponent + 1,
            BinadeChange::Cancels if self.product_count > 1 => product.min.max(exponent + 2),
            _ => return None,
        };
        let is_product_largest = largest_exponent > exponent;
        let alignment = if is_product_largest {
            largest_exponent.max(self.lowest_product_bit) - self.max_product_carry
        } else {
            exponent
        };
        let is_possible = (self.c.min..=self.c.max).contains(&exponent)
            && product.min <= largest_exponent
            && (!is_product_largest
                || (self.lowest_product_bit..=product.max).contains(&largest_exponent));
        let window_end = self.get_window_end(alignment.max(format.get_emin()));
        is_possible
            .then(|| window_end.max(exponent.max(format.get_emin()) - format.frac_bits as i32))
    }

    /// Returns whether alignment can round the largest term away from zero. That can raise the
    /// term by any number of binades.
    fn can_round_up_largest_term(&self) -> bool {
        let term_width = self
            .product_width
            .max(self.unit.acc_format.frac_bits as i32);
        let can_truncate_largest_term = |window_bits: u32| {
            (window_bits as i32) < term_width || self.unit.min_align_exp.is_some()
        };
        self.unit.align_round != Round::Rtz
            && self.unit.frac_bits.is_some_and(can_truncate_largest_term)
    }

    /// Returns the exponent of the lowest possible bit of a sum whose leading one has `exponent`,
    /// and that differs from c because of the products or of rounding during alignment. Returns
    /// `None` if no such sum has `change`.
    fn find_lowest_bit_with_products(&self, change: BinadeChange, exponent: i32) -> Option<i32> {
        let format = self.unit.acc_format;
        let product = self.largest_product;
        if self.can_round_up_largest_term() {
            return Some(self.get_window_end(exponent - self.max_sum_carry));
        }

        let min_term_exponent = product.min.max(self.c.min).max(self.lowest_product_bit);
        let max_term_exponent = product.max.max(self.c.max);
        // `largest_exponent` is the minimum possible exponent of the largest term, which leaves the
        // maximum number of low bits in the window.
        let (largest_exponent, upper_limit) = match change {
            BinadeChange::Cancels => (min_term_exponent.max(exponent + 2), max_term_exponent),
            BinadeChange::DropsOne => (exponent + 1, exponent + 1),
            BinadeChange::Stays => (exponent, exponent),
            BinadeChange::Carries => (
                min_term_exponent.max(exponent - self.count_carry_bits()),
                exponent - 1,
            ),
        };
        let is_in_range =
            (min_term_exponent..=upper_limit.min(max_term_exponent)).contains(&largest_exponent);
        let product_carry = if product.max >= largest_exponent {
            self.max_product_carry
        } else {
            0
        };
        let mut alignment = (largest_exponent - product_carry).max(exponent - self.max_sum_carry);
        if self.c.min > ZERO_EXPONENT {
            alignment = alignment.max(self.c.min).max(format.get_emin());
        }
        let window_end = self.get_window_end(alignment);
        let has_products = product.max > ZERO_EXPONENT;
        let can_truncate_c =
            window_end > largest_exponent.max(format.get_emin()) - format.frac_bits as i32;
        let can_round_away_from_zero = self.unit.frac_bits.is_some()
            && self.unit.align_round != Round::Rtz
            && (has_products || can_truncate_c);
        let can_products_contribute = has_products && product.max >= window_end;
        if !is_in_range || !(can_products_contribute || can_round_away_from_zero) {
            return None;
        }
        let has_c = self.c.max > ZERO_EXPONENT;
        let lowest_c_bit = if has_c {
            format.get_min_subnormal_exponent()
        } else {
            i32::MAX
        };
        let lowest_bit = self.lowest_product_bit.min(lowest_c_bit).max(window_end);
        if change == BinadeChange::Stays || can_round_away_from_zero {
            return Some(lowest_bit);
        }
        self.limit_by_binade_change(change, largest_exponent, lowest_bit)
    }

    /// Returns the maximum distance from the exponent of the largest term up to that of the sum.
    fn count_carry_bits(&self) -> i32 {
        self.product_count.ilog2() as i32 + 1
    }

    /// Tightens the bound `lowest_bit` for a sum that leaves the binade of its largest term. Returns
    /// `None` if the terms cannot cause `change`.
    fn limit_by_binade_change(
        &self,
        change: BinadeChange,
        largest_exponent: i32,
        lowest_bit: i32,
    ) -> Option<i32> {
        let format = self.unit.acc_format;
        let product = self.largest_product;
        let has_c = self.c.max > ZERO_EXPONENT;
        match change {
            _ if self.product_count == 1 && !has_c => None,
            BinadeChange::Cancels if self.product_count == 1 => {
                // The two terms are within one binade of each other, so neither has bits far below
                // the other.
                let are_adjacent = product.max.min(self.c.max) >= largest_exponent - 1;
                let width = self.product_width.max(format.frac_bits as i32);
                are_adjacent.then_some(lowest_bit.max(largest_exponent - 1 - width))
            }
            BinadeChange::Cancels => {
                (product.max + self.count_carry_bits() >= largest_exponent).then_some(lowest_bit)
            }
            _ => Some(lowest_bit),
        }
    }
}
