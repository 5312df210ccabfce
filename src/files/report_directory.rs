//! Claims the directory into which `run`, `replay`, `regress` or `merge` writes its reports.
//!
//! To claim a directory is to lock it and invalidate the results in it. After a claim, nothing that
//! an earlier command left in the directory can be mistaken for the verdict of the new command,
//! even if that command ends with an error or is killed.

use std::fs;
use std::path::{Path, PathBuf};

use dotcheck_core::error::{IoResultExt, Result};
use dotcheck_core::stats::Verdict;
use serde::Deserialize;
use serde::de::IgnoredAny;

use super::file_record::FileGroup;
use super::names::{
    COMPLETION_FILE, MANIFEST_FILE, MERGE_LOG_FILE, PREVIOUS_DIRECTORY, SHARD_SCRIPT_FILE,
    SHARDS_DIRECTORY, SLURM_DIRECTORY, SUMMARY_FILE,
};
use super::output_directory::{LockPolicy, OutputDirectory};
use super::paths::list_directory;
use super::versioned_json::read_versioned_json;

/// The command that claims a directory. It determines what happens to the jobs (the stored partial
/// results) of an earlier regression in that directory.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum ReportWriter {
    /// `run` or `replay`. The jobs are archived.
    Run,
    /// `regress` on this machine. The jobs may be resumed, but cannot be merged until the
    /// regression finishes.
    Regression,
    /// `regress --slurm`. The jobs of every shard in `shards/` are treated as for
    /// [`Self::Regression`].
    SlurmSubmission,
    /// `merge`. The jobs are not changed, because they may be its input.
    Merge,
}

/// The keys of an earlier `summary.json` that decide whether its reports are archived.
#[derive(Deserialize)]
struct SummaryStatus {
    verdict: Verdict,
    /// Only the summary of a regression has this key.
    is_finished: Option<bool>,
}

/// The keys that identify a `shard.json` as dotcheck's, and tell how its shard is merged.
#[derive(Deserialize)]
struct ManifestHeader {
    #[serde(rename = "plan")]
    _plan: IgnoredAny,
    #[serde(rename = "shard")]
    _shard: IgnoredAny,
    #[serde(default)]
    requires_completion: bool,
}

/// The keys that identify a `completion.json` as dotcheck's.
#[derive(Deserialize)]
struct CompletionHeader {
    #[serde(rename = "run")]
    _run: IgnoredAny,
    #[serde(rename = "entries")]
    _entries: IgnoredAny,
}

/// Creates and locks the directory `path`, and invalidates the results of the previous command.
///
/// Call this before any input is read, because the command may end at any moment after that.
pub(crate) fn claim_report_directory(
    path: &Path,
    policy: LockPolicy,
    writer: ReportWriter,
) -> Result<OutputDirectory> {
    let directory = OutputDirectory::open_locked(path, policy)?;
    if writer == ReportWriter::Merge {
        archive_or_remove_reports(&directory)?;
        return Ok(directory);
    }

    let manifest = read_manifest_header(path);
    let had_submission =
        manifest.is_some() && path.join(SLURM_DIRECTORY).join(SHARD_SCRIPT_FILE).exists();
    let has_shards = had_submission || writer == ReportWriter::SlurmSubmission;
    let shard_paths = if has_shards {
        list_shard_directories(path)?
    } else {
        Vec::new()
    };
    // The completion files are deleted first, because deleting succeeds on a full disk, whereas the
    // later steps may fail. A shard without its completion file cannot be merged.
    remove_completion(path)?;
    shard_paths
        .iter()
        .try_for_each(|shard_path| remove_completion(shard_path))?;

    archive_or_remove_reports(&directory)?;
    // The jobs of version 0.1.0 merge without a completion file. A different dotcheck binary ran
    // them, so they cannot be resumed, and are archived to prevent a merge.
    let has_format_1_jobs = manifest.is_some_and(|manifest| !manifest.requires_completion);
    if writer == ReportWriter::Run || has_format_1_jobs {
        directory.archive_group(&FileGroup::Jobs)?;
    }
    for shard_path in shard_paths {
        claim_report_directory(&shard_path, policy, ReportWriter::Regression)?;
    }
    if had_submission {
        archive_slurm_logs(path)?;
    }
    Ok(directory)
}

fn read_manifest_header(directory: &Path) -> Option<ManifestHeader> {
    read_versioned_json(&directory.join(MANIFEST_FILE)).ok()
}

/// Lists the output directories of the shards of a Slurm submission in `directory`.
fn list_shard_directories(directory: &Path) -> Result<Vec<PathBuf>> {
    let mut paths = list_directory(&directory.join(SHARDS_DIRECTORY))?;
    paths.retain(|path| read_manifest_header(path).is_some());
    Ok(paths)
}

fn remove_completion(directory: &Path) -> Result<()> {
    let path = directory.join(COMPLETION_FILE);
    // A file that does not parse may be the user's, and `merge` rejects it in any case.
    if read_versioned_json::<CompletionHeader>(&path).is_ok() {
        fs::remove_file(&path).with_path(&path)?;
    }
    Ok(())
}

/// Archives or deletes the summary and the reports of the previous command.
///
/// The reports of a failed run, and those of a finished regression, which may serve as a baseline,
/// move to `previous/`. All others are deleted, so that they do not replace such reports in
/// `previous/`.
fn archive_or_remove_reports(directory: &OutputDirectory) -> Result<()> {
    let summary_bytes = fs::read(directory.get_path().join(SUMMARY_FILE)).unwrap_or_default();
    let summary = serde_json::from_slice::<SummaryStatus>(&summary_bytes).ok();
    let has_failed = summary
        .as_ref()
        .is_some_and(|summary| summary.verdict == Verdict::Fail);
    let should_archive = summary
        .and_then(|summary| summary.is_finished)
        .unwrap_or(has_failed);
    if !should_archive {
        return directory.remove_group(&FileGroup::Reports);
    }
    let result = directory.archive_group(&FileGroup::Reports);
    // Reports without a failure are deleted if they cannot be archived, so that they are not
    // mistaken for the verdict of the new command.
    if result.is_err() && !has_failed {
        directory.remove_group(&FileGroup::Reports)?;
    }
    result
}

/// Moves the job logs to `previous/`. Slurm writes them, so the journal does not list them.
fn archive_slurm_logs(directory: &Path) -> Result<()> {
    let archive_directory = directory.join(PREVIOUS_DIRECTORY).join(SLURM_DIRECTORY);
    for path in list_directory(&directory.join(SLURM_DIRECTORY))? {
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        if name == MERGE_LOG_FILE || (name.starts_with("shard-") && name.ends_with(".log")) {
            fs::create_dir_all(&archive_directory).with_path(&archive_directory)?;
            fs::rename(&path, archive_directory.join(&*name)).with_path(&path)?;
        }
    }
    Ok(())
}
