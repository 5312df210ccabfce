//! Detects text matrices in which some numbers may not be matrix elements, such as a row index.

use dotcheck_core::delimited_text::{Delimiter, LineError, Row, format_excerpt};

use super::cell::{is_integer, strip_sign};
use super::decimal_comma::DecimalCommaDetector;
use super::preamble::MatrixSyntax;

/// The usual names of an index column, in lower case. pandas and R leave the name empty.
const INDEX_COLUMN_NAMES: [&str; 9] = [
    "",
    "#",
    "id",
    "idx",
    "index",
    "no.",
    "row",
    "rownames",
    "unnamed: 0",
];

/// A column whose numbers all have the same width, of at least this many characters, is assumed to
/// have been printed in a fixed-width notation. A shorter last cell then suggests truncation.
const MIN_FIXED_WIDTH: usize = 8;

/// Counts the cells in a part of the matrix that are written as integers and as floats.
#[derive(Clone, Copy, Default)]
struct NotationCounts {
    integer_count: usize,
    float_count: usize,
}

impl NotationCounts {
    fn add_counts(&mut self, other: Self) {
        self.integer_count += other.integer_count;
        self.float_count += other.float_count;
    }

    fn from_cells<'a>(cells: impl Iterator<Item = &'a [u8]>) -> Self {
        let mut counts = Self::default();
        for cell in cells {
            if is_integer(cell) {
                counts.integer_count += 1;
            } else {
                counts.float_count += 1;
            }
        }
        counts
    }

    fn has_only_floats(self) -> bool {
        self.float_count > 0 && self.integer_count == 0
    }
}

fn parse_index(cell: &[u8]) -> Option<usize> {
    str::from_utf8(cell).ok()?.parse().ok()
}

/// Collects statistics on the notation of a matrix's rows, whose cells have been parsed as numbers.
pub(super) struct AmbiguityDetector<'a> {
    syntax: &'a MatrixSyntax,
    first_row: Row,
    row_count: usize,
    /// Whether the first column counts up from 0 or from 1.
    is_first_column_sequence: bool,
    first_column: NotationCounts,
    other_columns: NotationCounts,
    rows_below_first: NotationCounts,
    /// The width of the cells in the last column, without their signs, if all have had the same
    /// width.
    fixed_width: Option<usize>,
    decimal_comma: DecimalCommaDetector,
}

impl<'a> AmbiguityDetector<'a> {
    pub fn new(syntax: &'a MatrixSyntax) -> Self {
        Self {
            syntax,
            first_row: Row::default(),
            row_count: 0,
            is_first_column_sequence: true,
            first_column: NotationCounts::default(),
            other_columns: NotationCounts::default(),
            rows_below_first: NotationCounts::default(),
            fixed_width: None,
            decimal_comma: DecimalCommaDetector::default(),
        }
    }

    pub fn observe_row(&mut self, row: &Row) -> Result<(), LineError> {
        let column_count = self.syntax.column_count;
        let first_cell = NotationCounts::from_cells(row.iter_cells().take(1));
        let other_cells = NotationCounts::from_cells(row.iter_cells().take(column_count).skip(1));
        self.first_column.add_counts(first_cell);
        self.other_columns.add_counts(other_cells);
        if self.row_count == 0 {
            self.first_row = row.clone();
        } else {
            self.rows_below_first.add_counts(first_cell);
            self.rows_below_first.add_counts(other_cells);
        }
        if self.is_first_column_sequence {
            let expected = self
                .get_sequence_start()
                .map(|start| start + self.row_count);
            self.is_first_column_sequence =
                expected.is_some() && parse_index(row.get_cell(0)) == expected;
        }
        if self.syntax.delimiter == Delimiter::Comma {
            self.decimal_comma.observe_row(row, column_count);
        }
        self.check_truncation(row)?;
        self.row_count += 1;
        Ok(())
    }

    /// Returns the first cell of the matrix if it is 0 or 1, the values at which a row index can
    /// start.
    fn get_sequence_start(&self) -> Option<usize> {
        parse_index(self.first_row.get_cell(0)).filter(|&start| start <= 1)
    }

    /// Fails if the file seems to end within a number. A writer that is killed leaves a prefix of a
    /// number, which would parse without an error.
    fn check_truncation(&mut self, row: &Row) -> Result<(), LineError> {
        let last_cell = row.get_cell(self.syntax.column_count - 1);
        let width = strip_sign(last_cell).len();
        if let Some(fixed_width @ MIN_FIXED_WIDTH..) = self.fixed_width
            && width < fixed_width
            && !row.has_line_ending
        {
            return Err(row.create_error(format!(
                "`{}` is shorter than the cells above it and has no line ending, so the file may \
                 be truncated; if it is complete, end the line",
                format_excerpt(last_cell)
            )));
        }
        let is_width_unchanged = self.row_count == 0 || self.fixed_width == Some(width);
        self.fixed_width = is_width_unchanged.then_some(width);
        Ok(())
    }

