//! Restarts a descent from other units, to leave a local minimum.

use dotcheck_core::unit::{Key, KeyChange, Node, Operands, Structure, Unit};

use super::descent::{MoveSet, ScoredUnit, run_descent, select_best_unit};
use super::moves::{
    apply_moves, combine_moves, copy_additions, list_moves, list_structure_moves,
    list_widening_moves,
};
use super::tree_edits::list_trees_with_leaf_moved;
use crate::experiments::grouping::{Grouping, PairKind};
use crate::observations::ObservationSet;
use crate::shape::Shape;

/// Returns `tree_unit` and, if its `c` is always zero, the variants that add `c` elsewhere.
/// Cancellation tests cannot locate such a `c`, but adding it still rounds the other term.
fn list_zero_c_variants(tree_unit: Unit) -> Vec<Unit> {
    let mut variants = vec![tree_unit.clone()];
    if let Some(tree) = tree_unit.build_tree()
        && tree_unit.operands == Operands::Ab
    {
        let exp_bits = tree_unit.node_format.exp_bits;
        let frac_bits = tree_unit.out_frac_bits.min(tree_unit.node_format.frac_bits);
        let moves = combine_moves([
            list_moves(Key::Order, list_trees_with_leaf_moved(&tree, &Node::C)),
            list_moves(Key::OutFracBits, [tree_unit.acc_format.frac_bits]),
            list_moves(Key::NodeFormat, [format!("e{exp_bits}m{frac_bits}")]),
        ]);
        variants.extend(apply_moves(&tree_unit, moves));
    }
    variants
}

/// One way to write the measured order of additions, a `Grouping`, as a tree.
#[derive(Clone, Copy, PartialEq)]
struct TreeStart {
    block: usize,
    pair_kind: PairKind,
}

impl TreeStart {
    /// Returns the trees with this order, with and without a window. Their other keys come from
    /// `template`.
    fn list_units(self, template: &Unit, grouping: &Grouping) -> Vec<Unit> {
        let has_c = template.operands != Operands::Ab;
        let structure = if template.structure.is_tree() {
            template.structure
        } else {
            Structure::Tree
        };
        let tree_move = vec![
            KeyChange::new(Key::Structure, structure),
            KeyChange::new(Key::Block, self.block),
            KeyChange::new(
                Key::Order,
                grouping.format_order(self.block, self.pair_kind, has_c),
            ),
        ];
        let window_bits = template
            .frac_bits
            .unwrap_or(template.acc_format.frac_bits + 2);
        let window_moves = list_moves(Key::FracBits, [window_bits.to_string(), "exact".into()]);
        let moves = combine_moves([vec![tree_move], window_moves]);
        apply_moves(template, moves)
            .flat_map(list_zero_c_variants)
            .collect()
    }
}

/// Returns the best tree found whose additions have the measured `grouping`.
pub fn fit_tree_to_grouping(
    observations: &ObservationSet,
    template: &Unit,
    grouping: &Grouping,
) -> Option<ScoredUnit> {
    // Among the block sizes that fit equally well, the smallest is chosen: it is the number of
    // lanes after which the order of additions repeats.
    let units_of_all_blocks = (1..=grouping.lane_count).flat_map(|block| {
        TreeStart {
            block,
            pair_kind: PairKind::Rounded,
        }
        .list_units(template, grouping)
    });
    let block = select_best_unit(observations, units_of_all_blocks)?
        .unit
        .block;

    let mut starts = vec![
        TreeStart {
            block,
            pair_kind: PairKind::Rounded,
        },
        TreeStart {
            block: grouping.lane_count,
            pair_kind: PairKind::Rounded,
        },
        TreeStart {
            block,
            pair_kind: PairKind::Fused,
        },
    ];
    starts.dedup();
    let mut results = Vec::new();
    for start in starts {
        let units = start.list_units(template, grouping).into_iter();
        let start = select_best_unit(observations, units)?;
        let result = run_descent(observations, start, MoveSet::SingleKeyInStructure);
        if result.mismatch_count == 0 {
            return Some(result);
        }
        results.push(result);
    }
    results.into_iter().reduce(ScoredUnit::select_better)
}

/// Returns the units from which a descent is restarted, the most promising first.
fn list_restart_units(
    observations: &ObservationSet,
    current: &Unit,
    default_unit: &Unit,
) -> Vec<Unit> {
    let mut starts = Vec::from_iter(current.with_changes(&list_widening_moves(current)[0]));
    starts.extend(apply_moves(current, list_structure_moves(current)));

    let shape = Shape::of(default_unit);
    let profiles = shape
        .iter_profiles()
        .filter_map(|profile| profile.unit.with_change(Key::Nan, "any"));
    starts.extend(select_best_unit(observations, profiles).map(|closest| closest.unit));

    // These units have the structure, block size, window and order of `current`. They vary `sticky`
    // and `out_round`, and have the default value of every other key.
    let rounding_moves = combine_moves([
        vec![copy_additions(current)],
        list_moves(Key::Sticky, ["no", "yes"]),
        list_moves(Key::OutRound, ["rne", "rdn", "rup"]),
    ]);
    starts.extend(apply_moves(default_unit, rounding_moves));
    starts.extend(apply_moves(
        default_unit,
        list_structure_moves(default_unit),
    ));
    starts
}

/// Runs descents from each structure, from other roundings and from the closest library profile.
/// Returns the best unit found, which is `current` if none is better.
pub fn run_restarts(
    observations: &ObservationSet,
    current: ScoredUnit,
    default_unit: &Unit,
) -> ScoredUnit {
    let mut best = current.clone();
    for start in list_restart_units(observations, &current.unit, default_unit) {
        if best.mismatch_count == 0 {
            break;
        }
        let start = ScoredUnit::new(observations, start);
        best = best.select_better(run_descent(
            observations,
            start,
            MoveSet::SingleKeyInStructure,
        ));
    }
    if best.unit == current.unit {
        return best;
    }
    run_descent(observations, best, MoveSet::Compound)
}
