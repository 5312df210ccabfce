//! The golden model, the C-models and the RTL behind one interface, which turns a batch into
//! results.
//!
//! A model is built once into a `Backend`. Each worker process then opens it as a `Model`, usually
//! through `SupervisedModel`. A model that crashes, hangs or violates the handshake protocol
//! returns a [`Fault`].

mod backend;
mod bridge;
mod cmodel;
#[cfg(test)]
mod engine_tests;
mod external;
mod fault;
mod gates;
mod golden;
mod interface;
mod kind;
#[cfg(test)]
mod long_stimulus_tests;
mod long_sums;
mod rtl;
mod supervised;
mod supervised_gates;
mod tools;
mod user_cmodel;

pub(crate) use backend::Backend;
pub use external::ExternalModel;
pub use fault::{Fault, FaultKind};
pub(crate) use gates::{GateBuild, GateModel};
pub(crate) use golden::GoldenModes;
pub(crate) use interface::Model;
pub use kind::{Engine, ModelKind};
pub(crate) use long_sums::add_c_operand;
pub(crate) use rtl::{
    CodeCoverage, LineCount, NANOSECONDS_PER_CYCLE, RtlBuild, WrappedDesign, convert_vcd_to_fst,
};
pub(crate) use supervised::SupervisedModel;
pub(crate) use supervised_gates::SupervisedGateModel;
pub(crate) use tools::{find_verilator, find_yosys, has_yosys};

pub(crate) use crate::protocol::InstrumentationOutput;
