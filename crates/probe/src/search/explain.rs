//! Ranks the units that differ from a reference in a few keys by how well they explain results.

use std::collections::HashSet;

use dotcheck_core::batch::Results;
use dotcheck_core::unit::{KeyChange, Settings, Unit};
use itertools::Itertools;

use super::beam::{BeamLimits, Scored, run_beam_search};
use super::keys::KeyScope;
use crate::observations::ObservationBatch;

/// The number of best hypotheses that get a further change in each round.
const BEAM_WIDTH: usize = 3;
/// The number of observations that are compared first. Most wrong hypotheses fail on them.
const SCREENING_LEN: usize = 256;

/// A candidate for what a design computes.
#[derive(Clone, Debug)]
pub struct Hypothesis {
    /// The unit of each of the design's modes.
    pub modes: Vec<Unit>,
    /// The changes that were applied to every mode of the starting point.
    pub changes: Vec<KeyChange>,
    /// The index of that starting point. Index 0 is the reference.
    pub(crate) start_index: usize,
}

/// How well a hypothesis explains the observations.
pub(crate) struct Score<T> {
    /// The value by which hypotheses are ranked. Lower is better.
    pub cost: f64,
    /// Whether the hypothesis reproduces every observation.
    pub is_exact: bool,
    /// What the caller measured to compute the cost.
    pub measurement: T,
}

pub(crate) struct ScoredHypothesis<T> {
    pub hypothesis: Hypothesis,
    pub score: Score<T>,
}

impl<T> Scored for ScoredHypothesis<T> {
    fn get_cost(&self) -> f64 {
        self.score.cost
    }

    fn is_exact(&self) -> bool {
        self.score.is_exact
    }
}

/// The hypotheses that [`rank_hypotheses`] considers.
pub(crate) struct SearchSpace<'a> {
    /// The unit of each mode of the reference, which is not a hypothesis itself.
    pub reference: &'a [Unit],
    /// Further starting points with one mode. Each counts as one change of the reference.
    pub other_starts: Vec<Unit>,
    pub scope: KeyScope,
    pub max_change_count: usize,
}

impl<'a> SearchSpace<'a> {
    /// Returns the space of all hypotheses that differ from `reference` in one key.
    pub fn with_single_changes(reference: &'a [Unit], scope: KeyScope) -> Self {
        Self {
            reference,
            other_starts: Vec::new(),
            scope,
            max_change_count: 1,
        }
    }
}

/// Returns `unit` with `change` applied, or `None` if the result is invalid or out of `scope`.
fn apply_change(unit: &Unit, change: &KeyChange, scope: KeyScope) -> Option<Unit> {
    if scope.can_change_random_words() {
        let mut settings = Settings::default();
        for (key, value) in unit.iter_key_values() {
            settings = settings.with_value(key, value);
        }
        // `build_unit` fails for the tree of a software kernel that is wider than the largest
        // block. `with_changes` below still applies the changes that keep the random words of such
        // a unit.
        if let Ok(changed) = settings.with_value(change.key, &change.value).build_unit() {
            return Some(changed);
        }
    }
    unit.with_changes(std::slice::from_ref(change))
}

impl Hypothesis {
    /// Returns the hypotheses that change one more key, in every mode.
    fn list_neighbours(&self, scope: KeyScope) -> Vec<Self> {
        let changes = self
            .modes
            .iter()
            .flat_map(|unit| scope.list_single_changes(unit));
        let mut neighbours = Vec::new();
        for change in changes.unique_by(KeyChange::to_string) {
            if self.changes.iter().any(|earlier| earlier.key == change.key) {
                continue;
            }
            let modes = self
                .modes
                .iter()
                .map(|unit| apply_change(unit, &change, scope));
            if let Some(modes) = modes.collect() {
                let changes = [&self.changes[..], &[change]].concat();
                neighbours.push(Self {
                    modes,
                    changes,
                    start_index: self.start_index,
                });
            }
        }
        neighbours
    }
}

/// Scores hypotheses of `space`, and returns them with the best first. Of two that have the same
/// cost, the one with fewer changes comes first.
pub(crate) fn rank_hypotheses<T>(
    space: SearchSpace,
    mut compute_score: impl FnMut(&Hypothesis) -> Score<T>,
) -> Vec<ScoredHypothesis<T>> {
    let SearchSpace {
        reference,
        other_starts,
        scope,
        max_change_count,
    } = space;
    let mut visited = HashSet::from([reference.to_vec()]);
    let mut score_unvisited = |hypotheses: Vec<Hypothesis>| -> Vec<ScoredHypothesis<T>> {
        hypotheses
            .into_iter()
            .filter(|hypothesis| visited.insert(hypothesis.modes.clone()))
            .map(|hypothesis| ScoredHypothesis {
                score: compute_score(&hypothesis),
                hypothesis,
            })
            .collect()
    };
    let create_start = |modes, start_index| Hypothesis {
        modes,
        changes: Vec::new(),
        start_index,
    };
    let mut first_hypotheses: Vec<Hypothesis> = other_starts
        .into_iter()
        .zip(1..)
        .map(|(unit, index)| create_start(vec![unit], index))
        .collect();
    first_hypotheses.extend(create_start(reference.to_vec(), 0).list_neighbours(scope));

    let limits = BeamLimits {
        width: BEAM_WIDTH,
        max_round_count: max_change_count - 1,
    };
    run_beam_search(score_unvisited(first_hypotheses), limits, |beam| {
        let neighbours = beam
            .iter()
            .flat_map(|scored| scored.hypothesis.list_neighbours(scope));
        score_unvisited(neighbours.collect())
    })
}

