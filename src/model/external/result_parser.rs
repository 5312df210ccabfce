//! Parses the results that an external command prints, as its output arrives.

use dotcheck_core::delimited_text::format_excerpt;
use dotcheck_core::number::Format;

use crate::vector_file::parse_hex;

/// The length limit of an output line, which is far more than an encoding and white space need.
const MAX_LINE_BYTES: usize = 1024;

/// An incremental parser of one result per line. Each error is a sentence without a subject, such
/// as "ended at row 3", to which the caller prepends the command.
pub(super) struct ResultParser {
    format: Format,
    expected_count: usize,
    pub results: Vec<u64>,
    /// The part of the current line that has arrived.
    line: Vec<u8>,
    /// Whether the first line was `d`, which is both the column's name and a hexadecimal digit.
    has_header: bool,
}

impl ResultParser {
    pub fn new(format: Format, expected_count: usize) -> Self {
        Self {
            format,
            expected_count,
            results: Vec::new(),
            line: Vec::new(),
            has_header: false,
        }
    }

    /// Describes the row whose result is due next.
    pub fn describe_position(&self) -> String {
        if self.results.len() < self.expected_count {
            format!(
                "at row {} of {}",
                self.results.len() + 1,
                self.expected_count
            )
        } else {
            format!("after row {}, the last", self.expected_count)
        }
    }

    /// Parses the next `bytes` of the output.
    pub fn parse_bytes(&mut self, bytes: &[u8]) -> Result<(), String> {
        let is_line_end = |byte: &u8| matches!(byte, b'\n' | b'\r');
        for segment in bytes.split_inclusive(is_line_end) {
            self.line.extend(segment);
            if segment.last().is_some_and(is_line_end) || self.line.len() > MAX_LINE_BYTES {
                self.parse_line()?;
            }
        }
        Ok(())
    }

    /// Parses an unterminated last line, and checks that every row has a result.
    pub fn finish_output(&mut self) -> Result<(), String> {
        self.parse_line()?;
        if self.results.len() == self.expected_count {
            return Ok(());
        }
        let hint = if self.has_header && self.results.len() + 1 == self.expected_count {
            "; its first line `d` was read as a header, so print 0xd if that is a result"
        } else {
            ""
        };
        Err(format!(
            "ended {}: it printed too few rows{hint}",
            self.describe_position()
        ))
    }

    /// Parses the buffered line. Blank lines and one header `d` are skipped.
    fn parse_line(&mut self) -> Result<(), String> {
        let text = self.line.trim_ascii();
        if text == b"d" && self.results.is_empty() && !self.has_header {
            self.has_header = true;
        } else if !text.is_empty() {
            let bits = self.parse_result(text).map_err(|problem| {
                format!(
                    "printed `{}` {}: {problem}",
                    format_excerpt(text),
                    self.describe_position()
                )
            })?;
            self.results.push(bits);
        }
        self.line.clear();
        Ok(())
    }

    fn parse_result(&self, text: &[u8]) -> Result<u64, String> {
        if self.results.len() == self.expected_count {
            return Err("it printed too many rows".into());
        }
        match parse_hex(text).filter(|_| self.line.len() <= MAX_LINE_BYTES) {
            None => Err("the line is not one encoding in hex, such as 0x3c00".into()),
            Some(bits) if self.format.is_valid_encoding(bits) => Ok(bits),
            Some(_) => Err(format!("the value does not fit {}", self.format)),
        }
    }
}
