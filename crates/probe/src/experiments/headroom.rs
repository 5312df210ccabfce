//! Measures the carry headroom: how many of the largest products the device adds correctly.

use dotcheck_core::unit::Unit;

use crate::observations::{Observation, ObservationBatch, UnitEvaluator};
use crate::oracle::{Oracle, ProbeError};
use crate::outcome::Headroom;
use crate::terms::{MAX_FRACTION, Term, build_batch, build_vector, count_slots};

/// The device's results for sums of the largest significands. For each number of products from 1
/// up, there is a negative sum and then a positive one.
pub struct LargestSums(ObservationBatch);

pub fn measure_largest_sums(oracle: &mut Oracle) -> Result<LargestSums, ProbeError> {
    let unit = oracle.default_unit.clone();
    let max_term = Term {
        fraction: MAX_FRACTION,
        b_fraction: MAX_FRACTION,
        ..Term::default()
    };
    let mut vectors = Vec::new();
    for product_count in 1..=unit.lanes {
        for term in [max_term.with_opposite_sign(), max_term] {
            let slots = (0..product_count).chain(unit.lanes..count_slots(&unit));
            vectors.push(build_vector(&unit, slots.map(|slot| (slot, term))));
        }
    }
    let results = oracle.query_device(&vectors)?;
    Ok(LargestSums(ObservationBatch::new(
        build_batch(&unit, &vectors),
        results,
    )))
}

impl LargestSums {
    /// Returns the headroom, taking the results of `unit` as the correct ones.
    pub fn compute_headroom(&self, unit: &Unit) -> Headroom {
        let Self(sums) = self;
        let first_mismatch = UnitEvaluator::new(unit).iter_mismatches(sums).next();
        // The sums at indices `2 * n` and `2 * n + 1` have `n + 1` products.
        let product_count = first_mismatch.map_or(unit.lanes.min(unit.block), |index| index / 2);
        let last_correct_index = (2 * product_count).saturating_sub(1);
        let carry_bit_count = if product_count == 0 {
            0
        } else {
            unit.acc_format
                .unpack_fields(sums.d[last_correct_index])
                .exponent
        };
        let index = first_mismatch.unwrap_or(last_correct_index);
        Headroom {
            product_count,
            carry_bit_count,
            observation: Observation {
                vector: sums.batch.get_vector(index),
                d: sums.d[index],
            },
            is_exceeded: first_mismatch.is_some(),
        }
    }
}
