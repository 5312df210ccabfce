//! Claims the `--out` directory of a command. To claim a directory is to lock it, and to archive or
//! delete the results of the previous command in it.

use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use dotcheck_core::error::Result;

use crate::files::{
    FileGroup, LockPolicy, OutputDirectory, ReportWriter, claim_report_directory, register_input,
};
use crate::report::RunDirectory;

pub(super) const DEFAULT_OUTPUT_DIRECTORY: &str = "sim_results";

/// The commands that write a file with their verdict to their output directory.
const VERDICT_COMMANDS: [&str; 5] = ["run", "replay", "regress", "merge", "stats"];

/// Locks the directory `path`, or the default one, archives the earlier files of `group`, and
/// checks that the files `names` may be written.
pub(super) fn claim_output_directory(
    path: Option<&Path>,
    group: &FileGroup,
    names: &[&str],
) -> Result<OutputDirectory> {
    let directory = match path {
        Some(path) => OutputDirectory::open_locked(path, LockPolicy::Reject)?,
        None => {
            OutputDirectory::open_locked(Path::new(DEFAULT_OUTPUT_DIRECTORY), LockPolicy::Wait)?
        }
    };
    directory.archive_group(group)?;
    directory.check_names_are_free(group, names)?;
    Ok(directory)
}

/// Claims the directory that `--out` names for `run` or `replay`. `program` is the first word of
/// the command that repeats a failure.
pub(super) fn claim_run_directory(path: &Path, program: &str) -> Result<RunDirectory> {
    RunDirectory::claim_with_policy(path, program, LockPolicy::Reject)?.create_if_missing()
}

/// Claims the default directory for `run`. Unless `must_exist` is set, a missing directory is
/// created only when the outcome is written.
pub(super) fn claim_default_run_directory(program: &str, must_exist: bool) -> Result<RunDirectory> {
    let path = Path::new(DEFAULT_OUTPUT_DIRECTORY);
    let directory = RunDirectory::claim(path, program)?;
    if must_exist {
        directory.create_if_missing()
    } else {
        Ok(directory)
    }
}

/// Locks the output directory of `stats`, and deletes the earlier verdict in it.
pub(super) fn claim_stats_directory(path: &Path) -> Result<OutputDirectory> {
    let directory = OutputDirectory::open_locked(path, LockPolicy::Reject)?;
    directory.remove_group(&FileGroup::Stats)?;
    Ok(directory)
}

/// Archives or deletes the verdict in the output directory of a command line that did not parse.
/// Otherwise, after a misspelt option, a CI script would publish the earlier passing reports.
///
/// clap stops at the first error, so the command and `--out` are looked up in the raw `arguments`.
pub(super) fn invalidate_verdict_after_usage_error(
    arguments: &[OsString],
    command_names: &[&str],
) -> Result<()> {
    // If no known command is found, the misspelt one may have been any of `VERDICT_COMMANDS`.
    let mut words = arguments.iter().filter_map(|argument| argument.to_str());
    let command = words.find(|word| command_names.contains(word));
    if command.is_some_and(|name| !VERDICT_COMMANDS.contains(&name)) {
        return Ok(());
    }
    let default_path = (command == Some("run")).then(|| DEFAULT_OUTPUT_DIRECTORY.into());
    let Some(path) = find_out_argument(arguments)
        .or(default_path)
        .filter(|path| path.is_dir())
    else {
        return Ok(());
    };
    // Each `.csv` argument is registered as an input, which prevents its archiving. The corrected
    // command can therefore still read a vector file in the output directory, such as
    // `mismatches.csv`.
    for argument in arguments.iter().map(Path::new) {
        if argument.extension() == Some("csv".as_ref()) {
            register_input(argument);
        }
    }
    if matches!(command, None | Some("stats")) {
        claim_stats_directory(&path)?;
    }
    let writer = match command {
        Some("stats") => return Ok(()),
        Some("merge") => ReportWriter::Merge,
        // This writer does not archive the stored jobs, so that a corrected `regress` command can
        // resume them.
        _ => ReportWriter::Regression,
    };
    claim_report_directory(&path, LockPolicy::Reject, writer).map(drop)
}

/// Returns the value of `--out` in `arguments`, or that of a likely misspelling.
fn find_out_argument(arguments: &[OsString]) -> Option<PathBuf> {
    arguments.iter().enumerate().find_map(|(index, argument)| {
        if ["--out", "-out", "-o"]
            .iter()
            .any(|option| argument == option)
        {
            return arguments.get(index + 1).map(PathBuf::from);
        }
        let value = argument.as_bytes().strip_prefix(b"--out=")?;
        Some(OsStr::from_bytes(value).into())
    })
}
