//! Classifies the messages of a build into errors, build notes and entries of the warning log.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use dotcheck_core::error::{Error, IoResultExt, Result};

use super::diagnostics::{Diagnostic, Location, parse_diagnostics};
use super::findings::Findings;
use super::lexer::tokenize_text;
use super::omissions::{SourceOmission, find_omissions, get_omission_kind};
use super::waivers::{WaiverFilter, find_waivers, get_configured_waivers};
use crate::build_notes::{BuildNotes, Omission, OmissionKind};
use crate::invocation::WRAPPER_FILE;
use crate::rules::WAIVABLE_VERILATOR_ERRORS;
use crate::sources::{ExpandedSources, OptionEffect};

const NOTES_FILE: &str = "notes.json";
const LOG_FILE: &str = "warnings.log";
const MAX_SHOWN_ERRORS: usize = 8;

/// The messages, waivers and omissions of one build so far.
pub(super) struct BuildReport<'a> {
    sources: &'a ExpandedSources,
    diagnostics: Vec<Diagnostic>,
    waivers: Vec<WaiverFilter>,
    /// The line numbers of the omissions, by kind and file name. `None` instead of a file name
    /// means the entire design.
    omissions: BTreeMap<(OmissionKind, Option<String>), BTreeSet<u32>>,
    /// The log entries that come from dotcheck rather than from Verilator.
    dotcheck_messages: Vec<String>,
}

impl<'a> BuildReport<'a> {
    pub fn new(sources: &'a ExpandedSources) -> Self {
        let overridden_options = sources.get_options(OptionEffect::Overridden);
        let dotcheck_messages = overridden_options.map(|option| {
            format!("dotcheck: the argument `{option}` is not passed to Verilator\n")
        });
        Self {
            sources,
            diagnostics: Vec::new(),
            waivers: get_configured_waivers(sources),
            omissions: BTreeMap::new(),
            dotcheck_messages: dotcheck_messages.collect(),
        }
    }

    /// Runs Verilator and collects its messages. Returns an error if Verilator fails.
    pub fn run_verilator(&mut self, command: &mut Command) -> Result<()> {
        let output = command
            .stdin(Stdio::null())
            .output()
            .with_path(command.get_program())?;
        let messages = String::from_utf8_lossy(&output.stderr);
        let mut diagnostics = parse_diagnostics(&messages);
        diagnostics.retain(|diagnostic| !self.is_overridden_library_module(diagnostic));
        self.diagnostics.extend(diagnostics);
        if !output.status.success() {
            self.check_errors()?;
            return Err(Error::Tool(format!(
                "verilator failed ({}):\n{messages}",
                output.status
            )));
        }
        Ok(())
    }

    /// Returns whether `diagnostic` reports a duplicate module in a library file (`-v`). That is no
    /// error, because a library supplies only the modules that the sources lack.
    fn is_overridden_library_module(&self, diagnostic: &Diagnostic) -> bool {
        let is_in_library = |location: &Location| {
            self.sources
                .library_files
                .iter()
                .any(|file| *file == Path::new(&location.file))
        };
        diagnostic.rule == "MODDUP" && diagnostic.locations.iter().any(is_in_library)
    }

    /// Adds the waivers and the omissions in the text of `files`.
    pub fn scan_files(&mut self, files: &[PathBuf]) -> Result<()> {
        for file in files {
            let bytes = fs::read(file).with_path(file)?;
            let text = String::from_utf8_lossy(&bytes);
            let tokens = tokenize_text(&text);
            let name = self.sources.get_display_name(file);
            self.waivers.extend(find_waivers(&name, &tokens));
            for SourceOmission { kind, line } in find_omissions(&tokens, self.sources) {
                self.add_omission(
                    kind,
                    &Location {
                        file: name.clone(),
                        line,
                    },
                );
            }
        }
        Ok(())
    }

    pub fn add_findings(&mut self, findings: Findings) {
        self.diagnostics.extend(findings.diagnostics);
        for omission in findings.omissions {
            self.add_omission(omission.kind, &omission.location);
        }
    }

    /// Records an omission of each of `kinds` for the entire design, with `error` as the cause.
    pub fn add_failed_step(&mut self, kinds: &[OmissionKind], error: &Error) {
        for &kind in kinds {
            self.omissions.entry((kind, None)).or_default();
            self.dotcheck_messages
                .push(format!("dotcheck: {kind}, because {error}\n"));
        }
    }

