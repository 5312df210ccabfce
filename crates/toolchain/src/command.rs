//! Runs an external program to completion, and converts a failure into an error with its output.

use std::path::Path;
use std::process::{Command, Output, Stdio};

use dotcheck_core::error::{Error, Result};

/// The maximum number of lines of a failed program's output that an error message includes.
const MAX_SHOWN_LINES: usize = 40;
/// The output is shown from the first line that contains one of these markers. A linker names an
/// undefined reference on the lines before the one that says "error". `-USER` matches Verilator's
/// message codes for `$error` and `$fatal`, such as `%Warning-USERERROR`.
const ERROR_MARKERS: [&str; 5] = ["%Error", "error:", "ERROR", "undefined reference", "-USER"];

/// Runs `command` as [`capture_output`] does, and returns its standard output as text.
pub fn run_command(command: &mut Command) -> Result<String> {
    let output = capture_output(command)?;
    Ok(String::from_utf8_lossy(&output.stdout).into())
}

/// Runs `command` with no standard input, and returns both of its output streams.
///
/// If the command fails, the error includes its output, starting at its first error message.
pub fn capture_output(command: &mut Command) -> Result<Output> {
    let program_path = Path::new(command.get_program());
    let program_name = program_path
        .file_name()
        .unwrap_or_default()
        .display()
        .to_string();
    let output = command
        .stdin(Stdio::null())
        .output()
        .map_err(|error| Error::Tool(format!("cannot run {program_name}: {error}")))?;
    if output.status.success() {
        return Ok(output);
    }
    let combined_output = [output.stderr, output.stdout].concat();
    let excerpt = extract_error_lines(&String::from_utf8_lossy(&combined_output));
    Err(Error::Tool(format!(
        "{program_name} failed ({}):\n{excerpt}",
        output.status
    )))
}

fn extract_error_lines(output: &str) -> String {
    let is_error = |line: &str| ERROR_MARKERS.iter().any(|marker| line.contains(marker));
    let first_error_index = output.lines().position(is_error).unwrap_or(0);
    let lines: Vec<&str> = output
        .lines()
        .skip(first_error_index)
        .take(MAX_SHOWN_LINES)
        .collect();
    lines.join("\n")
}
