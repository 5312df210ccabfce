//! The recorded states of runtime inputs, and their comparison between runs.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use dotcheck_toolchain::{compute_digest, read_file_state, read_variable_state};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum InputKind {
    /// A file or a shared library, which may be absent.
    File,
    /// The names in a directory.
    Listing,
    /// An environment variable.
    Variable,
    /// The target of a symbolic link.
    Link,
    /// The path that remains when all symbolic links are resolved.
    CanonicalPath,
}

/// The state of one input at the time when a model read it.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(super) struct Observation {
    pub kind: InputKind,
    /// An absolute path, or the name of a variable.
    pub location: String,
    /// A name for the input that is the same in every checkout. It is `None` for inputs that belong
    /// to the machine, such as the C library and the loader's search path, because the shards of a
    /// regression may run on machines that differ in those inputs.
    pub portable_name: Option<String>,
    /// A digest, or a keyword such as `absent`.
    pub state: String,
}

/// The inputs that models read during a part of a run.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct RuntimeInputs {
    pub(super) observations: BTreeSet<Observation>,
    /// Whether a model may have read inputs that were not recorded, because it started a process,
    /// used a device or a socket, or crashed.
    pub(super) is_incomplete: bool,
}

impl InputKind {
    /// Returns the current state of the input of this kind at `location`.
    pub fn read_state(self, location: &Path) -> String {
        let digest_path = |path: std::io::Result<PathBuf>| {
            compute_digest(
                path.map(PathBuf::into_os_string)
                    .map_err(|error| error.raw_os_error()),
            )
        };
        match self {
            Self::File => read_file_state(location),
            Self::Variable => read_variable_state(location),
            Self::Link => digest_path(std::fs::read_link(location)),
            Self::CanonicalPath => digest_path(std::fs::canonicalize(location)),
            Self::Listing => match std::fs::read_dir(location) {
                Ok(entries) => {
                    let names = entries.flatten().map(|entry| entry.file_name());
                    compute_digest(names.collect::<BTreeSet<_>>())
                }
                Err(_) => read_file_state(location),
            },
        }
    }
}

impl RuntimeInputs {
    /// Returns the inputs of a worker that failed before it could report them.
    pub(in crate::worker) fn create_incomplete() -> Self {
        Self {
            is_incomplete: true,
            ..Self::default()
        }
    }

    /// Whether the recording is complete, and every input still has its recorded state.
    pub fn is_current(&self) -> bool {
        !self.is_incomplete && self.find_changed_input().is_none()
    }

    /// Returns the path or name of an input whose current state differs from its recorded state.
    pub fn find_changed_input(&self) -> Option<&str> {
        let is_changed =
            |input: &&Observation| input.kind.read_state(input.location.as_ref()) != input.state;
        self.observations
            .iter()
            .find(is_changed)
            .map(|input| input.location.as_str())
    }

    /// Returns the name of an input that had different states in `self` and `other`, or that
    /// changed during either recording. The two recordings may come from different checkouts and
    /// machines.
    pub fn find_conflict(&self, other: &Self) -> Option<String> {
        let mut states_by_location = BTreeMap::new();
        for input in self.observations.union(&other.observations) {
            let Some(name) = &input.portable_name else {
                continue;
            };
            let first_state = *states_by_location
                .entry((input.kind, &input.location))
                .or_insert(&input.state);
            if *first_state != input.state {
                return Some(name.clone());
            }
        }
        let other_states_by_name = other.group_states_by_name();
        for ((kind, name), states) in self.group_states_by_name() {
            let other_states = other_states_by_name.get(&(kind, name));
            if other_states.is_some_and(|other_states| *other_states != states) {
                return Some(name.into());
            }
        }
        None
    }

    /// Returns the states of each kind and portable name. Files in several directories may share a
    /// name, so one name can have several states.
    fn group_states_by_name(&self) -> BTreeMap<(InputKind, &str), BTreeSet<&str>> {
        let mut states = BTreeMap::<_, BTreeSet<_>>::new();
        for input in &self.observations {
            if let Some(name) = &input.portable_name {
                states
                    .entry((input.kind, name.as_str()))
                    .or_default()
                    .insert(input.state.as_str());
            }
        }
        states
    }

    /// Adds the observations of `other`.
    pub fn merge_inputs(&mut self, other: &Self) {
        self.observations.extend(other.observations.iter().cloned());
        self.is_incomplete |= other.is_incomplete;
    }
}
