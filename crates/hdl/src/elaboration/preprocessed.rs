//! The preprocessed text of a design as tokens, with their source locations and edits to them.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use super::diagnostics::Location;
use super::lexer::{Token, TokenKind, tokenize_text};

/// The output of `verilator -E`. Other modules refer to code by its index in `tokens`.
pub(super) struct Preprocessed<'a> {
    /// The code, without comments and `` `line `` directives. The line numbers are those of the
    /// source files.
    pub tokens: Vec<Token<'a>>,
    /// The comments and `` `line `` directives, by the index of the token that follows them.
    trivia: BTreeMap<usize, Vec<Token<'a>>>,
    /// The name of each source file, by the index of the first token that comes from it.
    file_names: BTreeMap<usize, String>,
    /// The files that were named on the command line.
    input_files: BTreeSet<String>,
}

/// Text to insert before a token, instead of it or after it, by the index of the token.
#[derive(Default)]
pub(super) struct Edits {
    pub prefixes: BTreeMap<usize, String>,
    pub replacements: BTreeMap<usize, String>,
    pub suffixes: BTreeMap<usize, String>,
}

/// A copy of the code in which a line number identifies a statement or a select (`[index]` or
/// `.member`). Verilator's source locations are ambiguous, since a macro or a header can put
/// several selects or statements at one line and column.
pub(super) struct AnalysisText {
    pub text: String,
    /// For each line, counted from 0, the index of the first token on or after it.
    pub first_tokens: Vec<usize>,
}

impl Edits {
    pub fn is_empty(&self) -> bool {
        self.prefixes.is_empty() && self.replacements.is_empty() && self.suffixes.is_empty()
    }

    pub fn add_prefix(&mut self, index: usize, text: &str) {
        self.prefixes.entry(index).or_default().push_str(text);
    }

    pub fn add_suffix(&mut self, index: usize, text: &str) {
        self.suffixes.entry(index).or_default().push_str(text);
    }
}

/// Parses the location of the line that follows `` `line NUMBER "FILE" LEVEL ``.
fn parse_line_directive(text: &str) -> Option<Location> {
    let (line, remaining) = text.strip_prefix("`line ")?.split_once(" \"")?;
    let (file, _) = remaining.rsplit_once('"')?;
    Some(Location {
        file: file.replace("\\\\", "\\"),
        line: line.parse().ok()?,
    })
}

impl<'a> Preprocessed<'a> {
    pub fn new(text: &'a str, input_files: BTreeSet<String>) -> Self {
        let mut tokens = Vec::new();
        let mut trivia: BTreeMap<usize, Vec<Token>> = BTreeMap::new();
        let mut file_names = BTreeMap::new();
        let mut line_offset = 0;
        for token in tokenize_text(text) {
            let directive = parse_line_directive(token.text);
            if directive.is_none() && token.kind != TokenKind::Comment {
                tokens.push(Token {
                    line: token.line.wrapping_add(line_offset),
                    ..token
                });
                continue;
            }
            trivia.entry(tokens.len()).or_default().push(token);
            if let Some(location) = directive {
                line_offset = location.line.wrapping_sub(token.line + 1);
                file_names.insert(tokens.len(), location.file);
            }
        }
        Self {
            tokens,
            trivia,
            file_names,
            input_files,
        }
    }

    /// Returns the names of all files that contributed to the text.
    pub fn get_file_names(&self) -> BTreeSet<String> {
        let directives = self.trivia.values().flatten();
        directives
            .filter_map(|token| Some(parse_line_directive(token.text)?.file))
            .collect()
    }

    pub fn get_location(&self, index: usize) -> Location {
        let file = self
            .file_names
            .range(..=index)
            .next_back()
            .map(|(_, name)| name.clone());
        let line = self.tokens.get(index).map_or(0, |token| token.line);
        Location {
            file: file.unwrap_or_default(),
            line,
        }
    }

