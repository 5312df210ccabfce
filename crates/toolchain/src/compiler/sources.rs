//! The description of a set of C or C++ sources and their compiler options.

use std::path::PathBuf;

/// The sources and options of a C-model or of DPI code.
#[derive(Clone, Debug, Default)]
pub struct CSources {
    /// The directory against which relative paths are resolved, and in which the compiler runs.
    pub base_directory: PathBuf,
    /// The files to compile. Those that end in `.c` are C, and all others are C++.
    pub files: Vec<PathBuf>,
    /// The directories that are searched for headers.
    pub include_directories: Vec<PathBuf>,
    /// The macros, each as `NAME` or `NAME=VALUE`.
    pub defines: Vec<String>,
    /// Additional arguments for each compilation.
    pub compile_flags: Vec<String>,
    /// Additional arguments for the link.
    pub link_flags: Vec<String>,
}
