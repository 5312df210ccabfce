//! Sends all transfers of a batch to one instance of a design, in order. Unlike the bit-sliced
//! driver, it does not shorten their gaps and stalls.

use dotcheck_core::batch::{AbortKind, TransactionTiming};

use super::driver_error::{DriverError, DriverFailure};
use super::outputs::Outputs;
use super::rules::Protocol;
use super::simulator::{Control, SimulationError, Simulator};
use super::testbench::{Testbench, TestbenchSetup, create_idle_frame};
use super::transfers::Transfers;

const POWER_UP_CONTROL: Control = Control::RESET.union(Control::OUT_READY);

/// Powers a design up, sends the transfers of `setup`, and stores the results in `outputs`.
///
/// `create_simulator` creates an instance whose registers power up from the given seed. After an
/// error, `outputs` holds the results that were delivered before it.
pub(crate) fn run_serial_driver<Sim: Simulator>(
    setup: TestbenchSetup,
    mut create_simulator: impl FnMut(u32) -> Result<Sim, SimulationError>,
    outputs: &mut Outputs,
) -> Result<(), DriverError> {
    outputs.clear();
    let TestbenchSetup {
        protocol,
        transfers,
        instrumentation,
        power_up_seed,
    } = setup;
    if transfers.frames.is_empty() {
        return Ok(());
    }
    let simulator = check_initial_blocks(transfers, &mut create_simulator)
        .and_then(|()| create_simulator(power_up_seed))
        .map_err(|error| {
            DriverError::from_simulation_error(error, transfers.get_last_vector_index(0), 0)
        })?;
    let testbench = Testbench::new(setup, simulator, outputs);
    let mut driver = SerialDriver {
        protocol,
        transfers,
        testbench,
    };
    let last_pass_start = instrumentation.map_or(u32::MAX, |output| output.to_cycle);
    let result = driver.send_all_passes(last_pass_start);
    result.map_err(|failure| driver.testbench.locate_failure(failure))
}

/// Evaluates the design's `initial` blocks with assertions on.
///
/// Assertions are off during power-up, while registers hold random values. Turning them off would
/// also skip the assertions in `initial` blocks, so those run in a separate instance with cleared
/// registers.
fn check_initial_blocks<Sim: Simulator>(
    transfers: &Transfers,
    create_simulator: impl FnOnce(u32) -> Result<Sim, SimulationError>,
) -> Result<(), SimulationError> {
    create_simulator(0)?
        .run_cycle(POWER_UP_CONTROL, &create_idle_frame(transfers), 0)
        .map(drop)
}

struct SerialDriver<'a, Sim> {
    protocol: &'a Protocol,
    transfers: &'a Transfers<'a>,
    testbench: Testbench<'a, Sim>,
}

