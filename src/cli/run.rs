//! Implements `dotcheck run`.

use std::path::{Path, PathBuf};

use clap::Args;
use dotcheck_core::error::{Result, bail};
use dotcheck_core::stats::{ErrorSignatures, Verdict};
use dotcheck_core::stimulus::Generator;
use serde_json::json;

use super::arguments::{ModelArguments, get_program_name};
use super::command_output::CommandOutput;
use super::enum_parser::create_enum_parser;
use super::output::{DEFAULT_OUTPUT_DIRECTORY, claim_default_run_directory, claim_run_directory};
use super::parsers::parse_count;
use super::progress::run_with_progress_bar;
use crate::bench::Target;
use crate::cosim::{self, Options, Outcome, has_statistics};
use crate::files::{DerivedFile, FileGroup, check_is_not_input, get_numbered_path};
use crate::report::{RunDirectory, RunFiles, render_outcome};

/// Check that the golden model, the C-model and the RTL match bit for bit, then test the errors
#[derive(Args)]
#[command(after_help = "Examples:
  dotcheck run
  dotcheck run h100-fp16-fp32:frac_bits=24 --vectors 1e7
  dotcheck run --bench dotcheck.toml")]
pub(super) struct RunArguments {
    /// Units to check with the project's models [default: all built-in units]
    #[arg(value_name = "UNIT", conflicts_with = "bench")]
    units: Vec<String>,
    /// Number of vectors for each unit [default: 1e6]
    #[arg(long, value_parser = parse_count, value_name = "N")]
    vectors: Option<u64>,
    /// Seed of the stimulus
    #[arg(long, default_value_t = 1, value_name = "S")]
    seed: u64,
    /// Run only this generator, and skip the error statistics
    #[arg(long, value_name = "NAME", value_parser = create_enum_parser::<Generator>())]
    stimulus: Option<Generator>,
    /// Write every vector, result and error to a file [default: vectors.csv in --out]
    #[arg(long, value_name = "FILE.csv")]
    csv: Option<Option<PathBuf>>,
    /// Also write junit.xml, results.csv and report.html
    #[arg(long)]
    report: bool,
    /// Pinned error signatures to test against, in addition to the built-in ones
    #[arg(long, value_name = "FILE")]
    signatures: Option<PathBuf>,
    /// Directory for summary.json, mismatches.csv and waveforms [default: sim_results]
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
    #[command(flatten)]
    model_arguments: ModelArguments,
}

/// The files that `--csv` writes.
#[derive(Default)]
struct CsvFiles {
    /// The file of the first target. Later targets get numbered names.
    first_path: Option<PathBuf>,
    /// The reservations of the files whose names the user did not give.
    derived_files: Vec<DerivedFile>,
}

/// Writes the files of `outcome` to `directory`, if there is one, and renders the report.
///
/// A failed check is reported even if its files cannot be written. For any other verdict, a write
/// error is returned.
pub(super) fn report_outcome(
    outcome: &Outcome,
    directory: Option<RunDirectory>,
) -> Result<CommandOutput> {
    let files = match directory.map(|directory| directory.write_outcome(outcome)) {
        None => RunFiles::default(),
        Some(Err(error)) if outcome.verdict == Verdict::Fail => {
            eprintln!("error: {error}");
            RunFiles::default()
        }
        Some(files) => files?,
    };
    Ok(CommandOutput {
        verdict: outcome.verdict,
        text: render_outcome(outcome, &files),
        json: json!(files.build_summary(outcome)),
    })
}

/// Reads the `--signatures` file at `path`, which must contain the error signature of a unit of the
/// `targets`.
fn read_signatures(path: &Path, targets: &[Target], options: &Options) -> Result<ErrorSignatures> {
    let tested_targets = targets
        .iter()
        .filter(|target| has_statistics(target, options));
    let unit_names: Vec<&str> = tested_targets
        .flat_map(|target| &target.unit_names)
        .map(String::as_str)
        .collect();
    if let Some(stimulus) = options.stimulus
        && unit_names.is_empty()
    {
        bail!("--signatures needs the statistics, which --stimulus {stimulus} disables");
    }
    ErrorSignatures::read_for_units(path, &unit_names)
}

impl RunArguments {
    pub(super) fn run_command(self) -> Result<CommandOutput> {
        // Claim the directory before reading any input, so that an input error cannot leave the
        // verdict of an earlier run in it.
        let directory = self.claim_directory()?;
        let targets = self.model_arguments.load_targets(&self.units)?;
        let mut options = Options {
            vectors: self.vectors,
            seed: self.seed,
            stimulus: self.stimulus,
            ..self.model_arguments.create_options()?
        };
        if let Some(path) = &self.signatures {
            let signatures = read_signatures(path, &targets, &options)?;
            options.signatures.extend(signatures);
        }
        let csv_files = self.reserve_csv_files(targets.len())?;
        options.csv = csv_files.first_path;
        let outcome = run_with_progress_bar(options, |options| cosim::run(&targets, options));
        csv_files
            .derived_files
            .into_iter()
            .try_for_each(DerivedFile::record_in_journal)?;
        let outcome = outcome?;
        let needs_files = outcome.verdict != Verdict::Pass || directory.exists();
        report_outcome(&outcome, needs_files.then_some(directory))
    }

    fn claim_directory(&self) -> Result<RunDirectory> {
        let must_exist = self.report || self.csv == Some(None);
        let directory = match &self.out {
            Some(path) => claim_run_directory(path, &get_program_name())?,
            None => claim_default_run_directory(&get_program_name(), must_exist)?,
        };
        if self.report {
            directory.with_regression_reports()
        } else {
            Ok(directory)
        }
    }

    fn reserve_csv_files(&self, target_count: usize) -> Result<CsvFiles> {
        let Some(requested_path) = &self.csv else {
            return Ok(CsvFiles::default());
        };
        // The file names from `first_derived_index` on are derived, that is, not given by the user.
        let reserve_files = |path: PathBuf, first_derived_index: usize, group: FileGroup| {
            let derived_files = (first_derived_index..target_count)
                .map(|index| {
                    DerivedFile::reserve_path(&get_numbered_path(&path, index), group.clone())
                })
                .collect::<Result<_>>()?;
            Ok(CsvFiles {
                first_path: Some(path),
                derived_files,
            })
        };
        let Some(path) = requested_path else {
            let directory = self
                .out
                .as_deref()
                .unwrap_or(Path::new(DEFAULT_OUTPUT_DIRECTORY));
            return reserve_files(directory.join("vectors.csv"), 0, FileGroup::Reports);
        };
        // The value of `--csv` is optional, so in `--csv my_unit.toml` the unit file is parsed as
        // that value. Requiring the extension `.csv` prevents overwriting it.
        if path
            .extension()
            .is_none_or(|extension| !extension.eq_ignore_ascii_case("csv"))
        {
            bail!(
                "--csv {}: the file name must end in .csv; put a UNIT before --csv",
                path.display()
            );
        }
        check_is_not_input(path)?;
        reserve_files(path.clone(), 1, FileGroup::Derived)
    }
}
