//! Renders the outcome of a probe as JSON.

use std::path::Path;

use dotcheck_core::batch::Vector;
use dotcheck_core::number::Format;
use dotcheck_core::stats::Verdict;
use dotcheck_core::unit::Unit;
use serde::Serialize;
use serde_json::{Value, json};

use super::summary::{build_interface_unit, describe_c_position, list_undetermined_keys};
use crate::probe::{Conclusion, Headroom, KeyFinding, Observation, Outcome, StochasticRounding};
use crate::vector_file::format_hex;

/// A vector and its result, as hexadecimal encodings.
#[derive(Serialize)]
pub(in crate::report) struct VectorJson {
    a: Vec<String>,
    b: Vec<String>,
    c: String,
    d: String,
}

impl VectorJson {
    pub fn new(unit: &Unit, vector: &Vector, d: u64) -> Self {
        let format_lanes = |lanes: &[u64], format: Format| {
            lanes
                .iter()
                .map(|&bits| format_hex(bits, format.get_width()))
                .collect()
        };
        Self {
            a: format_lanes(&vector.a, unit.in_format),
            b: format_lanes(&vector.b, unit.b_format),
            c: format_result(unit, vector.c),
            d: format_result(unit, d),
        }
    }

    fn from_observation(unit: &Unit, observation: &Observation) -> Self {
        Self::new(unit, &observation.vector, observation.d)
    }
}

fn format_result(unit: &Unit, bits: u64) -> String {
    format_hex(bits, unit.acc_format.get_width())
}

#[derive(Serialize)]
struct ProbeJson<'a> {
    verdict: Verdict,
    unit: Option<&'a Unit>,
    #[serde(rename = "vectors")]
    vector_count: usize,
    #[serde(rename = "starts")]
    invocation_count: usize,
    #[serde(rename = "deterministic")]
    is_deterministic: bool,
    #[serde(flatten)]
    details: Value,
}

/// Renders the report. `unit_path` is the unit file, if a unit fits.
pub(crate) fn render_probe_json(outcome: &Outcome, unit_path: &Path) -> Value {
    json!(ProbeJson {
        verdict: outcome.get_verdict(),
        unit: outcome.unit(),
        vector_count: outcome.vector_count,
        invocation_count: outcome.invocation_count,
        is_deterministic: !matches!(outcome.conclusion, Conclusion::Nondeterministic(_)),
        details: render_conclusion(outcome, unit_path),
    })
}

/// Renders the JSON keys that depend on how the probe ended.
fn render_conclusion(outcome: &Outcome, unit_path: &Path) -> Value {
    let unit = &build_interface_unit(outcome);
    let render_observation = |observation| VectorJson::from_observation(unit, observation);
    match &outcome.conclusion {
        Conclusion::Fits(fit) => {
            let findings: Vec<Value> = fit
                .findings
                .iter()
                .map(|finding| render_finding(&fit.unit, finding))
                .collect();
            let pair = fit.non_monotonic_pair.as_ref();
            json!({
                "file": unit_path.display().to_string(),
                "checked": fit.checked_vector_count,
                "profiles": fit.equivalent_profiles,
                "findings": findings,
                "unrevealed": list_undetermined_keys(fit),
                "c_enters": describe_c_position(&fit.unit),
                "headroom": render_headroom(unit, &fit.headroom),
                "non_monotonic": pair.map(|pair| pair.each_ref().map(render_observation)),
            })
        }
        Conclusion::NoFit(no_fit) => json!({
            "closest": no_fit.closest_unit,
            "mismatches": no_fit.mismatch_count,
            "counterexample": render_observation(&no_fit.counterexample),
            "closest_gives": format_result(unit, no_fit.closest_d),
            "headroom": render_headroom(unit, &no_fit.headroom),
        }),
        Conclusion::Nondeterministic(details) => json!({
            "counterexample": render_observation(&details.observation),
            "also_gives": format_result(unit, details.other_d),
            "stochastic": details.stochastic_rounding.as_ref().map(render_stochastic_rounding),
        }),
        Conclusion::OutOfBudget(best_unit) => json!({ "closest": best_unit }),
    }
}

fn render_finding(unit: &Unit, finding: &KeyFinding) -> Value {
    let mut witnesses = Vec::new();
    for witness in &finding.witnesses {
        witnesses.push(json!({
            "vector": VectorJson::from_observation(unit, &witness.observation),
            "rules_out": witness.alternative_value,
            "would_give": format_result(unit, witness.alternative_d),
        }));
    }
    json!({
        "key": finding.key.to_string(),
        "value": unit.format_value(finding.key),
        "witnesses": witnesses,
        "same": finding.indistinguishable_values,
    })
}

fn render_headroom(unit: &Unit, headroom: &Headroom) -> Value {
    json!({
        "products": headroom.product_count,
        "bits": headroom.carry_bit_count,
        "exceeded": headroom.is_exceeded,
        "vector": VectorJson::from_observation(unit, &headroom.observation),
    })
}

fn render_stochastic_rounding(rounding: &StochasticRounding) -> Value {
    let rates = rounding.round_up_rates.iter();
    let rates: Vec<_> = rates
        .map(|rate| [rate.discarded_fraction, rate.probability])
        .collect();
    json!({
        "in_alignment": rounding.is_in_alignment,
        "kept_bits": rounding.retained_bit_count,
        "odds": rates,
        "mode": rounding.mode.map(|mode| mode.to_string()),
    })
}
