//! Names the three models and the two engines that simulate the RTL.

use serde::{Deserialize, Serialize};

/// One of the three models.
#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Serialize,
    Deserialize,
    clap::ValueEnum,
    strum::Display,
    strum::VariantArray,
)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum ModelKind {
    /// The Rust model.
    Golden,
    /// The C or C++ model.
    Cmodel,
    /// The RTL.
    Rtl,
}

/// The engine that simulates the RTL.
#[derive(
    Clone,
    Copy,
    Debug,
    Default,
    PartialEq,
    Eq,
    Serialize,
    Deserialize,
    clap::ValueEnum,
    strum::Display,
)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Engine {
    /// Verilator, with assertions enabled
    #[default]
    Verilator,
    /// 512 parallel instances of the netlist that Yosys synthesizes, checked against Verilator
    Gates,
}
