//! The commands `regress` and `merge`.

use std::path::PathBuf;

use clap::Args;
use dotcheck_core::error::Result;
use dotcheck_core::simd::Isa;
use serde::Serialize;
use serde_json::json;

use super::CommandOutput;
use super::arguments::{WorkerArguments, get_program_name};
use super::progress::run_with_progress_bar;
use crate::files::ReportWriter;
use crate::files::names::{HTML_FILE, SUMMARY_FILE};
use crate::regress::{
    Plan, PlanRequest, RegressionDirectory, ReportOptions, Shard, SlurmOptions, SubmittedJobs,
    find_baseline_file, merge_shards, run_shard, submit_regression,
};
use crate::report::summary::{describe_corpus_gaps, render_summary_text};
use crate::results::RegressionSummary;

/// Run a regression list: all of it, one shard of it, or on a Slurm cluster
#[derive(Args)]
#[command(after_help = "Examples:
  dotcheck regress --tier smoke --out results
  dotcheck regress my_list.toml --tier nightly --seed 7 --shard 2/8 --out results/2
  dotcheck regress my_list.toml --tier nightly --slurm 8 --partition sim --wait --out results")]
pub(super) struct RegressArguments {
    /// The regression list [default: the built-in list]
    list: Option<PathBuf>,
    /// The tier to run [default: smoke if the list has it, and otherwise every entry]
    #[arg(long, value_name = "NAME")]
    tier: Option<String>,
    /// Seed of all stimulus [default: the tier's seed]
    #[arg(long, value_name = "S")]
    seed: Option<u64>,
    /// Run only shard I of N, where I counts from 1
    #[arg(long, value_name = "I/N")]
    shard: Option<Shard>,
    #[command(flatten)]
    slurm_arguments: SlurmArguments,
    /// The ID of the Slurm submission that started this shard
    #[arg(long, requires = "shard", hide = true)]
    submission: Option<String>,
    #[arg(from_global)]
    isa: Option<Isa>,
    #[command(flatten)]
    reports: ReportArguments,
    #[command(flatten)]
    workers: WorkerArguments,
}

/// Merge the shards of a regression into one set of reports
#[derive(Args)]
#[command(after_help = "Example:\n  dotcheck merge results/* --out merged")]
pub(super) struct MergeArguments {
    /// The output directory of each shard
    #[arg(required = true, value_name = "DIR")]
    directories: Vec<PathBuf>,
    #[command(flatten)]
    reports: ReportArguments,
}

#[derive(Args)]
struct SlurmArguments {
    /// Submit N shards to Slurm, and a job that merges them
    #[arg(
        long,
        value_name = "N",
        conflicts_with = "shard",
        value_parser = clap::value_parser!(u32).range(1..=100_000)
    )]
    slurm: Option<u32>,
    /// The Slurm partition
    #[arg(long, requires = "slurm")]
    partition: Option<String>,
    /// The Slurm time limit of each job
    #[arg(long, requires = "slurm")]
    time: Option<String>,
    /// The maximum number of shards that Slurm runs at the same time
    #[arg(
        long,
        requires = "slurm",
        value_name = "N",
        value_parser = clap::value_parser!(u32).range(1..)
    )]
    throttle: Option<u32>,
    /// The maximum number of shards in one job array; it must be below Slurm's MaxArraySize
    #[arg(
        long,
        requires = "slurm",
        value_name = "N",
        default_value_t = 1000,
        value_parser = clap::value_parser!(u32).range(1..)
    )]
    array_size: u32,
    /// A further option of sbatch, such as --sbatch=--cpus-per-task=8
    #[arg(
        long,
        requires = "slurm",
        value_name = "OPTION",
        allow_hyphen_values = true
    )]
    sbatch: Vec<String>,
    /// Wait until the Slurm jobs have ended, and exit with the merged verdict
    #[arg(long, requires = "slurm")]
    wait: bool,
}

#[derive(Args)]
struct ReportArguments {
    /// Directory for the results and reports
    #[arg(long, value_name = "DIR")]
    out: PathBuf,
    /// Report the changes since this earlier regression (its directory or its summary.json)
    #[arg(long, value_name = "PATH")]
    baseline: Option<PathBuf>,
    /// Add the vectors of each failure to this corpus directory
    #[arg(long, value_name = "DIR")]
    keep_failures: Option<PathBuf>,
}

/// The claimed output directory, and the options for the reports that are written to it.
struct ReportDestination {
    directory: RegressionDirectory,
    options: ReportOptions,
}

/// The `--json` output of a Slurm submission without `--wait`.
#[derive(Serialize)]
struct SubmissionJson<'a> {
    seed: u64,
    /// The first of `array_jobs`.
    array_job: &'a str,
    array_jobs: &'a [String],
    merge_job: &'a str,
}

