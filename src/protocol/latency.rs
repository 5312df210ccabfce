//! Checks the `latency` that a bench file states for a design that has `out_valid`.
//!
//! No result may arrive early. A result may arrive late only if back-pressure can have delayed it,
//! either directly or through a backlog of earlier results.

use std::collections::VecDeque;

use super::violation::ProtocolViolation;

/// The handshake of one instance in one cycle, just before the rising edge.
#[derive(Clone, Copy)]
pub(super) struct Handshake {
    /// Whether the design accepts an input transfer.
    pub is_accepted: bool,
    /// Whether that transfer produces a result.
    pub produces_result: bool,
    pub out_valid: bool,
    pub out_ready: bool,
}

/// The cycles in which the input transfers of one result were accepted. An accumulator can have
/// several transfers for one result.
#[derive(Clone, Copy, Debug)]
struct InputCycles {
    first: u32,
    last: u32,
}

#[derive(Clone, Debug)]
pub(super) struct LatencyMonitor {
    expected_latency: u32,
    /// Whether a port has the role `enable`. Such a design is stopped while `out_ready` is low, so
    /// those cycles do not count towards its latency.
    has_enable: bool,
    cycle: u32,
    /// The results that have not been delivered, oldest first.
    in_flight: VecDeque<InputCycles>,
    /// [`InputCycles::first`] of the result whose last transfer has not been accepted yet.
    first_input_cycle: Option<u32>,
    /// The cycle after the last one in which `out_ready` was low.
    stall_end: u32,
    /// The cycle after the delivery of the previous result if that result was late, and otherwise
    /// 0.
    backlog_end: u32,
    exact_check_count: u64,
}

impl LatencyMonitor {
    pub fn new(expected_latency: u32, has_enable: bool) -> Self {
        Self {
            expected_latency,
            has_enable,
            cycle: 0,
            in_flight: VecDeque::new(),
            first_input_cycle: None,
            stall_end: 0,
            backlog_end: 0,
            exact_check_count: 0,
        }
    }

    /// Returns the number of results that had to have exactly the expected latency.
    pub fn get_exact_check_count(&self) -> u64 {
        self.exact_check_count
    }

    /// Records a reset or a flush.
    pub fn discard_in_flight(&mut self) {
        self.in_flight.clear();
        self.first_input_cycle = None;
    }

    pub fn check_cycle(&mut self, handshake: Handshake) -> Result<(), ProtocolViolation> {
        if handshake.is_accepted {
            let first = self.first_input_cycle.take().unwrap_or(self.cycle);
            if handshake.produces_result {
                self.in_flight.push_back(InputCycles {
                    first,
                    last: self.cycle,
                });
            } else {
                self.first_input_cycle = Some(first);
            }
        }
        if handshake.out_valid {
            self.check_result(handshake.out_ready)?;
        }
        if handshake.out_ready {
            self.cycle += 1;
        } else if !self.has_enable {
            self.cycle += 1;
            self.stall_end = self.cycle;
        }
        Ok(())
    }

    fn check_result(&mut self, is_delivered: bool) -> Result<(), ProtocolViolation> {
        // A combinational design presents the result of a transfer that it has not accepted yet.
        let current_input = InputCycles {
            first: self.cycle,
            last: self.cycle,
        };
        let inputs = self.in_flight.front().copied().unwrap_or(current_input);
        let expected = self.expected_latency;
        let actual = self.cycle - inputs.last;
        let must_be_exact = inputs.first >= self.stall_end.max(self.backlog_end);
        if actual < expected || (must_be_exact && actual > expected) {
            return Err(ProtocolViolation::WrongLatency { expected, actual });
        }
        if is_delivered {
            self.exact_check_count += u64::from(must_be_exact);
            self.in_flight.pop_front();
            self.backlog_end = if actual > expected { self.cycle + 1 } else { 0 };
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    /// Simulates a pipeline of `depth` stages that feeds an unbounded queue, and returns whether it
    /// passes the check. Each cycle is a pair of `in_valid` and `out_ready`.
    fn passes_latency_check(depth: usize, stated_latency: u32, cycles: &[(bool, bool)]) -> bool {
        let mut monitor = LatencyMonitor::new(stated_latency, false);
        let mut due_cycles = VecDeque::new();
        cycles
            .iter()
            .enumerate()
            .all(|(cycle, &(is_accepted, out_ready))| {
                due_cycles.extend(is_accepted.then_some(cycle + depth));
                let out_valid = due_cycles
                    .front()
                    .is_some_and(|&due_cycle| due_cycle <= cycle);
                if out_valid && out_ready {
                    due_cycles.pop_front();
                }
                let handshake = Handshake {
                    is_accepted,
                    produces_result: true,
                    out_valid,
                    out_ready,
                };
                monitor.check_cycle(handshake).is_ok()
            })
    }

    proptest! {
        #![proptest_config(ProptestConfig::with_cases(200))]

        #[test]
        fn only_actual_latency_passes_under_any_back_pressure(
            depth in 0usize..5,
            stated_latency in 0u32..5,
            mut cycles in prop::collection::vec(any::<(bool, bool)>(), 0..60),
        ) {
            // The queue drains, and one more vector then meets no back-pressure.
            cycles.extend([(false, true); 70]);
            cycles.push((true, true));
            cycles.extend([(false, true); 5]);
            let is_actual_latency = depth == stated_latency as usize;
            prop_assert_eq!(passes_latency_check(depth, stated_latency, &cycles), is_actual_latency);
        }
    }
}
