//! Lists the source files of a directory in a reproducible order.

use std::path::{Path, PathBuf};

use crate::error::{IoResultExt, Result};

/// Returns the sorted names of the entries of `directory` that have `extension`, which is given
/// without a dot. The names are relative to `directory`.
///
/// Hidden files are skipped, because editors leave lock files such as `.#dot.cpp` beside sources.
pub fn list_file_names(directory: &Path, extension: &str) -> Result<Vec<PathBuf>> {
    let mut file_names = Vec::new();
    for entry in std::fs::read_dir(directory).with_path(directory)? {
        let file_name = PathBuf::from(entry.with_path(directory)?.file_name());
        let is_hidden = file_name.as_os_str().as_encoded_bytes().starts_with(b".");
        if !is_hidden
            && file_name
                .extension()
                .is_some_and(|actual| actual == extension)
        {
            file_names.push(file_name);
        }
    }
    file_names.sort();
    Ok(file_names)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn listing_is_sorted_and_skips_hidden_files_and_other_extensions() {
        let directory = tempfile::tempdir().unwrap();
        for name in ["b.sv", ".#a.sv", "c.svh", "a.sv", "sv", "d.sv"] {
            std::fs::write(directory.path().join(name), "").unwrap();
        }
        let file_names = list_file_names(directory.path(), "sv").unwrap();
        assert_eq!(file_names, ["a.sv", "b.sv", "d.sv"].map(PathBuf::from));
    }
}
