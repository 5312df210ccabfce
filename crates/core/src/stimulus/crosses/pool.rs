//! Caches the candidates (sets of operands) that the search in `search.rs` finds, and supplies them
//! to the `crosses` generator.

use std::sync::OnceLock;

use itertools::Itertools;

use super::candidate::{Candidate, FusedAdder};
use super::mutator::Mutator;
use super::search::find_candidates;
use crate::stimulus::random_bits::RandomBits;
use crate::unit::Unit;

/// The index of the first chunk that uses the `crosses` generator. A run that ends before that
/// chunk skips the search.
const FIRST_CROSS_CHUNK: u64 = 12;
/// From this chunk on, every ninth chunk uses the `crosses` generator instead of every third,
/// because every candidate has already been applied many times.
const FIRST_SPARSE_CHUNK: u64 = 64;

/// Returns whether a chunk of the `mixed` or `corner` stimulus consists of crosses.
pub(in crate::stimulus) fn is_cross_chunk(chunk_index: u64) -> bool {
    let period = if chunk_index < FIRST_SPARSE_CHUNK {
        3
    } else {
        9
    };
    chunk_index >= FIRST_CROSS_CHUNK && chunk_index.is_multiple_of(period)
}

/// The candidates for one adder, which are searched for on first use.
#[derive(Debug)]
struct CandidatePool {
    adder: FusedAdder,
    candidates: OnceLock<Vec<Candidate>>,
}

/// The candidates for each mode of a design.
#[derive(Debug)]
pub(in crate::stimulus) struct CrossPools {
    /// The ChaCha8 key of the stimulus.
    key: [u8; 32],
    /// Modes that differ only in their final rounding mode share one pool.
    pools: Vec<CandidatePool>,
}

impl CrossPools {
    pub fn new(modes: &[Unit], key: [u8; 32]) -> Self {
        let adders = modes.iter().map(FusedAdder::new).unique();
        let pools = adders.map(|adder| CandidatePool {
            adder,
            candidates: OnceLock::new(),
        });
        Self {
            key,
            pools: pools.collect(),
        }
    }

    /// Returns a cursor at a random candidate for `unit`, which must be one of the modes.
    pub fn create_cursor(&self, unit: &Unit, random: &mut RandomBits) -> CrossCursor<'_> {
        let unit_adder = FusedAdder::new(unit);
        let pool = self.pools.iter().find(|pool| pool.adder == unit_adder);
        let CandidatePool { adder, candidates } = pool.expect("every mode has a pool");
        // No chunk uses this stream, so the candidates depend only on the seed and the adder.
        let candidates = candidates.get_or_init(|| {
            find_candidates(adder, &mut RandomBits::from_stream(self.key, u64::MAX))
        });
        CrossCursor {
            adder,
            candidates,
            index: random.draw_bits(32) as usize % candidates.len(),
        }
    }
}

/// Cycles through the candidates of one mode.
pub(in crate::stimulus) struct CrossCursor<'a> {
    adder: &'a FusedAdder,
    candidates: &'a [Candidate],
    index: usize,
}

impl CrossCursor<'_> {
    /// Returns how many entries of [`Candidate::products`] are in use.
    pub fn get_product_count(&self) -> usize {
        self.adder.product_count
    }

    /// Returns the next candidate, or occasionally a mutation of it, so that a long run keeps
    /// producing new vectors.
    pub fn draw_candidate(&mut self, random: &mut RandomBits) -> Candidate {
        let candidate = self.candidates[self.index];
        if random.draw_one_in(16) {
            return Mutator::new(self.adder, random, candidate).apply_random_mutation();
        }
        self.index = if self.index + 1 == self.candidates.len() {
            0
        } else {
            self.index + 1
        };
        candidate
    }
}
