//! Generates batches of random vectors for a unit.

use dotcheck_core::batch::{Batch, Vector};
use dotcheck_core::stimulus::{ChunkId, Generator, Stimulus, StimulusShape};
use dotcheck_core::unit::{Operands, Unit};
use rand::seq::SliceRandom;
use rand::{Rng, RngExt};
use rand_chacha::ChaCha8Rng;

use super::patterns::{Focus, TermGenerator};
use super::rounding_boundary::{VECTORS_PER_START, find_boundary_vectors};
use super::subtree_lanes::SubtreeLanes;
use crate::terms::{
    Term, build_batch, build_vector, count_slots, get_product_exponents, iter_vectors,
};

/// The kinds of vectors that a [`VectorGenerator`] produces.
#[derive(Clone, Copy)]
pub enum VectorKind {
    /// A few terms, so that each result depends on few keys.
    Sparse,
    /// One term or two, so that the order of additions does not matter.
    OneOrTwoTerms,
    /// The mixed stimulus of `dotcheck run`. A batch has at most one chunk of it.
    Mixed,
    /// Mostly sparse vectors that have been moved to a rounding boundary.
    RoundingBoundary,
}

pub struct VectorGenerator<'a> {
    terms: TermGenerator<'a>,
    subtree_lanes: SubtreeLanes,
}

impl<'a> VectorGenerator<'a> {
    pub fn new(unit: &'a Unit, focus: Focus, rng: &'a mut ChaCha8Rng) -> Self {
        let subtree_lanes = SubtreeLanes::from_unit(unit);
        Self {
            terms: TermGenerator { unit, focus, rng },
            subtree_lanes,
        }
    }

    /// Generates a batch of at most `count` vectors.
    pub fn generate_batch(&mut self, kind: VectorKind, count: usize) -> Batch {
        match kind {
            VectorKind::Sparse => self.generate_from_terms(count, TermGenerator::draw_sparse_terms),
            VectorKind::OneOrTwoTerms => {
                self.generate_from_terms(count, TermGenerator::draw_one_or_two_terms)
            }
            VectorKind::Mixed => self.generate_mixed_batch(count),
            VectorKind::RoundingBoundary => self.generate_boundary_batch(count),
        }
    }

    pub fn generate_vectors(&mut self, kind: VectorKind, count: usize) -> Vec<Vector> {
        iter_vectors(&self.generate_batch(kind, count)).collect()
    }

    /// Generates `count` vectors to check a unit: sparse ones, ones at rounding boundaries, and the
    /// mixed stimulus.
    pub fn generate_check_vectors(&mut self, count: usize) -> Vec<Vector> {
        let mut vectors = self.generate_vectors(VectorKind::Sparse, count / 4);
        vectors.extend(self.generate_vectors(VectorKind::RoundingBoundary, count / 3));
        while vectors.len() < count {
            vectors.extend(self.generate_vectors(VectorKind::Mixed, count - vectors.len()));
        }
        vectors
    }

