//! Converts between a netlist and a graph of AND and XOR gates.

use dotcheck_core::circuit::truth_table::{AND, AND_NOT, OR, TruthTable, XOR};
use dotcheck_core::circuit::{Graph, Literal, Node};

use super::structure::nets::{ONE, ZERO};
use super::structure::{Gate, GateFault, Net, Netlist};

/// Adds the combinational logic of `netlist`, with `fault` if there is one, to `graph`.
///
/// `literals` must hold one literal for each net before the gates. A literal for the output of each
/// gate is appended.
pub(crate) fn add_gates_to_graph(
    graph: &mut Graph,
    netlist: &Netlist,
    literals: &mut Vec<Literal>,
    fault: Option<GateFault>,
) {
    for gate in &netlist.gates {
        let table = match fault {
            Some(fault) if fault.net == literals.len() => fault.table,
            _ => gate.table,
        };
        literals.push(graph.add_function(table, gate.inputs.map(|net| literals[net])));
    }
}

/// A net that carries a value or its inverse.
#[derive(Clone, Copy)]
struct Signal {
    net: Net,
    is_inverted: bool,
}

/// Builds a netlist from a graph, and postpones inversions so that AND-NOT and OR gates can absorb
/// them without an inverter.
struct Lowering {
    netlist: Netlist,
    /// The signal of each node that has been lowered.
    signals: Vec<Signal>,
}

impl Lowering {
    fn get_signal(&self, literal: Literal) -> Signal {
        let signal = self.signals[literal.get_node_index()];
        Signal {
            is_inverted: signal.is_inverted != literal.is_inverted(),
            ..signal
        }
    }

    fn push_gate(&mut self, left: Net, right: Net, table: TruthTable) -> Net {
        self.netlist.push_gate(Gate {
            inputs: [left, right, ZERO],
            table,
        })
    }

    fn lower_node(&mut self, index: usize, node: Node) -> Signal {
        match node {
            Node::False => Signal {
                net: ZERO,
                is_inverted: false,
            },
            // Input node 1 is the first net after the constant `ONE`, and the rest follow in order.
            Node::Input => Signal {
                net: ONE + index,
                is_inverted: false,
            },
            Node::And(left, right) => {
                let left = self.get_signal(left);
                let right = self.get_signal(right);
                let net = match (left.is_inverted, right.is_inverted) {
                    (false, false) => self.push_gate(left.net, right.net, AND),
                    (true, false) => self.push_gate(left.net, right.net, AND_NOT),
                    (false, true) => self.push_gate(right.net, left.net, AND_NOT),
                    (true, true) => self.push_gate(left.net, right.net, OR),
                };
                Signal {
                    net,
                    is_inverted: left.is_inverted && right.is_inverted,
                }
            }
            Node::Xor(left, right) => {
                let left = self.get_signal(left);
                let right = self.get_signal(right);
                let net = self.push_gate(left.net, right.net, XOR);
                Signal {
                    net,
                    is_inverted: left.is_inverted != right.is_inverted,
                }
            }
        }
    }

    /// Returns a net that carries the value of `literal`, and adds an inverter if that is needed.
    fn resolve_inversion(&mut self, literal: Literal) -> Net {
        match self.get_signal(literal) {
            Signal {
                net,
                is_inverted: false,
            } => net,
            Signal { net: ZERO, .. } => ONE,
            Signal { net, .. } => self.push_gate(net, ONE, XOR),
        }
    }
}

/// Returns an equivalent netlist that has only AND, AND-NOT, OR and XOR gates, for processors
/// without a three-input logic instruction.
pub(super) fn lower_to_two_input_gates(netlist: &Netlist) -> Netlist {
    let mut graph = Graph::default();
    let mut literals = vec![Literal::FALSE, Literal::TRUE];
    literals.resize_with(netlist.get_first_gate(), || graph.add_input());
    add_gates_to_graph(&mut graph, netlist, &mut literals, None);

    let mut lowered = Netlist {
        gates: Vec::new(),
        ..netlist.clone()
    };
    let mut lowering = Lowering {
        netlist: lowered.clone(),
        signals: Vec::new(),
    };
    for (index, &node) in graph.get_nodes().iter().enumerate() {
        let signal = lowering.lower_node(index, node);
        lowering.signals.push(signal);
    }
    lowered.map_sink_nets(|net| lowering.resolve_inversion(literals[net]));
    Netlist {
        gates: lowering.netlist.gates,
        ..lowered
    }
}
