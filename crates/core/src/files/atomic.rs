//! Writes a file atomically: a reader sees either the old content or all of the new content.

use std::fs::{self, File, Permissions};
use std::io::{self, BufWriter, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use tempfile::{PathPersistError, TempPath};

use super::paths::get_parent_directory;
use crate::error::{IoResultExt, Result};

/// Linux follows at most this many symbolic links in one path.
const MAX_LINK_COUNT: usize = 40;
const BUFFER_BYTES: usize = 1 << 16;

/// A file that appears at its destination only when [`AtomicFile::commit`] succeeds.
///
/// A symbolic link is followed, and a replaced file keeps its permissions. A device, a pipe or an
/// open descriptor such as `/dev/stdout` cannot be replaced, so it is written directly.
pub struct AtomicFile {
    writer: BufWriter<File>,
    /// The file that is renamed to `destination`, or `None` if `destination` is written directly.
    temporary_path: Option<TempPath>,
    destination: PathBuf,
}

impl AtomicFile {
    /// Creates a temporary file that will replace `path`.
    pub fn create(path: &Path) -> Result<Self> {
        Self::open_destination(path).with_path(path)
    }

    fn open_destination(path: &Path) -> io::Result<Self> {
        let Some(destination) = resolve_replaceable_path(path)? else {
            let writer = BufWriter::with_capacity(BUFFER_BYTES, File::create(path)?);
            return Ok(Self {
                writer,
                temporary_path: None,
                destination: path.into(),
            });
        };
        let old_permissions = fs::metadata(&destination)
            .ok()
            .map(|file| file.permissions());
        if old_permissions.as_ref().is_some_and(Permissions::readonly) {
            return Err(io::Error::new(
                io::ErrorKind::PermissionDenied,
                "the file is read-only",
            ));
        }
        // `File::create` also requests the mode 0o666, which the umask then restricts.
        let (file, temporary_path) = tempfile::Builder::new()
            .prefix(".dotcheck-")
            .suffix(".part")
            .permissions(Permissions::from_mode(0o666))
            .tempfile_in(get_parent_directory(&destination))?
            .into_parts();
        if let Some(permissions) = old_permissions {
            file.set_permissions(permissions)?;
        }
        let writer = BufWriter::with_capacity(BUFFER_BYTES, file);
        Ok(Self {
            writer,
            temporary_path: Some(temporary_path),
            destination,
        })
    }

    /// Renames the file to its destination. Without this call, the destination is not changed.
    pub fn commit(self) -> Result<()> {
        self.commit_with(|temporary_path, destination| temporary_path.persist(destination))
    }

    /// Flushes the file, and moves it to its destination with `rename`.
    fn commit_with(
        mut self,
        rename: fn(TempPath, &Path) -> Result<(), PathPersistError>,
    ) -> Result<()> {
        self.writer.flush().with_path(&self.destination)?;
        let Some(temporary_path) = self.temporary_path else {
            return Ok(());
        };
        // A network file system may report a full disk only here.
        self.writer
            .get_ref()
            .sync_data()
            .with_path(&self.destination)?;
        rename(temporary_path, &self.destination).with_path(&self.destination)
    }
}

impl Write for AtomicFile {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.writer.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.writer.flush()
    }
}

/// Writes `contents` to `path` through an [`AtomicFile`].
pub fn write_atomically(path: &Path, contents: impl AsRef<[u8]>) -> Result<()> {
    let mut file = AtomicFile::create(path)?;
    file.write_all(contents.as_ref()).with_path(path)?;
    file.commit()
}

/// Writes `contents` as [`write_atomically`] does, but never replaces a file. If `path` exists at
/// the time of the rename, the error has the kind [`io::ErrorKind::AlreadyExists`].
pub fn create_atomically(path: &Path, contents: impl AsRef<[u8]>) -> Result<()> {
    let mut file = AtomicFile::create(path)?;
    file.write_all(contents.as_ref()).with_path(path)?;
    file.commit_with(|temporary_path, destination| temporary_path.persist_noclobber(destination))
}

/// Follows symbolic links to the regular file that `path` names, which need not exist yet.
/// Returns `None` for anything that a rename must not replace.
fn resolve_replaceable_path(path: &Path) -> io::Result<Option<PathBuf>> {
    if fs::metadata(path).is_ok_and(|metadata| !metadata.is_file()) {
        return Ok(None);
    }
    let mut resolved = path.to_path_buf();
    for _ in 0..MAX_LINK_COUNT {
        let Ok(link_target) = fs::read_link(&resolved) else {
            return Ok(Some(resolved));
        };
        let directory = get_parent_directory(&resolved).canonicalize()?;
        // A link under /proc refers to a file descriptor that another process holds open.
        if directory.starts_with("/proc") {
            return Ok(None);
        }
        resolved = directory.join(link_target);
    }
    Err(io::Error::other("too many levels of symbolic links"))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::error::Error;

    #[test]
    fn create_atomically_keeps_existing_file() {
        let directory = tempfile::tempdir().unwrap();
        let path = directory.path().join("bench.toml");
        create_atomically(&path, "first").unwrap();
        let error = create_atomically(&path, "second").unwrap_err();
        assert!(
            matches!(error, Error::File { source, .. } if source.kind() == io::ErrorKind::AlreadyExists)
        );
        assert_eq!(fs::read_to_string(&path).unwrap(), "first");
        assert_eq!(fs::read_dir(directory.path()).unwrap().count(), 1);
    }
}
