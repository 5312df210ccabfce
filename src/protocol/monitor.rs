//! Checks the handshake of a design in every cycle. Both engines use this monitor.
//!
//! A driver makes these calls:
//!
//! 1. [`ProtocolMonitor::get_out_ready`] before each cycle, and [`ProtocolMonitor::check_cycle`]
//!    after it. If that fails, [`ProtocolMonitor::diagnose_violation`] refines the violation.
//! 2. [`ProtocolMonitor::discard_in_flight`] for each reset or flush.
//! 3. [`ProtocolMonitor::check_drain`] after the last result.

use super::instance_mask::{InstanceCounter, InstanceMask};
use super::latency::{Handshake, LatencyMonitor};
use super::rules::Protocol;
use super::violation::{InstanceViolation, ProtocolViolation};

/// After the last result, the monitor checks for a spurious result for the design's latency plus
/// this many idle cycles.
const MIN_DRAIN_CYCLES: u32 = 32;

/// The wrapper's handshake outputs just before the rising edge.
#[derive(Clone, Copy)]
pub(crate) struct HandshakeOutputs<Mask> {
    pub in_ready: Mask,
    pub out_valid: Mask,
    /// The instances whose `tag_out` differs from `tag_in` of the oldest vector in flight.
    pub wrong_tag: Mask,
    /// The instances in which an output's unused bits differ from its `fill` in the bench file.
    pub wrong_fill: Mask,
}

/// The signals of one cycle. For an instance in reset or flush, the driver passes `in_valid` and
/// `out_valid` as low.
#[derive(Clone, Copy)]
pub(crate) struct CycleSignals<Mask> {
    pub cycle: u32,
    pub in_valid: Mask,
    /// The instances whose current transfer produces a result. An accumulator's beat may not.
    pub produces_result: Mask,
    /// The instances for which the schedule holds `out_ready` low.
    pub stalled: Mask,
    pub outputs: HandshakeOutputs<Mask>,
}

/// The handshakes that a legal cycle completed.
pub(crate) struct CycleEvents<Mask> {
    /// The instances that accepted their input transfer.
    pub accepted: Mask,
    /// The instances whose result the driver received.
    pub delivered: Mask,
    /// The instances that must present the same result in the next cycle. The driver saves their
    /// `out_data` for that comparison.
    pub held: Mask,
}

pub(crate) struct ProtocolMonitor<Mask: InstanceMask> {
    timeout_cycles: u32,
    /// For each instance, the number of undelivered results of its accepted transfers.
    in_flight_counts: Mask::Counter,
    /// The cycles since an instance last made progress or had no work, excluding the cycles in
    /// which the schedule holds `out_ready` low.
    blocked_cycles: Mask::Counter,
    /// The instances whose result was valid and not delivered in the previous cycle.
    held: Mask,
    /// The instances whose `out_ready` stays low until their `out_valid` is high.
    waiting_for_valid: Mask,
    /// One monitor for each instance, or none if the design has no latency to check.
    latency_monitors: Vec<LatencyMonitor>,
}

/// Fails with `violation` for the first of `instances`, if there is one.
#[inline(always)]
fn require_empty<Mask: InstanceMask>(
    instances: Mask,
    violation: ProtocolViolation,
    cycle: u32,
) -> Result<(), InstanceViolation> {
    match instances.find_first_instance() {
        None => Ok(()),
        Some(instance) => {
            std::hint::cold_path();
            Err(InstanceViolation {
                violation,
                instance,
                cycle,
            })
        }
    }
}

impl<Mask: InstanceMask> ProtocolMonitor<Mask> {
    pub fn new(protocol: &Protocol) -> Self {
        let latency_monitors = match protocol.expected_latency {
            Some(latency) => {
                vec![LatencyMonitor::new(latency, protocol.has_enable); Mask::INSTANCE_COUNT]
            }
            None => Vec::new(),
        };
        Self {
            timeout_cycles: protocol.timeout_cycles,
            in_flight_counts: Mask::Counter::default(),
            blocked_cycles: Mask::Counter::default(),
            held: Mask::EMPTY,
            waiting_for_valid: Mask::EMPTY,
            latency_monitors,
        }
    }

