//! Runs the `dotcheck` binary as a user would, in a temporary working directory.

#![allow(dead_code, reason = "each test binary uses a subset of the helpers")]

pub mod artifacts;
pub mod corners;
pub mod instruction_sets;
pub mod units;

use std::path::{Path, PathBuf};
use std::process::{Command, Output};

use serde_json::Value;

/// A temporary working directory, which is deleted when this value is dropped.
pub struct TestDirectory(tempfile::TempDir);

/// The exit code and the captured streams of a finished command.
pub struct CommandOutput {
    /// The exit code, or -1 if a signal terminated the process.
    pub status: i32,
    pub stdout: String,
    pub stderr: String,
}

/// Returns the absolute path of a file in the repository.
pub fn get_project_path(relative_path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(relative_path)
}

/// Returns the absolute path of a file or directory in the external test data.
pub fn get_test_data_path(relative_path: &str) -> PathBuf {
    let directory = std::env::var_os("DOTCHECK_TEST_DATA").expect("set DOTCHECK_TEST_DATA");
    std::path::absolute(directory).unwrap().join(relative_path)
}

impl TestDirectory {
    pub fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    pub fn get_path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn write_file(&self, name: &str, contents: impl AsRef<[u8]>) -> &Self {
        let path = self.get_path(name);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(path, contents).unwrap();
        self
    }

    pub fn read_file(&self, name: &str) -> String {
        std::fs::read_to_string(self.get_path(name))
            .unwrap_or_else(|error| panic!("{name}: {error}"))
    }

    /// Copies the files of the repository's directory `source` into the directory `destination`.
    pub fn copy_project_files(&self, source: &str, destination: &str) -> &Self {
        for entry in std::fs::read_dir(get_project_path(source)).unwrap() {
            let entry = entry.unwrap();
            if entry.path().is_file() {
                let name = format!("{destination}/{}", entry.file_name().display());
                self.write_file(&name, std::fs::read(entry.path()).unwrap());
            }
        }
        self
    }

    /// Replaces `old_text`, which must occur exactly once in the file `name`.
    pub fn replace_text(&self, name: &str, old_text: &str, new_text: &str) -> &Self {
        let contents = self.read_file(name);
        let match_count = contents.matches(old_text).count();
        assert_eq!(match_count, 1, "occurrences of `{old_text}` in {name}");
        self.write_file(name, contents.replace(old_text, new_text))
    }

    /// Builds a `dotcheck` command from `arguments`, which are split as a shell splits them.
    ///
    /// All tests share one build cache. `DOTCHECK_TEST_BINARY` selects another binary, for example
    /// an older one, to confirm that a regression test fails without the fix.
    pub fn build_command(&self, arguments: &str) -> Command {
        let binary = std::env::var_os("DOTCHECK_TEST_BINARY")
            .unwrap_or(env!("CARGO_BIN_EXE_dotcheck").into());
        let cache_directory = Path::new(env!("CARGO_TARGET_TMPDIR")).join("cache");
        let mut command = Command::new(binary);
        command
            .args(shlex::split(arguments).unwrap())
            .current_dir(self.0.path())
            .env("DOTCHECK_CACHE", cache_directory);
        command
    }

    pub fn run_dotcheck(&self, arguments: &str) -> CommandOutput {
        CommandOutput::from(self.build_command(arguments).output().unwrap())
    }
}

impl From<Output> for CommandOutput {
    fn from(output: Output) -> Self {
        Self {
            status: output.status.code().unwrap_or(-1),
            stdout: String::from_utf8_lossy(&output.stdout).into_owned(),
            stderr: String::from_utf8_lossy(&output.stderr).into_owned(),
        }
    }
}

impl CommandOutput {
    #[track_caller]
    pub fn assert_exit_code(self, expected: i32) -> Self {
        assert!(
            self.status == expected,
            "expected exit code {expected}, got {}:\n{}{}",
            self.status,
            self.stderr,
            self.stdout
        );
        self
    }

    /// Asserts that standard output or standard error contains `expected`.
    #[track_caller]
    pub fn assert_output_contains(self, expected: &str) -> Self {
        assert!(
            self.stdout.contains(expected) || self.stderr.contains(expected),
            "expected `{expected}` in:\n{}{}",
            self.stderr,
            self.stdout
        );
        self
    }

    #[track_caller]
    pub fn parse_json(&self) -> Value {
        serde_json::from_str(&self.stdout)
            .unwrap_or_else(|error| panic!("{error} in:\n{}", self.stdout))
    }
}
