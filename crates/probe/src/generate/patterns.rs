//! Draws the few nonzero terms of a sparse vector. A term is a product or `c`, and the caller
//! decides which lane, or `c`, gets each term.
//!
//! The probabilities and the order of the draws are tuned by the recovery tests in
//! `tests/slow/probe.rs`.

use std::iter::repeat_n;

use dotcheck_core::unit::{Operands, Unit};
use rand::{Rng, RngExt};
use rand_chacha::ChaCha8Rng;

use crate::terms::{
    FRACTION_BITS, MAX_FRACTION, Term, get_fraction_bit, get_min_normal_exponent,
    get_product_exponents,
};

/// The part of a unit's behaviour that generated vectors exercise.
#[derive(Clone, Copy, PartialEq)]
pub enum Focus {
    /// The last bit of the window or of the result, `min_align_exp`, or the limits of the formats.
    Any,
    /// The last bit of the alignment window.
    Window,
    /// Terms near `min_align_exp`.
    MinAlignExp,
    /// The window below a product that has a subnormal factor.
    SubnormalFactor,
    /// The sign of a zero result.
    SignedZero,
}

/// The exponents of the large term and of the small term of a sparse vector.
#[derive(Clone, Copy)]
struct ExponentPair {
    large: i32,
    small: i32,
}

/// The limits within which an [`ExponentPair`] is drawn.
#[derive(Clone, Copy)]
struct ExponentLimits {
    min_small: i32,
    max_large: i32,
}

/// Draws lists of terms whose sum depends on few keys of a unit.
pub struct TermGenerator<'a> {
    pub unit: &'a Unit,
    pub focus: Focus,
    pub rng: &'a mut ChaCha8Rng,
}

