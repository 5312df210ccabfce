//! The operands that the coverage-directed search in `search.rs` mutates, and the cells of the
//! cross that they hit.
//!
//! A cell is one combination of operand classes, `SumCase` and `LowestBit`. Cells are finer than
//! the cross coverage bins.

use strum::EnumCount;

use super::axes::{BinadeChange, KeptBits, OperandClass, Remainder, ResultRange, SumCase};
use super::wide_value::WideValue;
use crate::number::{Format, Round, Rounder};
use crate::unit::{Operands, Unit};

/// Three products suffice: one cancels c, one creates a tie and one breaks the tie.
const MAX_PRODUCTS: usize = 3;
/// A window of more than this many bits is treated as exact, since it keeps every bit of a
/// [`WideValue`] sum.
const MAX_WINDOW_BITS: u32 = 112;

/// The search's model of a unit, in which a block is one fused addition.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct FusedAdder {
    /// The formats of a and b.
    pub factor_formats: [Format; 2],
    pub acc_format: Format,
    pub operands: Operands,
    pub product_count: usize,
    /// The number of lanes of a block beyond `product_count`.
    pub spare_lane_count: usize,
    /// The number of fraction bits of the result.
    pub kept_bit_count: u32,
    /// The number of bits kept below the alignment exponent, or `None` if alignment is exact.
    pub window_bits: Option<u32>,
    align_round: Round,
    min_align_exp: Option<i32>,
}

/// The finite encodings of c and of the factors of a few products. Unused products are zero.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(in crate::stimulus) struct Candidate {
    pub products: [[u64; 2]; MAX_PRODUCTS],
    /// How many spare lanes repeat the first product, which lets the sum carry several binades.
    pub repeat_count: usize,
    pub c: u64,
}

impl Candidate {
    /// Returns `value` times the number of lanes that hold the term `term_index`.
    #[inline]
    pub(super) fn apply_repeats(&self, term_index: usize, value: WideValue) -> WideValue {
        let lane_count = if term_index == 0 {
            1 + self.repeat_count
        } else {
            1
        };
        WideValue {
            mantissa: value.mantissa * lane_count as i128,
            ..value
        }
    }
}

/// The origin of the lowest set bit among the terms of an inexact sum.
#[derive(Clone, Copy, EnumCount)]
enum LowestBit {
    Other,
    LsbOfC,
    LsbOfProduct,
    /// The bit is below the alignment window.
    LostInAlignment,
}

/// The number of sum cases, each of which is one combination of `SumCase` and `LowestBit`. The
/// cells that have the same operand classes differ only in their sum case, and have consecutive
/// indices.
pub(super) const CASE_COUNT: usize = Remainder::COUNT
    * KeptBits::COUNT
    * BinadeChange::COUNT
    * ResultRange::COUNT
    * LowestBit::COUNT;
/// The number of cells that [`FusedAdder::find_cells`] distinguishes. The factor 2 is for whether
/// the operand classes are those of the largest product or of another one.
pub(super) const CELL_COUNT: usize = 2 * OperandClass::COUNT.pow(3) * CASE_COUNT;

/// Returns the index of a sum case, which is less than [`CASE_COUNT`].
#[inline]
fn get_case_index(case: SumCase, lowest_bit: LowestBit) -> usize {
    let mut index = case.range as usize;
    index = index * BinadeChange::COUNT + case.binade_change as usize;
    index = index * KeptBits::COUNT + case.kept_bits as usize;
    index = index * Remainder::COUNT + case.remainder as usize;
    index * LowestBit::COUNT + lowest_bit as usize
}

impl FusedAdder {
    pub fn new(unit: &Unit) -> Self {
        let window_bits = unit
            .frac_bits
            .filter(|&bits| unit.has_alignment_window() && bits <= MAX_WINDOW_BITS);
        Self {
            factor_formats: [unit.in_format, unit.b_format],
            acc_format: unit.acc_format,
            operands: unit.operands,
            product_count: unit.block.min(unit.lanes).min(MAX_PRODUCTS),
            spare_lane_count: unit.block.min(unit.lanes).saturating_sub(MAX_PRODUCTS),
            kept_bit_count: unit.out_frac_bits,
            window_bits,
            align_round: unit.align_round,
            min_align_exp: unit.min_align_exp,
        }
    }

    /// Returns the candidate whose only nonzero term is the product 1.0 * 1.0. The b of each zero
    /// product is 1.0 too, as a unit without multipliers requires.
    pub fn create_initial_candidate(&self) -> Candidate {
        let [a_format, b_format] = self.factor_formats;
        let mut products = [[0, b_format.encode_one()]; MAX_PRODUCTS];
        products[0][0] = a_format.encode_one();
        Candidate {
            products,
            repeat_count: 0,
            c: 0,
        }
    }

    /// Returns the exact value of a term, including its repeats. The index of c is `product_count`.
    #[inline]
    pub fn get_term(&self, candidate: &Candidate, term_index: usize) -> WideValue {
        candidate.apply_repeats(term_index, self.get_single_term(candidate, term_index))
    }

    #[inline]
    fn get_single_term(&self, candidate: &Candidate, term_index: usize) -> WideValue {
        if term_index == self.product_count {
            return WideValue::from_encoding(self.acc_format, candidate.c);
        }
        let [a, b] = candidate.products[term_index];
        let [a_format, b_format] = self.factor_formats;
        WideValue::from_encoding(a_format, a).multiply_by(WideValue::from_encoding(b_format, b))
    }

    /// Returns the sum, without alignment, of every term except the one at `excluded_index`.
    /// `usize::MAX` excludes no term.
    #[inline]
    pub fn add_other_terms(&self, candidate: &Candidate, excluded_index: usize) -> WideValue {
        let mut terms = [WideValue::default(); MAX_PRODUCTS + 1];
        for index in (0..self.product_count + 1).filter(|&index| index != excluded_index) {
            terms[index] = self.get_term(candidate, index);
        }
        WideValue::sum_terms(&terms[..=self.product_count])
    }

