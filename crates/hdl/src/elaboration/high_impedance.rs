//! Turns Z into X wherever logic reads it. Verilator makes an X random, but reads a Z as 0.

use std::collections::{BTreeMap, BTreeSet};

use super::connectivity::{Signal, SignalId, Signals, Write, is_z_constant};
use super::diagnostics::Diagnostic;
use super::drivers::{can_float, has_defined_idle_value};
use super::findings::Findings;
use super::preprocessed::Preprocessed;
use super::syntax_tree::{Node, SyntaxTree};
use crate::build_notes::OmissionKind;

/// The operators that treat a Z as a pattern rather than a value, as kinds of tree node.
/// `PATTERN_OPERATORS` has the comparisons among them as source tokens.
const PATTERN_NODES: [&str; 6] = [
    "eqcase",
    "neqcase",
    "eqwild",
    "neqwild",
    "inside",
    "countbits",
];
const PATTERN_OPERATORS: [&str; 4] = ["===", "!==", "==?", "!=?"];

/// The signals and statements from which a Z reaches a tri-state net. Such a Z disables a driver,
/// so it must not be replaced.
#[derive(Default)]
struct TriStateSources<'a> {
    signals: BTreeSet<SignalId<'a>>,
    /// The index of the first token of each statement.
    statement_starts: BTreeSet<usize>,
}

/// Adds the edits that replace Z by X. `shared_nets` are the nets that legally have several
/// drivers.
pub(super) fn randomize_z_values<'a>(
    code: &Preprocessed,
    tree: &SyntaxTree<'a>,
    signals: &Signals<'a>,
    shared_nets: &BTreeSet<SignalId<'a>>,
    findings: &mut Findings,
) {
    let can_write_float = |write: &Write<'a>| can_float(signals, write, &mut BTreeSet::new());
    let is_tri_state_net = |(id, signal): &(&SignalId<'a>, &Signal<'a>)| {
        shared_nets.contains(id)
            || signal.writes.iter().any(|write| write.value.has_enable)
            || (signal.writes.iter().any(can_write_float) && has_defined_idle_value(code, signal))
    };
    let tri_state_nets: BTreeMap<&SignalId, &Signal> =
        signals.iter().filter(is_tri_state_net).collect();
    let sources = find_tri_state_sources(code, signals, tri_state_nets.values().copied().collect());

    for (id, net) in tri_state_nets {
        let Some(declaration) = net.declaration else {
            continue;
        };
        if shared_nets.contains(id) {
            findings.add_omission(
                OmissionKind::Contention,
                code.get_location(declaration.token_index),
            );
        }
        if !sources.signals.contains(id) && !has_defined_idle_value(code, net) {
            add_weak_x_driver(code, tree, declaration, findings);
        }
    }
    drive_undriven_outputs(code, tree, &sources.signals, findings);

    let mut constants = Vec::new();
    for module in tree.get_modules() {
        collect_z_values(module, false, &mut constants);
    }
    for constant in constants {
        if !sources
            .statement_starts
            .contains(&code.get_statement(constant.token_index).start)
        {
            replace_z_literals(code, constant, findings);
        }
    }
}

/// Follows the writes of the tri-state nets in `pending` backwards to all their sources.
fn find_tri_state_sources<'signals, 'a>(
    code: &Preprocessed,
    signals: &'signals Signals<'a>,
    mut pending: Vec<&'signals Signal<'a>>,
) -> TriStateSources<'a> {
    let mut sources = TriStateSources::default();
    while let Some(signal) = pending.pop() {
        for write in &signal.writes {
            for constant in &write.value.z_constants {
                sources
                    .statement_starts
                    .insert(code.get_statement(constant.token_index).start);
            }
            for id in &write.value.signals {
                if sources.signals.insert(id.clone()) {
                    pending.extend(signals.get(id));
                }
            }
        }
    }
    sources
}

