//! The copy of `rtl/` and the verilated models that `build.rs` put into this program.

#![expect(
    unsafe_code,
    reason = "reads the embedded RTL, and declares the models' C functions"
)]

use std::ffi::{CStr, OsStr};
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use dotcheck_core::error::{IoResultExt, Result};
use dotcheck_hdl::design::{Sources, list_project_sources};
use dotcheck_toolchain::Cache;

use super::simulator::SimulatorFactory;

// The generated file declares three statics. `dotcheck_embedded_rtl` holds the name and the text of
// each file, `MODELS` holds the wrapper and the factory of each model, and `VERSION` is Verilator's
// version.
include!(concat!(env!("OUT_DIR"), "/built_in.rs"));

/// Writes the embedded copy of `rtl/` to the build cache, and returns its files.
pub(super) fn extract_embedded_sources() -> Result<Sources> {
    // SAFETY: `build.rs` defines the array with this length. It is constant, and each element points
    // to a string literal, which ends with a zero byte.
    let files = unsafe { dotcheck_embedded_rtl.map(|file| file.map(|text| CStr::from_ptr(text))) };
    let write_files = |directory: &Path| {
        for [name, text] in files {
            let path = directory.join(OsStr::from_bytes(name.to_bytes()));
            std::fs::write(path, text.to_bytes()).with_path(directory)?;
        }
        Ok(Vec::new())
    };
    list_project_sources(&Cache::from_environment()?.get_or_build("rtl", files, write_files)?)
}

/// Returns the linked model of `wrapper` around the embedded RTL, if there is one.
pub(super) fn find_linked_model(wrapper: &str) -> Option<SimulatorFactory> {
    let model = MODELS
        .iter()
        .find(|(linked_wrapper, _)| *linked_wrapper == wrapper);
    model.map(|&(_, factory)| factory)
}

/// Returns the version text of the Verilator that built the linked models.
pub(super) fn get_linked_verilator_version() -> &'static str {
    VERSION
}
