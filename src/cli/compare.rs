//! The `compare` command, which checks an operator's output. With `--curate`, it instead writes
//! curated inputs: operands whose sums have no cancellation.

use std::path::{Path, PathBuf};

use clap::{Args, ValueEnum};
use dotcheck_core::error::{IoResultExt, Result, bail};
use dotcheck_core::number::Format;
use serde::Serialize;
use serde_json::json;

use super::command_output::CommandOutput;
use super::enum_parser::create_enum_parser;
use super::output::claim_output_directory;
use super::parsers::parse_count;
use crate::files::FileGroup;
use crate::report::{render_comparison_report, render_operator_rules};
use crate::workload::array::{Array, FileKind, ReadOptions, TypedArray};
use crate::workload::tolerance::{
    Chain, CuratedCase, Curation, CurationOptions, GemmFactors, Limit, NanPolicy, Policy, Request,
    SignPolicy, Tolerance, generate_curated_case, judge_arrays,
};

/// The arguments that apply to a comparison but not to `--curate`.
///
/// They are declared as conflicts of `--curate`, because clap does not enforce `requires` if the
/// required argument conflicts with another argument on the command line.
const COMPARISON_ARGUMENTS: [&str; 16] = [
    "expected",
    "ulp",
    "atol",
    "rtol",
    "rule",
    "steps",
    "signs",
    "nans",
    "flush",
    "saturate",
    "worst",
    "inputs",
    "input_format",
    "encodings",
    "acc_format",
    "strict",
];
/// The default of both `--rows` and `--cols`.
const DEFAULT_CURATED_DIMENSION: u64 = 16;
/// An upper bound on the size of the header of a curated `.npy` file.
const MAX_NPY_HEADER_BYTES: usize = 1024;

const EXAMPLES: &str = "Examples:
  dotcheck compare --op matmul --terms 64 --format fp32 expected.npy actual.npy
  dotcheck compare --op conv2d:27+add+relu --format fp16 expected.npy actual.npy
  dotcheck compare --op matmul --terms 64 expected.npy actual.npy --inputs A.npy B.npy
  dotcheck compare --op matmul --terms 64 --format fp16 --curate integers --out case";

/// The values of `--rule`.
#[derive(Clone, Copy, ValueEnum)]
enum RuleName {
    /// Derive the limit from --inputs, or else from the operator; a limit that is too wide is
    /// inconclusive
    Derived,
    /// Use the limit of WebNN's conformance tests, however wide it is
    Webnn,
}

