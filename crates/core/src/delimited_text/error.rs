//! Defines the error for a line of text, and quotes text in error messages.

/// The maximum number of characters of a cell or a line that a message quotes.
const MAX_EXCERPT_CHARS: usize = 40;

/// The reason why a line cannot be read. The caller adds the name of the file.
#[derive(Debug)]
pub struct LineError {
    /// The number of the line, counted from 1.
    pub line_number: u64,
    /// A description of the problem, without the line number.
    pub message: String,
}

/// Formats the start of `text` for a message, with invisible characters escaped.
pub fn format_excerpt(text: &[u8]) -> String {
    // A UTF-8 character has at most four bytes. One more byte shows whether the text continues.
    let prefix = &text[..text.len().min(4 * MAX_EXCERPT_CHARS + 1)];
    let decoded = String::from_utf8_lossy(prefix);
    let mut characters = decoded.chars();
    let mut excerpt = String::new();
    for character in characters.by_ref().take(MAX_EXCERPT_CHARS) {
        match character {
            '"' | '\'' | '\\' => excerpt.push(character),
            _ => excerpt.extend(character.escape_debug()),
        }
    }
    if characters.next().is_some() {
        excerpt.push_str("...");
    }
    excerpt
}
