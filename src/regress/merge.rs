//! Merges the stored jobs of all shards of one run.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use dotcheck_core::error::{Result, bail};

use super::directory::RegressionDirectory;
use super::job::JobId;
use super::merged_results::MergedResults;
use super::records::JobRecord;
use super::reports::{ReportOptions, write_reports};
use super::stored_shard::{StoredShard, create_different_run_error, read_complete_run};
use crate::results::{InputChange, ListScope, RegressionSummary};

/// Adds the jobs of a complete run, in the order of the plan.
struct ShardMerger<'a> {
    /// All shards, sorted by index.
    shards: &'a [StoredShard],
    results: MergedResults,
}

/// The corpus of one entry, as one shard saw it.
struct CorpusSnapshot<'a> {
    shard_directory: &'a Path,
    job_digests: &'a BTreeSet<String>,
}

impl<'a> ShardMerger<'a> {
    /// Returns the shard that the job `id` is assigned to.
    fn get_assigned_shard(&self, id: &JobId) -> &'a StoredShard {
        &self.shards[id.get_shard_index(self.shards.len()) - 1]
    }

    fn add_job(&mut self, record: JobRecord) -> Result<()> {
        let directory = &self.get_assigned_shard(&record.id).directory;
        if record.is_skipped && !self.results.is_entry_aborted(record.entry_index) {
            bail!(
                "{}: job {} was skipped, but no earlier job aborted its entry; run the shard again",
                directory.display(),
                record.id
            );
        }
        self.results.add_job(record, directory);
        Ok(())
    }

    fn list_corpus_snapshots(&self, entry_index: usize) -> Vec<CorpusSnapshot<'a>> {
        let get_snapshot = |shard: &'a StoredShard| {
            let version = shard.get_entry_versions().get(entry_index)?;
            Some(CorpusSnapshot {
                shard_directory: &shard.directory,
                job_digests: &version.corpus_jobs,
            })
        };
        self.shards.iter().filter_map(get_snapshot).collect()
    }

    /// Adds the jobs of the corpus files that every shard saw.
    ///
    /// A file that only some shards saw was added by `--keep-failures`, and repeats a failure of
    /// this run. That file's job is added only if it aborted the entry, because the abort is then
    /// the reason why its shard skipped the entry's later jobs.
    fn add_corpus_jobs(&mut self, entry_index: usize) -> Result<()> {
        let snapshots = self.list_corpus_snapshots(entry_index);
        let all_digests: BTreeSet<&String> = snapshots
            .iter()
            .flat_map(|snapshot| snapshot.job_digests)
            .collect();
        for digest in all_digests {
            let id = JobId::Corpus(digest.clone());
            let shard = self.get_assigned_shard(&id);
            let has_job = |snapshot: &CorpusSnapshot| snapshot.job_digests.contains(digest);
            let has_shard_run_job = snapshots
                .iter()
                .any(|snapshot| snapshot.shard_directory == shard.directory && has_job(snapshot));
            if has_shard_run_job {
                let record = shard.read_job(&id)?;
                if record.result.is_aborted() || snapshots.iter().all(has_job) {
                    self.add_job(record)?;
                }
            }
        }
        Ok(())
    }

    /// Rejects shards that saw different corpus files for an entry that did not fail.
    fn check_same_corpus(&self, entry_index: usize, entry_name: &str) -> Result<()> {
        let snapshots = self.list_corpus_snapshots(entry_index);
        if let Some(first) = snapshots.first()
            && let Some(other) = snapshots
                .iter()
                .find(|snapshot| snapshot.job_digests != first.job_digests)
            && !self.results.has_entry_failed(entry_index)
        {
            let difference = format!("it had a different corpus for `{entry_name}`");
            return Err(create_different_run_error(
                other.shard_directory,
                first.shard_directory,
                &difference,
            ));
        }
        Ok(())
    }

    /// Adds the inputs that each shard saw when it finished.
    fn add_final_inputs(&mut self) {
        for shard in self.shards {
            for (entry_index, version) in shard.get_entry_versions().iter().enumerate() {
                if let Some(inputs) = &version.inputs {
                    self.results
                        .add_inputs(entry_index, inputs, &shard.directory);
                }
            }
        }
    }

    /// Rejects shards that saw different versions of a source, a tool or a run-time input.
    fn check_same_inputs(&self) -> Result<()> {
        for (&entry_index, conflict) in &self.results.conflicts {
            let name = self
                .results
                .get_entry(entry_index)
                .map_or("", |entry| &entry.name);
            let difference = match &conflict.input {
                // A build that fails in one shard fails its entry, but must not prevent the merge.
                _ if conflict.is_build_failure && self.results.has_entry_failed(entry_index) => {
                    continue;
                }
                _ if conflict.is_build_failure => format!("`{name}` builds in only one of them"),
                InputChange::Sources => {
                    format!("it built `{name}` from different sources or tools")
                }
                InputChange::RuntimeInput(input) => {
                    format!("it ran `{name}` with a different version of {input}")
                }
            };
            return Err(create_different_run_error(
                &conflict.second_directory,
                &conflict.first_directory,
                &difference,
            ));
        }
        Ok(())
    }
}

/// Merges the shards in `shard_directories`, and writes the reports to `output`. If they are not
/// exactly the shards of one run, it returns an error and writes no report.
pub(crate) fn merge_shards(
    shard_directories: &[PathBuf],
    output: &RegressionDirectory,
    report_options: &ReportOptions,
) -> Result<RegressionSummary> {
    let shards = read_complete_run(shard_directories)?;
    let manifest = &shards[0].manifest;
    let entry_versions = shards[0].get_entry_versions();
    let mut merger = ShardMerger {
        shards: &shards,
        results: MergedResults::default(),
    };
    for entry_index in 0..entry_versions.len() {
        merger.add_corpus_jobs(entry_index)?;
    }
    for id in (0..manifest.job_count).map(JobId::Index) {
        merger.add_job(merger.get_assigned_shard(&id).read_job(&id)?)?;
    }
    merger.add_final_inputs();
    merger.check_same_inputs()?;
    for (entry_index, version) in entry_versions.iter().enumerate() {
        merger.check_same_corpus(entry_index, &version.name)?;
    }

    let mut list_scope = ListScope::default();
    for completion in shards.iter().flat_map(|shard| &shard.completion) {
        list_scope.merge_scope(&completion.list_scope);
    }
    let mut results = merger.results;
    results.finalize_verdicts();
    let summary = results.take_summary(manifest, list_scope);
    write_reports(summary, &results, output, report_options)
}
