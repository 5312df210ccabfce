//! Builds any function of three inputs from the fewest AND and XOR gates.

use std::ops::Not;
use std::sync::LazyLock;

use super::graph::{Graph, Literal};
use super::truth_table::{self, INPUTS, TruthTable, compose_tables};

/// No function of three inputs needs more gates than this.
const MAX_GATE_COUNT: usize = 5;

/// The last operation in the construction of a function from simpler ones.
#[derive(Clone, Copy)]
enum Formula {
    False,
    Input(usize),
    Not(TruthTable),
    And(TruthTable, TruthTable),
    Xor(TruthTable, TruthTable),
}

/// A formula with the fewest gates for each truth table.
static FORMULAS: LazyLock<[Formula; 256]> = LazyLock::new(find_minimal_formulas);

/// Enumerates formulas in the order of their gate count, and keeps the first for each function.
fn find_minimal_formulas() -> [Formula; 256] {
    let mut formulas = [None; 256];
    let mut add_formula = |table: TruthTable, formula, new_tables: &mut Vec<TruthTable>| {
        if formulas[usize::from(table)].is_none() {
            formulas[usize::from(table)] = Some(formula);
            formulas[usize::from(!table)] = Some(Formula::Not(table));
            new_tables.extend([table, !table]);
        }
    };
    let mut tables_by_gate_count = vec![Vec::new()];
    add_formula(0, Formula::False, &mut Vec::new());
    for (pin, table) in INPUTS.into_iter().enumerate() {
        add_formula(table, Formula::Input(pin), &mut tables_by_gate_count[0]);
    }
    for gate_count in 1..=MAX_GATE_COUNT {
        let mut new_tables = Vec::new();
        for left_gate_count in 0..gate_count {
            for &left in &tables_by_gate_count[left_gate_count] {
                for &right in &tables_by_gate_count[gate_count - 1 - left_gate_count] {
                    add_formula(left ^ right, Formula::Xor(left, right), &mut new_tables);
                    add_formula(left & right, Formula::And(left, right), &mut new_tables);
                }
            }
        }
        tables_by_gate_count.push(new_tables);
    }
    formulas.map(|formula| formula.expect("MAX_GATE_COUNT gates reach every truth table"))
}

/// The result of looking a formula up in a graph.
#[derive(Clone, Copy)]
struct FormulaLookup {
    /// The number of gates that would have to be added.
    missing_gate_count: usize,
    /// The formula's output, if no gate is missing.
    output: Option<Literal>,
}

impl FormulaLookup {
    fn from_output(output: Literal) -> Self {
        Self {
            missing_gate_count: 0,
            output: Some(output),
        }
    }
}

impl Graph {
    /// Returns a literal for the function `table` of `inputs`.
    ///
    /// Among the cyclic permutations of the inputs, this method selects the one that adds the
    /// fewest gates. The sum and the carry of a full adder then share a gate.
    pub fn add_function(&mut self, table: TruthTable, inputs: [Literal; 3]) -> Literal {
        // Constant inputs are substituted into the table. Otherwise a multiplexer with a constant
        // select would read both inputs.
        let input_tables = std::array::from_fn(|pin| match inputs[pin] {
            Literal::FALSE => truth_table::from_constant(false),
            Literal::TRUE => truth_table::from_constant(true),
            _ => INPUTS[pin],
        });
        let table = compose_tables(table, input_tables);
        let rotate_table = |rotation: usize| {
            compose_tables(
                table,
                std::array::from_fn(|pin| INPUTS[(pin + 3 - rotation) % 3]),
            )
        };
        let rotate_inputs =
            |rotation: usize| std::array::from_fn(|pin| inputs[(pin + rotation) % 3]);
        let count_missing_gates = |&rotation: &usize| {
            self.look_up_formula(rotate_table(rotation), rotate_inputs(rotation))
                .missing_gate_count
        };
        // If the third input is `FALSE`, the function has at most two inputs and is not rotated.
        let rotation_count = if inputs[2] == Literal::FALSE { 1 } else { 3 };
        let rotation = (0..rotation_count)
            .min_by_key(count_missing_gates)
            .unwrap_or(0);
        self.add_formula(rotate_table(rotation), rotate_inputs(rotation))
    }

    fn look_up_formula(&self, table: TruthTable, inputs: [Literal; 3]) -> FormulaLookup {
        type FindGate = fn(&Graph, Literal, Literal) -> Option<Literal>;
        let look_up_gate = |left_table, right_table, find_gate: FindGate| {
            let left = self.look_up_formula(left_table, inputs);
            let right = self.look_up_formula(right_table, inputs);
            let operands = left.output.zip(right.output);
            match operands.and_then(|(left, right)| find_gate(self, left, right)) {
                Some(output) => FormulaLookup::from_output(output),
                None => FormulaLookup {
                    missing_gate_count: left.missing_gate_count + right.missing_gate_count + 1,
                    output: None,
                },
            }
        };
        match FORMULAS[usize::from(table)] {
            Formula::False => FormulaLookup::from_output(Literal::FALSE),
            Formula::Input(pin) => FormulaLookup::from_output(inputs[pin]),
            Formula::Not(operand) => {
                let lookup = self.look_up_formula(operand, inputs);
                FormulaLookup {
                    output: lookup.output.map(Not::not),
                    ..lookup
                }
            }
            Formula::And(left, right) => look_up_gate(left, right, Self::find_and),
            Formula::Xor(left, right) => look_up_gate(left, right, Self::find_xor),
        }
    }

    fn add_formula(&mut self, table: TruthTable, inputs: [Literal; 3]) -> Literal {
        match FORMULAS[usize::from(table)] {
            Formula::False => Literal::FALSE,
            Formula::Input(pin) => inputs[pin],
            Formula::Not(operand) => !self.add_formula(operand, inputs),
            Formula::And(left, right) => {
                let left = self.add_formula(left, inputs);
                let right = self.add_formula(right, inputs);
                self.add_and(left, right)
            }
            Formula::Xor(left, right) => {
                let left = self.add_formula(left, inputs);
                let right = self.add_formula(right, inputs);
                self.add_xor(left, right)
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::circuit::Node;

    /// Returns the truth table of `output` in a graph whose inputs are nodes 1 to 3.
    fn evaluate_literal(graph: &Graph, output: Literal) -> TruthTable {
        let index = output.get_node_index();
        let table = match graph.get_nodes()[index] {
            Node::False => 0,
            Node::Input => INPUTS[index - 1],
            Node::And(left, right) => {
                evaluate_literal(graph, left) & evaluate_literal(graph, right)
            }
            Node::Xor(left, right) => {
                evaluate_literal(graph, left) ^ evaluate_literal(graph, right)
            }
        };
        if output.is_inverted() { !table } else { table }
    }

    #[test]
    fn add_function_implements_every_truth_table() {
        let mut graph = Graph::default();
        let inputs = [(); 3].map(|()| graph.add_input());
        for table in 0..=TruthTable::MAX {
            let output = graph.add_function(table, inputs);
            assert_eq!(evaluate_literal(&graph, output), table);
        }
    }

    #[test]
    fn multiplexer_with_constant_select_reduces_to_its_input() {
        let mut graph = Graph::default();
        let first = graph.add_input();
        let second = graph.add_input();
        assert_eq!(
            graph.add_function(truth_table::MUX, [first, second, Literal::FALSE]),
            first
        );
        assert_eq!(
            graph.add_function(truth_table::MUX, [first, second, Literal::TRUE]),
            second
        );
    }
}
