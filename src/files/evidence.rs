//! Stores permanent copies of a failure's files, which the printed command that reproduces the
//! failure refers to.
//!
//! dotcheck never replaces or deletes anything under `evidence/`, so the command still works after
//! later runs have used the same output directory.

use std::fs;
use std::path::{Path, PathBuf};

use dotcheck_core::error::{IoResultExt, Result};
use dotcheck_core::files::write_atomically;

use super::file_record::digest_bytes;
use super::output_directory::OutputDirectory;
use super::paths::{get_numbered_path, is_occupied};

const EVIDENCE_DIRECTORY: &str = "evidence";
const DIGEST_DIGIT_COUNT: usize = 12;

impl OutputDirectory {
    /// Stores a failure's vector file as `evidence/DIGEST/<file_name>`, and returns that path.
    ///
    /// `design` distinguishes designs that fail on the same vectors. The digest covers `design` and
    /// `contents`, so a recurring failure uses no additional disk space.
    pub fn store_evidence(
        &self,
        design: &str,
        file_name: &str,
        contents: &[u8],
    ) -> Result<PathBuf> {
        let digest = digest_bytes(&[design.as_bytes(), contents].concat());
        let first_directory = self
            .get_path()
            .join(EVIDENCE_DIRECTORY)
            .join(&digest[..DIGEST_DIGIT_COUNT]);
        // If the user has edited the stored copy, it is preserved, and a new directory is used.
        let is_usable = |path: &PathBuf| {
            !is_occupied(path) || fs::read(path).is_ok_and(|stored| stored == contents)
        };
        let path = (0..)
            .map(|index| get_numbered_path(&first_directory, index).join(file_name))
            .find(is_usable)
            .expect("the index range is unbounded");
        self.attach_evidence(&path, file_name, contents)?;
        Ok(path)
    }

    /// Adds a file, such as a waveform, beside the `vector_file` that [`Self::store_evidence`]
    /// returned. An existing file named `file_name` is not changed.
    pub fn attach_evidence(
        &self,
        vector_file: &Path,
        file_name: &str,
        contents: &[u8],
    ) -> Result<()> {
        let directory = vector_file
            .parent()
            .expect("the vector file is in a directory");
        let path = directory.join(file_name);
        if is_occupied(&path) {
            return Ok(());
        }
        fs::create_dir_all(directory).with_path(directory)?;
        write_atomically(&path, contents)
    }
}
