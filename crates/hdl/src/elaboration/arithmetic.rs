//! Makes a division by zero, and zero to a negative power, evaluate to X.
//!
//! The division wrappers in `harness/verilated_hooks.h` are not called for an operation that
//! Verilator folds, such as `0 / a`, or that it turns into a look-up table.
//!
//! The product `a / b * c` becomes `a / b * c - (b == 0 ? X : 0)`. The new operand is signed, and
//! no wider than `b`, so the type of the expression is unchanged. The borrow of the subtraction
//! carries the X into the higher bits.

use std::collections::BTreeMap;
use std::ops::Range;

use super::findings::Findings;
use super::lexer::TokenKind;
use super::preprocessed::Preprocessed;
use super::syntax_tree::{Node, SyntaxTree};
use crate::build_notes::OmissionKind;

const UNARY_OPERATORS: [&str; 7] = ["+", "-", "~", "!", "&", "|", "^"];
/// The zero with which a divisor or a base is compared. SystemVerilog evaluates an operand at the
/// width of its context, so the 256 bits keep a divisor such as `1 << n` from overflowing to zero.
const WIDE_ZERO: &str = "256'sd0";

/// Adds a guard, which is the subtraction in the module comment, to each division, remainder and
/// power that may be X. Records the source location of each one that cannot be guarded, as an
/// omission in `findings`.
pub(super) fn guard_operators(code: &Preprocessed, tree: &SyntaxTree, findings: &mut Findings) {
    // Whether every declaration of each name has a constant value, as a parameter does.
    let mut is_constant_name = BTreeMap::new();
    for variable in tree
        .get_modules()
        .flat_map(Node::iter_subtree)
        .filter(|node| node.kind == "var")
    {
        let has_value = variable.children.iter().any(|child| child.kind == "const");
        *is_constant_name
            .entry(variable.name.as_str())
            .or_insert(true) &= has_value;
    }
    let is_constant = |operand: &Range<usize>| {
        code.tokens[operand.clone()].iter().all(|token| {
            token.kind != TokenKind::Identifier
                || token.text.starts_with('$')
                || is_constant_name.get(token.text) == Some(&true)
        })
    };
    for operator_index in code.find_tokens(&["/", "%", "**"]) {
        if guard_operator(code, operator_index, is_constant, findings).is_none() {
            findings.add_omission(
                OmissionKind::UnknownValue,
                code.get_location(operator_index),
            );
        }
    }
}

/// Guards the operation at `operator_index`. Returns `None` if it may be X and cannot be guarded.
fn guard_operator(
    code: &Preprocessed,
    operator_index: usize,
    is_constant: impl Fn(&Range<usize>) -> bool,
    findings: &mut Findings,
) -> Option<()> {
    let is_power = code.get_text(operator_index) == "**";
    let higher_precedence_operators: &[&str] = if is_power { &[] } else { &["**"] };
    let right_operand =
        operator_index + 1..find_chain_end(code, operator_index + 1, higher_precedence_operators)?;
    if is_power && is_always_known_power(code, operator_index, &right_operand) {
        return Some(());
    }
    // The operand that makes the result X if it is zero: the base of a power, or the divisor.
    let zero_operand = if is_power {
        find_base_start(code, operator_index)?..operator_index
    } else {
        right_operand.clone()
    };
    let zero_text = code.join_tokens(zero_operand.clone());
    let mut unknown_condition = format!("({zero_text}) == {WIDE_ZERO}");
    if is_power {
        unknown_condition += &format!(" && ({}) < 1'sb0", code.join_tokens(right_operand.clone()));
    }
    if is_constant(&zero_operand) && is_constant(&right_operand) {
        return Some(());
    }
    // The guard evaluates the operands again, which would repeat their side effects.
    if code.has_side_effect(zero_operand.start..right_operand.end) {
        return None;
    }
    let product_end = find_chain_end(code, right_operand.start, &["*", "/", "%", "**"])?;
    let unknown = format!("$signed({{$bits({zero_text}){{1'bx}}}})");
    findings.edits.add_suffix(
        product_end - 1,
        &format!(" - ({unknown_condition} ? {unknown} : 1'sb0) "),
    );
    Some(())
}

/// Returns whether the base is a nonzero literal, or the exponent a literal that is not negative.
fn is_always_known_power(
    code: &Preprocessed,
    operator_index: usize,
    exponent: &Range<usize>,
) -> bool {
    let get_literal = |index: usize| {
        code.tokens
            .get(index)
            .filter(|token| token.kind == TokenKind::Number)
            .map(|token| token.text)
    };
    let is_nonzero_digit = |digit: char| digit.is_ascii_hexdigit() && digit != '0';
    let is_unsigned_or_decimal = |text: &str| exponent.len() == 1 && !text.contains(['s', 'S']);
    get_literal(operator_index.wrapping_sub(1)).is_some_and(|base| base.ends_with(is_nonzero_digit))
        || get_literal(exponent.start).is_some_and(is_unsigned_or_decimal)
}

/// Returns the index of the token after a chain of operands that starts at `start` and is joined by
/// `operators`.
fn find_chain_end(code: &Preprocessed, start: usize, operators: &[&str]) -> Option<usize> {
    let mut end = find_operand_end(code, start)?;
    while operators.contains(&code.get_text(end)) {
        end = find_operand_end(code, end + 1)?;
    }
    Some(end)
}

/// Returns the index of the token after the operand that starts at `index`. An operand is a primary
/// expression with its unary operators, bit and part selects, and call arguments.
fn find_operand_end(code: &Preprocessed, mut index: usize) -> Option<usize> {
    while UNARY_OPERATORS.contains(&code.get_text(index)) {
        index += 1;
    }
    if is_name_or_number(code, index) {
        index += 1;
    } else if !["(", "{"].contains(&code.get_text(index)) {
        return None;
    }
    loop {
        match code.get_text(index) {
            "(" | "[" | "{" => index = code.find_matching_bracket(index)? + 1,
            "." | "::" => index += 2,
            "++" | "--" | "#" | "with" => return None,
            // A cast, or the digits of a literal whose size is followed by white space.
            text if text.starts_with('\'') => index += 1,
            _ => return Some(index).filter(|&end| end < code.tokens.len()),
        }
    }
}

fn is_name_or_number(code: &Preprocessed, index: usize) -> bool {
    let token = code.tokens.get(index);
    token.is_some_and(|token| matches!(token.kind, TokenKind::Identifier | TokenKind::Number))
}

/// Returns the index of the first token of the primary before the `**` at `operator_index`, or
/// `None` if the base may consist of more than that primary and a unary `+` or `-`.
fn find_base_start(code: &Preprocessed, operator_index: usize) -> Option<usize> {
    let mut start = operator_index;
    loop {
        start = start.checked_sub(1)?;
        if code.tokens[start].get_depth_change() < 0 {
            start = code.find_matching_bracket(start)?;
        }
        let previous = start.checked_sub(1)?;
        let is_call = code.get_text(start) == "("
            && is_name_or_number(code, previous)
            && code.get_text(previous) != "return";
        if [".", "::", "'"].contains(&code.get_text(previous)) {
            start = previous;
        } else if code.get_text(start) != "[" && !is_call {
            break;
        }
    }
    let is_after_operand = |index: usize| {
        is_name_or_number(code, index - 1) || code.tokens[index - 1].get_depth_change() < 0
    };
    let is_complete_base = match code.get_text(start - 1) {
        "~" | "!" | "**" => false,
        "&" | "|" | "^" => start >= 2 && is_after_operand(start - 1),
        _ => true,
    };
    is_complete_base.then_some(start)
}
