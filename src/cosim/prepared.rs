//! The common path of `run`, `replay`, `regress` and `mutate`: validate the options, build the
//! models, compare them, and triage and explain the failures.

use std::ops::Range;
use std::path::Path;
use std::time::{Duration, Instant};

use dotcheck_core::error::Result;
use dotcheck_core::stimulus::{ChunkId, Stimulus};

use super::chunk_report::ChunkJob;
use super::comparison::Comparison;
use super::explain::find_single_key_change;
use super::failure_class::FailureClass;
use super::model_selection::VectorSource;
use super::model_set::ModelSet;
use super::outcome::TargetOutcome;
use super::scope::{Scope, StatisticsScope};
use super::statistics::check_error_statistics;
use super::totals::RunTotals;
use super::triage::{ExamplePolicy, triage_failures};
use super::validation::{create_stimulus, has_statistics, select_models};
use crate::bench::Target;
use crate::model::{Backend, ModelKind};
use crate::options::{DEFAULT_VECTORS, Options};

const ALL_CHUNKS: Range<u64> = 0..u64::MAX;

/// A target whose options are validated and whose models are built.
pub(crate) struct PreparedTarget<'a> {
    pub model_set: ModelSet<'a>,
    pub(super) options: Options,
}

impl<'a> PreparedTarget<'a> {
    /// Validates `options` for generated stimulus, and builds the models.
    pub fn new(target: &'a Target, options: Options) -> Result<Self> {
        Self::with_vector_source(target, options, VectorSource::Generator)
    }

    pub(super) fn with_vector_source(
        target: &'a Target,
        options: Options,
        source: VectorSource,
    ) -> Result<Self> {
        let selection = select_models(target, &options, source)?;
        let model_set = ModelSet::build_models(target, selection, source, options.engine)?;
        Ok(Self { model_set, options })
    }

    pub fn get_models(&self) -> Vec<ModelKind> {
        self.model_set
            .backends
            .iter()
            .map(Backend::get_kind)
            .collect()
    }

    /// Compares `vector_count` vectors, and then tests the error statistics if the models match.
    pub(super) fn run_check(
        &self,
        vector_count: u64,
        csv_path: Option<&Path>,
    ) -> Result<TargetOutcome> {
        let options = &self.options;
        let target = self.model_set.target;
        let stimulus = create_stimulus(target, options)?;
        let comparison = Comparison {
            stimulus: Some(&stimulus),
            progress_total: vector_count,
            csv_path,
        };
        let jobs = list_jobs(&stimulus, vector_count, ALL_CHUNKS);
        let mut outcome = self.compare_and_triage(
            comparison,
            jobs,
            ExamplePolicy::FirstClasses,
            Some(vector_count),
        )?;
        outcome
            .reproduction_arguments
            .set_run(target, options, vector_count);
        if has_statistics(target, options) {
            outcome.scope.statistics = StatisticsScope::NotReached;
            if outcome.failures.is_empty() && !options.is_stopped() {
                check_error_statistics(&self.model_set, options, &mut outcome)?;
            }
        }
        Ok(outcome.with_final_verdict(options.is_stopped()))
    }

    /// Compares the chunks with `chunk_indexes` in a run of `vector_count` vectors.
    ///
    /// `known_classes` are the failure classes of the earlier parts of that run. Every other class
    /// gets one example, and the search for a key change that explains the failures runs only if
    /// `known_classes` is empty.
    pub fn compare_chunks(
        &self,
        vector_count: u64,
        chunk_indexes: Range<u64>,
        known_classes: &[FailureClass],
    ) -> Result<TargetOutcome> {
        let stimulus = create_stimulus(self.model_set.target, &self.options)?;
        let first_index = chunk_indexes.start * stimulus.get_layout().get_chunk_len() as u64;
        let comparison = Comparison {
            stimulus: Some(&stimulus),
            ..Comparison::default()
        };
        let jobs = list_jobs(&stimulus, vector_count, chunk_indexes);
        // The limit of `DEFAULT_VECTORS` prevents the confirmation of a key change in one
        // regression job from taking as long as the entire run.
        let confirmation_count = known_classes
            .is_empty()
            .then(|| vector_count.min(DEFAULT_VECTORS));
        let policy = ExamplePolicy::NewClasses { known_classes };
        let mut outcome = self.compare_and_triage(comparison, jobs, policy, confirmation_count)?;
        for example in outcome
            .failures
            .iter_mut()
            .flat_map(|failure| &mut failure.examples)
        {
            example.index += first_index;
        }
        Ok(outcome)
    }

    /// Compares the models on `jobs`, and minimizes the failures.
    ///
    /// With a `confirmation_count`, it also searches for a key change that explains the failures,
    /// and confirms the change on that many new vectors.
    pub(super) fn compare_and_triage(
        &self,
        comparison: Comparison,
        jobs: impl Iterator<Item = Result<ChunkJob>>,
        example_policy: ExamplePolicy,
        confirmation_count: Option<u64>,
    ) -> Result<TargetOutcome> {
        let Self { model_set, options } = self;
        let start_time = Instant::now();
        let totals = comparison.compare_models(model_set, jobs, options)?;
        let mut outcome = TargetOutcome::new(model_set, &totals, start_time.elapsed(), options);
        outcome.failures = triage_failures(model_set, &totals, example_policy, options)?;
        if let Some(vector_count) = confirmation_count {
            outcome.behaves_like =
                find_single_key_change(model_set, &totals, vector_count, options)?;
        }
        Ok(outcome)
    }

    /// Compares the first `vector_count` vectors without triage. Returns the scope of the
    /// comparison, or `None` if any vector failed.
    pub fn check_agreement(&self, vector_count: u64) -> Result<Option<Scope>> {
        let Self { model_set, options } = self;
        let stimulus = create_stimulus(model_set.target, options)?;
        let comparison = Comparison {
            stimulus: Some(&stimulus),
            progress_total: vector_count,
            csv_path: None,
        };
        let jobs = list_jobs(&stimulus, vector_count, ALL_CHUNKS);
        let totals = comparison.compare_models(model_set, jobs, options)?;
        Ok(totals
            .groups
            .is_empty()
            .then(|| Scope::new(model_set, &totals, options)))
    }

    /// Tests the error statistics of the model under test, without a bit comparison.
    pub fn check_statistics(&self) -> Result<TargetOutcome> {
        let Self { model_set, options } = self;
        let mut outcome =
            TargetOutcome::new(model_set, &RunTotals::default(), Duration::ZERO, options);
        outcome.scope.statistics = StatisticsScope::NotReached;
        check_error_statistics(model_set, options, &mut outcome)?;
        Ok(outcome)
    }
}

/// Returns a job for each of the `chunk_indexes` that exists in a run of `vector_count` vectors.
fn list_jobs(
    stimulus: &Stimulus,
    vector_count: u64,
    chunk_indexes: Range<u64>,
) -> impl Iterator<Item = Result<ChunkJob>> + use<> {
    let chunk_len = stimulus.get_layout().get_chunk_len();
    let chunk_ids =
        chunk_indexes.map(move |index| ChunkId::from_run(index, vector_count, chunk_len));
    chunk_ids
        .take_while(|chunk_id| chunk_id.len > 0)
        .map(ChunkJob::Generated)
        .map(Ok)
}
