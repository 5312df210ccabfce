//! Escapes user-supplied text, so that it is not interpreted as a formula or a control sequence.

/// A spreadsheet evaluates a cell that starts with one of these, even after white space.
const FORMULA_PREFIXES: [char; 4] = ['=', '+', '-', '@'];

/// Returns `cell` in a form that a spreadsheet displays as text instead of evaluating it.
pub(super) fn quote_formula(cell: &str) -> String {
    if cell.trim_start().starts_with(FORMULA_PREFIXES) || cell.starts_with(['\t', '\r']) {
        format!("'{cell}")
    } else {
        cell.into()
    }
}

/// Replaces with U+FFFD each character that XML 1.0 forbids or that a terminal would interpret,
/// except for line feeds and tabs.
pub(super) fn replace_control_characters(text: &str) -> String {
    let is_replaced = |character: char| match character {
        '\n' | '\t' => false,
        '\u{fffe}' | '\u{ffff}' => true,
        _ => character.is_control(),
    };
    text.replace(is_replaced, "\u{fffd}")
}
