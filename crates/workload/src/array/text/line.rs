//! Classifies the lines of a text matrix that are not rows: blank lines and comments.

use dotcheck_core::delimited_text::LineError;

use super::cell::is_possible_element;

pub(super) const MAX_LINE_BYTES: usize = 64 << 20;

/// The bytes of a blank line: a space, `#`, a form feed, and the DOS end-of-file marker.
///
/// A tab is excluded, because it may be the delimiter between empty cells. A line such as `####` is
/// either a separator or a spreadsheet value that is too wide for its column. Like an empty line,
/// it can be a missing value only in a matrix of one column.
const BLANK_BYTES: &[u8] = b" #\x0c\x1a";

/// Returns whether `line` has no content. A single `#` is an empty comment instead.
pub(super) fn is_blank(line: &[u8]) -> bool {
    line.iter().all(|byte| BLANK_BYTES.contains(byte)) && line.trim_ascii() != b"#"
}

/// Returns whether the first word of `line` consists of `#` characters.
///
/// A spreadsheet's `#N/A` is a cell and not a comment. A `####` that is followed by numbers is also
/// a cell.
pub(super) fn is_comment(line: &[u8]) -> bool {
    let text = line.trim_ascii_start();
    if !text.starts_with(b"#") {
        return false;
    }
    let mut words = text
        .split(u8::is_ascii_whitespace)
        .filter(|word| !word.is_empty());
    let first_word = words.next().unwrap_or_default();
    let is_comment_marker = first_word.iter().all(|&byte| byte == b'#');
    is_comment_marker && (first_word.len() < 3 || !words.all(is_possible_element))
}

/// Returns the length of `line` if it consists of spaces, and otherwise 0.
pub(super) fn measure_space_only_line(line: &[u8]) -> usize {
    if line.iter().all(|&byte| byte == b' ') {
        line.len()
    } else {
        0
    }
}

/// Creates the error for a line without numbers. It may be a row, because pandas and spreadsheets
/// write a missing value as an empty cell.
pub(super) fn create_empty_row_error(line_number: u64) -> LineError {
    let message = "the line has no numbers, so it could be a blank line or a row of missing \
        values; delete it, or write nan for each value";
    LineError {
        line_number,
        message: message.into(),
    }
}
