//! Splits SystemVerilog into tokens. It accepts any text, since Verilator reports syntax errors.

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum TokenKind {
    /// A name, a keyword or a system function.
    Identifier,
    Number,
    String,
    Comment,
    /// A compiler directive or a macro. A `` `line `` directive includes its arguments.
    Directive,
    Punctuation,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Token<'a> {
    pub kind: TokenKind,
    /// The white space before the token.
    pub leading_space: &'a str,
    pub text: &'a str,
    /// The line number, counted from 1.
    pub line: u32,
}

/// The operators of several characters. Each comes before its prefixes, because the first match is
/// taken.
const OPERATORS: [&str; 30] = [
    "<<<=", ">>>=", "<<=", ">>=", "===", "!==", "==?", "!=?", "|=>", "==", "!=", "<=", ">=", "+=",
    "-=", "*=", "/=", "%=", "&=", "|=", "^=", "++", "--", "+:", "-:", "::", ".*", "<<", ">>", "**",
];

impl Token<'_> {
    /// Returns whether this is a literal with a high-impedance digit.
    pub fn is_z_literal(&self) -> bool {
        self.kind == TokenKind::Number && self.text.contains(['z', 'Z', '?'])
    }

    pub fn is_assignment_operator(&self) -> bool {
        let is_comparison = ["==", "!=", "===", "!==", ">="].contains(&self.text);
        let is_increment_or_decrement = ["++", "--"].contains(&self.text);
        self.kind == TokenKind::Punctuation
            && (is_increment_or_decrement || (self.text.ends_with('=') && !is_comparison))
    }

    /// Returns 1 for an opening bracket of any kind, -1 for a closing one, and otherwise 0.
    pub fn get_depth_change(&self) -> i32 {
        match self.text {
            "(" | "[" | "{" => 1,
            ")" | "]" | "}" => -1,
            _ => 0,
        }
    }
}

pub(super) fn tokenize_text(text: &str) -> Vec<Token<'_>> {
    let count_newlines = |text: &str| text.bytes().filter(|&byte| byte == b'\n').count() as u32;
    let mut tokens = Vec::new();
    let mut remaining = text;
    let mut line = 1;
    loop {
        let space_length = remaining.len() - remaining.trim_ascii_start().len();
        let (leading_space, after_space) = remaining.split_at(space_length);
        if after_space.is_empty() {
            return tokens;
        }
        let (kind, length) = measure_token(after_space);
        let (text, after_token) = after_space.split_at(length);
        line += count_newlines(leading_space);
        tokens.push(Token {
            kind,
            leading_space,
            text,
            line,
        });
        line += count_newlines(text);
        remaining = after_token;
    }
}

/// Returns the offset of the first character, at or after `start`, for which `predicate` is false.
fn find_run_end(text: &str, start: usize, predicate: impl Fn(char) -> bool) -> usize {
    text.len() - text[start..].trim_start_matches(predicate).len()
}

fn is_word_character(character: char) -> bool {
    character.is_ascii_alphanumeric() || character == '_' || character == '$'
}

/// Returns the kind and the length in bytes of the token with which `text` starts.
fn measure_token(text: &str) -> (TokenKind, usize) {
    let find_line_end = || find_run_end(text, 0, |character| character != '\n');
    match text.as_bytes() {
        [b'/', b'/', ..] => (TokenKind::Comment, find_line_end()),
        [b'/', b'*', ..] => (
            TokenKind::Comment,
            text[2..].find("*/").map_or(text.len(), |offset| offset + 4),
        ),
        [b'"', ..] => (TokenKind::String, measure_string(text)),
        [b'`', ..] if text.starts_with("`line ") => (TokenKind::Directive, find_line_end()),
        // In a macro's text, `" is a quotation mark that starts no string.
        [b'`', b'"', ..] => (TokenKind::Directive, 2),
        [b'`', ..] => (
            TokenKind::Directive,
            find_run_end(text, 1, is_word_character),
        ),
        [b'\\', ..] => (
            TokenKind::Identifier,
            find_run_end(text, 1, |character| !character.is_ascii_whitespace()),
        ),
        [b'0'..=b'9', ..] => {
            let size_length = find_run_end(text, 0, |character| {
                is_word_character(character) || character == '.'
            });
            (
                TokenKind::Number,
                size_length + measure_based_digits(&text[size_length..]),
            )
        }
        [b'\'', b'0' | b'1' | b'x' | b'X' | b'z' | b'Z', ..] => (TokenKind::Number, 2),
        _ if measure_based_digits(text) > 0 => (TokenKind::Number, measure_based_digits(text)),
        _ if text.starts_with(is_word_character) => (
            TokenKind::Identifier,
            find_run_end(text, 0, is_word_character),
        ),
        _ => {
            let operator = OPERATORS
                .iter()
                .find(|operator| text.starts_with(**operator));
            let length = operator.map_or(text.ceil_char_boundary(1), |operator| operator.len());
            (TokenKind::Punctuation, length)
        }
    }
}

/// Returns the length of the base and digits with which `text` starts, such as `'hff` or `'sb 10?`,
/// or 0 if there are none.
fn measure_based_digits(text: &str) -> usize {
    let Some(after_apostrophe) = text.strip_prefix('\'') else {
        return 0;
    };
    let base = after_apostrophe
        .strip_prefix(['s', 'S'])
        .unwrap_or(after_apostrophe);
    let Some(digits) = base.strip_prefix(|letter| "bodhBODH".contains(letter)) else {
        return 0;
    };
    let digits_start = text.len() - digits.trim_start_matches([' ', '\t']).len();
    find_run_end(text, digits_start, |digit| {
        digit.is_ascii_hexdigit() || "xXzZ?_".contains(digit)
    })
}

/// Returns the length of the string literal at the start of `text`. A newline also ends it.
fn measure_string(text: &str) -> usize {
    let mut characters = text.char_indices().skip(1);
    while let Some((offset, character)) = characters.next() {
        match character {
            '\\' => _ = characters.next(),
            '"' => return offset + 1,
            '\n' => return offset,
            _ => {}
        }
    }
    text.len()
}
