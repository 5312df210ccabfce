//! Generates the initial vectors of a probe, to which the first unit is fitted.

use dotcheck_core::batch::Vector;
use dotcheck_core::unit::Unit;
use rand::seq::index::sample;
use rand_chacha::ChaCha8Rng;

use super::exponent_range::{CancellationTest, ExponentRange};
use crate::generate::patterns::Focus;
use crate::generate::vectors::{VectorGenerator, VectorKind};
use crate::terms::{Term, build_vector, count_slots};

const SPARSE_VECTOR_COUNT: usize = 1280;
const MIXED_BATCH_COUNT: usize = 4;
const MIXED_BATCH_LEN: usize = 256;
const MAX_RANDOM_TEST_COUNT: usize = 256;
/// One vector in this many is sent twice, to detect a nondeterministic device.
const REPEAT_STRIDE: usize = 16;

/// Generates cancellation tests, sparse vectors and the mixed stimulus, and repeats some of them.
pub fn generate_survey(unit: &Unit, range: ExponentRange, rng: &mut ChaCha8Rng) -> Vec<Vector> {
    let slot_count = count_slots(unit);
    let tests = draw_cancellation_tests(slot_count, rng);
    let mut vectors: Vec<Vector> = tests
        .iter()
        .map(|test| test.to_vector(unit, range))
        .collect();
    vectors.push(build_vector(
        unit,
        (0..slot_count).map(|slot| (slot, Term::NEGATIVE_ZERO)),
    ));
    let mut generator = VectorGenerator::new(unit, Focus::Any, rng);
    vectors.extend(generator.generate_vectors(VectorKind::Sparse, SPARSE_VECTOR_COUNT));
    for _ in 0..MIXED_BATCH_COUNT {
        vectors.extend(generator.generate_vectors(VectorKind::Mixed, MIXED_BATCH_LEN));
    }
    let repeats: Vec<Vector> = vectors
        .iter()
        .rev()
        .step_by(REPEAT_STRIDE)
        .cloned()
        .collect();
    vectors.extend(repeats);
    vectors
}

/// Returns tests on every triple of adjacent slots (lanes or `c`), and on random triples.
fn draw_cancellation_tests(slot_count: usize, rng: &mut ChaCha8Rng) -> Vec<CancellationTest> {
    let mut tests = Vec::new();
    if slot_count < 3 {
        return tests;
    }
    for first in 0..slot_count {
        let second = (first + 1) % slot_count;
        let third = (first + 2) % slot_count;
        tests.push(CancellationTest::new(first, second, third));
        tests.push(CancellationTest::new(second, third, first));
    }
    for _ in 0..(4 * slot_count).min(MAX_RANDOM_TEST_COUNT) {
        let slots = sample(rng, slot_count, 3);
        tests.push(CancellationTest::new(
            slots.index(0),
            slots.index(1),
            slots.index(2),
        ));
    }
    tests
}