    /// Returns the text of the token `index`, or an empty string past the end.
    pub fn get_text(&self, index: usize) -> &'a str {
        self.tokens.get(index).map_or("", |token| token.text)
    }

    /// Returns the indices of the tokens that are among `texts`, except in embedded C++ and in
    /// Verilator's configuration sections.
    pub fn find_tokens(&self, texts: &[&str]) -> Vec<usize> {
        let mut is_verilog = true;
        let mut indices = Vec::new();
        for (index, token) in self.tokens.iter().enumerate() {
            if token.text.starts_with("`systemc_") || token.text == "`verilator_config" {
                is_verilog = false;
            } else if token.text == "`verilog" {
                is_verilog = true;
            } else if is_verilog && texts.contains(&token.text) {
                indices.push(index);
            }
        }
        indices
    }

    /// Returns whether the expression in `range` assigns to a variable or draws a random number.
    pub fn has_side_effect(&self, range: Range<usize>) -> bool {
        self.tokens[range].iter().any(|token| {
            (token.is_assignment_operator() && token.text != "<=")
                || token.text.contains("random") && token.text.starts_with('$')
        })
    }

    /// Returns the code in `range` as a single line.
    pub fn join_tokens(&self, range: Range<usize>) -> String {
        let mut text = String::new();
        for token in &self.tokens[range] {
            text += if token.leading_space.is_empty() {
                ""
            } else {
                " "
            };
            text += token.text;
        }
        // An escaped identifier ends at white space.
        text + " "
    }

    /// Returns the tokens between the semicolons before and after the token `index`.
    pub fn get_statement(&self, index: usize) -> Range<usize> {
        let (before, after) = self.tokens.split_at(index.min(self.tokens.len()));
        let start = before
            .iter()
            .rposition(|token| token.text == ";")
            .map_or(0, |end| end + 1);
        let length = after
            .iter()
            .position(|token| token.text == ";")
            .unwrap_or(after.len());
        start..before.len() + length
    }

    /// Returns the index of the bracket that matches the one at `index`.
    pub fn find_matching_bracket(&self, mut index: usize) -> Option<usize> {
        let direction = self.tokens.get(index)?.get_depth_change();
        let mut depth = direction;
        while depth != 0 {
            index = index.checked_add_signed(direction as isize)?;
            depth += self.tokens.get(index)?.get_depth_change();
        }
        Some(index)
    }

    /// Yields the indices in `range` of the tokens that no bracket within `range` encloses.
    pub fn get_unnested_tokens(&self, range: Range<usize>) -> impl Iterator<Item = usize> {
        let mut depth = 0;
        range.filter(move |&index| {
            let is_unnested = depth == 0;
            depth += self.tokens[index].get_depth_change();
            is_unnested
        })
    }

    /// Appends the comments and directives that precede the token `index` to `text`.
    fn write_trivia(&self, index: usize, include_line_directives: bool, text: &mut String) {
        for token in self.trivia.get(&index).into_iter().flatten() {
            *text += token.leading_space;
            let directive = parse_line_directive(token.text);
            // The level 1 at the end of a `line directive means that a file is being entered.
            let is_input_file_start = token.text.ends_with(" 1")
                && directive
                    .as_ref()
                    .is_some_and(|next| self.input_files.contains(&next.file));
            // Verilator resets `default_nettype` for each input file. This text merges all input
            // files into one, so it needs an explicit reset.
            if is_input_file_start {
                *text += "`default_nettype wire\n";
            }
            if include_line_directives || directive.is_none() {
                *text += token.text;
            }
        }
    }

    /// Returns the text with `edits` applied. No edit contains a line break, so every source
    /// location is preserved.
    pub fn apply_edits(&self, edits: &Edits) -> String {
        let mut text = String::new();
        for (index, token) in self.tokens.iter().enumerate() {
            self.write_trivia(index, true, &mut text);
            text += token.leading_space;
            text += edits.prefixes.get(&index).map_or("", String::as_str);
            text += edits
                .replacements
                .get(&index)
                .map_or(token.text, String::as_str);
            text += edits.suffixes.get(&index).map_or("", String::as_str);
        }
        text + "\n"
    }

    /// Creates a copy of the code with a line break before each statement and each select.
    pub fn create_analysis_text(&self) -> AnalysisText {
        let mut text = String::new();
        let mut first_tokens = vec![0];
        let mut counted_length = 0;
        for (index, token) in self.tokens.iter().enumerate() {
            self.write_trivia(index, false, &mut text);
            text += token.leading_space;
            let is_after_statement = index > 0 && self.get_text(index - 1) == ";";
            if is_after_statement || ["[", "."].contains(&token.text) {
                text.push('\n');
            }
            first_tokens.extend(text[counted_length..].matches('\n').map(|_| index));
            counted_length = text.len();
            text += token.text;
        }
        AnalysisText {
            text: text + "\n",
            first_tokens,
        }
    }
}
