//! Lists the files that a run wrote, and combines them with its outcome into its JSON summary.

use std::path::{Path, PathBuf};

use dotcheck_core::stats::Verdict;
use serde::Serialize;

use crate::cosim::{Outcome, TargetOutcome};
use crate::files::FORMAT_VERSION;
use crate::files::names::REPORT_FILES;

/// The files that were written for an outcome. The default value stands for no files.
#[derive(Clone, Debug, Default)]
pub struct RunFiles {
    /// The files of each target, in the order of the outcome's targets.
    pub(super) targets: Vec<TargetFiles>,
    /// Whether the JUnit, CSV and HTML reports were written.
    pub(super) has_regression_reports: bool,
}

/// The files that were written for the failures of one target.
#[derive(Clone, Debug, Default)]
pub(super) struct TargetFiles {
    /// The vector file that holds all examples.
    pub mismatch_file: Option<PathBuf>,
    /// The waveform of each example, in the order of the failures and then of their examples.
    pub waveforms: Vec<Option<PathBuf>>,
    /// The command that reproduces the failures.
    pub repeat_command: Option<String>,
}

/// The `summary.json` of a run or a replay. `docs/summary-json.md` describes the keys.
#[derive(Serialize)]
struct RunSummary<'a> {
    verdict: Verdict,
    vectors: u64,
    mismatches: u64,
    seed: Option<u64>,
    interrupted: bool,
    targets: Vec<TargetSummary<'a>>,
    /// The names of the files that were written beside the summary.
    files: Vec<String>,
    format: u32,
    #[serde(rename = "dotcheck")]
    dotcheck_version: &'static str,
}

#[derive(Serialize)]
struct TargetSummary<'a> {
    #[serde(flatten)]
    outcome: &'a TargetOutcome,
    /// The key is omitted if no files were written, and is `null` if the target did not fail.
    #[serde(rename = "repeat", skip_serializing_if = "Option::is_none")]
    repeat_command: Option<Option<&'a str>>,
}

/// Returns the last component of `path`.
pub(super) fn format_file_name(path: &Path) -> String {
    path.file_name().unwrap_or_default().display().to_string()
}

impl RunFiles {
    /// Returns the JSON summary: `outcome`, the names of these files, and the commands that
    /// reproduce the failures.
    pub fn build_summary<'a>(&'a self, outcome: &'a Outcome) -> impl Serialize + use<'a> {
        let summarize_target = |(index, target)| {
            let files: Option<&TargetFiles> = self.targets.get(index);
            TargetSummary {
                outcome: target,
                repeat_command: files.map(|files| files.repeat_command.as_deref()),
            }
        };
        RunSummary {
            verdict: outcome.verdict,
            vectors: outcome.vectors,
            mismatches: outcome.mismatches,
            seed: outcome.seed,
            interrupted: outcome.interrupted,
            targets: outcome
                .targets
                .iter()
                .enumerate()
                .map(summarize_target)
                .collect(),
            files: self.list_file_names(),
            format: FORMAT_VERSION,
            dotcheck_version: env!("CARGO_PKG_VERSION"),
        }
    }

    fn list_file_names(&self) -> Vec<String> {
        let mut names = Vec::new();
        for files in &self.targets {
            let paths = files
                .mismatch_file
                .iter()
                .chain(files.waveforms.iter().flatten());
            names.extend(paths.map(|path| format_file_name(path)));
        }
        if self.has_regression_reports {
            names.extend(REPORT_FILES.map(String::from));
        }
        names
    }
}
