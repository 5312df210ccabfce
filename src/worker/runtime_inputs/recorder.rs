//! The worker's side of recording: turns the accesses of its models into observations.

#![expect(unsafe_code, reason = "callbacks from harness/interpose.cpp")]

use std::collections::BTreeSet;
use std::ffi::{c_char, c_int};
use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};

use nix::libc;
use nix::sys::resource::{UsageWho, getrusage};
use nix::sys::wait::{Id, WaitPidFlag, waitid};

use super::link_map::{LinkMap, borrow_path, read_link_map};
use super::observation::{InputKind, Observation, RuntimeInputs};
use super::recording::is_recording;
use dotcheck_toolchain::is_system_file;

/// These variables and files determine, with each library's run path, which files the loader maps.
const LOADER_VARIABLES: [&str; 3] = ["LD_LIBRARY_PATH", "LD_PRELOAD", "LD_AUDIT"];
const LOADER_FILES: [&str; 2] = ["/etc/ld.so.cache", "/etc/ld.so.preload"];
/// Accesses under these paths are not recorded, because the files describe the process or the
/// machine, or have constant contents.
const IGNORED_PATHS: [&str; 4] = ["/proc", "/sys", "/dev/null", "/dev/zero"];
/// No file can exist below this path, so it serves as the location of a library that was not found.
const IMPOSSIBLE_DIRECTORY: &str = "/dev/null";
/// The maximum number of inputs that one worker records. Any further input marks the recording as
/// incomplete.
const MAX_INPUT_COUNT: usize = 10_000;

/// Mirrors `Access` in `harness/interpose.cpp`.
#[repr(C)]
#[derive(Clone, Copy)]
#[expect(dead_code, reason = "C++ constructs the variants")]
enum Access {
    Read,
    Overwrite,
    List,
    Variable,
    Load,
    Unload,
    Untracked,
    ReadLink,
    Resolve,
}

unsafe extern "C" {
    safe fn dotcheck_set_observer(
        observer: unsafe extern "C" fn(Access, c_int, *const c_char),
    ) -> bool;
}

#[derive(Default)]
struct Recorder {
    /// The observations that have not been sent to the supervisor yet.
    pending: RuntimeInputs,
    /// The inputs that have been observed. The recorder reads the state of each once, however often
    /// a model opens it.
    observed: BTreeSet<(InputKind, PathBuf)>,
    /// The files that a model read, with their versions. At the end of a job, the state of each
    /// file whose version has changed is recorded again.
    watched_files: Vec<WatchedFile>,
    /// Files that are not inputs: cached build outputs, and files that a model wrote itself.
    excluded_files: BTreeSet<PathBuf>,
    /// The names without a directory that were given to `dlopen`.
    requested_libraries: BTreeSet<PathBuf>,
    /// The libraries that dotcheck had loaded before any model.
    initial_libraries: BTreeSet<PathBuf>,
    /// The loader's state when it was last recorded.
    link_map: LinkMap,
    has_loaded_library: bool,
}

struct WatchedFile {
    path: PathBuf,
    portable_name: PathBuf,
    version: Option<FileVersion>,
}

/// Identifies one version of a file by its inode and the time of its last change.
#[derive(Clone, Copy, PartialEq)]
struct FileVersion {
    inode: u64,
    change_seconds: i64,
    change_nanoseconds: i64,
}

/// This mutex is locked only in a worker, so no fork copies it in a locked state.
static RECORDER: Mutex<Option<Recorder>> = Mutex::new(None);

fn with_recorder<T>(action: impl FnOnce(&mut Recorder) -> T) -> Option<T> {
    let mut recorder = RECORDER.lock().unwrap_or_else(PoisonError::into_inner);
    IS_RECORDER_ACTIVE.set(true);
    let output = recorder.as_mut().map(action);
    IS_RECORDER_ACTIVE.set(false);
    output
}

thread_local! {
    /// The recorder reads files too, and must not observe itself.
    static IS_RECORDER_ACTIVE: std::cell::Cell<bool> = const { std::cell::Cell::new(false) };
}

/// Receives each access from `harness/interpose.cpp`.
unsafe extern "C" fn observe_access(access: Access, directory: c_int, name: *const c_char) {
    if !IS_RECORDER_ACTIVE.get() {
        // SAFETY: `name` is the string argument of the intercepted C library function.
        let name = unsafe { borrow_path(name) };
        with_recorder(|recorder| recorder.record_access(access, directory, name));
    }
}

