//! Records the files, shared libraries and environment variables that models read while they run.
//!
//! `harness/interpose.cpp` reports each access inside a worker. The recorder stores the state of
//! the input that is about to be read, and the worker sends these observations with the output of
//! each job.

mod link_map;
mod observation;
mod recorder;
mod recording;

pub(crate) use observation::RuntimeInputs;
pub(super) use recorder::{record_library_load, start_recorder, take_recorded_inputs};
pub(crate) use recording::record_runtime_inputs;
pub(super) use recording::{add_to_recording, is_recording};
