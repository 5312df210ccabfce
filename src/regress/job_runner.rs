//! Builds the models of one entry, and runs jobs on them.

use std::path::Path;

use dotcheck_core::error::{IoResultExt, Result, bail};
use dotcheck_core::simd::Isa;

use super::corpus::{CorpusFile, digest_vector_file};
use super::digest::digest_text;
use super::inputs::EntryInputs;
use super::job::{Job, Task};
use super::plan::Plan;
use super::records::JobRecord;
use crate::bench::{Target, TargetOrigin};
use crate::cosim::{self, FailureClass, Options, PreparedTarget, TargetOutcome};
use crate::files::FORMAT_VERSION;
use crate::files::names::FAILURES_DIRECTORY;
use crate::model::{CodeCoverage, WrappedDesign};
use crate::report::summary::{VectorOrigin, record_job_outcome};
use crate::results::{CoverageSource, CoverageSources, EntryResult};
use crate::worker::record_runtime_inputs;

/// Runs the jobs of one entry.
pub(super) struct JobRunner<'a> {
    plan: &'a Plan,
    pub entry_index: usize,
    options: Options,
    /// The entry's models, or the error from building them, which each of the entry's jobs reports.
    prepared: Result<PreparedTarget<'a>>,
    /// The current value of [`EntryInputs::sources_digest`].
    sources_digest: Option<String>,
    /// The current value of [`JobRecord::resume_key`].
    resume_key: String,
}

/// Creates the initial result of an entry of `plan`, before any of its jobs has run.
pub(super) fn create_empty_result(plan: &Plan, entry_index: usize) -> EntryResult {
    let entry = &plan.list.entries[entry_index];
    let request = plan.requests[entry_index];
    EntryResult {
        request: Some(request),
        ..EntryResult::new(
            &entry.name,
            &request.engine.to_string(),
            &entry.target.arguments,
        )
    }
}

/// Determines where a reader of the lcov file finds each source file that `coverage` names.
fn locate_coverage_sources(target: &Target, coverage: &CodeCoverage) -> Result<CoverageSources> {
    let mut sources = CoverageSources::new();
    for name in coverage.files.keys() {
        let path = Path::new(name);
        let source = if matches!(target.origin, TargetOrigin::Project { rtl: None }) {
            // The user has no copy of the built-in RTL, so the result stores the source text.
            let design = WrappedDesign::new(target)?.design;
            let path = design
                .sources
                .base_directory
                .join(path.file_name().unwrap_or_default());
            CoverageSource::Text(std::fs::read_to_string(&path).with_path(&path)?)
        } else {
            CoverageSource::Path(
                std::path::absolute(path)
                    .with_path(path)?
                    .display()
                    .to_string(),
            )
        };
        sources.insert(name.clone(), source);
    }
    Ok(sources)
}

/// Returns the classes of the failures that `result` has on generated stimulus.
fn list_generated_failure_classes(result: Option<&EntryResult>) -> Vec<FailureClass> {
    let groups = result.into_iter().flat_map(|result| &result.failures);
    let generated_groups = groups.filter(|group| !group.signature.is_from_corpus);
    generated_groups
        .map(|group| group.signature.class)
        .collect()
}

impl<'a> JobRunner<'a> {
    /// Builds the models of an entry of `plan`, or loads them from the cache.
    pub fn new(plan: &'a Plan, entry_index: usize, base_options: &Options) -> Self {
        let target = &plan.list.entries[entry_index].target;
        let options = plan.create_options(entry_index, base_options);
        let prepared = PreparedTarget::new(target, options.clone());
        let build_key = prepared.as_ref().ok().map(PreparedTarget::get_build_key);
        Self {
            plan,
            entry_index,
            options,
            sources_digest: prepared
                .as_ref()
                .ok()
                .map(PreparedTarget::get_version_digest),
            resume_key: digest_text(&format!(
                "{target:?} {build_key:?} {:?}",
                Isa::get_current()
            )),
            prepared,
        }
    }

