//! Evaluates batches on a verilated design with the serial driver.

use dotcheck_core::batch::{Batch, Results, Schedule};
use dotcheck_hdl::design::Design;

use super::simulator::{SimulatorFactory, VerilatedSimulator};
use crate::bench::Target;
use crate::model::fault::Fault;
use crate::model::interface::Model;
use crate::protocol::{
    Framing, InstrumentationOutput, Outputs, Protocol, TestbenchSetup, run_serial_driver,
};

pub(in crate::model) struct VerilatorModel {
    factory: SimulatorFactory,
    protocol: Protocol,
    framing: Framing,
    outputs: Outputs,
    instrumentation: Option<InstrumentationOutput>,
}

impl VerilatorModel {
    pub(super) fn new(
        factory: SimulatorFactory,
        design: &Design,
        target: &Target,
        instrumentation: Option<InstrumentationOutput>,
    ) -> Self {
        Self {
            factory,
            protocol: Protocol::new(design, target.top),
            framing: Framing::new(design, &target.modes, target.top),
            outputs: Outputs::default(),
            instrumentation,
        }
    }
}

impl Model for VerilatorModel {
    fn evaluate_batch(
        &mut self,
        batch: &Batch,
        schedule: &Schedule,
        results: &mut Results,
    ) -> Result<(), Fault> {
        let setup = TestbenchSetup {
            protocol: &self.protocol,
            transfers: &self.framing.build_transfers(batch, schedule),
            instrumentation: self.instrumentation.as_ref(),
            power_up_seed: schedule.power_up_seed,
        };
        let create_simulator = |seed| VerilatedSimulator::new(self.factory, seed);
        let driver_result = run_serial_driver(setup, create_simulator, &mut self.outputs);
        self.framing.collect_results(batch, &self.outputs, results);
        self.framing
            .collect_partial_sums(batch, &self.outputs, results);
        Ok(driver_result?)
    }
}
