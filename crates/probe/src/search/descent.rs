//! Fits a unit to observations by greedy descent on the number of mismatches.

use dotcheck_core::batch::{GROUP_SIZE, Layout};
use dotcheck_core::unit::{Key, Unit};

use super::beam::{BeamLimits, Scored, run_beam_search};
use super::moves::{
    COMPOUND_MOVE_LISTERS, Move, MoveLister, apply_moves, list_leaf_moves, list_single_key_moves,
};
use crate::observations::{ObservationBatch, ObservationRef, ObservationSet, UnitEvaluator};

/// A move is a set of key changes, and is promising if it fixes some of the sampled mismatches.
/// This is the number of promising moves that are tried on all observations even after one has
/// reduced the mismatch count.
const MIN_TRIAL_COUNT: usize = 4;
/// The number of promising moves that are tried on all observations if none reduces the mismatch
/// count.
const MAX_TRIAL_COUNT: usize = 24;
/// With at most this many mismatches, a trial exceeds its mismatch limit after few batches, so 16
/// times `MAX_TRIAL_COUNT` moves are tried.
const LOW_MISMATCH_COUNT: usize = 32;

/// A unit, and the number of observations that it does not reproduce.
#[derive(Clone)]
pub struct ScoredUnit {
    pub unit: Unit,
    pub mismatch_count: usize,
}

impl ScoredUnit {
    pub fn new(observations: &ObservationSet, unit: Unit) -> Self {
        Self {
            mismatch_count: observations.count_mismatches(&unit),
            unit,
        }
    }

    /// Returns the unit with fewer mismatches, or `self` if they are tied.
    pub fn select_better(self, other: Self) -> Self {
        if other.mismatch_count < self.mismatch_count {
            other
        } else {
            self
        }
    }
}

impl Scored for ScoredUnit {
    fn get_cost(&self) -> f64 {
        self.mismatch_count as f64
    }

    fn is_exact(&self) -> bool {
        self.mismatch_count == 0
    }
}

/// The moves that a descent may take.
#[derive(Clone, Copy, PartialEq)]
pub enum MoveSet {
    /// Changes of one key.
    SingleKey,
    /// Changes of one key other than `structure`.
    SingleKeyInStructure,
    /// Changes of one key, and if none reduces the mismatch count, of several keys.
    Compound,
    /// As `Compound`, but no move changes `structure`.
    CompoundInStructure,
    /// As `Compound`, and finally the moves of each leaf of a tree to every other position.
    CompoundWithLeafMoves,
}

impl MoveSet {
    /// Returns the lists of moves from `unit`, the smallest changes first. Each list is computed
    /// only when it is needed.
    fn iter_move_lists(self, unit: &Unit) -> impl Iterator<Item = Vec<Move>> {
        let mut listers: Vec<MoveLister> = vec![list_single_key_moves];
        if !matches!(self, Self::SingleKey | Self::SingleKeyInStructure) {
            listers.extend(COMPOUND_MOVE_LISTERS);
        }
        if self == Self::CompoundWithLeafMoves {
            listers.push(list_leaf_moves);
        }
        let is_structure_fixed =
            matches!(self, Self::SingleKeyInStructure | Self::CompoundInStructure);
        listers.into_iter().map(move |list_moves| {
            let mut moves = list_moves(unit);
            if is_structure_fixed {
                moves.retain(|changes| changes.iter().all(|change| change.key != Key::Structure));
            }
            moves
        })
    }
}

/// Applies moves of `move_set` to `start` for as long as one reduces the number of mismatches.
pub fn run_descent(
    observations: &ObservationSet,
    start: ScoredUnit,
    move_set: MoveSet,
) -> ScoredUnit {
    let limits = BeamLimits {
        width: 1,
        max_round_count: usize::MAX,
    };
    let mut ranking = run_beam_search(vec![start], limits, |beam| {
        let current = &beam[0];
        let screen = MoveScreen::new(observations, current);
        let mut move_lists = move_set.iter_move_lists(&current.unit);
        Vec::from_iter(move_lists.find_map(|moves| screen.find_improvement(moves)))
    });
    ranking.swap_remove(0)
}

