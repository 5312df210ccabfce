//! Rules out the alternatives to a unit that reproduces all observations. An alternative is a unit
//! that differs from it in a key or two.
//!
//! For each alternative that the observations still allow, this module searches for vectors on
//! which the unit and the alternative differ. The probe then sends those vectors, which are called
//! queries, to the device.

use dotcheck_core::batch::Vector;
use dotcheck_core::number::Format;
use dotcheck_core::unit::{Key, KeyChange, Structure, Unit};

use crate::generate::distinguishing::{
    DEEP_ATTEMPT_COUNT, DEFAULT_ATTEMPT_COUNT, DistinguishingSearch,
};
use crate::observations::ObservationSet;
use crate::search::keys::{
    ENUMERATED_KEYS, KeyScope, NUMERIC_KEYS, format_values, list_likely_values, list_other_values,
};
use crate::search::moves::{
    Move, apply_moves, combine_moves, get_max_window_bits, list_block_sizes, list_edited_orders,
    list_likely_moves, list_moves,
};
use crate::search::tree_edits::has_same_datapath;
use crate::terms::{get_product_exponents, get_term_exponents};

/// The number of vectors that are tried on an alternative with another block size, order or product
/// format. There are many such alternatives, and one that differs at all differs on many vectors.
const STRUCTURAL_ATTEMPT_COUNT: usize = 6 << 10;
/// The number of vectors that are tried on an alternative once some query is pending. It is small
/// because all alternatives are examined again after that query.
const QUICK_ATTEMPT_COUNT: usize = 1 << 12;
/// The number of products (vectors times lanes) that are evaluated for a key that affects only the
/// last bit of the window.
const RARE_DIFFERENCE_PRODUCT_COUNT: usize = 1 << 21;
/// The number of distinguishing vectors that the device gets for each alternative.
const QUERIES_PER_ALTERNATIVE: usize = 3;

/// What is known about the other values of one key.
pub struct KeyStatus {
    pub key: Key,
    /// The nearest alternatives that the observations rule out.
    pub refuted_units: Vec<Unit>,
    /// The values, or ranges of values, that no vector was found to distinguish from the unit's.
    pub indistinguishable_values: Vec<String>,
}

impl KeyStatus {
    fn new(key: Key) -> Self {
        Self {
            key,
            refuted_units: Vec::new(),
            indistinguishable_values: Vec::new(),
        }
    }
}

/// The result of examining all alternatives once.
pub struct Examination {
    pub key_statuses: Vec<KeyStatus>,
    /// Vectors whose results would rule out more alternatives. If there are none, the unit is final.
    pub queries: Vec<Vector>,
}

/// Examines the alternatives to `search.unit`, which must explain all `observations`.
pub fn examine_alternatives(
    search: &mut DistinguishingSearch,
    observations: &ObservationSet,
) -> Examination {
    let unit = &search.unit.clone();
    let mut eliminator = HypothesisEliminator {
        unit,
        observations,
        search,
        queries: Vec::new(),
        neutral_window_moves: Vec::new(),
    };
    let tree_keys = [Key::Order, Key::ProductFormat, Key::NodeFormat];
    let mut keys = [&ENUMERATED_KEYS[..], &NUMERIC_KEYS, &tree_keys].concat();
    keys.sort();
    keys.retain(|&key| unit.uses_key(key));
    let key_statuses: Vec<KeyStatus> = keys
        .into_iter()
        .map(|key| eliminator.examine_key(key))
        .collect();
    if eliminator.queries.is_empty() && unit.frac_bits.is_none() && unit.has_fused_addition() {
        eliminator.examine_windows_with_other_rounding();
    }
    if eliminator.queries.is_empty() {
        eliminator.examine_compound_moves(&key_statuses);
    }
    Examination {
        key_statuses,
        queries: eliminator.queries,
    }
}

