//! Accumulates the results of jobs into the results of their entries.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use dotcheck_core::stats::Verdict;

use super::inputs::EntryInputs;
use super::records::{JobRecord, Manifest};
use crate::model::CodeCoverage;
use crate::results::{
    CoverageSources, EntryResult, InputChange, Interruption, ListScope, RegressionSummary,
};

/// Two different versions of one input of an entry.
pub(super) struct InputConflict {
    pub input: InputChange,
    /// The directory of the shard that reported the first version.
    pub first_directory: PathBuf,
    /// The directory of the shard that reported the second version.
    pub second_directory: PathBuf,
    /// Whether the models did not build in one of the two shards, so that the version of that
    /// shard's sources is unknown.
    pub is_build_failure: bool,
}

/// The inputs that the jobs of an entry have reported so far.
struct KnownInputs {
    inputs: EntryInputs,
    /// The directory of the first shard that reported them.
    directory: PathBuf,
}

/// The merged results of the jobs so far, which must be added in the order of the plan. The keys of
/// all maps are entry indices.
#[derive(Default)]
pub(super) struct MergedResults {
    entries: BTreeMap<usize, EntryResult>,
    known_inputs: BTreeMap<usize, KnownInputs>,
    pub conflicts: BTreeMap<usize, InputConflict>,
    pub code_coverage: CodeCoverage,
    pub coverage_sources: CoverageSources,
}

impl MergedResults {
    pub fn get_entry(&self, entry_index: usize) -> Option<&EntryResult> {
        self.entries.get(&entry_index)
    }

    /// Returns whether an error, a crash, a timeout or a protocol violation has ended the entry, so
    /// that its later jobs are skipped.
    pub fn is_entry_aborted(&self, entry_index: usize) -> bool {
        self.get_entry(entry_index)
            .is_some_and(EntryResult::is_aborted)
    }

    pub fn has_entry_failed(&self, entry_index: usize) -> bool {
        self.get_entry(entry_index)
            .is_some_and(|entry| entry.verdict == Verdict::Fail)
    }

    /// Adds a job of the shard in `directory`.
    pub fn add_job(&mut self, record: JobRecord, directory: &Path) {
        self.add_inputs(record.entry_index, &record.inputs, directory);
        if !self.is_entry_aborted(record.entry_index) {
            self.code_coverage.merge_counts(record.code_coverage);
            self.coverage_sources.extend(record.coverage_sources);
        }
        if let Some(entry) = self.entries.get_mut(&record.entry_index) {
            entry.merge_next_job(record.result);
        } else {
            self.entries.insert(record.entry_index, record.result);
        }
    }

    /// Adds the `inputs` that the shard in `directory` saw for an entry, and records the first
    /// conflict with those that were added before.
    pub fn add_inputs(&mut self, entry_index: usize, inputs: &EntryInputs, directory: &Path) {
        let known = self
            .known_inputs
            .entry(entry_index)
            .or_insert_with(|| KnownInputs {
                inputs: inputs.clone(),
                directory: directory.into(),
            });
        if let Some(input) = known.inputs.merge_inputs(inputs) {
            self.conflicts
                .entry(entry_index)
                .or_insert_with(|| InputConflict {
                    input,
                    first_directory: known.directory.clone(),
                    second_directory: directory.into(),
                    is_build_failure: known.inputs.sources_digest.is_none()
                        || inputs.sources_digest.is_none(),
                });
        }
    }

    /// Records that a job of an entry has not run. `empty_result` becomes the entry's result if no
    /// job of the entry has run.
    pub fn mark_unfinished(&mut self, entry_index: usize, empty_result: EntryResult) {
        let entry = self.entries.entry(entry_index).or_insert(empty_result);
        entry.record_interruption(Interruption::Stopped);
    }

    /// Marks each entry that has an input conflict as interrupted. Returns whether any entry was
    /// marked.
    pub fn mark_changed_inputs(&mut self) -> bool {
        let mut has_changed = false;
        for (entry_index, conflict) in &self.conflicts {
            // An entry that did not build has failed, whatever its inputs are.
            if let Some(entry) = self.entries.get_mut(entry_index)
                && !(conflict.is_build_failure && entry.verdict == Verdict::Fail)
            {
                entry.record_interruption(Interruption::InputChanged(conflict.input.clone()));
                has_changed = true;
            }
        }
        has_changed
    }

    /// Makes an entry inconclusive if any check that the list requested for it did not run. Call
    /// this only if the jobs of all shards have been added.
    pub fn finalize_verdicts(&mut self) {
        self.entries
            .values_mut()
            .for_each(EntryResult::finalize_verdict);
    }

    /// Moves the entries into a summary of the run that `manifest` describes.
    pub fn take_summary(
        &mut self,
        manifest: &Manifest,
        list_scope: ListScope,
    ) -> RegressionSummary {
        let entries = std::mem::take(&mut self.entries).into_values().collect();
        let mut summary = RegressionSummary::new(&manifest.title, manifest.seed, entries);
        if !list_scope.corpus_gaps.is_empty() {
            summary.verdict = summary.verdict.max(Verdict::Inconclusive);
        }
        RegressionSummary {
            run_id: manifest.format_run_id(),
            list_scope,
            ..summary
        }
    }
}
