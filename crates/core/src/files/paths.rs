//! Path manipulation that several crates share.

use std::path::Path;

/// Returns the directory that contains `path`, which is `.` if `path` is only a file name.
pub fn get_parent_directory(path: &Path) -> &Path {
    path.parent()
        .filter(|parent| !parent.as_os_str().is_empty())
        .unwrap_or(Path::new("."))
}
