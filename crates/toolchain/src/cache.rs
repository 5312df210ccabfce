//! The build cache, which stores the output directory of each build under a digest of its inputs.
//!
//! The files that a build reads are known only after it has run, so the cache has two levels:
//!
//! ```plain
//! KIND-KEY/            the key directory, for one cache key: tool versions, flags and file names
//!     lock             serializes the builds of this key, across threads and processes
//!     manifest         the inputs of the most recent build of this key
//!     DIGEST/          an artifact directory, named for the paths and states of a build's inputs
//! ```

use std::fs::{self, File};
use std::hash::{BuildHasher, Hash, RandomState};
use std::io;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use dotcheck_core::error::{Error, IoResultExt, Result};

use crate::digest::{DIGEST_LENGTH, compute_digest};
use crate::directories::get_cache_directory;
use crate::manifest::Manifest;

/// An entry that has not been used for this long is deleted after the next build.
const MAX_UNUSED_AGE: Duration = Duration::from_secs(30 * 24 * 3600);
/// A build is repeated if its sources change while it runs, up to this number of attempts.
const MAX_ATTEMPT_COUNT: usize = 3;
/// The name of the manifest, in both a key directory and an artifact directory.
const MANIFEST_FILE: &str = "manifest";
const LOCK_FILE: &str = "lock";

/// A build cache in one directory, which any number of threads and processes may share.
#[derive(Clone, Debug)]
pub struct Cache {
    root: PathBuf,
}

impl Cache {
    /// Opens the cache in the directory `root`, which need not exist yet.
    pub fn new(root: &Path) -> Result<Self> {
        Ok(Self {
            root: std::path::absolute(root).with_path(root)?,
        })
    }

    /// Opens the cache in `DOTCHECK_CACHE`, or by default in the user's cache directory.
    pub fn from_environment() -> Result<Self> {
        Self::new(&get_cache_directory())
    }

    /// Returns the artifact directory for `cache_key`, and calls `build` if it is not up to date.
    ///
    /// `build` fills the directory that it is given. It returns the files that it read, or would
    /// have read had they existed, as absolute paths in an order that does not depend on their
    /// directory. It may add further inputs with [`declare_inputs`](crate::declare_inputs).
    pub fn get_or_build(
        &self,
        kind: &str,
        cache_key: impl Hash,
        build: impl Fn(&Path) -> Result<Vec<PathBuf>>,
    ) -> Result<PathBuf> {
        let key_directory = self
            .root
            .join(format!("{kind}-{}", compute_digest(cache_key)));
        fs::create_dir_all(&key_directory).with_path(&key_directory)?;
        let lock = File::create(key_directory.join(LOCK_FILE)).with_path(&key_directory)?;
        lock.lock().with_path(&key_directory)?;
        let artifact_directory = match find_current_artifact(&key_directory) {
            Some(directory) => Ok(directory),
            None => build_artifact(&key_directory, build)
                .inspect(|_| self.evict_unused_entries(&key_directory)),
        };
        // A worker process that was forked while the lock was held may have a copy of its
        // descriptor, so closing the file would not release the lock.
        lock.unlock().with_path(&key_directory)?;
        artifact_directory
    }

    /// Computes a digest of the names and contents of the sources that an artifact was built from.
    ///
    /// The digest depends neither on the sources' directory nor on the files of the operating
    /// system, so the shards of a regression can compare it across machines.
    pub fn compute_sources_digest(artifact_directory: &Path) -> String {
        match Manifest::read_file(&artifact_directory.join(MANIFEST_FILE)) {
            Ok(manifest) => manifest.compute_sources_digest(),
            Err(_) => create_unique_digest(),
        }
    }

    /// Computes a digest of an artifact's cache key and all its inputs, with their full paths.
    ///
    /// If the inputs could not be tracked, every call returns a different digest.
    pub fn compute_build_key(artifact_directory: &Path) -> String {
        let manifest = Manifest::read_file(&artifact_directory.join(MANIFEST_FILE));
        if !manifest.is_ok_and(|manifest| manifest.is_tracked()) {
            return create_unique_digest();
        }
        let key_directory_name = artifact_directory.parent().and_then(Path::file_name);
        compute_digest((key_directory_name, artifact_directory.file_name()))
    }

