//! Ranks units by the number of recorded results that they reproduce.

use std::cmp::Reverse;
use std::collections::HashMap;

use dotcheck_core::error::Result;
use dotcheck_core::unit::{Key, KeyChange, Settings, Unit};

use crate::generate::distinguishing::DistinguishingSearch;
use crate::observations::{ObservationBatch, ObservationSet, UnitEvaluator};
use crate::search::descent::{MoveSet, ScoredUnit, run_descent};
use crate::search::explain::{Score, SearchSpace, rank_hypotheses};
use crate::search::keys::KeyScope;
use crate::search::restart::run_restarts;
use crate::shape::Shape;

/// The profile on which the names of candidates are based if the library has no profile of the
/// given formats.
const GENERIC_PROFILE: &str = "ieee";
/// The number of nearby units that are listed although they match fewer results than the best.
const RUNNER_UP_COUNT: usize = 5;
/// The candidates are selected on this many recorded vectors, which are held in memory. Later
/// vectors are streamed, and only add to the match counts.
const SEARCHED_ROW_COUNT: usize = 1 << 16;

/// One candidate of a ranking.
#[derive(Clone, Debug)]
pub struct RankedUnit {
    /// A profile's name, followed by any changed keys. Every command accepts it as its `UNIT`
    /// argument.
    pub name: String,
    /// The keys that differ from that profile. A library profile has none.
    pub changes: Vec<KeyChange>,
    /// The unit, with the lanes of the recorded vectors.
    pub unit: Unit,
    /// The number of results that the unit reproduces exactly.
    pub match_count: usize,
}

impl RankedUnit {
    /// Returns whether this is a library profile without changes.
    pub fn is_library_profile(&self) -> bool {
        self.changes.is_empty()
    }

    /// Names `unit` as the profile `base_name` with changed keys.
    fn from_base_profile(base_name: &str, unit: Unit, match_count: usize) -> Result<Self> {
        let mut settings: Settings = base_name.parse()?;
        let mut changes = Vec::new();
        for (key, value) in unit.iter_key_values().filter(|&(key, _)| key != Key::Lanes) {
            // The unit is rebuilt for each key, since the default of one can depend on another.
            if settings
                .build_unit()
                .is_ok_and(|current| current.format_value(key) == value)
            {
                continue;
            }
            settings = settings.with_value(key, &value);
            changes.push(KeyChange { key, value });
        }
        Ok(Self {
            name: settings.format_name(),
            changes,
            unit,
            match_count,
        })
    }
}

/// The candidates for one set of recorded vectors.
#[derive(Clone, Debug)]
pub struct Ranking {
    /// The number of recorded vectors.
    pub vector_count: usize,
    /// The candidates, the best first. A profile precedes the nearby units that are tied with it.
    pub units: Vec<RankedUnit>,
    /// The names of the profiles that are tied for first, grouped so that no vector was found to
    /// distinguish the members of a class. Some unrecorded vector distinguishes any two classes.
    pub equivalence_classes: Vec<Vec<String>>,
}

impl Ranking {
    /// Returns the best candidate and all that are tied with it.
    pub fn get_tied_units(&self) -> &[RankedUnit] {
        let is_tied = |unit: &RankedUnit| unit.match_count == self.units[0].match_count;
        &self.units[..self.units.partition_point(is_tied)]
    }
}

/// Ranks the library's profiles of `shape` on the batches that `read_batch` returns. If none
/// reproduces every result, a search starts from the best one. The units that differ from the best
/// unit in one key are ranked too.
///
/// Returns `None` if there are no vectors.
pub fn rank_units(
    shape: &Shape,
    mut read_batch: impl FnMut() -> Result<Option<ObservationBatch>>,
) -> Result<Option<Ranking>> {
    let mut observations = ObservationSet::default();
    while observations.len() < SEARCHED_ROW_COUNT
        && let Some(batch) = read_batch()?
    {
        observations.add_batch(&batch);
    }
    let mut vector_count = observations.len();
    if vector_count == 0 {
        return Ok(None);
    }
    let mut units = select_candidates(shape, &observations)?;
    while let Some(batch) = read_batch()? {
        add_match_counts(&mut units, &batch);
        vector_count += batch.len();
    }
    units.sort_by_key(|unit| (Reverse(unit.match_count), !unit.is_library_profile()));
    let mut ranking = Ranking {
        vector_count,
        units,
        equivalence_classes: Vec::new(),
    };
    ranking.equivalence_classes = group_equivalent_profiles(ranking.get_tied_units());
    Ok(Some(ranking))
}

