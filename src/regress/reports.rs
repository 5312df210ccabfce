//! Writes the reports of a regression or a merge, and the files of its failures.

use std::path::{Path, PathBuf};

use dotcheck_core::error::{Result, bail};

use super::corpus::add_to_corpus;
use super::directory::RegressionDirectory;
use super::merged_results::MergedResults;
use crate::files::names::{FAILURES_DIRECTORY, PREVIOUS_DIRECTORY, SUMMARY_FILE};
use crate::files::{FileGroup, OutputDirectory, format_json};
use crate::report::summary::{list_changes, write_lcov_file, write_report_files};
use crate::report::{EvidenceFile, Reproduction};
use crate::results::{EntryResult, RegressionSummary};

/// The command-line settings that affect the reports, but not the results.
#[derive(Clone, Debug, Default)]
pub(crate) struct ReportOptions {
    /// The first word of a command that reproduces a failure.
    pub program: String,
    /// The summary that `--baseline` names.
    pub baseline: Option<RegressionSummary>,
    /// The corpus that `--keep-failures` names, to which the vectors of each failure are added.
    pub failure_corpus: Option<PathBuf>,
}

/// Returns the summary file that `--baseline` selects. That is `path` itself, or the summary of the
/// last finished run if `path` is a directory.
pub(crate) fn find_baseline_file(path: &Path) -> PathBuf {
    if !path.is_dir() {
        return path.into();
    }
    let current_path = path.join(SUMMARY_FILE);
    let previous_path = path.join(PREVIOUS_DIRECTORY).join(SUMMARY_FILE);
    let current_summary = RegressionSummary::read_file(&current_path);
    // After an error or an interrupt, the last finished run is in `previous/`.
    let is_unfinished =
        !current_path.exists() || current_summary.is_ok_and(|summary| !summary.is_finished);
    if is_unfinished && previous_path.exists() {
        previous_path
    } else {
        current_path
    }
}

/// Writes all reports of `summary`, with `summary.json` last, and returns the summary as it was
/// written. `results` provides the code coverage.
pub(super) fn write_reports(
    mut summary: RegressionSummary,
    results: &MergedResults,
    directory: &RegressionDirectory,
    options: &ReportOptions,
) -> Result<RegressionSummary> {
    let output = &directory.output;
    output.write_group_or_remove(&FileGroup::Reports, || {
        for entry in &mut summary.entries {
            write_failure_files(entry, summary.seed, output, options)?;
        }
        if !results.code_coverage.files.is_empty() {
            let totals =
                write_lcov_file(&results.code_coverage, &results.coverage_sources, output)?;
            summary.rtl_coverage = Some(totals);
        }
        summary.changes = options
            .baseline
            .as_ref()
            .map(|baseline| list_changes(&summary, baseline));
        write_report_files(&summary, output)?;
        // The histograms are now in the HTML page, and would only enlarge the JSON file.
        for statistics in summary
            .entries
            .iter_mut()
            .flat_map(|entry| &mut entry.statistics)
        {
            statistics.histogram_svg = None;
        }
        output.write_file(&FileGroup::Reports, SUMMARY_FILE, format_json(&summary))
    })?;
    Ok(summary)
}

/// Returns the arguments of the `dotcheck run` command that generates the same vectors as `entry`.
/// Unlike a replay, that run includes the vectors that precede a failure.
fn list_rerun_arguments(entry: &EntryResult, seed: u64) -> Option<Vec<String>> {
    let request = entry.request?;
    let mut arguments = vec!["run".to_string()];
    arguments.extend_from_slice(&entry.arguments);
    arguments.push(format!("--engine={}", request.engine));
    arguments.push(format!("--stimulus={}", entry.scope.stimulus?.generator));
    arguments.push(format!("--vectors={}", request.vector_count));
    arguments.push(format!("--seed={seed}"));
    Some(arguments)
}

/// Writes `contents` to `name`, which must be directly within `failures/`.
fn write_failure_file<'a>(
    output: &OutputDirectory,
    name: &str,
    contents: &'a [u8],
) -> Result<EvidenceFile<'a>> {
    // The name comes from a stored job, so it cannot be trusted.
    let file_name = name.strip_prefix(&format!("{FAILURES_DIRECTORY}/"));
    let Some(file_name) = file_name.filter(|file_name| !file_name.contains('/')) else {
        bail!("a stored result names the file `{name}`, which is not in {FAILURES_DIRECTORY}/");
    };
    output.write_file(&FileGroup::Reports, name, contents)?;
    Ok(EvidenceFile {
        name: file_name.into(),
        contents,
    })
}

/// Writes the vector files and waveforms that are stored in the failures of `entry`, and sets their
/// repeat commands.
fn write_failure_files(
    entry: &mut EntryResult,
    seed: u64,
    output: &OutputDirectory,
    options: &ReportOptions,
) -> Result<()> {
    let rerun_arguments = list_rerun_arguments(entry, seed);
    for group in &mut entry.failures {
        let Some((files, vector_file_name)) = group.files.take().zip(group.vector_file.as_ref())
        else {
            continue;
        };
        let vector_file = write_failure_file(output, vector_file_name, files.vectors.as_bytes())?;
        let mut waveforms = Vec::new();
        if let Some((name, contents)) = group.waveform_file.as_ref().zip(files.waveform.as_ref()) {
            waveforms.push(write_failure_file(output, name, contents)?);
        }
        let is_generated = !group.signature.is_from_corpus;
        let reproduction = Reproduction {
            program: &options.program,
            replay_arguments: &entry.arguments,
            needs_gate_engine: group.signature.class.is_synthesis_mismatch(),
            rerun_arguments: rerun_arguments
                .as_deref()
                .filter(|_| group.needs_history && is_generated),
        };
        group.repeat_command =
            Some(reproduction.store_evidence(output, &vector_file, &waveforms)?);
        if let Some(corpus) = options.failure_corpus.as_ref().filter(|_| is_generated) {
            add_to_corpus(corpus, &entry.name, vector_file.contents)?;
        }
    }
    Ok(())
}
