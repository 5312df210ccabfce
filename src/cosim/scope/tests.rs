//! Tests the merging, comparison and serialization of scopes.

use dotcheck_core::stats::Baseline;
use dotcheck_core::stimulus::Generator;

use super::record::{Scope, StatisticsScope, StimulusScope};
use crate::model::{Engine, ModelKind};

/// Returns the scope of one part of an exhaustive run of 8 vectors in two modes.
fn create_partial_scope(mode_vector_counts: [u64; 2]) -> Scope {
    Scope {
        models: vec![ModelKind::Golden, ModelKind::Rtl],
        reference: Some(ModelKind::Golden),
        engine: Some(Engine::Verilator),
        mode_vector_counts: mode_vector_counts.into(),
        stimulus: Some(StimulusScope {
            generator: Generator::Exhaustive,
            vector_count: mode_vector_counts.iter().sum(),
            complete_after: Some(8),
        }),
        ..Scope::default()
    }
}

#[test]
fn merged_scope_is_complete_although_each_part_has_gaps() {
    let mut merged = Scope::default();
    merged.merge(&create_partial_scope([4, 0]));
    assert_eq!(
        merged.get_gaps(),
        [
            "no vector reached mode 1",
            "exhaustive stimulus ended after 4 vectors"
        ]
    );
    merged.merge(&create_partial_scope([0, 4]));
    assert_eq!(merged, create_partial_scope([4, 4]));
    assert!(merged.get_gaps().is_empty());
    assert!(merged.is_exhaustive());
}

#[test]
fn replayed_vectors_do_not_count_toward_an_enumeration() {
    let mut merged = Scope {
        reference: None,
        stimulus: None,
        replayed_vector_count: 8,
        ..create_partial_scope([4, 4])
    };
    merged.merge(&create_partial_scope([2, 2]));
    assert_eq!(merged.reference, Some(ModelKind::Golden));
    assert_eq!(
        merged.get_gaps(),
        ["exhaustive stimulus ended after 4 vectors"]
    );
}

#[test]
fn internal_rng_without_statistics_is_a_gap() {
    let mut scope = Scope {
        has_internal_rng: true,
        ..create_partial_scope([4, 4])
    };
    assert_eq!(scope.get_gaps().len(), 1);
    scope.statistics = StatisticsScope::Measured(vec![vec![Baseline::Reference]; 2]);
    assert!(scope.get_gaps().is_empty());
}

#[test]
fn reductions_list_each_dropped_aspect() {
    let earlier = Scope {
        flags: ["inexact".to_string()].into(),
        statistics: StatisticsScope::Measured(vec![vec![], vec![Baseline::Pinned]]),
        ..create_partial_scope([4, 4])
    };
    let later = Scope {
        models: vec![ModelKind::Golden, ModelKind::Cmodel],
        engine: None,
        ties: ["bypass=1".to_string()].into(),
        any_nan_modes: [0].into(),
        ..create_partial_scope([4, 0])
    };
    assert_eq!(
        later.get_reductions(&earlier),
        [
            "models no longer checked: rtl",
            "flags no longer compared: inexact",
            "new or changed ties: bypass=1",
            "no longer checked: mode 1",
            "NaN encodings are no longer compared",
            "the stimulus is no longer exhaustive",
            "generated vectors fell from 8 to 4",
            "statistics are no longer tested against the pinned signature in mode 1",
        ]
    );
    assert!(earlier.get_reductions(&earlier).is_empty());
    assert!(earlier.get_reductions(&Scope::default()).is_empty());
}

#[test]
fn scope_round_trips_through_json() {
    let scope = Scope {
        statistics: StatisticsScope::Measured(vec![vec![Baseline::Theory], vec![]]),
        ..create_partial_scope([4, 4])
    };
    let json = serde_json::to_string(&scope).unwrap();
    assert_eq!(serde_json::from_str::<Scope>(&json).unwrap(), scope);
}
