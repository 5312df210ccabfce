//! Gives a run-time index that is out of range the meaning that IEEE 1800 gives it: a read is X,
//! and a write has no effect. Verilator drops the high bits of an index, so such an index would
//! wrap around.
//!
//! The read `table[i]` becomes `(IN_RANGE ? table[i] : X)`, and the write `table[i] <= x;` becomes
//! `begin if (IN_RANGE) table[i] <= x; end`. The bounds come from `$low` and `$size`, so the same
//! edited text is valid for every parameterization. The test `IN_RANGE` is called a guard, and
//! Verilator folds the guards that are constant after unrolling.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use super::findings::Findings;
use super::lexer::TokenKind;
use super::preprocessed::Preprocessed;
use super::syntax_tree::{Node, SyntaxTree};
use crate::build_notes::OmissionKind;

/// How an expression is used. If the same text is used in several ways, the variant that is
/// declared last in this enum applies.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Access {
    Read,
    Write,
    /// A use around which no range check can be inserted.
    Unguarded,
}

/// A name with its selects, such as `stage[i].lanes[j]`, of which some index is not constant.
struct SelectChain<'a> {
    tokens: Range<usize>,
    /// The name of the variable. Any brackets before it select generate blocks or instances.
    variable_name: &'a str,
    access: Access,
}

/// Adds a range check to each select with a run-time index, or else an omission.
pub(super) fn guard_selects(code: &Preprocessed, tree: &SyntaxTree, findings: &mut Findings) {
    let subroutines = tree
        .get_modules()
        .flat_map(Node::iter_subtree)
        .filter(|node| node.is_any_of(&["func", "task"]));
    let has_output = |subroutine: &&Node| {
        let mut arguments = subroutine
            .children
            .iter()
            .filter(|child| child.name != subroutine.name);
        arguments.any(|argument| ["output", "inout", "ref"].contains(&argument.direction.as_str()))
    };
    let mut finder = ChainFinder {
        code,
        tree,
        writing_subroutines: subroutines
            .filter(has_output)
            .map(|node| node.name.as_str())
            .collect(),
        chains: BTreeMap::new(),
    };
    tree.get_modules()
        .for_each(|module| finder.visit_node(module, Access::Read));
    for chain in finder.chains.values() {
        if guard_chain(code, chain, findings).is_none() {
            findings.add_omission(
                OmissionKind::UnknownValue,
                code.get_location(chain.tokens.start),
            );
        }
    }
}

/// Traverses the tree, and collects the select chains that have a run-time index.
struct ChainFinder<'a, 'finder> {
    code: &'finder Preprocessed<'finder>,
    tree: &'finder SyntaxTree<'a>,
    /// The tasks and functions that may write to an argument.
    writing_subroutines: BTreeSet<&'a str>,
    /// The chains, by the index of their first token.
    chains: BTreeMap<usize, SelectChain<'a>>,
}

impl<'a> ChainFinder<'a, '_> {
    fn visit_node(&mut self, node: &'a Node, access: Access) {
        if node.is_select() {
            return self.visit_chain(node, access);
        }
        let is_writing_call = node.is_any_of(&["funcref", "taskref"])
            && self.writing_subroutines.contains(&*node.name);
        for (index, child) in node.children.iter().enumerate() {
            let child_access = if node.is_assignment() && index == 1 {
                Access::Write
            } else if is_writing_call || node.kind == "senitem" {
                Access::Unguarded
            } else if node.is_any_of(&["arg", "concat"]) {
                access
            } else {
                Access::Read
            };
            self.visit_node(child, child_access);
        }
    }

    fn visit_chain(&mut self, outermost: &'a Node, access: Access) {
        let root = outermost.get_select_root();
        self.visit_node(root, Access::Read);
        let mut select = outermost;
        let mut tokens = None;
        while select.is_select() {
            for index in &select.children[1..] {
                self.visit_node(index, Access::Read);
            }
            if select
                .children
                .get(1)
                .is_some_and(|index| index.kind != "const")
            {
                tokens = tokens.or_else(|| find_chain_tokens(self.code, select.token_index));
            }
            select = &select.children[0];
        }
        let Some(tokens) = tokens else { return };
        let is_static_array = !root.is_any_of(&["assocsel", "cmethodhard", "membersel", "funcref"]);
        // A guarded read must evaluate to X, which is possible only for a packed value.
        let is_guardable_type = access != Access::Read || self.tree.is_packed(outermost);
        let access = if is_static_array && is_guardable_type {
            access
        } else {
            Access::Unguarded
        };
        let variable_name = if root.is_variable_reference() {
            root.name.as_str()
        } else {
            ""
        };
        let chain = self.chains.entry(tokens.start).or_insert(SelectChain {
            tokens,
            variable_name,
            access,
        });
        chain.access = chain.access.max(access);
    }
}

