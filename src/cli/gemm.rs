//! The `gemm` command, which computes a matrix product on one or more units.

use std::path::{Path, PathBuf};

use clap::Args;
use dotcheck_core::error::{Result, bail};
use dotcheck_core::number::{Format, Round};
use serde::Serialize;
use serde_json::json;

use super::arguments::TimeoutArguments;
use super::command_output::CommandOutput;
use super::parsers::{parse_count, parse_rounding_mode};
use crate::bench::{Target, Top};
use crate::files::{DerivedFile, FileGroup, append_number_to_stem, check_is_not_input};
use crate::model::ModelKind;
use crate::report::render_gemm_report;
use crate::workload::array::{EncodedArray, FileKind, TypedArray};
use crate::workload::gemm::{GemmReport, Matrices, Options, multiply};

/// Compute D = A B + C bit for bit as a unit does, and measure its error
#[derive(Args)]
#[command(
    override_usage = "dotcheck gemm [OPTIONS] UNIT... A B [C]",
    after_help = "Examples:
  dotcheck gemm h100-fp16-fp32 A.npy B.npy -o D.npy
  dotcheck gemm h100-e4m3-fp32 A.npy B.npy --promote 4
  dotcheck gemm v100-fp16-fp16 h100-fp16-fp32 a100-bf16-fp32 A.csv B.csv"
)]
pub(super) struct GemmArguments {
    /// One or more units, then the matrices as .npy or CSV files
    #[arg(value_name = "UNIT... A B [C]", required = true)]
    units_and_files: Vec<String>,
    /// Write D to this .npy, .csv, .tsv or .txt file; with several units, to D-1.npy, D-2.npy and
    /// so on
    #[arg(long, short, value_name = "FILE")]
    out: Option<PathBuf>,
    /// Split K into this many partitions, and add their sums in fp32
    #[arg(long, default_value = "1", value_parser = parse_count, value_name = "PARTS")]
    split_k: u64,
    /// Add the accumulator to an fp32 total and clear it, at intervals of this many blocks
    #[arg(long, value_parser = parse_count, value_name = "BLOCKS")]
    promote: Option<u64>,
    /// Format of one-byte elements that have no type name: one for both A and B, or one for each
    /// file
    #[arg(long, value_delimiter = ',', value_name = "F")]
    input_format: Vec<Format>,
    /// Read integer arrays as encodings of --input-format
    #[arg(long, requires = "input_format")]
    encodings: bool,
    /// Rounding mode for converting the inputs to the unit's formats
    #[arg(long, default_value = "rne", value_parser = parse_rounding_mode, value_name = "MODE")]
    input_round: Round,
    /// Clamp an input that overflows its format to the largest finite value
    #[arg(long)]
    saturate_inputs: bool,
    /// Also compute D with these models, and compare them with the golden model
    #[arg(long, value_delimiter = ',', value_name = "LIST")]
    models: Vec<ModelKind>,
    /// Read the RTL of the MMA tile from this directory
    #[arg(long, value_name = "DIR", requires = "models")]
    rtl_dir: Option<PathBuf>,
    /// Write D without measuring its error
    #[arg(long, requires = "out", conflicts_with = "models")]
    no_report: bool,
    /// Seed of stochastic roundings
    #[arg(long, default_value_t = 1, value_name = "S")]
    seed: u64,
    /// Number of threads or worker processes [default: one per core]
    #[arg(long, short, value_name = "N", value_parser = clap::value_parser!(u16).range(1..=1024))]
    jobs: Option<u16>,
    #[command(flatten)]
    timeout_arguments: TimeoutArguments,
}

/// The output of `gemm --json`.
#[derive(Serialize)]
struct GemmJson<'a> {
    /// The report is absent with `--no-report`.
    #[serde(flatten)]
    report: Option<&'a GemmReport>,
    /// The paths of the products that were written.
    files: &'a [String],
}

/// The output file for one unit's product.
struct OutputFile {
    path: PathBuf,
    /// For a numbered name such as `D-2.npy`, the result of the check that the path may be written.
    /// It is `None` if the user gave this exact path.
    reservation: Option<DerivedFile>,
}

impl OutputFile {
    /// Reserves `D-<number>.npy` for an `--out` of `D.npy`, or of `D`.
    fn reserve_numbered_file(out: &Path, number: usize) -> Result<Self> {
        let mut path = append_number_to_stem(out, number);
        if out.extension().is_none() {
            path.add_extension("npy");
        }
        let reservation = DerivedFile::reserve_path(&path, FileGroup::Derived)?;
        Ok(Self {
            path,
            reservation: Some(reservation),
        })
    }

