//! Clocks one instance of a design, checks each cycle and stores the results. The serial driver
//! decides what to send in each cycle.

use dotcheck_core::batch::{Table, TimingCoverage};

use super::driver_error::{DriverError, DriverFailure};
use super::idle_data::{derive_idle_key, generate_idle_word};
use super::monitor::{CycleSignals, HandshakeOutputs, ProtocolMonitor};
use super::outputs::Outputs;
use super::rules::Protocol;
use super::simulator::{Control, InstrumentationOutput, SimulationError, Simulator, Status};
use super::transfers::Transfers;
use super::violation::InstanceViolation;
use crate::worker::WorkerProgress;

/// The inputs of one run of the serial driver.
#[derive(Clone, Copy)]
pub(crate) struct TestbenchSetup<'a> {
    pub protocol: &'a Protocol,
    pub transfers: &'a Transfers<'a>,
    pub instrumentation: Option<&'a InstrumentationOutput>,
    /// Seeds the values with which registers power up. A seed of 0 clears them.
    pub power_up_seed: u32,
}

/// A simulator, and the values that are applied to its inputs.
struct ClockedDesign<'a, Sim> {
    simulator: Sim,
    frames: &'a Table,
    /// One record, which is applied in cycles that offer no transfer.
    idle_frame: Table,
    /// [`Control::RISING_EDGE`], unless the design has no registers.
    clock_edge: Control,
    instrumentation: Option<&'a InstrumentationOutput>,
    progress: &'static WorkerProgress,
    /// The number of cycles that have been simulated.
    cycle: u32,
    /// The latest transfer whose transaction has started. A transaction is a transfer together with
    /// the reset, flush or idle cycles before it.
    latest_transfer: usize,
}

pub(super) struct Testbench<'a, Sim> {
    design: ClockedDesign<'a, Sim>,
    monitor: ProtocolMonitor<bool>,
    transfers: &'a Transfers<'a>,
    outputs: &'a mut Outputs,
    /// The number of results in one pass.
    pass_result_count: usize,
    /// The number of results that were delivered, in all passes.
    received_count: usize,
    /// `received_count` after the last power-up, reset or flush.
    received_count_at_restart: usize,
    /// The remaining cycles for which `out_ready` stays low.
    stall_cycles: u16,
    /// `out_data` of the last result that was valid and not delivered.
    held_result: Vec<u32>,
    /// The number of cycles for which the current result has been valid but not delivered.
    held_cycles: u32,
}

/// Returns a table with one frame of zeros.
pub(super) fn create_idle_frame(transfers: &Transfers) -> Table {
    let mut idle_frame = Table::new(transfers.frames.get_word_count());
    idle_frame.resize(1);
    idle_frame
}

impl<Sim: Simulator> ClockedDesign<'_, Sim> {
    /// Simulates one cycle with the frame of `transfer`, or with the idle frame.
    #[inline(always)]
    fn run_cycle(
        &mut self,
        control: Control,
        transfer: Option<usize>,
    ) -> Result<HandshakeOutputs<bool>, SimulationError> {
        self.progress.set_cycle(self.cycle);
        if let Some(instrumentation) = self.instrumentation
            && instrumentation.from_cycle == self.cycle
        {
            self.simulator
                .start_instrumentation(&instrumentation.file)?;
        }
        let frames = if transfer.is_some() {
            self.frames
        } else {
            &self.idle_frame
        };
        let control = control | self.clock_edge;
        let status = self
            .simulator
            .run_cycle(control, frames, transfer.unwrap_or(0))?;
        self.cycle += 1;
        Ok(HandshakeOutputs {
            in_ready: status.contains(Status::IN_READY),
            out_valid: status.contains(Status::OUT_VALID),
            wrong_tag: status.contains(Status::WRONG_TAG),
            wrong_fill: status.contains(Status::WRONG_FILL),
        })
    }

    fn generate_idle_frame(&mut self, salt: u32) {
        let key = derive_idle_key(self.frames.iter_record_words(self.latest_transfer), salt);
        let frame_words = self.frames.iter_record_words(self.latest_transfer).zip(0..);
        let idle_words = frame_words.map(|(word, index)| generate_idle_word(key, index, word));
        self.idle_frame.set_record(0, idle_words);
    }
}

