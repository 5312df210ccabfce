//! The `study` command, which runs a numerical experiment and writes its table and plot.

use std::path::PathBuf;

use clap::Args;
use dotcheck_core::error::Result;
use dotcheck_core::number::{NumberFormat, Round, Rounder};

use super::command_output::CommandOutput;
use super::enum_parser::create_enum_parser;
use super::output::claim_output_directory;
use super::parsers::{parse_count, parse_rounding_mode};
use crate::files::FileGroup;
use crate::report::{render_study_csv, render_study_json, render_study_svg, render_study_table};
use crate::workload::study::{Setup, Study};

/// Run a classic experiment on rounding, and write its table and plot
#[derive(Args)]
#[command(after_help = "Examples:
  dotcheck study harmonic --format fp16 --round rne,sr_a --random-bits 4
  dotcheck study matvec --unit v100-fp16-fp16 --unit h100-fp16-fp32
  dotcheck study neuron --format s16.15,s8.7")]
pub(super) struct StudyArguments {
    /// The experiment to run
    #[arg(value_name = "NAME", value_parser = create_enum_parser::<Study>())]
    study: Study,
    /// Floating-point formats, or fixed-point formats such as s16.15
    #[arg(long, value_delimiter = ',', value_name = "LIST")]
    format: Vec<NumberFormat>,
    /// Rounding modes: rne, rna, rtz, rdn, rup, rto, sr_a, sr_b, sr_c, sr_equal
    #[arg(long, value_delimiter = ',', value_parser = parse_rounding_mode, value_name = "LIST")]
    round: Vec<Round>,
    /// For summation, harmonic and matvec: a unit to run on; may be repeated
    #[arg(long)]
    unit: Vec<String>,
    /// Problem sizes: numbers of terms, steps, spikes or unknowns, depending on the study
    #[arg(long, short = 'n', value_delimiter = ',', value_parser = parse_count)]
    #[arg(value_name = "LIST")]
    size: Vec<u64>,
    /// For summation: the terms to sum, instead of random ones
    #[arg(
        long,
        value_delimiter = ',',
        allow_hyphen_values = true,
        conflicts_with = "size",
        value_name = "LIST"
    )]
    values: Vec<f64>,
    /// Number of runs in each stochastic rounding mode
    #[arg(long, value_parser = parse_count, value_name = "N")]
    runs: Option<u64>,
    /// Number of random bits that each stochastic rounding uses
    #[arg(long, default_value_t = Rounder::MAX_RANDOM_BITS, value_name = "N")]
    random_bits: u32,
    /// Seed of the inputs and of stochastic roundings
    #[arg(long, default_value_t = 1, value_name = "S")]
    seed: u64,
    /// Number of threads [default: one per core]
    #[arg(long, short, value_name = "N", value_parser = clap::value_parser!(u16).range(1..=1024))]
    jobs: Option<u16>,
    /// Directory for NAME.csv and NAME.svg [default: sim_results]
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
}

impl StudyArguments {
    fn create_setup(&self) -> Result<Setup> {
        let parse_unit = |spec: &String| Ok((spec.clone(), spec.parse()?));
        Ok(Setup {
            grids: self.format.clone(),
            modes: self.round.clone(),
            units: self.unit.iter().map(parse_unit).collect::<Result<_>>()?,
            sizes: self.size.iter().map(|&size| size as usize).collect(),
            values: self.values.clone(),
            runs: self.runs.map(|run_count| run_count as usize),
            random_bits: self.random_bits,
            seed: self.seed,
            jobs: self.jobs.map(usize::from),
        })
    }

    pub(super) fn run_command(self) -> Result<CommandOutput> {
        let study = self.study;
        let group = FileGroup::Study(study.to_string());
        let csv_name = format!("{study}.csv");
        let svg_name = format!("{study}.svg");
        let directory =
            claim_output_directory(self.out.as_deref(), &group, &[&csv_name, &svg_name])?;
        let report = study.run(&self.create_setup()?)?;
        let csv_path = directory.write_file(&group, csv_name, render_study_csv(&report))?;
        let svg_path = directory.write_file(&group, svg_name, render_study_svg(&report))?;
        let paths = [csv_path, svg_path].map(|path| path.display().to_string());
        let text = format!(
            "{}\nwrote {}\n",
            render_study_table(&report),
            paths.join(" and ")
        );
        Ok(CommandOutput::without_verdict(
            text,
            render_study_json(study, &report, &paths),
        ))
    }
}