    /// Fails if the matrix has a second plausible interpretation. Call this after the last row.
    pub fn check_matrix(&self) -> Result<(), LineError> {
        let header_cell_count = self.syntax.header.as_ref().map(Row::count_used_cells);
        let are_columns_named = header_cell_count == Some(self.syntax.column_count);
        if let Some(header) = self.syntax.header.as_ref().filter(|_| are_columns_named) {
            self.check_first_column_name(header)?;
        } else {
            self.decimal_comma
                .check_matrix(&self.first_row, header_cell_count)?;
            self.check_column_numbers()?;
        }
        self.check_index_column(header_cell_count)
    }

    /// Fails if `header` gives the first column the name of an index.
    fn check_first_column_name(&self, header: &Row) -> Result<(), LineError> {
        let name = String::from_utf8_lossy(header.get_cell(0)).to_lowercase();
        if self.syntax.column_count == 1 || !INDEX_COLUMN_NAMES.contains(&name.as_str()) {
            return Ok(());
        }
        Err(header.create_error(format!(
            "in the header `{}`, column 1 could be data or a row index; delete the column (in \
             pandas, index=False; in R, row.names=FALSE), or give it another name",
            format_excerpt(&header.join_cells())
        )))
    }

    /// Fails if the first row may be a header of column numbers, such as the `0,1,2` of pandas.
    fn check_column_numbers(&self) -> Result<(), LineError> {
        let column_count = self.syntax.column_count;
        let cells = self.first_row.iter_cells().take(column_count);
        let Some(numbers) = cells.map(parse_index).collect::<Option<Vec<_>>>() else {
            return Ok(());
        };
        let is_sequence_from = |start| numbers.iter().copied().eq(start..start + column_count);
        let rows_below = self.rows_below_first;
        let is_ambiguous = if column_count == 1 {
            is_sequence_from(0) && rows_below.has_only_floats()
        } else if is_sequence_from(0) {
            // `0,1` above rows of integers is common as data, as in a permutation matrix.
            rows_below.float_count > 0 || (column_count >= 3 && self.row_count > 1)
        } else {
            // A header of increasing integers, such as `64,128,256`, is rarer than `1,2,3`, so such
            // a first row is suspected of being a header only above at least three rows of floats.
            let are_column_labels =
                numbers.is_sorted_by(|left, right| left < right) && self.row_count > 3;
            (is_sequence_from(1) || are_column_labels) && rows_below.has_only_floats()
        };
        if !is_ambiguous {
            return Ok(());
        }
        Err(self.first_row.create_error(format!(
            "`{}` could be data or the columns' numbers; delete the line (in pandas, \
             header=False), or write its numbers with a decimal point",
            format_excerpt(&self.first_row.join_cells())
        )))
    }

    /// Fails if the first column may be a row index.
    fn check_index_column(&self, header_cell_count: Option<usize>) -> Result<(), LineError> {
        let column_count = self.syntax.column_count;
        if column_count == 1 || self.first_column.float_count > 0 {
            return Ok(());
        }
        let has_header = header_cell_count.is_some();
        let has_only_floats = self.other_columns.has_only_floats();
        let is_ambiguous = if header_cell_count == Some(column_count - 1) {
            // R's write.table and pandas' to_string have no header cell above the index.
            has_only_floats || (self.is_first_column_sequence && self.row_count >= 2)
        } else if has_header || self.other_columns.float_count > 0 {
            // Two rows that start with 1 and 2 are common in a manually written matrix, so an index
            // is suspected only if there are at least three rows, or two if `is_index_likely`.
            let is_index_likely =
                has_only_floats && (has_header || self.get_sequence_start() == Some(0));
            let min_row_count = if is_index_likely { 2 } else { 3 };
            self.is_first_column_sequence && self.row_count >= min_row_count
        } else {
            false
        };
        if !is_ambiguous {
            return Ok(());
        }
        Err(self.first_row.create_error(format!(
            "column 1, which starts with `{}`, could be data or a row index; delete the column \
             (in pandas, index=False; in R, row.names=FALSE), or write its numbers with a decimal \
             point",
            format_excerpt(self.first_row.get_cell(0))
        )))
    }
}
