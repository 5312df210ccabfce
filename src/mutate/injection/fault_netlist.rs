//! Lists the single-gate faults of a design, and builds netlists that contain them.

use std::path::PathBuf;

use dotcheck_core::circuit::truth_table::{self, INPUTS, compose_tables};
use dotcheck_core::error::{IoResultExt, Result};
use dotcheck_hdl::Yosys;
use dotcheck_hdl::design::{Design, WRAPPER_MODULE};
use dotcheck_toolchain::Cache;

use crate::bench::Target;
use crate::model::{GateBuild, WrappedDesign, find_yosys};
use crate::netlist::{
    GateFault, INSTANCE_COUNT, Net, Netlist, SynthesisGoal, SynthesizedNetlist, synthesize_netlist,
};

/// The number of faults that are simulated at once. One instance runs the design without a fault.
pub(crate) const MUTANTS_PER_PASS: usize = INSTANCE_COUNT - 1;

/// A fault in the gate that drives `net`.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Mutation {
    net: Net,
    kind: MutationKind,
}

#[derive(Clone, Copy, Debug)]
enum MutationKind {
    OutputInverted,
    OutputStuckAt(bool),
    InputStuckAt { pin: usize, value: bool },
}

/// A netlist whose gates have source locations.
pub(crate) struct FaultInjectionNetlist {
    pub(super) design: Design,
    pub(super) netlist: Netlist,
    source_locations: Vec<String>,
    yosys: Yosys,
    /// The path of ABC, which is the SAT solver.
    pub(super) abc_path: PathBuf,
    /// A temporary cache for the compiled mutants. Each set of faults compiles to its own library,
    /// which is not worth keeping in the user's cache.
    cache_directory: tempfile::TempDir,
}

impl FaultInjectionNetlist {
    pub fn new(target: &Target) -> Result<Self> {
        let WrappedDesign {
            design, wrapper, ..
        } = WrappedDesign::new(target)?;
        let yosys = find_yosys()?;
        let goal = SynthesisGoal::SourceLocations;
        let SynthesizedNetlist {
            netlist,
            source_locations,
        } = synthesize_netlist(&yosys, &target.name, &design.sources, &wrapper, goal)?;
        Ok(Self {
            design,
            netlist,
            source_locations,
            abc_path: yosys.find_abc()?,
            yosys,
            cache_directory: tempfile::tempdir().with_path("a temporary directory")?,
        })
    }

    pub fn get_gate_count(&self) -> usize {
        self.netlist.gates.len()
    }

    /// Returns every fault that changes the function of a gate of the design. Of the faults that
    /// give a gate the same function, only the first is listed.
    pub fn list_mutations(&self) -> Vec<Mutation> {
        let is_observable = self.netlist.find_fan_in_cone(&self.netlist.outputs);
        let mut mutations = Vec::new();
        for (net, gate) in (self.netlist.get_first_gate()..).zip(&self.netlist.gates) {
            if !is_observable[net] || self.get_gate_location(net).starts_with(WRAPPER_MODULE) {
                continue;
            }
            let mut kinds = vec![
                MutationKind::OutputStuckAt(false),
                MutationKind::OutputStuckAt(true),
                MutationKind::OutputInverted,
            ];
            for pin in 0..gate.get_used_inputs().len() {
                kinds.extend([false, true].map(|value| MutationKind::InputStuckAt { pin, value }));
            }
            let mut known_tables = vec![gate.table];
            for kind in kinds {
                let mutation = Mutation { net, kind };
                let table = self.compute_gate_fault(mutation).table;
                if !known_tables.contains(&table) {
                    known_tables.push(table);
                    mutations.push(mutation);
                }
            }
        }
        mutations
    }

    pub(super) fn compute_gate_fault(&self, Mutation { net, kind }: Mutation) -> GateFault {
        let original_table = self
            .netlist
            .get_gate(net)
            .expect("a gate drives the net")
            .table;
        let table = match kind {
            MutationKind::OutputInverted => !original_table,
            MutationKind::OutputStuckAt(value) => truth_table::from_constant(value),
            MutationKind::InputStuckAt { pin, value } => {
                let mut inputs = INPUTS;
                inputs[pin] = truth_table::from_constant(value);
                compose_tables(original_table, inputs)
            }
        };
        GateFault { net, table }
    }

    /// Returns the `file:line` of the gate that drives `net`, or an empty string.
    fn get_gate_location(&self, net: Net) -> &str {
        &self.source_locations[net - self.netlist.get_first_gate()]
    }

    /// Returns the `file:line` of the mutated gate. If the gate has no location, the search moves
    /// to the first gate that reads its output, and repeats that step until a gate has a location.
    pub fn get_source_location(&self, mutation: Mutation) -> &str {
        let mut net = mutation.net;
        for reader in mutation.net..self.netlist.get_net_count() {
            let gate = self
                .netlist
                .get_gate(reader)
                .expect("a gate drives the net");
            if self.get_gate_location(net).is_empty() && gate.get_used_inputs().contains(&net) {
                net = reader;
            }
        }
        match self.get_gate_location(net) {
            "" => "unknown",
            location => location,
        }
    }

    pub fn describe_mutation(&self, Mutation { net, kind }: Mutation) -> String {
        let gate = format!("gate {}", net - self.netlist.get_first_gate());
        match kind {
            MutationKind::OutputInverted => format!("{gate} is inverted"),
            MutationKind::OutputStuckAt(value) => format!("{gate} is stuck at {}", u8::from(value)),
            MutationKind::InputStuckAt { pin, value } => {
                format!("input {pin} of {gate} is stuck at {}", u8::from(value))
            }
        }
    }

    /// Compiles the design with all `mutations`, of which there may be at most
    /// [`MUTANTS_PER_PASS`]. Each mutation gets a switch, which is an extra input that enables its
    /// fault.
    pub fn build_mutants(&self, mutations: impl Iterator<Item = Mutation>) -> Result<GateBuild> {
        let faults: Vec<_> = mutations
            .map(|mutation| self.compute_gate_fault(mutation))
            .collect();
        let netlist = self.netlist.with_fault_switches(&faults);
        let cache = Cache::new(self.cache_directory.path())?;
        GateBuild::from_netlist(self.design.clone(), netlist, &self.yosys, &cache)
    }
}