    fn write_product(self, d: &EncodedArray) -> Result<()> {
        d.write_file(&self.path)?;
        self.reservation
            .map_or(Ok(()), DerivedFile::record_in_journal)
    }
}

/// Returns whether a positional `argument` names a unit and not a matrix file.
///
/// A profile name has no dot or slash before its keys, and a unit file ends in `.toml`.
fn is_unit_argument(argument: &str) -> bool {
    let name = argument.split(':').next().unwrap_or(argument);
    name.to_lowercase().ends_with(".toml") || !name.contains(['.', '/'])
}

impl GemmArguments {
    /// Returns how many of the positional arguments are units. The other two or three are files.
    fn count_units(&self) -> Result<usize> {
        let arguments = &self.units_and_files;
        let leading_unit_count = arguments
            .iter()
            .take_while(|argument| is_unit_argument(argument))
            .count();
        // The last two arguments are always files, even if their names look like profiles.
        let unit_count = leading_unit_count.min(arguments.len().saturating_sub(2));
        let file_count = arguments.len() - unit_count;
        if unit_count == 0 || !(2..=3).contains(&file_count) {
            bail!(
                "expected one or more units, then the files A, B and optionally C, but got `{}`",
                arguments.join(" ")
            );
        }
        Ok(unit_count)
    }

    fn load_targets(&self, units: &[String]) -> Result<Vec<Target>> {
        let has_rtl = self.models.contains(&ModelKind::Rtl);
        if self.rtl_dir.is_some() && !has_rtl {
            bail!("--rtl-dir has no effect unless --models includes rtl");
        }
        let top = if has_rtl { "tile".parse()? } else { Top::Dot };
        let load_target = |spec: &String| {
            let target = Target::unit(spec, top)?;
            Ok(match &self.rtl_dir {
                Some(directory) => target.with_rtl_from(directory),
                None => target,
            })
        };
        units.iter().map(load_target).collect()
    }

    /// Reads A, B and optionally C.
    fn read_matrices(&self, files: &[String]) -> Result<Matrices> {
        let paths = Vec::from_iter(files.iter().map(PathBuf::from));
        let operands = TypedArray::read_operands(&paths, &self.input_format, self.encodings)?;
        let mut arrays = operands.into_iter().map(|operand| operand.array);
        let a = arrays.next().expect("there are at least two files");
        let b = arrays.next().expect("there are at least two files");
        Matrices::new(a, b, arrays.next())
    }

    /// Checks that the product of each unit may be written.
    ///
    /// Call this after reading the inputs, because it rejects a path that would replace one of
    /// them.
    fn reserve_output_files(&self, unit_count: usize) -> Result<Vec<OutputFile>> {
        let Some(out) = &self.out else {
            return Ok(Vec::new());
        };
        FileKind::from_path(out)?;
        if unit_count == 1 {
            check_is_not_input(out)?;
            return Ok(vec![OutputFile {
                path: out.clone(),
                reservation: None,
            }]);
        }
        (1..=unit_count)
            .map(|number| OutputFile::reserve_numbered_file(out, number))
            .collect()
    }

    fn create_options(&self) -> Options {
        Options {
            split_k: self.split_k as usize,
            promote: self.promote.map(|block_count| block_count as usize),
            input_round: self.input_round,
            saturate_inputs: self.saturate_inputs,
            seed: self.seed,
            jobs: self.jobs.map(usize::from),
        }
    }

    pub(super) fn run_command(self) -> Result<CommandOutput> {
        let (units, input_files) = self.units_and_files.split_at(self.count_units()?);
        let targets = self.load_targets(units)?;
        let matrices = self.read_matrices(input_files)?;
        let options = self.create_options();
        let output_files = self.reserve_output_files(targets.len())?;
        let paths = Vec::from_iter(
            output_files
                .iter()
                .map(|file| file.path.display().to_string()),
        );
        let path_lines: String = paths.iter().map(|path| format!("wrote {path}\n")).collect();
        if self.no_report {
            for (target, file) in targets.iter().zip(output_files) {
                file.write_product(&multiply(&target.get_modes()[0], &matrices, &options)?)?;
            }
            let json = json!(GemmJson {
                report: None,
                files: &paths
            });
            return Ok(CommandOutput::without_verdict(path_lines, json));
        }
        let timeout = self.timeout_arguments.to_duration();
        let report = GemmReport::new(&targets, &self.models, &matrices, &options, timeout)?;
        for (assessment, file) in report.assessments.iter().zip(output_files) {
            file.write_product(&assessment.d)?;
        }
        Ok(CommandOutput {
            verdict: report.verdict,
            text: render_gemm_report(&report) + &path_lines,
            json: json!(GemmJson {
                report: Some(&report),
                files: &paths
            }),
        })
    }
}
