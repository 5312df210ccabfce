//! The manifest of a cached build: its inputs, and the state that each of them had.

use std::collections::HashSet;
use std::ffi::{OsStr, OsString};
use std::fs::{self, File, Metadata};
use std::io::{self, Write};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use dotcheck_core::error::{IoResultExt, Result};
use dotcheck_core::files::register_input;

use crate::digest::{ABSENT, DIGEST_LENGTH, compute_digest, read_file_state, read_variable_state};

/// The file in a build's output directory to which [`declare_inputs`] appends.
const DECLARED_INPUTS_FILE: &str = "declared-inputs";
/// The coarsest resolution of file times. Two edits within this time may leave the same metadata,
/// so a file that changed less than this long before a build is read again on every cache lookup.
const TIMESTAMP_RESOLUTION: Duration = Duration::from_secs(2);
/// The directories in which the operating system installs compilers, headers and libraries.
const SYSTEM_DIRECTORIES: [&str; 7] = [
    "/usr/include",
    "/usr/lib",
    "/usr/lib64",
    "/usr/bin",
    "/lib",
    "/lib64",
    "/bin",
];

/// An input that the result of a build depends on.
pub enum BuildInput {
    /// An absolute path that was read, or that would have been read had it existed.
    File(PathBuf),
    /// The name of an environment variable, which may differ between the machines of a regression.
    Variable(String),
    /// A setting, such as a tool version. The cache key already covers the setting, but declaring
    /// it also adds it to the digest of the sources (`Manifest::compute_sources_digest`). The text
    /// should contain no path, because that digest must not depend on directories.
    Setting(String),
    /// A build step whose inputs cannot be listed, so that the artifact is rebuilt every time.
    Untracked {
        /// The output file of the step. The digest of the sources covers the contents of this file
        /// instead of the unknown inputs.
        output: PathBuf,
    },
}

#[derive(Clone, Copy, PartialEq, Eq, Hash, strum::Display, strum::EnumString)]
enum EntryKind {
    File,
    Variable,
    Setting,
    Untracked,
}

/// The stored form of one [`BuildInput`].
struct ManifestEntry {
    kind: EntryKind,
    /// The path of a file or the name of a variable. It is empty for the other kinds.
    name: OsString,
    /// A digest, or a word such as [`ABSENT`].
    state: String,
    /// The metadata of a file. While the metadata is unchanged, the file need not be read again.
    /// This field is empty if `state` is not the digest of a file, or if the file changed too
    /// recently for its metadata to show a further edit (see `TIMESTAMP_RESOLUTION`).
    fingerprint: String,
}

/// The inputs of a build, in the order in which the tools reported them.
pub(crate) struct Manifest {
    entries: Vec<ManifestEntry>,
}

/// Returns whether `path` belongs to a package of the operating system.
pub fn is_system_file(path: &Path) -> bool {
    SYSTEM_DIRECTORIES
        .iter()
        .any(|directory| path.starts_with(directory))
}

/// Adds `inputs` to the manifest of the running build that writes to `output_directory`.
pub fn declare_inputs(
    output_directory: &Path,
    inputs: impl IntoIterator<Item = BuildInput>,
) -> Result<()> {
    let manifest = Manifest {
        entries: inputs.into_iter().map(ManifestEntry::from).collect(),
    };
    let path = output_directory.join(DECLARED_INPUTS_FILE);
    let mut file = File::options()
        .create(true)
        .append(true)
        .open(&path)
        .with_path(&path)?;
    file.write_all(&manifest.to_bytes()).with_path(&path)
}

/// Returns a file's status change time (ctime). Unlike the modification time, it cannot be set
/// back, and a rename updates it.
fn get_change_time(metadata: &Metadata) -> SystemTime {
    let seconds = metadata.ctime().max(0) as u64;
    SystemTime::UNIX_EPOCH + Duration::new(seconds, metadata.ctime_nsec() as u32)
}

