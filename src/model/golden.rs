//! Adapts the golden model to a design that can change its mode from one vector to the next.

use super::long_sums::open_unclocked_model;
use super::{Fault, Model};
use crate::bench::Target;
use dotcheck_core::batch::{Batch, Chunk, Results, Schedule};
use dotcheck_core::golden::Golden;
use dotcheck_core::unit::Unit;

/// One golden model for each mode of a design.
pub(crate) struct GoldenModes {
    modes: Vec<Golden>,
    with_flags: bool,
}

impl GoldenModes {
    pub fn new(modes: &[Unit], with_flags: bool) -> Self {
        Self {
            modes: modes.iter().map(Golden::new).collect(),
            with_flags,
        }
    }

    /// Returns the golden model of `target`, which also computes an accumulator's long sums: those
    /// with more beats than their vector has blocks.
    pub fn open_model(target: &Target, with_flags: bool) -> Result<Box<dyn Model>, Fault> {
        open_unclocked_model(target, |target| {
            Ok(Box::new(Self::new(&target.modes, with_flags)))
        })
    }

    /// Computes every vector of `chunk`, including long sums.
    pub fn compute_chunk(target: &Target, with_flags: bool, chunk: &Chunk, results: &mut Results) {
        Self::open_model(target, with_flags)
            .and_then(|mut model| model.evaluate_batch(&chunk.batch, &chunk.schedule, results))
            .expect("the golden model never returns a fault");
    }

    /// Computes every vector of `batch` with the model of its mode.
    pub fn compute_batch(&mut self, batch: &Batch, results: &mut Results) {
        if let [golden] = &mut self.modes[..] {
            return golden.evaluate(batch, self.with_flags, results);
        }
        results.resize(batch.len());
        let mode_batches = batch.split_by_mode(self.modes.len());
        let mut mode_results = Results::default();
        for (golden, mode_batch) in self.modes.iter_mut().zip(mode_batches) {
            golden.evaluate(&mode_batch.batch, self.with_flags, &mut mode_results);
            for (index, &source_index) in mode_batch.source_indices.iter().enumerate() {
                results.set(source_index, mode_results.get(index));
            }
        }
    }
}

impl Model for GoldenModes {
    fn evaluate_batch(
        &mut self,
        batch: &Batch,
        _: &Schedule,
        results: &mut Results,
    ) -> Result<(), Fault> {
        self.compute_batch(batch, results);
        Ok(())
    }
}