/// Drives the net of `declaration` with a weak X, which is the net's value while no other driver is
/// enabled.
fn add_weak_x_driver(
    code: &Preprocessed,
    tree: &SyntaxTree,
    declaration: &Node,
    findings: &mut Findings,
) {
    if !tree.is_packed(declaration) {
        findings.add_omission(
            OmissionKind::UnknownValue,
            code.get_location(declaration.token_index),
        );
        return;
    }
    let weak_driver = format!(" assign (weak0, weak1) \\{} = 'x;", declaration.name);
    let declaration_end = code.get_statement(declaration.token_index).end;
    // Each parameterization of the module leads to the same declaration.
    let suffix = findings.edits.suffixes.entry(declaration_end).or_default();
    if !suffix.contains(&weak_driver) {
        suffix.push_str(&weak_driver);
    }
}

/// Drives X on each output that its module never references, and that Verilator would tie to Z.
/// The outputs among `tri_state_sources` remain Z.
fn drive_undriven_outputs<'a>(
    code: &Preprocessed,
    tree: &SyntaxTree<'a>,
    tri_state_sources: &BTreeSet<SignalId<'a>>,
    findings: &mut Findings,
) {
    let nodes = tree.get_modules().flat_map(Node::iter_subtree);
    let hierarchical_names: BTreeSet<&str> = nodes
        .filter(|node| node.kind == "varxref")
        .map(|node| node.name.as_str())
        .collect();
    // For each declaration, whether the output is undriven in each parameterization of its module.
    let mut outputs: BTreeMap<(usize, &str), Vec<bool>> = BTreeMap::new();
    for module in tree.get_modules() {
        let references = module
            .iter_subtree()
            .filter(|node| node.is_variable_reference());
        let used_names: BTreeSet<&str> = references.map(|node| node.name.as_str()).collect();
        for port in module
            .children
            .iter()
            .filter(|item| item.direction == "output")
        {
            let name = port.name.as_str();
            let is_undriven = port.children.is_empty()
                && tree.is_packed(port)
                && !used_names.contains(name)
                && !hierarchical_names.contains(name)
                && !tri_state_sources.contains(&SignalId::from_port(module, port));
            outputs
                .entry((port.token_index, name))
                .or_default()
                .push(is_undriven);
        }
    }
    for ((token_index, name), is_undriven) in outputs {
        if !is_undriven.contains(&false) {
            let declaration_end = code.get_statement(token_index).end;
            findings
                .edits
                .add_suffix(declaration_end, &format!(" assign \\{name} = 'x;"));
        } else if is_undriven.contains(&true) {
            findings.add_omission(OmissionKind::UnknownValue, code.get_location(token_index));
        }
    }
}

/// Collects the Z constants that are assigned or connected, and not those of `casez` items.
/// `is_value` says whether `node` is inside an assignment or a port connection.
fn collect_z_values<'a>(node: &'a Node, is_value: bool, constants: &mut Vec<&'a Node>) {
    if is_value && is_z_constant(node) {
        constants.push(node);
    } else if !node.is_any_of(&PATTERN_NODES) {
        let is_value = is_value || node.is_assignment() || node.kind == "pin";
        node.children
            .iter()
            .for_each(|child| collect_z_values(child, is_value, constants));
    }
}

/// Replaces Z by X in the literals of the statement that contains `constant`. Verilator folds
/// constants, so the node identifies only that statement and not a literal.
fn replace_z_literals(code: &Preprocessed, constant: &Node, findings: &mut Findings) {
    let statement = code.get_statement(constant.token_index);
    let assignment = code
        .get_unnested_tokens(statement.clone())
        .find(|&index| code.tokens[index].is_assignment_operator());
    let mut has_literal = false;
    let mut index = assignment.unwrap_or(statement.start);
    while index < statement.end {
        let token = code.tokens[index];
        let neighbors = [index.wrapping_sub(1), index + 1].map(|index| code.get_text(index));
        if token.text == "inside" {
            index = code.find_matching_bracket(index + 1).unwrap_or(index);
        } else if token.is_z_literal()
            && !neighbors
                .iter()
                .any(|text| PATTERN_OPERATORS.contains(text))
        {
            findings
                .edits
                .replacements
                .insert(index, token.text.replace(['z', 'Z', '?'], "x"));
            has_literal = true;
        }
        index += 1;
    }
    if !has_literal {
        let message = "a parameter with Z bits is used as a value, and Verilator would read them \
            as 0; write the literal here, or use X";
        let location = code.get_location(constant.token_index);
        findings
            .diagnostics
            .push(Diagnostic::new("HIGHZ", vec![location], message));
    }
}