    fn get_target(&self) -> &'a Target {
        &self.plan.list.entries[self.entry_index].target
    }

    /// Returns whether the `stored` result of `job` may be used instead of running the job again.
    /// `earlier_result` holds the merged results of the entry's earlier jobs in this shard.
    pub fn is_reusable(
        &self,
        stored: &JobRecord,
        job: &Job,
        earlier_result: Option<&EntryResult>,
    ) -> bool {
        // An error, a crash or a timeout may be due to the host and not to the design, so an
        // aborted job runs again.
        !stored.result.is_aborted()
            && stored.is_skipped == earlier_result.is_some_and(EntryResult::is_aborted)
            && stored.resume_key == self.resume_key
            && stored.timeout_seconds <= self.options.timeout.as_secs()
            && stored.inputs.sources_digest == self.sources_digest
            && stored.inputs.runtime_inputs.is_current()
            && (stored.result.has_rtl_coverage || !matches!(job.task, Task::MeasureRtlCoverage))
    }

    /// Runs `job`, or skips it if `earlier_result` is aborted. Any error is stored in the returned
    /// record, so that it fails only this entry.
    pub fn run_job(
        &self,
        job: &Job,
        run_id: String,
        earlier_result: Option<&EntryResult>,
    ) -> JobRecord {
        let mut record = JobRecord {
            format: FORMAT_VERSION,
            run_id,
            id: job.id.clone(),
            entry_index: self.entry_index,
            inputs: EntryInputs {
                sources_digest: self.sources_digest.clone(),
                ..EntryInputs::default()
            },
            resume_key: self.resume_key.clone(),
            timeout_seconds: self.options.timeout.as_secs(),
            is_skipped: earlier_result.is_some_and(EntryResult::is_aborted),
            result: create_empty_result(self.plan, self.entry_index),
            code_coverage: CodeCoverage::default(),
            coverage_sources: CoverageSources::new(),
        };
        match &self.prepared {
            _ if record.is_skipped => {}
            Ok(prepared) => {
                let (status, runtime_inputs) = record_runtime_inputs(|| {
                    self.run_task(&job.task, prepared, earlier_result, &mut record)
                });
                record.inputs.runtime_inputs = runtime_inputs;
                if let Err(error) = status {
                    record.result.record_error(&error);
                }
            }
            Err(error) => record.result.record_error(error),
        }
        record
    }

    /// Runs `task`, and stores its results in the empty `record`.
    fn run_task(
        &self,
        task: &Task,
        prepared: &PreparedTarget,
        earlier_result: Option<&EntryResult>,
        record: &mut JobRecord,
    ) -> Result<()> {
        let mut origin = VectorOrigin::Stimulus;
        let outcome = match task {
            Task::ReplayCorpusFile(file) => {
                let outcome = self.replay_corpus_file(file, prepared)?;
                origin = VectorOrigin::Corpus;
                record.result.corpus_files.insert(file.name.clone());
                record.result.verdict = outcome.verdict;
                outcome
            }
            Task::CompareChunks(chunks) => {
                let vector_count = self.plan.requests[self.entry_index].vector_count;
                let known_classes = list_generated_failure_classes(earlier_result);
                prepared.compare_chunks(vector_count, chunks.clone(), &known_classes)?
            }
            Task::TestStatistics => prepared.check_statistics()?,
            Task::MeasureRtlCoverage => {
                record.code_coverage = prepared.measure_rtl_coverage()?;
                record.coverage_sources =
                    locate_coverage_sources(self.get_target(), &record.code_coverage)?;
                record.result.has_rtl_coverage = !record.code_coverage.files.is_empty();
                return Ok(());
            }
        };
        let file_prefix = format!("{FAILURES_DIRECTORY}/{}", self.entry_index + 1);
        record_job_outcome(&mut record.result, &outcome, origin, &file_prefix);
        Ok(())
    }

    fn replay_corpus_file(
        &self,
        file: &CorpusFile,
        prepared: &PreparedTarget,
    ) -> Result<TargetOutcome> {
        let options = Options {
            models: Some(prepared.get_models()),
            vectors: None,
            stimulus: None,
            ..self.options.clone()
        };
        let mut outcome = cosim::replay(self.get_target(), &file.path, &options)?;
        let Some(target_outcome) = outcome.targets.pop() else {
            bail!("{}: the replay was interrupted", file.path.display());
        };
        if digest_vector_file(&file.path)? != file.content_digest {
            bail!(
                "{}: this corpus file changed during the run",
                file.path.display()
            );
        }
        Ok(target_outcome)
    }
}
