//! The supervisor's side of recording: collects the runtime inputs that its workers report.

use std::cell::RefCell;

use super::observation::RuntimeInputs;

thread_local! {
    /// The inputs that this thread's workers have reported during [`record_runtime_inputs`].
    static RECORDING: RefCell<Option<RuntimeInputs>> = const { RefCell::new(None) };
}

/// Calls `action`, and returns its output with the inputs that models read in all the workers that
/// it started from this thread. Calls may be nested.
pub(crate) fn record_runtime_inputs<T>(action: impl FnOnce() -> T) -> (T, RuntimeInputs) {
    let outer_recording = RECORDING.replace(Some(RuntimeInputs::default()));
    let output = action();
    let inputs = RECORDING
        .replace(outer_recording)
        .expect("the recording was started above");
    add_to_recording(&inputs);
    (output, inputs)
}

pub(in crate::worker) fn is_recording() -> bool {
    RECORDING.with_borrow(Option::is_some)
}

/// Adds `inputs` to this thread's recording, if there is one.
pub(in crate::worker) fn add_to_recording(inputs: &RuntimeInputs) {
    RECORDING.with_borrow_mut(|recording| {
        if let Some(recording) = recording {
            recording.merge_inputs(inputs);
        }
    });
}
