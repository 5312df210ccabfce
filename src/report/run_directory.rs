//! Writes the files of a run or a replay: `summary.json`, `mismatches.csv` and the waveforms.

use std::path::{Path, PathBuf};

use dotcheck_core::error::Result;

use super::mismatch_csv::{AnnotatedExample, render_mismatch_csv};
use super::repeat_command::{EvidenceFile, Reproduction};
use super::run_files::{RunFiles, TargetFiles, format_file_name};
use super::summary::{summarize_run, write_report_files};
use crate::cosim::{Outcome, TargetOutcome};
use crate::files::names::{REPORT_FILES, SUMMARY_FILE};
use crate::files::{
    FileGroup, LockPolicy, OutputDirectory, ReportWriter, claim_report_directory, format_json,
};

const MISMATCH_FILE: &str = "mismatches.csv";

/// The output directory of a run or a replay.
#[derive(Debug)]
pub struct RunDirectory {
    path: PathBuf,
    /// The first word of a command that reproduces a failure.
    program: String,
    lock_policy: LockPolicy,
    has_regression_reports: bool,
    /// The locked directory, or `None` while it does not exist.
    output: Option<OutputDirectory>,
}

impl RunDirectory {
    /// Locks the directory `path` for a run, and archives or deletes the results of the previous
    /// run or regression in it. Call this before anything that can fail, so that an error leaves no
    /// earlier verdict behind.
    ///
    /// A missing directory is created only by [`Self::write_outcome`]. If another run holds the
    /// lock, this call waits for it. `program` is the first word of the commands that reproduce
    /// failures, such as `dotcheck`.
    pub fn claim(path: &Path, program: &str) -> Result<Self> {
        Self::claim_with_policy(path, program, LockPolicy::Wait)
    }

    /// Does the same as [`Self::claim`], but `lock_policy` decides whether to wait for the lock.
    pub(crate) fn claim_with_policy(
        path: &Path,
        program: &str,
        lock_policy: LockPolicy,
    ) -> Result<Self> {
        let directory = Self {
            path: path.into(),
            program: program.into(),
            lock_policy,
            has_regression_reports: false,
            output: None,
        };
        if path.is_dir() {
            directory.create_if_missing()
        } else {
            Ok(directory)
        }
    }

    /// Creates and locks the directory now, if it did not exist when it was claimed.
    pub(crate) fn create_if_missing(mut self) -> Result<Self> {
        self.output = Some(self.take_or_create_output()?);
        Ok(self)
    }

    fn take_or_create_output(&mut self) -> Result<OutputDirectory> {
        if let Some(output) = self.output.take() {
            return Ok(output);
        }
        let output = claim_report_directory(&self.path, self.lock_policy, ReportWriter::Run)?;
        output.check_names_are_free(&FileGroup::Reports, &[SUMMARY_FILE])?;
        Ok(output)
    }

    /// Returns whether the directory existed when it was claimed, or has been created since.
    pub(crate) fn exists(&self) -> bool {
        self.output.is_some()
    }

    /// Also writes `junit.xml`, `results.csv` and `report.html`, as a regression does.
    pub fn with_regression_reports(self) -> Result<Self> {
        if let Some(output) = &self.output {
            output.check_names_are_free(&FileGroup::Reports, &REPORT_FILES)?;
        }
        Ok(Self {
            has_regression_reports: true,
            ..self
        })
    }

    /// Writes the files of `outcome`, and releases the lock. `summary.json` is written last.
    pub fn write_outcome(mut self, outcome: &Outcome) -> Result<RunFiles> {
        let output = self.take_or_create_output()?;
        output.write_group_or_remove(&FileGroup::Reports, || {
            let mut files = RunFiles {
                targets: Vec::new(),
                has_regression_reports: self.has_regression_reports,
            };
            for target in &outcome.targets {
                files
                    .targets
                    .push(write_failure_files(&output, target, &self.program)?);
            }
            if self.has_regression_reports {
                write_report_files(&summarize_run(outcome, &files), &output)?;
            }
            let summary_text = format_json(&files.build_summary(outcome));
            output.write_file(&FileGroup::Reports, SUMMARY_FILE, summary_text)?;
            Ok(files)
        })
    }
}

/// Lists the examples of all failures of a target. Their waveforms are not written yet.
fn list_examples(outcome: &TargetOutcome) -> Vec<AnnotatedExample<'_>> {
    let mut examples = Vec::new();
    for failure in &outcome.failures {
        for example in &failure.examples {
            examples.push(AnnotatedExample {
                example,
                signature: &failure.signature,
                waveform_path: None,
            });
        }
    }
    examples
}

/// Writes the waveform of each example that has one, and returns the paths.
fn write_waveforms(
    output: &OutputDirectory,
    vector_file_name: &Path,
    examples: &[AnnotatedExample],
) -> Result<Vec<Option<PathBuf>>> {
    let mut paths = Vec::new();
    for (case_number, annotated) in (1..).zip(examples) {
        let name = output
            .find_free_name(&vector_file_name.with_extension(format!("case{case_number}.fst")));
        let write_waveform = |contents| output.write_file(&FileGroup::Reports, &name, contents);
        paths.push(
            annotated
                .example
                .waveform
                .as_ref()
                .map(write_waveform)
                .transpose()?,
        );
    }
    Ok(paths)
}

/// Writes the vector file and the waveforms of one target's failures, and stores permanent copies
/// of them (the evidence).
fn write_failure_files(
    output: &OutputDirectory,
    outcome: &TargetOutcome,
    program: &str,
) -> Result<TargetFiles> {
    let reproduction = Reproduction {
        program,
        replay_arguments: &outcome.get_replay_arguments(),
        needs_gate_engine: outcome
            .failures
            .iter()
            .any(|failure| failure.class.is_synthesis_mismatch()),
        rerun_arguments: outcome.get_rerun_arguments(),
    };
    let mut examples = list_examples(outcome);
    if examples.is_empty() {
        let repeat_command = reproduction
            .format_rerun_command()
            .filter(|_| !outcome.failures.is_empty());
        return Ok(TargetFiles {
            repeat_command,
            ..TargetFiles::default()
        });
    }

    // The default name may be in use by an earlier target's file, a user's file or the input of a
    // replay.
    let vector_file_name = output.find_free_name(Path::new(MISMATCH_FILE));
    let waveforms = write_waveforms(output, &vector_file_name, &examples)?;
    let mut waveform_evidence = Vec::new();
    for (annotated, path) in examples.iter_mut().zip(&waveforms) {
        annotated.waveform_path = path.as_deref();
        if let Some((path, contents)) = path.as_ref().zip(annotated.example.waveform.as_ref()) {
            waveform_evidence.push(EvidenceFile {
                name: format_file_name(path),
                contents,
            });
        }
    }
    let vectors = render_mismatch_csv(outcome, &examples);
    let vector_evidence = EvidenceFile {
        name: MISMATCH_FILE.into(),
        contents: vectors.as_bytes(),
    };
    let repeat_command =
        reproduction.store_evidence(output, &vector_evidence, &waveform_evidence)?;
    let mismatch_file = output.write_file(&FileGroup::Reports, &vector_file_name, &vectors)?;
    Ok(TargetFiles {
        mismatch_file: Some(mismatch_file),
        waveforms,
        repeat_command: Some(repeat_command),
    })
}
