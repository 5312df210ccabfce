//! The ways in which a design can violate the handshake protocol.

use std::fmt;

/// A violated handshake rule. The monitor checks the rules in the order of these variants.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum ProtocolViolation {
    /// `out_valid` fell before the result was accepted.
    ResultWithdrawn,
    /// `out_data` changed before the result was accepted.
    ResultChanged,
    /// `out_valid` was high although no result was due.
    SpuriousResult,
    /// `tag_out` differed from `tag_in` of the oldest vector in flight.
    WrongTag,
    /// An output's unused bits differed from its `fill` in the bench file.
    WrongFill,
    WrongLatency {
        expected: u32,
        actual: u32,
    },
    /// The design did not accept a transfer within the timeout.
    InputTimeout {
        timeout_cycles: u32,
        in_flight_count: u32,
    },
    /// The design did not produce a result within the timeout.
    ResultTimeout {
        timeout_cycles: u32,
        in_flight_count: u32,
    },
    /// The design timed out while `out_ready` waited for `out_valid`, and continued once
    /// `out_ready` rose.
    ValidWaitsForReady {
        timeout_cycles: u32,
    },
}

/// A violation by one instance of the design.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct InstanceViolation {
    pub violation: ProtocolViolation,
    pub instance: usize,
    /// The cycle of the violation. For a timeout, it is the first cycle without progress.
    pub cycle: u32,
}

impl fmt::Display for ProtocolViolation {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Self::ResultWithdrawn => formatter.write_str("out_valid fell while out_ready was low"),
            Self::ResultChanged => {
                formatter.write_str("d or its flags changed while out_ready was low")
            }
            Self::SpuriousResult => {
                formatter.write_str("out_valid is high with no vector in flight")
            }
            Self::WrongTag => {
                formatter.write_str("tag_out differs from tag_in of the oldest vector in flight")
            }
            Self::WrongFill => {
                formatter.write_str("the spare bits of an output differ from its `fill`")
            }
            Self::WrongLatency { expected, actual } => write!(
                formatter,
                "the bench file states latency = {expected}, but a result had a latency of {actual}"
            ),
            Self::InputTimeout {
                timeout_cycles,
                in_flight_count,
            } => write!(
                formatter,
                "in_ready stayed low for {timeout_cycles} cycles, with {in_flight_count} in flight"
            ),
            Self::ResultTimeout {
                timeout_cycles,
                in_flight_count,
            } => write!(
                formatter,
                "out_valid stayed low for {timeout_cycles} cycles, with {in_flight_count} in flight"
            ),
            Self::ValidWaitsForReady { timeout_cycles } => write!(
                formatter,
                "out_valid stayed low for {timeout_cycles} cycles while out_ready was low, and the \
                 design continued only after out_ready rose; a receiver that waits for out_valid \
                 would deadlock"
            ),
        }
    }
}
