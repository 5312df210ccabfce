//! Parses the command line, runs the selected command, and converts its verdict to an exit status.

use std::process::ExitCode;

use clap::{CommandFactory, Parser, Subcommand};
use dotcheck_core::error::Result;
use dotcheck_core::simd::Isa;
use dotcheck_core::stats::Verdict;

use super::command_output::CommandOutput;
use super::enum_parser::create_enum_parser;
use super::{
    compare, completions, eval, explore, gemm, identify, init, mutate, output, pin, probe, regress,
    replay, run, shadow, stats, study, thresholds, units, vectors,
};

/// Verification bench for dot-product, accumulator and MMA hardware.
#[derive(Parser)]
#[command(
    version,
    after_help = "\
A UNIT is a profile (see `dotcheck units`) or a TOML file, optionally followed by :key=value,...
Exit status: 0 passed, 1 a check failed, 2 invalid input or a missing tool, 3 inconclusive."
)]
struct Cli {
    #[command(subcommand)]
    command: Command,
    /// Print only one JSON object on standard output
    #[arg(long, global = true)]
    json: bool,
    /// Highest instruction set to use
    #[arg(long, global = true, env = "DOTCHECK_ISA", hide_short_help = true)]
    #[arg(value_parser = create_enum_parser::<Isa>())]
    isa: Option<Isa>,
}

#[derive(Subcommand)]
enum Command {
    Run(run::RunArguments),
    Init(init::InitArguments),
    Replay(replay::ReplayArguments),
    Vectors(vectors::VectorsArguments),
    Mutate(mutate::MutateArguments),
    Regress(regress::RegressArguments),
    Merge(regress::MergeArguments),
    Stats(stats::StatsArguments),
    Thresholds(thresholds::ThresholdsArguments),
    Pin(pin::PinArguments),
    Explore(explore::ExploreArguments),
    Units(units::UnitsArguments),
    Probe(probe::ProbeArguments),
    Identify(identify::IdentifyArguments),
    Eval(eval::EvalArguments),
    Gemm(gemm::GemmArguments),
    Compare(compare::CompareArguments),
    Study(study::StudyArguments),
    Shadow(shadow::ShadowArguments),
    /// Compile C for `shadow --program`; use this command as CC
    #[command(after_help = "Example:\n  dotcheck cc -O2 solver.c -o solver -lm")]
    Cc(shadow::CompilerWrapperArguments),
    /// Compile C++ for `shadow --program`; use this command as CXX
    #[command(
        name = "c++",
        after_help = "Example:\n  dotcheck c++ -O2 solver.cpp -o solver"
    )]
    Cxx(shadow::CompilerWrapperArguments),
    Completions(completions::CompletionsArguments),
}

impl Command {
    fn run_command(self, is_json: bool) -> Result<CommandOutput> {
        match self {
            Self::Run(arguments) => arguments.run_command(),
            Self::Replay(arguments) => arguments.run_command(),
            Self::Mutate(arguments) => arguments.run_command(),
            Self::Gemm(arguments) => arguments.run_command(),
            Self::Compare(arguments) => arguments.run_command(),
            Self::Study(arguments) => arguments.run_command(),
            Self::Vectors(arguments) => arguments.run_command(is_json),
            Self::Probe(arguments) => arguments.run_command(),
            Self::Identify(arguments) => arguments.run_command(),
            Self::Eval(arguments) => arguments.run_command(is_json),
            Self::Units(arguments) => arguments.run_command(),
            Self::Init(arguments) => arguments.run_command(),
            Self::Regress(arguments) => arguments.run_command(),
            Self::Merge(arguments) => arguments.run_command(),
            Self::Pin(arguments) => arguments.run_command(),
            Self::Shadow(arguments) => arguments.run_command(),
            Self::Cc(arguments) => arguments.run_command("gcc"),
            Self::Cxx(arguments) => arguments.run_command("g++"),
            Self::Stats(arguments) => arguments.run_command(),
            Self::Thresholds(arguments) => arguments.run_command(),
            Self::Explore(arguments) => arguments.run_command(),
            Self::Completions(arguments) => Ok(arguments.run_command(Cli::command())),
        }
    }
}

fn limit_instruction_set(max_isa: Isa) {
    max_isa.set_as_limit();
    let actual_isa = Isa::get_current();
    if actual_isa != max_isa {
        eprintln!("note: --isa {max_isa}: this processor lacks it, so {actual_isa} code runs");
    }
}

/// Prints `usage_error` and exits. If the command line is invalid, an earlier run's reports are
/// first archived or deleted, so that a script cannot mistake them for the verdict of this command.
fn exit_with_usage_error(usage_error: clap::Error) -> ! {
    // `--help` and `--version` also arrive as errors, but they print to standard output.
    if usage_error.use_stderr() {
        let arguments: Vec<_> = std::env::args_os().skip(1).collect();
        let parser = Cli::command();
        let command_names: Vec<_> = parser
            .get_subcommands()
            .map(clap::Command::get_name)
            .collect();
        if let Err(error) = output::invalidate_verdict_after_usage_error(&arguments, &command_names)
        {
            eprintln!("error: {error}");
        }
    }
    usage_error.exit()
}

/// Runs the command that the process arguments select, and returns its exit status.
pub fn main() -> ExitCode {
    let cli = Cli::try_parse().unwrap_or_else(|usage_error| exit_with_usage_error(usage_error));
    if let Some(max_isa) = cli.isa {
        limit_instruction_set(max_isa);
    }
    let verdict = cli
        .command
        .run_command(cli.json)
        .and_then(|output| output.print_report(cli.json));
    ExitCode::from(match verdict {
        Ok(Verdict::Pass) => 0,
        Ok(Verdict::Fail) => 1,
        Ok(Verdict::Inconclusive) => 3,
        Err(error) => {
            eprintln!("error: {error}");
            2
        }
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn help_of_every_command_has_examples_that_parse() {
        for command in Cli::command().get_subcommands() {
            let help = command
                .get_after_help()
                .map(ToString::to_string)
                .unwrap_or_default();
            let prefix = format!("dotcheck {}", command.get_name());
            let examples: Vec<&str> = help
                .lines()
                .map(str::trim)
                .filter(|line| line.starts_with(&prefix))
                .collect();
            assert!(!examples.is_empty(), "`{prefix} --help` has no example");
            for example in examples {
                let words = shlex::split(example).unwrap().into_iter();
                let arguments = words.take_while(|word| word != "<" && word != ">");
                assert!(Cli::try_parse_from(arguments).is_ok(), "{example}");
            }
        }
    }
}
