//! Records which files this process has read, so that no output replaces one of them.

use std::collections::BTreeSet;
use std::fs::File;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};

use crate::error::{IoResultExt, Result, bail};

/// The canonical paths of all inputs. The set is global because an input can name further inputs,
/// as a bench file names a unit file, and the code that writes an output never sees those names.
static INPUT_PATHS: Mutex<BTreeSet<PathBuf>> = Mutex::new(BTreeSet::new());

/// Records that `path` is an input. It is ignored unless it is an existing regular file.
pub fn register_input(path: &Path) {
    if let Ok(canonical_path) = path.canonicalize()
        && canonical_path.is_file()
    {
        INPUT_PATHS
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
            .insert(canonical_path);
    }
}

/// Opens `path` for reading, and records that it is an input.
pub fn open_input(path: &Path) -> Result<File> {
    register_input(path);
    File::open(path).with_path(path)
}

/// Returns whether `path`, or the file that it links to, has been recorded as an input.
pub fn is_input(path: &Path) -> bool {
    path.canonicalize().is_ok_and(|canonical_path| {
        INPUT_PATHS
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
            .contains(&canonical_path)
    })
}

/// Rejects an output `path` that is also an input. Call it after the inputs have been opened.
pub fn check_is_not_input(path: &Path) -> Result<()> {
    if is_input(path) {
        bail!(
            "{}: this output would replace an input of the same command; name another output",
            path.display()
        );
    }
    Ok(())
}
