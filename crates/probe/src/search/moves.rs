//! Lists the moves that a descent tries. A move changes one key of a unit, or several together.
//!
//! The order of the lists, and of the moves in each, decides between equally good moves. It is
//! tuned by the recovery tests in `tests/slow/probe.rs`.

use dotcheck_core::number::Format;
use dotcheck_core::unit::{
    Key, KeyChange, MAX_BLOCK, MAX_FRAC_BITS, Node, Operands, Structure, Unit,
};
use itertools::Itertools;
use strum::VariantNames;

use super::keys::{ENUMERATED_KEYS, KeyScope, format_values, list_likely_values};
use super::tree_edits::{
    list_regrouped_trees, list_subtrees, list_trees_with_fusion_toggled, list_trees_with_leaf_moved,
};
use crate::experiments::grouping::MAX_ORDERED_LANES;
use crate::terms::{get_product_exponents, get_term_exponents};

/// Changes that are applied together.
pub type Move = Vec<KeyChange>;

/// A function that lists one kind of moves for a unit.
pub type MoveLister = fn(&Unit) -> Vec<Move>;

/// The lists of larger moves, for when no single change reduces the mismatch count. The cheaper
/// lists come first.
pub const COMPOUND_MOVE_LISTERS: [MoveLister; 13] = [
    list_widening_with_rounding_moves,
    list_special_value_moves,
    list_full_range_window_moves,
    list_order_edit_moves,
    list_narrow_node_moves,
    list_moves_without_min_align_exp,
    list_result_rounding_moves,
    list_format_pair_moves,
    list_format_with_flush_moves,
    list_block_with_structure_moves,
    list_window_with_rounding_moves,
    list_min_align_exp_with_window_moves,
    list_first_fusion_moves,
];

/// The distances from a numeric value at which other values are tried.
const DISTANCES: [i32; 14] = [1, 2, 3, 4, 6, 8, 12, 16, 24, 32, 48, 64, 96, 128];

/// Returns one move for each of `values`, which sets `key` to that value.
pub fn list_moves<T: ToString>(key: Key, values: impl IntoIterator<Item = T>) -> Vec<Move> {
    values
        .into_iter()
        .map(|value| vec![KeyChange::new(key, value)])
        .collect()
}

/// Returns every combination of one move from each list. The last list varies fastest.
pub fn combine_moves<const N: usize>(lists: [Vec<Move>; N]) -> Vec<Move> {
    let combinations = lists.iter().multi_cartesian_product();
    combinations
        .map(|moves| moves.into_iter().flatten().cloned().collect())
        .collect()
}

/// Applies each of `moves` to `unit`, and returns the results that are valid units.
pub fn apply_moves(unit: &Unit, moves: Vec<Move>) -> impl Iterator<Item = Unit> {
    moves
        .into_iter()
        .filter_map(|changes| unit.with_changes(&changes))
}

/// Returns a move to each likely value of `key`.
pub fn list_likely_moves(unit: &Unit, key: Key) -> Vec<Move> {
    list_moves(key, list_likely_values(unit, key))
}

/// Returns the move that copies `structure`, `block`, `frac_bits` and `order` from `unit` to
/// another unit.
pub fn copy_additions(unit: &Unit) -> Move {
    let keys = [Key::Structure, Key::Block, Key::FracBits, Key::Order];
    keys.map(|key| KeyChange::from_unit(key, unit)).into()
}

fn iter_values_around(centre: i32) -> impl Iterator<Item = i32> {
    let others = DISTANCES
        .into_iter()
        .flat_map(move |offset| [centre - offset, centre + offset]);
    others.chain([centre])
}

/// Returns the width at which an alignment window holds every term exactly.
pub fn get_max_window_bits(unit: &Unit) -> u32 {
    let exponents = get_term_exponents(unit);
    exponents
        .end()
        .abs_diff(*exponents.start())
        .min(MAX_FRAC_BITS)
}

