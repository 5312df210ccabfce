//! Inspects, lists and numbers paths.

use std::fs;
use std::path::{Component, Path, PathBuf};

use dotcheck_core::error::{IoResultExt, Result};

/// Returns `path` for index 0, `stem-2.extension` for index 1, and so on.
pub(crate) fn get_numbered_path(path: &Path, index: usize) -> PathBuf {
    if index == 0 {
        return path.into();
    }
    append_number_to_stem(path, index + 1)
}

/// Converts the path `stem.extension` to `stem-<number>.extension`.
pub(crate) fn append_number_to_stem(path: &Path, number: usize) -> PathBuf {
    let mut name = path.file_stem().unwrap_or_default().to_owned();
    name.push(format!("-{number}"));
    path.with_file_name(name)
        .with_added_extension(path.extension().unwrap_or_default())
}

/// Returns whether anything exists at `path`. A symbolic link counts even if its target is missing.
pub(super) fn is_occupied(path: &Path) -> bool {
    path.symlink_metadata().is_ok()
}

/// Returns whether `name` stays inside any directory that it is joined to.
pub(super) fn is_contained(name: &Path) -> bool {
    name.components()
        .all(|component| matches!(component, Component::Normal(_)))
}

/// Returns the sorted paths of the entries of `directory`, or none if it is not a directory.
pub(crate) fn list_directory(directory: &Path) -> Result<Vec<PathBuf>> {
    let mut paths = Vec::new();
    if directory.is_dir() {
        for entry in fs::read_dir(directory).with_path(directory)? {
            paths.push(entry.with_path(directory)?.path());
        }
    }
    paths.sort();
    Ok(paths)
}
