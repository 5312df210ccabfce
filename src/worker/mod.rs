//! Runs jobs in supervised worker processes, so that a model that crashes, hangs or exits cannot
//! prevent the run from reporting a verdict.
//!
//! Workers are forked instead of being started from a binary. They therefore work inside a user's
//! `cargo test`, and inherit the job's closure. Only jobs and their outputs are serialised.

mod child;
mod failure;
mod library;
mod message;
mod process;
mod progress;
mod runtime_inputs;
mod supervisor;
mod watchdog;

pub(crate) use failure::{WorkerFailure, WorkerFailureKind};
pub(crate) use library::{LoadError, load_symbol};
pub(crate) use progress::{CodeTag, WorkerProgress};
pub(crate) use runtime_inputs::{RuntimeInputs, record_runtime_inputs};
pub(crate) use supervisor::Supervisor;
pub(crate) use watchdog::Watchdog;
