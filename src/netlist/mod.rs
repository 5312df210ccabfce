//! The gate engine: synthesizes a wrapped design, compiles the netlist to SIMD code, and simulates
//! 512 instances of it at once.
//!
//! The simulation is bit-sliced. Each net is stored as a [`Plane`], which has one bit for each
//! instance, so one SIMD instruction evaluates a gate in all instances. [`BitSlicedDriver`] gives
//! each instance different vectors. [`LockstepSimulator`] gives all instances the same inputs.

mod bit_sliced;
mod codegen;
mod lockstep;
mod logic_graph;
mod planes;
mod state;
mod structure;
mod synthesis;
#[cfg(test)]
mod tests;
mod wide_mask;

pub(crate) use bit_sliced::{BitSlicedDriver, shorten_pauses};
pub(crate) use codegen::CompiledNetlist;
pub(crate) use lockstep::{Divergence, LockstepSimulator};
pub(crate) use logic_graph::add_gates_to_graph;
pub(crate) use planes::Plane;
pub(crate) use state::NetlistState;
pub(crate) use structure::{GateFault, Net, Netlist, nets, outputs};
pub(crate) use synthesis::{SynthesisGoal, SynthesizedNetlist, synthesize_netlist};
pub(crate) use wide_mask::{INSTANCE_COUNT, WideMask};
