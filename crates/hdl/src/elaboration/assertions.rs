//! Makes a failed assertion stop the simulation whatever its action block does. Verilator stops
//! only if there is no action block, or if the block itself calls `$error`, `$fatal` or `$stop`.

use super::diagnostics::Diagnostic;
use super::preprocessed::{Edits, Preprocessed};
use crate::rules::ASSERTION_RULE;

const JUMP_KEYWORDS: [&str; 4] = ["return", "break", "continue", "disable"];
const STOP_STATEMENT: &str =
    " $error(\"an assertion failed; if it is only a warning, waive ASSERTACTION\");";

/// Appends `$error` to the failure action of each assertion for which `is_waived` is false.
pub(super) fn add_stop_statements(
    code: &Preprocessed,
    is_waived: impl Fn(&Diagnostic) -> bool,
    edits: &mut Edits,
) {
    // An assertion that is nested in an action block can end at the same token as the outer one.
    // The reverse order inserts the `end` of the inner assertion first.
    for keyword_index in code.find_tokens(&["assert", "assume"]).into_iter().rev() {
        let Some(action_start) = find_action_block(code, keyword_index) else {
            continue;
        };
        let Some(end) = find_action_block_end(code, action_start) else {
            continue;
        };
        let has_label = keyword_index >= 2 && code.get_text(keyword_index - 1) == ":";
        let text = code.join_tokens(
            if has_label {
                keyword_index - 2
            } else {
                keyword_index
            }..end,
        );
        if is_waived(&Diagnostic::new(
            ASSERTION_RULE,
            vec![code.get_location(keyword_index)],
            &text,
        )) {
            continue;
        }
        let pass_statement_end = find_pass_statement_end(code, action_start).unwrap_or(end);
        if pass_statement_end < end {
            if !["$error", "$fatal"].contains(&code.get_text(pass_statement_end + 1)) {
                // The `$error` follows the action block, so that the block prints its message
                // first. If the block could jump past the `$error`, the `$error` precedes the block
                // instead.
                let has_jump = (pass_statement_end..end)
                    .any(|index| JUMP_KEYWORDS.contains(&code.get_text(index)));
                edits.add_suffix(pass_statement_end, " begin ");
                edits.add_suffix(
                    if has_jump {
                        pass_statement_end
                    } else {
                        end - 1
                    },
                    STOP_STATEMENT,
                );
                edits.add_suffix(end - 1, " end ");
            }
        } else if code.get_text(action_start) != ";" {
            edits.add_suffix(action_start - 1, " begin ");
            edits.add_suffix(end - 1, &format!(" end else{STOP_STATEMENT} "));
        }
    }
}

/// Returns the index of the token after the condition of the assertion at `keyword_index`.
fn find_action_block(code: &Preprocessed, keyword_index: usize) -> Option<usize> {
    let condition = match code.get_text(keyword_index + 1) {
        "property" | "final" => keyword_index + 2,
        "#" => keyword_index + 3,
        _ => keyword_index + 1,
    };
    skip_parentheses(code, condition)
}

/// Returns the index of the token after the parentheses that open at `index`, if any do.
fn skip_parentheses(code: &Preprocessed, index: usize) -> Option<usize> {
    if code.get_text(index) != "(" {
        return None;
    }
    Some(code.find_matching_bracket(index)? + 1)
}

/// Returns the index of the token after the statement that runs if the assertion passes.
fn find_pass_statement_end(code: &Preprocessed, action_start: usize) -> Option<usize> {
    if code.get_text(action_start) == "else" {
        Some(action_start)
    } else {
        find_statement_end(code, action_start)
    }
}

fn find_action_block_end(code: &Preprocessed, action_start: usize) -> Option<usize> {
    // An `else` after `assert (condition);` belongs to an enclosing `if`.
    if code.get_text(action_start) == ";" {
        return Some(action_start + 1);
    }
    skip_else_branch(code, find_pass_statement_end(code, action_start)?)
}

fn skip_else_branch(code: &Preprocessed, index: usize) -> Option<usize> {
    if code.get_text(index) == "else" {
        find_statement_end(code, index + 1)
    } else {
        Some(index)
    }
}

/// Returns the index of the token after the procedural statement that begins at `start`.
fn find_statement_end(code: &Preprocessed, start: usize) -> Option<usize> {
    let find_body_end = || find_statement_end(code, skip_parentheses(code, start + 1)?);
    match code.get_text(start) {
        "begin" => find_block_end(code, start, &["begin"], &["end"]),
        "fork" => find_block_end(code, start, &["fork"], &["join", "join_any", "join_none"]),
        "case" | "casex" | "casez" | "randcase" => find_block_end(
            code,
            start,
            &["case", "casex", "casez", "randcase"],
            &["endcase"],
        ),
        "if" => skip_else_branch(code, find_body_end()?),
        "for" | "foreach" | "while" | "repeat" => find_body_end(),
        "unique" | "unique0" | "priority" | "forever" => find_statement_end(code, start + 1),
        "do" => find_statement_end(code, find_statement_end(code, start + 1)?),
        "assert" | "assume" => find_action_block_end(code, find_action_block(code, start)?),
        "@" | "#" => {
            find_statement_end(code, skip_parentheses(code, start + 1).unwrap_or(start + 2))
        }
        _ if code.get_text(start + 1) == ":" && code.get_text(start) != ";" => {
            find_statement_end(code, start + 2)
        }
        _ => Some(code.get_statement(start).end + 1).filter(|&end| end <= code.tokens.len()),
    }
}

/// Returns the index of the token after the block at `start`, including any end label.
fn find_block_end(
    code: &Preprocessed,
    start: usize,
    opening_keywords: &[&str],
    closing_keywords: &[&str],
) -> Option<usize> {
    let mut depth = 0;
    let last = (start..code.tokens.len()).find(|&index| {
        depth += i32::from(opening_keywords.contains(&code.get_text(index)));
        depth -= i32::from(closing_keywords.contains(&code.get_text(index)));
        depth == 0
    })?;
    Some(if code.get_text(last + 1) == ":" {
        last + 3
    } else {
        last + 1
    })
}