fn format_fingerprint(metadata: &Metadata) -> String {
    format!(
        "{} {} {} {}.{} {}.{}",
        metadata.dev(),
        metadata.ino(),
        metadata.size(),
        metadata.mtime(),
        metadata.mtime_nsec(),
        metadata.ctime(),
        metadata.ctime_nsec()
    )
}

/// Returns the outermost missing ancestor of `path`, or `path` itself if none is missing. One entry
/// for a missing directory then covers every path below it.
fn shorten_absent_path(path: &Path) -> &Path {
    let is_missing = |ancestor: &&Path| {
        let metadata = fs::symlink_metadata(ancestor);
        ancestor.has_root() && metadata.is_err_and(|error| error.kind() == io::ErrorKind::NotFound)
    };
    path.ancestors()
        .take_while(is_missing)
        .last()
        .unwrap_or(path)
}

impl From<BuildInput> for ManifestEntry {
    fn from(input: BuildInput) -> Self {
        let create_entry = |kind, name, state| Self {
            kind,
            name,
            state,
            fingerprint: String::new(),
        };
        match input {
            BuildInput::File(path) => create_entry(EntryKind::File, path.into(), String::new()),
            BuildInput::Variable(name) => {
                create_entry(EntryKind::Variable, name.into(), String::new())
            }
            BuildInput::Setting(text) => {
                create_entry(EntryKind::Setting, OsString::new(), compute_digest(text))
            }
            BuildInput::Untracked { output } => create_entry(
                EntryKind::Untracked,
                OsString::new(),
                read_file_state(&output),
            ),
        }
    }
}

impl ManifestEntry {
    fn from_fields([kind, name, state, fingerprint]: &[&[u8]; 4]) -> Option<Self> {
        Some(Self {
            kind: str::from_utf8(kind).ok()?.parse().ok()?,
            name: OsStr::from_bytes(name).into(),
            state: str::from_utf8(state).ok()?.into(),
            fingerprint: str::from_utf8(fingerprint).ok()?.into(),
        })
    }

    fn get_path(&self) -> Option<&Path> {
        (self.kind == EntryKind::File).then(|| Path::new(&self.name))
    }

    fn has_digest(&self) -> bool {
        self.state.len() == DIGEST_LENGTH
    }

    fn has_current_fingerprint(&self) -> bool {
        !self.fingerprint.is_empty()
            && fs::metadata(&self.name)
                .is_ok_and(|metadata| format_fingerprint(&metadata) == self.fingerprint)
    }

    fn refresh_state(&mut self) {
        match self.kind {
            EntryKind::File if !self.has_current_fingerprint() => {
                self.state = read_file_state(self.name.as_ref());
            }
            EntryKind::Variable => self.state = read_variable_state(&self.name),
            _ => {}
        }
    }
}

impl Manifest {
    /// Creates the manifest of a build that began at `start_time`, wrote to `output_directory`, and
    /// returned `files_read`.
    pub fn from_build(
        files_read: Vec<PathBuf>,
        output_directory: &Path,
        start_time: SystemTime,
    ) -> Result<Self> {
        declare_inputs(
            output_directory,
            files_read.into_iter().map(BuildInput::File),
        )?;
        let declared_path = output_directory.join(DECLARED_INPUTS_FILE);
        let mut entries = Self::read_file(&declared_path)
            .with_path(&declared_path)?
            .entries;
        fs::remove_file(&declared_path).with_path(&declared_path)?;

        entries.retain(|entry| {
            !entry
                .get_path()
                .is_some_and(|path| path.starts_with(output_directory))
        });
        for entry in &mut entries {
            if let Some(path) = entry.get_path() {
                entry.name = shorten_absent_path(path).into();
            }
        }
        let mut seen = HashSet::new();
        entries.retain(|entry| seen.insert((entry.kind, entry.name.clone(), entry.state.clone())));
        for entry in &mut entries {
            let metadata = entry.get_path().and_then(|path| fs::metadata(path).ok());
            entry.refresh_state();
            if let Some(metadata) = metadata
                && entry.has_digest()
                && get_change_time(&metadata) + TIMESTAMP_RESOLUTION < start_time
            {
                entry.fingerprint = format_fingerprint(&metadata);
            }
        }
        Ok(Self { entries })
    }

