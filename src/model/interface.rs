//! The interface that all models implement.

use dotcheck_core::batch::{Batch, Results, Schedule};

use super::fault::Fault;

/// A loaded model, which computes the results of batches.
pub(crate) trait Model {
    /// Computes the results of `batch`. A clocked model starts from power-up, and follows
    /// `schedule`. After a fault, `results` holds the results that arrived before it.
    fn evaluate_batch(
        &mut self,
        batch: &Batch,
        schedule: &Schedule,
        results: &mut Results,
    ) -> Result<(), Fault>;
}
