//! Clocks all instances through a batch, checks their handshakes and stores their results.

use std::collections::HashMap;
use std::convert::Infallible;

use bytemuck::Zeroable;
use dotcheck_core::batch::GROUP_SIZE;
use dotcheck_core::simd::run_vectorised;

use super::dispatcher::Dispatcher;
use super::ports::{ControlInputs, Ports};
use super::transfer_lists::TransferLists;
use crate::netlist::codegen::CycleScope;
use crate::netlist::planes::{InstanceWords, Plane};
use crate::netlist::state::NetlistState;
use crate::netlist::wide_mask::{INSTANCE_COUNT, WideMask, iter_set_bits};
use crate::protocol::{
    CycleSignals, DriverError, InstanceMask, InstanceViolation, Outputs, Protocol, ProtocolMonitor,
    Transfers,
};
use crate::worker::WorkerProgress;

/// The inputs that determine the state of the flip-flops after power-up.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct PowerUp {
    seed: u32,
    in_valid: bool,
}

/// The state of a netlist, and the buffers that are reused from one batch to the next.
pub(crate) struct BitSlicedDriver<'a> {
    ports: Ports<'a>,
    protocol: Protocol,
    /// The transfers that each instance received in the last batch.
    lists: TransferLists,
    /// The flip-flop values after each power-up that has been simulated. They are cached because
    /// simulating a power-up takes a quarter as long as simulating a chunk.
    power_up_cache: HashMap<PowerUp, Vec<Plane>>,
}

impl<'a> BitSlicedDriver<'a> {
    pub fn new(state: NetlistState<'a>, protocol: Protocol) -> Self {
        Self {
            ports: Ports::new(state),
            protocol,
            lists: TransferLists::new(),
            power_up_cache: HashMap::new(),
        }
    }

    pub fn get_state(&self) -> &NetlistState<'a> {
        &self.ports.state
    }

    /// Returns mutable access to the fault switches, which are the inputs that enable injected
    /// faults. Clears the cached power-up states, because they depend on the switches.
    pub fn get_switches_mut(&mut self) -> &mut [Plane] {
        self.power_up_cache.clear();
        self.ports.state.get_switches_mut()
    }

    /// Returns the transfers that `instance` received in the last batch.
    pub fn iter_instance_transfers(&self, instance: usize) -> impl Iterator<Item = usize> {
        self.lists.iter_transfers(instance)
    }

    /// Powers all instances up from `power_up_seed`, sends one pass of `transfers` with pauses of
    /// at most `max_pause` cycles, and stores the results in `outputs`. After an error, `outputs`
    /// is empty.
    pub fn run_transfers(
        &mut self,
        transfers: &Transfers,
        power_up_seed: u32,
        max_pause: u16,
        outputs: &mut Outputs,
    ) -> Result<(), DriverError> {
        let in_valid = self
            .protocol
            .is_offered_at_power_up(transfers.get_timing(0));
        self.restore_power_up(PowerUp {
            seed: power_up_seed,
            in_valid,
        });
        // The idle data of an instance without a transfer must not depend on an earlier batch.
        if transfers.len() < INSTANCE_COUNT || !transfers.are_independent {
            self.ports.input_buffer.words.fill(InstanceWords::zeroed());
        }
        let result_count = transfers.count_results();
        outputs.clear_measurements();
        outputs.cycles.resize(result_count, 0);
        outputs
            .words
            .resize(result_count * self.ports.state.get_out_data().len(), 0);

        let mut run = BatchRun {
            ports: &mut self.ports,
            dispatcher: Dispatcher::new(transfers, &self.protocol, max_pause, &mut self.lists),
            monitor: ProtocolMonitor::new(&self.protocol),
            transfers,
            outputs,
            cycle: self.protocol.power_up_cycles,
        };
        let result = run_vectorised(
            #[inline(always)]
            || run.run_all_cycles(),
        );
        result.map_err(|violation| {
            outputs.clear();
            let transfer = self
                .lists
                .get_last_transfer(violation.instance)
                .unwrap_or(0);
            DriverError::from_violation(violation, transfers.get_last_vector_index(transfer))
        })
    }

    /// Sets the flip-flops to their state after the reset at power-up.
    fn restore_power_up(&mut self, power_up: PowerUp) {
        let ports = &mut self.ports;
        let flip_flops = self.power_up_cache.entry(power_up).or_insert_with(|| {
            ports.state.initialize_flip_flops(power_up.seed);
            ports.state.get_in_data_mut().fill([Plane::ZEROS; 32]);
            ports.input_buffer.words.fill(InstanceWords::zeroed());
            let in_valid = if power_up.in_valid {
                WideMask::ALL
            } else {
                WideMask::EMPTY
            };
            ports.write_controls(ControlInputs {
                reset: WideMask::ALL,
                in_valid,
                ..ControlInputs::IDLE
            });
            for cycle in 0..self.protocol.power_up_cycles {
                if power_up.in_valid {
                    ports.write_in_data(WideMask::ALL, cycle);
                }
                ports.state.run_cycle(CycleScope::AllOutputs);
            }
            ports.state.get_flip_flops_mut().to_vec()
        });
        ports.state.get_flip_flops_mut().copy_from_slice(flip_flops);
    }
}