/// Returns the first of `units` that has the fewest mismatches.
pub fn select_best_unit(
    observations: &ObservationSet,
    units: impl Iterator<Item = Unit>,
) -> Option<ScoredUnit> {
    let mut best: Option<ScoredUnit> = None;
    for unit in units {
        let max_count = match &best {
            Some(best) if best.is_exact() => break,
            Some(best) => best.mismatch_count - 1,
            None => usize::MAX,
        };
        if let Some(mismatch_count) = observations.count_mismatches_up_to(&unit, max_count) {
            best = Some(ScoredUnit {
                unit,
                mismatch_count,
            });
        }
    }
    best
}

/// Estimates from two small samples which moves are worth a trial on all observations.
struct MoveScreen<'a> {
    observations: &'a ObservationSet,
    current: &'a ScoredUnit,
    /// A sample of the observations that the current unit does not reproduce.
    mismatch_sample: ObservationBatch,
    /// A sample of the observations that it reproduces.
    match_sample: ObservationBatch,
    match_count: usize,
}

/// A unit that fixes some of the sampled mismatches.
struct PromisingUnit {
    unit: Unit,
    estimated_gain: f64,
}

impl<'a> MoveScreen<'a> {
    fn new(observations: &'a ObservationSet, current: &'a ScoredUnit) -> Self {
        let sample_evenly = |pool: &[ObservationRef]| {
            let mut sample = ObservationBatch::with_layout(Layout::from_unit(&current.unit));
            let sample_len = pool.len().min(GROUP_SIZE);
            for index in 0..sample_len {
                sample.push(pool[index * pool.len() / sample_len]);
            }
            sample
        };
        let mismatches = observations.list_mismatches(&current.unit);
        // The mismatches are in the order of the set, so one pass over the set can skip them.
        let mut remaining_mismatches = mismatches.iter().peekable();
        let matches: Vec<ObservationRef> = observations
            .iter()
            .filter(|observation| remaining_mismatches.next_if_eq(&observation).is_none())
            .collect();
        Self {
            observations,
            current,
            mismatch_sample: sample_evenly(&mismatches),
            match_sample: sample_evenly(&matches),
            match_count: matches.len(),
        }
    }

    /// Estimates by how much `unit` reduces the number of mismatches. Returns `None` if it fixes
    /// none of the sampled ones.
    fn estimate_gain(&self, unit: &Unit) -> Option<f64> {
        let mut evaluator = UnitEvaluator::new(unit);
        let mut measure_mismatch_rate = |sample: &ObservationBatch| {
            evaluator.iter_mismatches(sample).count() as f64 / sample.len().max(1) as f64
        };
        let fix_rate = 1.0 - measure_mismatch_rate(&self.mismatch_sample);
        if fix_rate <= 0.0 {
            return None;
        }
        let fixed_count = fix_rate * self.current.mismatch_count as f64;
        let broken_count = measure_mismatch_rate(&self.match_sample) * self.match_count as f64;
        Some(fixed_count - broken_count)
    }

    /// Returns the best unit among the promising `moves`, if it is better than the current one.
    fn find_improvement(&self, moves: Vec<Move>) -> Option<ScoredUnit> {
        let mut candidates = Vec::new();
        for unit in apply_moves(&self.current.unit, moves) {
            if unit != self.current.unit
                && let Some(estimated_gain) = self.estimate_gain(&unit)
            {
                candidates.push(PromisingUnit {
                    unit,
                    estimated_gain,
                });
            }
        }
        candidates.sort_by(|left, right| right.estimated_gain.total_cmp(&left.estimated_gain));
        let trial_factor = if self.current.mismatch_count <= LOW_MISMATCH_COUNT {
            16
        } else {
            1
        };
        candidates.truncate(MAX_TRIAL_COUNT * trial_factor);

        let mut best: Option<ScoredUnit> = None;
        for (trial_index, PromisingUnit { unit, .. }) in candidates.into_iter().enumerate() {
            let best_count = best.as_ref().unwrap_or(self.current).mismatch_count;
            if best_count == 0 || (best.is_some() && trial_index >= MIN_TRIAL_COUNT) {
                break;
            }
            if let Some(count) = self
                .observations
                .count_mismatches_up_to(&unit, best_count - 1)
            {
                best = Some(ScoredUnit {
                    unit,
                    mismatch_count: count,
                });
            }
        }
        best
    }
}
