//! The `eval` command.

use std::io::{self, Write};

use clap::Args;
use dotcheck_core::error::{Result, bail};
use dotcheck_core::unit::Unit;

use super::{CommandOutput, ignore_broken_pipe};
use crate::probe::evaluate_vector_stream;
use crate::vector_file::format_hex;

/// Read vectors from standard input, and print the golden model's result for each
#[derive(Args)]
#[command(after_help = "Example:\n  dotcheck eval h100-fp16-fp32 < vectors.csv")]
pub(super) struct EvalArguments {
    /// Unit to evaluate; it takes the number of lanes from the vectors
    unit: String,
    /// Seed of a stochastic unit's random words, if the vectors have none [default: random]
    #[arg(long, value_name = "S")]
    seed: Option<u64>,
}

impl EvalArguments {
    pub(super) fn run_command(self, is_json: bool) -> Result<CommandOutput> {
        if is_json {
            bail!("eval has no --json: it prints one hexadecimal d for each row");
        }
        let unit: Unit = self.unit.parse()?;
        let seed = self.seed.unwrap_or_else(rand::random);
        let width = unit.acc_format.get_width();
        evaluate_vector_stream(&unit, io::stdin(), seed, |results| {
            let lines: String = results
                .iter()
                .map(|&d| format_hex(d, width) + "\n")
                .collect();
            ignore_broken_pipe(io::stdout().write_all(lines.as_bytes()))
        })?;
        Ok(CommandOutput::without_verdict(
            String::new(),
            serde_json::Value::Null,
        ))
    }
}