    fn add_omission(&mut self, kind: OmissionKind, location: &Location) {
        if !location.file.ends_with(WRAPPER_FILE) {
            let file = self.sources.get_display_name(location.file.as_ref());
            self.omissions
                .entry((kind, Some(file)))
                .or_default()
                .insert(location.line);
        }
    }

    /// Yields the rules of Verilator's errors that are waived in at least one location.
    pub fn get_waived_verilator_errors(&self) -> impl Iterator<Item = String> {
        let rules = self.waivers.iter().map(WaiverFilter::get_rule);
        rules.filter(|rule| WAIVABLE_VERILATOR_ERRORS.contains(&rule.as_str()))
    }

    pub fn is_waived(&self, diagnostic: &Diagnostic) -> bool {
        self.waivers
            .iter()
            .any(|waiver| waiver.matches_diagnostic(diagnostic))
    }

    /// Returns an error if any message so far is an error that is not waived.
    pub fn check_errors(&self) -> Result<()> {
        let is_error = |diagnostic: &&Diagnostic| {
            let is_summary = diagnostic.text.starts_with("%Error: Exiting due to");
            (diagnostic.is_verilator_error() && !is_summary)
                || (diagnostic.is_promoted() && !self.is_waived(diagnostic))
        };
        let errors: Vec<&Diagnostic> = self.diagnostics.iter().filter(is_error).collect();
        if errors.is_empty() {
            return Ok(());
        }
        let mut message = String::from("the design has errors:\n");
        for error in errors.iter().take(MAX_SHOWN_ERRORS) {
            message += &error.text.replacen("%Warning", "%Error", 1);
        }
        if errors.len() > MAX_SHOWN_ERRORS {
            message += &format!("and {} more\n", errors.len() - MAX_SHOWN_ERRORS);
        }
        let first_error = errors[0];
        let is_waivable =
            first_error.is_promoted() || WAIVABLE_VERILATOR_ERRORS.contains(&&*first_error.rule);
        // Verilator may name a signal by the wrapper's wire that is connected to it.
        let mut locations = first_error.locations.iter();
        if let Some(location) = locations.find(|location| !location.file.ends_with(WRAPPER_FILE))
            && is_waivable
        {
            message += &format!(
                "If the design is correct, add to [rtl] in its bench file:\n  \
                 waivers = [{{ rule = {:?}, file = {:?}, reason = \"...\" }}]",
                first_error.rule,
                self.sources.get_display_name(location.file.as_ref())
            );
        }
        Err(Error::Tool(message.trim_end().into()))
    }

    /// Writes the notes and the log into `directory`.
    pub fn write_files(mut self, directory: &Path) -> Result<()> {
        let mut log_entries = std::mem::take(&mut self.dotcheck_messages);
        for diagnostic in std::mem::take(&mut self.diagnostics) {
            let location = diagnostic.locations.first();
            if let Some((kind, location)) = get_omission_kind(&diagnostic.rule).zip(location) {
                self.add_omission(kind, location);
            }
            if !location.is_some_and(|location| location.file.ends_with(WRAPPER_FILE)) {
                log_entries.push(diagnostic.text);
            }
        }
        let omissions = self.omissions.into_iter();
        let notes = BuildNotes {
            waivers: self
                .waivers
                .into_iter()
                .map(|filter| filter.waiver)
                .collect(),
            omissions: omissions
                .map(|((kind, file), lines)| Omission { kind, file, lines })
                .collect(),
            warning_count: log_entries.len(),
            warning_log: None,
        };
        let notes_text =
            serde_json::to_string(&notes).expect("the notes contain only text and numbers");
        fs::write(directory.join(LOG_FILE), log_entries.concat()).with_path(directory)?;
        fs::write(directory.join(NOTES_FILE), notes_text).with_path(directory)
    }
}

/// Reads the notes of the build whose cached artifact is in `directory`.
pub fn read_build_notes(directory: &Path) -> Result<BuildNotes> {
    let path = directory.join(NOTES_FILE);
    let mut notes: BuildNotes =
        serde_json::from_slice(&fs::read(&path).with_path(&path)?).with_path(&path)?;
    notes.warning_log = (notes.warning_count > 0).then(|| directory.join(LOG_FILE));
    Ok(notes)
}
