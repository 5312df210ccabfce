//! Writes the shell scripts that Slurm runs.

use std::path::Path;

use dotcheck_core::error::{IoResultExt, Result, bail};

use super::options::SlurmOptions;
use crate::files::FileGroup;
use crate::files::names::{BASELINE_FILE, MERGE_SCRIPT_FILE, SHARDS_DIRECTORY, SLURM_DIRECTORY};
use crate::regress::directory::RegressionDirectory;
use crate::regress::plan::PlanRequest;
use crate::regress::reports::ReportOptions;
use crate::report::format_command_line;

/// The environment variables that select the tools, the cache, the profiles and the compilers'
/// search paths. The scripts set them, because a site may start jobs with `--export=NONE`.
const TOOL_VARIABLES: [&str; 18] = [
    "PATH",
    "HOME",
    "XDG_CACHE_HOME",
    "XDG_DATA_HOME",
    "DOTCHECK_CACHE",
    "DOTCHECK_HOME",
    "DOTCHECK_PROFILES",
    "VERILATOR",
    "VERILATOR_ROOT",
    "YOSYS",
    "CC",
    "CXX",
    "CPATH",
    "C_INCLUDE_PATH",
    "CPLUS_INCLUDE_PATH",
    "LIBRARY_PATH",
    "LD_LIBRARY_PATH",
    "LD_RUN_PATH",
];

/// Generates the job scripts of one submission.
pub(super) struct JobScripts<'a> {
    submission_id: &'a str,
    options: &'a SlurmOptions,
    /// The first lines of every script, which restore the submitter's directory and environment.
    header: String,
    /// The absolute path of the dotcheck binary.
    program_path: String,
    /// The absolute path of the output directory.
    pub output_path: String,
}

fn to_utf8(path: &Path) -> Result<String> {
    let Some(text) = path.to_str() else {
        bail!(
            "{}: a path in a Slurm job script must be valid UTF-8",
            path.display()
        );
    };
    Ok(text.into())
}

fn format_script_header() -> Result<String> {
    let working_directory = to_utf8(&std::env::current_dir().with_path("the working directory")?)?;
    let mut header = format!(
        "#!/bin/sh\ncd {} || exit 2\n",
        format_command_line([working_directory])
    );
    for name in TOOL_VARIABLES {
        if let Some(value) = std::env::var_os(name) {
            let value = to_utf8(Path::new(&value))?;
            header += &format!("export {name}={}\n", format_command_line([value]));
        }
    }
    Ok(header)
}

impl<'a> JobScripts<'a> {
    pub fn new(
        submission_id: &'a str,
        options: &'a SlurmOptions,
        output_path: &Path,
    ) -> Result<Self> {
        Ok(Self {
            submission_id,
            options,
            header: format_script_header()?,
            program_path: to_utf8(&std::env::current_exe().with_path("the dotcheck binary")?)?,
            output_path: to_utf8(&std::path::absolute(output_path).with_path(output_path)?)?,
        })
    }

    /// Writes the script of each job array. The script derives the shard index from Slurm's task
    /// index.
    pub fn write_shard_scripts(
        &self,
        directory: &RegressionDirectory,
        request: &PlanRequest,
        seed: u64,
    ) -> Result<()> {
        let command = self.format_shard_command(request, seed)?;
        for array in self.options.list_arrays() {
            let body = format!(
                "shard=$((SLURM_ARRAY_TASK_ID + {}))\nexec {command}\n",
                array.offset
            );
            self.write_script(directory, &array.format_script_name(), &body)?;
        }
        Ok(())
    }

    /// Writes the script of the merge job, and a copy of the baseline for it.
    pub fn write_merge_script(
        &self,
        directory: &RegressionDirectory,
        report_options: &ReportOptions,
    ) -> Result<()> {
        let output_path = &self.output_path;
        let mut words = vec![
            self.program_path.clone(),
            "merge".into(),
            output_path.clone(),
            format!("--out={output_path}"),
        ];
        // The merge job gets a copy of the baseline, because the original may have been in the
        // output directory, whose earlier reports have been archived since.
        if let Some(baseline) = &report_options.baseline {
            directory.store_record(Path::new(SLURM_DIRECTORY).join(BASELINE_FILE), baseline)?;
            words.push(format!(
                "--baseline={output_path}/{SLURM_DIRECTORY}/{BASELINE_FILE}"
            ));
        }
        if let Some(corpus) = &report_options.failure_corpus {
            words.push(format!("--keep-failures={}", to_utf8(corpus)?));
        }
        self.write_script(
            directory,
            MERGE_SCRIPT_FILE,
            &format!("exec {}\n", format_command_line(words)),
        )
    }

    /// Returns the `regress` command of the shard whose index is in the shell variable `shard`.
    fn format_shard_command(&self, request: &PlanRequest, seed: u64) -> Result<String> {
        let mut words = vec![
            self.program_path.clone(),
            "regress".into(),
            format!("--seed={seed}"),
            format!("--submission={}", self.submission_id),
        ];
        words.extend(request.tier.iter().map(|tier| format!("--tier={tier}")));
        words.extend_from_slice(&self.options.shard_options);
        let list_path = request.list_path.as_deref().map(to_utf8).transpose()?;
        Ok(format!(
            "{} --shard=\"$shard\"/{} --out={}/\"$shard\" -- {}",
            format_command_line(words),
            self.options.shard_count,
            format_command_line([format!("{}/{SHARDS_DIRECTORY}", self.output_path)]),
            format_command_line(list_path),
        ))
    }

    fn write_script(&self, directory: &RegressionDirectory, name: &str, body: &str) -> Result<()> {
        let path = Path::new(SLURM_DIRECTORY).join(name);
        directory
            .output
            .write_file(&FileGroup::Jobs, path, format!("{}{body}", self.header))?;
        Ok(())
    }
}
