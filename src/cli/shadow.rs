//! The `shadow` command, and the compiler wrappers `cc` and `c++`.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use clap::{ArgGroup, Args};
use dotcheck_core::error::{IoResultExt, Result, bail};
use dotcheck_core::stats::Verdict;
use dotcheck_shadow::{ALLOW_FAST_MATH_FLAG, Clang, ShadowReport, run_program};
use serde_json::json;

use super::CommandOutput;
use crate::files::{check_is_not_input, register_input, write_atomically};
use crate::report::{render_shadow_page, render_shadow_text};

/// Report the range and the rounding error of each line of a C or C++ program
#[derive(Args)]
#[command(
    group = ArgGroup::new("input").required(true),
    after_help = "Examples:
  dotcheck shadow kernel.c other.cpp --html report.html -- 1000
  make CC='dotcheck cc' CXX='dotcheck c++' && dotcheck shadow --program ./solver -- input.dat

The program's output goes to standard error. The exit status is 1 if the program failed."
)]
pub(super) struct ShadowArguments {
    /// C and C++ sources, and any objects or libraries to link
    #[arg(group = "input", value_name = "SOURCE")]
    sources: Vec<PathBuf>,
    /// Run a program that was built with `dotcheck cc`, or a script that starts such programs
    #[arg(long, group = "input", value_name = "FILE")]
    program: Option<PathBuf>,
    /// Report on earlier runs that had DOTCHECK_SHADOW_COUNTS set to this directory
    #[arg(long = "counts", group = "input", value_name = "DIR")]
    #[arg(conflicts_with = "program_arguments")]
    counts_directory: Option<PathBuf>,
    /// Flags for clang, which follow -O2 and are split as a shell splits them
    #[arg(long, visible_alias = "cflags", allow_hyphen_values = true)]
    #[arg(conflicts_with_all = ["program", "counts_directory"])]
    flags: Vec<String>,
    /// Add a directory to the include path
    #[arg(short = 'I', conflicts_with_all = ["program", "counts_directory"], value_name = "DIR")]
    include_directories: Vec<String>,
    /// Define a preprocessor macro
    #[arg(short = 'D', value_name = "NAME[=VALUE]")]
    #[arg(conflicts_with_all = ["program", "counts_directory"])]
    macro_definitions: Vec<String>,
    /// Accept -ffast-math and similar flags, with which the shadow can change the program's results
    #[arg(long, conflicts_with_all = ["program", "counts_directory"])]
    allow_fast_math: bool,
    /// Largest relative error that a suggestion to narrow a line may cause
    #[arg(long, default_value = "1e-3", value_parser = parse_tolerance, value_name = "ERROR")]
    tolerance: f64,
    /// List every line, and not only those with the largest errors
    #[arg(long = "all")]
    lists_all_lines: bool,
    /// Also write the annotated source to this HTML file
    #[arg(long = "html", value_name = "FILE")]
    html_path: Option<PathBuf>,
    /// Arguments of the program
    #[arg(last = true, value_name = "ARGS")]
    program_arguments: Vec<OsString>,
}

fn parse_tolerance(text: &str) -> Result<f64, String> {
    match text.parse() {
        Ok(tolerance @ 0.0..=1.0) => Ok(tolerance),
        _ => Err("expected a number from 0 to 1".into()),
    }
}

impl ShadowArguments {
    pub(super) fn run_command(self) -> Result<CommandOutput> {
        self.check_html_path()?;
        let report = self.build_report()?;
        let has_failed = report.has_program_failed();
        let is_empty = report.lines.is_empty() && report.untracked_sites.is_empty();
        if self.sources.is_empty() && !has_failed && is_empty {
            bail!(
                "no arithmetic was counted: build the program with `dotcheck cc` or `dotcheck c++`"
            );
        }
        if let Some(path) = &self.html_path {
            write_html_report(path, &report)?;
        }
        Ok(CommandOutput {
            verdict: if has_failed {
                Verdict::Fail
            } else {
                Verdict::Pass
            },
            text: render_shadow_text(&report, self.lists_all_lines),
            json: json!(report),
        })
    }

    /// Rejects an `--html` path that cannot be written. Call this before the program runs, because
    /// the run can take a long time.
    fn check_html_path(&self) -> Result<()> {
        let Some(path) = &self.html_path else {
            return Ok(());
        };
        if let Some(directory) = path.parent() {
            std::fs::read_dir(Path::new(".").join(directory)).with_path(directory)?;
        }
        for input in self.sources.iter().chain(&self.program) {
            register_input(input);
        }
        // An argument that names a file is assumed to be an input of the program.
        for argument in &self.program_arguments {
            register_input(argument.as_ref());
        }
        check_is_not_input(path)
    }

    fn build_report(&self) -> Result<ShadowReport> {
        if let Some(directory) = &self.counts_directory {
            return ShadowReport::from_counts_directory(directory, self.tolerance);
        }
        if let Some(program) = &self.program {
            return self.run_instrumented_program(program);
        }
        let flags = self.list_compiler_flags()?;
        let build_directory = tempfile::tempdir().with_path(std::env::temp_dir())?;
        let program = build_directory.path().join("program");
        Clang::from_environment()?.build_program(&self.sources, &flags, &program)?;
        self.run_instrumented_program(&program)
    }

    fn list_compiler_flags(&self) -> Result<Vec<String>> {
        let mut flags = Vec::new();
        for text in &self.flags {
            let Some(words) = shlex::split(text) else {
                bail!("--flags `{text}` has a quote that is not closed");
            };
            flags.extend(words);
        }
        flags.extend(
            self.include_directories
                .iter()
                .map(|directory| format!("-I{directory}")),
        );
        flags.extend(
            self.macro_definitions
                .iter()
                .map(|definition| format!("-D{definition}")),
        );
        if self.allow_fast_math {
            flags.push(ALLOW_FAST_MATH_FLAG.into());
        }
        Ok(flags)
    }

    fn run_instrumented_program(&self, program: &Path) -> Result<ShadowReport> {
        // Ctrl-C sends SIGINT to both dotcheck and `program`. dotcheck ignores the signal, so that
        // it can still print the report.
        signal_hook::flag::register(signal_hook::consts::SIGINT, Arc::default()).ok();
        run_program(program, &self.program_arguments, self.tolerance)
    }
}

fn write_html_report(path: &Path, report: &ShadowReport) -> Result<()> {
    // The sources of a program that was built earlier are known only from its report.
    let line_locations = report.lines.iter().map(|line| &line.location);
    let site_locations = report.untracked_sites.iter().map(|site| &site.location);
    for location in line_locations.chain(site_locations) {
        register_input(&location.file);
    }
    check_is_not_input(path)?;
    write_atomically(path, render_shadow_page(report))
}

#[derive(Args)]
pub(super) struct CompilerWrapperArguments {
    /// Arguments for clang
    #[arg(allow_hyphen_values = true, trailing_var_arg = true)]
    arguments: Vec<String>,
}

impl CompilerWrapperArguments {
    /// Runs the wrapper. `driver_mode` is clang's `--driver-mode`, which is `gcc` or `g++`.
    pub(super) fn run_command(mut self, driver_mode: &str) -> Result<CommandOutput> {
        self.arguments
            .insert(0, format!("--driver-mode={driver_mode}"));
        Clang::from_environment()?.run_wrapper(&self.arguments)?;
        Ok(CommandOutput::without_verdict(String::new(), json!({})))
    }
}
