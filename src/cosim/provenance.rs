//! Identifies the sources, tools and run-time inputs of a prepared target. A stored result is valid
//! only while they are unchanged.

use super::prepared::PreparedTarget;
use crate::model::Backend;
use crate::worker::{RuntimeInputs, record_runtime_inputs};

impl PreparedTarget<'_> {
    /// Returns a digest of the sources and the tool versions. It does not depend on the directory
    /// of the checkout.
    pub fn get_version_digest(&self) -> String {
        let backends = self.model_set.backends.iter();
        let sources_digest: String = backends.filter_map(Backend::get_sources_digest).collect();
        let verilator = self
            .model_set
            .get_rtl_build()
            .map(|rtl| rtl.get_verilator_version());
        let gate_build = self.model_set.gates.as_ref();
        let synthesis = gate_build.map(|build| (&build.yosys_version, build.get_netlist_digest()));
        let version = format!("{:?}", (sources_digest, verilator, synthesis));
        blake3::hash(version.as_bytes()).to_string()
    }

    /// Returns a key that identifies the cached builds of the models on this machine.
    pub fn get_build_key(&self) -> String {
        self.model_set
            .backends
            .iter()
            .filter_map(Backend::get_build_key)
            .collect()
    }

    /// Returns the inputs that the models read for their first vector, such as shared libraries and
    /// memory images.
    pub fn probe_runtime_inputs(&self) -> RuntimeInputs {
        // The result is ignored, because the comparison reports any failure of that vector.
        let (_, inputs) = record_runtime_inputs(|| self.check_agreement(1));
        inputs
    }
}
