//! Locates dotcheck's per-user directories, following the XDG base directory specification.

use std::env;
use std::path::PathBuf;

/// Returns the value of an environment variable as a path. An empty value counts as unset.
fn read_path_variable(name: &str) -> Option<PathBuf> {
    env::var_os(name)
        .filter(|value| !value.is_empty())
        .map(PathBuf::from)
}

/// Returns the `dotcheck` subdirectory of an XDG base directory. `default_base` is relative to the
/// home directory, and applies if `xdg_variable` is unset.
fn get_xdg_directory(xdg_variable: &str, default_base: &str) -> PathBuf {
    let base = read_path_variable(xdg_variable)
        .unwrap_or_else(|| env::home_dir().unwrap_or_default().join(default_base));
    base.join("dotcheck")
}

/// Returns the root directory of the user's build cache.
pub(crate) fn get_cache_directory() -> PathBuf {
    read_path_variable("DOTCHECK_CACHE")
        .unwrap_or_else(|| get_xdg_directory("XDG_CACHE_HOME", ".cache"))
}

/// Returns the directory below which `make tools` installs programs.
pub(crate) fn get_data_directory() -> PathBuf {
    read_path_variable("DOTCHECK_HOME")
        .unwrap_or_else(|| get_xdg_directory("XDG_DATA_HOME", ".local/share"))
}