impl<'a, Sim: Simulator> Testbench<'a, Sim> {
    pub fn new(setup: TestbenchSetup<'a>, simulator: Sim, outputs: &'a mut Outputs) -> Self {
        let TestbenchSetup {
            protocol,
            transfers,
            instrumentation,
            ..
        } = setup;
        let design = ClockedDesign {
            simulator,
            frames: transfers.frames,
            idle_frame: create_idle_frame(transfers),
            clock_edge: if protocol.is_clocked {
                Control::RISING_EDGE
            } else {
                Control::empty()
            },
            instrumentation,
            progress: WorkerProgress::get_current(),
            cycle: 0,
            latest_transfer: 0,
        };
        Self {
            design,
            monitor: ProtocolMonitor::new(protocol),
            transfers,
            outputs,
            pass_result_count: transfers.count_results(),
            received_count: 0,
            received_count_at_restart: 0,
            stall_cycles: 0,
            held_result: Vec::new(),
            held_cycles: 0,
        }
    }

    pub fn get_cycle(&self) -> u32 {
        self.design.cycle
    }

    pub fn get_timing_coverage(&mut self) -> &mut TimingCoverage {
        &mut self.outputs.timing
    }

    pub fn is_stalled(&self) -> bool {
        self.stall_cycles > 0
    }

    /// Holds `out_ready` low for at least the next `cycle_count` checked cycles.
    pub fn extend_stall(&mut self, cycle_count: u16) {
        self.stall_cycles = self.stall_cycles.max(cycle_count);
    }

    /// Holds `out_ready` low until `out_valid` is high.
    pub fn wait_for_valid(&mut self) {
        self.monitor.wait_for_valid(true);
    }

    /// Makes `transfer` the current transfer. Failures are reported at its last vector, and idle
    /// data is derived from its frame.
    #[inline(always)]
    pub fn start_transaction(&mut self, transfer: usize) {
        self.design.latest_transfer = transfer;
        self.design
            .progress
            .set_vector_index(self.transfers.get_last_vector_index(transfer));
    }

    pub fn generate_idle_frame(&mut self, salt: u32) {
        self.design.generate_idle_frame(salt);
    }

    /// Simulates a cycle of a reset or a flush with the idle frame. Its outputs are not checked.
    pub fn run_unchecked_cycle(&mut self, control: Control) -> Result<(), SimulationError> {
        self.design.run_cycle(control, None).map(drop)
    }

    /// Simulates and checks a cycle that offers no transfer. `salt` selects the idle data.
    pub fn run_idle_cycle(&mut self, salt: u32) -> Result<(), DriverFailure> {
        self.design.generate_idle_frame(salt);
        self.run_checked_cycle(None).map(drop)
    }

    /// Simulates and checks one cycle. Returns whether the design accepted `offered_transfer`.
    #[inline(always)]
    pub fn run_checked_cycle(
        &mut self,
        offered_transfer: Option<usize>,
    ) -> Result<bool, DriverFailure> {
        let stalled = self.is_stalled();
        self.stall_cycles = self.stall_cycles.saturating_sub(1);
        let was_waiting = self.monitor.get_waiting_instances();
        let mut control = Control::empty();
        control.set(Control::IN_VALID, offered_transfer.is_some());
        control.set(Control::OUT_READY, self.monitor.get_out_ready(stalled));

        let cycle = self.design.cycle;
        let outputs = self.design.run_cycle(control, offered_transfer)?;
        let signals = CycleSignals {
            cycle,
            in_valid: offered_transfer.is_some(),
            produces_result: offered_transfer
                .is_some_and(|transfer| self.transfers.produces_result(transfer)),
            stalled,
            outputs,
        };
        let has_result_changed = || self.held_result != self.design.simulator.get_out_data();
        let events = match self.monitor.check_cycle(&signals, has_result_changed) {
            Ok(events) => events,
            Err(violation) => return Err(self.diagnose_violation(violation, offered_transfer)),
        };
        if events.delivered {
            self.store_result(cycle);
        } else if events.held {
            self.hold_result();
            self.outputs.timing.valid_waits += u64::from(was_waiting);
        }
        Ok(events.accepted)
    }

