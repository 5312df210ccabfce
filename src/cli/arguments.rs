//! The argument groups that several commands share.

use std::path::PathBuf;
use std::time::Duration;

use clap::Args;
use dotcheck_core::error::{IoResultExt, Result, bail};
use dotcheck_core::stimulus::Distribution;
use signal_hook::consts::{SIGINT, SIGTERM};

use super::enum_parser::create_enum_parser;
use super::parsers::parse_count;
use crate::bench::{Target, Top};
use crate::model::{Engine, ModelKind};
use crate::options::{DEFAULT_TIMEOUT, Options};

/// `--timeout`.
#[derive(Args)]
pub(super) struct TimeoutArguments {
    /// Report a model as hung if it makes no progress for this many seconds
    #[arg(long, value_name = "SECONDS", value_parser = parse_count)]
    #[arg(default_value_t = DEFAULT_TIMEOUT.as_secs())]
    timeout: u64,
}

impl TimeoutArguments {
    pub fn to_duration(&self) -> Duration {
        Duration::from_secs(self.timeout)
    }
}

/// `--jobs`.
#[derive(Args)]
struct JobArguments {
    /// Number of worker processes [default: one per core]
    #[arg(long, short, value_name = "N", value_parser = clap::value_parser!(u16).range(1..=1024))]
    jobs: Option<u16>,
}

impl JobArguments {
    fn create_options(&self) -> Options {
        let mut options = Options::default();
        if let Some(job_count) = self.jobs {
            options.jobs = job_count.into();
        }
        options
    }
}

/// `--bench` and `--variant`.
#[derive(Args)]
pub(super) struct BenchArguments {
    /// Bench file that describes your design
    #[arg(long, value_name = "FILE")]
    pub bench: Option<PathBuf>,
    /// Use only this variant of the bench file
    #[arg(long, value_name = "NAME", requires = "bench")]
    variant: Option<String>,
}

impl BenchArguments {
    /// Returns the selected variants of the bench file, or `None` without `--bench`.
    fn load_targets(&self) -> Result<Option<Vec<Target>>> {
        let load_variants = |path| Target::from_bench(path, self.variant.as_deref());
        self.bench.as_deref().map(load_variants).transpose()
    }

    /// Returns the one selected variant of the bench file, or `None` without `--bench`.
    pub fn load_target(&self) -> Result<Option<Target>> {
        self.load_targets()?.map(get_only_target).transpose()
    }
}

fn get_only_target(targets: Vec<Target>) -> Result<Target> {
    match <[Target; 1]>::try_from(targets) {
        Ok([target]) => Ok(target),
        Err(targets) => {
            bail!(
                "the bench file has {} variants; choose one with --variant",
                targets.len()
            )
        }
    }
}

/// The arguments that configure the worker processes in which models run.
#[derive(Args)]
pub(super) struct WorkerArguments {
    #[command(flatten)]
    job_arguments: JobArguments,
    #[command(flatten)]
    timeout_arguments: TimeoutArguments,
}

impl WorkerArguments {
    /// Returns these arguments for the command line of another dotcheck process.
    pub fn to_command_line(&self) -> Vec<String> {
        let mut arguments = Vec::new();
        if let Some(job_count) = self.job_arguments.jobs {
            arguments.push(format!("--jobs={job_count}"));
        }
        arguments.push(format!("--timeout={}", self.timeout_arguments.timeout));
        arguments
    }

    /// Returns the options, and installs signal handlers for their stop flag. The first SIGINT or
    /// SIGTERM ends the run with its results so far, and a second one terminates the process.
    pub fn create_options(&self) -> Result<Options> {
        let timeout = self.timeout_arguments.to_duration();
        let options = Options {
            timeout,
            ..self.job_arguments.create_options()
        };
        for signal in [SIGINT, SIGTERM] {
            signal_hook::flag::register_conditional_default(signal, options.stop.clone())
                .and_then(|_| signal_hook::flag::register(signal, options.stop.clone()))
                .with_path("the Ctrl-C signal handler")?;
        }
        Ok(options)
    }
}

/// The arguments that select the design, its models and the simulation engine.
#[derive(Args)]
pub(super) struct ModelArguments {
    #[command(flatten)]
    pub bench_arguments: BenchArguments,
    /// Top module of the project's RTL: dot, accumulator, tile or tile:MxN [default: dot]
    #[arg(long, conflicts_with = "bench")]
    top: Option<Top>,
    /// Read the project's RTL from this directory
    #[arg(long, value_name = "DIR", conflicts_with = "bench")]
    rtl_dir: Option<PathBuf>,
    /// Models to run
    #[arg(long, value_delimiter = ',', value_name = "LIST")]
    models: Option<Vec<ModelKind>>,
    /// Engine that simulates the RTL
    #[arg(long, default_value_t, value_name = "NAME")]
    engine: Engine,
    #[command(flatten)]
    worker_arguments: WorkerArguments,
}

impl ModelArguments {
    /// Returns the targets of `--bench`, or else those of `units`, or else the built-in targets.
    pub fn load_targets(&self, units: &[String]) -> Result<Vec<Target>> {
        if let Some(targets) = self.bench_arguments.load_targets()? {
            return Ok(targets);
        }
        let targets = match (units, self.top) {
            ([], None) => Target::list_built_in()?,
            ([], Some(_)) => bail!("--top needs a UNIT"),
            (units, top) => units
                .iter()
                .map(|unit| Target::unit(unit, top.unwrap_or_default()))
                .collect::<Result<_>>()?,
        };
        let Some(directory) = &self.rtl_dir else {
            return Ok(targets);
        };
        Ok(targets
            .into_iter()
            .map(|target| target.with_rtl_from(directory))
            .collect())
    }

    /// Like [`Self::load_targets`], but for a command that takes exactly one target.
    pub fn load_target(&self, units: &[String]) -> Result<Target> {
        get_only_target(self.load_targets(units)?)
    }

    pub fn create_options(&self) -> Result<Options> {
        Ok(Options {
            models: self.models.clone(),
            engine: self.engine,
            ..self.worker_arguments.create_options()?
        })
    }
}

/// The arguments that configure how rounding errors are sampled.
#[derive(Args)]
pub(super) struct SamplingArguments {
    /// Distribution of the inputs [default: normal]
    #[arg(long, value_name = "NAME", value_parser = create_enum_parser::<Distribution>())]
    pub inputs: Option<Distribution>,
    /// Seed of the samples
    #[arg(long, default_value_t = 1, value_name = "S")]
    seed: u64,
    #[command(flatten)]
    job_arguments: JobArguments,
}

impl SamplingArguments {
    pub fn create_options(&self) -> Options {
        Options {
            seed: self.seed,
            ..self.job_arguments.create_options()
        }
    }
}

/// Returns the name or path with which the user started dotcheck.
pub(super) fn get_program_name() -> String {
    let program = std::env::args_os().next();
    program.map_or("dotcheck".into(), |program| program.display().to_string())
}
