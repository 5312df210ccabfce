//! Submits the job scripts with `sbatch`.

use std::path::Path;
use std::process::{Command, Stdio};

use dotcheck_core::error::{Error, IoResultExt, Result, bail};
use dotcheck_toolchain::{Tool, ToolSpec, Version, run_command};

use super::options::{JobArray, SlurmOptions};
use crate::files::names::{MERGE_LOG_FILE, MERGE_SCRIPT_FILE, SLURM_DIRECTORY};

const SBATCH: ToolSpec = ToolSpec {
    program_names: &["sbatch"],
    override_variable: "SBATCH",
    version_flag: "--version",
    min_version: Version::new(17, 11),
    install_hint: "run this on a Slurm submit host (on Debian, `apt install slurm-client`)",
};

/// The job IDs that Slurm assigned to a submission.
pub(crate) struct SubmittedJobs {
    /// One ID for each job array. There is at least one.
    pub array_job_ids: Vec<String>,
    pub merge_job_id: String,
}

/// The `sbatch` program, configured for one submission.
pub(super) struct Sbatch<'a> {
    tool: Tool,
    options: &'a SlurmOptions,
    /// The absolute path of the output directory.
    output_path: &'a str,
}

impl<'a> Sbatch<'a> {
    /// Finds `sbatch`, and checks that Slurm can write its logs below `output_path`.
    pub fn new(options: &'a SlurmOptions, output_path: &'a str) -> Result<Self> {
        let tool = SBATCH.find_tool()?;
        if output_path.contains('\\') {
            bail!("{output_path}: Slurm cannot write its logs to a path with a backslash");
        }
        Ok(Self {
            tool,
            options,
            output_path,
        })
    }

    /// Submits every job array, and then the merge job.
    pub fn submit_jobs(&self) -> Result<SubmittedJobs> {
        let mut array_job_ids: Vec<String> = Vec::new();
        for array in self.options.list_arrays() {
            let job_id = self.submit_array(&array, array_job_ids.last());
            array_job_ids
                .push(job_id.map_err(|error| mention_submitted_arrays(error, &array_job_ids))?);
        }
        let merge_job_id = self
            .submit_merge_job(&array_job_ids)
            .map_err(|error| mention_submitted_arrays(error, &array_job_ids))?;
        Ok(SubmittedJobs {
            array_job_ids,
            merge_job_id,
        })
    }

    fn submit_array(&self, array: &JobArray, previous_array_id: Option<&String>) -> Result<String> {
        let mut job_options = vec![format!("--array=1-{}", array.length)];
        if let Some(max_running_count) = self.options.max_running_count {
            job_options[0] += &format!("%{max_running_count}");
            // The limit applies to one array, so throttled arrays run one after another.
            job_options.extend(previous_array_id.map(|id| format!("--dependency=afterany:{id}")));
        }
        let mut command = self.create_command(
            &array.format_script_name(),
            &array.format_log_pattern(),
            &job_options,
        );
        parse_job_id(&run_command(&mut command)?)
    }

    fn submit_merge_job(&self, array_job_ids: &[String]) -> Result<String> {
        // The merge job must run even if a shard fails, so that it can report the missing shards.
        // The dependency is therefore `afterany`, not `afterok`.
        let mut job_options = vec![format!("--dependency=afterany:{}", array_job_ids.join(":"))];
        job_options.extend(self.options.should_wait.then(|| "--wait".into()));
        let mut command = self.create_command(MERGE_SCRIPT_FILE, MERGE_LOG_FILE, &job_options);
        // With `--wait`, `sbatch` exits with the job's status, so only the printed ID shows that
        // the job was accepted.
        let output = command
            .stdin(Stdio::null())
            .stderr(Stdio::inherit())
            .output()
            .with_path("sbatch")?;
        parse_job_id(&String::from_utf8_lossy(&output.stdout))
    }

    /// Creates the `sbatch` command for `script_name`. The user's options override the job name and
    /// the log, and `job_options` override the user's options.
    fn create_command(&self, script_name: &str, log_name: &str, job_options: &[String]) -> Command {
        // Slurm expands a `%` anywhere in the path of a log, unless it is doubled.
        let escaped_path = self.output_path.replace('%', "%%");
        let log_option = format!("--output={escaped_path}/{SLURM_DIRECTORY}/{log_name}");
        let mut command = self.tool.create_command();
        command
            .current_dir(Path::new(self.output_path).join(SLURM_DIRECTORY))
            .env_remove("SBATCH_ARRAY_INX")
            .env_remove("SBATCH_WAIT")
            .args(["--parsable", "--job-name=dotcheck", &log_option])
            .args(&self.options.sbatch_options)
            .args(job_options)
            .arg(script_name);
        command
    }
}

/// Parses the output of `sbatch --parsable`, which is `ID` or `ID;CLUSTER`. A site's wrapper script
/// may print other lines before it.
fn parse_job_id(output: &str) -> Result<String> {
    let last_line = output.trim().lines().last().unwrap_or_default();
    match last_line
        .split(';')
        .next()
        .unwrap_or_default()
        .parse::<u64>()
    {
        Ok(job_id) => Ok(job_id.to_string()),
        Err(_) => Err(Error::Tool(format!(
            "sbatch printed `{last_line}` instead of a job ID"
        ))),
    }
}

/// Adds the IDs of the arrays that are already queued to `error`, so that the user can cancel them.
fn mention_submitted_arrays(error: Error, array_job_ids: &[String]) -> Error {
    if array_job_ids.is_empty() {
        return error;
    }
    Error::Tool(format!(
        "{error}\nsbatch accepted shards as job {}, but not the merge job",
        array_job_ids.join(", ")
    ))
}
