//! Finds which processes, assignments and instances write and read each signal.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use super::loops::{LoopVariable, evaluate_constant, get_iterations};
use super::syntax_tree::{Node, SyntaxTree};

/// The maximum number of loop iterations that are enumerated for one process. The indices in any
/// further loops are treated as unknown.
const MAX_ITERATION_COUNT: usize = 1 << 14;

/// Identifies a signal in one parameterization of a module.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct SignalId<'a> {
    pub module: &'a str,
    /// The block that declares the signal. Blocks are numbered in the order of their traversal.
    scope: usize,
    pub name: String,
}

impl<'a> SignalId<'a> {
    pub fn from_port(module: &'a Node, port: &Node) -> Self {
        Self {
            module: &module.name,
            scope: 0,
            name: port.name.clone(),
        }
    }
}

/// A net or variable, with its writers and readers.
#[derive(Default)]
pub(super) struct Signal<'a> {
    /// The declaration, or `None` if the signal is declared outside the module that writes it.
    pub declaration: Option<&'a Node>,
    pub writes: Vec<Write<'a>>,
    /// The processes, continuous assignments and pins that read the signal, identified by the same
    /// numbers as in [`Write::driver`].
    pub readers: BTreeSet<usize>,
    /// Whether a pull-up, a pull-down or a comparison with Z observes that the signal is undriven.
    pub is_z_observed: bool,
}

/// One index, part-select or member access on the left-hand side of a write.
#[derive(Clone, PartialEq)]
pub(super) enum Selection<'a> {
    /// A range of elements or bits, counted from 0.
    Indices(Range<u64>),
    Member(&'a str),
}

/// An assignment or an output pin that writes a signal or a part of it.
pub(super) struct Write<'a> {
    /// The number that identifies the process, continuous assignment or pin within its module.
    pub driver: usize,
    /// The assignment or the pin.
    pub node: &'a Node,
    pub selections: Vec<Selection<'a>>,
    /// Whether every bit that `selections` selects is written. Otherwise, an unknown subset of
    /// those bits is written.
    pub is_exact: bool,
    pub value: WrittenValue<'a>,
}

/// The operands that reach a written signal unchanged, so that a Z in them remains a Z.
#[derive(Clone, Default)]
pub(super) struct WrittenValue<'a> {
    pub z_constants: Vec<&'a Node>,
    pub signals: Vec<SignalId<'a>>,
    /// Whether the value comes from a tri-state gate or through an `inout` port.
    pub has_enable: bool,
}

pub(super) type Signals<'a> = BTreeMap<SignalId<'a>, Signal<'a>>;

pub(super) fn is_z_constant(node: &Node) -> bool {
    node.kind == "const"
        && node
            .name
            .split_once("'b")
            .or(node.name.split_once("'sb"))
            .is_some_and(|(width, digits)| width.parse::<u32>().is_ok() && digits.contains('z'))
}

/// Finds every signal in every module of `tree`.
pub(super) fn find_signals<'a>(tree: &SyntaxTree<'a>) -> Signals<'a> {
    let mut signals = Signals::new();
    for module in tree.get_modules() {
        let mut collector = SignalCollector {
            tree,
            module: &module.name,
            signals: &mut signals,
            scopes: Vec::new(),
            scope_count: 0,
            driver: 0,
            loop_variables: Vec::new(),
            remaining_iteration_count: 0,
            is_conditional_on_loop: false,
        };
        collector.visit_scope(module, SignalCollector::visit_items);
    }
    signals
}

struct Scope<'a> {
    number: usize,
    declared_names: BTreeSet<&'a str>,
}

/// Traverses one module, and records its declarations, writes and reads.
struct SignalCollector<'a, 'collector> {
    tree: &'collector SyntaxTree<'a>,
    module: &'a str,
    signals: &'collector mut Signals<'a>,
    /// The enclosing scopes, from the module inwards.
    scopes: Vec<Scope<'a>>,
    scope_count: usize,
    /// The number of the current process, continuous assignment or pin.
    driver: usize,
    loop_variables: Vec<LoopVariable<'a>>,
    remaining_iteration_count: usize,
    /// Whether the current statement may run in only some iterations of its loops.
    is_conditional_on_loop: bool,
}

