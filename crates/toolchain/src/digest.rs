//! Computes BLAKE3 digests of values, files and environment variables.

use std::ffi::OsStr;
use std::fs::{self, File};
use std::hash::{Hash, Hasher};
use std::io::{self, ErrorKind};
use std::path::Path;

/// The length of a digest in hexadecimal digits.
pub(crate) const DIGEST_LENGTH: usize = 32;
/// The state of a file that does not exist, or of an environment variable that is not set.
pub(crate) const ABSENT: &str = "absent";

/// Adapts BLAKE3 to [`Hasher`], so that any value that implements [`Hash`] has a digest.
struct Blake3Hasher(blake3::Hasher);

impl Hasher for Blake3Hasher {
    fn write(&mut self, bytes: &[u8]) {
        self.0.update(bytes);
    }

    fn finish(&self) -> u64 {
        unreachable!("only the full digest is used")
    }
}

fn format_digest(hasher: &blake3::Hasher) -> String {
    hasher.finalize().to_hex()[..DIGEST_LENGTH].into()
}

/// Returns the digest of `value` in hexadecimal.
pub fn compute_digest(value: impl Hash) -> String {
    let mut hasher = Blake3Hasher(blake3::Hasher::new());
    value.hash(&mut hasher);
    format_digest(&hasher.0)
}

/// Returns the digest of the contents of a regular file, following symbolic links.
///
/// For any other `path`, the state is `absent`, `directory`, `special` or `unreadable`.
pub fn read_file_state(path: &Path) -> String {
    try_read_file_state(path).unwrap_or_else(|error| match error.kind() {
        ErrorKind::NotFound | ErrorKind::NotADirectory => ABSENT.into(),
        _ => "unreadable".into(),
    })
}

fn try_read_file_state(path: &Path) -> io::Result<String> {
    let metadata = fs::metadata(path)?;
    if metadata.is_dir() {
        return Ok("directory".into());
    }
    // Reading a pipe or a device could block, or consume another reader's data.
    if !metadata.is_file() {
        return Ok("special".into());
    }
    let mut hasher = blake3::Hasher::new();
    hasher.update_reader(File::open(path)?)?;
    Ok(format_digest(&hasher))
}

/// Returns the digest of an environment variable's value, or `absent` if it is not set. The value
/// itself is never stored, because it may be a secret.
pub fn read_variable_state(name: impl AsRef<OsStr>) -> String {
    std::env::var_os(name).map_or(ABSENT.into(), compute_digest)
}
