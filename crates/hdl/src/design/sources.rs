//! The sources of a design and the options for reading them, as a bench file gives them.

use std::path::PathBuf;

use dotcheck_toolchain::CSources;
use serde::Deserialize;

/// The HDL sources of a design, before file lists and arguments are expanded.
#[derive(Clone, Debug, Default)]
pub struct Sources {
    /// The directory against which relative paths are resolved.
    pub base_directory: PathBuf,
    /// The source files and Verilator's `.vlt` control files, in compilation order.
    pub files: Vec<PathBuf>,
    /// The file lists, which are read before `files`.
    pub file_lists: Vec<FileList>,
    /// The directories in which a module is searched for by its name.
    pub library_directories: Vec<PathBuf>,
    /// The directories in which an `` `include `` file is searched for.
    pub include_directories: Vec<PathBuf>,
    /// The macros, each as `NAME` or `NAME=VALUE`.
    pub defines: Vec<String>,
    /// Additional arguments, which are parsed like those in a file list.
    pub verilator_args: Vec<String>,
    /// The errors that do not fail the build.
    pub waivers: Vec<BenchWaiver>,
    /// The C or C++ code that the design imports through the DPI.
    pub dpi: CSources,
}

/// A file that lists sources and Verilator arguments.
#[derive(Clone, Debug)]
pub struct FileList {
    /// How the paths in the list are resolved.
    pub kind: FileListKind,
    /// The path of the list itself.
    pub path: PathBuf,
}

/// The directory against which the relative paths in a [`FileList`] are resolved.
#[derive(Clone, Copy, Debug)]
pub enum FileListKind {
    /// The directory of the list, as with Verilator's `-F`.
    RelativeToList,
    /// The base directory of the design, as with Verilator's `-f`.
    RelativeToBase,
}

/// An entry of a bench file's `waivers`, which accepts the errors of one rule in some files.
#[derive(Clone, Debug, PartialEq, Hash, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct BenchWaiver {
    /// The name of the rule, such as `SELRANGE`.
    pub rule: String,
    /// The path of a file, or its last components. `*` matches any text.
    pub file: String,
    /// Text that the first line of the error must contain, such as the name of a signal.
    pub message: Option<String>,
    /// The justification, which reports show.
    pub reason: String,
}
