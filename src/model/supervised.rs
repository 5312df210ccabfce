//! Evaluates batches on a model in a supervised worker.

use dotcheck_core::batch::{Batch, Results, Schedule};
use dotcheck_core::error::Result;

use super::backend::Backend;
use super::fault::{Fault, with_fault_attribution};
use super::interface::Model;
use crate::bench::Target;
use crate::worker::Supervisor;

/// A model whose crashes and hangs the supervisor reports as its faults.
///
/// The model is loaded on first use. A `SupervisedModel` can therefore be created before the
/// workers are forked, and each worker loads its own copy.
pub(crate) struct SupervisedModel<'a> {
    backend: &'a Backend,
    target: &'a Target,
    /// Whether the golden model computes exception flags, which takes extra time.
    with_flags: bool,
    model: Option<Box<dyn Model>>,
}

impl<'a> SupervisedModel<'a> {
    pub fn new(backend: &'a Backend, target: &'a Target, with_flags: bool) -> Self {
        Self {
            backend,
            target,
            with_flags,
            model: None,
        }
    }

    /// Evaluates `batch` in the current process, which must be a worker.
    pub fn evaluate_batch(
        &mut self,
        batch: &Batch,
        schedule: &Schedule,
        results: &mut Results,
    ) -> Result<(), Fault> {
        with_fault_attribution(self.backend.get_kind(), || {
            let model = match &mut self.model {
                Some(model) => model,
                None => self
                    .model
                    .insert(self.backend.open_model(self.target, self.with_flags)?),
            };
            model.evaluate_batch(batch, schedule, results)
        })
    }

    /// Forks a worker, and evaluates `batch` in it. The outer error is a failure of this program,
    /// and the inner one a fault of the model.
    pub fn evaluate_in_worker(
        &mut self,
        supervisor: &Supervisor,
        batch: &Batch,
        schedule: &Schedule,
    ) -> Result<Result<Results, Fault>> {
        let output = supervisor.run_job(|| {
            let mut results = Results::default();
            self.evaluate_batch(batch, schedule, &mut results)
                .map(|()| results)
        })?;
        Ok(output.map_err(Fault::from).flatten())
    }
}
