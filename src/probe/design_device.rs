//! Presents the design of a bench file to the probe as a device under test.

use std::time::Duration;

use dotcheck_core::batch::{Batch, Schedule};
use dotcheck_core::error::{Error, Result, bail};
use dotcheck_probe::Shape;
use rand::SeedableRng;
use rand_chacha::ChaCha8Rng;

use super::layout::convert_layout;
use crate::bench::{Target, Top};
use crate::model::{Backend, Fault, ModelKind, SupervisedModel};
use crate::sampling::select_default_model;
use crate::worker::Supervisor;

/// One model of a target, in one mode. Only the [`Shape`] of the target's unit is used.
pub struct DesignDevice<'a> {
    target: &'a Target,
    mode: usize,
    backend: Backend,
    supervisor: Supervisor,
    /// The source of the values on the design's random ports, if it has any.
    rng: ChaCha8Rng,
    /// The crash, timeout or protocol violation of the design, once one has occurred.
    pub fault: Option<Fault>,
}

impl<'a> DesignDevice<'a> {
    /// Builds `model`. The default is the RTL if the target has any, and otherwise the C-model.
    pub fn new(
        target: &'a Target,
        model: Option<ModelKind>,
        mode: usize,
        timeout: Duration,
    ) -> Result<Self> {
        let name = &target.name;
        let Some(unit) = target.modes.get(mode) else {
            let mode_count = target.modes.len();
            bail!("--mode {mode} is out of range: {name} has {mode_count} mode(s), counted from 0");
        };
        if unit.scale_format.is_some() || matches!(target.top, Top::Tile { .. }) {
            bail!("{name}: a tile, or a design with block scales, cannot be probed");
        }
        let model = model.unwrap_or_else(|| select_default_model(target));
        Ok(Self {
            target,
            mode,
            backend: Backend::build_model(target, model)?,
            supervisor: Supervisor::new(1, timeout),
            rng: ChaCha8Rng::seed_from_u64(1),
            fault: None,
        })
    }

    /// Returns the formats, lanes and operands of the selected mode.
    pub fn get_shape(&self) -> Shape {
        Shape::of(&self.target.modes[self.mode])
    }

    /// Drives `batch` back to back from power-up, and returns the results. A fault of the design is
    /// returned as an error, and is also stored in `fault`.
    pub fn evaluate_batch(&mut self, batch: &Batch) -> Result<Vec<u64>> {
        let batch = convert_layout(batch, self.target.get_layout(), self.mode, &mut self.rng);
        let mut model = SupervisedModel::new(&self.backend, self.target, false);
        match model.evaluate_in_worker(&self.supervisor, &batch, &Schedule::default())? {
            Ok(results) => Ok(results.d),
            Err(fault) => {
                let Fault {
                    model,
                    kind,
                    cause,
                    vector_index,
                    ..
                } = self.fault.insert(fault);
                let row_number = *vector_index + 1;
                let row_count = batch.len();
                Err(Error::Tool(format!(
                    "{model}: {kind} at row {row_number} of {row_count}: {cause}"
                )))
            }
        }
    }
}