    fn generate_from_terms(
        &mut self,
        count: usize,
        draw_terms: impl Fn(&mut TermGenerator<'a>) -> Vec<Term>,
    ) -> Batch {
        let mut batch = build_batch(self.terms.unit, []);
        for _ in 0..count {
            let terms = draw_terms(&mut self.terms);
            batch.push(&self.assign_slots(terms));
        }
        batch
    }

    fn generate_mixed_batch(&mut self, count: usize) -> Batch {
        let shape = StimulusShape::from_unit(self.terms.unit);
        let stimulus = Stimulus::new(&shape, Generator::Mixed, self.terms.rng.next_u64())
            .expect("only the exhaustive generator can be rejected");
        let len = count.min(stimulus.get_layout().get_chunk_len());
        stimulus.generate_chunk(ChunkId { index: 0, len }).batch
    }

    fn generate_boundary_batch(&mut self, count: usize) -> Batch {
        let start_count = count.div_ceil(VECTORS_PER_START);
        let dense_count = start_count / 6;
        let mut starts = self.generate_from_terms(start_count - dense_count, |terms| {
            if terms.draw_one_in(3) {
                terms.draw_sparse_terms()
            } else {
                terms.draw_clustered_terms()
            }
        });
        let dense_starts = self.generate_mixed_batch(dense_count);
        for index in 0..dense_starts.len() {
            starts.push_from(&dense_starts, index);
        }
        let mut batch =
            find_boundary_vectors(self.terms.unit, starts, &self.subtree_lanes, self.terms.rng);
        let len = count.min(batch.len());
        batch.get_table_mut().resize(len);
        batch
    }

    /// Builds a vector from `terms`. They usually go to random lanes of one block, and then to the
    /// lanes that follow it.
    fn assign_slots(&mut self, mut terms: Vec<Term>) -> Vector {
        let unit = self.terms.unit;
        // 0 selects all lanes, 1 the first block, 2 the last block, and 3 a random block.
        let choice = self.terms.draw_between(0, 3);
        let first_lane = match choice {
            0 | 1 => 0,
            2 => (unit.blocks() - 1) * unit.block,
            _ => self.terms.rng.random_range(0..unit.blocks()) * unit.block,
        };
        let max_shuffled_count = if choice == 0 { unit.lanes } else { unit.block };
        let shuffled_count = max_shuffled_count.min(unit.lanes - first_lane);
        let mut lanes: Vec<usize> = (first_lane..unit.lanes)
            .chain((0..first_lane).rev())
            .collect();
        lanes[..shuffled_count].shuffle(self.terms.rng);

        let c = self.take_c_term(&mut terms, shuffled_count);
        let anchor_slot = if c.is_some() && first_lane == 0 {
            unit.lanes
        } else {
            lanes[0]
        };
        if let Some(nearby) = self
            .subtree_lanes
            .draw_nearby_lanes(anchor_slot, self.terms.rng)
        {
            lanes[..shuffled_count].sort_by_key(|lane| !nearby.contains(lane));
        }
        let mut terms_by_slot: Vec<(usize, Term)> = lanes.into_iter().zip(terms).collect();
        terms_by_slot.extend(c.map(|term| (unit.lanes, term)));

        // One vector in `zero_rarity` has -0 in its unused slots.
        let zero_rarity = if unit.ieee_zero { 8 } else { 64 };
        if self.terms.focus == Focus::SignedZero || self.terms.draw_one_in(zero_rarity) {
            return self.build_negative_zero_vector(terms_by_slot);
        }
        build_vector(unit, terms_by_slot)
    }

    /// Removes and returns the term that goes to `c`, if any. A term whose exponent is outside the
    /// range of products is chosen first.
    fn take_c_term(&mut self, terms: &mut Vec<Term>, lane_count: usize) -> Option<Term> {
        let unit = self.terms.unit;
        let product_exponents = get_product_exponents(unit);
        let mut index = terms
            .iter()
            .position(|term| !product_exponents.contains(&term.exponent));
        if index.is_none() && (terms.len() > lane_count || self.terms.draw_one_in(2)) {
            index = Some(self.terms.rng.random_range(0..terms.len()));
        }
        index
            .filter(|_| unit.operands != Operands::Ab)
            .map(|index| terms.remove(index))
    }

    /// Builds a vector from some of the terms, made negative, with -0 in all other slots. Its
    /// result can be -0, which shows the step at which the terms are flushed or rounded to zero.
    fn build_negative_zero_vector(&mut self, mut terms_by_slot: Vec<(usize, Term)>) -> Vector {
        let unit = self.terms.unit;
        terms_by_slot.shuffle(self.terms.rng);
        let term_count = self.terms.draw_between(1, terms_by_slot.len() as i32) as usize;
        let zeros = (0..count_slots(unit)).map(|slot| (slot, Term::NEGATIVE_ZERO));
        let negative_terms = terms_by_slot
            .into_iter()
            .take(term_count)
            .map(|(slot, term)| {
                (
                    slot,
                    Term {
                        is_negative: true,
                        ..term
                    },
                )
            });
        let mut vector = build_vector(unit, zeros.chain(negative_terms));
        if unit.operands != Operands::Ac && self.terms.draw_one_in(2) {
            // A unit that reads every zero input as +0 still computes -0 for -1 * 0.
            let format = unit.in_format;
            for lane in 0..unit.lanes {
                if format.get_magnitude(vector.a[lane]) == 0 {
                    vector.a[lane] = format.encode_one() | format.get_sign_bit();
                    vector.b[lane] = 0;
                }
            }
        }
        vector
    }
}

#[cfg(test)]
mod tests {
    use dotcheck_core::unit::Key;
    use rand::SeedableRng;

    use super::*;
    use crate::observations::UnitEvaluator;

    #[test]
    fn boundary_vectors_expose_bits_that_final_rounding_hides() {
        // The last bit of this window is 30 positions below the last bit of the result.
        let unit: Unit = "h100-fp16-fp16:block=8,frac_bits=40,out_round=rne"
            .parse()
            .unwrap();
        let mut evaluator = UnitEvaluator::new(&unit);
        let rng = &mut ChaCha8Rng::seed_from_u64(1);
        let generate_sparse_batch = |rng: &mut ChaCha8Rng, count| {
            VectorGenerator::new(&unit, Focus::Window, rng)
                .generate_batch(VectorKind::Sparse, count)
        };
        let starts = generate_sparse_batch(rng, 512);
        let batch = find_boundary_vectors(&unit, starts, &SubtreeLanes::from_unit(&unit), rng);
        let boundary = evaluator.predict_observations(batch);
        let pair_count = boundary.len() / 2;
        let step_count = boundary
            .d
            .chunks(2)
            .filter(|pair| pair[0] != pair[1])
            .count();
        assert!(
            step_count > pair_count * 3 / 4,
            "{step_count} of {pair_count} pairs differ"
        );

        let sparse = evaluator.predict_observations(generate_sparse_batch(rng, boundary.len()));
        let wider_unit = unit.with_change(Key::FracBits, "41").unwrap();
        let mut wider_evaluator = UnitEvaluator::new(&wider_unit);
        let boundary_count = wider_evaluator.iter_mismatches(&boundary).count();
        let sparse_count = wider_evaluator.iter_mismatches(&sparse).count();
        assert!(
            boundary_count > 2 * sparse_count,
            "{boundary_count} mismatches at boundaries, and {sparse_count} on sparse vectors"
        );
    }
}