/// Returns the absolute path of `name`, which is relative to the descriptor `directory`.
fn resolve_path(directory: c_int, name: &Path) -> PathBuf {
    if name.is_absolute() {
        return name.into();
    }
    let base = match directory {
        libc::AT_FDCWD => std::env::current_dir(),
        _ => fs::read_link(format!("/proc/self/fd/{directory}")),
    };
    base.unwrap_or_default().join(name)
}

fn get_file_name(path: &Path) -> &Path {
    path.file_name().map_or(path, Path::new)
}

fn read_file_version(path: &Path) -> Option<FileVersion> {
    let metadata = fs::metadata(path).ok()?;
    Some(FileVersion {
        inode: metadata.ino(),
        change_seconds: metadata.ctime(),
        change_nanoseconds: metadata.ctime_nsec(),
    })
}

/// Whether this process has, or has had, a child process, whose inputs cannot be recorded.
fn has_started_process() -> bool {
    let flags = WaitPidFlag::WEXITED | WaitPidFlag::WNOHANG | WaitPidFlag::WNOWAIT;
    waitid(Id::All, flags).is_ok()
        || getrusage(UsageWho::RUSAGE_CHILDREN).is_ok_and(|usage| usage.max_rss() > 0)
}

impl Recorder {
    fn add_observation(&mut self, kind: InputKind, location: &Path, portable_name: Option<&Path>) {
        // A path that is not UTF-8 cannot be stored, so its state cannot be checked later.
        self.pending.is_incomplete |= location.to_str().is_none();
        self.pending.observations.insert(Observation {
            kind,
            location: location.to_string_lossy().into(),
            portable_name: portable_name.map(|name| name.to_string_lossy().into()),
            state: kind.read_state(location),
        });
    }

    /// Records an input unless it is excluded or already observed. Returns whether this is the
    /// first observation of the input.
    fn observe_once(
        &mut self,
        kind: InputKind,
        location: &Path,
        portable_name: Option<&Path>,
    ) -> bool {
        if self.observed.len() >= MAX_INPUT_COUNT {
            self.pending.is_incomplete = true;
            return false;
        }
        let is_new = !self.excluded_files.contains(location)
            && self.observed.insert((kind, location.into()));
        if is_new {
            self.add_observation(kind, location, portable_name);
        }
        is_new
    }

    fn record_path(&mut self, kind: InputKind, directory: c_int, name: &Path) {
        let path = resolve_path(directory, name);
        if name.as_os_str().is_empty()
            || IGNORED_PATHS
                .iter()
                .any(|ignored| path.starts_with(ignored))
        {
            return;
        }
        // An absolute path may differ between checkouts in all but its last component, so only that
        // component is used as its portable name.
        let portable_name = if name.is_absolute() {
            get_file_name(name)
        } else {
            name
        };
        // A canonical path contains the directory of the checkout, so shards need not agree on it.
        let compared_name = (kind != InputKind::CanonicalPath).then_some(portable_name);
        let version = read_file_version(&path);
        if self.observe_once(kind, &path, compared_name) && kind == InputKind::File {
            self.pending.is_incomplete |= path.exists() && !path.is_file() && !path.is_dir();
            self.watched_files.push(WatchedFile {
                path,
                portable_name: portable_name.into(),
                version,
            });
        }
    }

    fn record_access(&mut self, access: Access, directory: c_int, name: &Path) {
        match access {
            Access::Read => self.record_path(InputKind::File, directory, name),
            Access::List => self.record_path(InputKind::Listing, directory, name),
            Access::ReadLink => self.record_path(InputKind::Link, directory, name),
            Access::Resolve => {
                self.record_path(InputKind::Link, directory, name);
                self.record_path(InputKind::CanonicalPath, directory, name);
            }
            Access::Overwrite => _ = self.excluded_files.insert(resolve_path(directory, name)),
            Access::Variable => _ = self.observe_once(InputKind::Variable, name, Some(name)),
            Access::Load => {
                self.has_loaded_library = true;
                if name.as_os_str().as_bytes().contains(&b'/') {
                    self.record_path(InputKind::File, directory, name);
                } else if self.requested_libraries.insert(name.into()) {
                    // This makes the stored link map differ from the current one, so that
                    // `record_libraries` records the paths at which this name is searched for.
                    self.link_map.search_directories.clear();
                }
            }
            Access::Unload => self.record_libraries(),
            Access::Untracked => self.pending.is_incomplete = true,
        }
    }

