//! Uses an external command as a model.
//!
//! The command is started once for each batch. It reads a vector file without the column `d` from
//! standard input, and prints one hexadecimal `d` for each row.

mod process_group;
mod result_parser;
#[cfg(test)]
mod tests;

use std::io;
use std::time::Duration;

use dotcheck_core::batch::Batch;
use dotcheck_core::error::{Error, Result};
use dotcheck_core::unit::Unit;

use self::process_group::ProcessGroup;
use self::result_parser::ResultParser;
use crate::vector_file::VectorWriter;

/// A shell command that computes dot products.
#[derive(Clone, Debug)]
pub struct ExternalModel {
    /// The argument of `sh -c`. The command inherits this process's standard error.
    pub command: String,
    /// The inactivity timeout. It expires if the command does not read input, print a result or
    /// exit for this long.
    pub timeout: Duration,
}

impl ExternalModel {
    /// Runs the command, and returns its `d` for each vector. Only the formats of `unit` are used.
    ///
    /// If the command fails, times out, or prints anything but one encoding for each row, the error
    /// names the row. The command's process group is killed before this function returns.
    pub fn evaluate_batch(&self, unit: &Unit, batch: &Batch) -> Result<Vec<u64>> {
        let input = render_vector_file(unit, batch).expect("writing to memory cannot fail");
        let mut parser = ResultParser::new(unit.acc_format, batch.len());
        let outcome = match ProcessGroup::new(&self.command) {
            Ok(mut group) => group.exchange_data(&input, &mut parser, self.timeout),
            Err(error) => Err(format!("could not be started: {error}")),
        };
        let Err(problem) = outcome else {
            return Ok(parser.results);
        };
        let mut message = format!("`{}` {problem}", self.command);
        // Line 0 is the header, so a row's line index equals its 1-based row number.
        let row_number = parser.results.len() + 1;
        if let Some(row) = String::from_utf8_lossy(&input).lines().nth(row_number) {
            message += &format!("\nrow {row_number} was: {row}");
        }
        Err(Error::Tool(message))
    }
}

fn render_vector_file(unit: &Unit, batch: &Batch) -> io::Result<Vec<u8>> {
    let mut writer = VectorWriter::new(Vec::new(), std::slice::from_ref(unit)).without_results();
    writer.write_header(batch.get_layout(), None::<&str>)?;
    for index in 0..batch.len() {
        writer.write_row(batch, index, 0, None::<&str>)?;
    }
    writer.finish()
}
