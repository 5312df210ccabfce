//! Tests each rule of the protocol monitor on short traces of one instance.

use super::ProtocolViolation::*;
use super::{CycleSignals, HandshakeOutputs, Protocol, ProtocolMonitor, ProtocolViolation};

const TIMEOUT_CYCLES: u32 = 3;

/// Checks a trace whose cycles are separated by commas. A cycle names the signals that are high:
/// `offer` is `in_valid`, `accept` is `in_ready`, `result` is `out_valid`, `stall` holds
/// `out_ready` low, and `changed` means that `out_data` differs from the held result. Returns the
/// first violation and its cycle.
fn check_trace(trace: &str) -> Option<(ProtocolViolation, u32)> {
    let protocol = Protocol {
        timeout_cycles: TIMEOUT_CYCLES,
        ..Protocol::default()
    };
    let mut monitor = ProtocolMonitor::<bool>::new(&protocol);
    for (cycle, names) in (0..).zip(trace.split(',')) {
        let is_high = |signal: &str| names.split_whitespace().any(|name| name == signal);
        monitor.discard_in_flight(is_high("reset"));
        let signals = CycleSignals {
            cycle,
            in_valid: is_high("offer"),
            produces_result: true,
            stalled: is_high("stall"),
            outputs: HandshakeOutputs {
                in_ready: is_high("accept"),
                out_valid: is_high("result"),
                wrong_tag: is_high("wrong_tag"),
                wrong_fill: is_high("wrong_fill"),
            },
        };
        if let Err(error) = monitor.check_cycle(&signals, || is_high("changed")) {
            return Some((error.violation, error.cycle));
        }
    }
    None
}

#[test]
fn monitor_accepts_legal_traces() {
    for trace in [
        "offer accept, result stall, result stall, result, idle, idle, idle, idle, idle",
        "offer result stall, offer accept result",
        "offer accept, idle, idle, stall, stall, stall, idle, result",
        "offer accept, result stall, reset, idle, idle, idle, idle",
        "wrong_tag wrong_fill changed",
    ] {
        assert_eq!(check_trace(trace), None, "{trace}");
    }
}

#[test]
fn monitor_reports_first_violated_rule_and_its_cycle() {
    let timeout_cycles = TIMEOUT_CYCLES;
    for (trace, violation, cycle) in [
        ("offer accept, result stall, changed", ResultWithdrawn, 2),
        (
            "offer accept, result stall, result changed wrong_tag",
            ResultChanged,
            2,
        ),
        ("offer accept, result, result wrong_tag", SpuriousResult, 2),
        ("offer result", SpuriousResult, 0),
        ("offer accept, reset, result", SpuriousResult, 2),
        ("offer accept, result wrong_tag wrong_fill", WrongTag, 1),
        ("offer accept, result stall wrong_fill", WrongFill, 1),
        (
            "idle, offer, offer, offer, offer",
            InputTimeout {
                timeout_cycles,
                in_flight_count: 0,
            },
            1,
        ),
        (
            "offer accept, offer accept, idle, idle, idle, idle",
            ResultTimeout {
                timeout_cycles,
                in_flight_count: 2,
            },
            2,
        ),
    ] {
        assert_eq!(check_trace(trace), Some((violation, cycle)), "{trace}");
    }
}
