//! Verilates a design so that the model follows the language standard, or else reports an error or
//! an omission. An omission is a note that a construct is not simulated or checked as written.
//!
//! Verilator by itself accepts some language errors, and gives fixed values to Z and to reads with
//! an index that is out of range. A build therefore has three steps:
//!
//! 1. Verilator compiles the sources. Its messages become errors, omissions or entries in a log.
//! 2. Verilator preprocesses the sources and dumps their elaborated tree, which dotcheck searches
//!    for multiple drivers, Z values and run-time indices.
//! 3. Z values, run-time indices, arithmetic that gives X, and the action blocks of assertions
//!    need edits to the source. If there are any, Verilator compiles the edited text instead.

mod arithmetic;
mod assertions;
mod connectivity;
mod diagnostics;
mod drivers;
mod findings;
mod high_impedance;
mod lexer;
mod loops;
mod omissions;
mod preprocessed;
mod report;
mod selects;
mod syntax_tree;
#[cfg(test)]
mod tests;
mod waivers;

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use dotcheck_core::error::{Error, IoResultExt, Result};
use dotcheck_toolchain::run_command;

use crate::build_notes::OmissionKind;
use crate::invocation::{Invocation, WRAPPER_FILE};
use findings::Findings;
use preprocessed::{Edits, Preprocessed};
use report::BuildReport;
pub use report::read_build_notes;
use syntax_tree::SyntaxTree;

/// The source code of these checks. It is part of every cache key, so that a change to a check
/// invalidates the models that the previous version accepted.
pub(crate) const IMPLEMENTATION: &[&str] = &[
    include_str!("../rules.rs"),
    include_str!("arithmetic.rs"),
    include_str!("assertions.rs"),
    include_str!("connectivity.rs"),
    include_str!("diagnostics.rs"),
    include_str!("drivers.rs"),
    include_str!("findings.rs"),
    include_str!("high_impedance.rs"),
    include_str!("lexer.rs"),
    include_str!("loops.rs"),
    include_str!("mod.rs"),
    include_str!("omissions.rs"),
    include_str!("preprocessed.rs"),
    include_str!("report.rs"),
    include_str!("selects.rs"),
    include_str!("syntax_tree.rs"),
    include_str!("waivers.rs"),
];

const ANALYSIS_FILE: &str = "analysis.sv";
const EDITED_FILE: &str = "edited.sv";
/// The stack size of the analysis thread. It is large because the elaborated tree is as deep as the
/// design's longest expression, and is traversed recursively.
const ANALYSIS_STACK_BYTES: usize = 256 << 20;

/// Selects the values that a model gives to Z and to other unknown values.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum UnknownValues {
    /// The source is edited, so that unknown values become X, which Verilator randomizes.
    Randomized,
    /// Unknown values keep Verilator's fixed values, because the edits would add branches to line
    /// coverage.
    VerilatorDefault,
}

/// The output of Verilator's preprocessor for an entire design.
struct PreprocessorOutput {
    text: String,
    /// The files that were named on its command line.
    input_files: BTreeSet<String>,
}

/// Runs Verilator with `flags`, checks the design, and writes the build notes into the output
/// directory. Returns the files that were read.
pub(crate) fn verilate_design(
    invocation: &Invocation,
    flags: &[&str],
    unknown_values: UnknownValues,
) -> Result<Vec<PathBuf>> {
    let mut report = BuildReport::new(invocation.sources);
    report.run_verilator(invocation.create_sources_command().args(flags))?;
    let files_read = invocation.list_files_read()?;
    // For a path with a space, Verilator 5.006 also records the part before the space.
    let source_files: Vec<PathBuf> = files_read
        .iter()
        .filter(|file| file.is_file())
        .cloned()
        .collect();
    report.scan_files(&source_files)?;
    report.check_errors()?;

    let output = preprocess_design(invocation, &source_files)?;
    let code = Preprocessed::new(&output.text, output.input_files);
    let mut edits = Edits::default();
    match analyze_tree(invocation, &code, &report) {
        Ok(mut findings) => {
            if unknown_values == UnknownValues::Randomized {
                edits = std::mem::take(&mut findings.edits);
            }
            report.add_findings(findings);
            report.check_errors()?;
        }
        Err(error) => {
            let omissions = [OmissionKind::UncheckedDrivers, OmissionKind::UnknownValue];
            report.add_failed_step(&omissions, &error);
        }
    }
    compile_with_edits(invocation, flags, &code, edits, &mut report)?;
    report.write_files(invocation.output_directory)?;
    Ok(files_read)
}

/// Runs Verilator with `flags` and without dotcheck's checks. Returns the files that were read.
pub(crate) fn verilate_unchecked(invocation: &Invocation, flags: &[&str]) -> Result<Vec<PathBuf>> {
    let mut report = BuildReport::new(invocation.sources);
    report.run_verilator(invocation.create_sources_command().args(flags))?;
    invocation.list_files_read()
}

/// Writes `text` to the file `file_name`, and creates a command that elaborates that file instead
/// of the sources. Warnings are disabled, because `report` already has the warnings for the
/// original sources.
fn create_text_command(
    invocation: &Invocation,
    file_name: &str,
    text: &str,
    report: &BuildReport,
) -> Result<Command> {
    let path = invocation.output_directory.join(file_name);
    fs::write(&path, text).with_path(&path)?;
    let mut command = invocation.create_files_command(&[path]);
    command.args(["-Wno-lint", "-Wno-style", "-Wno-ENUMVALUE"]);
    command.args(
        report
            .get_waived_verilator_errors()
            .map(|rule| format!("-Wno-{rule}")),
    );
    Ok(command)
}