/// Returns every block size up to the number of lanes, and the next three powers of two, whose
/// blocks are partly padding.
pub fn list_block_sizes(unit: &Unit) -> Vec<usize> {
    let powers_of_two = (0..=MAX_BLOCK.ilog2()).map(|exponent| 1 << exponent);
    let padded_sizes = powers_of_two.filter(|&block| block > unit.lanes).take(3);
    (1..=unit.lanes.min(MAX_BLOCK))
        .rev()
        .chain(padded_sizes)
        .collect()
}

fn list_window_moves(unit: &Unit) -> Vec<Move> {
    let current_width = unit.frac_bits.unwrap_or(unit.acc_format.frac_bits + 2) as i32;
    let valid_widths = 1..=get_max_window_bits(unit) as i32;
    let widths = iter_values_around(current_width)
        .chain((4..64).step_by(4))
        .chain((64..600).step_by(48))
        .filter(|width| valid_widths.contains(width))
        .sorted_unstable()
        .dedup();
    [
        list_moves(Key::FracBits, widths),
        list_moves(Key::FracBits, ["exact"]),
    ]
    .concat()
}

fn list_min_align_exp_moves(unit: &Unit) -> Vec<Move> {
    let typical = unit
        .acc_format
        .get_emin()
        .max(*get_product_exponents(unit).start());
    let exponents = iter_values_around(unit.min_align_exp.unwrap_or(typical));
    [
        list_moves(Key::MinAlignExp, ["none"]),
        list_moves(Key::MinAlignExp, exponents),
    ]
    .concat()
}

/// Returns the value of `node_format` or `product_format`, or `acc_format` for exact products.
pub fn get_inner_format(unit: &Unit, key: Key) -> Format {
    match key {
        Key::NodeFormat => unit.node_format,
        _ => unit.product_format.unwrap_or(unit.acc_format),
    }
}

/// Returns moves of `node_format` or `product_format`: first to the common formats, and then to
/// those that differ from the current one in the width of one field.
fn list_format_moves(unit: &Unit, key: Key) -> Vec<Move> {
    let Format {
        exp_bits,
        frac_bits,
        ..
    } = get_inner_format(unit, key);
    let mut formats = list_likely_values(unit, key);
    formats.extend(format_values([
        Format::FP64,
        unit.acc_format,
        unit.in_format,
    ]));
    formats.extend(iter_values_around(frac_bits as i32).map(|bits| format!("e{exp_bits}m{bits}")));
    formats.extend((4..=11).map(|bits| format!("e{bits}m{frac_bits}")));
    list_moves(key, formats)
}

/// Returns the orders that are one edit away from the tree of `unit`.
pub fn list_edited_orders(unit: &Unit) -> Vec<String> {
    let Some(tree) = unit.build_tree() else {
        return Vec::new();
    };
    let mut trees = list_regrouped_trees(&tree);
    if unit.frac_bits.is_some() {
        trees.extend(list_trees_with_fusion_toggled(&tree));
    }
    // A `c` that is always zero affects only roundings and signs, so adding it at a distant
    // position in the tree can give almost the same results as adding it at its current position.
    if unit.operands == Operands::Ab {
        trees.extend(list_trees_with_leaf_moved(&tree, &Node::C));
    }
    format_values(trees)
}

/// Returns the moves of each leaf of a tree to every other position.
pub fn list_leaf_moves(unit: &Unit) -> Vec<Move> {
    let Some(tree) = unit
        .build_tree()
        .filter(|_| unit.block <= MAX_ORDERED_LANES)
    else {
        return Vec::new();
    };
    let leaves = list_subtrees(&tree)
        .into_iter()
        .filter(|node| node.get_terms().is_empty());
    list_moves(
        Key::Order,
        leaves.flat_map(|leaf| list_trees_with_leaf_moved(&tree, leaf)),
    )
}

