//! Finds external programs, checks their versions, and identifies them for the build cache.

use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use dotcheck_core::error::{Error, Result};

use crate::command::run_command;
use crate::digest::{compute_digest, read_file_state};
use crate::directories::get_data_directory;
use crate::progress::report_progress;

/// A program larger than this is identified by its size and modification time rather than by its
/// contents, so that a cache hit is fast.
const MAX_HASHED_PROGRAM_BYTES: u64 = 1 << 18;

/// The version of an external program. Versions are ordered by `major`, and then by `minor`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Version {
    /// The first number, such as 5 in `5.006`.
    pub major: u32,
    /// The second number, such as 6 in `5.006`.
    pub minor: u32,
}

impl Version {
    /// Creates the version `major.minor`.
    pub const fn new(major: u32, minor: u32) -> Self {
        Self { major, minor }
    }
}

/// Describes how to find an external program, and which versions of it are supported.
pub struct ToolSpec {
    /// The file names to try in each search directory, in order of preference.
    pub program_names: &'static [&'static str],
    /// The environment variable that selects the program and disables the search.
    pub override_variable: &'static str,
    /// The flag that makes the program print its version.
    pub version_flag: &'static str,
    /// The oldest supported version.
    pub min_version: Version,
    /// The installation instructions that error messages include.
    pub install_hint: &'static str,
}

/// An external program that was found and has a supported version.
#[derive(Clone, Debug)]
pub struct Tool {
    /// The absolute path of the program.
    pub path: PathBuf,
    /// The arguments from the override variable, such as `g++` in `CXX="ccache g++"`.
    pub arguments: Vec<OsString>,
    /// The complete output of the program for its version flag.
    pub version_output: String,
    /// The version that was parsed from `version_output`.
    pub version: Version,
}

impl ToolSpec {
    /// Returns the directory in which `make tools` installs programs.
    pub fn get_install_directory() -> PathBuf {
        get_data_directory().join("tools/bin")
    }

    /// Lists the directories that are searched: that of `make tools`, then those of `PATH`.
    pub fn list_search_directories() -> Vec<PathBuf> {
        [vec![Self::get_install_directory()], list_path_directories()].concat()
    }

    /// Returns the program that the override variable names, if that is set. Otherwise returns the
    /// first supported program in [`ToolSpec::list_search_directories`].
    pub fn find_tool(&self) -> Result<Tool> {
        self.find_tool_named(self.program_names)
    }

    /// Searches as [`ToolSpec::find_tool`] does, but for `names` instead of `program_names`.
    pub fn find_tool_named(&self, names: &[impl AsRef<Path>]) -> Result<Tool> {
        if let Some(value) = env::var_os(self.override_variable).filter(|value| !value.is_empty()) {
            return self.find_overridden_tool(&value);
        }
        let mut rejections = Vec::new();
        for directory in Self::list_search_directories() {
            let candidates = names.iter().map(|name| directory.join(name));
            for path in candidates.filter(|path| path.is_file()) {
                match self.check_program(&path, Vec::new()) {
                    Ok(tool) => {
                        for rejection in &rejections {
                            report_progress(format_args!("note: skipped {rejection}"));
                        }
                        return Ok(tool);
                    }
                    Err(reason) => rejections.push(format!("{}, which {reason}", path.display())),
                }
            }
        }
        let skipped_programs: String = rejections
            .iter()
            .map(|rejection| format!(" (skipped {rejection})"))
            .collect();
        Err(Error::Tool(format!(
            "{} was not found{skipped_programs}: {}, or set {}",
            self.program_names[0], self.install_hint, self.override_variable
        )))
    }

