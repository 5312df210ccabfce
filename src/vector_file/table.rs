//! Reads the rows of a vector file, and parses the values in their cells.

use std::collections::VecDeque;
use std::fmt::Display;
use std::io::Read;
use std::ops::RangeInclusive;
use std::path::{Path, PathBuf};
use std::str::FromStr;

use super::header::{Header, is_encoding_column, parse_column_names};
use super::hex::{is_unambiguous_unprefixed_hex, parse_hex, parse_hex_digits, strip_hex_prefix};
use super::preamble::find_table;
use dotcheck_core::delimited_text::{
    LineError, LineReader, MAX_PREAMBLE_LINES, Row, RowReader, format_excerpt,
};
use dotcheck_core::error::{Error, Result, bail};

const MAX_ROW_BYTES: usize = 1 << 20;

/// The memory limit for the rows that are read ahead to decide whether cells without `0x` are hex.
const MAX_LOOKAHEAD_BYTES: usize = 64 << 20;

/// A cursor over the rows of a vector file.
pub(super) struct VectorTable {
    pub path: PathBuf,
    pub header: Header,
    reader: RowReader<Box<dyn Read>>,
    /// The current row.
    row: Row,
    /// The rows after `row` that have already been parsed.
    lookahead: VecDeque<Row>,
    /// Whether a repeated header is directly above `row`, as where two files were concatenated.
    pub follows_header: bool,
    /// Whether the file is known to write hex without `0x`.
    has_unprefixed_hex: bool,
    /// The length of the shortest cell read so far in the last column that holds encodings. A
    /// shorter cell in the last row suggests that the file is truncated.
    min_last_cell_width: Option<usize>,
    /// The number of cells up to and including the last column of encodings.
    min_cell_count: usize,
    /// The number of cells in the header, including any unnamed columns at its end.
    max_cell_count: usize,
}

fn convert_line_error(path: &Path, error: LineError) -> Error {
    Error::Input(format!(
        "{}:{}: {}",
        path.display(),
        error.line_number,
        error.message
    ))
}

impl VectorTable {
    /// Reads the header from `stream`. Error messages refer to the stream as `path`.
    pub fn new(path: &Path, stream: Box<dyn Read>) -> Result<Self> {
        let mut lines = LineReader::new(stream, MAX_ROW_BYTES);
        let Some(syntax) =
            find_table(&mut lines).map_err(|error| convert_line_error(path, error))?
        else {
            bail!(
                "{}: there is no header with the columns a0,...,b0,...,c,d in the first \
                 {MAX_PREAMBLE_LINES} lines",
                path.display()
            );
        };
        let mut reader = RowReader::new(lines, syntax.delimiter, syntax.count_operand_columns());
        let mut first_row = Row::default();
        reader
            .parse_row(&mut first_row)
            .map_err(|error| convert_line_error(path, error))?;
        let header_location = format!("{}:{}", path.display(), first_row.line_number);
        let max_cell_count = first_row.count_cells();
        let mut lookahead = VecDeque::new();
        let names = if syntax.is_testfloat {
            lookahead.push_back(first_row);
            syntax.names
        } else {
            parse_column_names(&first_row)
        };
        let header = Header::new(names).map_err(|error| error.with_context(header_location))?;
        let last_encoding_column = header
            .names
            .iter()
            .rposition(|name| is_encoding_column(name));
        Ok(Self {
            path: path.into(),
            header,
            reader,
            row: Row::default(),
            lookahead,
            follows_header: false,
            has_unprefixed_hex: syntax.is_testfloat,
            min_last_cell_width: None,
            min_cell_count: last_encoding_column.map_or(0, |index| index + 1),
            max_cell_count,
        })
    }

    /// Advances to the next row that is neither blank nor a repeated header. Returns `false` at the
    /// end of the file.
    pub fn read_row(&mut self) -> Result<bool> {
        self.follows_header = false;
        loop {
            match self.lookahead.pop_front() {
                Some(row) => self.row = row,
                None if read_next_row(&mut self.reader, &mut self.row, &self.path)? => {}
                None => return Ok(false),
            }
            let used_cell_count = self.row.count_used_cells();
            if used_cell_count == 0 {
                continue;
            }
            if !is_header_row(&self.row) {
                self.check_row_length(used_cell_count)?;
                return Ok(true);
            }
            if parse_column_names(&self.row) != self.header.names {
                return Err(self.create_row_error(
                    "this header's columns differ from the first header's; put its rows in a \
                     separate file"
                        .into(),
                ));
            }
            self.follows_header = true;
        }
    }

