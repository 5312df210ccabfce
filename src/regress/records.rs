//! The JSON files from which a shard is resumed and merged.

use std::collections::BTreeSet;
use std::path::Path;

use dotcheck_core::error::{Result, bail};
use serde::{Deserialize, Serialize};

use super::inputs::EntryInputs;
use super::job::JobId;
use super::shard::Shard;
use crate::files::names::{COMPLETION_FILE, MANIFEST_FILE};
use crate::files::read_versioned_json;
use crate::model::CodeCoverage;
use crate::results::{CoverageSources, EntryResult, ListScope};

/// `shard.json`, which states which shard of which plan a directory holds.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct Manifest {
    pub format: u32,
    #[serde(rename = "plan")]
    pub plan_digest: String,
    pub seed: u64,
    pub title: String,
    /// The number of jobs in the whole plan, not counting corpus jobs.
    #[serde(rename = "pieces")]
    pub job_count: usize,
    pub shard: Shard,
    /// Whether the shard is finished only once it has a [`Completion`]. This is false for a shard
    /// of dotcheck 0.1.0, which wrote no completion file.
    #[serde(default)]
    pub requires_completion: bool,
    /// The ID of a Slurm submission, if the directory holds that submission's shards instead of
    /// jobs of its own.
    #[serde(
        rename = "submission",
        default,
        skip_serializing_if = "Option::is_none"
    )]
    pub submission_id: Option<String>,
}

/// `pieces/N.json`, which holds the result of one finished job.
#[derive(Serialize, Deserialize)]
pub(super) struct JobRecord {
    pub format: u32,
    #[serde(rename = "run")]
    pub run_id: String,
    #[serde(rename = "piece")]
    pub id: JobId,
    #[serde(rename = "position")]
    pub entry_index: usize,
    #[serde(flatten)]
    pub inputs: EntryInputs,
    /// A digest of the other conditions that the result depends on, such as the instruction set and
    /// the paths in the commands that reproduce its failures. It must match for resuming, but not
    /// for merging.
    #[serde(default)]
    pub resume_key: String,
    /// The `--timeout` that the job ran with.
    #[serde(default)]
    pub timeout_seconds: u64,
    /// Whether the job did not run, because an earlier job aborted the entry.
    #[serde(rename = "skipped")]
    pub is_skipped: bool,
    #[serde(rename = "entry")]
    pub result: EntryResult,
    #[serde(rename = "points")]
    pub code_coverage: CodeCoverage,
    #[serde(default)]
    pub coverage_sources: CoverageSources,
}

/// `completion.json`, which states that the latest attempt to run a shard finished, and records the
/// inputs that it used.
///
/// Every attempt deletes the file first, so the jobs of an earlier attempt cannot be merged until
/// the new attempt has confirmed them.
#[derive(Serialize, Deserialize)]
pub(super) struct Completion {
    pub format: u32,
    #[serde(rename = "run")]
    pub run_id: String,
    /// The Slurm submission that started the shard, if one did.
    #[serde(rename = "submission")]
    pub submission_id: Option<String>,
    pub list_scope: ListScope,
    /// Every entry of the plan, including those of which this shard has no job.
    pub entries: Vec<EntryVersion>,
}

/// The inputs of one entry at the time when a shard finished.
#[derive(Serialize, Deserialize)]
pub(super) struct EntryVersion {
    pub name: String,
    /// `None` if the entry was aborted, or if all of its sources are built into dotcheck.
    pub inputs: Option<EntryInputs>,
    /// The digests of the entry's corpus jobs, including those that other shards run.
    pub corpus_jobs: BTreeSet<String>,
}

impl Manifest {
    pub fn read_from_directory(directory: &Path) -> Result<Self> {
        let path = directory.join(MANIFEST_FILE);
        let manifest: Self = read_versioned_json(&path)?;
        if !manifest.shard.is_valid() {
            bail!(
                "{}: the shard {} is out of range",
                path.display(),
                manifest.shard
            );
        }
        Ok(manifest)
    }

    /// Returns the identifier that all results of the same plan and seed share.
    pub fn format_run_id(&self) -> String {
        format!("{}-{}", self.plan_digest, self.seed)
    }
}

impl JobRecord {
    /// Reads the job `id` of the shard in `directory`, which `manifest` describes.
    pub fn read_from_directory(directory: &Path, manifest: &Manifest, id: &JobId) -> Result<Self> {
        let path = directory.join(id.get_file_name());
        if !path.exists() {
            bail!(
                "{}: shard {} is unfinished: job {id} is missing; run the shard again to resume it",
                directory.display(),
                manifest.shard
            );
        }
        let mut record: Self = read_versioned_json(&path)?;
        let run_id = manifest.format_run_id();
        if record.run_id != run_id || record.id != *id {
            bail!(
                "{}: the file is from a different run or job: it holds job {} of run {}, not job \
                 {id} of run {run_id}",
                path.display(),
                record.id,
                record.run_id
            );
        }
        record.result.restore_failure_sources();
        Ok(record)
    }
}

impl Completion {
    /// Reads `completion.json` of the shard in `directory`, which `manifest` describes. Returns
    /// `None` for a shard of version 0.1.0, which has none.
    pub fn read_from_directory(directory: &Path, manifest: &Manifest) -> Result<Option<Self>> {
        if !manifest.requires_completion {
            return Ok(None);
        }
        let path = directory.join(COMPLETION_FILE);
        if !path.exists() {
            bail!(
                "{}: shard {} is unfinished: its latest attempt wrote no {COMPLETION_FILE}; run \
                 the shard again to resume it",
                directory.display(),
                manifest.shard
            );
        }
        let completion: Self = read_versioned_json(&path)?;
        let run_id = manifest.format_run_id();
        if completion.run_id != run_id {
            bail!(
                "{}: the file is from a different run: {}, not {run_id}",
                path.display(),
                completion.run_id
            );
        }
        Ok(Some(completion))
    }
}