    /// Records the libraries that are loaded, and every search path at which a new file would be
    /// loaded instead of one of them.
    fn record_libraries(&mut self) {
        let link_map = read_link_map();
        if !self.has_loaded_library || link_map == self.link_map {
            return;
        }
        let mut names = self.requested_libraries.clone();
        for library in &link_map.libraries {
            let name = get_file_name(library);
            let is_platform_library =
                is_system_file(library) && self.initial_libraries.contains(library);
            let path = resolve_path(libc::AT_FDCWD, library);
            let portable_name = (!is_platform_library).then_some(name);
            // `observe_once` is bypassed, because the path may already have been observed as a
            // search candidate, which has no portable name.
            if !self.link_map.libraries.contains(library) && !self.excluded_files.contains(&path) {
                self.add_observation(InputKind::File, &path, portable_name);
                self.observed.insert((InputKind::File, path));
            }
            names.insert(name.into());
        }
        self.record_search_candidates(&link_map, &names);
        self.record_missing_libraries(&link_map);
        for name in LOADER_VARIABLES {
            self.add_observation(InputKind::Variable, name.as_ref(), None);
        }
        for path in LOADER_FILES {
            self.observe_once(InputKind::File, path.as_ref(), None);
        }
        self.link_map = link_map;
    }

    /// Records each path at which the loader searches for one of the libraries in `names`.
    fn record_search_candidates(&mut self, link_map: &LinkMap, names: &BTreeSet<PathBuf>) {
        for directory in &link_map.search_directories {
            for name in names {
                let candidate = resolve_path(libc::AT_FDCWD, &directory.join(name));
                // A change to the system's directories is detected through the loader's cache.
                if !is_system_file(&candidate) {
                    self.observe_once(InputKind::File, &candidate, None);
                }
            }
        }
    }

    /// Records the requested libraries that were not found, so that a library that only some
    /// shards found is reported as a conflict.
    fn record_missing_libraries(&mut self, link_map: &LinkMap) {
        for name in std::mem::take(&mut self.requested_libraries) {
            if !link_map
                .libraries
                .iter()
                .any(|library| library.ends_with(&name))
            {
                let location = Path::new(IMPOSSIBLE_DIRECTORY).join(&name);
                self.add_observation(InputKind::File, &location, Some(&name));
            }
        }
    }

    /// Records the new state of each file that changed after it was first observed. A model may
    /// open a file many times, or read it slowly, so it may have read both versions.
    fn record_changed_files(&mut self) {
        let mut files = std::mem::take(&mut self.watched_files);
        for file in &mut files {
            let version = read_file_version(&file.path);
            if std::mem::replace(&mut file.version, version) != version {
                self.add_observation(InputKind::File, &file.path, Some(&file.portable_name));
            }
        }
        self.watched_files = files;
    }
}

/// Starts recording the accesses of a new worker.
pub(in crate::worker) fn start_recorder() {
    let mut recorder = Recorder {
        initial_libraries: read_link_map().libraries,
        ..Recorder::default()
    };
    recorder.pending.is_incomplete = !dotcheck_set_observer(observe_access);
    *RECORDER.lock().unwrap_or_else(PoisonError::into_inner) = Some(recorder);
}

/// Calls `load_library`, which loads the cached build output `library`, and records the libraries
/// that it depends on.
pub(in crate::worker) fn record_library_load<T>(
    library: &Path,
    load_library: impl FnOnce() -> T,
) -> T {
    if !is_recording() {
        return load_library();
    }
    with_recorder(|recorder| recorder.excluded_files.insert(library.into()));
    let output = load_library();
    with_recorder(Recorder::record_libraries);
    output
}

/// Returns the inputs that the models of this worker have read since the last call.
pub(in crate::worker) fn take_recorded_inputs() -> RuntimeInputs {
    let inputs = with_recorder(|recorder| {
        recorder.record_libraries();
        recorder.record_changed_files();
        recorder.pending.is_incomplete |= has_started_process();
        std::mem::take(&mut recorder.pending)
    });
    inputs.unwrap_or_else(RuntimeInputs::create_incomplete)
}