    /// Holds `out_ready` of `instances` low until their `out_valid` is high.
    #[inline(always)]
    pub fn wait_for_valid(&mut self, instances: Mask) {
        self.waiting_for_valid = self.waiting_for_valid | instances;
    }

    /// Returns `out_ready` for a cycle in which the schedule stalls the instances `stalled`.
    #[inline(always)]
    pub fn get_out_ready(&self, stalled: Mask) -> Mask {
        !(stalled | self.waiting_for_valid)
    }

    #[inline(always)]
    pub fn get_waiting_instances(&self) -> Mask {
        self.waiting_for_valid
    }

    /// Returns the instances that have not delivered all their results.
    #[inline(always)]
    pub fn get_in_flight_instances(&self) -> Mask {
        !self.in_flight_counts.find_count(0)
    }

    /// Returns the number of results that had to have exactly the stated latency.
    pub fn count_exact_latency_checks(&self) -> u64 {
        self.latency_monitors
            .iter()
            .map(LatencyMonitor::get_exact_check_count)
            .sum()
    }

    /// Records a reset or a flush of `instances`.
    #[inline(always)]
    pub fn discard_in_flight(&mut self, instances: Mask) {
        self.in_flight_counts.clear_counts(instances);
        self.blocked_cycles.clear_counts(instances);
        self.held = self.held & !instances;
        self.waiting_for_valid = self.waiting_for_valid & !instances;
        for (instance, monitor) in self.latency_monitors.iter_mut().enumerate() {
            if instances.has_instance(instance) {
                monitor.discard_in_flight();
            }
        }
    }

    /// Checks one cycle. `find_changed_results` returns the instances whose `out_data` differs from
    /// the value that the driver saved, and is called only if an instance had a valid but
    /// undelivered result in the previous cycle.
    #[inline(always)]
    pub fn check_cycle(
        &mut self,
        signals: &CycleSignals<Mask>,
        find_changed_results: impl FnOnce() -> Mask,
    ) -> Result<CycleEvents<Mask>, InstanceViolation> {
        let CycleSignals {
            cycle,
            in_valid,
            produces_result,
            stalled,
            outputs,
        } = *signals;
        let out_valid = outputs.out_valid;
        let out_ready = self.get_out_ready(stalled);
        let accepted = in_valid & outputs.in_ready;
        let delivered = out_valid & out_ready;

        if self.held != Mask::EMPTY {
            require_empty(
                self.held & !out_valid,
                ProtocolViolation::ResultWithdrawn,
                cycle,
            )?;
            let changed = self.held & find_changed_results();
            require_empty(changed, ProtocolViolation::ResultChanged, cycle)?;
        }
        self.held = out_valid & !out_ready;

        self.in_flight_counts
            .increment_counts(accepted & produces_result);
        if out_valid != Mask::EMPTY {
            // A combinational design presents the result of a transfer that it cannot accept yet.
            let passing_through = in_valid & produces_result & !accepted & !out_ready;
            let spurious = out_valid & !self.get_in_flight_instances() & !passing_through;
            require_empty(spurious, ProtocolViolation::SpuriousResult, cycle)?;
            require_empty(
                out_valid & outputs.wrong_tag,
                ProtocolViolation::WrongTag,
                cycle,
            )?;
            require_empty(
                out_valid & outputs.wrong_fill,
                ProtocolViolation::WrongFill,
                cycle,
            )?;
            self.in_flight_counts.decrement_counts(delivered);
            self.waiting_for_valid = self.waiting_for_valid & !out_valid;
        }

        for (instance, monitor) in self.latency_monitors.iter_mut().enumerate() {
            let handshake = Handshake {
                is_accepted: accepted.has_instance(instance),
                produces_result: produces_result.has_instance(instance),
                out_valid: out_valid.has_instance(instance),
                out_ready: out_ready.has_instance(instance),
            };
            if let Err(violation) = monitor.check_cycle(handshake) {
                return Err(InstanceViolation {
                    violation,
                    instance,
                    cycle,
                });
            }
        }
        self.check_progress(signals, accepted | out_valid)?;
        Ok(CycleEvents {
            accepted,
            delivered,
            held: self.held,
        })
    }

