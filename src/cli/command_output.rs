//! The result of a command, and its printing.

use std::io::{self, Write};

use dotcheck_core::error::{IoResultExt, Result};
use dotcheck_core::stats::Verdict;

/// The verdict of a command, with its report as text and as JSON.
pub(super) struct CommandOutput {
    pub verdict: Verdict,
    pub text: String,
    pub json: serde_json::Value,
}

impl CommandOutput {
    /// Returns the output of a command that performs no check, and so exits with status 0.
    pub fn without_verdict(text: String, json: serde_json::Value) -> Self {
        Self {
            verdict: Verdict::Pass,
            text,
            json,
        }
    }

    /// Prints the report on standard output, and returns the verdict.
    pub fn print_report(self, is_json: bool) -> Result<Verdict> {
        let report = if is_json {
            format!("{:#}\n", self.json)
        } else {
            self.text
        };
        ignore_broken_pipe(io::stdout().write_all(report.as_bytes()))?;
        Ok(self.verdict)
    }
}

/// Converts the result of a write to standard output. A reader that closes the pipe early, such
/// as `head`, does not cause an error.
pub(super) fn ignore_broken_pipe(write_result: io::Result<()>) -> Result<()> {
    match write_result {
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(()),
        result => result.with_path("standard output"),
    }
}
