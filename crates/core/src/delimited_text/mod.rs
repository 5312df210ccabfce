//! Reads delimited text, such as CSV. Vector files and text matrices both use this reader.
//!
//! A [`LineReader`] returns every physical line, so the caller can examine titles and comments, in
//! which quotes have no meaning. At the header or the first row, the caller chooses the
//! [`Delimiter`] for the entire file and continues with a [`RowReader`]. Neither reader skips any
//! line: the caller decides what a blank line means.

mod delimiter;
mod error;
mod lines;
mod reader;
mod row;
#[cfg(test)]
mod tests;

pub use delimiter::Delimiter;
pub use error::{LineError, format_excerpt};
pub use lines::LineReader;
pub use reader::RowReader;
pub use row::Row;

/// The maximum number of lines, titles included, before the header or the first row.
pub const MAX_PREAMBLE_LINES: usize = 50;