/// Check an operator's output against expected values, within a derived tolerance
#[derive(Args)]
#[command(
    after_help = EXAMPLES,
    after_long_help = render_long_help()
)]
pub(super) struct CompareArguments {
    /// The expected values, as a .npy or CSV file
    #[arg(required_unless_present = "curate", conflicts_with_all = ["out", "rows", "cols", "seed"])]
    expected: Option<PathBuf>,
    /// The output of the implementation under test
    #[arg(required_unless_present = "curate")]
    actual: Option<PathBuf>,
    /// The operator, or a fused chain such as matmul:64+add+relu; --help lists the operators
    #[arg(long, required_unless_present_any = ["ulp", "atol", "rtol"])]
    op: Option<String>,
    /// Input elements per output: the inner dimension, the window size or the length of a reduction
    #[arg(long, value_parser = parse_count, value_name = "N", requires = "op")]
    terms: Option<u64>,
    /// Format of the output [default: the type of ACTUAL; fp32 for --curate]
    #[arg(long, value_name = "F")]
    format: Option<Format>,
    /// Read integer arrays as encodings of --format, or of --input-format for inputs
    #[arg(long)]
    encodings: bool,
    /// Rule that determines the limit [default: derived]
    #[arg(long, value_name = "RULE", conflicts_with_all = ["ulp", "atol", "rtol"])]
    rule: Option<RuleName>,
    /// For gemm: the factor of the product A B
    #[arg(
        long,
        default_value_t = 1.0,
        requires = "op",
        allow_negative_numbers = true
    )]
    alpha: f64,
    /// For gemm: the factor of C; it implies --with-c
    #[arg(long, requires = "op", allow_negative_numbers = true)]
    beta: Option<f64>,
    /// For gemm: the operator adds a matrix C
    #[arg(long, requires = "op")]
    with_c: bool,
    /// For rnn, gru and lstm: the number of time steps
    #[arg(long, default_value = "1", value_parser = parse_count, value_name = "N", requires = "op")]
    steps: u64,
    /// Allow a distance of this many ULPs; --ulp, --atol and --rtol replace the derived limit
    #[arg(long, value_name = "N")]
    ulp: Option<u64>,
    /// Allow this absolute difference
    #[arg(long, value_parser = parse_tolerance, value_name = "X")]
    atol: Option<f64>,
    /// Allow this difference relative to the expected value
    #[arg(long, value_parser = parse_tolerance, value_name = "X")]
    rtol: Option<f64>,
    /// When the expected and actual values may have opposite signs
    #[arg(long, default_value_t, value_name = "POLICY")]
    #[arg(value_parser = create_enum_parser::<SignPolicy>())]
    signs: SignPolicy,
    /// How NaNs are compared
    #[arg(long, default_value_t, value_name = "POLICY")]
    #[arg(value_parser = create_enum_parser::<NanPolicy>())]
    nans: NanPolicy,
    /// Accept zero where the expected value is subnormal
    #[arg(long)]
    flush: bool,
    /// Accept the largest finite value where the expected value overflows
    #[arg(long)]
    saturate: bool,
    /// List this many of the worst elements
    #[arg(long, default_value_t = Policy::default().worst, value_name = "N")]
    worst: usize,
    /// The operator's inputs, from which each element's bound is derived: A B [C], or the array
    /// that is reduced
    #[arg(long, num_args = 1..=3, value_name = "FILE", requires = "op")]
    inputs: Vec<PathBuf>,
    /// Format of the inputs' one-byte elements that have no type name: one for both A and B, or one
    /// for each file
    #[arg(long, value_delimiter = ',', value_name = "F", requires = "inputs")]
    input_format: Vec<Format>,
    /// Format of the operator's accumulator [default: fp32, or the output's format if that is more
    /// precise]
    #[arg(long, value_name = "F", requires = "inputs")]
    acc_format: Option<Format>,
    /// Also require the errors to be statistically consistent with rounding to nearest
    #[arg(long, requires = "inputs")]
    strict: bool,
    /// Write inputs without cancellation and their expected values, instead of comparing
    #[arg(long, value_name = "KIND", value_parser = create_enum_parser::<Curation>())]
    #[arg(requires_all = ["op", "out"], conflicts_with_all = COMPARISON_ARGUMENTS)]
    curate: Option<Curation>,
    /// Directory for the curated files
    #[arg(long, value_name = "DIR", requires = "curate")]
    out: Option<PathBuf>,
    /// Number of rows of the curated output [default: 16]
    #[arg(long, value_parser = parse_count, value_name = "M")]
    rows: Option<u64>,
    /// Number of columns of a curated product [default: 16]
    #[arg(long, value_parser = parse_count, value_name = "N")]
    cols: Option<u64>,
    /// Seed of the curated inputs
    #[arg(long, default_value_t = 1, value_name = "S")]
    seed: u64,
}

/// The output of `compare --curate --json`.
#[derive(Serialize)]
struct CurationJson {
    /// The paths of the files that were written.
    files: Vec<String>,
}

/// Renders the end of `--help`: every operator's tolerance, and the examples.
fn render_long_help() -> String {
    let rules = render_operator_rules();
    format!("Operators and their tolerances, for n terms:\n{rules}\n{EXAMPLES}")
}

/// Parses the value of `--atol` or `--rtol`.
fn parse_tolerance(text: &str) -> Result<f64, String> {
    let value = text
        .parse()
        .ok()
        .filter(|value| (0.0..f64::INFINITY).contains(value));
    value.ok_or("expected a finite number of at least 0".into())
}

/// Writes the inputs and the expected values of `case`, and returns the paths of the files.
fn write_curated_files(case: &CuratedCase, output_path: &Path) -> Result<Vec<String>> {
    let mut names = ["A.npy", "B.npy"][..case.inputs.len()].to_vec();
    names.push("expected.npy");
    let arrays = case.inputs.iter().chain([&case.expected]);
    let group = FileGroup::Curate;
    let directory = claim_output_directory(Some(output_path), &group, &names)?;
    let mut paths = Vec::new();
    directory.write_group_or_remove(&group, || {
        for (name, array) in names.iter().zip(arrays) {
            // The capacity is enough for the header and for elements of the widest type.
            let mut contents =
                Vec::with_capacity(size_of_val(&array.codes[..]) + MAX_NPY_HEADER_BYTES);
            array
                .write_to_stream(FileKind::Npy, &mut contents)
                .with_path(name)?;
            paths.push(
                directory
                    .write_file(&group, name, contents)?
                    .display()
                    .to_string(),
            );
        }
        Ok(())
    })?;
    Ok(paths)
}

