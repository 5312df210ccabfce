//! Tool discovery, C and C++ compilation, and the build cache.
//!
//! The build script and run-time builds share this crate, so both compile models the same way.

#![forbid(unsafe_code)]

mod cache;
mod command;
mod compiler;
mod digest;
mod directories;
mod manifest;
mod progress;
mod tool;

pub use cache::Cache;
pub use command::{capture_output, run_command};
pub use compiler::{COMPILER_VARIABLES, CSources, CompiledObjects, Compiler, identify_compiler};
pub use digest::{compute_digest, read_file_state, read_variable_state};
pub use manifest::{BuildInput, declare_inputs, is_system_file};
pub use progress::{report_progress, set_progress_handler};
pub use tool::{Tool, ToolSpec, Version};