    /// Fails if an instance that has work has made no progress for longer than the timeout.
    #[inline(always)]
    fn check_progress(
        &mut self,
        signals: &CycleSignals<Mask>,
        progressed: Mask,
    ) -> Result<(), InstanceViolation> {
        let blocked = (signals.in_valid | self.get_in_flight_instances()) & !progressed;
        self.blocked_cycles.clear_counts(!blocked);
        if blocked == Mask::EMPTY {
            return Ok(());
        }
        self.blocked_cycles
            .increment_counts(blocked & !signals.stalled);
        let timeout_cycles = self.timeout_cycles;
        let timed_out = self.blocked_cycles.find_count(timeout_cycles + 1);
        let Some(instance) = timed_out.find_first_instance() else {
            return Ok(());
        };

        std::hint::cold_path();
        let in_flight_count = self.in_flight_counts.get_count(instance);
        let violation = if signals.in_valid.has_instance(instance) {
            ProtocolViolation::InputTimeout {
                timeout_cycles,
                in_flight_count,
            }
        } else {
            ProtocolViolation::ResultTimeout {
                timeout_cycles,
                in_flight_count,
            }
        };
        Err(InstanceViolation {
            violation,
            instance,
            cycle: signals.cycle - timeout_cycles,
        })
    }

    /// Refines a violation that [`ProtocolMonitor::check_cycle`] returned.
    ///
    /// If the instance timed out while `out_ready` was waiting for `out_valid`, the design may have
    /// been waiting for `out_ready` in turn. To test that, `run_ready_cycle` must simulate a cycle
    /// with `out_ready` high and the same `in_valid` as before.
    #[cold]
    pub fn diagnose_violation<Error>(
        &self,
        original: InstanceViolation,
        in_valid: Mask,
        mut run_ready_cycle: impl FnMut() -> Result<HandshakeOutputs<Mask>, Error>,
    ) -> Result<InstanceViolation, Error> {
        let is_timeout = matches!(
            original.violation,
            ProtocolViolation::InputTimeout { .. } | ProtocolViolation::ResultTimeout { .. }
        );
        if !is_timeout || !self.waiting_for_valid.has_instance(original.instance) {
            return Ok(original);
        }
        let timeout_cycles = self.timeout_cycles;
        for _ in 0..timeout_cycles {
            let outputs = run_ready_cycle()?;
            let progressed = (in_valid & outputs.in_ready) | outputs.out_valid;
            if progressed.has_instance(original.instance) {
                let violation = ProtocolViolation::ValidWaitsForReady { timeout_cycles };
                return Ok(InstanceViolation {
                    violation,
                    ..original
                });
            }
        }
        Ok(original)
    }

    /// Checks that no further result appears after the last one was delivered.
    ///
    /// The check starts at `start_cycle`. `first_result_cycle` serves as an upper bound of the
    /// design's latency. `run_idle_cycle` must simulate the given cycle with `in_valid` low,
    /// `out_ready` high and new idle data, and return `out_valid`.
    #[inline(always)]
    pub fn check_drain<Error: From<InstanceViolation>>(
        &self,
        start_cycle: u32,
        first_result_cycle: u32,
        mut run_idle_cycle: impl FnMut(u32) -> Result<Mask, Error>,
    ) -> Result<(), Error> {
        let cycle_count = MIN_DRAIN_CYCLES + first_result_cycle.min(self.timeout_cycles);
        for cycle in start_cycle..start_cycle + cycle_count {
            require_empty(
                run_idle_cycle(cycle)?,
                ProtocolViolation::SpuriousResult,
                cycle,
            )?;
        }
        Ok(())
    }
}
