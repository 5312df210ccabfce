//! Parses and classifies the cells of a text matrix.

use dotcheck_core::delimited_text::format_excerpt;

/// The words that R, pandas, databases and spreadsheets write for a missing value, in lower case.
/// The last entry is the `\N` of SQL dumps, not a line break.
const MISSING_VALUE_WORDS: [&str; 11] = [
    "na",
    "n/a",
    "n.a.",
    "<na>",
    "nat",
    "null",
    "none",
    "nil",
    "missing",
    "undefined",
    "\\n",
];

/// Every integer with fewer than this many decimal digits is exact in an f64.
const MIN_INEXACT_INTEGER_DIGITS: usize = 16;

/// The character U+2212, which word processors and some locales write before a negative number.
const MINUS_SIGN: &str = "−";

/// The characters that may precede a number's first digit: brackets, quotes, operators, currency
/// symbols, signs, a decimal point, and no-break spaces. A line that starts with them and a digit
/// is parsed as a row, so that its invalid cell is reported as an error instead of being skipped as
/// a heading.
const LEADING_SYMBOLS: &str = "[({'\"=~<>$€£+-−–.\u{a0}\u{feff}";

/// Returns `cell` without its minus sign, or `None` if it has none.
pub(super) fn strip_minus(cell: &[u8]) -> Option<&[u8]> {
    cell.strip_prefix(b"-")
        .or(cell.strip_prefix(MINUS_SIGN.as_bytes()))
}

pub(super) fn strip_sign(cell: &[u8]) -> &[u8] {
    strip_minus(cell)
        .or(cell.strip_prefix(b"+"))
        .unwrap_or(cell)
}

/// Returns whether `cell` is written as an integer, without a decimal point or an exponent.
pub(super) fn is_integer(cell: &[u8]) -> bool {
    let digits = strip_sign(cell);
    !digits.is_empty() && digits.iter().all(u8::is_ascii_digit)
}

pub(super) fn parse_float(cell: &[u8]) -> Option<f64> {
    let text = str::from_utf8(cell).ok()?.trim();
    text.parse()
        .or_else(|_| text.replace(MINUS_SIGN, "-").parse())
        .ok()
}

/// Parses a matrix element. The error message quotes the cell and says how to correct it.
pub(super) fn parse_number(cell: &[u8]) -> Result<f64, String> {
    let problem = match parse_float(cell) {
        Some(value) if value.is_infinite() && cell.iter().any(u8::is_ascii_digit) => {
            "is beyond the range of fp64; write inf for an infinity"
        }
        Some(value) if is_rounded_integer(cell, value) => {
            "is an integer that fp64 cannot represent exactly; add .0 to have it rounded"
        }
        Some(value) => return Ok(value),
        None if cell.is_empty() => {
            return Err(
                "the cell is empty; write nan for a missing value, or delete the column \
                        if it is an index or padding"
                    .into(),
            );
        }
        None if is_missing_value(cell) => "is not a number; write nan for a missing value",
        None if cell.contains(&b',') || cell.contains(&b' ') => {
            "is not a number; use one delimiter for the entire file, decimal points rather than \
             decimal commas, and no thousands separators"
        }
        None => {
            "is not a number such as -1.5e3; correct it, delete columns of text and repeated \
             headers, or start a comment with `# `"
        }
    };
    Err(format!("`{}` {problem}", format_excerpt(cell)))
}

/// Returns whether `cell` is a 64-bit integer that was rounded when it was parsed as `value`.
///
/// Two different integers of that size could otherwise compare as equal.
fn is_rounded_integer(cell: &[u8], value: f64) -> bool {
    if cell.len() < MIN_INEXACT_INTEGER_DIGITS {
        return false;
    }
    let magnitude = str::from_utf8(strip_sign(cell))
        .ok()
        .and_then(|text| text.parse::<u64>().ok());
    magnitude.is_some_and(|magnitude| u128::from(magnitude) != value.abs() as u128)
}

/// Returns whether `cell` is a placeholder that some program writes for a missing value.
fn is_missing_value(cell: &[u8]) -> bool {
    let text = String::from_utf8_lossy(strip_sign(cell));
    let lower_case = text.to_lowercase();
    // This matches Excel's `#DIV/0!` and its translations, and LibreOffice's `Err:502`.
    let is_spreadsheet_error = text.starts_with("Err:")
        || (text.len() > 1 && text.starts_with('#') && !text.contains(char::is_lowercase));
    // This matches `-`, `?` and `∞`, but not the `---` under a header.
    let is_symbol = cell != b"#"
        && (1..=2).contains(&String::from_utf8_lossy(cell).chars().count())
        && !text.contains(char::is_alphanumeric);
    // Some C libraries print a NaN as `nan(0x1)`.
    let is_nan_with_payload = lower_case.starts_with("nan(");
    // Fortran fills a field with asterisks if the number is too wide for it.
    let is_fortran_overflow = text.ends_with("**") && text.trim_matches('*').is_empty();
    is_spreadsheet_error
        || is_symbol
        || MISSING_VALUE_WORDS.contains(&lower_case.as_str())
        || is_nan_with_payload
        || is_fortran_overflow
}

/// Returns whether `cell` starts like a number in some notation, such as `[1.5`, `$3` or `0x10`.
pub(super) fn has_numeric_prefix(cell: &[u8]) -> bool {
    let text = String::from_utf8_lossy(cell);
    let is_leading_symbol = |character: char| LEADING_SYMBOLS.contains(character);
    text.trim_start_matches(is_leading_symbol)
        .starts_with(char::is_numeric)
}

/// Returns whether `cell` contains a number with a decimal point, as in `about 1.5` or
/// `float64(1.5)`.
pub(super) fn has_decimal_number(cell: &[u8]) -> bool {
    let is_number =
        |word: &[u8]| word.contains(&b'.') && !word.ends_with(b".") && parse_float(word).is_some();
    cell.split(|&byte| !byte.is_ascii_alphanumeric() && byte != b'.')
        .any(is_number)
}

/// Returns whether `cell` may be intended as a matrix element, even if it cannot be parsed.
pub(super) fn is_possible_element(cell: &[u8]) -> bool {
    has_numeric_prefix(cell) || parse_float(cell).is_some() || is_missing_value(cell)
}
