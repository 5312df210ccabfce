//! The options of a Slurm submission, and the job arrays that they result in.

use dotcheck_core::error::{Result, bail};

use crate::files::names::SHARD_SCRIPT_FILE;

/// An option of `sbatch` that would change the structure of the jobs, so a user may not pass it.
struct ReservedOption {
    long_name: &'static str,
    short_name: Option<&'static str>,
    /// What the error message suggests instead.
    advice: &'static str,
}

const RESERVED_OPTIONS: [ReservedOption; 3] = [
    ReservedOption {
        long_name: "--array",
        short_name: Some("-a"),
        advice: "--slurm sets the arrays, and --throttle limits the running shards",
    },
    ReservedOption {
        long_name: "--wait",
        short_name: Some("-W"),
        advice: "pass --wait to dotcheck instead",
    },
    ReservedOption {
        long_name: "--wrap",
        short_name: None,
        advice: "dotcheck writes the job scripts",
    },
];

/// The command-line options of `regress --slurm`.
pub(crate) struct SlurmOptions {
    pub shard_count: usize,
    /// The maximum number of shards in one job array.
    pub max_array_size: usize,
    /// The maximum number of shards that run at the same time.
    pub max_running_count: Option<u32>,
    /// Further options of `sbatch`, which apply to every job.
    pub sbatch_options: Vec<String>,
    /// Further options of each shard's `dotcheck regress`.
    pub shard_options: Vec<String>,
    /// Whether the submission returns only after the merge job has ended.
    pub should_wait: bool,
}

/// A job array that runs the shards `offset + 1` to `offset + length`.
///
/// Slurm limits the largest task index, and not only the number of tasks, so the task indices of
/// every array start at 1.
pub(super) struct JobArray {
    pub offset: usize,
    pub length: usize,
}

impl ReservedOption {
    /// Returns whether `sbatch` would read the option name `name` as this option.
    fn is_named_by(&self, name: &str) -> bool {
        // `sbatch` accepts any unambiguous prefix of a long name. One letter is always ambiguous.
        let is_long_name = name.len() > "--a".len() && self.long_name.starts_with(name);
        is_long_name
            || self
                .short_name
                .is_some_and(|short_name| name.starts_with(short_name))
    }
}

impl SlurmOptions {
    /// Rejects any of `sbatch_options` that is reserved.
    pub(super) fn check_sbatch_options(&self) -> Result<()> {
        for option in &self.sbatch_options {
            let name = option.split(['=', ' ']).next().unwrap_or_default();
            if let Some(reserved) = RESERVED_OPTIONS
                .iter()
                .find(|reserved| reserved.is_named_by(name))
            {
                bail!(
                    "--sbatch={option} would apply to the merge job too; {}",
                    reserved.advice
                );
            }
        }
        Ok(())
    }

    pub(super) fn list_arrays(&self) -> impl Iterator<Item = JobArray> {
        (0..self.shard_count)
            .step_by(self.max_array_size)
            .map(|offset| JobArray {
                offset,
                length: self.max_array_size.min(self.shard_count - offset),
            })
    }
}

impl JobArray {
    pub fn format_script_name(&self) -> String {
        match self.offset {
            0 => SHARD_SCRIPT_FILE.into(),
            offset => format!("shard-{offset}+.sh"),
        }
    }

    /// Returns the name of the log files. Slurm replaces `%a` with the task index.
    pub fn format_log_pattern(&self) -> String {
        match self.offset {
            0 => "shard-%a.log".into(),
            offset => format!("shard-{offset}+%a.log"),
        }
    }
}