/// Returns each change of one key with which `modes` reproduce all `observations`, flags included.
///
/// `predict_results` returns the golden results of the given modes for the vectors and the schedule
/// of a batch. It is a callback because the caller defines how an accumulator's sums are formed.
pub fn find_single_key_changes(
    modes: &[Unit],
    scope: KeyScope,
    observations: &[ObservationBatch],
    mut predict_results: impl FnMut(&[Unit], &ObservationBatch) -> Results,
) -> Vec<Hypothesis> {
    let screening_batch = observations
        .first()
        .map(|batch| batch.to_prefix(SCREENING_LEN));
    let compute_score = |hypothesis: &Hypothesis| {
        let is_exact = screening_batch.iter().chain(observations).all(|batch| {
            let predicted = predict_results(&hypothesis.modes, batch);
            batch
                .iter_mismatches(&hypothesis.modes, &predicted)
                .next()
                .is_none()
        });
        Score {
            cost: if is_exact { 0.0 } else { 1.0 },
            is_exact,
            measurement: (),
        }
    };
    let ranking = rank_hypotheses(
        SearchSpace::with_single_changes(modes, scope),
        compute_score,
    );
    ranking
        .into_iter()
        .take_while(Scored::is_exact)
        .map(|scored| scored.hypothesis)
        .collect()
}

#[cfg(test)]
mod tests {
    use dotcheck_core::golden::Golden;
    use dotcheck_core::number::Flags;
    use dotcheck_core::unit::Key;
    use rand::SeedableRng;
    use rand_chacha::ChaCha8Rng;

    use super::*;
    use crate::generate::patterns::Focus;
    use crate::generate::vectors::{VectorGenerator, VectorKind};
    use crate::observations::ObservedFlags;

    fn predict_results(modes: &[Unit], observations: &ObservationBatch) -> Results {
        let mut results = Results::default();
        Golden::new(&modes[0]).evaluate(&observations.batch, true, &mut results);
        results
    }

    /// Returns the results and the flags of `device` for the mixed stimulus.
    fn observe_device(device: &str) -> ObservationBatch {
        let unit: Unit = device.parse().unwrap();
        let mut rng = ChaCha8Rng::seed_from_u64(1);
        let mut generator = VectorGenerator::new(&unit, Focus::Any, &mut rng);
        let batch = generator.generate_batch(VectorKind::Mixed, 4096);
        let mut observations = ObservationBatch::new(batch, Vec::new());
        let results = predict_results(&[unit], &observations);
        observations.d = results.d;
        observations.flags = Some(ObservedFlags {
            mask: Flags::all(),
            values: results.flags,
        });
        observations
    }

    fn list_changes(reference: &str, scope: KeyScope, batch: ObservationBatch) -> Vec<String> {
        let modes = [reference.parse().unwrap()];
        let hypotheses = find_single_key_changes(&modes, scope, &[batch], predict_results);
        hypotheses
            .iter()
            .map(|hypothesis| hypothesis.changes[0].to_string())
            .collect()
    }

    #[test]
    fn changed_key_is_found_only_within_scope() {
        let observations = observe_device("v100-fp16-fp32:block=2,lanes=4");
        let reference = "v100-fp16-fp32:lanes=4";
        assert_eq!(
            list_changes(reference, KeyScope::All, observations.clone()),
            ["block=2"]
        );
        assert!(list_changes(reference, KeyScope::FixedBlock, observations).is_empty());
    }

    #[test]
    fn flag_mismatch_rejects_hypothesis() {
        let mut observations = observe_device("v100-fp16-fp32:frac_bits=21");
        let changes = list_changes("v100-fp16-fp32", KeyScope::All, observations.clone());
        assert_eq!(changes, ["frac_bits=21"]);
        let last_flags = observations
            .flags
            .as_mut()
            .unwrap()
            .values
            .last_mut()
            .unwrap();
        *last_flags ^= Flags::all();
        assert!(list_changes("v100-fp16-fp32", KeyScope::All, observations).is_empty());
    }

    #[test]
    fn nan_pattern_is_ignored_only_under_nan_any() {
        let observations = observe_device("v100-fp16-fp32:frac_bits=21,nan=quiet");
        let changes = list_changes(
            "v100-fp16-fp32:nan=any",
            KeyScope::All,
            observations.clone(),
        );
        assert_eq!(changes, ["frac_bits=21"]);
        assert!(
            list_changes("v100-fp16-fp32:nan=all_ones", KeyScope::All, observations).is_empty()
        );
    }

    #[test]
    fn window_keys_are_not_searched_without_window() {
        let is_searched = |spec: &str| {
            let changes = KeyScope::All.list_single_changes(&spec.parse().unwrap());
            changes.iter().any(|change| change.key == Key::AlignRound)
        };
        assert!(is_searched("v100-fp16-fp32"));
        assert!(!is_searched("v100-fp16-fp32:frac_bits=exact"));
    }
}
