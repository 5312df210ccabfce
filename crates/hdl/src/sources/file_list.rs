//! Implements Verilator's syntax of a file list (`-f`, `-F`): comments, quotes and variables.

use dotcheck_core::error::{Result, bail};

/// A function that returns the value of an environment variable, or `None` if it is not set.
pub(super) type VariableLookup<'a> = &'a dyn Fn(&str) -> Option<String>;

/// Splits the text of a file list into arguments.
pub(super) fn split_arguments(text: &str) -> Result<Vec<String>> {
    let text = remove_comments(text.trim_start_matches('\u{feff}'))?;
    let mut arguments = Vec::new();
    let mut argument = String::new();
    let mut closing_quote = None;
    let mut characters = text.chars().peekable();
    while let Some(character) = characters.next() {
        match (character, closing_quote) {
            _ if closing_quote == Some(character) => closing_quote = None,
            ('\\', None | Some('"')) => argument.extend(characters.next()),
            ('"', None) => closing_quote = Some('"'),
            // An apostrophe starts a quotation only before `"`. Any other belongs to a literal, as
            // in `8'hff`.
            ('\'', None) if characters.peek() == Some(&'"') => closing_quote = Some('\''),
            (_, None) if character.is_ascii_whitespace() => {
                arguments.push(std::mem::take(&mut argument));
            }
            _ => argument.push(character),
        }
    }
    if let Some(quote) = closing_quote {
        bail!("the quotation mark {quote} is not closed");
    }
    arguments.push(argument);
    arguments.retain(|argument| !argument.is_empty());
    Ok(arguments)
}

/// Removes the comments of a file list.
///
/// `//` starts a comment only after white space, so that `dir//file` is a path. `#` starts one
/// only at the start of a line.
fn remove_comments(text: &str) -> Result<String> {
    let mut output = String::new();
    let mut remaining = text;
    while let Some(character) = remaining.chars().next() {
        let is_after_space = output.is_empty()
            || output.ends_with(|character: char| character.is_ascii_whitespace());
        let is_at_line_start = || {
            output
                .bytes()
                .rev()
                .take_while(|&byte| byte != b'\n')
                .all(|byte| byte <= b' ')
        };
        if (remaining.starts_with("//") && is_after_space)
            || (character == '#' && is_at_line_start())
        {
            remaining =
                remaining.trim_start_matches(|character| character != '\n' && character != '\r');
        } else if let Some(comment) = remaining.strip_prefix("/*") {
            let Some((_, after_comment)) = comment.split_once("*/") else {
                bail!("a /* comment is not closed");
            };
            remaining = after_comment;
        } else {
            output.push(character);
            remaining = &remaining[character.len_utf8()..];
        }
    }
    Ok(output)
}

/// Replaces `$NAME`, `${NAME}` and `$(NAME)` in a path. A bare `$NAME` that is not set is left
/// unchanged, since a file name may contain a dollar sign.
pub(super) fn expand_variables(path: &str, get_variable: VariableLookup) -> Result<String> {
    let mut expanded = String::new();
    let mut remaining = path;
    while let Some((before, reference)) = remaining.split_once('$') {
        expanded += before;
        if reference.starts_with(['{', '(']) {
            let closing_bracket = if reference.starts_with('{') { '}' } else { ')' };
            let Some((name, after)) = reference[1..].split_once(closing_bracket) else {
                bail!("`{path}` lacks a closing `{closing_bracket}`");
            };
            let Some(value) = get_variable(name) else {
                bail!("`{path}` names the environment variable {name}, which is not set");
            };
            expanded += &value;
            remaining = after;
        } else {
            remaining = reference.trim_start_matches(|character: char| {
                character.is_ascii_alphanumeric() || character == '_'
            });
            let name = &reference[..reference.len() - remaining.len()];
            expanded += &get_variable(name).unwrap_or_else(|| format!("${name}"));
        }
    }
    Ok(expanded + remaining)
}