    /// Resolves the `value` of the override variable. As in `make`, the value is a program,
    /// optionally followed by arguments that are separated by white space. There is no fallback to
    /// a search.
    fn find_overridden_tool(&self, value: &OsStr) -> Result<Tool> {
        let create_error = |reason: &str| {
            Error::Tool(format!(
                "{} names {}, which {reason}: {}",
                self.override_variable,
                value.display(),
                self.install_hint
            ))
        };
        if let Some(path) = resolve_program(value) {
            return self
                .check_program(&path, Vec::new())
                .map_err(|reason| create_error(&reason));
        }
        let words = value.as_bytes().split(u8::is_ascii_whitespace);
        let mut words = words.filter(|word| !word.is_empty()).map(OsStr::from_bytes);
        let path = words.next().and_then(resolve_program);
        let path = path.ok_or_else(|| create_error("does not exist"))?;
        let arguments = words.map(make_file_argument_absolute).collect();
        self.check_program(&path, arguments)
            .map_err(|reason| create_error(&reason))
    }

    /// Runs the program to read its version. The error completes the phrase "PROGRAM, which ...".
    fn check_program(&self, path: &Path, arguments: Vec<OsString>) -> Result<Tool, String> {
        let path = std::path::absolute(path).map_err(|error| error.to_string())?;
        let mut command = Command::new(&path);
        command.args(&arguments).arg(self.version_flag);
        let version_output = run_command(&mut command).map_err(|_| "does not run")?;
        let version = version_output.split_whitespace().find_map(parse_version);
        let version = version.ok_or("prints no version")?;
        if version < self.min_version {
            let first_line = version_output.lines().next().unwrap_or_default();
            return Err(format!("is too old ({})", first_line.trim()));
        }
        Ok(Tool {
            path,
            arguments,
            version_output,
            version,
        })
    }
}

impl Tool {
    /// Creates a command that runs the program with the arguments from its override variable.
    pub fn create_command(&self) -> Command {
        let mut command = Command::new(&self.path);
        command.args(&self.arguments);
        command
    }

    /// Lists the program, followed by the programs or scripts that its arguments name.
    pub fn list_programs(&self) -> Vec<PathBuf> {
        let mut programs = vec![self.path.clone()];
        programs.extend(
            self.arguments
                .iter()
                .filter_map(|argument| resolve_program(argument)),
        );
        programs
    }

    /// Computes a digest that identifies the tool in a cache key. It covers the program files,
    /// because a wrapper script can change and still print the same version.
    pub fn compute_identity(&self) -> String {
        let program_digests: Vec<String> = self
            .list_programs()
            .iter()
            .map(|path| compute_program_digest(path))
            .collect();
        compute_digest((&self.version_output, &self.arguments, program_digests))
    }
}

fn list_path_directories() -> Vec<PathBuf> {
    env::split_paths(&env::var_os("PATH").unwrap_or_default()).collect()
}

/// Returns the file that a shell would run for `name`.
fn resolve_program(name: &OsStr) -> Option<PathBuf> {
    if name.as_bytes().contains(&b'/') {
        return Some(PathBuf::from(name)).filter(|path| path.is_file());
    }
    list_path_directories()
        .iter()
        .map(|directory| directory.join(name))
        .find(|path| path.is_file())
}

/// Makes `argument` absolute if it is the path of a file. Tools run in other directories, where a
/// relative path would name another file.
fn make_file_argument_absolute(argument: &OsStr) -> OsString {
    match std::path::absolute(argument) {
        Ok(path) if argument.as_bytes().contains(&b'/') && path.is_file() => path.into(),
        _ => argument.to_owned(),
    }
}

/// Parses the major and minor version at the start of a word such as `5.006` or `12.2.0-14`.
fn parse_version(word: &str) -> Option<Version> {
    let mut numbers = word.split(|character: char| !character.is_ascii_digit());
    let major = numbers.next()?.parse().ok()?;
    let minor = numbers.next()?.parse().ok()?;
    Some(Version { major, minor })
}

fn compute_program_digest(path: &Path) -> String {
    match fs::metadata(path) {
        Ok(metadata) if metadata.len() > MAX_HASHED_PROGRAM_BYTES => {
            compute_digest((metadata.len(), metadata.modified().ok()))
        }
        _ => read_file_state(path),
    }
}
