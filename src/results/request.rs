//! What a regression list requested for an entry, and why the entry's results may be incomplete.

use serde::{Deserialize, Serialize};

use crate::model::Engine;

/// The keys of an entry in a list, with their defaults resolved.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(crate) struct EntryRequest {
    /// The number of vectors to generate.
    #[serde(rename = "vectors")]
    pub vector_count: u64,
    pub engine: Engine,
    pub engine_fallback: Option<EngineFallback>,
    pub statistics: StatisticsRequest,
    #[serde(rename = "rtl_coverage")]
    pub needs_rtl_coverage: bool,
}

/// Why the engine `fastest` resolved to Verilator instead of the gate engine.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum EngineFallback {
    /// No usable Yosys was found.
    NoYosys,
    /// The design has an internal random number generator, which the gate engine cannot check.
    InternalRng,
}

/// Whether the error statistics of an entry are tested.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum StatisticsRequest {
    Off,
    /// Each mode that has a theoretical mean-square error or a pinned error signature is tested.
    IfPossible,
    /// The list has `statistics = true`, so a mode with no theoretical mean-square error and no
    /// pinned error signature is inconclusive.
    Required,
}

/// Why an entry's results do not describe a complete check of one version of a design.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Interruption {
    /// A signal stopped the run.
    Stopped,
    /// An input changed between two jobs.
    InputChanged(InputChange),
}

/// An input of which two jobs saw different versions.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum InputChange {
    /// A source file or a tool that the models were built with.
    Sources,
    /// The file or variable with this name, which a model read at run time.
    RuntimeInput(String),
}
