//! The `probe` command.

use std::path::{Path, PathBuf};

use clap::{ArgGroup, Args};
use dotcheck_core::error::{IoResultExt, Result, bail, parse_enum};
use dotcheck_core::number::Format;
use dotcheck_core::stats::Verdict;
use dotcheck_core::unit::Operands;
use serde_json::json;

use super::arguments::{BenchArguments, TimeoutArguments};
use super::output::{DEFAULT_OUTPUT_DIRECTORY, claim_output_directory};
use super::{CommandOutput, parse_count};
use crate::bench::Target;
use crate::files::{FileGroup, check_is_not_input, write_atomically};
use crate::model::{ExternalModel, ModelKind};
use crate::probe::{DesignDevice, Options, Outcome, Shape, probe};
use crate::report::{render_probe_json, render_probe_text, render_unit_file};

/// The name of the unit file in the default output directory.
const UNIT_FILE_NAME: &str = "unit.toml";

/// Infer the arithmetic of a device or a design, and write it as a unit file
#[derive(Args)]
#[command(
    group(ArgGroup::new("device").required(true).args(["exec", "bench"])),
    mut_arg("variant", |argument| argument.conflicts_with("exec")),
    after_help = "With --bench, only the formats, lanes and operands of the file's unit are used.

Examples:
  dotcheck probe --exec ./my_gpu_runner --in-format fp16 --acc-format fp32 --lanes 16
  dotcheck probe --bench dotcheck.toml"
)]
pub(super) struct ProbeArguments {
    /// Shell command that reads a vector file without d, and prints one hexadecimal d for each row
    #[arg(long, value_name = "CMD", requires_all = ["in_format", "acc_format", "lanes"])]
    exec: Option<String>,
    /// Format of a and b
    #[arg(long, value_name = "F", conflicts_with = "bench")]
    in_format: Option<Format>,
    /// Format of b, if it differs from that of a
    #[arg(long, value_name = "F", conflicts_with = "bench")]
    b_format: Option<Format>,
    /// Format of c and d
    #[arg(long, value_name = "F", conflicts_with = "bench")]
    acc_format: Option<Format>,
    /// Number of products in a vector
    #[arg(long, value_name = "K", conflicts_with = "bench")]
    lanes: Option<usize>,
    /// Operands that the device has: abc, ab (c is +0) or ac (every b is 1.0) [default: abc]
    #[arg(long, value_name = "SET", conflicts_with = "bench")]
    #[arg(value_parser = |text: &str| parse_enum::<Operands>("set of operands", text))]
    operands: Option<Operands>,
    #[command(flatten)]
    bench_arguments: BenchArguments,
    /// Model of the bench file to probe [default: rtl if there is one, otherwise cmodel]
    #[arg(long, conflicts_with = "exec")]
    model: Option<ModelKind>,
    /// Mode of the design, counted from 0
    #[arg(long, default_value_t = 0, value_name = "N", conflicts_with = "exec")]
    mode: usize,
    /// Maximum number of vectors to send; the final check uses those that inference does not need
    #[arg(long, default_value = "20000", value_parser = parse_count, value_name = "N")]
    vectors: u64,
    /// Seed of the vectors
    #[arg(long, default_value_t = 1, value_name = "S")]
    seed: u64,
    #[command(flatten)]
    timeout_arguments: TimeoutArguments,
    /// Unit file to write if a unit fits [default: sim_results/unit.toml]
    #[arg(long, short, value_name = "FILE")]
    out: Option<PathBuf>,
}

impl ProbeArguments {
    pub(super) fn run_command(self) -> Result<CommandOutput> {
        let options = Options {
            vectors: self.vectors.try_into().unwrap_or(usize::MAX),
            seed: self.seed,
        };
        // A load error is returned only after `prepare_output`, so that an earlier unit file is
        // archived even if the bench file is invalid.
        let target = self.bench_arguments.load_target();
        self.prepare_output()?;
        match target? {
            Some(target) => self.probe_design(&target, &options),
            None => self.probe_external_program(&options),
        }
    }

    /// Rejects an `--out` that cannot be written, or without `--out`, archives the `unit.toml` of
    /// an earlier probe. Call this after the inputs are read, since the bench file may name the
    /// earlier file as its unit.
    fn prepare_output(&self) -> Result<()> {
        match &self.out {
            Some(path) if path.is_dir() => {
                bail!(
                    "--out {} is a directory, but must name the unit file",
                    path.display()
                )
            }
            Some(path) => check_is_not_input(path),
            None if Path::new(DEFAULT_OUTPUT_DIRECTORY).is_dir() => {
                claim_output_directory(None, &FileGroup::Probe, &[]).map(drop)
            }
            None => Ok(()),
        }
    }

    fn probe_external_program(&self, options: &Options) -> Result<CommandOutput> {
        const REQUIRED: &str = "clap requires --exec, its formats and --lanes without --bench";
        let in_format = self.in_format.expect(REQUIRED);
        let shape = Shape {
            in_format,
            b_format: self.b_format.unwrap_or(in_format),
            acc_format: self.acc_format.expect(REQUIRED),
            lanes: self.lanes.expect(REQUIRED),
            operands: self.operands.unwrap_or(Operands::Abc),
        };
        let program = ExternalModel {
            command: self.exec.clone().expect(REQUIRED),
            timeout: self.timeout_arguments.to_duration(),
        };
        let outcome = probe(
            &shape,
            &mut |batch| program.evaluate_batch(&shape.build_default_unit()?, batch),
            options,
        )?;
        self.report_outcome(&outcome)
    }

    fn probe_design(&self, target: &Target, options: &Options) -> Result<CommandOutput> {
        let timeout = self.timeout_arguments.to_duration();
        let mut design = DesignDevice::new(target, self.model, self.mode, timeout)?;
        let shape = design.get_shape();
        match probe(&shape, &mut |batch| design.evaluate_batch(batch), options) {
            // A crash or a hang of the design is a failed check, not an input error.
            Err(error) if design.fault.is_some() => Ok(CommandOutput {
                verdict: Verdict::Fail,
                text: format!("The design failed. {error}\n"),
                json: json!({ "verdict": Verdict::Fail, "unit": null, "fault": design.fault }),
            }),
            outcome => self.report_outcome(&outcome?),
        }
    }

    /// Writes the unit file if a unit fits, and renders the reports.
    fn report_outcome(&self, outcome: &Outcome) -> Result<CommandOutput> {
        // If no unit fits, the reports do not show the path, so an empty one is passed.
        let path = match render_unit_file(outcome) {
            Some(contents) => self.write_unit_file(&contents)?,
            None => PathBuf::new(),
        };
        Ok(CommandOutput {
            verdict: outcome.get_verdict(),
            text: render_probe_text(outcome, &path),
            json: render_probe_json(outcome, &path),
        })
    }

    /// Writes the unit file, and returns its path.
    fn write_unit_file(&self, contents: &str) -> Result<PathBuf> {
        let Some(path) = &self.out else {
            let directory = claim_output_directory(None, &FileGroup::Probe, &[])?;
            // An earlier `unit.toml` was not archived if it is the bench file's unit, or has been
            // edited. The new file then gets a numbered name.
            let name = directory.find_free_name(Path::new(UNIT_FILE_NAME));
            return directory.write_file(&FileGroup::Probe, name, contents);
        };
        std::fs::create_dir_all(path.parent().unwrap_or(Path::new(""))).with_path(path)?;
        write_atomically(path, contents)?;
        Ok(path.clone())
    }
}
