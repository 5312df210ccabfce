//! Builds the evidence that a report shows for each inferred key.

use std::collections::HashMap;

use dotcheck_core::number::Format;
use dotcheck_core::unit::{Key, Unit};

use crate::distinguish::simplify_difference;
use crate::elimination::KeyStatus;
use crate::generate::distinguishing::DistinguishingSearch;
use crate::observations::{Observation, ObservationSet};
use crate::outcome::{KeyFinding, Witness};
use crate::shape::Shape;
use crate::terms::measure_complexity;

const MAX_WITNESSES_PER_KEY: usize = 2;

/// Builds the finding of one key. Its witnesses are simplified vectors that rule out other values
/// of the key. Their results are computed from `unit`, so the device still has to confirm them.
pub fn build_finding(unit: &Unit, observations: &ObservationSet, status: KeyStatus) -> KeyFinding {
    let KeyStatus {
        key,
        refuted_units,
        indistinguishable_values,
    } = status;
    let build_witness = |alternative: &Unit| {
        let counterexample = observations
            .list_counterexamples(alternative)
            .into_iter()
            .next()?;
        let difference = simplify_difference(unit, alternative, counterexample.vector);
        Some(Witness {
            observation: Observation {
                vector: difference.vector,
                d: difference.first_d,
            },
            alternative_value: alternative.format_value(key),
            alternative_d: difference.second_d,
        })
    };
    let witnesses = refuted_units
        .iter()
        .filter_map(build_witness)
        .take(MAX_WITNESSES_PER_KEY);
    KeyFinding {
        key,
        witnesses: witnesses.collect(),
        indistinguishable_values,
    }
}

/// Returns the simplest observation for each NaN encoding that the device returned, up to
/// `MAX_WITNESSES_PER_KEY` encodings.
fn list_nan_observations(format: Format, observations: &ObservationSet) -> Vec<Observation> {
    let mut examples: Vec<Observation> = Vec::new();
    for observation in observations
        .iter()
        .filter(|observation| format.is_nan(observation.get_d()))
    {
        let observation = observation.to_observation();
        if let Some(example) = examples
            .iter_mut()
            .find(|example| example.d == observation.d)
        {
            if measure_complexity(&observation.vector) < measure_complexity(&example.vector) {
                *example = observation;
            }
        } else if examples.len() < MAX_WITNESSES_PER_KEY {
            examples.push(observation);
        }
    }
    examples
}

/// Formats a NaN encoding as a value of the key `nan`.
fn format_nan_pattern(format: Format, bits: u64) -> String {
    if bits == format.encode_nan() {
        "all_ones".into()
    } else if bits == format.encode_quiet_nan() {
        "quiet".into()
    } else {
        format!("{bits:#x}")
    }
}

/// Sets the key `nan` of `unit` if the device returned exactly one NaN pattern, and returns the
/// finding of that key.
pub fn infer_nan_pattern(unit: &mut Unit, observations: &ObservationSet) -> KeyFinding {
    let format = unit.acc_format;
    let examples = list_nan_observations(format, observations);
    let fitting_unit = examples
        .iter()
        .filter_map(|example| unit.with_change(Key::Nan, &format_nan_pattern(format, example.d)))
        .find(|candidate| observations.is_explained_by(candidate));
    if let Some(fitting_unit) = fitting_unit {
        *unit = fitting_unit;
    }
    let mut patterns: Vec<u64> = examples.iter().map(|example| example.d).collect();
    patterns.extend([format.encode_quiet_nan(), format.encode_nan()]);
    let build_witness = |observation: Observation| {
        let alternative_d = *patterns.iter().find(|&&bits| bits != observation.d)?;
        let alternative_value = format_nan_pattern(format, alternative_d);
        Some(Witness {
            observation,
            alternative_value,
            alternative_d,
        })
    };
    KeyFinding {
        key: Key::Nan,
        witnesses: examples.into_iter().filter_map(build_witness).collect(),
        indistinguishable_values: Vec::new(),
    }
}

/// Returns the names of the library profiles that explain all observations, and that no vector is
/// found to distinguish from `unit`.
pub fn find_equivalent_profiles(
    unit: &Unit,
    observations: &ObservationSet,
    seed: u64,
) -> Vec<&'static str> {
    let mut search = DistinguishingSearch::new(unit, seed);
    // Several profiles can be the same unit, which is then compared once.
    let mut equivalence_by_unit: HashMap<Unit, bool> = HashMap::new();
    let mut names = Vec::new();
    for profile in Shape::of(unit).iter_profiles() {
        let is_equivalent = equivalence_by_unit
            .entry(profile.unit)
            .or_insert_with_key(|unit| {
                observations.is_explained_by(unit) && search.is_equivalent_to(unit)
            });
        if *is_equivalent {
            names.push(profile.name);
        }
    }
    names
}