fn get_rare_difference_attempt_count(unit: &Unit) -> usize {
    let attempt_count = RARE_DIFFERENCE_PRODUCT_COUNT / unit.lanes;
    attempt_count.clamp(DEFAULT_ATTEMPT_COUNT, 8 * DEFAULT_ATTEMPT_COUNT)
}

/// Returns the other values of `key`, as sequences that approach the value in `unit`.
///
/// If one value of a sequence can be distinguished from the unit, the values before it are assumed
/// to be distinguishable too. A value of an unordered key forms a sequence by itself.
fn list_value_sequences(unit: &Unit, key: Key) -> Vec<Vec<String>> {
    let split_values = |values: Vec<String>| values.into_iter().map(|value| vec![value]).collect();
    match key {
        Key::FracBits => list_window_sequences(unit),
        Key::MinAlignExp => list_min_align_exp_sequences(unit),
        Key::OutFracBits => {
            let wider = (unit.out_frac_bits + 1..=unit.acc_format.frac_bits).rev();
            vec![format_values(1..unit.out_frac_bits), format_values(wider)]
        }
        Key::Block => {
            let mut blocks = list_block_sizes(unit);
            blocks.sort_by_key(|block| block.abs_diff(unit.block));
            split_values(format_values(blocks))
        }
        Key::Order => {
            split_values([list_likely_values(unit, key), list_edited_orders(unit)].concat())
        }
        Key::NodeFormat => list_format_sequences(unit.node_format),
        Key::ProductFormat => {
            let mut sequences = list_format_sequences(unit.product_format.unwrap_or(Format::FP64));
            let widest = if unit.product_format.is_some() {
                "exact"
            } else {
                "fp64"
            };
            sequences.push(vec![widest.into()]);
            sequences
        }
        _ => split_values(list_likely_values(unit, key)),
    }
}

fn list_window_sequences(unit: &Unit) -> Vec<Vec<String>> {
    let max_width = get_max_window_bits(unit);
    let Some(width) = unit.frac_bits else {
        return vec![format_values(1..=max_width)];
    };
    let wider = [
        vec!["exact".into()],
        format_values((width + 1..=max_width).rev()),
    ]
    .concat();
    vec![format_values(1..width), wider]
}

fn list_min_align_exp_sequences(unit: &Unit) -> Vec<Vec<String>> {
    let exponents = get_term_exponents(unit);
    let min_exponent = (*exponents.start()).max(-1000);
    let max_exponent = (*exponents.end()).min(1000);
    let Some(exponent) = unit.min_align_exp else {
        return vec![format_values((min_exponent..=max_exponent).rev())];
    };
    let lower = [vec!["none".into()], format_values(min_exponent..exponent)].concat();
    vec![lower, format_values((exponent + 1..=max_exponent).rev())]
}

/// Returns the formats that differ from `format` in the width of one field.
fn list_format_sequences(format: Format) -> Vec<Vec<String>> {
    let Format {
        exp_bits,
        frac_bits,
        ..
    } = format;
    let with_frac_bits = |bits: u32| format!("e{exp_bits}m{bits}");
    let with_exp_bits = |bits: u32| format!("e{bits}m{frac_bits}");
    vec![
        (1..frac_bits).map(with_frac_bits).collect(),
        (frac_bits + 1..=Format::FP64.frac_bits)
            .rev()
            .map(with_frac_bits)
            .collect(),
        (2..exp_bits).map(with_exp_bits).collect(),
        (exp_bits + 1..=Format::FP64.exp_bits)
            .rev()
            .map(with_exp_bits)
            .collect(),
    ]
}

struct HypothesisEliminator<'a> {
    unit: &'a Unit,
    observations: &'a ObservationSet,
    search: &'a mut DistinguishingSearch,
    queries: Vec<Vector>,
    /// The largest changes of `frac_bits` and `min_align_exp` that changed no result.
    neutral_window_moves: Vec<Move>,
}

