//! Runs the jobs of one shard, and stores each job as soon as it finishes.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::sync::atomic::Ordering;

use dotcheck_core::error::Result;
use dotcheck_core::stats::Verdict;

use super::directory::RegressionDirectory;
use super::inputs::EntryInputs;
use super::job::{Job, JobId};
use super::job_runner::{JobRunner, create_empty_result};
use super::merged_results::MergedResults;
use super::plan::Plan;
use super::records::{Completion, EntryVersion, JobRecord, Manifest};
use super::reports::{ReportOptions, write_reports};
use super::shard::Shard;
use crate::bench::TargetOrigin;
use crate::cosim::{Options, ProgressCallback};
use crate::files::FORMAT_VERSION;
use crate::files::names::COMPLETION_FILE;
use crate::results::RegressionSummary;

/// The state of one attempt to run a shard.
struct ShardRun<'a> {
    plan: &'a Plan,
    manifest: Manifest,
    directory: &'a RegressionDirectory,
    /// The jobs that are assigned to this shard.
    jobs: Vec<&'a Job>,
    /// The base options of all jobs. Their progress callback does nothing, because the shard
    /// reports progress itself.
    options: Options,
    results: MergedResults,
}

/// How an attempt to run a shard ended.
#[derive(Clone, Copy, PartialEq)]
enum ShardStatus {
    Finished,
    /// A signal stopped the attempt.
    Interrupted,
    /// An input of an entry changed during the attempt.
    InputsChanged,
}