/// Returns all profiles of `shape`, the best unit that a search finds, and its best neighbours.
fn select_candidates(shape: &Shape, observations: &ObservationSet) -> Result<Vec<RankedUnit>> {
    let vector_count = observations.len();
    let mut candidates: Vec<RankedUnit> = shape
        .iter_profiles()
        .map(|profile| RankedUnit {
            name: profile.name.into(),
            changes: Vec::new(),
            match_count: vector_count - observations.count_mismatches(&profile.unit),
            unit: profile.unit,
        })
        .collect();
    candidates.sort_by_key(|candidate| Reverse(candidate.match_count));

    let default_unit = shape.build_default_unit()?;
    let best_profile = candidates.first();
    let base_name = best_profile.map_or(GENERIC_PROFILE.into(), |profile| profile.name.clone());
    let start = best_profile
        .map_or(&default_unit, |profile| &profile.unit)
        .clone();
    let best = ScoredUnit::new(observations, start.clone());
    let best = run_descent(observations, best, MoveSet::Compound);
    let best = run_restarts(observations, best, &default_unit);

    let mut modified_units = Vec::new();
    if candidates.is_empty() || best.unit != start {
        modified_units.push(best.clone());
    }
    modified_units.extend(select_neighbours(observations, &best, &candidates));
    for ScoredUnit {
        unit,
        mismatch_count,
    } in modified_units
    {
        let match_count = vector_count - mismatch_count;
        candidates.push(RankedUnit::from_base_profile(
            &base_name,
            unit,
            match_count,
        )?);
    }
    Ok(candidates)
}

/// Returns the units that differ from `best` in one key and are not among `profiles`: all that are
/// at least as good as `best`, and the next `RUNNER_UP_COUNT`.
fn select_neighbours(
    observations: &ObservationSet,
    best: &ScoredUnit,
    profiles: &[RankedUnit],
) -> Vec<ScoredUnit> {
    let space = SearchSpace::with_single_changes(std::slice::from_ref(&best.unit), KeyScope::All);
    let ranking = rank_hypotheses(space, |hypothesis| {
        let scored = ScoredUnit::new(observations, hypothesis.modes[0].clone());
        let mismatch_count = scored.mismatch_count;
        Score {
            cost: mismatch_count as f64,
            is_exact: mismatch_count == 0,
            measurement: scored,
        }
    });
    let mut neighbours: Vec<ScoredUnit> = ranking
        .into_iter()
        .map(|scored| scored.score.measurement)
        .collect();
    neighbours.retain(|neighbour| {
        profiles
            .iter()
            .all(|profile| profile.unit != neighbour.unit)
    });
    let tied_count =
        neighbours.partition_point(|neighbour| neighbour.mismatch_count <= best.mismatch_count);
    neighbours.truncate(tied_count + RUNNER_UP_COUNT);
    neighbours
}

/// Adds the matches in `batch` to each candidate. Equal units are evaluated once.
fn add_match_counts(candidates: &mut [RankedUnit], batch: &ObservationBatch) {
    let mut counts_by_unit = HashMap::new();
    for candidate in candidates {
        let match_count = counts_by_unit
            .entry(candidate.unit.clone())
            .or_insert_with_key(|unit| {
                batch.len() - UnitEvaluator::new(unit).iter_mismatches(batch).count()
            });
        candidate.match_count += *match_count;
    }
}

/// Profiles that no vector was found to distinguish from the first of them.
struct EquivalenceClass<'a> {
    search: DistinguishingSearch,
    members: Vec<&'a RankedUnit>,
}

fn group_equivalent_profiles(candidates: &[RankedUnit]) -> Vec<Vec<String>> {
    let mut classes: Vec<EquivalenceClass> = Vec::new();
    for profile in candidates
        .iter()
        .filter(|candidate| candidate.is_library_profile())
    {
        let class_index = classes.iter_mut().position(|class| {
            class
                .members
                .iter()
                .any(|member| member.unit == profile.unit)
                || class.search.is_equivalent_to(&profile.unit)
        });
        match class_index {
            Some(index) => classes[index].members.push(profile),
            None => classes.push(EquivalenceClass {
                search: DistinguishingSearch::new(&profile.unit, 1),
                members: vec![profile],
            }),
        }
    }
    let list_names = |class: &EquivalenceClass| {
        class
            .members
            .iter()
            .map(|member| member.name.clone())
            .collect()
    };
    classes.iter().map(list_names).collect()
}
