//! Runs an instrumented program, and builds the report of all its lines.

use std::cmp::Reverse;
use std::ffi::OsString;
use std::os::unix::process::ExitStatusExt;
use std::path::Path;
use std::process::{Command, ExitStatus};

use dotcheck_core::error::{IoResultExt, Result};
use serde::Serialize;

use crate::advice::add_advice;
use crate::analysis::analyze_line;
use crate::counts::{Totals, read_counts_directory};
use crate::line::LineReport;
use crate::location::SourceLocation;

/// The environment variable that names the directory in which a program writes its counts files.
const COUNTS_VARIABLE: &str = "DOTCHECK_SHADOW_COUNTS";

/// The numerical report of one run of a program.
#[derive(Debug, Serialize)]
pub struct ShadowReport {
    /// How the program terminated, if dotcheck ran it.
    #[serde(rename = "ending")]
    pub exit: Option<ProgramExit>,
    /// The largest relative error that advice to narrow a line may cause.
    pub tolerance: f64,
    /// Every line that computed a result, with the largest [`LineReport::local_error`] first.
    pub lines: Vec<LineReport>,
    /// The lines at which the shadow computation is incomplete, the most frequent first.
    #[serde(rename = "not_followed")]
    pub untracked_sites: Vec<UntrackedSite>,
}

/// How a program terminated.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum ProgramExit {
    /// It exited with this status.
    Status(i32),
    /// It was killed by this signal.
    Signal(i32),
}

impl From<ExitStatus> for ProgramExit {
    fn from(status: ExitStatus) -> Self {
        match status.code() {
            Some(code) => Self::Status(code),
            None => Self::Signal(status.signal().unwrap_or(0)),
        }
    }
}

/// A line at which errors could not be tracked. Later lines do not show errors made before it.
#[derive(Debug, Serialize)]
pub struct UntrackedSite {
    /// The line.
    #[serde(flatten)]
    pub location: SourceLocation,
    /// The number of values that arrived without a shadow, and were assumed to be exact.
    #[serde(rename = "values")]
    pub value_count: u64,
    /// The number of operations that have no shadow computation.
    #[serde(rename = "operations")]
    pub operation_count: u64,
}

impl ShadowReport {
    /// Builds the report from the counts files that programs have written in `directory`.
    /// `tolerance` is the largest relative error that advice to narrow a line may cause.
    pub fn from_counts_directory(directory: &Path, tolerance: f64) -> Result<Self> {
        let mut analyzed_lines = Vec::new();
        let mut untracked_sites = Vec::new();
        for (location, counts) in read_counts_directory(directory)? {
            let mut totals = Totals::default();
            for format_counts in &counts {
                totals.merge_totals(&format_counts.totals);
            }
            analyzed_lines.extend(analyze_line(&location, &counts, &totals));
            if totals.untracked_value_count > 0 || totals.untracked_operation_count > 0 {
                untracked_sites.push(UntrackedSite {
                    location,
                    value_count: totals.untracked_value_count,
                    operation_count: totals.untracked_operation_count,
                });
            }
        }
        let mut lines = add_advice(analyzed_lines, tolerance);
        lines.sort_by(|left, right| right.local_error.total_cmp(&left.local_error));
        untracked_sites
            .sort_by_key(|site| Reverse(site.value_count.saturating_add(site.operation_count)));
        Ok(Self {
            exit: None,
            tolerance,
            lines,
            untracked_sites,
        })
    }

    /// Returns whether the program was run, and was killed or exited with a nonzero status.
    pub fn has_program_failed(&self) -> bool {
        self.exit.is_some_and(|exit| exit != ProgramExit::Status(0))
    }
}

/// Runs an instrumented program, or a script that starts some, and returns the report. The
/// program's standard output is redirected to standard error.
pub fn run_program(program: &Path, arguments: &[OsString], tolerance: f64) -> Result<ShadowReport> {
    let counts_directory = tempfile::tempdir().with_path(std::env::temp_dir())?;
    let status = Command::new(program)
        .args(arguments)
        .env(COUNTS_VARIABLE, counts_directory.path())
        .stdout(std::io::stderr())
        .status()
        .with_path(program)?;
    let report = ShadowReport::from_counts_directory(counts_directory.path(), tolerance)?;
    Ok(ShadowReport {
        exit: Some(status.into()),
        ..report
    })
}