    /// Rejects a row with too many or too few cells. Spreadsheets add or drop empty cells at the
    /// end of a row, so those are not counted.
    fn check_row_length(&mut self, used_cell_count: usize) -> Result<()> {
        let column_count = self.header.names.len();
        let cell_count = self.row.count_cells();
        // An unnamed last column may hold a comment. If it holds an encoding instead, the row has
        // an extra cell, which has moved the later cells to the right.
        let is_encoding = |column| parse_hex(self.row.get_cell(column)).is_some();
        if used_cell_count > self.max_cell_count || (column_count..used_cell_count).any(is_encoding)
        {
            return Err(self.create_row_error(format!(
                "the row has {used_cell_count} cells, but the header has {column_count}; name \
                 every column, and quote a cell that contains the delimiter"
            )));
        }
        if cell_count < self.min_cell_count {
            return Err(self.create_row_error(format!(
                "the row `{}` has only {cell_count} of the header's {column_count} cells; complete \
                 or delete it",
                format_excerpt(&self.row.join_cells())
            )));
        }
        self.check_truncation()
    }

    /// Rejects a last row that may be truncated. A writer that is killed can leave a prefix of an
    /// encoding, which is itself a valid encoding.
    fn check_truncation(&mut self) -> Result<()> {
        let last_column = self.min_cell_count.saturating_sub(1);
        let ends_in_encoding = self.row.count_cells() == self.min_cell_count;
        let width = self.row.get_cell(last_column).len();
        let min_width = self.min_last_cell_width.unwrap_or(width);
        if width < min_width && ends_in_encoding && !self.row.has_line_ending {
            return Err(self.create_cell_error(
                last_column,
                "is shorter than the cells above it and has no line ending, so the file may be \
                 truncated; if it is complete, end the line",
            ));
        }
        self.min_last_cell_width = Some(min_width.min(width));
        Ok(())
    }

    /// Returns the number of the line on which the current row starts.
    pub fn get_line_number(&self) -> u64 {
        self.row.line_number
    }

    pub fn get_cell(&self, column: usize) -> &[u8] {
        self.row.get_cell(column)
    }

    #[cold]
    fn create_row_error(&self, message: String) -> Error {
        convert_line_error(&self.path, self.row.create_error(message))
    }

    /// Returns an error for the cell in `column` of the current row. `problem` completes a sentence
    /// whose subject is the cell's text.
    #[cold]
    pub fn create_cell_error(&self, column: usize, problem: impl Display) -> Error {
        let description = match self.get_cell(column) {
            [] => "the cell is empty".into(),
            cell => format!("`{}` {problem}", format_excerpt(cell)),
        };
        let name = &self.header.names[column];
        self.create_row_error(format!("column {} ({name}): {description}", column + 1))
    }

    /// Parses the cell in `column` as an encoding of at most `bit_count` bits. The form that
    /// dotcheck itself writes takes a fast path.
    #[inline(always)]
    pub fn parse_encoding(&mut self, column: usize, bit_count: u32) -> Result<u64> {
        let digits = self.row.get_untrimmed_cell(column).strip_prefix(b"0x");
        match digits.and_then(parse_hex_digits) {
            Some(value) if value.unbounded_shr(bit_count) == 0 => Ok(value),
            _ => self.parse_encoding_in_any_form(column, bit_count),
        }
    }

