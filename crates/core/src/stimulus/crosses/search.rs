//! A coverage-directed search that finds one candidate for each reachable cell of the cross.
//!
//! A candidate is c and the factors of a few products. A cell is one combination of operand classes
//! and sum case, as `candidate.rs` defines them. Each step mutates a known candidate, and keeps the
//! result if it hits a cell that no earlier candidate has hit. Adjacent cells differ in only one
//! axis, so the search reaches combinations that independent random choices would almost never
//! produce.

use bitvec::bitvec;

use super::candidate::{CASE_COUNT, CELL_COUNT, Candidate, FusedAdder};
use super::mutator::Mutator;
use crate::stimulus::random_bits::RandomBits;
use crate::unit::Operands;

/// The number of search steps for a unit with one product. The search takes about as long as
/// generating the directed vectors that the crosses replace in a default run.
const SINGLE_PRODUCT_STEP_COUNT: usize = 50_000;
/// The number of search steps for a unit with several products, which has more reachable cells.
const DOT_PRODUCT_STEP_COUNT: usize = 72_000;

/// Returns a candidate for each cell that the search reaches.
///
/// The first candidate of each sum case is listed three times, because a case with few cells would
/// otherwise get few vectors.
pub(super) fn find_candidates(adder: &FusedAdder, random: &mut RandomBits) -> Vec<Candidate> {
    let step_count = if adder.product_count == 1 {
        SINGLE_PRODUCT_STEP_COUNT
    } else {
        DOT_PRODUCT_STEP_COUNT
    };
    let mut is_cell_hit = bitvec![0; CELL_COUNT];
    // The sum cases are tracked separately for a zero c and a nonzero c.
    let mut is_case_hit = [bitvec![0; CASE_COUNT], bitvec![0; CASE_COUNT]];
    let mut candidates = vec![adder.create_initial_candidate()];
    let mut first_candidates = Vec::new();
    let mut pending_candidates = Vec::new();
    for _ in 0..step_count {
        let candidate = pending_candidates.pop().unwrap_or_else(|| {
            let parent = choose_recent_candidate(&candidates, random);
            Mutator::new(adder, random, parent).apply_random_mutation()
        });
        let Some(cells) = adder.find_cells(&candidate) else {
            continue;
        };
        let were_cells_hit = cells.map(|cell| is_cell_hit.replace(cell, true));
        if were_cells_hit == [true; 2] {
            continue;
        }
        candidates.push(candidate);
        let is_c_nonzero = adder.acc_format.get_magnitude(candidate.c) != 0;
        let was_case_hit =
            is_case_hit[usize::from(is_c_nonzero)].replace(cells[0] % CASE_COUNT, true);
        if !was_case_hit {
            add_case_variants(adder, candidate, random, &mut pending_candidates);
            first_candidates.push(candidate);
        }
    }
    [&candidates[..], &first_candidates, &first_candidates].concat()
}

/// Appends variants of `candidate` that keep its rounding case but change another axis: one at each
/// limit of the result's range and, if c is zero, one with each class of tiny c. Random mutation
/// seldom finds these variants for a rare sum case.
fn add_case_variants(
    adder: &FusedAdder,
    candidate: Candidate,
    random: &mut RandomBits,
    variants: &mut Vec<Candidate>,
) {
    let format = adder.acc_format;
    for exponent in [format.get_emin() - 1, format.get_emin(), format.get_emax()] {
        let mut mutator = Mutator::new(adder, random, candidate);
        mutator.move_to_exponent(exponent);
        variants.push(mutator.candidate);
    }
    if adder.operands != Operands::Ab && format.get_magnitude(candidate.c) == 0 {
        let min_normal = 1 << format.frac_bits;
        for magnitude in [1, min_normal / 2, min_normal] {
            for is_negative in [false, true] {
                let c = format.pack_fields(is_negative, magnitude);
                variants.push(Candidate { c, ..candidate });
            }
        }
    }
}

/// Returns a random candidate. Recent ones are preferred, since they have been mutated least often.
fn choose_recent_candidate(candidates: &[Candidate], random: &mut RandomBits) -> Candidate {
    let recent_count = (candidates.len() >> random.choose_from([0, 1, 2, 2, 3, 3, 4, 5])).max(1);
    let distance_from_end = (random.draw_bits(24) as usize * recent_count) >> 24;
    candidates[candidates.len() - 1 - distance_from_end]
}
