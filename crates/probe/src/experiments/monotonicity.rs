//! Searches for two vectors that differ in one term, where a unit gives the smaller result for the
//! vector with the larger term.
//!
//! When the largest term drops just below a power of two, the alignment window moves down by one
//! bit. Small terms that were discarded are then retained, and their sum can exceed the decrease of
//! the largest term.

use dotcheck_core::batch::Vector;
use dotcheck_core::unit::{Operands, Unit};
use rand::RngExt;
use rand_chacha::ChaCha8Rng;

use super::exponent_range::ExponentRange;
use crate::generate::patterns::Focus;
use crate::generate::vectors::{VectorGenerator, VectorKind};
use crate::observations::UnitEvaluator;
use crate::terms::{
    MAX_FRACTION, Term, build_batch, build_vector, count_slots, get_fraction_bit,
    measure_complexity,
};

/// The number of pairs from `draw_directed_pair`, and also the number of pairs from random sparse
/// vectors.
const PAIR_COUNT: usize = 1024;

/// Returns the simplest pair found whose second vector has a larger term but a smaller result.
pub fn find_non_monotonic_pair(
    unit: &Unit,
    range: ExponentRange,
    rng: &mut ChaCha8Rng,
) -> Option<[Vector; 2]> {
    let window_bits = unit.frac_bits? as i32;
    let mut pairs = Vec::new();
    for _ in 0..PAIR_COUNT {
        pairs.extend(draw_directed_pair(unit, window_bits, range, rng));
    }
    let mut generator = VectorGenerator::new(unit, Focus::Any, rng);
    for vector in generator.generate_vectors(VectorKind::Sparse, PAIR_COUNT) {
        pairs.extend(build_adjacent_pair(unit, vector, count_slots(unit) - 1));
    }
    let mut evaluator = UnitEvaluator::new(unit);
    let results = evaluator.evaluate_batch(&build_batch(unit, pairs.iter().flatten()));
    let format = unit.acc_format;
    std::iter::zip(pairs, results.chunks(2))
        .filter(|(_, d)| format.to_f64(d[1]) < format.to_f64(d[0]))
        .map(|(pair, _)| pair)
        .min_by_key(|pair| measure_complexity(&pair[1]))
}

/// Draws a pair in which the varied term is a power of two, and equal small terms lie at the last
/// bit of its window.
fn draw_directed_pair(
    unit: &Unit,
    window_bits: i32,
    range: ExponentRange,
    rng: &mut ChaCha8Rng,
) -> Option<[Vector; 2]> {
    let distance = window_bits + rng.random_range(0..=2);
    let large_exponent = range.min + distance + rng.random_range(0..=1) * 10;
    let large_exponent = large_exponent.max(0).min(unit.acc_format.get_emax());
    let fractions = [0, get_fraction_bit(1), MAX_FRACTION];
    let fraction = fractions[rng.random_range(0..fractions.len())];
    let is_negative = rng.random();
    let small = Term {
        is_negative,
        fraction,
        ..Term::from_exponent(large_exponent - distance)
    };
    let is_large_term_in_lane = unit.operands == Operands::Ab || rng.random_bool(0.25);
    let large_slot = if is_large_term_in_lane { 0 } else { unit.lanes };
    let small_count = rng.random_range(1..=unit.block.min(unit.lanes));
    let small_terms = (0..small_count).map(|lane| (lane, small));
    let terms = small_terms.chain([(large_slot, Term::from_exponent(large_exponent))]);
    build_adjacent_pair(unit, build_vector(unit, terms), large_slot)
}

/// Returns `vector` and a copy whose operand in `slot` is one encoding closer to zero, with the
/// smaller term first. Returns `None` if that operand is zero.
fn build_adjacent_pair(unit: &Unit, vector: Vector, slot: usize) -> Option<[Vector; 2]> {
    let is_product = slot < unit.lanes;
    let format = if is_product {
        unit.in_format
    } else {
        unit.acc_format
    };
    let is_b_negative = is_product && unit.b_format.to_f64(vector.b[slot]) < 0.0;
    let mut neighbour = vector.clone();
    let bits = if is_product {
        &mut neighbour.a[slot]
    } else {
        &mut neighbour.c
    };
    let is_operand_negative = *bits & format.get_sign_bit() != 0;
    *bits = format.pack_fields(
        is_operand_negative,
        format.get_magnitude(*bits).checked_sub(1)?,
    );
    let is_term_negative = is_operand_negative != is_b_negative;
    Some(if is_term_negative {
        [vector, neighbour]
    } else {
        [neighbour, vector]
    })
}