    fn parse_encoding_in_any_form(&mut self, column: usize, bit_count: u32) -> Result<u64> {
        let cell = self.row.get_cell(column);
        let Some(value) = parse_hex(cell) else {
            return Err(self.create_cell_error(column, "is not an encoding in hex, such as 0x3c00"));
        };
        if value.unbounded_shr(bit_count) != 0 {
            return Err(self.create_cell_error(
                column,
                format_args!(
                    "does not fit {bit_count} bits; check that the unit's format matches the file"
                ),
            ));
        }
        if strip_hex_prefix(cell).is_some() {
            return Ok(value);
        }
        // A spreadsheet reads `3e00` as a decimal number and saves it as `3`, so a cell without a
        // prefix is accepted only if it has all of its digits.
        let digit_count = bit_count.div_ceil(4) as usize;
        if cell.len() != digit_count {
            return Err(self.create_cell_error(
                column,
                format_args!(
                    "has no 0x and not the full {digit_count} hex digits, so it may be decimal, or \
                     changed by a spreadsheet; write 0x before encodings"
                ),
            ));
        }
        // Values up to 9 are written the same in hex and in decimal.
        if value > 9 && !self.has_unprefixed_hex {
            self.has_unprefixed_hex = self.search_for_unprefixed_hex()?;
            if !self.has_unprefixed_hex {
                return Err(self.create_cell_error(
                    column,
                    "could be hex or decimal, and no other cell shows which; write 0x before \
                     encodings",
                ));
            }
        }
        Ok(value)
    }

    /// Returns whether the current row, or one below it, has a cell that can only be hex without
    /// `0x`. The rows above it had no such cell, because they had no unprefixed value over 9.
    ///
    /// This runs at most once, before any ambiguous cell is used, so the answer depends neither on
    /// the chunk length nor on how many rows the caller reads.
    #[cold]
    fn search_for_unprefixed_hex(&mut self) -> Result<bool> {
        let names = &self.header.names;
        let columns: Vec<usize> = (0..names.len())
            .filter(|&column| is_encoding_column(&names[column]))
            .collect();
        let has_hex_cell = |row: &Row| {
            columns
                .iter()
                .any(|&column| is_unambiguous_unprefixed_hex(row.get_cell(column)))
                && !is_header_row(row)
        };
        let mut is_found = has_hex_cell(&self.row);
        let mut lookahead_bytes = 0;
        while !is_found && lookahead_bytes < MAX_LOOKAHEAD_BYTES {
            let mut row = Row::default();
            if !read_next_row(&mut self.reader, &mut row, &self.path)? {
                break;
            }
            is_found = has_hex_cell(&row);
            lookahead_bytes += row.estimate_bytes();
            self.lookahead.push_back(row);
        }
        Ok(is_found)
    }

    /// Parses the cell in `column` as a decimal integer within `range`.
    pub fn parse_integer<T>(&self, column: usize, range: RangeInclusive<T>) -> Result<T>
    where
        T: FromStr + PartialOrd + Display,
    {
        let cell = self.get_cell(column);
        // pandas writes 1 as `1.0` in a column that has held a missing value.
        let digits = cell.strip_suffix(b".0").unwrap_or(cell);
        match String::from_utf8_lossy(digits).parse() {
            Ok(number) if range.contains(&number) => Ok(number),
            _ => Err(self.create_cell_error(
                column,
                format_args!(
                    "is not an integer from {} to {}",
                    range.start(),
                    range.end()
                ),
            )),
        }
    }

    /// Calls [`Self::parse_integer`] if the file has the column, and otherwise returns `None`.
    pub fn parse_optional_integer<T>(
        &self,
        column: Option<usize>,
        range: RangeInclusive<T>,
    ) -> Result<Option<T>>
    where
        T: FromStr + PartialOrd + Display,
    {
        column
            .map(|column| self.parse_integer(column, range))
            .transpose()
    }
}

fn read_next_row(reader: &mut RowReader<impl Read>, row: &mut Row, path: &Path) -> Result<bool> {
    let has_line = reader
        .read_line()
        .map_err(|error| convert_line_error(path, error))?;
    if has_line {
        reader
            .parse_row(row)
            .map_err(|error| convert_line_error(path, error))?;
    }
    Ok(has_line)
}

/// Returns whether `row` is a header. A column name such as `a0` is also valid hex without `0x`, so
/// the row must also have `c` or `d`, and no cell that starts with a digit.
fn is_header_row(row: &Row) -> bool {
    let starts_with_digit = |cell: &[u8]| cell.first().is_some_and(u8::is_ascii_digit);
    if row.iter_cells().any(starts_with_digit) {
        return false;
    }
    let names = parse_column_names(row);
    let has_name = |expected: &str| names.iter().any(|name| name == expected);
    has_name("a0") && (has_name("c") || has_name("d"))
}
