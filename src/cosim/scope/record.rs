//! The stored record of what a verdict covered, and the merging of such records.

use std::collections::BTreeSet;

use dotcheck_core::stats::Baseline;
use dotcheck_core::stimulus::Generator;
use dotcheck_hdl::BuildNotes;
use itertools::Itertools;
use serde::{Deserialize, Serialize};

use super::format::format_modes;
use super::protocol::ProtocolScope;
use crate::bench::Top;
use crate::cosim::model_selection::SkippedModel;
use crate::cosim::totals::add_mode_counts;
use crate::model::{Engine, ModelKind};

/// What a verdict covered. It contains only codes and names, which [`Scope::get_lines`] renders as
/// sentences.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Scope {
    /// The models that ran, in the order golden, C-model, RTL.
    pub models: Vec<ModelKind>,
    /// The models that did not run.
    pub skipped_models: Vec<SkippedModel>,
    /// The model that the others were compared with, or `None` for the column `d` of a file.
    pub reference: Option<ModelKind>,
    /// The engine that simulated the RTL, or `None` if no RTL ran.
    pub engine: Option<Engine>,
    /// The directory from which the project's RTL was read, instead of the built-in copy.
    pub rtl_directory: Option<String>,
    /// The topology: `dot`, `accumulator` or `tile:MxN`.
    pub top: String,
    /// The number of vectors that were compared in each mode.
    #[serde(rename = "mode_vectors")]
    pub mode_vector_counts: Vec<u64>,
    /// The names of the flags that were compared.
    pub flags: BTreeSet<String>,
    /// The models whose flags were compared.
    pub flag_models: BTreeSet<ModelKind>,
    /// The modes in which any two NaN results count as equal.
    pub any_nan_modes: BTreeSet<usize>,
    /// The RTL's inputs that were held constant, as `port=value`. Values that differ between modes
    /// are separated by `/`.
    pub ties: BTreeSet<String>,
    /// Whether the RTL has an internal random generator, so that either direction of a stochastic
    /// rounding was accepted.
    pub has_internal_rng: bool,
    /// The protocol checks and the longest timing sequences, or `None` if no RTL ran.
    pub protocol: Option<ProtocolScope>,
    /// The waivers of the RTL, and the constructs that its simulation omits.
    pub build_notes: BuildNotes,
    /// The generated stimulus, if any ran.
    pub stimulus: Option<StimulusScope>,
    /// The number of vectors that came from files.
    #[serde(rename = "replayed_vectors")]
    pub replayed_vector_count: u64,
    /// The columns of those files that were compared with `d` or `flags`.
    pub compared_columns: BTreeSet<String>,
    /// The columns of those files that were not used.
    pub ignored_columns: BTreeSet<String>,
    /// Whether the error statistics were tested.
    pub statistics: StatisticsScope,
}

/// The generated stimulus of a check.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct StimulusScope {
    /// The generator.
    pub generator: Generator,
    /// The number of its vectors that were compared.
    #[serde(rename = "vectors")]
    pub vector_count: u64,
    /// The vector count at which the generator has enumerated every input, if it does so.
    pub complete_after: Option<u64>,
}

/// Whether the error statistics were tested. Merging two parts of a run selects the variant that is
/// declared later.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum StatisticsScope {
    /// The options did not request the statistics.
    #[default]
    NotRequested,
    /// A failure or an interruption ended the check before the statistics.
    NotReached,
    /// For each mode, the sources of expected errors that it was tested against. A mode without any
    /// was not tested.
    Measured(Vec<Vec<Baseline>>),
}

impl StimulusScope {
    fn is_complete(&self) -> bool {
        self.complete_after
            .is_some_and(|required| self.vector_count >= required)
    }
}

impl Scope {
    /// Adds `other`, which is the scope of another part of the same check.
    pub fn merge(&mut self, other: &Self) {
        let other = other.clone();
        // A replay has no reference model, so the fields that describe the models are taken from a
        // part with generated stimulus, if there is one.
        if self.models.is_empty() || (self.reference.is_none() && other.reference.is_some()) {
            self.models = other.models;
            self.skipped_models = other.skipped_models;
            self.reference = other.reference;
            self.engine = other.engine;
            self.rtl_directory = other.rtl_directory;
            self.top = other.top;
            self.flags = other.flags;
            self.flag_models = other.flag_models;
        }
        add_mode_counts(&mut self.mode_vector_counts, &other.mode_vector_counts);
        match (&mut self.stimulus, other.stimulus) {
            (Some(total), Some(part)) => total.vector_count += part.vector_count,
            (total, part) => *total = total.or(part),
        }
        match (&mut self.protocol, other.protocol) {
            (Some(total), Some(part)) => {
                total.reached.merge(&part.reached);
                total.ignored_timing.extend(part.ignored_timing);
            }
            (total, part) => *total = total.take().or(part),
        }
        self.any_nan_modes.extend(other.any_nan_modes);
        self.ties.extend(other.ties);
        self.build_notes.merge_notes(other.build_notes);
        self.has_internal_rng |= other.has_internal_rng;
        self.replayed_vector_count += other.replayed_vector_count;
        self.compared_columns.extend(other.compared_columns);
        self.ignored_columns.extend(other.ignored_columns);
        self.statistics = other.statistics.max(std::mem::take(&mut self.statistics));
    }

    /// Returns whether every possible input was tried. That is never true for a tile, whose elements
    /// are not tested in all combinations, or for an accumulator, which also accepts longer sums.
    pub fn is_exhaustive(&self) -> bool {
        self.is_enumerated() && self.get_top().is_none_or(|top| top == Top::Dot)
    }

    /// Returns whether the generator finished its enumeration.
    pub(super) fn is_enumerated(&self) -> bool {
        self.stimulus.is_some_and(|stimulus| stimulus.is_complete())
    }

    pub(super) fn get_top(&self) -> Option<Top> {
        self.top.parse().ok()
    }

    /// Describes each requested check that was not performed. If there is any, the verdict cannot
    /// be a pass. Call it only on the merged scope of an entire check.
    pub fn get_gaps(&self) -> Vec<String> {
        // A replay checks only the vectors of its file, so it need not reach every mode.
        let Some(stimulus) = self.stimulus else {
            return Vec::new();
        };
        let mut gaps = Vec::new();
        let unreached_modes = self.get_unreached_modes();
        if !unreached_modes.is_empty() {
            gaps.push(format!(
                "no vector reached {}",
                format_modes(&unreached_modes)
            ));
        }
        if stimulus.generator == Generator::Exhaustive && !stimulus.is_complete() {
            gaps.push(format!(
                "exhaustive stimulus ended after {} vectors",
                stimulus.vector_count
            ));
        }
        if self.has_internal_rng && !matches!(self.statistics, StatisticsScope::Measured(_)) {
            gaps.push("the probabilities of the stochastic roundings were not tested".into());
        }
        gaps
    }

    pub(super) fn get_unreached_modes(&self) -> Vec<usize> {
        self.mode_vector_counts
            .iter()
            .positions(|&count| count == 0)
            .collect()
    }

    /// Returns the modes whose errors were tested against `baseline`.
    pub(super) fn get_modes_tested_against(&self, baseline: Baseline) -> Vec<usize> {
        let StatisticsScope::Measured(mode_baselines) = &self.statistics else {
            return Vec::new();
        };
        mode_baselines
            .iter()
            .positions(|baselines| baselines.contains(&baseline))
            .collect()
    }
}
