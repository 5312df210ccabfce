//! The outcome of a run or a replay. Reports render these types, and compute nothing themselves.

use std::time::Duration;

use dotcheck_core::stats::{ErrorSignature, ExpectedErrors, TestReport, Verdict};
use dotcheck_core::stimulus::CoverageReport;
use serde::{Serialize, Serializer};

use super::failure::Failure;
use super::failure_class::{ComparedSource, Difference};
use super::model_set::ModelSet;
use super::reproduction::ReproductionArguments;
use super::scope::Scope;
use super::totals::RunTotals;
use crate::bench::Target;
use crate::model::{Engine, FaultKind, ModelKind};
use crate::options::Options;

/// The number of error samples that are stored, which is enough for a smooth histogram.
const MAX_HISTOGRAM_SAMPLE_COUNT: usize = 1 << 16;

/// The outcome of a run or a replay.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Outcome {
    /// The worst verdict of any target.
    pub verdict: Verdict,
    /// The number of vectors that were compared, over all targets.
    pub vectors: u64,
    /// The number of vectors on which the models differ, over all targets.
    pub mismatches: u64,
    /// The seed of the generated stimulus. A replay has none.
    pub seed: Option<u64>,
    /// Whether a signal stopped the run early.
    pub interrupted: bool,
    /// The outcome of each target that was run.
    pub targets: Vec<TargetOutcome>,
}

/// The outcome for one target.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct TargetOutcome {
    /// The unit or design that was checked.
    #[serde(rename = "name", serialize_with = "serialize_target_name")]
    pub target: Target,
    /// The verdict on this target.
    pub verdict: Verdict,
    /// The sources whose results were compared. The reference comes first.
    #[serde(rename = "models", serialize_with = "serialize_source_names")]
    pub sources: Vec<ComparedSource>,
    /// For each model that could not be run, the reason.
    #[serde(rename = "left_out")]
    pub skip_reasons: Vec<String>,
    /// The version of Verilator that built the RTL.
    #[serde(rename = "verilator")]
    pub verilator_version: Option<String>,
    /// The engine that simulated the RTL.
    pub engine: Engine,
    /// The version of Yosys that synthesized the RTL for the gate engine.
    #[serde(rename = "yosys")]
    pub yosys_version: Option<String>,
    /// The number of vectors that were compared.
    pub vectors: u64,
    /// The number of vectors on which the models differ.
    pub mismatches: u64,
    /// Whether the vectors included every possible input.
    pub is_exhaustive: bool,
    /// The time that the comparison took, in seconds.
    pub seconds: f64,
    /// The failures, with one element for each failure class.
    pub failures: Vec<Failure>,
    /// A change of one unit key, as `key=value`, that explains all mismatches, if there is one.
    pub behaves_like: Option<String>,
    /// The error statistics, if they were measured. For a design with several modes, they are those
    /// of the first mode that has the worst verdict.
    pub statistics: Option<Statistics>,
    /// The functional coverage of the generated stimulus.
    pub coverage: Option<CoverageReport>,
    /// What the verdict covered.
    pub scope: Scope,
    #[serde(skip)]
    pub(super) reproduction_arguments: ReproductionArguments,
}

/// The rounding errors of the model under test on normally distributed inputs.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Statistics {
    /// The model whose errors were measured.
    pub model: ModelKind,
    /// The index of the mode that was sampled.
    pub mode: usize,
    /// The measured error signature.
    #[serde(flatten)]
    pub measured: ErrorSignature,
    /// The standard error of the measured mean-square error.
    pub standard_error: f64,
    /// The mean-square error that theory predicts, if there is a theory for the unit.
    pub theory: Option<f64>,
    /// The pinned error signature of the unit, if there is one.
    pub pinned: Option<ErrorSignature>,
    /// The verdict, or `None` if there was no expected value to test against.
    pub verdict: Option<Verdict>,
    /// A sentence that explains `verdict`.
    pub reason: String,
    /// The mean error that theory predicts.
    #[serde(skip)]
    pub(crate) theory_bias: Option<f64>,
    /// The first error samples in units of eps = 2^-23, for the histogram.
    #[serde(skip)]
    pub(crate) errors: Vec<f32>,
}

fn serialize_target_name<S: Serializer>(target: &Target, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.serialize_str(target.get_name())
}

fn serialize_source_names<S: Serializer>(
    sources: &[ComparedSource],
    serializer: S,
) -> Result<S::Ok, S::Error> {
    serializer.collect_seq(sources.iter().map(|compared| compared.source))
}