impl TermGenerator<'_> {
    /// Draws an integer from `min..=max`, or returns `max` if that range is empty.
    pub fn draw_between(&mut self, min: i32, max: i32) -> i32 {
        self.rng.random_range(min.min(max)..=max)
    }

    /// Returns true with the probability `1 / denominator`.
    pub fn draw_one_in(&mut self, denominator: i32) -> bool {
        self.draw_between(1, denominator) == 1
    }

    /// Draws a fraction: zero, two random leading bits, a single one or a run of leading ones
    /// within the first `width` bits, all ones, or random bits.
    fn draw_fraction(&mut self, width: u32) -> u64 {
        let single_bit = get_fraction_bit(self.draw_between(0, width as i32) as u32);
        let random_bits = self.rng.next_u64();
        let fraction = match self.draw_between(0, 9) {
            0..=2 => 0,
            3 | 4 => random_bits << (FRACTION_BITS - 2),
            5 => single_bit,
            6 => !(single_bit - 1),
            7 => MAX_FRACTION,
            _ => random_bits,
        };
        fraction & MAX_FRACTION
    }

    /// Draws `(1 + 2^-k) * (2 - 2^(1-k))`, which is the product with the longest run of ones.
    fn draw_run_of_ones(&mut self, exponent: i32) -> Term {
        let max_k = self
            .unit
            .in_format
            .frac_bits
            .min(self.unit.b_format.frac_bits) as i32;
        let k = self.draw_between(max_k - 3, max_k).max(1);
        let fraction = get_fraction_bit(k as u32);
        let b_fraction = MAX_FRACTION & !(2 * fraction - 1);
        Term {
            is_negative: self.draw_one_in(2),
            exponent,
            fraction,
            b_fraction,
            b_exponent: 0,
        }
    }

    fn draw_term(&mut self, exponent: i32) -> Term {
        let Unit {
            in_format,
            b_format,
            acc_format,
            ..
        } = *self.unit;
        let width = if self.draw_one_in(2) {
            in_format.frac_bits
        } else {
            acc_format.frac_bits
        };
        if self.draw_one_in(12) {
            return self.draw_run_of_ones(exponent);
        }
        let has_b_fraction = self.draw_one_in(4);
        let is_negative = self.draw_one_in(2);
        let fraction = self.draw_fraction(width);
        let b_fraction = if has_b_fraction {
            self.draw_fraction(b_format.frac_bits)
        } else {
            0
        };
        let b_exponent = if self.focus == Focus::SubnormalFactor || self.draw_one_in(8) {
            self.draw_between(b_format.get_min_subnormal_exponent(), b_format.get_emin())
        } else {
            0
        };
        Term {
            is_negative,
            exponent,
            fraction,
            b_fraction,
            b_exponent,
        }
    }

    /// Returns the number of fraction bits of `b` that can be set. With `operands=ac`, the unit is
    /// an adder, and `b` is always 1.0.
    fn get_b_fraction_width(&self) -> u32 {
        if self.unit.operands == Operands::Ac {
            0
        } else {
            self.unit.b_format.frac_bits
        }
    }

    /// Returns the exponent of the smallest nonzero result.
    fn get_min_result_exponent(&self) -> i32 {
        self.unit.acc_format.get_emin() - self.unit.out_frac_bits as i32
    }

    fn draw_exponents(&mut self) -> ExponentPair {
        let unit = self.unit;
        let products = get_product_exponents(unit);
        let min_small = match self.draw_between(0, 3) {
            0 => *products.start(),
            1 => self.get_min_result_exponent(),
            _ => self.get_min_result_exponent().max(*products.start()),
        };
        let max_large = if self.draw_one_in(4) {
            unit.acc_format.get_emax()
        } else {
            *products.end()
        };
        let limits = ExponentLimits {
            min_small,
            max_large,
        };
        match unit.frac_bits {
            Some(window_bits) if !matches!(self.focus, Focus::Any | Focus::SignedZero) => {
                self.draw_window_exponents(window_bits as i32, limits)
            }
            _ => self.draw_general_exponents(limits),
        }
    }

    /// Draws exponents that put the small term at the last bit of the alignment window.
    fn draw_window_exponents(&mut self, window_bits: i32, limits: ExponentLimits) -> ExponentPair {
        let unit = self.unit;
        let distance = window_bits + self.draw_between(-1, 2);
        let max_large = if self.focus == Focus::SubnormalFactor {
            unit.in_format.get_emax() + unit.b_format.get_emin() - 1
        } else if self.draw_one_in(2) {
            unit.acc_format
                .get_emax()
                .min(*get_product_exponents(unit).end())
        } else {
            limits.max_large
        };
        if let Some(min_align_exp) = unit.min_align_exp
            && self.focus == Focus::MinAlignExp
        {
            let small = min_align_exp - distance;
            let large = if self.draw_one_in(4) {
                self.draw_between(small, min_align_exp)
            } else {
                min_align_exp - self.draw_between(1, 2)
            };
            return ExponentPair { large, small };
        }
        // In a very wide window, another term can reach the last bit of the window only if the
        // large term is near the maximum exponent, so such exponents are drawn often.
        let min_large = limits.min_small + distance;
        let large = match self.draw_between(0, 2) {
            0 => (min_large + self.draw_between(0, 2)).min(limits.max_large),
            1 => max_large - self.draw_between(0, 2),
            _ => self.draw_between(min_large, max_large),
        };
        ExponentPair {
            large,
            small: large - distance,
        }
    }

    /// Draws exponents near any limit of the unit: the window, the precision of the result,
    /// `min_align_exp`, underflow or overflow.
    fn draw_general_exponents(&mut self, limits: ExponentLimits) -> ExponentPair {
        let unit = self.unit;
        let ExponentLimits {
            min_small,
            max_large,
        } = limits;
        let result_bits = unit.out_frac_bits as i32;
        let distance = match (self.draw_between(0, 7), unit.frac_bits) {
            (0..=3, Some(window_bits)) => window_bits as i32 + self.draw_between(-2, 3),
            (0 | 4, _) => result_bits + self.draw_between(-1, 3),
            (1 | 2 | 5 | 6, _) => {
                let precision = result_bits.max(unit.in_format.frac_bits as i32);
                self.draw_between(0, 2 * precision + 10)
            }
            _ => self.draw_between(0, max_large - min_small),
        };
        let min_align_exp = unit.min_align_exp.filter(|_| self.draw_one_in(2));
        let min_result = self.get_min_result_exponent();
        let max_result = max_large.min(unit.acc_format.get_emax());
        let min_large = min_small + distance;
        let large = match (self.draw_between(0, 11), min_align_exp) {
            (0..=3, Some(exponent)) => exponent - self.draw_between(-1, 4),
            (4..=6, Some(exponent)) => self.draw_between(exponent - distance, exponent),
            (7..=8, _) => min_result + self.draw_between(-1, 1),
            (9, _) => self.draw_between(min_result, unit.acc_format.get_emin() + 2),
            (10, _) => max_result - self.draw_between(-1, 2),
            (0..=2, _) => self.draw_between(min_large, max_result),
            (3, _) => (min_large + self.draw_between(0, 2)).min(max_large),
            _ => self.draw_between(min_large, max_large),
        };
        let alignment_exponent = min_align_exp.map_or(large, |exponent| exponent.max(large));
        ExponentPair {
            large,
            small: alignment_exponent - distance,
        }
    }

    /// Draws one term or two. Their sum depends on the formats and the rounding modes, but not on
    /// the order of additions.
    pub fn draw_one_or_two_terms(&mut self) -> Vec<Term> {
        let ExponentPair { large, small } = self.draw_exponents();
        let nearby = large - self.draw_between(0, self.unit.acc_format.frac_bits as i32 + 2);
        let exponents: &[i32] = match self.draw_between(0, 3) {
            0 => &[large],
            1 => &[small],
            2 => &[large, small],
            _ => &[large, nearby],
        };
        exponents
            .iter()
            .map(|&exponent| self.draw_term(exponent))
            .collect()
    }

    /// Draws a large term and a small one near a limit of the unit, or one of a few special
    /// patterns.
    pub fn draw_sparse_terms(&mut self) -> Vec<Term> {
        let exponents = self.draw_exponents();
        let large = self.draw_term(exponents.large);
        let small = self.draw_term(exponents.small);
        if self.draw_one_in(16) {
            self.draw_largest_sum(large)
        } else if self.draw_one_in(24) {
            self.draw_underflowing_difference(large.is_negative)
        } else if self.draw_one_in(48) {
            self.list_smallest_products(large.is_negative)
        } else if self.draw_one_in(12) {
            self.draw_sum_below_power_of_two(large, small)
        } else if self.draw_one_in(12) {
            self.draw_cancelled_duplicates(large, small)
        } else {
            self.draw_large_and_small_terms(large, small)
        }
    }

    /// Draws a block of the largest significands. With a narrow window, only such a sum has more
    /// bits than the result retains.
    fn draw_largest_sum(&mut self, large: Term) -> Vec<Term> {
        let max_term = Term {
            fraction: MAX_FRACTION,
            b_fraction: MAX_FRACTION,
            b_exponent: 0,
            ..large
        };
        let last_term = Term {
            fraction: self.rng.next_u64() & MAX_FRACTION,
            ..max_term
        };
        repeat_n(max_term, self.unit.block)
            .chain([last_term])
            .collect()
    }

    /// Draws two normal terms whose difference is subnormal. If a unit flushes subnormal inputs,
    /// only a cancellation gives such a result.
    fn draw_underflowing_difference(&mut self, is_negative: bool) -> Vec<Term> {
        let bit_position = self.draw_between(1, self.unit.acc_format.frac_bits as i32);
        let exponent = get_min_normal_exponent(self.unit) + self.draw_between(0, 3);
        let power_of_two = Term {
            is_negative,
            ..Term::from_exponent(exponent)
        };
        let neighbour = Term {
            fraction: get_fraction_bit(bit_position as u32),
            ..power_of_two
        };
        vec![power_of_two, neighbour.with_opposite_sign()]
    }

    /// Returns the smallest product for every lane, and a zero `c`. If the input format has no -0,
    /// a sum of negative zeros arises only when all products are flushed.
    fn list_smallest_products(&self, is_negative: bool) -> Vec<Term> {
        let min_product = Term::from_exponent(*get_product_exponents(self.unit).start());
        let terms = repeat_n(min_product, self.unit.lanes).chain([Term::NEGATIVE_ZERO]);
        terms
            .map(|term| Term {
                is_negative,
                ..term
            })
            .collect()
    }

    /// Draws equal terms whose sum is just below a power of two, and copies of `small` that may
    /// carry it past that power.
    fn draw_sum_below_power_of_two(&mut self, large: Term, small: Term) -> Vec<Term> {
        let block = self.unit.block;
        let log2_count = self.draw_between(0, block.ilog2().min(3) as i32);
        let exponent = if self.draw_one_in(2) {
            large.exponent
        } else {
            large.exponent - log2_count - 1
        };
        let term = if self.draw_one_in(2) {
            self.draw_run_of_ones(exponent)
        } else {
            Term {
                fraction: MAX_FRACTION,
                ..Term::from_exponent(exponent)
            }
        };
        let term = Term {
            is_negative: large.is_negative,
            ..term
        };
        let small_count = self.draw_between(1, block as i32) as usize;
        repeat_n(term, 1 << log2_count)
            .chain(repeat_n(small, small_count))
            .collect()
    }

    /// Draws two equal terms whose last bit has the exponent of `small`, and their negated sum,
    /// whose last bit is one position higher. This exposes a window that rounds to odd.
    fn draw_cancelled_duplicates(&mut self, large: Term, small: Term) -> Vec<Term> {
        let a_width = self.unit.in_format.frac_bits;
        let b_width = self.get_b_fraction_width();
        let fraction = MAX_FRACTION & (self.draw_fraction(a_width) | get_fraction_bit(a_width));
        let b_fraction = MAX_FRACTION & (self.draw_fraction(b_width) | get_fraction_bit(b_width));
        let exponent = small.exponent + (a_width + b_width) as i32;
        let duplicate = Term {
            exponent,
            fraction,
            b_fraction,
            b_exponent: 0,
            ..small
        };
        let negated_sum = Term {
            exponent: exponent + 1,
            ..duplicate.with_opposite_sign()
        };
        vec![large, duplicate, duplicate, negated_sum]
    }

    /// Returns `large` and `small`, often with terms that cancel `large` or form a rounding tie, so
    /// that the result depends on how `small` is aligned and rounded.
    fn draw_large_and_small_terms(&mut self, large: Term, small: Term) -> Vec<Term> {
        let mut terms = vec![large, small];
        let mut sum_exponent = Some(large.exponent);
        if self.draw_one_in(2) {
            // A short fraction is encoded exactly both in a lane and in `c`, so the pair cancels.
            let short_width = self.unit.in_format.frac_bits.min(3);
            let fraction = large.fraction & !(MAX_FRACTION >> short_width);
            if !self.draw_one_in(4) {
                terms[0] = Term {
                    fraction,
                    b_fraction: 0,
                    ..large
                };
            }
            terms.push(terms[0].with_opposite_sign());
            sum_exponent = self
                .draw_one_in(3)
                .then(|| self.draw_between(small.exponent, large.exponent));
            terms.extend(sum_exponent.map(|exponent| self.draw_term(exponent)));
        }
        if let Some(sum_exponent) = sum_exponent
            && self.draw_one_in(2)
        {
            let half_ulp = self.draw_half_ulp(sum_exponent);
            match self.draw_near_tie(half_ulp, small.exponent) {
                Some(near_tie) => terms[1] = near_tie,
                None => terms.push(half_ulp),
            }
        }
        if self.draw_one_in(8) {
            let copy_count = self.draw_between(1, self.unit.block as i32) as usize;
            terms.extend(repeat_n(small, copy_count));
        }
        terms
    }

    /// Draws the term, of either sign, that makes a sum with this exponent a rounding tie.
    fn draw_half_ulp(&mut self, sum_exponent: i32) -> Term {
        let result_exponent = sum_exponent.max(self.unit.acc_format.get_emin());
        let exponent = result_exponent - self.unit.out_frac_bits as i32 - 1;
        Term {
            is_negative: self.draw_one_in(2),
            ..Term::from_exponent(exponent)
        }
    }

    /// Sometimes draws a single term that differs from `half_ulp` by `2^small_exponent`. This is
    /// needed for a short block, which has too few lanes for both `half_ulp` and a separate term
    /// that breaks the tie.
    fn draw_near_tie(&mut self, half_ulp: Term, small_exponent: i32) -> Option<Term> {
        let distance = half_ulp.exponent - small_exponent;
        if !(1..=FRACTION_BITS as i32).contains(&distance) || !self.draw_one_in(3) {
            return None;
        }
        let tie_breaker = get_fraction_bit(distance as u32);
        if self.draw_one_in(2) {
            return Some(Term {
                fraction: tie_breaker,
                ..half_ulp
            });
        }
        let fraction = MAX_FRACTION & !(2 * tie_breaker - 1);
        Some(Term {
            exponent: half_ulp.exponent - 1,
            fraction,
            ..half_ulp
        })
    }

    /// Draws large terms, and up to three small ones whose first or last bits all lie near the same
    /// limit of the unit, such as the last bit of the window.
    pub fn draw_clustered_terms(&mut self) -> Vec<Term> {
        let exponents = self.draw_exponents();
        let mut terms = self.draw_large_terms(exponents.large);
        for _ in 0..self.draw_between(1, 3) {
            terms.push(self.draw_term_near(exponents.small));
        }
        terms
    }

    /// Draws one large term, a pair that cancels, or several equal ones.
    fn draw_large_terms(&mut self, exponent: i32) -> Vec<Term> {
        let term = self.draw_term(exponent);
        let power_of_two = Term {
            fraction: 0,
            b_fraction: 0,
            ..term
        };
        let b_fraction = if self.draw_one_in(3) { 0 } else { MAX_FRACTION };
        let max_term = Term {
            fraction: MAX_FRACTION,
            b_fraction,
            ..term
        };
        let max_choice = if self.focus == Focus::MinAlignExp {
            6
        } else {
            4
        };
        match self.draw_between(0, max_choice) {
            0 => vec![term],
            1 => vec![term, term.with_opposite_sign()],
            2 => vec![max_term, max_term.with_opposite_sign()],
            3 => vec![power_of_two, power_of_two.with_opposite_sign()],
            // The sum of equal terms reaches an exponent that no single term has.
            _ => {
                let block = self.unit.block as i32;
                let max_count = if self.draw_one_in(2) { 4 } else { block };
                let term_count = self.draw_between(2, max_count.min(block - 1));
                vec![max_term; term_count as usize]
            }
        }
    }

    /// Draws a term whose first bit or whose last bit is within one position of `exponent`.
    fn draw_term_near(&mut self, exponent: i32) -> Term {
        let mut term = self.draw_term(exponent);
        term.exponent += self.draw_between(-1, 1);
        let is_below_products = term.exponent < *get_product_exponents(self.unit).start();
        if self.draw_one_in(2) || is_below_products {
            let a_width = self.unit.in_format.frac_bits;
            let b_width = if self.draw_one_in(2) {
                self.get_b_fraction_width()
            } else {
                0
            };
            term.fraction = self.draw_odd_fraction(a_width);
            term.b_fraction = self.draw_odd_fraction(b_width);
            term.exponent += (a_width + b_width) as i32;
        }
        term
    }

    /// Draws a fraction of `width` bits whose value is 1, 3, 5 or 7 times its last bit.
    fn draw_odd_fraction(&mut self, width: u32) -> u64 {
        let odd_number = self.draw_between(0, 3) as u64 * 2 + 1;
        MAX_FRACTION & (odd_number << (FRACTION_BITS - width))
    }
}