impl ShardRun<'_> {
    fn is_stopped(&self) -> bool {
        self.options.stop.load(Ordering::Relaxed)
    }

    /// Resumes or runs the jobs in order, until all are finished or the run is interrupted.
    fn run_jobs(&mut self, report_progress: &ProgressCallback) -> Result<()> {
        let mut finished_count = 0;
        // Only the models of one entry are held at a time.
        let mut current_runner: Option<JobRunner> = None;
        for job in &self.jobs {
            let entry_name = &self.plan.list.entries[job.entry_index].name;
            report_progress(
                entry_name,
                "jobs",
                finished_count as u64,
                self.jobs.len() as u64,
            );
            current_runner.take_if(|runner| runner.entry_index != job.entry_index);
            let runner = current_runner
                .get_or_insert_with(|| JobRunner::new(self.plan, job.entry_index, &self.options));
            let Some(record) = self.resume_or_run_job(job, runner)? else {
                break;
            };
            self.results.add_job(record, self.directory.get_path());
            finished_count += 1;
        }
        for job in &self.jobs[finished_count..] {
            let empty_result = create_empty_result(self.plan, job.entry_index);
            self.results.mark_unfinished(job.entry_index, empty_result);
        }
        Ok(())
    }

    /// Returns the stored result of `job` if it is still valid. Otherwise runs and stores the job,
    /// and returns `None` if it was interrupted.
    fn resume_or_run_job(&self, job: &Job, runner: &JobRunner) -> Result<Option<JobRecord>> {
        let earlier_result = self.results.get_entry(job.entry_index);
        if let Ok(stored) =
            JobRecord::read_from_directory(self.directory.get_path(), &self.manifest, &job.id)
            && runner.is_reusable(&stored, job, earlier_result)
        {
            return Ok(Some(stored));
        }
        let record = runner.run_job(job, self.manifest.format_run_id(), earlier_result);
        if self.is_stopped() {
            return Ok(None);
        }
        self.directory
            .store_record(job.id.get_file_name(), &record)?;
        Ok(Some(record))
    }

    /// Re-reads the inputs of every entry that has a bench file.
    ///
    /// This detects an edit during the run. It also lets `merge` compare an entry's inputs between
    /// shards, even if this shard ran no job of that entry.
    fn read_entry_versions(&mut self) -> Vec<EntryVersion> {
        let mut corpus_jobs: BTreeMap<usize, BTreeSet<String>> = BTreeMap::new();
        for job in &self.plan.jobs {
            if let JobId::Corpus(digest) = &job.id {
                corpus_jobs
                    .entry(job.entry_index)
                    .or_default()
                    .insert(digest.clone());
            }
        }
        let mut versions = Vec::new();
        for (entry_index, entry) in self.plan.list.entries.iter().enumerate() {
            let has_bench_file = matches!(entry.target.origin, TargetOrigin::Bench { .. });
            let needs_inputs =
                has_bench_file && !self.results.is_entry_aborted(entry_index) && !self.is_stopped();
            let inputs = needs_inputs.then(|| {
                let options = self.plan.create_options(entry_index, &self.options);
                EntryInputs::read_current(&entry.target, options)
            });
            // An interrupted build would look like a changed input.
            if let Some(inputs) = inputs.as_ref().filter(|_| !self.is_stopped()) {
                self.results
                    .add_inputs(entry_index, inputs, self.directory.get_path());
            }
            versions.push(EntryVersion {
                name: entry.name.clone(),
                inputs,
                corpus_jobs: corpus_jobs.remove(&entry_index).unwrap_or_default(),
            });
        }
        versions
    }

    /// Writes `completion.json`, which allows the shard to be merged, if the attempt has finished
    /// and no input changed during it.
    fn record_completion(&mut self, submission_id: Option<String>) -> Result<ShardStatus> {
        let entries = self.read_entry_versions();
        let has_changed_inputs = self.results.mark_changed_inputs();
        if self.is_stopped() {
            return Ok(ShardStatus::Interrupted);
        }
        if has_changed_inputs {
            return Ok(ShardStatus::InputsChanged);
        }
        let completion = Completion {
            format: FORMAT_VERSION,
            run_id: self.manifest.format_run_id(),
            submission_id,
            list_scope: self.plan.list_scope.clone(),
            entries,
        };
        self.directory.store_record(COMPLETION_FILE, &completion)?;
        Ok(ShardStatus::Finished)
    }

    /// Returns why the shard's summary does not cover the whole run, or `None` if it does.
    fn describe_partial_run(&self, status: ShardStatus) -> Option<String> {
        let shard = self.manifest.shard;
        let mut reasons = Vec::new();
        if shard.count > 1 {
            let suffix = if self.jobs.is_empty() {
                ", which has no work"
            } else {
                " alone"
            };
            reasons.push(format!("shard {shard}{suffix}"));
        }
        match status {
            ShardStatus::Finished => {}
            ShardStatus::Interrupted => {
                reasons.push("interrupted; the same command resumes it".into())
            }
            ShardStatus::InputsChanged => {
                reasons.push(
                    "inputs changed during the run; the same command reruns their jobs".into(),
                );
            }
        }
        (!reasons.is_empty()).then(|| reasons.join(", "))
    }

    fn take_summary(&mut self, status: ShardStatus) -> RegressionSummary {
        let shard = self.manifest.shard;
        if shard.count == 1 {
            self.results.finalize_verdicts();
        }
        let mut summary = self
            .results
            .take_summary(&self.manifest, self.plan.list_scope.clone());
        summary.partial_reason = self.describe_partial_run(status);
        summary.shard = (shard.count > 1).then(|| shard.to_string());
        summary.is_finished = status == ShardStatus::Finished;
        if !summary.is_finished {
            summary.verdict = summary.verdict.max(Verdict::Inconclusive);
        }
        summary
    }
}

/// Runs the jobs of `shard` that `directory` does not hold yet, and writes the shard's reports.
/// `submission_id` identifies the Slurm submission that started the shard, if one did.
pub(crate) fn run_shard(
    plan: &Plan,
    shard: Shard,
    submission_id: Option<String>,
    directory: &RegressionDirectory,
    options: &Options,
    report_options: &ReportOptions,
) -> Result<RegressionSummary> {
    let is_assigned = |job: &&Job| job.id.get_shard_index(shard.count) == shard.index;
    let mut run = ShardRun {
        plan,
        manifest: plan.create_manifest(shard),
        directory,
        jobs: plan.jobs.iter().filter(is_assigned).collect(),
        options: Options {
            progress: Arc::new(|_, _, _, _| ()),
            ..options.clone()
        },
        results: MergedResults::default(),
    };
    directory.assign_shard(&run.manifest)?;
    run.run_jobs(&options.progress)?;
    let status = run.record_completion(submission_id)?;
    let summary = run.take_summary(status);
    write_reports(summary, &run.results, directory, report_options)
}
