//! Writes a circuit in the binary AIGER format, which has only AND gates and inversions.

use super::graph::{Graph, Literal, Node};

/// The logic cone of one output, in the binary AIGER format.
#[derive(Debug)]
pub struct AigerFile {
    /// The contents of the file. Each input is named by its index.
    pub bytes: Vec<u8>,
    /// The graph's literal for each input of the file.
    pub inputs: Vec<Literal>,
}

/// Encodes the AND gates of a file.
struct GateEncoder {
    /// The highest variable index so far. The inputs come before the gates.
    last_variable: usize,
    bytes: Vec<u8>,
}

impl GateEncoder {
    fn write_and(&mut self, left: Literal, right: Literal) -> Literal {
        self.last_variable += 1;
        let output = Literal::from_node_index(self.last_variable);
        let high = left.max(right).0;
        let low = left.min(right).0;
        self.write_delta(output.0 - high);
        self.write_delta(high - low);
        output
    }

    fn write_xor(&mut self, left: Literal, right: Literal) -> Literal {
        let both = self.write_and(left, right);
        let neither = self.write_and(!left, !right);
        self.write_and(!both, !neither)
    }

    /// Writes seven bits in each byte, lowest first. Bit 7 is set if another byte follows.
    fn write_delta(&mut self, mut delta: u32) {
        while delta >= 0x80 {
            self.bytes.push(delta as u8 | 0x80);
            delta >>= 7;
        }
        self.bytes.push(delta as u8);
    }
}

/// Returns the indices of the nodes that `output` depends on, in ascending order.
fn list_cone_nodes(nodes: &[Node], output: Literal) -> Vec<usize> {
    let mut is_in_cone = vec![false; nodes.len()];
    is_in_cone[output.get_node_index()] = true;
    for (index, node) in nodes.iter().enumerate().rev() {
        if is_in_cone[index]
            && let Node::And(left, right) | Node::Xor(left, right) = node
        {
            is_in_cone[left.get_node_index()] = true;
            is_in_cone[right.get_node_index()] = true;
        }
    }
    (0..nodes.len())
        .filter(|&index| is_in_cone[index])
        .collect()
}

impl AigerFile {
    /// Encodes the part of `graph` that `output` depends on.
    pub fn new(graph: &Graph, output: Literal) -> Self {
        let nodes = graph.get_nodes();
        let cone = list_cone_nodes(nodes, output);
        // The file's literal for each node of the graph.
        let mut file_literals = vec![Literal::FALSE; nodes.len()];
        let mut inputs = Vec::new();
        for &index in cone.iter().filter(|&&index| nodes[index] == Node::Input) {
            inputs.push(Literal::from_node_index(index));
            file_literals[index] = Literal::from_node_index(inputs.len());
        }
        let map_literal = |file_literals: &[Literal], literal: Literal| {
            file_literals[literal.get_node_index()].invert_if(literal.is_inverted())
        };
        let mut encoder = GateEncoder {
            last_variable: inputs.len(),
            bytes: Vec::new(),
        };
        for index in cone {
            let (Node::And(left, right) | Node::Xor(left, right)) = nodes[index] else {
                continue;
            };
            let left = map_literal(&file_literals, left);
            let right = map_literal(&file_literals, right);
            file_literals[index] = match nodes[index] {
                Node::Xor(..) => encoder.write_xor(left, right),
                _ => encoder.write_and(left, right),
            };
        }

        let input_count = inputs.len();
        let variable_count = encoder.last_variable;
        let gate_count = variable_count - input_count;
        let output = map_literal(&file_literals, output).0;
        // The circuit has no latches and one output.
        let header = format!("aig {variable_count} {input_count} 0 1 {gate_count}\n{output}\n");
        let symbols: String = (0..input_count)
            .map(|index| format!("i{index} {index}\n"))
            .collect();
        Self {
            bytes: [header.as_bytes(), &encoder.bytes, symbols.as_bytes()].concat(),
            inputs,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn file_contains_only_the_output_cone() {
        let mut graph = Graph::default();
        let [first, unused, second] = [(); 3].map(|()| graph.add_input());
        graph.add_and(first, unused);
        let output = graph.add_or(first, second);
        let file = AigerFile::new(&graph, output);
        // The gate with literal 6 is the AND of literals 5 and 3, so its deltas are 6 - 5 = 1 and 5
        // - 3 = 2.
        assert_eq!(file.bytes, b"aig 3 2 0 1 1\n7\n\x01\x02i0 0\ni1 1\n");
        assert_eq!(file.inputs, [first, second]);
    }

    #[test]
    fn large_delta_spans_several_bytes() {
        let mut encoder = GateEncoder {
            last_variable: 0,
            bytes: Vec::new(),
        };
        encoder.write_delta((1 << 14) + 3);
        assert_eq!(encoder.bytes, [0x83, 0x80, 0x01]);
    }
}
