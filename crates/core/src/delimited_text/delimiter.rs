//! Defines the supported delimiters, and splits a single line at one of them.

use std::io::Read;

use csv::ByteRecord;

use super::row::Row;

/// The character that separates the cells in every row of a file.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(u8)]
pub enum Delimiter {
    /// A semicolon, which spreadsheets use in locales that have a decimal comma.
    Semicolon = b';',
    /// A tab.
    Tab = b'\t',
    /// A vertical bar.
    VerticalBar = b'|',
    /// A comma.
    Comma = b',',
    /// One or more spaces. Such a row has no empty cells.
    Spaces = b' ',
}

impl Delimiter {
    /// All delimiters in order of priority. Commas and spaces are last, because they also occur
    /// inside cells.
    pub const ALL: [Self; 5] = [
        Self::Semicolon,
        Self::Tab,
        Self::VerticalBar,
        Self::Comma,
        Self::Spaces,
    ];

    /// Returns the delimiters that occur in `line`, in order of priority.
    pub fn find_candidates(line: &[u8]) -> impl Iterator<Item = Self> {
        Self::ALL
            .into_iter()
            .filter(|&delimiter| line.contains(&(delimiter as u8)))
    }

    /// Splits a single line, such as a title above the header. An unclosed quote extends to the end
    /// of the line.
    pub fn split_line(self, line: &[u8]) -> Row {
        let mut row = Row::default();
        if line.contains(&b'"') {
            let mut record = ByteRecord::new();
            let result = self.create_parser(line).read_byte_record(&mut record);
            result.expect("a flexible parser accepts any bytes in memory");
            row.set_cells(&record);
        } else {
            row.split_unquoted_line(line, self as u8);
        }
        self.merge_repeated_spaces(&mut row);
        row
    }

    pub(super) fn create_parser<R: Read>(self, text: R) -> csv::Reader<R> {
        csv::ReaderBuilder::new()
            .delimiter(self as u8)
            .has_headers(false)
            .flexible(true)
            .from_reader(text)
    }

    /// Removes the empty cells between consecutive spaces, if spaces are the delimiter.
    pub(super) fn merge_repeated_spaces(self, row: &mut Row) {
        if self == Self::Spaces && row.count_cells() > 1 && row.iter_cells().any(<[u8]>::is_empty) {
            let record: ByteRecord = row.iter_cells().filter(|cell| !cell.is_empty()).collect();
            row.set_cells(&record);
        }
    }
}
