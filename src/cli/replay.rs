//! Implements `dotcheck replay`.

use std::path::{Path, PathBuf};

use clap::Args;
use dotcheck_core::error::{Result, bail};

use super::arguments::{ModelArguments, get_program_name};
use super::command_output::CommandOutput;
use super::output::claim_run_directory;
use super::progress::run_with_progress_bar;
use super::run::report_outcome;
use crate::cosim::{self, Options};
use crate::files::register_input;

/// Run the vectors of a file, and compare the results with its column d
#[derive(Args)]
#[command(
    override_usage = "dotcheck replay [OPTIONS] UNIT FILE\n       dotcheck replay [OPTIONS] --bench BENCH FILE",
    after_help = "Examples:
  dotcheck replay h100-fp16-fp32 capture.csv --models golden,cmodel,rtl
  dotcheck replay --bench dotcheck.toml sim_results/mismatches.csv"
)]
pub(super) struct ReplayArguments {
    /// The unit (omit it with --bench), then a vector file or a file of TestFloat mulAdd cases
    #[arg(value_name = "UNIT FILE", required = true, num_args = 1..=2)]
    unit_and_file: Vec<String>,
    /// Directory for summary.json, mismatches.csv and waveforms [default: write no files]
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
    #[command(flatten)]
    model_arguments: ModelArguments,
}

impl ReplayArguments {
    pub(super) fn run_command(self) -> Result<CommandOutput> {
        let (file, units) = self
            .unit_and_file
            .split_last()
            .expect("clap requires an argument");
        let file = Path::new(file);
        // The file may be an output of the previous run, which `claim_run_directory` would archive
        // unless it is registered as an input.
        register_input(file);
        let claim_directory = |path| claim_run_directory(path, &get_program_name());
        let directory = self.out.as_deref().map(claim_directory).transpose()?;

        let has_bench = self.model_arguments.bench_arguments.bench.is_some();
        let expected_unit_count = if has_bench { 0 } else { 1 };
        if units.len() != expected_unit_count {
            bail!("replay takes a UNIT and a FILE, or --bench BENCH and a FILE");
        }
        let target = self.model_arguments.load_target(units)?;
        let options = Options {
            waveforms: self.out.is_some(),
            ..self.model_arguments.create_options()?
        };
        let outcome =
            run_with_progress_bar(options, |options| cosim::replay(&target, file, options))?;
        report_outcome(&outcome, directory)
    }
}