/// Returns the moves that change one key.
pub fn list_single_key_moves(unit: &Unit) -> Vec<Move> {
    let other_keys = [
        Key::Block,
        Key::OutFracBits,
        Key::FracBits,
        Key::MinAlignExp,
        Key::Order,
        Key::ProductFormat,
        Key::NodeFormat,
    ];
    let list_key_moves = |key| match key {
        Key::Block => list_moves(key, list_block_sizes(unit)),
        Key::OutFracBits => list_moves(key, 1..=unit.acc_format.frac_bits),
        Key::FracBits => list_window_moves(unit),
        Key::MinAlignExp => list_min_align_exp_moves(unit),
        Key::ProductFormat | Key::NodeFormat => list_format_moves(unit, key),
        _ => list_likely_moves(unit, key),
    };
    let keys = ENUMERATED_KEYS.into_iter().chain(other_keys);
    keys.filter(|&key| KeyScope::All.is_key_searched(unit, key))
        .flat_map(list_key_moves)
        .collect()
}

/// Returns a move to each structure, with the other changes that make it valid.
pub fn list_structure_moves(unit: &Unit) -> Vec<Move> {
    let window_bits = unit.frac_bits.unwrap_or(unit.acc_format.frac_bits + 1);
    combine_moves([
        list_moves(Key::Structure, Structure::VARIANTS),
        list_moves(Key::FracBits, [window_bits]),
        list_moves(Key::Sticky, ["no"]),
        list_moves(Key::Order, ["balanced"]),
    ])
}

/// Returns moves that restore the full width of the result and of inner sums. A narrow result can
/// resemble a narrow window or another rounding, and then no single change improves the fit.
pub fn list_widening_moves(unit: &Unit) -> Vec<Move> {
    let mut node_formats = vec![unit.acc_format];
    if unit.structure.is_tree() {
        node_formats.extend([unit.node_format, Format::FP32]);
    }
    combine_moves([
        list_moves(Key::OutFracBits, [unit.acc_format.frac_bits]),
        list_moves(Key::NodeFormat, node_formats),
    ])
}

fn list_widening_with_rounding_moves(unit: &Unit) -> Vec<Move> {
    combine_moves([
        list_widening_moves(unit),
        list_likely_moves(unit, Key::OutRound),
        list_likely_moves(unit, Key::Sticky),
    ])
}

/// Returns every combination of the keys that handle zeros, subnormals and overflow.
fn list_special_value_moves(unit: &Unit) -> Vec<Move> {
    let keys = [
        Key::SignedZero,
        Key::IeeeZero,
        Key::FlushInputs,
        Key::FlushOutputs,
        Key::Overflow,
    ];
    let moves = combine_moves(keys.map(|key| list_likely_moves(unit, key)));
    if !unit.uses_key(Key::StartsFromZero) {
        return moves;
    }
    combine_moves([moves, list_likely_moves(unit, Key::StartsFromZero)])
}

/// Returns a move to every value of `frac_bits` and of `min_align_exp`.
fn list_full_range_window_moves(unit: &Unit) -> Vec<Move> {
    let mut moves = Vec::new();
    if unit.has_fused_addition() {
        moves.extend(list_moves(Key::FracBits, 1..get_max_window_bits(unit)));
    }
    if unit.has_alignment_window() {
        moves.extend(list_moves(Key::MinAlignExp, get_term_exponents(unit)));
    }
    moves
}

fn list_order_edit_moves(unit: &Unit) -> Vec<Move> {
    list_moves(Key::Order, list_edited_orders(unit))
}

/// Returns moves that replace a narrow result by narrow inner sums, which can resemble it.
fn list_narrow_node_moves(unit: &Unit) -> Vec<Move> {
    let node_format = format!("e{}m{}", unit.acc_format.exp_bits, unit.out_frac_bits);
    combine_moves([
        list_moves(Key::Structure, [Structure::Tree]),
        list_moves(Key::Block, list_block_sizes(unit)),
        list_likely_moves(unit, Key::Order),
        list_moves(Key::ProductFormat, ["exact"]),
        list_moves(Key::NodeFormat, [node_format]),
        list_moves(Key::OutFracBits, [unit.acc_format.frac_bits]),
    ])
}

/// Returns moves that remove `min_align_exp` and change the window. With a wrong `min_align_exp`,
/// no window fits well.
fn list_moves_without_min_align_exp(unit: &Unit) -> Vec<Move> {
    if unit.min_align_exp.is_none() {
        return Vec::new();
    }
    combine_moves([
        list_moves(Key::MinAlignExp, ["none"]),
        list_window_moves(unit),
        list_likely_moves(unit, Key::AlignRound),
    ])
}

