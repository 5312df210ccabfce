//! Searches for vectors on which two units differ. It uses golden models only, and no device.

use std::collections::HashMap;

use dotcheck_core::batch::{Batch, Vector};
use dotcheck_core::unit::Unit;
use rand::SeedableRng;
use rand::seq::IndexedRandom;
use rand_chacha::ChaCha8Rng;

use super::patterns::Focus;
use super::rounding_boundary::{VECTORS_PER_START, find_boundary_vectors};
use super::subtree_lanes::SubtreeLanes;
use super::vectors::{VectorGenerator, VectorKind};
use crate::observations::{ObservationBatch, UnitEvaluator};
use crate::terms::{build_batch, measure_complexity};

/// The number of vectors without a difference after which two units count as equivalent.
pub const DEFAULT_ATTEMPT_COUNT: usize = 1 << 15;
/// With at least this many attempts, a search that finds nothing also compares inner sums, which
/// are the results of the additions before the final one.
pub const DEEP_ATTEMPT_COUNT: usize = 1 << 16;
/// The number of batches on which inner sums are compared.
const TRACED_BATCH_COUNT: usize = 16;
/// The number of vectors that are generated at a time.
const BATCH_LEN: usize = 1024;

/// The kinds of the general batches, which have `Focus::Any` and are shared by all alternatives.
/// The kinds are used in round-robin order.
const GENERAL_KINDS: [VectorKind; 5] = [
    VectorKind::Sparse,
    VectorKind::Mixed,
    VectorKind::RoundingBoundary,
    VectorKind::Sparse,
    VectorKind::Mixed,
];
/// The kinds of the batches that focus on a known difference between the units.
const FOCUSED_KINDS: [VectorKind; 2] = [VectorKind::Sparse, VectorKind::RoundingBoundary];

/// A feature in which two units differ, and the one of the two units for which vectors are
/// generated to exercise that feature.
#[derive(Clone, Copy)]
struct FocusedUnit<'a> {
    unit: &'a Unit,
    focus: Focus,
}

impl FocusedUnit<'_> {
    fn generate_batch(self, kind: VectorKind, rng: &mut ChaCha8Rng) -> Batch {
        VectorGenerator::new(self.unit, self.focus, rng).generate_batch(kind, BATCH_LEN)
    }
}

/// Compares one unit with any number of alternatives, and reuses its vectors for all of them.
pub struct DistinguishingSearch {
    pub unit: Unit,
    /// For each alternative that was not distinguished, the number of vectors that were tried.
    failed_attempts: HashMap<Unit, usize>,
    /// The general batches generated so far, with the results of `unit`.
    general_batches: Vec<ObservationBatch>,
    rng: ChaCha8Rng,
}

impl DistinguishingSearch {
    pub fn new(unit: &Unit, seed: u64) -> Self {
        Self {
            unit: unit.clone(),
            failed_attempts: HashMap::new(),
            general_batches: Vec::new(),
            rng: ChaCha8Rng::seed_from_u64(seed),
        }
    }

    /// Returns vectors on which `alternative` differs from the unit, the simplest first. It tries
    /// about `attempt_count` vectors, and stops at the first batch that has a difference.
    pub fn find_differences(&mut self, alternative: &Unit, attempt_count: usize) -> Vec<Vector> {
        if self.failed_attempts.get(alternative) >= Some(&attempt_count) {
            return Vec::new();
        }
        let mut differences = self.compare_results(alternative, attempt_count);
        if differences.is_empty() && attempt_count >= DEEP_ATTEMPT_COUNT {
            differences = self.propagate_inner_differences(alternative);
        }
        if differences.is_empty() {
            self.failed_attempts
                .insert(alternative.clone(), attempt_count);
        }
        differences
    }

    /// Returns whether the default number of attempts finds no difference from `alternative`.
    pub fn is_equivalent_to(&mut self, alternative: &Unit) -> bool {
        self.find_differences(alternative, DEFAULT_ATTEMPT_COUNT)
            .is_empty()
    }

    /// Compares the final results. Every second batch focuses on a key in which the units differ.
    fn compare_results(&mut self, alternative: &Unit, attempt_count: usize) -> Vec<Vector> {
        let mut evaluator = UnitEvaluator::new(&self.unit);
        let mut alternative_evaluator = UnitEvaluator::new(alternative);
        let targets = list_focused_units(&self.unit, alternative);
        for batch_index in 0..attempt_count.div_ceil(BATCH_LEN) {
            // General and focused batches alternate, and `index` counts each sequence separately.
            let index = if targets.is_empty() {
                batch_index
            } else {
                batch_index / 2
            };
            let is_focused = !targets.is_empty() && batch_index % 2 == 1;
            let observations = if is_focused {
                let target = targets[index / FOCUSED_KINDS.len() % targets.len()];
                let kind = FOCUSED_KINDS[index % FOCUSED_KINDS.len()];
                &evaluator.predict_observations(target.generate_batch(kind, &mut self.rng))
            } else {
                if index == self.general_batches.len() {
                    let target = FocusedUnit {
                        unit: &self.unit,
                        focus: Focus::Any,
                    };
                    let kind = GENERAL_KINDS[index % GENERAL_KINDS.len()];
                    let batch = target.generate_batch(kind, &mut self.rng);
                    self.general_batches
                        .push(evaluator.predict_observations(batch));
                }
                &self.general_batches[index]
            };
            let differences = list_mismatching_vectors(&mut alternative_evaluator, observations);
            if !differences.is_empty() {
                return differences;
            }
        }
        Vec::new()
    }

