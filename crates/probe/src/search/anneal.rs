//! Fits a unit by simulated annealing, for when every small change increases the mismatches.
//!
//! One wrong key can compensate for much of another, and a greedy descent that has accepted both is
//! at a local minimum. A random walk that also accepts worse units can leave that minimum.

use dotcheck_core::unit::{Key, KeyChange, Normalize, Structure, Unit};
use rand::RngExt;
use rand_chacha::ChaCha8Rng;

use super::descent::{MoveSet, ScoredUnit, run_descent};
use super::keys::list_likely_values;
use super::moves::copy_additions;
use super::random_moves::MoveGenerator;
use crate::experiments::grouping::Grouping;
use crate::observations::ObservationSet;
use crate::terms::list_used_slots;

const WALK_COUNT: usize = 8;
/// The number of steps of each walk when the `effort` of `run_annealing` is 0.
const BASE_STEP_COUNT: usize = 4_000;
/// The inverse temperature at the start of most walks. The energy of a unit is the inverse
/// temperature times `ln(mismatch_count + 2)`, plus its complexity penalty.
const INITIAL_INVERSE_TEMPERATURE: f64 = 8.0;
/// The inverse temperature at the end of every walk.
const FINAL_INVERSE_TEMPERATURE: f64 = 80.0;
/// The number of steps after which `MoveGenerator::suspect_slots` is recomputed.
const SUSPECT_REFRESH_INTERVAL: usize = 64;

/// Returns a unit that has no more mismatches than `start`. Each increment of `effort` doubles the
/// length of the walks.
pub fn run_annealing(
    observations: &ObservationSet,
    start: &ScoredUnit,
    default_unit: &Unit,
    grouping: Option<&Grouping>,
    effort: usize,
    rng: &mut ChaCha8Rng,
) -> ScoredUnit {
    let mut generator = MoveGenerator {
        rng,
        grouping,
        suspect_slots: Vec::new(),
    };
    let mut best = start.clone();
    // The mismatches of the units that earlier walks found are the observations that distinguish
    // similar units. Each sample includes some of those mismatches, even if they are rare.
    let mut earlier_units = vec![start.unit.clone()];
    for walk_index in 0..WALK_COUNT {
        // Kind 0 starts from the best unit, 1 from the default unit with the best unit's structure,
        // block size, window and order, 2 from a default tree, and 3 from the best unit at a low
        // temperature.
        let walk_kind = walk_index % 4;
        let initial_unit = match walk_kind {
            1 => default_unit.with_changes(&copy_additions(&best.unit)),
            2 => draw_default_tree(&best.unit, default_unit, &mut generator),
            _ => Some(best.unit.clone()),
        };
        let walk = Walk {
            initial_unit: initial_unit.unwrap_or_else(|| default_unit.clone()),
            initial_inverse_temperature: match walk_kind {
                3 => FINAL_INVERSE_TEMPERATURE / 2.0,
                _ => INITIAL_INVERSE_TEMPERATURE,
            },
            step_count: BASE_STEP_COUNT << effort,
        };
        let sampled_units = [&earlier_units[..], std::slice::from_ref(&best.unit)].concat();
        let sample = observations.draw_sample(&sampled_units, generator.rng);
        let result = ScoredUnit::new(observations, run_walk(walk, &sample, &mut generator));
        let result = run_descent(observations, result, MoveSet::SingleKey);
        earlier_units.push(result.unit.clone());
        if result.mismatch_count < best.mismatch_count {
            best = run_descent(observations, result, MoveSet::Compound);
        }
        if best.mismatch_count == 0 {
            break;
        }
    }
    run_descent(observations, best, MoveSet::CompoundWithLeafMoves)
}

/// Draws a tree with default keys, which usually has the measured order.
fn draw_default_tree(
    current: &Unit,
    default_unit: &Unit,
    generator: &mut MoveGenerator,
) -> Option<Unit> {
    let mut changes = vec![
        KeyChange::new(Key::Structure, Structure::Tree),
        KeyChange::new(Key::FracBits, current.acc_format.frac_bits),
    ];
    changes.extend(generator.draw_block_move(current));
    default_unit.with_changes(&changes)
}

/// Returns a penalty for features that real designs rarely have. It biases the walk towards the
/// usual value of a key, unless another value explains more observations.
fn compute_complexity_penalty(unit: &Unit) -> f64 {
    let has_unusual_format = |key| {
        let format = unit.format_value(key);
        format != unit.acc_format.to_string() && !list_likely_values(unit, key).contains(&format)
    };
    let penalty = 2 * usize::from(unit.min_align_exp.is_some())
        + usize::from(unit.sticky)
        + usize::from(unit.normalize_products != Normalize::No)
        + usize::from(unit.out_frac_bits != unit.acc_format.frac_bits)
        + 3 * usize::from(has_unusual_format(Key::NodeFormat))
        + 3 * usize::from(has_unusual_format(Key::ProductFormat))
        + unit.build_tree().map_or(0, |tree| tree.count_fused_nodes());
    penalty as f64
}

/// The parameters of one random walk.
struct Walk {
    initial_unit: Unit,
    initial_inverse_temperature: f64,
    step_count: usize,
}

/// Runs one walk, and returns the visited unit that has the fewest mismatches on `sample`.
fn run_walk(walk: Walk, sample: &ObservationSet, generator: &mut MoveGenerator) -> Unit {
    let Walk {
        initial_unit,
        initial_inverse_temperature,
        step_count,
    } = walk;
    let cooling_ratio = FINAL_INVERSE_TEMPERATURE / initial_inverse_temperature;
    let mut current = ScoredUnit::new(sample, initial_unit);
    let mut current_penalty = compute_complexity_penalty(&current.unit);
    let mut best = current.clone();
    for step in 0..step_count {
        if best.mismatch_count == 0 {
            break;
        }
        if step % SUSPECT_REFRESH_INTERVAL == 0 {
            let mismatches = sample.list_mismatches(&current.unit).into_iter();
            generator.suspect_slots = mismatches
                .map(|mismatch| list_used_slots(&current.unit, &mismatch.get_vector()))
                .collect();
        }
        let neighbour = generator.draw_neighbour(&current.unit);
        let Some(unit) = neighbour.filter(|unit| *unit != current.unit) else {
            continue;
        };
        let progress = step as f64 / step_count as f64;
        let inverse_temperature = initial_inverse_temperature * cooling_ratio.powf(progress);
        // This is the Metropolis criterion, solved for the largest accepted number of mismatches.
        // Drawing the random number first lets most trials stop after one or two batches.
        let allowed_energy_increase = -generator.rng.random::<f64>().ln();
        let penalty = compute_complexity_penalty(&unit);
        let log_ratio = (allowed_energy_increase + current_penalty - penalty) / inverse_temperature;
        let max_count = (current.mismatch_count + 2) as f64 * log_ratio.exp() - 2.0;
        if let Some(mismatch_count) = sample.count_mismatches_up_to(&unit, max_count as usize) {
            current = ScoredUnit {
                unit,
                mismatch_count,
            };
            current_penalty = penalty;
            best = best.select_better(current.clone());
        }
    }
    best.unit
}