/// Returns moves that change `out_round` together with one related key.
fn list_result_rounding_moves(unit: &Unit) -> Vec<Move> {
    let related_moves = [
        list_moves(Key::OutFracBits, 1..=unit.acc_format.frac_bits),
        list_likely_moves(unit, Key::AlignRound),
        list_likely_moves(unit, Key::Overflow),
    ];
    combine_moves([
        list_likely_moves(unit, Key::OutRound),
        related_moves.concat(),
    ])
}

/// Returns moves that set both inner formats of a tree to common formats.
fn list_format_pair_moves(unit: &Unit) -> Vec<Move> {
    const COMMON_FORMAT_COUNT: usize = 8;
    if !unit.structure.is_tree() {
        return Vec::new();
    }
    combine_moves([Key::ProductFormat, Key::NodeFormat].map(|key| {
        let mut moves = list_format_moves(unit, key);
        moves.truncate(COMMON_FORMAT_COUNT);
        moves
    }))
}

/// Returns moves that change a tree's inner formats and flushing, and remove its window. A narrow
/// inner format that is flushed can resemble a window, or flushed inputs.
fn list_format_with_flush_moves(unit: &Unit) -> Vec<Move> {
    if !unit.structure.is_tree() {
        return Vec::new();
    }
    let keys = [
        Key::ProductFormat,
        Key::NodeFormat,
        Key::FlushInputs,
        Key::FlushOutputs,
    ];
    combine_moves([
        list_moves(Key::FracBits, ["exact"]),
        combine_moves(keys.map(|key| list_likely_moves(unit, key))),
    ])
}

fn list_block_with_structure_moves(unit: &Unit) -> Vec<Move> {
    let mut blocks = list_block_sizes(unit);
    blocks.retain(|&block| {
        block.is_power_of_two() || unit.lanes.is_multiple_of(block) || block == unit.block
    });
    let tree_moves = combine_moves([
        list_moves(Key::Structure, [Structure::Tree]),
        list_likely_moves(unit, Key::Order),
        list_moves(
            Key::ProductFormat,
            ["exact".into(), unit.acc_format.to_string()],
        ),
    ]);
    let structure_moves = [list_structure_moves(unit), tree_moves].concat();
    combine_moves([list_moves(Key::Block, blocks), structure_moves])
}

fn list_window_with_rounding_moves(unit: &Unit) -> Vec<Move> {
    if !unit.has_fused_addition() {
        return Vec::new();
    }
    combine_moves([
        list_window_moves(unit),
        list_likely_moves(unit, Key::AlignRound),
        list_likely_moves(unit, Key::Sticky),
        list_likely_moves(unit, Key::NormalizeProducts),
    ])
}

fn list_min_align_exp_with_window_moves(unit: &Unit) -> Vec<Move> {
    if !unit.has_fused_addition() {
        return Vec::new();
    }
    let exponent_moves = [
        list_min_align_exp_moves(unit),
        list_moves(Key::MinAlignExp, get_term_exponents(unit).step_by(16)),
    ];
    let window_moves = [
        list_window_moves(unit),
        list_likely_moves(unit, Key::AlignRound),
        list_likely_moves(unit, Key::Sticky),
    ];
    combine_moves([exponent_moves.concat(), window_moves.concat()])
}

/// Returns moves that apply to a tree that has no alignment window. Each makes one addition fused,
/// and sets the width and the rounding of its window.
fn list_first_fusion_moves(unit: &Unit) -> Vec<Move> {
    let Some(tree) = unit.build_tree().filter(|_| !unit.has_alignment_window()) else {
        return Vec::new();
    };
    let node_bits = unit.node_format.frac_bits;
    combine_moves([
        list_moves(Key::Order, list_trees_with_fusion_toggled(&tree)),
        list_moves(Key::FracBits, node_bits.saturating_sub(3)..node_bits + 6),
        list_likely_moves(unit, Key::AlignRound),
    ])
}
