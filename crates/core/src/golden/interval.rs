//! A fast path that computes an exact sum from a lower and an upper bound, each of which fits a
//! SIMD word.
//!
//! Aligning toward minus infinity gives a lower bound on the exact sum, and aligning toward plus
//! infinity gives an upper bound. Rounding is monotonic, so if both bounds round to the same
//! result, the exact sum does too. Only the vectors whose bounds round differently need the slower
//! evaluator that holds the exact sum.

use super::backend::Backend;
use super::instances::create_narrowest_evaluator;
use super::plan::Plan;
use super::trace::Trace;
use crate::batch::{Batch, Results};
use crate::number::Round;
use crate::unit::{Structure, Unit};

/// The width of the widest integer for which processors have SIMD instructions.
const MAX_SIMD_WORD_BITS: u32 = 64;

struct IntervalBackend {
    lower_bound: Box<dyn Backend>,
    upper_bound: Box<dyn Backend>,
    exact: Box<dyn Backend>,
    /// A buffer that is reused between batches.
    upper_results: Results,
}

/// Returns the integer evaluator of `unit`. It is wrapped in the interval fast path if that path is
/// correct and faster for `unit`.
pub(super) fn create_integer_backend(unit: &Unit) -> Box<dyn Backend> {
    let exact_plan = Plan::new(unit);
    let is_fast_path_useful = unit.frac_bits.is_none()
        && is_monotonic(unit)
        && !fits_simd_words(&exact_plan)
        && fits_simd_words(&build_bound_plan(unit, Round::Rdn));
    if !is_fast_path_useful {
        return create_narrowest_evaluator(exact_plan);
    }
    Box::new(IntervalBackend {
        lower_bound: create_narrowest_evaluator(build_bound_plan(unit, Round::Rdn)),
        upper_bound: create_narrowest_evaluator(build_bound_plan(unit, Round::Rup)),
        exact: create_narrowest_evaluator(exact_plan),
        upper_results: Results::default(),
    })
}

/// Returns whether a larger sum never gives a smaller result, with -0 ordered below +0. A format
/// without infinity is excluded because it overflows to NaN, which is unordered.
fn is_monotonic(unit: &Unit) -> bool {
    unit.structure == Structure::Fused
        && unit.count_random_words_per_block() == 0
        && unit.acc_format.has_infinity()
        && (unit.signed_zero || !unit.ieee_zero)
}

fn fits_simd_words(plan: &Plan) -> bool {
    let widths = plan.compute_word_widths();
    widths.code_bits <= u32::BITS && widths.term_bits.max(widths.sum_bits) <= MAX_SIMD_WORD_BITS
}

/// Returns the plan of `unit` with the widest window that fits a SIMD word.
fn build_bound_plan(unit: &Unit, align_round: Round) -> Plan {
    // Besides the fraction, the word holds the 4 integer bits of a scaled product, 2 spare bits
    // that rounding needs, and `ilog2(block + 1) + 1` carry bits. The 7 is 4 + 2 + 1.
    let frac_bits = Some(MAX_SIMD_WORD_BITS - 7 - (unit.block + 1).ilog2());
    Plan::new(&Unit {
        frac_bits,
        align_round,
        min_align_exp: None,
        sticky: false,
        ..unit.clone()
    })
}

impl Backend for IntervalBackend {
    fn evaluate_batch(&mut self, batch: &Batch, with_flags: bool, results: &mut Results) {
        if with_flags {
            return self.exact.evaluate_batch(batch, true, results);
        }
        self.lower_bound.evaluate_batch(batch, false, results);
        self.upper_bound
            .evaluate_batch(batch, false, &mut self.upper_results);
        let do_bounds_differ = |&index: &usize| results.d[index] != self.upper_results.d[index];
        let unresolved_indices: Vec<usize> = (0..batch.len()).filter(do_bounds_differ).collect();
        self.exact
            .recompute_results(batch, &unresolved_indices, results);
    }

    fn trace_additions(&mut self, batch: &Batch, observe: &mut dyn FnMut(usize, &Trace)) {
        self.exact.trace_additions(batch, observe);
    }
}
