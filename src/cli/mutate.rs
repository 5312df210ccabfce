//! Implements `dotcheck mutate`.

use std::path::PathBuf;

use clap::Args;
use dotcheck_core::error::{Result, bail};
use dotcheck_core::stimulus::Generator;
use serde::Serialize;
use serde_json::json;

use super::arguments::ModelArguments;
use super::command_output::CommandOutput;
use super::enum_parser::create_enum_parser;
use super::output::claim_output_directory;
use super::parsers::parse_count;
use super::progress::run_with_progress_bar;
use crate::files::FileGroup;
use crate::mutate::{MutationOptions, MutationOutcome, run_mutation_analysis};
use crate::options::Options;
use crate::report::{WITNESS_FILE_NAME, render_mutation_report, write_witnesses};

/// Inject faults into the synthesized netlist, and report the percentage that the stimulus catches
#[derive(Args)]
#[command(
    mut_arg("engine", |engine| engine.hide(true)),
    after_help = "Examples:
  dotcheck mutate h100-fp16-fp32
  dotcheck mutate --bench dotcheck.toml --mutants 500 --min-score 99"
)]
pub(super) struct MutateArguments {
    /// Unit to check with the project's RTL
    #[arg(
        value_name = "UNIT",
        conflicts_with = "bench",
        required_unless_present = "bench"
    )]
    unit: Option<String>,
    /// Number of faults to sample
    #[arg(long, value_parser = parse_count, value_name = "N")]
    #[arg(default_value_t = MutationOptions::default().mutant_count as u64)]
    mutants: u64,
    /// Maximum number of vectors for each mutant [default: 1e6]
    #[arg(long, value_parser = parse_count, value_name = "N")]
    vectors: Option<u64>,
    /// Seed of the fault sample and the stimulus
    #[arg(long, default_value_t = 1, value_name = "S")]
    seed: u64,
    /// Score only this generator
    #[arg(long, value_name = "NAME", value_parser = create_enum_parser::<Generator>())]
    stimulus: Option<Generator>,
    /// Processor time for each SAT query
    #[arg(long, value_parser = parse_count, value_name = "SECONDS")]
    #[arg(default_value_t = MutationOptions::default().solver_seconds)]
    solver_time: u64,
    /// Fail if a lower percentage of the non-equivalent mutants is caught
    #[arg(long, default_value_t = 0.0, value_name = "PERCENT")]
    min_score: f64,
    /// Directory for witnesses.csv [default: sim_results]
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
    #[command(flatten)]
    model_arguments: ModelArguments,
}

/// The object that `--json` prints.
#[derive(Serialize)]
struct MutationSummary<'a> {
    #[serde(flatten)]
    outcome: &'a MutationOutcome,
    /// The path of `witnesses.csv`, if it was written.
    witnesses: Option<String>,
}

impl MutateArguments {
    pub(super) fn run_command(self) -> Result<CommandOutput> {
        let directory = claim_output_directory(
            self.out.as_deref(),
            &FileGroup::Mutate,
            &[WITNESS_FILE_NAME],
        )?;
        if !(0.0..=100.0).contains(&self.min_score) {
            bail!(
                "--min-score must be from 0 to 100, but is {}",
                self.min_score
            );
        }
        let target = self.model_arguments.load_target(self.unit.as_slice())?;
        let mutation_options = MutationOptions {
            mutant_count: self.mutants.try_into().unwrap_or(usize::MAX),
            solver_seconds: self.solver_time,
            min_score: self.min_score / 100.0,
        };
        let options = Options {
            vectors: self.vectors,
            seed: self.seed,
            stimulus: self.stimulus,
            ..self.model_arguments.create_options()?
        };
        let outcome = run_with_progress_bar(options, |options| {
            run_mutation_analysis(&target, &mutation_options, options)
        })?;
        let witness_files = write_witnesses(&outcome, &directory)?;
        let evidence_path = witness_files
            .as_ref()
            .map(|files| files.evidence_path.as_path());
        let summary = MutationSummary {
            outcome: &outcome,
            witnesses: witness_files
                .as_ref()
                .map(|files| files.path.display().to_string()),
        };
        Ok(CommandOutput {
            verdict: outcome.verdict,
            text: render_mutation_report(&outcome, evidence_path),
            json: json!(summary),
        })
    }
}