impl<'a> SignalCollector<'a, '_> {
    fn visit_scope(&mut self, block: &'a Node, visit_contents: fn(&mut Self, &'a Node)) {
        let mut scope = Scope {
            number: self.scope_count,
            declared_names: BTreeSet::new(),
        };
        self.scope_count += 1;
        for declaration in block.children.iter().filter(|child| child.kind == "var") {
            scope.declared_names.insert(&declaration.name);
            let id = SignalId {
                module: self.module,
                scope: scope.number,
                name: declaration.name.clone(),
            };
            self.signals.entry(id).or_default().declaration = Some(declaration);
        }
        self.scopes.push(scope);
        visit_contents(self, block);
        self.scopes.pop();
    }

    fn resolve_reference(&self, reference: &Node) -> SignalId<'a> {
        let module = self.module;
        if reference.kind == "varxref" {
            // The same hierarchical name is certain to mean the same signal only in one scope.
            let scope = self.scopes.last().map_or(0, |scope| scope.number);
            return SignalId {
                module,
                scope,
                name: format!("{}.{}", reference.scope_path, reference.name),
            };
        }
        let scope = self
            .scopes
            .iter()
            .rfind(|scope| scope.declared_names.contains(&*reference.name));
        SignalId {
            module,
            scope: scope.map_or(0, |scope| scope.number),
            name: reference.name.clone(),
        }
    }

    fn get_signal(&mut self, reference: &Node) -> &mut Signal<'a> {
        let id = self.resolve_reference(reference);
        self.signals.entry(id).or_default()
    }

    /// Visits the contents of a module or a generate block. An `initial` block and a function's
    /// body are not drivers.
    fn visit_items(&mut self, block: &'a Node) {
        for item in &block.children {
            self.driver += 1;
            self.remaining_iteration_count = MAX_ITERATION_COUNT;
            match item.kind.as_str() {
                "begin" | "genblock" => self.visit_scope(item, Self::visit_items),
                "always" | "assignw" => self.visit_statement(item),
                "cell" => self.visit_cell(item),
                "pull" => self.mark_z_observed(item),
                _ => {}
            }
        }
    }

    fn visit_cell(&mut self, cell: &'a Node) {
        for pin in cell.children.iter().filter(|pin| pin.kind == "pin") {
            self.driver += 1;
            self.record_reads(pin);
            let Some(module) = self.tree.find_cell_module(cell) else {
                continue;
            };
            let Some(port) = self.tree.find_pin_port(cell, pin) else {
                continue;
            };
            if ["output", "inout"].contains(&port.direction.as_str()) {
                let signals = vec![SignalId::from_port(module, port)];
                let value = WrittenValue {
                    signals,
                    has_enable: port.direction == "inout",
                    ..WrittenValue::default()
                };
                self.record_writes(pin, pin, &value);
            }
        }
    }

    fn visit_statement(&mut self, node: &'a Node) {
        if node.is_assignment() {
            let mut value = WrittenValue::default();
            self.trace_value(&node.children[0], &mut value);
            self.record_reads(&node.children[0]);
            self.record_writes(node, &node.children[1], &value);
        } else if node.kind == "begin" || node.children.iter().any(|child| child.kind == "var") {
            self.visit_scope(node, Self::visit_statements);
        } else if node.is_variable_reference() || node.is_any_of(&["eqcase", "neqcase"]) {
            self.record_reads(node);
        } else {
            let was_conditional = self.is_conditional_on_loop;
            self.is_conditional_on_loop |= node.is_any_of(&["if", "case"])
                && node
                    .children
                    .first()
                    .is_some_and(|condition| self.reads_loop_variable(condition));
            self.visit_statements(node);
            self.is_conditional_on_loop = was_conditional;
        }
    }

    fn visit_statements(&mut self, block: &'a Node) {
        for (index, statement) in block.children.iter().enumerate() {
            let previous = block.children[..index].last();
            let initializer = previous.filter(|_| statement.is_any_of(&["while", "loop"]));
            let iterations = initializer.and_then(|initializer| {
                let variables = &self.loop_variables;
                get_iterations(
                    self.tree,
                    initializer,
                    statement,
                    variables,
                    self.remaining_iteration_count,
                )
            });
            let Some(iterations) = iterations else {
                self.visit_statement(statement);
                continue;
            };
            self.remaining_iteration_count -= iterations.len();
            for variable in iterations {
                self.loop_variables.push(variable);
                self.visit_statement(statement);
                self.loop_variables.pop();
            }
        }
    }

    fn reads_loop_variable(&self, expression: &Node) -> bool {
        let is_loop_variable = |node: &Node| {
            self.loop_variables
                .iter()
                .any(|variable| variable.name == node.name)
        };
        expression.iter_subtree().any(is_loop_variable)
    }

    fn record_reads(&mut self, expression: &Node) {
        let driver = self.driver;
        for node in expression.iter_subtree() {
            if node.is_variable_reference() {
                self.get_signal(node).readers.insert(driver);
            } else if node.is_any_of(&["eqcase", "neqcase"])
                && node.children.iter().any(is_z_constant)
            {
                self.mark_z_observed(node);
            }
        }
    }

    fn mark_z_observed(&mut self, node: &Node) {
        for reference in node
            .iter_subtree()
            .filter(|node| node.is_variable_reference())
        {
            self.get_signal(reference).is_z_observed = true;
        }
    }

    /// Adds to `value` the operands that `expression` propagates unchanged.
    fn trace_value(&self, expression: &'a Node, value: &mut WrittenValue<'a>) {
        let operands = match expression.kind.as_str() {
            "cond" => &expression.children[1..],
            "concat" => &expression.children[..],
            "sel" | "arraysel" | "replicate" | "extend" | "extends" => &expression.children[..1],
            _ => &[],
        };
        operands
            .iter()
            .for_each(|operand| self.trace_value(operand, value));
        if is_z_constant(expression) {
            value.z_constants.push(expression);
        } else if expression.is_variable_reference() {
            value.signals.push(self.resolve_reference(expression));
        }
        value.has_enable |= expression.is_any_of(&["bufif1", "pull"]);
    }

    fn record_writes(&mut self, node: &'a Node, target: &'a Node, value: &WrittenValue<'a>) {
        for part in target.get_written_parts() {
            let root = part.get_select_root();
            // Verilator's own temporaries have this prefix.
            if !root.is_variable_reference() || root.name.starts_with("__V") {
                continue;
            }
            let mut selections = Vec::new();
            let is_exact =
                self.collect_selections(part, &mut selections) && !self.is_conditional_on_loop;
            let write = Write {
                driver: self.driver,
                node,
                selections,
                is_exact,
                value: value.clone(),
            };
            let writes = &mut self.get_signal(root).writes;
            let is_repeated = writes.last().is_some_and(|last| {
                std::ptr::eq(last.node, node) && last.selections == write.selections
            });
            if !is_repeated {
                writes.push(write);
            }
        }
    }

    /// Collects the selections from the signal outwards, and returns whether all are known.
    fn collect_selections(&self, node: &'a Node, selections: &mut Vec<Selection<'a>>) -> bool {
        if !node.is_select() {
            return true;
        }
        if !self.collect_selections(&node.children[0], selections) {
            return false;
        }
        let get_operand = |index: usize| {
            evaluate_constant(self.tree, node.children.get(index)?, &self.loop_variables)
        };
        let get_indices = |count: Option<u64>| {
            let start = get_operand(1)?;
            Some(Selection::Indices(start..start.checked_add(count?)?))
        };
        let selection = match node.kind.as_str() {
            "structsel" => Some(Selection::Member(&node.name)),
            "arraysel" => get_indices(Some(1)),
            "sel" => get_indices(node.select_width.or_else(|| get_operand(2))),
            _ => None,
        };
        let Some(selection) = selection else {
            return false;
        };
        selections.push(selection);
        true
    }
}
