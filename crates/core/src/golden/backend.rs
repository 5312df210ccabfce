//! The interface that the integer evaluator and the fast paths share.

use super::trace::Trace;
use crate::batch::{Batch, Results};

/// One implementation of a unit's arithmetic.
pub(super) trait Backend {
    /// Computes every vector of `batch`. The flags are left clear unless `with_flags` is set.
    fn evaluate_batch(&mut self, batch: &Batch, with_flags: bool, results: &mut Results);

    /// Calls `observe` with the vector's index and the trace of each addition.
    fn trace_additions(&mut self, batch: &Batch, observe: &mut dyn FnMut(usize, &Trace));

    /// Overwrites the results at `indices`, which a fast path could not determine.
    fn recompute_results(&mut self, batch: &Batch, indices: &[usize], results: &mut Results) {
        let mut subset = Batch::new(*batch.get_layout());
        for &index in indices {
            subset.push_from(batch, index);
        }
        let mut subset_results = Results::default();
        self.evaluate_batch(&subset, false, &mut subset_results);
        for (&index, bits) in indices.iter().zip(subset_results.d) {
            results.d[index] = bits;
        }
    }
}