    /// Serializes each entry as four fields. A zero byte ends a field, since no path contains one.
    pub fn to_bytes(&self) -> Vec<u8> {
        let mut bytes = Vec::new();
        for entry in &self.entries {
            let kind = entry.kind.to_string();
            let fields = [
                kind.as_bytes(),
                entry.name.as_bytes(),
                entry.state.as_bytes(),
                entry.fingerprint.as_bytes(),
            ];
            for field in fields {
                bytes.extend(field.iter().filter(|&&byte| byte != 0));
                bytes.push(0);
            }
        }
        bytes
    }

    /// Reads a file in the format of [`Manifest::to_bytes`].
    pub fn read_file(path: &Path) -> io::Result<Self> {
        let bytes = fs::read(path)?;
        let fields: Vec<&[u8]> = bytes.split(|&byte| byte == 0).collect();
        let (records, _) = fields.as_chunks::<4>();
        let entries = records
            .iter()
            .map(ManifestEntry::from_fields)
            .collect::<Option<_>>();
        Ok(Self {
            entries: entries.ok_or(io::ErrorKind::InvalidData)?,
        })
    }

    /// Updates every entry to the current state of its input.
    pub fn refresh_states(&mut self) {
        self.entries
            .iter_mut()
            .for_each(ManifestEntry::refresh_state);
    }

    fn iter_existing_files(&self) -> impl Iterator<Item = &Path> {
        let existing_entries = self.entries.iter().filter(|entry| entry.state != ABSENT);
        existing_entries.filter_map(ManifestEntry::get_path)
    }

    /// Registers the sources as inputs, so that no output of the same command can replace one.
    pub fn register_sources(&self) {
        self.iter_existing_files()
            .filter(|path| !is_system_file(path))
            .for_each(register_input);
    }

    /// Returns whether the manifest lists every input of its build.
    pub fn is_tracked(&self) -> bool {
        self.entries
            .iter()
            .all(|entry| entry.kind != EntryKind::Untracked)
    }

    /// Finds a file that changed between `start_time` and `end_time`, or whose path contains a
    /// symbolic link that changed in that interval.
    pub fn find_changed_file(&self, start_time: SystemTime, end_time: SystemTime) -> Option<&Path> {
        let is_changed = |metadata: Metadata| {
            let change_time = get_change_time(&metadata);
            // If the file system stores whole seconds, a change at `start_time` may really have
            // occurred after the build started.
            let is_ambiguous = change_time == start_time && metadata.ctime_nsec() == 0;
            let is_in_interval = start_time < change_time && change_time <= end_time;
            !metadata.is_dir() && (is_ambiguous || is_in_interval)
        };
        self.iter_existing_files().find(|path| {
            let link_metadata = path.ancestors().map(fs::symlink_metadata);
            link_metadata
                .chain([fs::metadata(path)])
                .flatten()
                .any(is_changed)
        })
    }

    /// Computes a digest of the kind, the full path or variable name, and the state of every input.
    pub fn compute_artifact_digest(&self) -> String {
        let inputs = self
            .entries
            .iter()
            .map(|entry| (entry.kind, &entry.name, &entry.state));
        compute_digest(inputs.collect::<Vec<_>>())
    }

    /// Computes a digest that is equal for equal sources in another directory or on another
    /// machine. Files with the same name are distinguished by the order in which they were read.
    pub fn compute_sources_digest(&self) -> String {
        let is_source = |entry: &&ManifestEntry| {
            entry.kind != EntryKind::Variable
                && entry.has_digest()
                && !entry.get_path().is_some_and(is_system_file)
        };
        let sources = self.entries.iter().filter(is_source);
        let mut sources: Vec<_> = sources
            .map(|entry| (Path::new(&entry.name).file_name(), &entry.state))
            .collect();
        sources.sort_by_key(|&(file_name, _)| file_name);
        compute_digest(sources)
    }
}