    /// Deletes expired key directories, and expired artifacts in `key_directory`. Errors are
    /// ignored, because a failed cleanup is no reason to fail a build.
    fn evict_unused_entries(&self, key_directory: &Path) {
        let is_cache_entry = |path: &Path| {
            let name = path.file_name().unwrap_or_default().to_string_lossy();
            let digest = name.rsplit('-').next().unwrap_or_default();
            digest.len() == DIGEST_LENGTH
                && (path.starts_with(key_directory) || path.join(LOCK_FILE).exists())
        };
        for directory in [&self.root, key_directory] {
            let Ok(entries) = fs::read_dir(directory) else {
                continue;
            };
            for path in entries.flatten().map(|entry| entry.path()) {
                if is_cache_entry(&path) && is_expired(&path) {
                    fs::remove_dir_all(path).ok();
                }
            }
        }
    }
}

/// Returns the artifact that was built from the current state of the inputs, if there is one.
fn find_current_artifact(key_directory: &Path) -> Option<PathBuf> {
    let mut manifest = Manifest::read_file(&key_directory.join(MANIFEST_FILE)).ok()?;
    manifest.refresh_states();
    manifest.register_sources();
    let artifact_directory = key_directory.join(manifest.compute_artifact_digest());
    if !manifest.is_tracked() || !artifact_directory.is_dir() {
        return None;
    }
    mark_as_used(key_directory);
    mark_as_used(&artifact_directory);
    Some(artifact_directory)
}

/// Runs `build` in a temporary directory, which becomes the artifact if no input changed meanwhile.
fn build_artifact(
    key_directory: &Path,
    build: impl Fn(&Path) -> Result<Vec<PathBuf>>,
) -> Result<PathBuf> {
    let mut changed_file = PathBuf::new();
    for _ in 0..MAX_ATTEMPT_COUNT {
        let temporary_directory = tempfile::tempdir_in(key_directory).with_path(key_directory)?;
        let output_directory = temporary_directory.path();
        // `start_time` and `end_time` come from the clock of the file system, which may differ from
        // this machine's.
        let start_time = read_modification_time(output_directory).with_path(output_directory)?;
        let manifest =
            Manifest::from_build(build(output_directory)?, output_directory, start_time)?;
        let manifest_path = output_directory.join(MANIFEST_FILE);
        fs::write(&manifest_path, manifest.to_bytes()).with_path(&manifest_path)?;
        let end_time = read_modification_time(&manifest_path).with_path(&manifest_path)?;
        if let Some(path) = manifest.find_changed_file(start_time, end_time) {
            changed_file = path.into();
            continue;
        }

        manifest.register_sources();
        // The copy need not be atomic. Every artifact is named for a complete manifest, so a
        // truncated manifest matches no artifact.
        fs::copy(&manifest_path, key_directory.join(MANIFEST_FILE)).with_path(key_directory)?;
        let artifact_directory = key_directory.join(manifest.compute_artifact_digest());
        if !artifact_directory.is_dir() {
            fs::rename(temporary_directory.keep(), &artifact_directory)
                .with_path(&artifact_directory)?;
        }
        mark_as_used(key_directory);
        mark_as_used(&artifact_directory);
        return Ok(artifact_directory);
    }
    Err(Error::Tool(format!(
        "the sources changed during each of {MAX_ATTEMPT_COUNT} attempts to build them; the last \
         file that changed is {}",
        changed_file.display()
    )))
}

/// Returns a random digest, which equals no other.
fn create_unique_digest() -> String {
    compute_digest(RandomState::new().hash_one(SystemTime::now()))
}

fn read_modification_time(path: &Path) -> io::Result<SystemTime> {
    fs::metadata(path)?.modified()
}

/// Sets the modification time of `directory` to now. `is_expired` reads it as the time of last use.
fn mark_as_used(directory: &Path) {
    File::open(directory)
        .and_then(|file| file.set_modified(SystemTime::now()))
        .ok();
}

fn is_expired(directory: &Path) -> bool {
    let Ok(last_use_time) = read_modification_time(directory) else {
        return false;
    };
    last_use_time
        .elapsed()
        .is_ok_and(|age| age > MAX_UNUSED_AGE)
}

#[cfg(test)]
mod tests {
    use std::sync::atomic::{AtomicUsize, Ordering};

    use super::*;
    use crate::manifest::{BuildInput, declare_inputs};

    /// Writes a file with a modification time far in the past.
    fn write_old_file(path: &Path, text: &str) {
        fs::write(path, text).unwrap();
        File::open(path)
            .unwrap()
            .set_modified(SystemTime::UNIX_EPOCH)
            .unwrap();
    }

