//! Implements `dotcheck stats`.

use std::path::{Path, PathBuf};

use clap::{ArgGroup, Args};
use dotcheck_core::error::{Result, bail};
use dotcheck_core::golden::Kernel;
use dotcheck_core::stats::ErrorSignatures;
use dotcheck_core::stimulus::Distribution;

use super::arguments::{BenchArguments, SamplingArguments, TimeoutArguments};
use super::command_output::CommandOutput;
use super::output::claim_stats_directory;
use super::parsers::parse_count;
use super::progress::run_with_progress_bar;
use crate::bench::{Target, Top};
use crate::files::FileGroup;
use crate::model::{ExternalModel, ModelKind};
use crate::options::Options;
use crate::report::{
    render_analysis, render_analysis_json, render_convergence_svg, render_histogram_svg,
};
use crate::sampling::{Experiment, Subject};

/// The output files in the order of writing. The verdict is in the last one, so that a failed
/// write cannot leave a passing verdict.
const FILE_NAMES: [&str; 3] = ["histogram.svg", "convergence.svg", "stats.json"];

/// Measure the errors of a kernel or a design, and test them against theory or a reference
#[derive(Args)]
#[command(group = ArgGroup::new("subject").args(["bench", "exec", "file"]), after_help = "\
A KERNEL is a UNIT or one of the following. Each also accepts format=F and a unit's rounding keys.
  simd-sum:len=64,simd=4[,strided=true]   tree-sum:len=64[,order=ORDER]
  dot:len=64,fma=true                     matmul:m=8,n=8,k=64,fma=true
  round:sigma=1    add:sigma=1,ratio=1/4  block-sum:len=64,block=16,extra_bits=2

Examples:
  dotcheck stats simd-sum:len=64,simd=4 --out plots
  dotcheck stats h100-fp16-fp32:frac_bits=24 --against h100-fp16-fp32
  dotcheck stats --bench dotcheck.toml
  dotcheck stats h100-fp16-fp32 --exec ./my_kernel")]
pub(super) struct StatsArguments {
    /// Kernel to sample; with --exec or --file, the kernel that the results should match
    #[arg(required_unless_present = "bench", conflicts_with = "bench")]
    kernel: Option<String>,
    /// Use this kernel as the reference
    #[arg(long, value_name = "KERNEL")]
    against: Option<String>,
    /// Number of samples of the subject, and of the reference [default: enough for a verdict]
    #[arg(long, value_parser = parse_count, value_name = "N")]
    samples: Option<u64>,
    #[command(flatten)]
    bench_arguments: BenchArguments,
    /// Sample this model of a UNIT or a bench file [default: golden; for a bench file, its RTL]
    #[arg(long, conflicts_with_all = ["exec", "file"])]
    model: Option<ModelKind>,
    /// Sample a shell command that reads a vector file and prints one hexadecimal d per row
    #[arg(long, value_name = "CMD")]
    exec: Option<String>,
    /// Read the vectors and results from a vector file
    #[arg(long, value_name = "FILE")]
    file: Option<PathBuf>,
    /// Pinned error signatures to test against, in addition to the built-in ones
    #[arg(long, value_name = "FILE", conflicts_with_all = ["against", "file"])]
    signatures: Option<PathBuf>,
    /// Directory for stats.json, histogram.svg and convergence.svg [default: write no files]
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
    #[command(flatten)]
    timeout_arguments: TimeoutArguments,
    #[command(flatten)]
    sampling_arguments: SamplingArguments,
}

/// Reads the `--signatures` file at `path`, which must contain the error signature of a unit that
/// `experiment` samples.
fn read_signatures(path: &Path, experiment: &Experiment) -> Result<ErrorSignatures> {
    if let Some(inputs) = experiment.inputs
        && inputs != Distribution::Normal
    {
        bail!("--signatures applies to normal inputs only, not to --inputs {inputs}");
    }
    ErrorSignatures::read_for_units(path, &experiment.subject.get_unit_names())
}

impl StatsArguments {
    pub(super) fn run_command(self) -> Result<CommandOutput> {
        let directory = self.out.as_deref().map(claim_stats_directory).transpose()?;
        if let Some(directory) = &directory {
            directory.check_names_are_free(&FileGroup::Stats, &FILE_NAMES)?;
        }
        let experiment = Experiment {
            subject: self.load_subject()?,
            against: self.against.as_deref().map(str::parse).transpose()?,
            inputs: self.sampling_arguments.inputs,
            samples: self.samples,
        };
        let mut options = Options {
            timeout: self.timeout_arguments.to_duration(),
            ..self.sampling_arguments.create_options()
        };
        if let Some(path) = &self.signatures {
            options
                .signatures
                .extend(read_signatures(path, &experiment)?);
        }
        let analysis = run_with_progress_bar(options, |options| experiment.run(options))?;
        let json = render_analysis_json(&analysis);
        if let Some(directory) = &directory {
            let contents = [
                render_histogram_svg(&analysis),
                render_convergence_svg(&analysis),
                format!("{json:#}\n"),
            ];
            for (name, text) in FILE_NAMES.into_iter().zip(contents) {
                directory.write_file(&FileGroup::Stats, name, text)?;
            }
        }
        let verdict = analysis.judgement.verdict;
        Ok(CommandOutput {
            verdict,
            text: render_analysis(&analysis),
            json,
        })
    }

    fn load_subject(&self) -> Result<Subject> {
        if let Some(target) = self.bench_arguments.load_target()? {
            return Ok(Subject::Design(target, self.model));
        }
        let kernel_text = self
            .kernel
            .as_ref()
            .expect("clap requires KERNEL without --bench");
        let kernel: Kernel = kernel_text.parse()?;
        if let Some(command) = self.exec.clone() {
            let timeout = self.timeout_arguments.to_duration();
            return Ok(Subject::Program(kernel, ExternalModel { command, timeout }));
        }
        if let Some(path) = self.file.clone() {
            return Ok(Subject::Recording(kernel, path));
        }
        match self.model {
            None | Some(ModelKind::Golden) => Ok(Subject::Kernel(kernel)),
            Some(model) if kernel.is_software() => {
                bail!("--model {model}: a software kernel has no {model}, only a golden model")
            }
            model => Ok(Subject::Design(Target::unit(kernel_text, Top::Dot)?, model)),
        }
    }
}
