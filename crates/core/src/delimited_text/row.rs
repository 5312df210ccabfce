//! Stores the cells of one row, and splits a line without quotes into cells.

use csv::ByteRecord;

use super::error::LineError;

const WORD_BYTES: usize = size_of::<u64>();

/// The cells of one row. Its accessors strip the white space around a cell.
#[derive(Clone, Debug, Default)]
pub struct Row {
    /// The text of all cells, with one separator byte between adjacent cells.
    text: Vec<u8>,
    /// The offset of each cell in `text`, followed by the offset that one more cell would have.
    cell_starts: Vec<usize>,
    /// The line on which the row starts, counted from 1.
    pub line_number: u64,
    /// Whether the row ends with a line ending. A last row without one may have been truncated.
    pub has_line_ending: bool,
}

impl Row {
    /// Replaces the cells with those of `line`, which must not contain quotes.
    ///
    /// This searches eight bytes at a time, which is faster than the bytewise `csv` parser.
    pub(super) fn split_unquoted_line(&mut self, line: &[u8], delimiter: u8) {
        self.text.clear();
        self.text.extend_from_slice(line);
        self.cell_starts.clear();
        self.cell_starts.push(0);
        let (words, tail) = line.as_chunks::<WORD_BYTES>();
        // The last word is padded with zero bytes, which match no delimiter.
        let mut last_word = [0; WORD_BYTES];
        last_word[..tail.len()].copy_from_slice(tail);
        for (index, &word) in words.iter().chain([&last_word]).enumerate() {
            let mut matches = mark_equal_bytes(word, delimiter);
            while matches != 0 {
                let offset = (matches.trailing_zeros() / u8::BITS) as usize;
                self.cell_starts.push(index * WORD_BYTES + offset + 1);
                matches &= matches - 1;
            }
        }
        if !line.is_empty() {
            self.cell_starts.push(line.len() + 1);
        }
    }

    pub(super) fn set_cells(&mut self, record: &ByteRecord) {
        self.text.clear();
        self.cell_starts.clear();
        self.cell_starts.push(0);
        for cell in record {
            self.text.extend_from_slice(cell);
            self.text.push(b',');
            self.cell_starts.push(self.text.len());
        }
    }

    /// Returns the cell at `index`, which is empty if the row has fewer cells.
    pub fn get_cell(&self, index: usize) -> &[u8] {
        trim_cell(self.get_untrimmed_cell(index))
    }

    /// Returns the cell at `index` with its white space. Hot loops parse this first, and fall back
    /// to the slower [`Self::get_cell`].
    #[inline(always)]
    pub fn get_untrimmed_cell(&self, index: usize) -> &[u8] {
        match self.cell_starts.get(index..index + 2) {
            Some(&[start, next_start]) => &self.text[start..next_start - 1],
            _ => &[],
        }
    }

    /// Iterates over all cells, including empty ones.
    pub fn iter_cells(&self) -> impl Iterator<Item = &[u8]> {
        (0..self.count_cells()).map(|index| self.get_cell(index))
    }

    /// Returns the number of cells, including empty ones.
    pub fn count_cells(&self) -> usize {
        self.cell_starts.len().saturating_sub(1)
    }

    /// Returns the number of cells up to the last one that is not empty.
    pub fn count_used_cells(&self) -> usize {
        let last_used_index =
            (0..self.count_cells()).rfind(|&index| !self.get_cell(index).is_empty());
        last_used_index.map_or(0, |index| index + 1)
    }

    /// Joins the cells with commas, for an error message.
    pub fn join_cells(&self) -> Vec<u8> {
        self.iter_cells().collect::<Vec<_>>().join(&b',')
    }

    /// Returns the approximate size of the row in memory.
    pub fn estimate_bytes(&self) -> usize {
        size_of::<Self>() + self.text.len() + size_of::<usize>() * self.cell_starts.len()
    }

    /// Creates an error about this row.
    pub fn create_error(&self, message: String) -> LineError {
        LineError {
            line_number: self.line_number,
            message,
        }
    }
}

/// Returns a word in which bit `8 * i + 7` is set if `bytes[i]` equals `expected`.
#[inline(always)]
fn mark_equal_bytes(bytes: [u8; WORD_BYTES], expected: u8) -> u64 {
    const LOW_BITS: u64 = u64::from_le_bytes([0x7f; WORD_BYTES]);
    let difference = u64::from_le_bytes(bytes) ^ u64::from_le_bytes([expected; WORD_BYTES]);
    // The sum carries into a byte's top bit if any of its low seven bits is set.
    !(((difference & LOW_BITS) + LOW_BITS) | difference | LOW_BITS)
}

/// Strips white space and enclosing quotes from `cell`.
///
/// The `csv` parser does not remove quotes that follow a space, as in `1, "2"`.
fn trim_cell(cell: &[u8]) -> &[u8] {
    match cell.trim_ascii() {
        [b'"', quoted @ .., b'"'] => quoted.trim_ascii(),
        unquoted => unquoted,
    }
}
