//! Runs the gate engine in a supervised worker.

use dotcheck_core::batch::{Chunk, Results};

use super::fault::{Fault, with_fault_attribution};
use super::gates::{GateBuild, GateModel};
use super::interface::Model;
use super::kind::ModelKind;
use crate::bench::Target;

/// A gate engine whose crashes and hangs the supervisor reports as faults of the RTL.
///
/// The compiled netlist is loaded on first use, so a `SupervisedGateModel` can be created before
/// the workers are forked.
pub(crate) struct SupervisedGateModel<'a> {
    build: &'a GateBuild,
    target: &'a Target,
    model: Option<GateModel<'a>>,
}

impl<'a> SupervisedGateModel<'a> {
    pub fn new(build: &'a GateBuild, target: &'a Target) -> Self {
        Self {
            build,
            target,
            model: None,
        }
    }

    /// Returns the gate engine, or `None` before its first use.
    pub fn get_loaded_model(&mut self) -> Option<&mut GateModel<'a>> {
        self.model.as_mut()
    }

    /// Calls `operation` with the gate engine in the current process, which must be a worker.
    pub fn run_operation(
        &mut self,
        operation: impl FnOnce(&mut GateModel<'a>) -> Result<(), Fault>,
    ) -> Result<(), Fault> {
        with_fault_attribution(ModelKind::Rtl, || {
            let model = match &mut self.model {
                Some(model) => model,
                None => self.model.insert(self.build.open_model(self.target)?),
            };
            operation(model)
        })
    }

    /// Evaluates `chunk`, distributed over all instances of the netlist.
    pub fn evaluate_chunk(&mut self, chunk: &Chunk, results: &mut Results) -> Result<(), Fault> {
        self.run_operation(|model| model.evaluate_batch(&chunk.batch, &chunk.schedule, results))
    }
}
