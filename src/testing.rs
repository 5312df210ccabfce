//! Runs a bench file as a test in the user's `cargo test`.

use std::path::Path;

use dotcheck_core::error::Result;
use dotcheck_core::stats::Verdict;

use crate::bench::Target;
use crate::cosim::{self, Options};
use crate::report::{RunDirectory, render_outcome};

/// Performs the same check as `dotcheck run --bench`.
///
/// The files of a failure are written to `sim_results/NAME/` in the directory of the bench file,
/// where `NAME` is the bench file's name without its extension.
///
/// ```no_run
/// dotcheck::assert_bench_passes("dotcheck.toml", &Default::default());
/// ```
///
/// # Panics
/// Panics with the text report if the verdict is not a pass, or with the message of any error.
#[track_caller]
pub fn assert_bench_passes(bench: impl AsRef<Path>, options: &Options) {
    let bench = bench.as_ref();
    let report = match run_bench(bench, options) {
        Ok(None) => return,
        Ok(Some(report)) => report,
        Err(error) => error.to_string(),
    };
    panic!("{} does not pass:\n{report}", bench.display());
}

/// Returns the text report, or `None` if the check passes.
fn run_bench(bench: &Path, options: &Options) -> Result<Option<String>> {
    let bench_name = bench.file_stem().unwrap_or_default();
    let output_path = bench.with_file_name("sim_results").join(bench_name);
    let directory = RunDirectory::claim(&output_path, "dotcheck")?;
    let outcome = cosim::run(&Target::from_bench(bench, None)?, options)?;
    if outcome.verdict == Verdict::Pass {
        return Ok(None);
    }
    let files = directory.write_outcome(&outcome)?;
    Ok(Some(render_outcome(&outcome, &files)))
}