impl CompareArguments {
    /// Parses `--op`. Without `--terms`, the term count is the length of the first input's last
    /// axis.
    fn parse_chain(&self, inputs: &[Array]) -> Result<Option<Chain>> {
        let Some(operators) = &self.op else {
            return Ok(None);
        };
        let last_axis_length = inputs.first().and_then(|input| input.get_shape().last());
        let term_count = self.terms.or(last_axis_length.map(|&length| length as u64));
        let mut chain = Chain::parse(operators, term_count)?;
        let has_c = self.with_c || inputs.len() == 3;
        chain.gemm = GemmFactors {
            alpha: self.alpha,
            beta: self.beta.or(has_c.then_some(1.0)),
        };
        chain.steps = self.steps;
        Ok(Some(chain))
    }

    fn get_limit(&self) -> Limit {
        if self.ulp.is_some() || self.atol.is_some() || self.rtol.is_some() {
            return Limit::Explicit(Tolerance {
                ulp: self.ulp.unwrap_or(0),
                absolute: self.atol.unwrap_or(0.0),
                relative: self.rtol.unwrap_or(0.0),
            });
        }
        match self.rule {
            Some(RuleName::Webnn) => Limit::Webnn,
            Some(RuleName::Derived) | None => Limit::Derived,
        }
    }

    fn run_curation(&self, curation: Curation) -> Result<CommandOutput> {
        let (Some(chain), Some(output_path)) = (self.parse_chain(&[])?, &self.out) else {
            bail!("--curate requires --op and --out");
        };
        let options = CurationOptions {
            curation,
            format: self.format.unwrap_or(Format::FP32),
            row_count: self.rows.unwrap_or(DEFAULT_CURATED_DIMENSION) as usize,
            column_count: self.cols.unwrap_or(DEFAULT_CURATED_DIMENSION) as usize,
            seed: self.seed,
        };
        let case = generate_curated_case(&chain, &options)?;
        if self.cols.is_some() && case.inputs.len() == 1 {
            bail!("--cols has no effect on a reduction, which has one output for each of --rows");
        }
        let files = write_curated_files(&case, output_path)?;
        let text = format!("wrote {}\n", files.join(", "));
        Ok(CommandOutput::without_verdict(
            text,
            json!(CurationJson { files }),
        ))
    }

    fn run_comparison(&self, expected_path: &Path, actual_path: &Path) -> Result<CommandOutput> {
        let read_options = ReadOptions {
            format: self.format,
            are_integers_encodings: self.encodings,
        };
        let expected = TypedArray::read_file(expected_path, read_options)?;
        let actual = TypedArray::read_file(actual_path, read_options)?;
        let inputs = TypedArray::read_operands(&self.inputs, &self.input_format, self.encodings)?;
        let has_encodings = inputs
            .iter()
            .chain([&expected, &actual])
            .any(TypedArray::has_encodings);
        if self.encodings && !has_encodings {
            bail!(
                "--encodings applies to no file: it requires an integer array, and --format or \
                 --input-format for that array"
            );
        }
        let inputs = Vec::from_iter(inputs.into_iter().map(|input| input.array));
        let Self {
            signs,
            nans,
            flush,
            saturate,
            worst,
            ..
        } = *self;
        let request = Request {
            chain: self.parse_chain(&inputs)?,
            limit: self.get_limit(),
            inputs,
            format: self.format,
            acc_format: self.acc_format,
            is_strict: self.strict,
            policy: Policy {
                signs,
                nans,
                flush,
                saturate,
                worst,
            },
        };
        let report = judge_arrays(&expected, &actual, request)?;
        Ok(CommandOutput {
            verdict: report.comparison.verdict,
            text: render_comparison_report(&report),
            json: json!(report),
        })
    }

    pub(super) fn run_command(self) -> Result<CommandOutput> {
        match (self.curate, &self.expected, &self.actual) {
            (Some(curation), ..) => self.run_curation(curation),
            (None, Some(expected), Some(actual)) => self.run_comparison(expected, actual),
            _ => bail!("compare requires the files EXPECTED and ACTUAL, or --curate"),
        }
    }
}
