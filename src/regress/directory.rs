//! The output directory of a regression. [`crate::files::names`] lists the files in it.

use std::path::Path;

use dotcheck_core::error::Result;
use serde::Serialize;

use super::records::Manifest;
use crate::files::names::{
    COMPLETION_FILE, MANIFEST_FILE, PREVIOUS_DIRECTORY, REPORT_FILES, SUMMARY_FILE,
};
use crate::files::{
    FileGroup, LockPolicy, OutputDirectory, ReportWriter, claim_report_directory, format_json,
};
use crate::results::RegressionSummary;

/// A regression's output directory, which is locked for this process.
pub(crate) struct RegressionDirectory {
    pub(super) output: OutputDirectory,
}

impl RegressionDirectory {
    /// Creates and locks the directory `path`, and invalidates its earlier results as `writer`
    /// requires. Call this before the list is read, so that a command that fails or is killed
    /// leaves no earlier verdict in the directory.
    pub fn claim_for_writer(path: &Path, writer: ReportWriter) -> Result<Self> {
        let output = claim_report_directory(path, LockPolicy::Reject, writer)?;
        output.check_names_are_free(&FileGroup::Reports, &[SUMMARY_FILE])?;
        output.check_names_are_free(&FileGroup::Reports, &REPORT_FILES)?;
        Ok(Self { output })
    }

    /// Locks the directory for `regress --slurm --wait`, which merges the shards again after
    /// Slurm's merge job has ended. Any reports of that job belong to the same run, so they are
    /// deleted and do not replace `previous/`.
    pub fn claim_for_second_merge(path: &Path) -> Result<Self> {
        let output = OutputDirectory::open_locked(path, LockPolicy::Reject)?;
        output.remove_group(&FileGroup::Reports)?;
        Ok(Self { output })
    }

    pub(super) fn get_path(&self) -> &Path {
        self.output.get_path()
    }

    /// Returns the seed of the run in this directory, if that run is unfinished and the digest of
    /// its plan is `plan_digest`.
    pub(super) fn find_unfinished_seed(&self, plan_digest: &str) -> Option<u64> {
        let manifest = Manifest::read_from_directory(self.get_path()).ok()?;
        // Claiming the directory has moved the summary of a finished run to `previous/`.
        let summary_path = self.get_path().join(PREVIOUS_DIRECTORY).join(SUMMARY_FILE);
        let summary = RegressionSummary::read_file(&summary_path);
        let is_finished = summary.is_ok_and(|summary| summary.run_id == manifest.format_run_id());
        (manifest.plan_digest == plan_digest && !is_finished).then_some(manifest.seed)
    }

    /// Makes this the directory of the shard that `manifest` describes. Stored jobs remain if the
    /// stored manifest equals `manifest`, and are otherwise archived.
    pub(super) fn assign_shard(&self, manifest: &Manifest) -> Result<()> {
        let stored_manifest = Manifest::read_from_directory(self.get_path()).ok();
        if stored_manifest.as_ref() != Some(manifest) {
            self.output.archive_group(&FileGroup::Jobs)?;
            self.store_record(MANIFEST_FILE, manifest)?;
        }
        self.output
            .check_names_are_free(&FileGroup::Jobs, &[COMPLETION_FILE])
    }

    /// Writes `record` as JSON to the file `name`, as part of the file group `FileGroup::Jobs`.
    pub(super) fn store_record(
        &self,
        name: impl AsRef<Path>,
        record: &impl Serialize,
    ) -> Result<()> {
        self.output
            .write_file(&FileGroup::Jobs, name, format_json(record))
            .map(drop)
    }
}
