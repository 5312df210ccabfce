//! Synthesizes a wrapped design with Yosys, and imports the result as a netlist.

mod import;
mod script;
mod unsupported;
mod yosys_json;

pub(crate) use import::SynthesizedNetlist;
pub(crate) use script::{SynthesisGoal, synthesize_netlist};
