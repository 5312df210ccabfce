//! Records which version of an entry's inputs a result was computed from.

use serde::{Deserialize, Serialize};

use crate::bench::Target;
use crate::cosim::{Options, PreparedTarget};
use crate::results::InputChange;
use crate::worker::RuntimeInputs;

/// The versions of everything that an entry's models are built from, or read while they run. The
/// regression list and the files that it names directly are covered by the plan's digest instead.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(super) struct EntryInputs {
    /// A digest of the sources and the tools, or `None` if the models could not be built.
    #[serde(rename = "sources")]
    pub sources_digest: Option<String>,
    #[serde(default)]
    pub runtime_inputs: RuntimeInputs,
}

impl EntryInputs {
    /// Determines the current inputs of `target`. The models run one vector, so that they load
    /// their libraries and memory images.
    pub fn read_current(target: &Target, options: Options) -> Self {
        // A build error is not returned, because the entry's jobs report it. It leaves
        // `sources_digest` at `None`, which differs from the digest of any successful build.
        let Ok(prepared) = PreparedTarget::new(target, options) else {
            return Self::default();
        };
        let runtime_inputs = prepared.probe_runtime_inputs();
        Self {
            sources_digest: Some(prepared.get_version_digest()),
            runtime_inputs,
        }
    }

    /// Adds the inputs of another job of the same entry. Returns an input of which the two jobs saw
    /// different versions, if there is one.
    pub fn merge_inputs(&mut self, other: &Self) -> Option<InputChange> {
        if self.sources_digest != other.sources_digest {
            return Some(InputChange::Sources);
        }
        let conflict = self.runtime_inputs.find_conflict(&other.runtime_inputs);
        self.runtime_inputs.merge_inputs(&other.runtime_inputs);
        conflict.map(InputChange::RuntimeInput)
    }
}
