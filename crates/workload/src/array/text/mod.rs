//! Reads a matrix from a text file that has one row on each line.
//!
//! A matrix has no mandatory header, so skipping a line or splitting a column wrongly would change
//! the result without any parse error. A file with two plausible interpretations is therefore
//! rejected.

mod ambiguity;
mod cell;
mod decimal_comma;
mod line;
mod preamble;
mod rows;
#[cfg(test)]
mod tests;

use std::io::Read;

use dotcheck_core::delimited_text::{LineError, LineReader};
use dotcheck_core::error::{Error, Result, bail};

use self::line::MAX_LINE_BYTES;
use self::preamble::find_first_row;
use self::rows::read_values;
use super::types::Array;

/// Reads a text matrix. The result always has two axes.
pub(super) fn read_text_matrix(file: impl Read) -> Result<Array> {
    let convert_error =
        |error: LineError| Error::Input(format!("line {}: {}", error.line_number, error.message));
    let mut lines = LineReader::new(file, MAX_LINE_BYTES);
    let Some(syntax) = find_first_row(&mut lines).map_err(convert_error)? else {
        bail!("there is no row of numbers; expected a text matrix or a .npy file");
    };
    let values = read_values(lines, &syntax).map_err(convert_error)?;
    Array::new(
        [values.len() / syntax.column_count, syntax.column_count],
        values,
    )
}
