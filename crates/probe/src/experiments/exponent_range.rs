//! Measures which powers of two pass through the device unchanged.

use dotcheck_core::batch::Vector;
use dotcheck_core::unit::Unit;

use crate::oracle::{Oracle, ProbeError};
use crate::terms::{Term, build_vector, count_slots, get_product_exponents};

/// The largest absolute exponent that is tested. The exponents of two terms can then differ by 80,
/// which is more than the fraction width of any format.
const MAX_TESTED_EXPONENT: i32 = 40;

/// The exponents of the largest and the smallest power of two that the device returns unchanged.
#[derive(Clone, Copy)]
pub struct ExponentRange {
    pub max: i32,
    pub min: i32,
    /// The smallest such exponent when the power of two is sent as `c`. It can be far below the
    /// exponent of every product.
    pub min_c: i32,
}

/// The slots (each a lane or `c`) of the three terms of a cancellation test: a large term, its
/// negative, and a small term.
///
/// The result is the small term only if no rounded addition combines it with exactly one of the
/// large terms.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct CancellationTest {
    pub positive_slot: usize,
    pub negative_slot: usize,
    pub small_slot: usize,
}

impl CancellationTest {
    pub fn new(positive_slot: usize, negative_slot: usize, small_slot: usize) -> Self {
        Self {
            positive_slot,
            negative_slot,
            small_slot,
        }
    }

    pub fn to_vector(self, unit: &Unit, range: ExponentRange) -> Vector {
        let large = Term::from_exponent(range.max);
        let terms = [
            (self.positive_slot, large),
            (self.negative_slot, large.with_opposite_sign()),
            (self.small_slot, Term::from_exponent(range.min)),
        ];
        build_vector(unit, terms)
    }
}

impl ExponentRange {
    /// Returns whether the result `d` of a [`CancellationTest`] equals its small term.
    pub fn is_small_term(self, unit: &Unit, d: u64) -> bool {
        d == Term::from_exponent(self.min).encode_as(unit.acc_format)
    }
}

/// Sends each power of two as the only term: in the first lane, in the last lane, and as `c`.
pub fn measure_exponent_range(oracle: &mut Oracle) -> Result<ExponentRange, ProbeError> {
    let unit = oracle.default_unit.clone();
    let format = unit.acc_format;
    let min_tested = format
        .get_min_subnormal_exponent()
        .max(-MAX_TESTED_EXPONENT);
    let max_tested = format.get_emax().min(MAX_TESTED_EXPONENT);
    let slots = [0, unit.lanes - 1, count_slots(&unit) - 1];
    let mut vectors = Vec::new();
    for exponent in min_tested..=max_tested {
        let term = Term::from_exponent(exponent);
        vectors.extend(slots.map(|slot| build_vector(&unit, [(slot, term)])));
    }
    let results = oracle.query_device(&vectors)?;

    let product_exponents = get_product_exponents(&unit);
    let mut preserved_exponents = Vec::new();
    let mut min_c = None;
    for (exponent, slot_results) in (min_tested..).zip(results.chunks(slots.len())) {
        let expected = Term::from_exponent(exponent).encode_as(format);
        if product_exponents.contains(&exponent) && slot_results.iter().all(|&d| d == expected) {
            preserved_exponents.push(exponent);
        }
        if min_c.is_none() && slot_results.last() == Some(&expected) {
            min_c = Some(exponent);
        }
    }
    let min = preserved_exponents.first().copied().unwrap_or(0);
    let mut max = preserved_exponents.last().copied().unwrap_or(0);
    // The term `2^max` may have saturated in an inner sum and then been rounded back up. It is
    // excluded if `max - min` exceeds the result's fraction width by more than 4 bits.
    if max - min > format.frac_bits as i32 + 4 {
        max -= 1;
    }
    Ok(ExponentRange {
        max,
        min,
        min_c: min_c.map_or(min, |exponent| exponent.min(min)),
    })
}
