//! Finds the first row of a text matrix, and checks that no skipped line above it may be a row.

use std::collections::BTreeMap;
use std::io::Read;

use dotcheck_core::delimited_text::{
    Delimiter, LineError, LineReader, MAX_PREAMBLE_LINES, Row, format_excerpt,
};

use super::cell::{has_decimal_number, has_numeric_prefix, is_possible_element, parse_float};
use super::line::{
    MAX_LINE_BYTES, create_empty_row_error, is_blank, is_comment, measure_space_only_line,
};

/// The delimiter, the column count and the header of a text matrix.
pub(super) struct MatrixSyntax {
    pub delimiter: Delimiter,
    /// The number of columns, which is at least 1.
    pub column_count: usize,
    /// The line of text above the first row, unless a blank line separates them.
    pub header: Option<Row>,
}

impl MatrixSyntax {
    /// Returns whether a line of `space_count` spaces may be a space-delimited row of empty cells,
    /// with or without a trailing delimiter.
    pub fn is_row_of_empty_cells(&self, space_count: usize) -> bool {
        self.delimiter == Delimiter::Spaces
            && space_count > 0
            && (self.column_count - 1..=self.column_count).contains(&space_count)
    }
}

/// A line of text above the first row: a title or the column names.
struct Heading {
    text: Vec<u8>,
    line_number: u64,
    is_followed_by_blank_line: bool,
}

/// The lines above the first row.
#[derive(Default)]
struct Preamble {
    headings: Vec<Heading>,
    /// The first blank line below the last heading or comment.
    blank_line_number: Option<u64>,
    /// The first line below the last heading that consists of delimiters.
    empty_row_line_number: Option<u64>,
    /// Maps a count of spaces to the first line, below the last heading, that consists of exactly
    /// that many spaces.
    space_line_numbers: BTreeMap<usize, u64>,
}

fn iter_nonempty_cells(row: &Row) -> impl Iterator<Item = &[u8]> {
    row.iter_cells().filter(|cell| !cell.is_empty())
}

/// Returns the delimiter that splits `line` into numbers, or else the first candidate in the order
/// of `Delimiter::find_candidates`.
fn detect_delimiter(line: &[u8]) -> Delimiter {
    // Splitting at spaces would hide the empty cells between tabs.
    let is_allowed = |&delimiter: &Delimiter| match delimiter {
        Delimiter::Spaces => line.trim_ascii().contains(&b' ') && !line.contains(&b'\t'),
        _ => true,
    };
    let has_only_numbers = |delimiter: &Delimiter| {
        iter_nonempty_cells(&delimiter.split_line(line)).all(|cell| parse_float(cell).is_some())
    };
    let candidates = Vec::from_iter(Delimiter::find_candidates(line).filter(is_allowed));
    match candidates[..] {
        [] => Delimiter::Comma,
        [delimiter] => delimiter,
        [first, ..] => candidates
            .iter()
            .copied()
            .find(has_only_numbers)
            .unwrap_or(first),
    }
}

/// Advances `lines` to the first row and returns the syntax of the matrix, or `None` if the file
/// has no row.
pub(super) fn find_first_row(
    lines: &mut LineReader<impl Read>,
) -> Result<Option<MatrixSyntax>, LineError> {
    let mut preamble = Preamble::default();
    while !preamble.is_at_size_limit() && lines.read_line()? {
        let line = lines.get_line();
        let line_number = lines.get_line_number();
        if is_blank(line) {
            preamble.add_blank_line(line_number);
            preamble
                .space_line_numbers
                .entry(measure_space_only_line(line))
                .or_insert(line_number);
            continue;
        }
        if is_comment(line) {
            preamble.blank_line_number = None;
            continue;
        }
        let delimiter = detect_delimiter(line);
        let row = delimiter.split_line(line);
        let Some(first_cell) = iter_nonempty_cells(&row).next() else {
            preamble.empty_row_line_number.get_or_insert(line_number);
            continue;
        };
        if has_numeric_prefix(first_cell) || iter_nonempty_cells(&row).all(is_possible_element) {
            return preamble
                .create_syntax(delimiter, &row, line_number)
                .map(Some);
        }
        preamble.add_heading(line, line_number);
    }
    // With row names in the first column, every line looks like a heading.
    let has_number = |heading: &&Heading| {
        let row = heading.split_cells(detect_delimiter(&heading.text));
        row.iter_cells().any(has_numeric_prefix)
    };
    match preamble.headings.iter().find(has_number) {
        Some(heading) => Err(heading.create_error()),
        None => Ok(None),
    }
}

