//! The order of the additions in an adder tree, and its text form.

use std::fmt;
use std::iter::Peekable;
use std::str::Chars;

use itertools::Itertools;

use crate::error::{Result, bail};

/// The maximum nesting of brackets. No tree of `MAX_BLOCK` products needs more.
const MAX_DEPTH: usize = 300;

/// The order in which a tree adds the products of a block and `c`.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Order {
    /// Each level adds adjacent pairs, and `c` is added last.
    Balanced,
    /// Each level adds the first half to the second half element by element, and `c` is added last.
    Strided,
    /// The products are added to `c` one at a time.
    Sequential,
    /// A tree that is written out, such as `((0+1)+(2+3))+c`. Square brackets, as in `[0+1+2]`,
    /// denote one fused addition with the unit's alignment window.
    Explicit(Node),
}

/// A node of an adder tree.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Node {
    /// The product at this position in the block.
    Product(usize),
    /// The addend `c`.
    C,
    /// The exact sum of two nodes, rounded once.
    Pair(Box<[Node; 2]>),
    /// The aligned sum of any number of nodes, rounded once.
    Fused(Vec<Node>),
}

impl Node {
    fn from_pair(left: Self, right: Self) -> Self {
        Self::Pair(Box::new([left, right]))
    }

    /// Returns the nodes that this node adds. A leaf has none.
    pub fn get_terms(&self) -> &[Self] {
        match self {
            Self::Pair(terms) => &terms[..],
            Self::Fused(terms) => terms,
            Self::Product(_) | Self::C => &[],
        }
    }

    /// Returns the number of fused additions in this subtree.
    pub fn count_fused_nodes(&self) -> usize {
        let descendant_count: usize = self.get_terms().iter().map(Self::count_fused_nodes).sum();
        descendant_count + usize::from(matches!(self, Self::Fused(_)))
    }
}

impl Order {
    /// Parses the name of an order, or an explicit tree that adds `block` products and `c` once
    /// each.
    pub fn parse(text: &str, block: usize) -> Result<Self> {
        let named_orders = [Self::Balanced, Self::Strided, Self::Sequential];
        if let Some(order) = named_orders
            .into_iter()
            .find(|order| order.to_string() == text)
        {
            return Ok(order);
        }
        let mut parser = TreeParser {
            characters: text.chars().peekable(),
            is_leaf_used: vec![false; block + 1],
        };
        let root = parser.parse_sequential_sum(None, 0)?;
        match parser.is_leaf_used.iter().position(|&is_used| !is_used) {
            Some(position) if position < block => {
                bail!("product {position} is missing from `{text}`")
            }
            Some(_) => bail!("c is missing from `{text}`"),
            None => Ok(Self::Explicit(root)),
        }
    }

    /// Returns the tree that adds `block` products and `c` in this order.
    pub fn build_tree(&self, block: usize) -> Node {
        let mut level: Vec<Node> = (0..block).map(Node::Product).collect();
        match self {
            Self::Explicit(root) => return root.clone(),
            Self::Sequential => return level.into_iter().fold(Node::C, Node::from_pair),
            Self::Balanced | Self::Strided => {}
        }
        while level.len() > 1 {
            let parent_count = level.len().div_ceil(2);
            let build_parent = |parent_index| {
                let child_indices = if *self == Self::Strided {
                    [parent_index, parent_index + parent_count]
                } else {
                    [2 * parent_index, 2 * parent_index + 1]
                };
                // In a level of odd length, one node has no sibling and moves up unchanged.
                let children = child_indices
                    .iter()
                    .filter_map(|&index| level.get(index).cloned());
                children.reduce(Node::from_pair)
            };
            level = (0..parent_count).filter_map(build_parent).collect();
        }
        Node::from_pair(level.remove(0), Node::C)
    }
}

/// A recursive-descent parser of explicit trees.
struct TreeParser<'a> {
    characters: Peekable<Chars<'a>>,
    /// One entry for each product, followed by one for `c`.
    is_leaf_used: Vec<bool>,
}

impl TreeParser<'_> {
    /// Consumes and returns the next character that is not white space.
    fn read_token(&mut self) -> Option<char> {
        self.characters.find(|character| !character.is_whitespace())
    }

    /// Parses terms that are separated by `+`, up to `closing_bracket` or the end of the text.
    fn parse_terms(&mut self, closing_bracket: Option<char>, depth: usize) -> Result<Vec<Node>> {
        if depth > MAX_DEPTH {
            bail!("brackets are nested more than {MAX_DEPTH} deep");
        }
        let mut terms = vec![self.parse_term(depth)?];
        loop {
            match self.read_token() {
                Some('+') => terms.push(self.parse_term(depth)?),
                token if token == closing_bracket => return Ok(terms),
                Some(token) => bail!("expected `+` or a matching bracket, found `{token}`"),
                None => bail!("a bracket is not closed"),
            }
        }
    }

    /// Parses terms, and adds them from left to right.
    fn parse_sequential_sum(
        &mut self,
        closing_bracket: Option<char>,
        depth: usize,
    ) -> Result<Node> {
        let terms = self.parse_terms(closing_bracket, depth)?;
        Ok(terms
            .into_iter()
            .reduce(Node::from_pair)
            .expect("a sum has at least one term"))
    }

    fn parse_term(&mut self, depth: usize) -> Result<Node> {
        let block = self.is_leaf_used.len() - 1;
        match self.read_token() {
            Some('(') => self.parse_sequential_sum(Some(')'), depth + 1),
            Some('[') => Ok(Node::Fused(self.parse_terms(Some(']'), depth + 1)?)),
            Some('c') => self.register_leaf(Node::C, block),
            Some(first_digit @ '0'..='9') => {
                let mut digits = String::from(first_digit);
                while let Some(digit) = self.characters.next_if(char::is_ascii_digit) {
                    digits.push(digit);
                }
                match digits.parse() {
                    Ok(position) if position < block => {
                        self.register_leaf(Node::Product(position), position)
                    }
                    _ => {
                        bail!("block={block} has no product {digits}; products are numbered from 0")
                    }
                }
            }
            _ => bail!("expected balanced, strided, sequential, or a sum such as ((0+1)+(2+3))+c"),
        }
    }

    fn register_leaf(&mut self, leaf: Node, leaf_index: usize) -> Result<Node> {
        if std::mem::replace(&mut self.is_leaf_used[leaf_index], true) {
            bail!("{leaf} is added twice");
        }
        Ok(leaf)
    }
}

impl fmt::Display for Node {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Product(position) => write!(f, "{position}"),
            Self::C => f.write_str("c"),
            Self::Pair(terms) => write!(f, "({}+{})", terms[0], terms[1]),
            Self::Fused(terms) => write!(f, "[{}]", terms.iter().format("+")),
        }
    }
}

impl fmt::Display for Order {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Balanced => f.write_str("balanced"),
            Self::Strided => f.write_str("strided"),
            Self::Sequential => f.write_str("sequential"),
            Self::Explicit(root) => root.fmt(f),
        }
    }
}
