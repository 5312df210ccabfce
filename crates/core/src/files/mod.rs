//! Atomic writes, and the registry of input files that no output may replace.

mod atomic;
mod inputs;
mod listing;
mod paths;

pub use atomic::{AtomicFile, create_atomically, write_atomically};
pub use inputs::{check_is_not_input, is_input, open_input, register_input};
pub use listing::list_file_names;
pub use paths::get_parent_directory;
