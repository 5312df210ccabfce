//! The directed generators for the final rounding: `boundaries` and `ties`.

use super::builder::VectorBuilder;
use super::target_sum::Tail;
use crate::number::Round;

impl VectorBuilder<'_, '_> {
    /// Implements `boundaries`: the sum is at or next to a power of two, which is often a limit of
    /// the result's range.
    pub fn generate_boundary(&mut self) {
        let format = self.context.unit.acc_format;
        let result_bits = self.context.unit.out_frac_bits;
        let all_ones = (1 << result_bits) - 1;
        let base_exponent = self.draw_base_exponent();
        let subnormal_exponent = self.draw_subnormal_exponent(format);
        let boundary_exponent = self.random.choose_from([
            format.get_emin(),
            format.get_emin(),
            format.get_emax() + 1,
            format.get_emin() - result_bits as i32,
            subnormal_exponent,
            base_exponent,
            base_exponent,
            base_exponent,
        ]);
        // In some formats, the fraction of the largest finite number is not all ones.
        let max_fraction_below = if boundary_exponent > format.get_emax() {
            (format.get_max_magnitude() >> (format.frac_bits - result_bits)) & all_ones
        } else {
            all_ones
        };
        let (exponent, fraction) = match self.random.draw_below(6) {
            0 | 1 => (boundary_exponent, 0),
            2 => (boundary_exponent, 1 & all_ones),
            3 | 4 => (boundary_exponent - 1, max_fraction_below),
            _ => (boundary_exponent - 1, max_fraction_below & !1),
        };
        let tails = [Tail::Zero, Tail::StickyBit, Tail::Random, Tail::Random];
        let tail = self.random.choose_from(tails);
        self.build_sum(exponent, fraction, tail);
    }

    /// Implements `ties`: the sum is at, or one low-order bit away from, the point where the
    /// rounding decision changes.
    pub fn generate_tie(&mut self) {
        let unit = self.context.unit;
        let exponent = self.draw_base_exponent();
        let fraction = self.random.draw_pattern(unit.out_frac_bits);
        // A directed rounding mode has no ties. Its decision depends on whether the sum is exact,
        // which one low-order bit can change.
        let is_directed = matches!(unit.out_round, Round::Rtz | Round::Rdn | Round::Rup);
        let tail = match self.random.draw_below(4) {
            0 | 1 if is_directed => Tail::StickyBit,
            0 | 1 => Tail::BrokenTie,
            _ => Tail::Tie,
        };
        self.build_sum(exponent, fraction, tail);
    }
}