    /// Finds vectors whose inner sums differ, and moves them to rounding boundaries. Without that
    /// step, a rare difference in an inner sum seldom reaches the final result.
    fn propagate_inner_differences(&mut self, alternative: &Unit) -> Vec<Vector> {
        let unit = &self.unit;
        let count_additions = |unit: &Unit| unit.blocks() * unit.build_steps().len();
        let addition_count = count_additions(unit);
        if addition_count == 1 || addition_count != count_additions(alternative) {
            return Vec::new();
        }
        let mut evaluator = UnitEvaluator::new(unit);
        let mut alternative_evaluator = UnitEvaluator::new(alternative);
        let targets = list_focused_units(unit, alternative);
        let mut inner_differences = Vec::new();
        for (batch_index, target) in targets.iter().cycle().take(TRACED_BATCH_COUNT).enumerate() {
            let kind = FOCUSED_KINDS[batch_index / targets.len() % FOCUSED_KINDS.len()];
            let batch = target.generate_batch(kind, &mut self.rng);
            let hashes = evaluator.hash_inner_sums(&batch);
            let alternative_hashes = alternative_evaluator.hash_inner_sums(&batch);
            let indices =
                (0..batch.len()).filter(|&index| hashes[index] != alternative_hashes[index]);
            inner_differences.extend(indices.map(|index| batch.get_vector(index)));
        }
        let subtree_lanes = SubtreeLanes::from_unit(unit);
        for _ in 0..inner_differences.len().min(TRACED_BATCH_COUNT) {
            let start_count = BATCH_LEN / VECTORS_PER_START;
            let starts = (0..start_count).filter_map(|_| inner_differences.choose(&mut self.rng));
            let starts = build_batch(unit, starts);
            let batch = find_boundary_vectors(unit, starts, &subtree_lanes, &mut self.rng);
            let observations = evaluator.predict_observations(batch);
            let differences = list_mismatching_vectors(&mut alternative_evaluator, &observations);
            if !differences.is_empty() {
                return differences;
            }
        }
        Vec::new()
    }
}

/// Returns the vectors of `observations` that `evaluator` does not reproduce, the simplest first.
fn list_mismatching_vectors(
    evaluator: &mut UnitEvaluator,
    observations: &ObservationBatch,
) -> Vec<Vector> {
    let indices = evaluator.iter_mismatches(observations);
    let mut vectors: Vec<_> = indices
        .map(|index| observations.batch.get_vector(index))
        .collect();
    vectors.sort_by_cached_key(measure_complexity);
    vectors
}

/// Returns a focus for each feature in which the units differ. Each is paired with the unit that
/// the feature affects more, such as the one with the narrower window.
fn list_focused_units<'a>(unit: &'a Unit, alternative: &'a Unit) -> Vec<FocusedUnit<'a>> {
    let units = [unit, alternative];
    let iter_aligning_units = || units.into_iter().filter(|unit| unit.has_alignment_window());
    let mut targets = Vec::new();
    let mut add_target = |unit: Option<&'a Unit>, focus| {
        targets.extend(unit.map(|unit| FocusedUnit { unit, focus }));
    };
    if unit.min_align_exp != alternative.min_align_exp {
        add_target(
            iter_aligning_units().max_by_key(|unit| unit.min_align_exp),
            Focus::MinAlignExp,
        );
    }
    let has_other_normalization = unit.normalize_products != alternative.normalize_products;
    if unit.frac_bits != alternative.frac_bits
        || unit.align_round != alternative.align_round
        || unit.sticky != alternative.sticky
        || has_other_normalization
    {
        add_target(
            iter_aligning_units().min_by_key(|unit| unit.frac_bits),
            Focus::Window,
        );
    }
    // Rounding a product to `product_format` also normalises it.
    if has_other_normalization
        || unit.product_format.is_some() != alternative.product_format.is_some()
    {
        add_target(iter_aligning_units().next(), Focus::SubnormalFactor);
    }
    if unit.structure != alternative.structure
        || unit.signed_zero != alternative.signed_zero
        || unit.ieee_zero != alternative.ieee_zero
        || unit.starts_from_zero != alternative.starts_from_zero
    {
        add_target(
            units.into_iter().find(|unit| unit.ieee_zero),
            Focus::SignedZero,
        );
    }
    if unit.block != alternative.block || unit.out_frac_bits != alternative.out_frac_bits {
        add_target(Some(alternative), Focus::Any);
    }
    targets
}