impl Preamble {
    fn is_at_size_limit(&self) -> bool {
        let byte_count: usize = self.headings.iter().map(|heading| heading.text.len()).sum();
        self.headings.len() > MAX_PREAMBLE_LINES || byte_count > MAX_LINE_BYTES
    }

    fn add_blank_line(&mut self, line_number: u64) {
        self.blank_line_number.get_or_insert(line_number);
        if let Some(heading) = self.headings.last_mut() {
            heading.is_followed_by_blank_line = true;
        }
    }

    fn add_heading(&mut self, line: &[u8], line_number: u64) {
        let heading = Heading {
            text: line.into(),
            line_number,
            is_followed_by_blank_line: false,
        };
        self.headings.push(heading);
        self.blank_line_number = None;
        self.empty_row_line_number = None;
        self.space_line_numbers.clear();
    }

    /// Derives the syntax from `first_row`, and fails if a line of the preamble may also be a row.
    fn create_syntax(
        &self,
        delimiter: Delimiter,
        first_row: &Row,
        first_line_number: u64,
    ) -> Result<MatrixSyntax, LineError> {
        let mut column_count = first_row.count_used_cells();
        let is_possible_row = |heading: &&Heading| {
            heading.is_possible_row(delimiter, column_count, first_line_number)
        };
        if let Some(heading) = self.headings.iter().find(is_possible_row) {
            return Err(heading.create_error());
        }
        let last_heading = self.headings.last();
        let heading_cell_count =
            last_heading.map(|heading| heading.split_cells(delimiter).count_used_cells());
        // A spreadsheet pads the empty line below a title with delimiters.
        let is_below_title = heading_cell_count.is_some_and(|count| count < column_count);
        let empty_line_number = self.empty_row_line_number.filter(|_| !is_below_title);
        let empty_cell_line_number = self.blank_line_number.filter(|_| column_count == 1);
        if let Some(line_number) = empty_line_number.or(empty_cell_line_number) {
            return Err(create_empty_row_error(line_number));
        }
        let header = last_heading
            .filter(|heading| {
                !heading.is_followed_by_blank_line && self.empty_row_line_number.is_none()
            })
            .map(|heading| heading.split_cells(delimiter));
        // An empty cell under a column name is a missing value, not a trailing delimiter.
        if let Some(header) = &header {
            column_count = column_count.max(header.count_used_cells().min(first_row.count_cells()));
        }
        let syntax = MatrixSyntax {
            delimiter,
            column_count,
            header,
        };
        for (&space_count, &line_number) in &self.space_line_numbers {
            if syntax.is_row_of_empty_cells(space_count) {
                return Err(create_empty_row_error(line_number));
            }
        }
        Ok(syntax)
    }
}

impl Heading {
    fn split_cells(&self, delimiter: Delimiter) -> Row {
        let mut row = delimiter.split_line(&self.text);
        row.line_number = self.line_number;
        row
    }

    /// Returns whether this line may be a row that has a row name or cells that are not numbers.
    fn is_possible_row(
        &self,
        delimiter: Delimiter,
        column_count: usize,
        first_line_number: u64,
    ) -> bool {
        let row = self.split_cells(delimiter);
        let cell_count = row.count_used_cells();
        let element_count = iter_nonempty_cells(&row)
            .filter(|cell| is_possible_element(cell))
            .count();
        // Column names differ from each other, unlike placeholders such as `xxxx`.
        let are_all_cells_equal = iter_nonempty_cells(&row).all(|cell| cell == row.get_cell(0));
        if cell_count == column_count && column_count > 1 && are_all_cells_equal {
            return true;
        }
        // A row name adds one cell.
        let has_row_length = cell_count == column_count || cell_count == column_count + 1;
        if 2 * element_count > cell_count {
            true
        } else if delimiter == Delimiter::Spaces {
            // A title such as `Layer 1` also splits into cells, so it is accepted as a title only
            // if another line separates it from the first row.
            let is_adjacent = self.line_number + 1 == first_line_number;
            has_row_length && is_adjacent && 2 * element_count == cell_count
        } else {
            has_row_length && (element_count > 0 || row.iter_cells().any(has_decimal_number))
        }
    }

    fn create_error(&self) -> LineError {
        let message = format!(
            "`{}` could be a heading, or a row with a name or a cell that is not a number; start a \
             heading with `# `, delete row names, and write nan for a missing value",
            format_excerpt(&self.text)
        );
        LineError {
            line_number: self.line_number,
            message,
        }
    }
}