impl Outcome {
    pub(super) fn new(targets: Vec<TargetOutcome>, seed: Option<u64>, interrupted: bool) -> Self {
        let best_possible_verdict = if interrupted || targets.is_empty() {
            Verdict::Inconclusive
        } else {
            Verdict::Pass
        };
        let target_verdicts = targets.iter().map(|target| target.verdict);
        Self {
            verdict: target_verdicts.fold(best_possible_verdict, Verdict::max),
            vectors: targets.iter().map(|target| target.vectors).sum(),
            mismatches: targets.iter().map(|target| target.mismatches).sum(),
            seed,
            interrupted,
            targets,
        }
    }
}

impl TargetOutcome {
    /// Returns the versions of the tools that built the RTL.
    pub fn list_tool_versions(&self) -> impl Iterator<Item = String> {
        self.verilator_version
            .iter()
            .chain(&self.yosys_version)
            .cloned()
    }

    /// Creates an inconclusive outcome from the totals of a comparison, without its failures.
    pub(super) fn new(
        model_set: &ModelSet,
        totals: &RunTotals,
        elapsed: Duration,
        options: &Options,
    ) -> Self {
        let scope = Scope::new(model_set, totals, options);
        let skip_reasons = scope
            .skipped_models
            .iter()
            .filter_map(|skipped| skipped.error.clone());
        let gate_build = model_set.gates.as_ref();
        Self {
            target: model_set.target.clone(),
            verdict: Verdict::Inconclusive,
            sources: model_set.sources.clone(),
            skip_reasons: skip_reasons.collect(),
            verilator_version: model_set
                .get_rtl_build()
                .map(|rtl| rtl.get_verilator_version().into()),
            engine: if gate_build.is_some() {
                Engine::Gates
            } else {
                Engine::Verilator
            },
            yosys_version: gate_build.map(|gates| gates.yosys_version.clone()),
            vectors: totals.vector_count,
            mismatches: totals.mismatch_count,
            is_exhaustive: scope.is_exhaustive(),
            seconds: elapsed.as_secs_f64(),
            failures: Vec::new(),
            behaves_like: None,
            statistics: None,
            coverage: totals.coverage.clone(),
            scope,
            reproduction_arguments: ReproductionArguments::new(model_set.target, options),
        }
    }

    /// Sets the verdict from the failures, the scope and the error statistics.
    pub(super) fn with_final_verdict(self, is_interrupted: bool) -> Self {
        let is_complete = self.vectors > 0 && !is_interrupted && self.scope.get_gaps().is_empty();
        let comparison_verdict = if !self.failures.is_empty() {
            Verdict::Fail
        } else if is_complete {
            Verdict::Pass
        } else {
            Verdict::Inconclusive
        };
        let statistics_verdict = self
            .statistics
            .as_ref()
            .and_then(|statistics| statistics.verdict);
        Self {
            verdict: comparison_verdict.max(statistics_verdict.unwrap_or(Verdict::Pass)),
            ..self
        }
    }

    /// Returns the arguments of `replay` that select the design and reproduce these failures.
    pub(crate) fn get_replay_arguments(&self) -> Vec<String> {
        let timeout = Difference::Fault(FaultKind::Hung);
        let has_timed_out = self
            .failures
            .iter()
            .any(|failure| failure.class.difference == timeout);
        let mut arguments = self.target.arguments.clone();
        arguments.extend(
            self.reproduction_arguments
                .get_replay_options(has_timed_out),
        );
        arguments
    }

    /// Returns the arguments of the original command if no example fails when it runs on its own,
    /// because a replay of the examples would then pass.
    pub(crate) fn get_rerun_arguments(&self) -> Option<&[String]> {
        let mut examples = self.failures.iter().flat_map(|failure| &failure.examples);
        let is_reproducible = examples.any(|example| example.is_reproducible);
        self.reproduction_arguments
            .get_original_arguments()
            .filter(|_| !is_reproducible)
    }
}

impl Statistics {
    /// Summarizes the `report` of one `mode`. `is_tested` is false if the unit has neither a theory
    /// nor a pinned error signature.
    pub(super) fn new(
        model: ModelKind,
        mode: usize,
        expected: ExpectedErrors,
        report: TestReport,
        is_tested: bool,
    ) -> Self {
        let measurement = &report.last_run.measured;
        let measured = measurement.to_signature();
        let errors = measurement
            .stored_errors
            .iter()
            .copied()
            .take(MAX_HISTOGRAM_SAMPLE_COUNT)
            .collect();
        let reason = if is_tested || report.verdict == Verdict::Fail {
            report.reason
        } else {
            "the unit has no theory and no pinned error signature".into()
        };
        Self {
            model,
            mode,
            measured,
            standard_error: measured.get_standard_error(),
            theory: expected.theory.map(|theory| theory.mse),
            theory_bias: expected.theory.map(|theory| theory.bias),
            errors,
            pinned: expected.pinned,
            verdict: is_tested.then_some(report.verdict),
            reason,
        }
    }
}
