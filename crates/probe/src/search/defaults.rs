//! Resets the keys that the observations do not determine to their default values.

use dotcheck_core::unit::{Key, KeyChange, Structure, Unit};

use super::keys::{ENUMERATED_KEYS, NUMERIC_KEYS};
use super::moves::{
    Move, apply_moves, combine_moves, list_block_sizes, list_likely_moves, list_moves,
};
use super::tree_edits::{list_regrouped_trees, list_trees_with_fusion_toggled};
use crate::observations::ObservationSet;

/// Returns the trees that are one edit away from `unit` and have fewer fused additions.
fn list_less_fused_units(unit: &Unit) -> Vec<Unit> {
    let Some(tree) = unit.build_tree() else {
        return Vec::new();
    };
    let mut trees = list_trees_with_fusion_toggled(&tree);
    trees.extend(list_regrouped_trees(&tree));
    trees.retain(|edited| edited.count_fused_nodes() < tree.count_fused_nodes());
    apply_moves(unit, list_moves(Key::Order, trees)).collect()
}

/// Returns lists of moves that simplify `unit`. Each list has the simplest result first.
fn list_simplifications(unit: &Unit, default_unit: &Unit) -> Vec<Vec<Move>> {
    let list_default_move = |key| vec![vec![KeyChange::from_unit(key, default_unit)]];
    let mut lists = Vec::new();
    if unit.structure != Structure::Fused {
        lists.push(combine_moves([
            list_moves(Key::Structure, [Structure::Fused]),
            list_moves(Key::Block, list_block_sizes(unit)),
        ]));
    }
    if unit.structure.is_tree() {
        let blocks = list_block_sizes(unit)
            .into_iter()
            .filter(|&block| block <= unit.block);
        let order_moves = list_likely_moves(unit, Key::Order);
        lists.push(combine_moves([list_moves(Key::Block, blocks), order_moves]));
        for key in [Key::NodeFormat, Key::ProductFormat] {
            lists.push([list_default_move(key), list_likely_moves(unit, key)].concat());
        }
    }
    lists.extend(
        NUMERIC_KEYS
            .into_iter()
            .chain(ENUMERATED_KEYS)
            .map(list_default_move),
    );
    lists
}

/// Moves `unit`, which explains all `observations`, as close to `default_unit` as they allow.
pub fn reset_undetermined_keys(
    observations: &ObservationSet,
    mut unit: Unit,
    default_unit: &Unit,
) -> Unit {
    while let Some(simpler) = list_less_fused_units(&unit)
        .into_iter()
        .find(|unit| observations.is_explained_by(unit))
    {
        unit = simpler;
    }
    for moves in list_simplifications(&unit, default_unit) {
        let simpler = apply_moves(&unit, moves)
            .find(|candidate| *candidate == unit || observations.is_explained_by(candidate));
        unit = simpler.unwrap_or(unit);
    }
    unit
}
