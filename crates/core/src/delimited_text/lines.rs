//! Decodes a text stream, and splits it into numbered lines.

use std::io::{self, Read};
use std::ops::Range;

use encoding_rs_io::DecodeReaderBytes;

use super::error::LineError;

/// The number of bytes that are requested from the stream at a time.
const READ_SIZE: u64 = 1 << 16;

/// The line endings, longest first. Writing CRLF to a text-mode stream on Windows gives CR CR LF.
const LINE_ENDINGS: [&[u8]; 4] = [b"\r\r\n", b"\r\n", b"\n", b"\r"];

/// Returns the number of bytes before the first line ending, or the length of `text` if it has
/// none.
fn measure_first_line(text: &[u8]) -> usize {
    const BLOCK_BYTES: usize = 32;
    let is_line_ending = |byte: u8| (byte == b'\n') | (byte == b'\r');
    // The loop over a block has no early exit, so that the compiler vectorises it.
    let (blocks, _) = text.as_chunks::<BLOCK_BYTES>();
    let mut length = 0;
    for block in blocks {
        if block
            .iter()
            .fold(false, |is_found, &byte| is_found | is_line_ending(byte))
        {
            break;
        }
        length += BLOCK_BYTES;
    }
    length
        + text[length..]
            .iter()
            .take_while(|&&byte| !is_line_ending(byte))
            .count()
}

/// Streams the lines of a text, whose line endings may be mixed.
pub struct LineReader<R> {
    /// The decoder removes a byte-order mark, and converts the text to UTF-8 if that mark indicates
    /// UTF-16.
    text: DecodeReaderBytes<R, Vec<u8>>,
    is_at_end_of_text: bool,
    buffer: Vec<u8>,
    /// The current line within `buffer`, without its line ending.
    line: Range<usize>,
    next_line_start: usize,
    line_number: u64,
    max_line_bytes: usize,
}

impl<R: Read> LineReader<R> {
    /// Creates a reader that is positioned before the first line.
    pub fn new(stream: R, max_line_bytes: usize) -> Self {
        Self {
            text: DecodeReaderBytes::new(stream),
            is_at_end_of_text: false,
            buffer: Vec::new(),
            line: 0..0,
            next_line_start: 0,
            line_number: 0,
            max_line_bytes,
        }
    }

    /// Moves to the next line. Returns false at the end of the text.
    pub fn read_line(&mut self) -> Result<bool, LineError> {
        self.line_number += 1;
        let mut length = 0;
        loop {
            let unsearched = &self.buffer[self.next_line_start + length..];
            length += measure_first_line(unsearched);
            if length > self.max_line_bytes {
                let max_mebibytes = self.max_line_bytes >> 20;
                return Err(self.create_error(format!("the line is over {max_mebibytes} MiB long")));
            }
            let line_end = self.next_line_start + length;
            let remaining_text = &self.buffer[line_end..];
            // A line ending can be classified only once all of its bytes are in the buffer.
            if remaining_text.len() >= LINE_ENDINGS[0].len() || self.is_at_end_of_text {
                let line_ending = LINE_ENDINGS
                    .into_iter()
                    .find(|line_ending| remaining_text.starts_with(line_ending));
                self.line = self.next_line_start..line_end;
                self.next_line_start = line_end + line_ending.map_or(0, <[u8]>::len);
                return Ok(length > 0 || line_ending.is_some());
            }
            self.refill_buffer()
                .map_err(|error| self.create_error(error.to_string()))?;
        }
    }

    fn refill_buffer(&mut self) -> io::Result<()> {
        self.buffer.drain(..self.next_line_start);
        self.next_line_start = 0;
        self.line = 0..0;
        let byte_count = self
            .text
            .by_ref()
            .take(READ_SIZE)
            .read_to_end(&mut self.buffer)?;
        self.is_at_end_of_text = (byte_count as u64) < READ_SIZE;
        Ok(())
    }

    /// Returns the current line, without its line ending.
    pub fn get_line(&self) -> &[u8] {
        &self.buffer[self.line.clone()]
    }

    /// Returns the number of the current line, counted from 1.
    pub fn get_line_number(&self) -> u64 {
        self.line_number
    }

    /// Returns whether the current line has a line ending. Only the last line of a text can lack
    /// one.
    pub fn has_line_ending(&self) -> bool {
        self.next_line_start > self.line.end
    }

    pub(super) fn get_max_line_bytes(&self) -> usize {
        self.max_line_bytes
    }

    /// Creates an error about the current line.
    pub fn create_error(&self, message: String) -> LineError {
        LineError {
            line_number: self.line_number,
            message,
        }
    }
}