    /// Returns the exponent of the LSB of a result whose leading one has `exponent`.
    #[inline]
    pub fn get_ulp_exponent(&self, exponent: i32) -> i32 {
        exponent.max(self.acc_format.get_emin()) - self.kept_bit_count as i32
    }

    /// Returns the exponent of the lowest bit that alignment keeps, or `None` if it keeps all bits.
    /// The last of `terms` is c.
    #[inline]
    fn get_window_end(&self, terms: &[WideValue]) -> Option<i32> {
        let window_bits = self.window_bits?;
        let product_bits = self.factor_formats[0].frac_bits + self.factor_formats[1].frac_bits;
        let mut alignment = self.min_align_exp;
        for (index, term) in terms
            .iter()
            .enumerate()
            .filter(|(_, term)| term.mantissa != 0)
        {
            let is_c = index == self.product_count;
            let frac_bits = if is_c {
                self.acc_format.frac_bits
            } else {
                product_bits
            };
            alignment = alignment.max(Some(term.scale + frac_bits as i32));
        }
        Some(alignment? - window_bits as i32)
    }

    /// Returns the sum of `terms`, each rounded to a multiple of `2^window_end`.
    #[inline]
    fn add_aligned_terms(
        &self,
        candidate: &Candidate,
        terms: &[WideValue],
        window_end: i32,
    ) -> WideValue {
        let align_term = |term: &WideValue| {
            if term.scale >= window_end {
                return term.to_fixed_point(window_end);
            }
            let dropped_bit_count = term.scale.abs_diff(window_end);
            let magnitude = term.mantissa.unsigned_abs();
            let aligned = match self.align_round {
                Round::Rtz => magnitude.unbounded_shr(dropped_bit_count),
                mode => Rounder::from(mode).shift_and_round(
                    magnitude,
                    dropped_bit_count,
                    term.mantissa < 0,
                    0,
                ),
            };
            aligned as i128 * term.mantissa.signum()
        };
        let first_term = align_term(&terms[0]) * (1 + candidate.repeat_count) as i128;
        WideValue {
            mantissa: first_term + terms[1..].iter().map(align_term).sum::<i128>(),
            scale: window_end,
        }
    }

    /// Returns the two cells that `candidate` hits: one with the operand classes of its largest
    /// product, and one with those of the product that has the lowest set bit. The cells are equal
    /// if that is the same product. Returns `None` if the sum is zero, or too large for
    /// [`SumCase::classify`].
    #[inline]
    pub fn find_cells(&self, candidate: &Candidate) -> Option<[usize; 2]> {
        let mut terms = [WideValue::default(); MAX_PRODUCTS + 1];
        let terms = &mut terms[..=self.product_count];
        for (index, term) in terms.iter_mut().enumerate() {
            *term = self.get_single_term(candidate, index);
        }
        let window_end = self.get_window_end(terms);
        let sum = match window_end {
            Some(window_end) => self.add_aligned_terms(candidate, terms, window_end),
            None if candidate.repeat_count == 0 => WideValue::sum_terms(terms),
            None => self.add_other_terms(candidate, usize::MAX),
        };
        let max_exponent = terms.iter().filter_map(|term| term.get_exponent()).max()?;
        let case = SumCase::classify(
            sum.to_dyadic(),
            max_exponent,
            self.acc_format,
            self.kept_bit_count,
        )?;

        let get_lowest_exponent =
            |index: &usize| terms[*index].get_lowest_bit_exponent().unwrap_or(i32::MAX);
        let c_index = self.product_count;
        let largest_product_index =
            (0..c_index).max_by_key(|&index| terms[index].get_exponent())?;
        let lowest_product_index = (0..c_index).min_by_key(get_lowest_exponent)?;
        let lowest_term_index =
            std::cmp::min_by_key(c_index, lowest_product_index, get_lowest_exponent);
        let is_below_window = Some(get_lowest_exponent(&lowest_term_index)) < window_end;
        let lowest_bit = match case.remainder {
            _ if is_below_window => LowestBit::LostInAlignment,
            Remainder::Zero | Remainder::BelowHalf | Remainder::AboveHalf => LowestBit::Other,
            _ if terms[lowest_term_index].mantissa & 1 == 0 => LowestBit::Other,
            _ if lowest_term_index == c_index => LowestBit::LsbOfC,
            _ => LowestBit::LsbOfProduct,
        };

        let case_index = get_case_index(case, lowest_bit);
        let c_class = OperandClass::classify(self.acc_format, candidate.c);
        let get_cell_index = |product_index: usize| {
            let [a_class, b_class] = self.classify_factors(candidate.products[product_index]);
            let mut index = usize::from(product_index != largest_product_index);
            for class in [a_class, b_class, c_class] {
                index = index * OperandClass::COUNT + class as usize;
            }
            index * CASE_COUNT + case_index
        };
        Some([largest_product_index, lowest_product_index].map(get_cell_index))
    }

    /// Returns the classes of two factors. They are sorted if a and b are both inputs of the same
    /// format, because the generator then writes the factors in random order.
    #[inline]
    fn classify_factors(&self, [a, b]: [u64; 2]) -> [OperandClass; 2] {
        let [a_format, b_format] = self.factor_formats;
        let a_class = OperandClass::classify(a_format, a);
        let b_class = OperandClass::classify(b_format, b);
        if a_format == b_format && self.operands != Operands::Ac {
            return [a_class.min(b_class), a_class.max(b_class)];
        }
        [a_class, b_class]
    }
}