/// Returns the tokens of the chain that has a `[` or a `.` at `index`.
fn find_chain_tokens(code: &Preprocessed, index: usize) -> Option<Range<usize>> {
    if !["[", "."].contains(&code.get_text(index)) {
        return None;
    }
    let mut start = index;
    loop {
        start = start.checked_sub(1)?;
        match code.get_text(start) {
            "]" => start = code.find_matching_bracket(start)?,
            "}" | ")" => {
                start = code.find_matching_bracket(start)?;
                break;
            }
            _ if [".", "::"].contains(&code.get_text(start.checked_sub(1)?)) => start -= 1,
            _ => break,
        }
    }
    let mut end = index;
    loop {
        match code.get_text(end) {
            "[" if !is_repetition(code, end) => end = code.find_matching_bracket(end)? + 1,
            "." => end += 2,
            _ => return Some(start..end),
        }
    }
}

/// Returns whether the bracket at `index` starts `[*`, `[=`, `[->` or `[+]` in a sequence.
fn is_repetition(code: &Preprocessed, index: usize) -> bool {
    let next_tokens = [index + 1, index + 2].map(|index| code.get_text(index));
    matches!(next_tokens, ["*" | "=", _] | ["-", ">"] | ["+", "]"])
}

/// Adds a range check to `chain`. Returns `None` if it cannot be guarded.
fn guard_chain(code: &Preprocessed, chain: &SelectChain, findings: &mut Findings) -> Option<()> {
    let Range { start, end } = chain.tokens;
    // The guard evaluates each index again.
    let has_side_effect = end > code.tokens.len() || code.has_side_effect(start..end);
    let is_call = code.get_text(start) == "(" || code.get_text(end) == "(";
    if chain.access == Access::Unguarded || has_side_effect || is_call {
        return None;
    }
    let unnested: Vec<usize> = code.get_unnested_tokens(start..end).collect();
    let is_variable_name = |&index: &usize| {
        let token = code.tokens[index];
        token.kind == TokenKind::Identifier
            && token.text.trim_start_matches('\\') == chain.variable_name
    };
    let variable_position = unnested.iter().position(is_variable_name).unwrap_or(0);
    let mut range_checks = vec!["1'b1".to_string()];
    let mut part_select = None;
    for &bracket in unnested[variable_position..]
        .iter()
        .filter(|&&index| code.get_text(index) == "[")
    {
        match parse_select(code, start, bracket)? {
            Select::Element { is_in_range } => range_checks.push(is_in_range),
            Select::IndexedPart(part) => part_select = Some(part),
            Select::ConstantPart => {}
        }
    }
    if chain.access == Access::Write {
        range_checks.extend(part_select.map(|part| part.is_lowest_in_range));
        return guard_write(code, start..end, &range_checks.join(" && "), findings);
    }

    guard_read(
        code,
        start..end,
        &range_checks.join(" && "),
        part_select,
        findings,
    );
    Some(())
}

