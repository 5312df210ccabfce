//! Computes the results of a chunk with any kind of sample source.

use dotcheck_core::batch::{Chunk, Results};
use dotcheck_core::golden::Golden;
use dotcheck_core::unit::Unit;
use serde::{Deserialize, Serialize};

use super::source::SampleSource;
use crate::model::{ExternalModel, Fault, SupervisedGateModel, SupervisedModel};

/// The reason why a chunk has no results. It is serializable, so a worker can return it.
#[derive(Serialize, Deserialize)]
pub(super) enum EvaluationError {
    Fault(Fault),
    /// An external program failed with this message.
    Program(String),
}

/// The state that a [`SampleSource`] needs to compute results.
pub(super) enum Evaluator<'a> {
    Kernel(Box<Golden>),
    Model(SupervisedModel<'a>),
    Gates(Box<SupervisedGateModel<'a>>),
    Program {
        program: &'a ExternalModel,
        unit: &'a Unit,
    },
}

impl<'a> Evaluator<'a> {
    /// Creates the evaluator of `source`. `unit` is the arithmetic of the sampled kernel.
    pub fn new(source: SampleSource<'a>, unit: &'a Unit) -> Self {
        match source {
            SampleSource::Kernel => Self::Kernel(Box::new(Golden::new(unit))),
            SampleSource::Design { model, .. } => match model.gate_build {
                Some(build) => Self::Gates(Box::new(SupervisedGateModel::new(build, model.target))),
                None => Self::Model(SupervisedModel::new(model.backend, model.target, false)),
            },
            SampleSource::Program(program) => Self::Program { program, unit },
        }
    }

    /// Stores the results of `chunk` in `results.d`.
    pub fn evaluate_chunk(
        &mut self,
        chunk: &Chunk,
        results: &mut Results,
    ) -> Result<(), EvaluationError> {
        match self {
            Self::Kernel(golden) => golden.evaluate(&chunk.batch, false, results),
            Self::Model(model) => {
                results.resize(0);
                let status = model.evaluate_batch(&chunk.batch, &chunk.schedule, results);
                status.map_err(EvaluationError::Fault)?;
            }
            Self::Gates(model) => {
                results.resize(0);
                model
                    .evaluate_chunk(chunk, results)
                    .map_err(EvaluationError::Fault)?;
            }
            Self::Program { program, unit } => {
                let output = program.evaluate_batch(unit, &chunk.batch);
                results.d = output.map_err(|error| EvaluationError::Program(error.to_string()))?;
            }
        }
        Ok(())
    }
}
