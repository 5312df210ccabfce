//! One record of a directory's journal, which lists the files that dotcheck wrote there.

use std::fs::{self, File};
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

/// The files that one kind of command writes. A command archives or deletes only the groups that it
/// writes, so several kinds of command can share one directory.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum FileGroup {
    /// The summary and the reports of `run`, `replay`, `regress` and `merge`.
    Reports,
    /// The files from which a regression resumes, and which `merge` reads.
    Jobs,
    Stats,
    Explore,
    Mutate,
    Probe,
    /// The arrays of `compare --curate`.
    Curate,
    /// The table and the plot of the study with this name.
    Study(String),
    /// Numbered files beside an output that the user named. A later command may replace them, but
    /// never archives or deletes them.
    Derived,
}

/// States that dotcheck wrote a file with a certain content.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(super) struct FileRecord {
    pub group: FileGroup,
    /// The file's path, relative to the journal's directory.
    pub name: PathBuf,
    /// The BLAKE3 digest of the file's content, in hex.
    pub digest: String,
}

pub(super) fn digest_bytes(contents: &[u8]) -> String {
    blake3::hash(contents).to_string()
}

/// Returns the digest of the file at `path`, or `None` if it is not a readable regular file.
/// Symbolic links are excluded, because dotcheck never creates one.
pub(super) fn digest_file(path: &Path) -> Option<String> {
    path.symlink_metadata().ok().filter(fs::Metadata::is_file)?;
    let file = File::open(path).ok()?;
    Some(
        blake3::Hasher::new()
            .update_reader(file)
            .ok()?
            .finalize()
            .to_string(),
    )
}
