//! Evaluates the indices in `for` loops with constant bounds.

use super::syntax_tree::{Node, SyntaxTree};

/// The maximum width in bits of an expression that is evaluated.
const MAX_WIDTH: u32 = 64;

/// The value of a loop's variable in one iteration.
#[derive(Clone, Copy)]
pub(super) struct LoopVariable<'a> {
    pub name: &'a str,
    pub value: u64,
}

fn sign_extend(value: u64, width: u32) -> i64 {
    (value << (MAX_WIDTH - width)).cast_signed() >> (MAX_WIDTH - width)
}

/// Parses a constant such as `32'sh1f`.
fn parse_constant(text: &str) -> Option<u64> {
    let (_, based_digits) = text.split_once('\'')?;
    let digits = based_digits.trim_start_matches('s').strip_prefix('h')?;
    u64::from_str_radix(digits, 16).ok()
}

/// Returns the value of `node`, if it depends only on constants and `variables`.
pub(super) fn evaluate_constant(
    tree: &SyntaxTree,
    node: &Node,
    variables: &[LoopVariable],
) -> Option<u64> {
    let get_width = |node| tree.get_width(node).filter(|&width| width <= MAX_WIDTH);
    let get_operand = |index: usize| evaluate_constant(tree, node.children.get(index)?, variables);
    let get_signed_operand = |index: usize| {
        Some(sign_extend(
            get_operand(index)?,
            get_width(&node.children[index])?,
        ))
    };
    let get_shift_amount = || u32::try_from(get_operand(1)?).ok();
    let value = match node.kind.as_str() {
        "const" => return parse_constant(&node.name),
        "varref" => {
            variables
                .iter()
                .rfind(|variable| variable.name == node.name)?
                .value
        }
        "extend" => get_operand(0)?,
        "extends" => get_signed_operand(0)?.cast_unsigned(),
        "negate" => get_operand(0)?.wrapping_neg(),
        "add" => get_operand(0)?.wrapping_add(get_operand(1)?),
        "sub" => get_operand(0)?.wrapping_sub(get_operand(1)?),
        "mul" | "muls" => get_operand(0)?.wrapping_mul(get_operand(1)?),
        "and" => get_operand(0)? & get_operand(1)?,
        "shiftl" => get_operand(0)?.unbounded_shl(get_shift_amount()?),
        "shiftr" | "sel" => get_operand(0)?.unbounded_shr(get_shift_amount()?),
        "neq" => (get_operand(0)? != get_operand(1)?).into(),
        "lt" => (get_operand(0)? < get_operand(1)?).into(),
        "lte" => (get_operand(0)? <= get_operand(1)?).into(),
        "gt" => (get_operand(0)? > get_operand(1)?).into(),
        "gte" => (get_operand(0)? >= get_operand(1)?).into(),
        "lts" => (get_signed_operand(0)? < get_signed_operand(1)?).into(),
        "ltes" => (get_signed_operand(0)? <= get_signed_operand(1)?).into(),
        "gts" => (get_signed_operand(0)? > get_signed_operand(1)?).into(),
        "gtes" => (get_signed_operand(0)? >= get_signed_operand(1)?).into(),
        _ => return None,
    };
    Some(value & (u64::MAX >> (MAX_WIDTH - get_width(node)?)))
}

/// Returns the value of the loop variable in each iteration of a loop that follows the statement
/// `initializer`. Returns `None` unless the values are constant and there are at most `max_count`.
pub(super) fn get_iterations<'a>(
    tree: &SyntaxTree,
    initializer: &'a Node,
    loop_node: &Node,
    outer_variables: &[LoopVariable<'a>],
    max_count: usize,
) -> Option<Vec<LoopVariable<'a>>> {
    let target = initializer
        .children
        .get(1)
        .filter(|_| initializer.is_assignment())?;
    let name = target.name.as_str();
    // Versions of Verilator nest the condition differently, but it is always the first node that is
    // not part of the loop's structure.
    let is_loop_structure = |node: &Node| node.is_any_of(&["while", "loop", "looptest", "begin"]);
    let condition = loop_node
        .iter_subtree()
        .find(|node| !is_loop_structure(node))?;
    let mut steps = loop_node
        .iter_subtree()
        .filter(|node| node.is_assignment() && node.children[1].name == name);
    let step = steps
        .next()
        .filter(|_| target.kind == "varref" && steps.next().is_none())?;

    let mut iterations = Vec::new();
    let mut value = evaluate_constant(tree, &initializer.children[0], outer_variables)?;
    while iterations.len() <= max_count {
        let variable = LoopVariable { name, value };
        let variables = [outer_variables, &[variable]].concat();
        if evaluate_constant(tree, condition, &variables)? == 0 {
            return Some(iterations);
        }
        iterations.push(variable);
        value = evaluate_constant(tree, &step.children[0], &variables)?;
    }
    None
}
