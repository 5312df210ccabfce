//! Draws the random moves of simulated annealing. Most of them are small.

use dotcheck_core::number::Format;
use dotcheck_core::unit::{Key, KeyChange, Node, Operands, Structure, Unit};
use rand::RngExt;
use rand::seq::{IndexedRandom, SliceRandom};
use rand_chacha::ChaCha8Rng;

use super::keys::{ENUMERATED_KEYS, list_likely_values, list_other_values};
use super::moves::{Move, get_inner_format, get_max_window_bits, list_structure_moves};
use super::tree_edits::{
    find_path_to_root, fuse_nodes, list_regroupings, list_subtrees, pair_nodes, remove_subtree,
    replace_subtree, toggle_fusion,
};
use crate::experiments::grouping::{Grouping, PairKind};
use crate::terms::get_term_exponents;

pub struct MoveGenerator<'a> {
    pub rng: &'a mut ChaCha8Rng,
    /// The measured order of additions, if the probe has one.
    pub grouping: Option<&'a Grouping>,
    /// The nonzero slots (lanes or `c`) of each vector that the current unit does not reproduce.
    /// Edits of a tree prefer the additions that include these slots.
    pub suspect_slots: Vec<Vec<usize>>,
}

impl MoveGenerator<'_> {
    /// Applies one random move to `unit`, or a few. Returns `None` if a result is invalid.
    pub fn draw_neighbour(&mut self, unit: &Unit) -> Option<Unit> {
        let changed = unit.with_changes(&self.draw_move(unit)?)?;
        if self.rng.random_bool(0.3) {
            self.draw_neighbour(&changed)
        } else {
            Some(changed)
        }
    }

    fn choose_value<T: Clone>(&mut self, values: &[T]) -> T {
        values
            .choose(self.rng)
            .expect("the list of values is not empty")
            .clone()
    }

    /// Draws an integer that is usually within one or two of `centre`.
    fn draw_near(&mut self, centre: i32) -> i32 {
        let max_distance = self.choose_value(&[1, 1, 2, 4, 8]);
        centre + self.rng.random_range(-max_distance..=max_distance)
    }

    fn draw_move(&mut self, unit: &Unit) -> Option<Move> {
        // The choices from 22 on apply only to trees.
        let choice_count = if unit.structure.is_tree() { 40 } else { 22 };
        let change = match self.rng.random_range(0..choice_count) {
            0 => return Some(self.draw_structure_move(unit)),
            1 => return Some(self.draw_block_move(unit)),
            2..=5 => self.draw_window_change(unit),
            6 | 7 => self.draw_min_align_exp_change(unit),
            8 | 9 => self.draw_result_width_change(unit),
            10..=21 => self.draw_enumerated_change(unit),
            22 | 23 => self.draw_format_change(unit, Key::ProductFormat),
            24 | 25 => self.draw_format_change(unit, Key::NodeFormat),
            26 | 27 => return Some(self.draw_width_exchange(unit)),
            _ => KeyChange::new(
                Key::Order,
                self.draw_edited_tree(unit, &unit.build_tree()?)?,
            ),
        };
        Some(vec![change])
    }

    fn draw_result_width_change(&mut self, unit: &Unit) -> KeyChange {
        let full_width = unit.acc_format.frac_bits;
        let random_width = self.rng.random_range(1..=full_width) as i32;
        let nearby_width = self.draw_near(unit.out_frac_bits as i32);
        let width = self.choose_value(&[random_width, nearby_width, full_width as i32]);
        KeyChange::new(Key::OutFracBits, width)
    }

    /// Draws a new value for an enumerated key other than `structure`. `align_round` and
    /// `out_round` are more likely than the other keys.
    fn draw_enumerated_change(&mut self, unit: &Unit) -> KeyChange {
        let rounding_key = self.choose_value(&[Key::AlignRound, Key::OutRound]);
        let mut keys = [&ENUMERATED_KEYS[1..], &[rounding_key; 3]].concat();
        // `starts_from_zero` has no other value in a unit that has a `c`.
        keys.retain(|&key| key != Key::StartsFromZero || unit.uses_key(key));
        let key = self.choose_value(&keys);
        let mut values = list_other_values(unit, key);
        // A probe does not fit stochastic rounding modes.
        values.retain(|value| !value.starts_with("sr_"));
        KeyChange {
            key,
            value: self.choose_value(&values),
        }
    }

    /// Draws a move that exchanges narrow inner sums for a narrow window or result, or the
    /// reverse. These can resemble each other.
    fn draw_width_exchange(&mut self, unit: &Unit) -> Move {
        let Format {
            exp_bits,
            frac_bits: node_bits,
            ..
        } = unit.node_format;
        let wide_format = self.choose_value(&[unit.acc_format, Format::FP32]);
        let widen_nodes = KeyChange::new(Key::NodeFormat, wide_format);
        let narrow_nodes = KeyChange::new(
            Key::NodeFormat,
            format!("e{exp_bits}m{}", unit.out_frac_bits),
        );
        self.choose_value(&[
            vec![
                narrow_nodes,
                KeyChange::new(Key::OutFracBits, unit.acc_format.frac_bits),
            ],
            vec![
                widen_nodes.clone(),
                KeyChange::new(Key::OutFracBits, node_bits),
            ],
            vec![widen_nodes, KeyChange::new(Key::FracBits, node_bits)],
        ])
    }

    fn draw_structure_move(&mut self, unit: &Unit) -> Move {
        if unit.structure == Structure::Fused && self.rng.random() {
            // This is the same unit, written as a tree, which later moves can edit.
            let leaves = (0..unit.block).map(Node::Product).chain([Node::C]);
            return vec![
                KeyChange::new(Key::Structure, Structure::Tree),
                KeyChange::new(Key::Order, Node::Fused(leaves.collect())),
                KeyChange::new(Key::ProductFormat, "exact"),
            ];
        }
        if unit.structure.is_tree() && self.rng.random() {
            let other_structure = if unit.structure == Structure::Tree {
                Structure::FtzTree
            } else {
                Structure::Tree
            };
            let preserved_keys = [
                Key::SignedZero,
                Key::IeeeZero,
                Key::FlushInputs,
                Key::FlushOutputs,
            ];
            let mut changes = vec![KeyChange::new(Key::Structure, other_structure)];
            changes.extend(preserved_keys.map(|key| KeyChange::from_unit(key, unit)));
            return changes;
        }
        self.choose_value(&list_structure_moves(unit))
    }

    /// Draws a block size and an order for it, which is usually the measured one.
    pub fn draw_block_move(&mut self, unit: &Unit) -> Move {
        let random_block = self.rng.random_range(1..=unit.lanes);
        let padded_block = unit.lanes.next_power_of_two();
        let block = self.choose_value(&[
            random_block,
            random_block,
            unit.block,
            unit.lanes,
            padded_block,
        ]);
        let mut orders = list_likely_values(unit, Key::Order);
        if let Some(grouping) = self
            .grouping
            .filter(|grouping| block <= grouping.lane_count)
        {
            let has_c = unit.operands != Operands::Ab;
            let measured_order = grouping.format_order(block, PairKind::Rounded, has_c);
            orders.extend(std::iter::repeat_n(measured_order, 2 * orders.len()));
        }
        let order = self.choose_value(&orders);
        vec![
            KeyChange::new(Key::Block, block),
            KeyChange::new(Key::Order, order),
        ]
    }

    fn draw_window_change(&mut self, unit: &Unit) -> KeyChange {
        let typical_width = unit.acc_format.frac_bits;
        let max_width = get_max_window_bits(unit);
        let width = match self.rng.random_range(0..12) {
            0 => return KeyChange::new(Key::FracBits, "exact"),
            1 => self.rng.random_range(1..=max_width) as i32,
            2 | 3 => {
                self.rng
                    .random_range(1..=max_width.min(2 * typical_width + 16)) as i32
            }
            4 => self.draw_near(typical_width as i32),
            5 => self.draw_near(unit.node_format.frac_bits as i32),
            6 => self.draw_near(unit.out_frac_bits as i32),
            _ => self.draw_near(unit.frac_bits.unwrap_or(typical_width) as i32),
        };
        KeyChange::new(Key::FracBits, width)
    }

    fn draw_min_align_exp_change(&mut self, unit: &Unit) -> KeyChange {
        let typical_exponent = unit.acc_format.get_emin();
        let exponent = match self.rng.random_range(0..8) {
            0..=2 => return KeyChange::new(Key::MinAlignExp, "none"),
            3 => self.rng.random_range(get_term_exponents(unit)),
            4 => self.draw_near(typical_exponent),
            _ => self.draw_near(unit.min_align_exp.unwrap_or(typical_exponent)),
        };
        KeyChange::new(Key::MinAlignExp, exponent)
    }

    /// Draws a new value for `key`, which is `product_format` or `node_format`.
    fn draw_format_change(&mut self, unit: &Unit, key: Key) -> KeyChange {
        let Format {
            exp_bits,
            frac_bits,
            ..
        } = get_inner_format(unit, key);
        let value = match self.rng.random_range(0..8) {
            0 => format!("e{}m{frac_bits}", self.rng.random_range(4..=11)),
            1 | 2 => format!("e{exp_bits}m{}", self.draw_near(frac_bits as i32)),
            3 => unit.acc_format.to_string(),
            _ => self.choose_value(&list_likely_values(unit, key)),
        };
        KeyChange { key, value }
    }

    /// Draws a node on the path from one of `slots` to the root, or any node if there are no slots.
    fn draw_subtree<'a>(&mut self, unit: &Unit, tree: &'a Node, slots: &[usize]) -> &'a Node {
        let leaf = match slots.choose(self.rng) {
            Some(&slot) if slot < unit.lanes && self.rng.random_bool(0.9) => {
                Node::Product(slot % unit.block)
            }
            _ => Node::C,
        };
        let path = find_path_to_root(tree, &leaf);
        if path.is_empty() || slots.is_empty() {
            self.choose_value(&list_subtrees(tree))
        } else {
            self.choose_value(&path)
        }
    }

    /// Replaces a fused addition by rounded ones in a random order. Where sums are exact, the two
    /// give the same results.
    fn split_fused_addition(&mut self, addition: &Node) -> Option<Node> {
        let mut terms = addition.get_terms().to_vec();
        terms.shuffle(self.rng);
        terms
            .into_iter()
            .reduce(|sum, term| pair_nodes(&sum, &term))
    }

    /// Changes the kind of one addition, regroups its terms, or moves a subtree.
    fn draw_edited_tree(&mut self, unit: &Unit, tree: &Node) -> Option<Node> {
        let slots = self
            .suspect_slots
            .choose(self.rng)
            .filter(|_| self.rng.random_bool(0.8));
        let slots = slots.cloned().unwrap_or_default();
        let subtree = self.draw_subtree(unit, tree, &slots);
        match self.rng.random_range(0..8) {
            0 => {
                let replacement =
                    toggle_fusion(subtree).or_else(|| self.split_fused_addition(subtree))?;
                Some(replace_subtree(tree, subtree, &replacement))
            }
            1 | 2 => {
                let regroupings = list_regroupings(subtree);
                Some(replace_subtree(
                    tree,
                    subtree,
                    regroupings.choose(self.rng)?,
                ))
            }
            choice => {
                let remainder = remove_subtree(tree, subtree)?;
                let target = self.draw_subtree(unit, &remainder, &slots);
                let join_nodes = if choice < 6 { pair_nodes } else { fuse_nodes };
                Some(replace_subtree(
                    &remainder,
                    target,
                    &join_nodes(target, subtree),
                ))
            }
        }
    }
}