impl<Sim: Simulator> SerialDriver<'_, Sim> {
    /// Runs the whole schedule. No repeated pass starts after the cycle `last_pass_start`.
    fn send_all_passes(&mut self, last_pass_start: u32) -> Result<(), DriverFailure> {
        self.apply_power_up_reset()?;
        self.send_first_pass()?;
        let repeat_count = self.transfers.repeat_count;
        for pass in 1..=repeat_count {
            if self.testbench.get_cycle() > last_pass_start {
                break;
            }
            self.send_repeated_pass(pass == repeat_count)?;
        }
        self.testbench.finish_run()
    }

    fn apply_power_up_reset(&mut self) -> Result<(), SimulationError> {
        let in_valid = self
            .protocol
            .is_offered_at_power_up(self.transfers.get_timing(0));
        let mut control = POWER_UP_CONTROL | Control::ASSERTIONS_OFF;
        control.set(Control::IN_VALID, in_valid);
        self.testbench.get_timing_coverage().reset_offers += u64::from(in_valid);
        for cycle in 0..self.protocol.power_up_cycles {
            if in_valid {
                self.testbench.generate_idle_frame(cycle);
            }
            self.testbench.run_unchecked_cycle(control)?;
        }
        Ok(())
    }

    /// Sends each transfer with its timing. After a reset or a flush, the unfinished vectors are
    /// sent again, without their own resets and flushes.
    fn send_first_pass(&mut self) -> Result<(), DriverFailure> {
        let mut transfer = 0;
        let mut started_count = 0;
        while transfer < self.transfers.len() {
            let timing = self.transfers.get_timing(transfer);
            let is_first_attempt = transfer == started_count;
            if is_first_attempt {
                started_count += 1;
                self.testbench.start_transaction(transfer);
            }
            if timing != TransactionTiming::default() {
                if is_first_attempt && self.apply_abort(transfer, timing)? {
                    transfer = self.testbench.discard_unfinished_vectors();
                    continue;
                }
                self.apply_pauses(timing)?;
            }
            while !self.testbench.run_checked_cycle(Some(transfer))? {}
            transfer += 1;
        }
        Ok(())
    }

    /// Sends each transfer again without resets and flushes, and back to back unless `has_pauses`.
    fn send_repeated_pass(&mut self, has_pauses: bool) -> Result<(), DriverFailure> {
        for transfer in 0..self.transfers.len() {
            self.testbench.start_transaction(transfer);
            if has_pauses {
                self.apply_pauses(self.transfers.get_timing(transfer))?;
            }
            while !self.testbench.run_checked_cycle(Some(transfer))? {}
        }
        Ok(())
    }

    /// Resets or flushes the design if `timing` requests that and the design allows it. Returns
    /// whether it did.
    fn apply_abort(
        &mut self,
        transfer: usize,
        timing: TransactionTiming,
    ) -> Result<bool, DriverFailure> {
        let Some(signals) = self.protocol.get_abort_signals(timing) else {
            let coverage = self.testbench.get_timing_coverage();
            coverage.ignored_resets += u64::from(timing.abort == AbortKind::Reset);
            coverage.ignored_flushes += u64::from(timing.abort == AbortKind::Flush);
            return Ok(false);
        };
        self.apply_abort_delay(transfer, timing)?;
        let coverage = self.testbench.get_timing_coverage();
        let mut control = if timing.abort == AbortKind::Reset {
            coverage.resets += 1;
            coverage.reset_offers += u64::from(signals.in_valid);
            Control::RESET
        } else {
            coverage.flushes += 1;
            coverage.flush_offers += u64::from(signals.in_valid);
            Control::FLUSH
        };
        let is_stalled = signals.can_stall && (self.testbench.is_stalled() || timing.stall > 0);
        control.set(Control::OUT_READY, !is_stalled);
        control.set(Control::IN_VALID, signals.in_valid);
        self.testbench.generate_idle_frame(0);
        for _ in 0..signals.cycle_count {
            self.testbench.run_unchecked_cycle(control)?;
        }
        Ok(true)
    }

    /// Runs the cycles of [`TransactionTiming::abort_delay`]. If `timing` has a stall, `out_ready`
    /// is low and the transfers from `transfer` on fill the design. Otherwise the cycles are idle,
    /// and the design drains.
    #[cold]
    fn apply_abort_delay(
        &mut self,
        mut transfer: usize,
        timing: TransactionTiming,
    ) -> Result<(), DriverFailure> {
        let is_filling = timing.stall > 0 && self.protocol.can_stall;
        let is_draining = timing.stall == 0 && self.protocol.can_idle;
        if is_filling {
            self.testbench.extend_stall(timing.abort_delay);
        } else if !is_draining {
            return Ok(());
        }
        for cycle in 0..timing.abort_delay {
            if is_filling && transfer < self.transfers.len() {
                transfer += usize::from(self.testbench.run_checked_cycle(Some(transfer))?);
            } else {
                self.testbench.run_idle_cycle(cycle.into())?;
            }
        }
        Ok(())
    }

    /// Runs the idle cycles before a transfer, and starts its stall and its wait for `out_valid`.
    fn apply_pauses(&mut self, requested: TransactionTiming) -> Result<(), DriverFailure> {
        let timing = self.protocol.restrict_pauses(requested);
        let coverage = self.testbench.get_timing_coverage();
        coverage.longest_gap = coverage.longest_gap.max(timing.gap.into());
        coverage.ignored_gaps += u64::from(timing.gap != requested.gap);
        coverage.ignored_stalls += u64::from(timing.stall != requested.stall);
        coverage.ignored_stalls += u64::from(timing.wait_for_valid != requested.wait_for_valid);
        if timing.wait_for_valid {
            self.testbench.wait_for_valid();
        }
        for cycle in 0..=timing.gap {
            if cycle == timing.stall_start {
                self.testbench.extend_stall(timing.stall);
            }
            if cycle < timing.gap {
                self.testbench.run_idle_cycle(cycle.into())?;
            }
        }
        Ok(())
    }
}
