//! Describes a worker process that ended without returning the output of its job.

use super::progress::CodeTag;

/// The way in which a worker failed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum WorkerFailureKind {
    /// The process exited, or a signal terminated it.
    Crashed,
    /// The supervisor killed the process because it made no progress within the timeout.
    TimedOut,
}

/// A crash or a timeout in a model's code, which `WorkerProgress::run_tagged` marks with a tag, and
/// the last progress that the worker published.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct WorkerFailure {
    pub kind: WorkerFailureKind,
    /// The exit status, the signal or the timeout, as text.
    pub cause: String,
    /// Identifies the code that was running.
    pub tag: CodeTag,
    /// The index of the vector that the model last reported working on.
    pub vector_index: usize,
    /// The clock cycle that the model last reported.
    pub cycle: u32,
}
