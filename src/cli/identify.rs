//! The `identify` command.

use std::path::PathBuf;

use clap::Args;
use dotcheck_core::error::Result;
use dotcheck_core::number::Format;

use super::CommandOutput;
use crate::probe::{OperandFormats, identify_vector_file};
use crate::report::{render_ranking_json, render_ranking_text};

/// Rank the library's profiles, and nearby units, by how many recorded results they reproduce
#[derive(Args)]
#[command(
    after_help = "Example:\n  dotcheck identify capture.csv --in-format fp16 --acc-format fp32"
)]
pub(super) struct IdentifyArguments {
    /// Vector file with the recorded results in its column d
    file: PathBuf,
    /// Format of a and b
    #[arg(long, value_name = "F")]
    in_format: Format,
    /// Format of b, if it differs from that of a
    #[arg(long, value_name = "F")]
    b_format: Option<Format>,
    /// Format of c and d
    #[arg(long, value_name = "F")]
    acc_format: Format,
}

impl IdentifyArguments {
    pub(super) fn run_command(self) -> Result<CommandOutput> {
        let formats = OperandFormats {
            in_format: self.in_format,
            b_format: self.b_format.unwrap_or(self.in_format),
            acc_format: self.acc_format,
        };
        let ranking = identify_vector_file(&self.file, formats)?;
        Ok(CommandOutput::without_verdict(
            render_ranking_text(&ranking),
            render_ranking_json(&ranking),
        ))
    }
}
