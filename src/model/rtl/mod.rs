//! The RTL model under Verilator.

mod build;
mod built_in;
mod code_coverage;
mod simulator;
mod verilator_model;
mod waveform;
mod wrapped_design;

pub(crate) use build::RtlBuild;
pub(crate) use code_coverage::{CodeCoverage, LineCount};
pub(crate) use waveform::{NANOSECONDS_PER_CYCLE, convert_vcd_to_fst};
pub(crate) use wrapped_design::WrappedDesign;
