//! Injects faults into the gates of a netlist, and proves whether a fault can be observed.
//!
//! Many faults are compiled into one netlist. Each has a switch input, which every instance of the
//! gate engine sets independently.

mod fault_netlist;
mod miter;
mod proof;
mod sat;

pub(super) use fault_netlist::{FaultInjectionNetlist, MUTANTS_PER_PASS, Mutation};
pub(super) use proof::Proof;