    #[inline(always)]
    fn store_result(&mut self, cycle: u32) {
        let out_data = self.design.simulator.get_out_data();
        if self.received_count < self.pass_result_count {
            for &word in out_data {
                self.outputs.words.push(word);
            }
            self.outputs.cycles.push(cycle);
        } else {
            let result_index = self.received_count % self.pass_result_count;
            self.outputs
                .compare_repeated_result(result_index, out_data, cycle);
        }
        self.received_count += 1;
        self.held_cycles = 0;
    }

    #[inline(always)]
    fn hold_result(&mut self) {
        self.held_result.clear();
        self.held_result
            .extend(self.design.simulator.get_out_data());
        self.held_cycles += 1;
        let timing = &mut self.outputs.timing;
        timing.longest_stall = timing.longest_stall.max(self.held_cycles);
    }

    #[cold]
    fn diagnose_violation(
        &mut self,
        violation: InstanceViolation,
        offered_transfer: Option<usize>,
    ) -> DriverFailure {
        let in_valid = offered_transfer.is_some();
        let mut control = Control::OUT_READY;
        control.set(Control::IN_VALID, in_valid);
        let run_ready_cycle = || self.design.run_cycle(control, offered_transfer);
        match self
            .monitor
            .diagnose_violation(violation, in_valid, run_ready_cycle)
        {
            Ok(violation) => violation.into(),
            Err(error) => error.into(),
        }
    }

    /// Discards the results of the vectors that a reset or a flush left unfinished. Returns the
    /// transfer from which they must be sent again.
    pub fn discard_unfinished_vectors(&mut self) -> usize {
        self.record_results_since_restart();
        let restart = self.transfers.find_restart_point(self.received_count);
        let words_per_result = self.design.simulator.get_out_data().len();
        self.outputs.cycles.truncate(restart.result_count);
        self.outputs
            .words
            .truncate(restart.result_count * words_per_result);
        self.received_count = restart.result_count;
        self.received_count_at_restart = restart.result_count;
        self.held_cycles = 0;
        self.monitor.discard_in_flight(true);
        restart.transfer
    }

    /// Records the number of results since the last power-up, reset or flush.
    fn record_results_since_restart(&mut self) {
        let result_count = (self.received_count - self.received_count_at_restart) as u32;
        let timing = &mut self.outputs.timing;
        timing.longest_history = timing.longest_history.max(result_count);
    }

    /// Receives the remaining results, checks that no more follow, and ends the simulation.
    pub fn finish_run(&mut self) -> Result<(), DriverFailure> {
        // The salt of the idle data is the number of cycles since the last result. That keeps the
        // idle data the same when earlier vectors are removed from a failing case.
        let get_salt = |cycle: u32, outputs: &Outputs| cycle - outputs.cycles.last().unwrap_or(&0);
        while self.monitor.get_in_flight_instances() || self.is_stalled() {
            self.run_idle_cycle(get_salt(self.design.cycle, self.outputs))?;
        }
        let start_cycle = self.design.cycle;
        let run_idle_cycle = |cycle| -> Result<bool, DriverFailure> {
            self.design
                .generate_idle_frame(get_salt(cycle, self.outputs));
            Ok(self.design.run_cycle(Control::OUT_READY, None)?.out_valid)
        };
        self.monitor
            .check_drain(start_cycle, self.outputs.cycles[0], run_idle_cycle)?;

        self.record_results_since_restart();
        self.outputs.timing.longest_sum = self.transfers.longest_sum;
        self.outputs.timing.latency_checks = self.monitor.count_exact_latency_checks();
        Ok(self.design.simulator.finish_simulation()?)
    }

    /// Adds the current vector and cycle to `failure`.
    #[cold]
    pub fn locate_failure(&self, failure: DriverFailure) -> DriverError {
        let vector_index = self
            .transfers
            .get_last_vector_index(self.design.latest_transfer);
        match failure {
            DriverFailure::Violation(violation) => {
                DriverError::from_violation(violation, vector_index)
            }
            DriverFailure::SimulationStopped(error) => {
                DriverError::from_simulation_error(error, vector_index, self.design.cycle)
            }
        }
    }
}