/// Makes the expression in `tokens` evaluate to X unless `is_in_range` holds.
fn guard_read(
    code: &Preprocessed,
    tokens: Range<usize>,
    is_in_range: &str,
    part_select: Option<IndexedPart>,
    findings: &mut Findings,
) {
    let Range { start, end } = tokens;
    let bit_count = format!("$bits({})", code.join_tokens(start..end));
    let unknown = format!("{{{bit_count}{{1'bx}}}}");
    findings
        .edits
        .add_prefix(start, &format!("({is_in_range} ? "));
    if let Some(IndexedPart {
        is_lowest_in_range,
        remaining_count,
        width,
    }) = part_select
    {
        // Only the bits beyond the end of the array are X.
        let known_bit_count =
            format!("({is_lowest_in_range} ? {remaining_count} * ({bit_count} / {width}) : 0)");
        findings.edits.add_prefix(start, "{");
        findings
            .edits
            .add_suffix(end - 1, &format!(" ^ ({unknown} << {known_bit_count})}}"));
    }
    // The X is signed, so that the conditional expression has the signedness of the value that is
    // read.
    findings
        .edits
        .add_suffix(end - 1, &format!(" : $signed({unknown}))"));
}

/// Makes an assignment conditional on `is_in_range`. Returns `None` unless `target` is the entire
/// target of a procedural statement.
fn guard_write(
    code: &Preprocessed,
    target: Range<usize>,
    is_in_range: &str,
    findings: &mut Findings,
) -> Option<()> {
    let statement_end = code.get_statement(target.start).end;
    let is_statement = code.tokens.get(target.end)?.is_assignment_operator()
        && !["assign", "force", ",", "("].contains(&code.get_text(target.start - 1))
        && code
            .get_unnested_tokens(target.start..statement_end)
            .all(|index| code.get_text(index) != ")");
    is_statement.then(|| {
        findings
            .edits
            .add_prefix(target.start, &format!("begin if ({is_in_range}) "));
        findings.edits.add_suffix(statement_end, " end ");
    })
}

/// The meaning of one pair of brackets. The fields are SystemVerilog expressions.
enum Select {
    Element { is_in_range: String },
    IndexedPart(IndexedPart),
    ConstantPart,
}

/// An indexed part-select: `[base +: width]` or `[base -: width]`.
struct IndexedPart {
    /// The condition that the least significant element of the part exists.
    is_lowest_in_range: String,
    /// The number of the array's elements from that element upwards.
    remaining_count: String,
    width: String,
}

fn parse_select(code: &Preprocessed, chain_start: usize, bracket: usize) -> Option<Select> {
    let contents = bracket + 1..code.find_matching_bracket(bracket)?;
    let array = code.join_tokens(chain_start..bracket);
    let size = format!("$size({array})");
    let format_offset = |tokens: Range<usize>| {
        // An index is self-determined, and keeps its signedness.
        let index = code.join_tokens(tokens);
        format!(
            "((({index}) < 1'sb0 ? int'($signed({index})) : int'($unsigned({index}))) \
             - $low({array}))"
        )
    };
    let unnested: Vec<usize> = code.get_unnested_tokens(contents.clone()).collect();
    let count_tokens = |text| {
        unnested
            .iter()
            .filter(|&&index| code.get_text(index) == text)
            .count()
    };
    let operator = unnested
        .iter()
        .find(|&&index| ["+:", "-:"].contains(&code.get_text(index)));
    let Some(&operator) = operator else {
        return Some(if count_tokens(":") > count_tokens("?") {
            Select::ConstantPart
        } else {
            Select::Element {
                is_in_range: format!("($unsigned({}) < {size})", format_offset(contents)),
            }
        });
    };
    let width = format!("int'({})", code.join_tokens(operator + 1..contents.end));
    let mut low_offset = format_offset(contents.start..operator);
    if code.get_text(operator) == "-:" {
        low_offset = format!("({low_offset} - {width} + 1)");
    }
    // The offset of the part's least significant element from the array's least significant
    // element. It equals `low_offset` only if the array's range is descending.
    let lowest = format!(
        "($left({array}) >= $right({array}) ? {low_offset} : {size} - {low_offset} - {width})"
    );
    Some(Select::IndexedPart(IndexedPart {
        is_lowest_in_range: format!("($unsigned({lowest}) < {size})"),
        remaining_count: format!("({size} - {lowest})"),
        width,
    }))
}
