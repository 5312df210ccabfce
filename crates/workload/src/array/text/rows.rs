//! Parses the rows of a text matrix, once its delimiter and column count are known.

use std::io::Read;

use dotcheck_core::delimited_text::{LineError, LineReader, Row, RowReader, format_excerpt};

use super::ambiguity::AmbiguityDetector;
use super::cell::parse_number;
use super::line::{create_empty_row_error, is_blank, is_comment, measure_space_only_line};
use super::preamble::MatrixSyntax;
use crate::array::shape::MAX_ELEMENTS;

/// Reads the current line of `lines`, which is the first row, and all following lines.
pub(super) fn read_values(
    lines: LineReader<impl Read>,
    syntax: &MatrixSyntax,
) -> Result<Vec<f64>, LineError> {
    // A number never spans lines, so this minimum makes the reader reject every quoted cell that
    // spans lines. Such a cell could be several rows between two stray quotes.
    let min_row_cells = 1;
    let mut reader = RowReader::new(lines, syntax.delimiter, min_row_cells);
    let mut detector = AmbiguityDetector::new(syntax);
    let mut row = Row::default();
    let mut values = Vec::new();
    // The first blank line after a row. In a matrix of one column, that line may be a missing
    // value, so it is an error if another row follows.
    let mut blank_line_number = None;
    loop {
        let line = reader.get_lines().get_line();
        let line_number = reader.get_lines().get_line_number();
        if syntax.is_row_of_empty_cells(measure_space_only_line(line)) {
            return Err(create_empty_row_error(line_number));
        }
        if is_blank(line) {
            blank_line_number.get_or_insert(line_number);
        } else if !is_comment(line) {
            if let Some(blank_line_number) = blank_line_number
                && syntax.column_count == 1
            {
                return Err(create_empty_row_error(blank_line_number));
            }
            reader.parse_row(&mut row)?;
            append_row(&row, syntax.column_count, &mut values)?;
            detector.observe_row(&row)?;
        }
        if !reader.read_line()? {
            detector.check_matrix()?;
            return Ok(values);
        }
    }
}

/// Parses the cells of `row`, which must have `column_count` numbers, and appends them to `values`.
fn append_row(row: &Row, column_count: usize, values: &mut Vec<f64>) -> Result<(), LineError> {
    let used_cell_count = row.count_used_cells();
    if used_cell_count == 0 {
        return Err(create_empty_row_error(row.line_number));
    }
    // An empty cell at the end of a row is padding only if it lies after the matrix's last column.
    let cell_count = used_cell_count.max(column_count.min(row.count_cells()));
    if values.len() + cell_count > MAX_ELEMENTS {
        let exponent = MAX_ELEMENTS.ilog2();
        return Err(row.create_error(format!("the matrix has more than 2^{exponent} elements")));
    }
    for (index, cell) in row.iter_cells().take(cell_count).enumerate() {
        let value = parse_number(cell)
            .map_err(|message| row.create_error(format!("column {}: {message}", index + 1)))?;
        values.push(value);
    }
    if cell_count != column_count {
        let may_have_decimal_comma = matches!([cell_count, column_count], [1, 2] | [2, 1]);
        let hint = if may_have_decimal_comma {
            ", and write decimal points rather than decimal commas"
        } else {
            ""
        };
        return Err(row.create_error(format!(
            "the row `{}` has length {cell_count}, but the rows above have length {column_count}; \
             give every row the same length{hint}",
            format_excerpt(&row.join_cells())
        )));
    }
    Ok(())
}
