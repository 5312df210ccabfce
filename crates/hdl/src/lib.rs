//! An RTL design's ports and generated wrapper, and the tools that read it: Verilator and Yosys.
//!
//! The build script and run-time builds share this crate, so both verilate designs the same way.

#![forbid(unsafe_code)]

mod build_notes;
pub mod design;
mod elaboration;
mod interface;
mod invocation;
mod rules;
mod sources;
mod verilator;
mod yosys;

pub use build_notes::{BuildNotes, Omission, OmissionKind, Waiver};
pub use elaboration::read_build_notes;
pub use interface::ModuleInterface;
pub use rules::{PROMOTED_RULES, WAIVABLE_VERILATOR_ERRORS};
pub use sources::ExpandedSources;
pub use verilator::{Instrumentation, ModelBuild, SIMULATOR_HEADER, Verilator};
pub use yosys::Yosys;
