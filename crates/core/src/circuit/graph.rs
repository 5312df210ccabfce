//! The graph of AND and XOR gates. Structural hashing ensures that no gate is created twice.

use std::collections::HashMap;
use std::ops::Not;

/// The output of a node of a [`Graph`], or its inverse.
///
/// As in the AIGER format, the value is twice the node's index, plus one if it is inverted.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Literal(pub(super) u32);

impl Literal {
    /// The constant 0.
    pub const FALSE: Self = Self(0);
    /// The constant 1.
    pub const TRUE: Self = Self(1);

    pub(super) fn from_node_index(index: usize) -> Self {
        Self(2 * index as u32)
    }

    /// Returns the index of the node in [`Graph::get_nodes`].
    pub fn get_node_index(self) -> usize {
        self.0 as usize / 2
    }

    /// Returns whether this is the inverse of its node.
    pub fn is_inverted(self) -> bool {
        self.0 % 2 == 1
    }

    pub(super) fn invert_if(self, condition: bool) -> Self {
        Self(self.0 ^ u32::from(condition))
    }

    fn remove_inversion(self) -> Self {
        self.invert_if(self.is_inverted())
    }
}

impl From<bool> for Literal {
    fn from(value: bool) -> Self {
        Self::FALSE.invert_if(value)
    }
}

impl Not for Literal {
    type Output = Self;

    fn not(self) -> Self {
        self.invert_if(true)
    }
}

/// One node of a [`Graph`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Node {
    /// The constant 0, which is always node 0.
    False,
    /// A primary input.
    Input,
    /// The AND of two literals, the smaller one first.
    And(Literal, Literal),
    /// The XOR of two literals that are not inverted, the smaller one first.
    Xor(Literal, Literal),
}

/// A combinational circuit. Adding a gate folds constants and reuses an equal gate.
#[derive(Debug)]
pub struct Graph {
    nodes: Vec<Node>,
    literals_by_gate: HashMap<Node, Literal>,
}

impl Default for Graph {
    fn default() -> Self {
        Self {
            nodes: vec![Node::False],
            literals_by_gate: HashMap::new(),
        }
    }
}

impl Graph {
    /// Returns the nodes in topological order.
    pub fn get_nodes(&self) -> &[Node] {
        &self.nodes
    }

    /// Adds a primary input.
    pub fn add_input(&mut self) -> Literal {
        self.nodes.push(Node::Input);
        Literal::from_node_index(self.nodes.len() - 1)
    }

    fn find_or_add_node(&mut self, node: Node) -> Literal {
        *self.literals_by_gate.entry(node).or_insert_with(|| {
            self.nodes.push(node);
            Literal::from_node_index(self.nodes.len() - 1)
        })
    }

    /// Returns a literal for `left & right`.
    pub fn add_and(&mut self, left: Literal, right: Literal) -> Literal {
        let low = left.min(right);
        let high = left.max(right);
        if low == Literal::TRUE || low == high {
            high
        } else if low == Literal::FALSE || low == !high {
            Literal::FALSE
        } else {
            self.find_or_add_node(Node::And(low, high))
        }
    }

    /// Returns a literal for `left | right`.
    pub fn add_or(&mut self, left: Literal, right: Literal) -> Literal {
        !self.add_and(!left, !right)
    }

    /// Returns a literal for `left ^ right`.
    pub fn add_xor(&mut self, left: Literal, right: Literal) -> Literal {
        let low = left.min(right).remove_inversion();
        let high = left.max(right).remove_inversion();
        let output = if low == Literal::FALSE {
            high
        } else if low == high {
            Literal::FALSE
        } else {
            self.find_or_add_node(Node::Xor(low, high))
        };
        output.invert_if(left.is_inverted() != right.is_inverted())
    }

    /// Returns the existing gate for `left & right`, if there is one.
    pub(super) fn find_and(&self, left: Literal, right: Literal) -> Option<Literal> {
        self.literals_by_gate
            .get(&Node::And(left.min(right), left.max(right)))
            .copied()
    }

    /// Returns the existing gate for `left ^ right`, if there is one.
    pub(super) fn find_xor(&self, left: Literal, right: Literal) -> Option<Literal> {
        let node = Node::Xor(
            left.min(right).remove_inversion(),
            left.max(right).remove_inversion(),
        );
        let output = self.literals_by_gate.get(&node)?;
        Some(output.invert_if(left.is_inverted() != right.is_inverted()))
    }
}
