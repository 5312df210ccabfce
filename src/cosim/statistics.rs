//! Tests the errors of the model under test on normally distributed inputs.
//!
//! The baselines, which are the sources of the expected errors, are theory and the pinned error
//! signature, not the golden model. The test therefore detects a change that was made to all three
//! models at once.

use dotcheck_core::error::Result;
use dotcheck_core::golden::Kernel;
use dotcheck_core::stats::{ExpectedErrors, Theory};
use dotcheck_core::stimulus::Distribution;
use dotcheck_core::unit::Key;

use super::chunk_report::{ChunkJob, ChunkReport};
use super::model_set::ModelSet;
use super::outcome::{Statistics, TargetOutcome};
use super::scope::StatisticsScope;
use super::totals::RunTotals;
use super::triage::{ExamplePolicy, triage_failures};
use crate::model::{Backend, ModelKind};
use crate::options::Options;
use crate::sampling::{
    ErrorSampler, HypothesisTest, ModelUnderTest, SampleSource, SamplingError, get_mode_kernel,
};

/// Tests every mode that has a baseline, and sets the statistics of `outcome`. If the model has a
/// fault during sampling, it sets the failures instead.
pub(super) fn check_error_statistics(
    model_set: &ModelSet,
    options: &Options,
    outcome: &mut TargetOutcome,
) -> Result<()> {
    match test_modes(model_set.get_model_under_test(), options, outcome) {
        Ok(()) | Err(SamplingError::Stopped) => Ok(()),
        Err(SamplingError::Tool(error)) => Err(error),
        Err(SamplingError::Fault { chunk, fault }) => {
            let mut totals = RunTotals::default();
            totals.add_report(ChunkJob::Recorded(chunk), ChunkReport::from_fault(fault));
            outcome.failures =
                triage_failures(model_set, &totals, ExamplePolicy::FirstClasses, options)?;
            Ok(())
        }
    }
}

fn test_modes(
    model: ModelUnderTest,
    options: &Options,
    outcome: &mut TargetOutcome,
) -> Result<(), SamplingError> {
    let mut mode_baselines = Vec::new();
    for mode in 0..model.target.modes.len() {
        let kernel = get_mode_kernel(model.target, mode);
        let test = create_test(model, mode, &kernel, options);
        let baselines = test.list_baselines();
        let is_tested = !baselines.is_empty();
        mode_baselines.push(baselines);
        // Errors without a baseline are only displayed, and only for the first mode.
        if !is_tested && mode > 0 {
            continue;
        }
        let sample_count = if is_tested {
            test.plan_sample_count()?
        } else {
            test.get_pilot_sample_count()
        };
        let report = test.run_test(sample_count)?;
        let model_kind = model.backend.get_kind();
        let statistics = Statistics::new(model_kind, mode, test.expected, report, is_tested);
        if outcome
            .statistics
            .as_ref()
            .is_none_or(|worst| statistics.verdict > worst.verdict)
        {
            outcome.statistics = Some(statistics);
        }
    }
    outcome.scope.statistics = StatisticsScope::Measured(mode_baselines);
    Ok(())
}

/// Returns the test of one `mode`, whose arithmetic is `kernel`.
fn create_test<'a>(
    model: ModelUnderTest<'a>,
    mode: usize,
    kernel: &'a Kernel,
    options: &'a Options,
) -> HypothesisTest<'a> {
    let target = model.target;
    let has_golden = Backend::check_exists(target, ModelKind::Golden).is_ok();
    // With an internal random generator, the bit comparison shows only that each result is one of
    // the two rounding directions. The probabilities of the directions are tested against errors
    // that are sampled from the golden model.
    let needs_reference = model.backend.get_kind() == ModelKind::Rtl
        && target.has_internal_rng()
        && kernel.unit().uses_key(Key::RandomBits);
    let source = SampleSource::Design { model, mode };
    HypothesisTest {
        subject: ErrorSampler {
            kernel,
            source,
            inputs: Distribution::Normal,
            options,
        },
        expected: ExpectedErrors {
            theory: Theory::of(kernel).ok().filter(|_| has_golden),
            pinned: options.signatures.get(&target.unit_names[mode]).copied(),
        },
        reference: needs_reference.then_some(kernel),
        display_sample_count: 0,
    }
}
