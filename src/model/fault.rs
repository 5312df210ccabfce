//! Describes a model's failure to produce results, and attributes worker failures to models.

use serde::{Deserialize, Serialize};
use strum::VariantArray;

use super::kind::ModelKind;
use crate::protocol::{
    DriverError, DriverFailure, InstanceViolation, ProtocolViolation, SimulationError,
};
use crate::worker::{CodeTag, LoadError, WorkerFailure, WorkerFailureKind, WorkerProgress};

/// The class of a [`Fault`]. Stored results contain the serialised name of the variant.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, strum::Display,
)]
#[serde(rename_all = "snake_case")]
pub enum FaultKind {
    /// The design executed `$finish`, `$stop` or `$fatal`, failed an assertion, or has a
    /// combinational loop that does not converge.
    #[strum(to_string = "the simulation stopped")]
    Stopped,
    /// A result did not arrive within the timeout.
    #[strum(to_string = "a result was lost")]
    Lost,
    /// `out_valid` was high although no result was due.
    #[strum(to_string = "a result was spurious or duplicated")]
    Spurious,
    /// A result changed or was withdrawn while `out_ready` was low.
    #[strum(to_string = "a result was not held stable during a stall")]
    NotHeld,
    /// `in_ready` stayed low for longer than the timeout.
    #[strum(to_string = "the design stopped accepting vectors")]
    Stuck,
    /// A result had the tag of another vector.
    #[strum(to_string = "a result had the wrong tag")]
    WrongTag,
    /// The spare bits of an output port differed from the bench file's `fill`.
    #[strum(to_string = "a result had the wrong fill")]
    WrongFill,
    /// The design made no progress until `out_ready` rose.
    #[strum(to_string = "out_valid waits for out_ready")]
    WaitsForReady,
    /// A result arrived earlier or later than the bench file's `latency` states.
    #[strum(to_string = "a result had the wrong latency")]
    WrongLatency,
    /// The model could not be loaded, or its process exited or was terminated by a signal.
    #[strum(to_string = "the model crashed")]
    Crashed,
    /// The model's process made no progress within the timeout.
    #[strum(to_string = "the model hung")]
    Hung,
    /// The design fails under Verilator or on the gate engine, but not under both.
    #[strum(to_string = "a simulation-synthesis mismatch")]
    SynthesisMismatch,
    /// An accumulator's result for a beat before the last differed from the golden model's.
    #[strum(to_string = "a partial sum was wrong")]
    WrongPartialSum,
}

/// A model's failure to produce its results.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Fault {
    /// The model that crashed, timed out or violated the protocol.
    pub model: ModelKind,
    /// The class of the failure.
    pub kind: FaultKind,
    /// The design's own message, or a description of the violation.
    pub cause: String,
    /// The index, within its chunk, of the last vector that the model was given.
    #[serde(rename = "vector")]
    pub vector_index: usize,
    /// The cycle of the failure, if the model is clocked.
    pub cycle: Option<u32>,
}

impl Fault {
    /// Returns a crash of `model` that belongs to no particular vector.
    pub(super) fn from_crash(model: ModelKind, cause: String) -> Self {
        Self {
            model,
            kind: FaultKind::Crashed,
            cause,
            vector_index: 0,
            cycle: None,
        }
    }

    pub(super) fn from_load_error(model: ModelKind, LoadError(message): LoadError) -> Self {
        Self::from_crash(
            model,
            format!("the model's library does not load: {message}"),
        )
    }
}

/// Calls `action` in the current worker. If it crashes or hangs, the supervisor returns a
/// [`WorkerFailure`] that converts to a [`Fault`] of `model`.
///
/// The golden model is part of this program, so it has no timeout and its crash is an error.
pub(super) fn with_fault_attribution<T>(model: ModelKind, action: impl FnOnce() -> T) -> T {
    // A `CodeTag` holds the model's index in `ModelKind::VARIANTS`. The golden model has index 0,
    // which is not a valid `CodeTag`, so it runs untagged.
    match CodeTag::new(model as u8) {
        Some(tag) => WorkerProgress::get_current().run_tagged(tag, action),
        None => action(),
    }
}

impl From<WorkerFailure> for Fault {
    fn from(failure: WorkerFailure) -> Self {
        let model = ModelKind::VARIANTS[usize::from(failure.tag.get())];
        Self {
            model,
            kind: match failure.kind {
                WorkerFailureKind::Crashed => FaultKind::Crashed,
                WorkerFailureKind::TimedOut => FaultKind::Hung,
            },
            cause: failure.cause,
            vector_index: failure.vector_index,
            cycle: (model == ModelKind::Rtl).then_some(failure.cycle),
        }
    }
}

impl From<ProtocolViolation> for FaultKind {
    fn from(violation: ProtocolViolation) -> Self {
        match violation {
            ProtocolViolation::ResultWithdrawn | ProtocolViolation::ResultChanged => Self::NotHeld,
            ProtocolViolation::SpuriousResult => Self::Spurious,
            ProtocolViolation::WrongTag => Self::WrongTag,
            ProtocolViolation::WrongFill => Self::WrongFill,
            ProtocolViolation::WrongLatency { .. } => Self::WrongLatency,
            ProtocolViolation::InputTimeout { .. } => Self::Stuck,
            ProtocolViolation::ResultTimeout { .. } => Self::Lost,
            ProtocolViolation::ValidWaitsForReady { .. } => Self::WaitsForReady,
        }
    }
}

impl From<DriverError> for Fault {
    fn from(error: DriverError) -> Self {
        let create_fault = |kind, cause| Self {
            model: ModelKind::Rtl,
            kind,
            cause,
            vector_index: error.vector_index,
            cycle: Some(error.cycle),
        };
        match error.failure {
            DriverFailure::Violation(InstanceViolation { violation, .. }) => {
                create_fault(violation.into(), violation.to_string())
            }
            DriverFailure::SimulationStopped(SimulationError(message)) => {
                create_fault(FaultKind::Stopped, message.into())
            }
        }
    }
}