impl HypothesisEliminator<'_> {
    fn examine_key(&mut self, key: Key) -> KeyStatus {
        let mut status = KeyStatus::new(key);
        if KeyScope::All.is_key_searched(self.unit, key) {
            for values in list_value_sequences(self.unit, key) {
                self.test_sequence(self.unit, &values, &mut status);
            }
        }
        status
    }

    /// Examines alignment windows that do not simply truncate. A device that appears to add exactly
    /// may have such a window, even when every truncating window is ruled out.
    fn examine_windows_with_other_rounding(&mut self) {
        let unit = self.unit;
        let moves = [
            list_likely_moves(unit, Key::AlignRound),
            list_moves(Key::Sticky, ["yes"]),
            list_moves(Key::NormalizeProducts, ["carry"]),
        ];
        let widths = format_values(1..=get_max_window_bits(unit));
        for base in apply_moves(unit, moves.concat()).filter(|base| base != unit) {
            self.test_sequence(&base, &widths, &mut KeyStatus::new(Key::FracBits));
        }
    }

    /// Examines moves (sets of key changes) that change several keys whose effects can cancel each
    /// other.
    fn examine_compound_moves(&mut self, key_statuses: &[KeyStatus]) {
        let unit = self.unit;
        let observations = self.observations;
        let build_fitting_unit = |changes: &[KeyChange]| {
            unit.with_changes(changes)
                .filter(|changed| observations.is_explained_by(changed))
        };
        let moves = [
            list_structure_exchanges(unit),
            self.list_key_pair_moves(key_statuses),
        ];
        for changes in moves.concat() {
            let Some(alternative) = build_fitting_unit(&changes) else {
                continue;
            };
            // Two changes that compensate for each other are rare, and usually change the result of
            // some vector, so more vectors are tried on them.
            let is_compensating = changes.len() == 2
                && changes
                    .chunks(1)
                    .any(|change| build_fitting_unit(change).is_none());
            let attempt_count = if is_compensating {
                get_rare_difference_attempt_count(unit)
            } else {
                DEFAULT_ATTEMPT_COUNT
            };
            self.add_queries(&alternative, attempt_count);
        }
    }

    /// Returns the moves that change two enumerated keys, or one of them and the window.
    fn list_key_pair_moves(&self, key_statuses: &[KeyStatus]) -> Vec<Move> {
        let unit = self.unit;
        let mut window_moves = Vec::new();
        for KeyStatus {
            key, refuted_units, ..
        } in key_statuses
        {
            if matches!(key, Key::FracBits | Key::MinAlignExp) {
                let values = refuted_units
                    .iter()
                    .map(|refuted| refuted.format_value(*key));
                window_moves.extend(list_moves(*key, values));
            }
        }
        window_moves.extend_from_slice(&self.neutral_window_moves);
        let mut lists = vec![window_moves];
        // Index 0 is `structure`, which `list_structure_exchanges` covers.
        for &key in &ENUMERATED_KEYS[1..] {
            if KeyScope::All.is_key_searched(unit, key) {
                lists.push(list_moves(key, list_other_values(unit, key)));
            }
        }
        let mut moves = Vec::new();
        for (index, list) in lists.iter().enumerate() {
            moves.extend(combine_moves([list.clone(), lists[index + 1..].concat()]));
        }
        moves
    }

    /// Adds queries that distinguish `alternative` from the unit, and returns whether it found any.
    fn add_queries(&mut self, alternative: &Unit, attempt_count: usize) -> bool {
        let differences = self.search.find_differences(alternative, attempt_count);
        let is_distinguished = !differences.is_empty();
        self.queries
            .extend(differences.into_iter().take(QUERIES_PER_ALTERNATIVE));
        is_distinguished
    }

    /// Returns how many vectors to try on `alternative`, which differs from the unit in `key`.
    fn choose_attempt_count(&self, alternative: &Unit, key: Key) -> usize {
        let aligns_exact_products =
            !alternative.structure.is_tree() || alternative.product_format.is_none();
        let min_product_exponent = *get_product_exponents(alternative).start();
        match key {
            Key::Order | Key::Block => STRUCTURAL_ATTEMPT_COUNT,
            Key::ProductFormat if !self.unit.has_alignment_window() => STRUCTURAL_ATTEMPT_COUNT,
            Key::NormalizeProducts if aligns_exact_products => DEEP_ATTEMPT_COUNT,
            Key::MinAlignExp if alternative.min_align_exp <= Some(min_product_exponent) => {
                DEFAULT_ATTEMPT_COUNT
            }
            Key::MinAlignExp | Key::Sticky => get_rare_difference_attempt_count(self.unit),
            _ => DEFAULT_ATTEMPT_COUNT,
        }
    }

    /// Tests `base` with those `values` of `status.key` that the observations allow. The step
    /// between the tested indices of `values` grows by about half each time. The test stops at the
    /// first value that cannot be distinguished from the unit.
    fn test_sequence(&mut self, base: &Unit, values: &[String], status: &mut KeyStatus) {
        let key = status.key;
        let unit = self.unit;
        let build_alternative = |value: &String| {
            base.with_change(key, value)
                .filter(|changed| !has_same_datapath(changed, unit))
        };
        let refuted_count = values.partition_point(|value| {
            build_alternative(value)
                .is_none_or(|alternative| !self.observations.is_explained_by(&alternative))
        });
        status
            .refuted_units
            .extend(values[..refuted_count].last().and_then(build_alternative));

        let has_pending_queries = !self.queries.is_empty();
        let offsets = std::iter::successors(Some(0), |&offset| Some(offset + 1 + offset / 2));
        let indices = offsets.map(|offset| refuted_count + offset);
        for index in indices.take_while(|&index| index < values.len()) {
            let Some(alternative) = build_alternative(&values[index]) else {
                continue;
            };
            let attempt_count = if has_pending_queries {
                QUICK_ATTEMPT_COUNT
            } else {
                self.choose_attempt_count(&alternative, key)
            };
            if self.add_queries(&alternative, attempt_count) {
                continue;
            }
            if matches!(key, Key::FracBits | Key::MinAlignExp) && base == unit {
                self.neutral_window_moves
                    .push(vec![KeyChange::from_unit(key, &alternative)]);
            }
            let description = match &values[index..] {
                [farthest, .., nearest] => format!("{nearest} to {farthest}"),
                _ => alternative.format_value(key),
            };
            if !status.indistinguishable_values.contains(&description) {
                status.indistinguishable_values.push(description);
            }
            break;
        }
    }
}

/// Returns moves to other structures, with the changes that can make them resemble `unit`.
fn list_structure_exchanges(unit: &Unit) -> Vec<Move> {
    let mut moves = Vec::new();
    // A rounded product in another structure can resemble an alignment window.
    if unit.has_alignment_window() {
        moves.extend(combine_moves([
            list_moves(Key::Structure, list_other_values(unit, Key::Structure)),
            list_likely_moves(unit, Key::ProductFormat),
            list_moves(Key::IeeeZero, ["no", "yes"]),
        ]));
    }
    // `Tree` and `FtzTree` differ only in how they flush subnormals and sign zeros, and the keys
    // for signed zeros and flushing can compensate for that difference.
    let other_tree = match unit.structure {
        Structure::Tree => Structure::FtzTree,
        Structure::FtzTree => Structure::Tree,
        _ => return moves,
    };
    let flush_keys = [Key::FlushInputs, Key::FlushOutputs];
    moves.extend(combine_moves([
        list_moves(Key::Structure, [other_tree]),
        list_moves(Key::SignedZero, ["no", "yes"]),
        list_moves(Key::IeeeZero, ["no", "yes"]),
        vec![flush_keys.map(|key| KeyChange::from_unit(key, unit)).into()],
    ]));
    moves
}
