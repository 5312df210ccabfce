//! Reads the rows of a file. The `csv` crate parses the rows that contain quotes.

use std::io::{self, Read};

use csv::ByteRecord;

use super::delimiter::Delimiter;
use super::error::{LineError, format_excerpt};
use super::lines::LineReader;
use super::row::Row;

/// Passes one line at a time to the `csv` parser, so that it can neither read ahead nor skip a
/// line.
struct ParserInput<R> {
    lines: LineReader<R>,
    /// The number of bytes of the current line that the parser has read. The line ending counts as
    /// one byte.
    sent_bytes: usize,
    /// The total size of the earlier lines of a row that spans several lines.
    continued_bytes: usize,
}

impl<R: Read> ParserInput<R> {
    /// Moves to the next line of a row whose current line ends inside a quoted cell.
    fn continue_row(&mut self) -> io::Result<()> {
        self.continued_bytes += self.sent_bytes;
        self.sent_bytes = 0;
        let max_bytes = self.lines.get_max_line_bytes();
        let is_continued = self.continued_bytes <= max_bytes
            && self
                .lines
                .read_line()
                .map_err(|error| io::Error::other(error.message))?;
        if is_continued {
            return Ok(());
        }
        let extent = if self.continued_bytes > max_bytes {
            format!("within {} MiB", max_bytes >> 20)
        } else {
            "before the end of the file".into()
        };
        Err(io::Error::other(format!(
            "a quote (\") in this row is not closed {extent}, so the rows below it would be read \
             as one cell; close or delete the quote"
        )))
    }
}

impl<R: Read> Read for ParserInput<R> {
    fn read(&mut self, output: &mut [u8]) -> io::Result<usize> {
        if self.sent_bytes > self.lines.get_line().len() {
            self.continue_row()?;
        }
        let mut unsent = &self.lines.get_line()[self.sent_bytes..];
        let mut byte_count = unsent.read(output)?;
        if let Some(line_feed) = output.get_mut(byte_count) {
            *line_feed = b'\n';
            byte_count += 1;
        }
        self.sent_bytes += byte_count;
        Ok(byte_count)
    }
}

/// Streams the rows of a file that has one delimiter.
pub struct RowReader<R> {
    parser: csv::Reader<ParserInput<R>>,
    /// The parser's output for the last row that had quotes.
    record: ByteRecord,
    delimiter: Delimiter,
    min_row_cells: usize,
}

impl<R: Read> RowReader<R> {
    /// Creates a reader that starts at the current line of `lines`.
    ///
    /// `min_row_cells` is the minimum number of cells in a valid row. A quoted cell may span
    /// lines. It is an error if such a cell has enough delimiters for `min_row_cells` cells,
    /// because it could then be several rows between two stray quotes.
    pub fn new(lines: LineReader<R>, delimiter: Delimiter, min_row_cells: usize) -> Self {
        let input = ParserInput {
            lines,
            sent_bytes: 0,
            continued_bytes: 0,
        };
        Self {
            parser: delimiter.create_parser(input),
            record: ByteRecord::new(),
            delimiter,
            min_row_cells,
        }
    }

    /// Moves to the next line. Returns false at the end of the text.
    pub fn read_line(&mut self) -> Result<bool, LineError> {
        self.parser.get_mut().lines.read_line()
    }

    /// Returns the line reader, for text that must not be parsed, such as a comment.
    pub fn get_lines(&self) -> &LineReader<R> {
        &self.parser.get_ref().lines
    }

    /// Parses the row that starts on the current line. An empty line has no cells.
    pub fn parse_row(&mut self, row: &mut Row) -> Result<(), LineError> {
        let input = self.parser.get_mut();
        input.sent_bytes = 0;
        input.continued_bytes = 0;
        row.line_number = input.lines.get_line_number();
        let line = input.lines.get_line();
        if line.contains(&b'"') {
            let result = self.parser.read_byte_record(&mut self.record);
            result.map_err(|error| row.create_error(error.to_string()))?;
            row.set_cells(&self.record);
        } else {
            row.split_unquoted_line(line, self.delimiter as u8);
        }
        row.has_line_ending = self.get_lines().has_line_ending();
        if self.get_lines().get_line_number() > row.line_number {
            self.check_multiline_cells(row)?;
        }
        self.delimiter.merge_repeated_spaces(row);
        Ok(())
    }

    /// Fails if a quoted cell that spans lines may actually be one or more rows.
    #[cold]
    fn check_multiline_cells(&self, row: &Row) -> Result<(), LineError> {
        let is_possible_row = |cell: &&[u8]| {
            let parts = cell.split(|&byte| byte == self.delimiter as u8);
            cell.contains(&b'\n') && parts.count() >= self.min_row_cells
        };
        let Some(cell) = self.record.iter().find(is_possible_row) else {
            return Ok(());
        };
        Err(row.create_error(format!(
            "the quoted cell `{}` continues to line {}, so it could be one cell or several rows \
             between two stray quotes; delete the quotes, or the line breaks in the cell",
            format_excerpt(cell),
            self.get_lines().get_line_number()
        )))
    }
}
