//! Derives the scope of a check from its models and its totals.

use std::collections::BTreeSet;

use dotcheck_core::unit::Nan;
use dotcheck_hdl::design::TieValue;
use itertools::Itertools;

use super::protocol::ProtocolScope;
use super::record::{Scope, StimulusScope};
use crate::bench::{Target, TargetOrigin};
use crate::cosim::failure_class::ResultSource;
use crate::cosim::model_set::ModelSet;
use crate::cosim::totals::RunTotals;
use crate::model::{Backend, Engine};
use crate::options::Options;

impl Scope {
    pub(in crate::cosim) fn new(
        model_set: &ModelSet,
        totals: &RunTotals,
        options: &Options,
    ) -> Self {
        let target = model_set.target;
        let mut scope = Self {
            models: model_set.backends.iter().map(Backend::get_kind).collect(),
            skipped_models: model_set.skipped_models.clone(),
            top: target.top.to_string(),
            mode_vector_counts: totals.mode_vector_counts.clone(),
            any_nan_modes: target
                .modes
                .iter()
                .positions(|unit| unit.nan == Nan::Any)
                .collect(),
            stimulus: totals.stimulus.map(|stimulus| StimulusScope {
                generator: options.stimulus.unwrap_or_default(),
                vector_count: totals.vector_count,
                complete_after: stimulus.get_exhaustive_vector_count(),
            }),
            ..Self::default()
        };
        scope.mode_vector_counts.resize(target.modes.len(), 0);
        match model_set.sources[0].source {
            ResultSource::Model(model) => scope.reference = Some(model),
            ResultSource::File => scope.replayed_vector_count = totals.vector_count,
        }
        for compared in model_set
            .sources
            .iter()
            .filter(|compared| !compared.flags.is_empty())
        {
            scope.flags.extend(
                compared
                    .flags
                    .iter_names()
                    .map(|(name, _)| name.to_lowercase()),
            );
            if let ResultSource::Model(model) = compared.source {
                scope.flag_models.insert(model);
            }
        }
        if let Some(rtl_build) = model_set.get_rtl_build() {
            let has_netlist = model_set.gates.is_some();
            let is_replay = scope.reference.is_none();
            scope.build_notes = rtl_build.get_build_notes().clone();
            scope.engine = Some(if has_netlist {
                Engine::Gates
            } else {
                Engine::Verilator
            });
            scope.ties = list_ties(target);
            scope.protocol = Some(ProtocolScope::new(target, totals.timing, is_replay));
            scope.has_internal_rng = target.has_internal_rng();
            if let TargetOrigin::Project {
                rtl: Some(directory),
            } = &target.origin
            {
                scope.rtl_directory = Some(directory.display().to_string());
            }
        }
        scope
    }
}

/// Returns the tied inputs of a user's RTL. Those of the project's RTL are omitted, because they
/// are ports that the unit does not use.
fn list_ties(target: &Target) -> BTreeSet<String> {
    let TargetOrigin::Bench {
        rtl: Some(design), ..
    } = &target.origin
    else {
        return BTreeSet::new();
    };
    let format_value = |value: &TieValue| match value {
        TieValue::Number(number) => number.to_string(),
        TieValue::Ones => "ones".into(),
        TieValue::Expression(expression) => expression.clone(),
    };
    let ties = design.ties.iter().map(|tie| {
        format!(
            "{}={}",
            tie.bus.slices.join(","),
            tie.values.iter().map(format_value).join("/")
        )
    });
    ties.collect()
}
