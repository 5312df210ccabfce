//! Finds the lanes that share an inner addition of an adder tree, which is any addition but the
//! root.
//!
//! Terms in distant lanes are added to each other only near the root, so they do not exercise the
//! inner additions.

use dotcheck_core::unit::{Node, Unit};
use rand::RngExt;
use rand::seq::IndexedRandom;
use rand_chacha::ChaCha8Rng;

use crate::search::tree_edits::list_subtrees;

/// The lanes under each inner addition of a unit's tree. It is empty for other structures.
pub struct SubtreeLanes {
    /// For each position in a block, and finally for `c`, the inner additions that include that
    /// term. Each addition is given as the positions of the products under it.
    additions_by_position: Vec<Vec<Vec<usize>>>,
    block: usize,
    lane_count: usize,
}

impl SubtreeLanes {
    pub fn from_unit(unit: &Unit) -> Self {
        let block = unit.block;
        let get_leaf_position = |node: &Node| match node {
            Node::Product(position) => Some(*position),
            Node::C => Some(block),
            Node::Pair(_) | Node::Fused(_) => None,
        };
        let mut additions_by_position = vec![Vec::new(); block + 1];
        for subtree in unit.build_tree().iter().flat_map(list_subtrees) {
            let leaves: Vec<usize> = list_subtrees(subtree)
                .into_iter()
                .filter_map(get_leaf_position)
                .collect();
            let is_inner_addition = (2..=block).contains(&leaves.len());
            if !is_inner_addition {
                continue;
            }
            let products: Vec<usize> = leaves
                .iter()
                .copied()
                .filter(|&position| position < block)
                .collect();
            for position in leaves {
                additions_by_position[position].push(products.clone());
            }
        }
        Self {
            additions_by_position,
            block,
            lane_count: unit.lanes,
        }
    }

    /// With probability 1/2, returns the lanes under a random inner addition that includes the term
    /// in `slot` (a lane or `c`).
    pub fn draw_nearby_lanes(&self, slot: usize, rng: &mut ChaCha8Rng) -> Option<Vec<usize>> {
        let is_c = slot == self.lane_count;
        let position = if is_c { self.block } else { slot % self.block };
        let block_start = if is_c { 0 } else { slot - position };
        let products = self.additions_by_position[position].choose(rng)?;
        if !rng.random::<bool>() {
            return None;
        }
        let lanes: Vec<usize> = products
            .iter()
            .map(|product| block_start + product)
            .filter(|&lane| lane < self.lane_count)
            .collect();
        (!lanes.is_empty()).then_some(lanes)
    }
}