/// The state of the driver during one batch.
struct BatchRun<'run, 'netlist> {
    ports: &'run mut Ports<'netlist>,
    dispatcher: Dispatcher<'run>,
    monitor: ProtocolMonitor<WideMask>,
    transfers: &'run Transfers<'run>,
    outputs: &'run mut Outputs,
    cycle: u32,
}

impl BatchRun<'_, '_> {
    #[inline(always)]
    fn run_all_cycles(&mut self) -> Result<(), InstanceViolation> {
        while !self.dispatcher.is_finished() {
            WorkerProgress::get_current().set_cycle(self.cycle);
            self.run_checked_cycle()?;
            self.cycle += 1;
        }
        let first_result_cycle = self.outputs.cycles.first().copied().unwrap_or(0);
        self.monitor.check_drain(
            self.cycle,
            first_result_cycle,
            #[inline(always)]
            |cycle| Ok(self.ports.run_drain_cycle(cycle)),
        )
    }

    #[inline(always)]
    fn run_checked_cycle(&mut self) -> Result<(), InstanceViolation> {
        let schedule = self
            .dispatcher
            .begin_cycle(self.cycle, &mut self.ports.input_buffer);
        let aborted = schedule.reset | schedule.flush;
        if aborted != WideMask::EMPTY {
            self.monitor.discard_in_flight(aborted);
        }
        self.monitor.wait_for_valid(schedule.starts_waiting);
        let offered = self.dispatcher.busy & !schedule.paused;
        self.ports.write_controls(ControlInputs {
            reset: schedule.reset,
            flush: schedule.flush,
            in_valid: offered | schedule.valid_in_abort,
            out_ready: self.monitor.get_out_ready(schedule.stalled),
        });
        self.ports.write_in_data(!offered, self.cycle);
        let mut outputs = self.ports.run_cycle(CycleScope::AllOutputs);
        outputs.out_valid = outputs.out_valid & !aborted;

        let signals = CycleSignals {
            cycle: self.cycle,
            in_valid: offered,
            produces_result: self.dispatcher.produces_result,
            stalled: schedule.stalled,
            outputs,
        };
        let checked_cycle = self.monitor.check_cycle(
            &signals,
            #[inline(always)]
            || self.ports.find_changed_results(),
        );
        let events =
            checked_cycle.map_err(|violation| self.diagnose_violation(violation, offered))?;
        self.dispatcher.busy = self.dispatcher.busy & !events.accepted;
        if events.held != WideMask::EMPTY {
            self.ports.save_results();
        }
        if events.delivered != WideMask::EMPTY {
            self.ports.read_results();
            for (bank, delivered) in events.delivered.0.into_iter().enumerate() {
                self.store_results(bank, delivered);
            }
        }
        Ok(())
    }

    #[cold]
    fn diagnose_violation(
        &mut self,
        violation: InstanceViolation,
        in_valid: WideMask,
    ) -> InstanceViolation {
        self.ports.write_controls(ControlInputs {
            in_valid,
            ..ControlInputs::IDLE
        });
        let run_ready_cycle =
            || Ok::<_, Infallible>(self.ports.run_cycle(CycleScope::HandshakeOnly));
        let Ok(violation) = self
            .monitor
            .diagnose_violation(violation, in_valid, run_ready_cycle);
        violation
    }

    /// Stores the results of the instances of `bank` that are set in `delivered`. The monitor has
    /// checked that each of them has a result in flight.
    #[inline(always)]
    fn store_results(&mut self, bank: usize, delivered: u64) {
        let first_instance = GROUP_SIZE * bank;
        let words_per_result = self.ports.state.get_out_data().len();
        let lists = &mut *self.dispatcher.lists;
        if delivered == u64::MAX
            && self.transfers.are_independent
            && let Some(first_result) = lists.complete_bank(bank)
        {
            self.outputs.cycles[first_result..][..GROUP_SIZE].fill(self.cycle);
            for word in &self.ports.result_words {
                let results = &mut self.outputs.words[first_result * words_per_result..];
                let values = &word.values.0[first_instance..][..GROUP_SIZE];
                for (result, &value) in results.chunks_exact_mut(words_per_result).zip(values) {
                    result[word.index] = value;
                }
            }
            return;
        }
        for bit in iter_set_bits(delivered) {
            let instance = first_instance + bit;
            let mut transfer = lists.get_first_incomplete(instance);
            while !self.transfers.produces_result(transfer as usize) {
                transfer = lists.get_successor(transfer);
            }
            lists.complete_transfer(instance, transfer);
            let result_index = self.transfers.get_result_index(transfer as usize);
            self.outputs.cycles[result_index] = self.cycle;
            for word in &self.ports.result_words {
                self.outputs.words[result_index * words_per_result + word.index] =
                    word.values.0[instance];
            }
        }
    }
}
