//! Finds the header of a vector file, and checks that no line above it could be a vector.

use std::io::Read;

use super::header::{is_operand_column, parse_column_names};
use super::hex::{parse_hex, parse_hex_digits};
use dotcheck_core::delimited_text::{
    Delimiter, LineError, LineReader, MAX_PREAMBLE_LINES, format_excerpt,
};

/// The five values in a line that Berkeley TestFloat prints for a mulAdd function.
const TESTFLOAT_COLUMNS: [&str; 5] = ["a0", "b0", "c", "d", "flags"];

/// The delimiter and the columns of the table in a vector file.
pub(super) struct TableSyntax {
    pub delimiter: Delimiter,
    /// The names in the header, or [`TESTFLOAT_COLUMNS`].
    pub names: Vec<String>,
    /// Whether the file is TestFloat's output, which has no header, and hex without `0x`.
    pub is_testfloat: bool,
}

impl TableSyntax {
    /// Returns the minimum number of cells in the row of a vector.
    pub fn count_operand_columns(&self) -> usize {
        self.names
            .iter()
            .filter(|name| is_operand_column(name))
            .count()
    }

    /// Returns the syntax of a table that starts with `line`, or `None` if `line` is neither a
    /// header nor a line of TestFloat.
    fn from_first_line(line: &[u8]) -> Option<Self> {
        Delimiter::find_candidates(line).find_map(|delimiter| {
            let row = delimiter.split_line(line);
            if delimiter == Delimiter::Spaces {
                let is_hex_word = |cell: &[u8]| cell.len() > 1 && parse_hex_digits(cell).is_some();
                let is_testfloat = row.count_cells() == TESTFLOAT_COLUMNS.len()
                    && row.iter_cells().all(is_hex_word);
                let names = TESTFLOAT_COLUMNS.map(String::from).into();
                return is_testfloat.then_some(Self {
                    delimiter,
                    names,
                    is_testfloat,
                });
            }
            let names = parse_column_names(&row);
            let is_header = names.len() > 1 && names.iter().any(|name| name == "a0");
            is_header.then_some(Self {
                delimiter,
                names,
                is_testfloat: false,
            })
        })
    }

    /// Returns whether `line` could be a vector or a part of one, with any delimiter.
    fn is_possible_vector(&self, line: &[u8]) -> bool {
        // A row of titles for groups of columns, such as `a,a,b,b,c,d`, is valid hex too, but has
        // no digit.
        if !line.iter().any(u8::is_ascii_digit) {
            return false;
        }
        let operand_count = self.count_operand_columns();
        Delimiter::find_candidates(line).any(|delimiter| {
            let row = delimiter.split_line(line);
            let cell_count = row.iter_cells().filter(|cell| !cell.is_empty()).count();
            let hex_count = row.iter_cells().filter_map(parse_hex).count();
            // The line is suspect if over half of its nonempty cells are hex, or if it has the
            // table's delimiter and at most one hex cell fewer than a vector has.
            let is_mostly_hex = 2 * hex_count > cell_count;
            let has_all_operands = delimiter == self.delimiter && hex_count + 1 >= operand_count;
            hex_count >= 2 && (is_mostly_hex || has_all_operands)
        })
    }
}

/// Advances `lines` to the first line of the table. Returns `None` if there is no table.
pub(super) fn find_table(
    lines: &mut LineReader<impl Read>,
) -> Result<Option<TableSyntax>, LineError> {
    let mut preamble: Vec<Vec<u8>> = Vec::new();
    while preamble.len() < MAX_PREAMBLE_LINES && lines.read_line()? {
        let Some(syntax) = TableSyntax::from_first_line(lines.get_line()) else {
            preamble.push(lines.get_line().into());
            continue;
        };
        let Some(index) = preamble
            .iter()
            .position(|line| syntax.is_possible_vector(line))
        else {
            return Ok(Some(syntax));
        };
        let excerpt = format_excerpt(&preamble[index]);
        let message = if syntax.is_testfloat {
            format!(
                "`{excerpt}` could be a vector, but is not TestFloat's five hex words; correct or \
                 delete the line"
            )
        } else {
            format!(
                "`{excerpt}` could be a vector, but is above the header on line {}; move the \
                 header to the top, or delete the line",
                lines.get_line_number()
            )
        };
        return Err(LineError {
            line_number: index as u64 + 1,
            message,
        });
    }
    Ok(None)
}