    #[test]
    fn concurrent_requests_build_each_content_once() {
        let directory = tempfile::tempdir().unwrap();
        let cache = Cache::new(directory.path()).unwrap();
        let source = directory.path().join("source");
        let build_count = AtomicUsize::new(0);
        let copy_source = |output_directory: &Path| {
            build_count.fetch_add(1, Ordering::Relaxed);
            fs::copy(&source, output_directory.join("copy")).unwrap();
            Ok(vec![source.clone()])
        };
        let read_cached_copy = || {
            let artifact_directory = cache.get_or_build("copy", 0, copy_source).unwrap();
            fs::read_to_string(artifact_directory.join("copy")).unwrap()
        };
        for (text, expected_build_count) in [("one", 1), ("two", 2), ("one", 2)] {
            write_old_file(&source, text);
            std::thread::scope(|scope| {
                for _ in 0..4 {
                    scope.spawn(|| assert_eq!(read_cached_copy(), text));
                }
            });
            assert_eq!(build_count.load(Ordering::Relaxed), expected_build_count);
        }
    }

    #[test]
    fn edit_during_build_causes_rebuild() {
        let directory = tempfile::tempdir().unwrap();
        let cache = Cache::new(directory.path()).unwrap();
        let source = directory.path().join("source");
        write_old_file(&source, "old");
        let copy_then_edit = |output_directory: &Path| {
            fs::copy(&source, output_directory.join("copy")).unwrap();
            if fs::read_to_string(&source).unwrap() == "old" {
                // File timestamps have a coarse resolution. The delay gives the edit a later
                // timestamp than the start of the build, as a real tool's startup time would.
                std::thread::sleep(Duration::from_millis(50));
                fs::write(&source, "new").unwrap();
            }
            Ok(vec![source.clone()])
        };
        let artifact_directory = cache.get_or_build("copy", 0, copy_then_edit).unwrap();
        assert_eq!(
            fs::read_to_string(artifact_directory.join("copy")).unwrap(),
            "new"
        );
    }

    #[test]
    fn sources_digest_depends_on_names_and_contents_but_not_on_checkout() {
        let root = tempfile::tempdir().unwrap();
        let cache = Cache::new(&root.path().join("cache")).unwrap();
        let build_checkout = |checkout_name: &str, texts: [&str; 3]| {
            let directory = root.path().join(checkout_name);
            fs::create_dir_all(directory.join("sub")).unwrap();
            let files = ["x.h", "sub/x.h", "y.h"].map(|name| directory.join(name));
            for (file, text) in files.iter().zip(texts) {
                write_old_file(file, text);
            }
            cache
                .get_or_build("test", &directory, |_| Ok(files.to_vec()))
                .unwrap()
        };
        let original = build_checkout("a", ["1", "2", "3"]);
        let expected = Cache::compute_sources_digest(&original);
        let copy = build_checkout("z", ["1", "2", "3"]);
        assert_eq!(Cache::compute_sources_digest(&copy), expected);
        assert_ne!(
            Cache::compute_build_key(&copy),
            Cache::compute_build_key(&original)
        );
        for swapped_texts in [["2", "1", "3"], ["3", "2", "1"]] {
            let swapped = build_checkout("a", swapped_texts);
            assert_ne!(Cache::compute_sources_digest(&swapped), expected);
        }
        // The digest describes the artifact, even though its sources have changed since.
        assert_eq!(Cache::compute_sources_digest(&original), expected);
    }

    #[test]
    fn untracked_artifact_is_rebuilt_and_has_unique_build_key() {
        let root = tempfile::tempdir().unwrap();
        let cache = Cache::new(root.path()).unwrap();
        let build_untracked = |text: &str| {
            let write_output = |output_directory: &Path| {
                let output = output_directory.join("output");
                fs::write(&output, text).unwrap();
                declare_inputs(output_directory, [BuildInput::Untracked { output }])?;
                Ok(Vec::new())
            };
            cache.get_or_build("test", 0, write_output).unwrap()
        };
        let first = build_untracked("one");
        let second = build_untracked("two");
        assert_eq!(fs::read_to_string(second.join("output")).unwrap(), "two");
        assert_ne!(
            Cache::compute_sources_digest(&first),
            Cache::compute_sources_digest(&second)
        );
        assert_ne!(
            Cache::compute_build_key(&first),
            Cache::compute_build_key(&first)
        );
    }
}
