//! Detects comma-separated matrices whose commas may lie inside numbers.
//!
//! `1,2` above `3,4` is both two columns of integers and one column with decimal commas. Such a
//! file is read as integers, unless its cells look like integer parts followed by fractions.

use dotcheck_core::delimited_text::{LineError, Row, format_excerpt};

use super::cell::{is_integer, strip_minus, strip_sign};

/// If a matrix has this many negative numbers, they are unlikely to all lie in columns 1, 3, 5 and
/// so on by chance. With decimal commas, those columns are the integer parts, which carry the sign.
const MIN_NEGATIVE_COUNT: usize = 4;

/// Counts properties of the pairs of cells in columns 1 and 2, 3 and 4, and so on.
#[derive(Default)]
pub(super) struct DecimalCommaDetector {
    /// Whether some pair of cells cannot be the two halves of one number.
    is_ruled_out: bool,
    pair_count: usize,
    /// The number of pairs such as `1,05` and `-0,5`, which no program writes for two integers.
    non_integer_count: usize,
    negative_count: usize,
    /// The number of pairs such as `0,3`.
    below_one_count: usize,
    /// The number of pairs whose fraction ends in 5, as the exact decimal of a binary fraction
    /// does.
    binary_fraction_count: usize,
    max_integer_digits: usize,
    min_fraction_digits: Option<usize>,
    max_fraction_digits: usize,
}

/// Returns the leading digits of `cell`, if `cell` can be the text after a decimal comma or a
/// thousands separator.
fn get_fraction_digits(cell: &[u8]) -> Option<&[u8]> {
    let digit_count = cell.iter().take_while(|byte| byte.is_ascii_digit()).count();
    let is_fraction = match cell.get(digit_count) {
        None | Some(b'e' | b'E') => digit_count > 0,
        // A thousands separator is followed by three digits, as in `1,234.5`.
        Some(b'.') => digit_count == 3,
        Some(_) => false,
    };
    is_fraction.then_some(&cell[..digit_count])
}

impl DecimalCommaDetector {
    pub fn observe_row(&mut self, row: &Row, column_count: usize) {
        self.is_ruled_out |= !column_count.is_multiple_of(2);
        for column in (0..column_count).step_by(2) {
            if self.is_ruled_out {
                return;
            }
            // The right cell is not trimmed, because a space after the comma rules out a decimal
            // comma.
            self.observe_pair(row.get_cell(column), row.get_untrimmed_cell(column + 1));
        }
    }

    fn observe_pair(&mut self, left_cell: &[u8], right_cell: &[u8]) {
        let integer = strip_sign(left_cell);
        let is_zero_padded = integer.len() > 1 && integer.starts_with(b"0");
        let fraction = get_fraction_digits(right_cell.trim_ascii_end());
        let Some(fraction) = fraction.filter(|_| is_integer(left_cell) && !is_zero_padded) else {
            self.is_ruled_out = true;
            return;
        };
        let is_below_one = integer == b"0" && fraction != b"0";
        let is_negative = strip_minus(left_cell).is_some();
        let has_leading_zero = fraction.len() > 1 && fraction.starts_with(b"0");
        self.pair_count += 1;
        self.non_integer_count += usize::from(has_leading_zero || (is_negative && is_below_one));
        self.negative_count += usize::from(is_negative);
        self.below_one_count += usize::from(is_below_one);
        self.binary_fraction_count += usize::from(fraction.ends_with(b"5"));
        self.max_integer_digits = self.max_integer_digits.max(integer.len());
        self.max_fraction_digits = self.max_fraction_digits.max(fraction.len());
        let min_digits = self.min_fraction_digits.get_or_insert(fraction.len());
        *min_digits = fraction.len().min(*min_digits);
    }

    /// Returns whether the pairs look more like decimal numbers than like two integers each.
    fn are_decimal_commas_likely(&self) -> bool {
        if self.non_integer_count > 0 {
            return true;
        }
        // The columns of an integer matrix would have similar numbers of digits.
        let are_fractions_wider = self.min_fraction_digits > Some(self.max_integer_digits)
            || self.max_fraction_digits >= self.max_integer_digits + 2;
        let has_pattern = are_fractions_wider
            || self.binary_fraction_count == self.pair_count
            || self.below_one_count == self.pair_count
            || self.negative_count >= MIN_NEGATIVE_COUNT;
        self.pair_count > 1 && has_pattern
    }

    /// Fails if the commas may be decimal commas. Call this after the last row.
    ///
    /// `header_cell_count` is the number of column names, if the file has a header.
    pub fn check_matrix(
        &self,
        first_row: &Row,
        header_cell_count: Option<usize>,
    ) -> Result<(), LineError> {
        let has_one_name_for_each_pair =
            header_cell_count == Some(first_row.count_used_cells() / 2);
        if self.is_ruled_out || self.pair_count == 0 {
            return Ok(());
        }
        if !has_one_name_for_each_pair && !self.are_decimal_commas_likely() {
            return Ok(());
        }
        let left_cell = format_excerpt(first_row.get_cell(0));
        let right_cell = format_excerpt(first_row.get_cell(1));
        Err(first_row.create_error(format!(
            "`{left_cell},{right_cell}` could be two numbers, or one with a decimal comma or a \
             thousands separator; write decimal points, or put a space after a comma that \
             separates columns"
        )))
    }
}
