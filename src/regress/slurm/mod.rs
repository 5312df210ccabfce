//! Submits a regression to Slurm, as job arrays of shards and one job that merges them.

mod options;
mod sbatch;
mod scripts;

use std::sync::atomic::Ordering;
use std::time::SystemTime;

use dotcheck_core::error::{Result, bail};
pub(crate) use options::SlurmOptions;
use sbatch::Sbatch;
pub(crate) use sbatch::SubmittedJobs;
use scripts::JobScripts;

use super::digest::digest_text;
use super::directory::RegressionDirectory;
use super::plan::{Plan, PlanRequest};
use super::records::Manifest;
use super::reports::ReportOptions;
use super::shard::Shard;
use crate::cosim::{Options, PreparedTarget};

/// Builds the models of every entry into the cache, so that the shards do not each build them.
fn build_all_models(plan: &Plan, options: &Options) -> Result<()> {
    let entries = &plan.list.entries;
    for (entry_index, entry) in entries.iter().enumerate() {
        (options.progress)(
            &entry.name,
            "building",
            entry_index as u64,
            entries.len() as u64,
        );
        // A build error is ignored here. The shards report it, and it fails only this entry.
        _ = PreparedTarget::new(&entry.target, plan.create_options(entry_index, options));
        if options.stop.load(Ordering::Relaxed) {
            bail!("interrupted while building the models; no job was submitted");
        }
    }
    Ok(())
}

/// Builds every model once, writes the job scripts into `directory`, and submits the jobs.
///
/// Each shard reuses its stored jobs, so a second submission runs only the jobs that are missing or
/// outdated.
pub(crate) fn submit_regression(
    plan: &Plan,
    request: &PlanRequest,
    directory: RegressionDirectory,
    slurm_options: &SlurmOptions,
    options: &Options,
    report_options: &ReportOptions,
) -> Result<SubmittedJobs> {
    slurm_options.check_sbatch_options()?;
    let submission_id = digest_text(&format!("{:?} {}", SystemTime::now(), std::process::id()));
    let scripts = JobScripts::new(&submission_id, slurm_options, directory.get_path())?;
    let sbatch = Sbatch::new(slurm_options, &scripts.output_path)?;
    let manifest = plan.create_manifest(Shard {
        index: 1,
        count: slurm_options.shard_count,
    });
    directory.assign_shard(&Manifest {
        submission_id: Some(submission_id.clone()),
        ..manifest
    })?;

    build_all_models(plan, options)?;
    scripts.write_shard_scripts(&directory, request, plan.seed)?;
    scripts.write_merge_script(&directory, report_options)?;
    // The merge job must be able to lock the directory.
    drop(directory);
    sbatch.submit_jobs()
}