/// Preprocesses the design into one text, including the modules that Verilator found by searching.
fn preprocess_design(
    invocation: &Invocation,
    files_read: &[PathBuf],
) -> Result<PreprocessorOutput> {
    let sources = invocation.sources;
    let mut inputs = sources.files.clone();
    inputs.push(invocation.output_directory.join(WRAPPER_FILE));
    inputs.extend(sources.library_files.iter().cloned());
    let mut text = run_command(&mut invocation.create_preprocess_command(&inputs))?;

    let file_names = Preprocessed::new(&text, BTreeSet::new()).get_file_names();
    let included_files: BTreeSet<PathBuf> = file_names
        .iter()
        .map(|name| sources.get_absolute_path(name.as_ref()))
        .collect();
    let named_file_count = inputs.len();
    for file in files_read
        .iter()
        .filter(|file| !included_files.contains(*file))
    {
        if is_module_file(file)? {
            let name = file.strip_prefix(&sources.base_directory).unwrap_or(file);
            inputs.push(sources.resolve_file(name)?);
        }
    }
    if inputs.len() > named_file_count {
        text = run_command(&mut invocation.create_preprocess_command(&inputs))?;
    }
    let input_files = inputs
        .iter()
        .map(|input| input.display().to_string())
        .collect();
    Ok(PreprocessorOutput { text, input_files })
}

/// Returns whether `file` defines the module or interface after which it is named.
fn is_module_file(file: &Path) -> Result<bool> {
    let bytes = fs::read(file).with_path(file)?;
    let text = String::from_utf8_lossy(&bytes);
    let file_name = file.file_name().unwrap_or_default().to_string_lossy();
    let stem = file_name.split('.').next().unwrap_or_default();
    let keywords = ["module", "macromodule", "interface", "primitive"];
    // A lifetime, such as `automatic`, may come between the keyword and the name.
    Ok(lexer::tokenize_text(&text)
        .array_windows()
        .any(|[keyword, second, third]| {
            keywords.contains(&keyword.text) && (second.text == stem || third.text == stem)
        }))
}

/// Has Verilator dump the elaborated tree of `code`, and runs every check on it.
fn analyze_tree(
    invocation: &Invocation,
    code: &Preprocessed,
    report: &BuildReport,
) -> Result<Findings> {
    let analysis = code.create_analysis_text();
    let command = create_text_command(invocation, ANALYSIS_FILE, &analysis.text, report)?;
    let tree_text = invocation.dump_tree(command)?;
    fs::remove_file(invocation.output_directory.join(ANALYSIS_FILE)).with_path(ANALYSIS_FILE)?;

    let run_checks = || -> Result<Findings> {
        let root =
            syntax_tree::parse_tree(&tree_text, &analysis.first_tokens).map_err(Error::Tool)?;
        let tree = SyntaxTree::new(&root);
        let signals = connectivity::find_signals(&tree);
        let mut findings = Findings::default();
        let shared_nets = drivers::check_drivers(code, &signals, &mut findings);
        selects::guard_selects(code, &tree, &mut findings);
        arithmetic::guard_operators(code, &tree, &mut findings);
        high_impedance::randomize_z_values(code, &tree, &signals, &shared_nets, &mut findings);
        Ok(findings)
    };
    std::thread::scope(|scope| {
        let thread = std::thread::Builder::new()
            .stack_size(ANALYSIS_STACK_BYTES)
            .spawn_scoped(scope, run_checks)
            .map_err(|error| Error::Tool(format!("cannot start the analysis thread: {error}")))?;
        thread
            .join()
            .unwrap_or_else(|panic| std::panic::resume_unwind(panic))
    })
}

/// Replaces the generated C++ by the C++ that Verilator generates from the edited text, if there
/// are edits.
///
/// If Verilator rejects the text with `unknown_value_edits`, those are dropped, and `report` gets
/// an omission. The edits of assertions are never dropped.
fn compile_with_edits(
    invocation: &Invocation,
    flags: &[&str],
    code: &Preprocessed,
    unknown_value_edits: Edits,
    report: &mut BuildReport,
) -> Result<()> {
    let add_assertion_edits = |mut edits: Edits, report: &BuildReport| {
        assertions::add_stop_statements(code, |assertion| report.is_waived(assertion), &mut edits);
        edits
    };
    let regenerate_code = |edits: Edits, report: &BuildReport| {
        invocation.remove_generated_code()?;
        let mut command = if edits.is_empty() {
            invocation.create_sources_command()
        } else {
            create_text_command(invocation, EDITED_FILE, &code.apply_edits(&edits), report)?
        };
        run_command(command.args(flags)).map(drop)
    };

    let has_optional_edits = !unknown_value_edits.is_empty();
    let all_edits = add_assertion_edits(unknown_value_edits, report);
    if all_edits.is_empty() {
        return Ok(());
    }
    match regenerate_code(all_edits, report) {
        Err(error) if has_optional_edits => {
            report.add_failed_step(&[OmissionKind::UnknownValue], &error);
            regenerate_code(add_assertion_edits(Edits::default(), report), report)
        }
        result => result,
    }
}
