//! Files whose names dotcheck derives from an output that the user named, such as `D-2.csv`.

use std::path::{Path, PathBuf};

use dotcheck_core::error::Result;
use dotcheck_core::files::get_parent_directory;

use super::file_record::{FileGroup, FileRecord, digest_file};
use super::journal::Journal;

/// A path that may be written, because no file exists there or an earlier command wrote the file.
pub(crate) struct DerivedFile {
    path: PathBuf,
    group: FileGroup,
    /// The digest of the file that existed when the path was reserved.
    old_digest: Option<String>,
}

impl DerivedFile {
    /// Reserves `path`. Returns an error if it is an input, or if it holds a file that dotcheck did
    /// not write for `group`.
    pub fn reserve_path(path: &Path, group: FileGroup) -> Result<Self> {
        let journal = Journal::read_from_directory(get_parent_directory(path))?;
        journal.check_is_replaceable(&group, get_file_name(path))?;
        Ok(Self {
            path: path.into(),
            group,
            old_digest: digest_file(path),
        })
    }

    /// Adds the file to its directory's journal (the list of files that dotcheck wrote), if it was
    /// written after the reservation.
    pub fn record_in_journal(self) -> Result<()> {
        let new_digest = digest_file(&self.path);
        let Some(digest) = new_digest.filter(|digest| Some(digest) != self.old_digest.as_ref())
        else {
            return Ok(());
        };
        let name = get_file_name(&self.path).into();
        let mut journal = Journal::read_from_directory(get_parent_directory(&self.path))?;
        journal.append_record(FileRecord {
            group: self.group,
            name,
            digest,
        })
    }
}

fn get_file_name(path: &Path) -> &Path {
    Path::new(path.file_name().unwrap_or_default())
}