impl ReportArguments {
    fn read_baseline(&self) -> Result<Option<RegressionSummary>> {
        let Some(path) = &self.baseline else {
            return Ok(None);
        };
        let file = find_baseline_file(path);
        if file != *path && file != path.join(SUMMARY_FILE) {
            eprintln!(
                "note: the baseline is {}, the last finished run",
                file.display()
            );
        }
        RegressionSummary::read_file(&file).map(Some)
    }

    fn claim_destination(&self, writer: ReportWriter) -> Result<ReportDestination> {
        // The baseline is read first, because it may be among the files that the claim archives. A
        // read error is returned only after the claim, so that the earlier verdict is invalidated
        // in that case too.
        let baseline = self.read_baseline();
        let directory = RegressionDirectory::claim_for_writer(&self.out, writer)?;
        let options = ReportOptions {
            program: get_program_name(),
            baseline: baseline?,
            failure_corpus: self.keep_failures.clone(),
        };
        Ok(ReportDestination { directory, options })
    }

    fn render_output(&self, summary: &RegressionSummary) -> CommandOutput {
        let page_path = self.out.join(HTML_FILE);
        CommandOutput {
            verdict: summary.verdict,
            text: format!(
                "{}report: {}\n",
                render_summary_text(summary),
                page_path.display()
            ),
            json: json!(summary),
        }
    }
}

fn render_submission_output(jobs: &SubmittedJobs, seed: u64) -> CommandOutput {
    let text = format!(
        "submitted the shards as job {}, and their merge as job {}\n",
        jobs.array_job_ids.join(", "),
        jobs.merge_job_id
    );
    let submission = SubmissionJson {
        seed,
        array_job: &jobs.array_job_ids[0],
        array_jobs: &jobs.array_job_ids,
        merge_job: &jobs.merge_job_id,
    };
    CommandOutput::without_verdict(text, json!(submission))
}

impl RegressArguments {
    /// Returns the options of the submission, or `None` without `--slurm`.
    fn create_slurm_options(&self) -> Option<SlurmOptions> {
        let arguments = &self.slurm_arguments;
        let mut sbatch_options = Vec::new();
        sbatch_options.extend(
            arguments
                .partition
                .iter()
                .map(|name| format!("--partition={name}")),
        );
        sbatch_options.extend(arguments.time.iter().map(|limit| format!("--time={limit}")));
        sbatch_options.extend_from_slice(&arguments.sbatch);
        let mut shard_options = self.workers.to_command_line();
        shard_options.extend(self.isa.map(|isa| format!("--isa={isa}")));
        Some(SlurmOptions {
            shard_count: arguments.slurm? as usize,
            max_array_size: arguments.array_size as usize,
            max_running_count: arguments.throttle,
            sbatch_options,
            shard_options,
            should_wait: arguments.wait,
        })
    }

    pub(super) fn run_command(self) -> Result<CommandOutput> {
        let slurm_options = self.create_slurm_options();
        let writer = if slurm_options.is_some() {
            ReportWriter::SlurmSubmission
        } else {
            ReportWriter::Regression
        };
        let ReportDestination {
            directory,
            options: report_options,
        } = self.reports.claim_destination(writer)?;
        let options = self.workers.create_options()?;
        let request = PlanRequest {
            list_path: self.list,
            tier: self.tier,
            seed: self.seed,
            is_sharded: self.shard.is_some(),
            failure_corpus: self.reports.keep_failures.clone(),
        };
        let plan = Plan::new(&request, &directory)?;
        eprintln!("seed {}", plan.seed);
        for gap in describe_corpus_gaps(&plan.list_scope) {
            eprintln!("warning: this run cannot pass: {gap}");
        }

        let Some(slurm_options) = slurm_options else {
            let shard = self.shard.unwrap_or(Shard::UNSHARDED);
            let summary = run_with_progress_bar(options, |options| {
                run_shard(
                    &plan,
                    shard,
                    self.submission,
                    &directory,
                    options,
                    &report_options,
                )
            })?;
            return Ok(self.reports.render_output(&summary));
        };
        let jobs = run_with_progress_bar(options, |options| {
            submit_regression(
                &plan,
                &request,
                directory,
                &slurm_options,
                options,
                &report_options,
            )
        })?;
        if !slurm_options.should_wait {
            return Ok(render_submission_output(&jobs, plan.seed));
        }
        // The verdict comes from the stored results, and not from Slurm's status of the jobs.
        let output_path = &self.reports.out;
        let directory = RegressionDirectory::claim_for_second_merge(output_path)?;
        let summary = merge_shards(
            std::slice::from_ref(output_path),
            &directory,
            &report_options,
        )?;
        Ok(self.reports.render_output(&summary))
    }
}

impl MergeArguments {
    pub(super) fn run_command(self) -> Result<CommandOutput> {
        let destination = self.reports.claim_destination(ReportWriter::Merge)?;
        let summary = merge_shards(
            &self.directories,
            &destination.directory,
            &destination.options,
        )?;
        Ok(self.reports.render_output(&summary))
    }
}
