//! Renders the JSON report of `stats`.

use dotcheck_core::stats::{Measurement, Score, ScoreTest, Theory, Verdict};
use dotcheck_core::stimulus::Distribution;
use serde::Serialize;
use serde_json::{Map, Value, json};
use strum::VariantArray;

use crate::sampling::{Analysis, Explanation};

/// The object that `stats --json` prints. The field names are its keys.
#[derive(Serialize)]
struct AnalysisJson<'a> {
    name: &'a str,
    verdict: Verdict,
    reason: &'a str,
    samples_needed: Option<u64>,
    inputs: Option<Distribution>,
    /// The mean-square error that theory predicts.
    theory: Option<f64>,
    theory_model: Option<Theory>,
    /// The reason why there is no theory.
    no_theory: Option<&'a str>,
    /// The name of the reference kernel.
    against: Option<&'a str>,
    reference: Option<MeasurementJson>,
    tests: &'a [ScoreTest],
    diagnosis: &'a [Explanation],
    notes: &'a [String],
    #[serde(flatten)]
    measured: MeasurementJson,
}

#[derive(Serialize)]
struct MeasurementJson {
    samples: u64,
    mse: f64,
    standard_error: f64,
    bias: f64,
    bias_standard_error: f64,
    kurtosis: Option<f64>,
    largest_error: f64,
    non_finite: u64,
    truncation_slope: Option<f64>,
    /// The estimate of each score that was measured, by the score's name.
    scores: Map<String, Value>,
}

impl MeasurementJson {
    fn new(measurement: &Measurement) -> Self {
        let mut scores = Map::new();
        for &score in Score::VARIANTS {
            let moments = measurement.get_moments(score);
            if moments.count > 0 {
                let estimate = json!({
                    "mean": moments.get_mean(),
                    "standard_error": moments.get_standard_error(),
                    "samples": moments.count,
                });
                scores.insert(score.to_string(), estimate);
            }
        }
        let signature = measurement.to_signature();
        Self {
            samples: signature.sample_count,
            mse: signature.mse,
            standard_error: signature.get_standard_error(),
            bias: measurement.errors.get_mean(),
            bias_standard_error: measurement.errors.get_standard_error(),
            kurtosis: measurement.errors.get_kurtosis(),
            largest_error: measurement.max_error,
            non_finite: measurement.count_non_finite(),
            truncation_slope: measurement.get_truncation_slope(),
            scores,
        }
    }
}

/// Returns the figures of the text report as one JSON object.
pub fn render_analysis_json(analysis: &Analysis) -> Value {
    let report = &analysis.judgement;
    json!(AnalysisJson {
        name: &analysis.name,
        verdict: report.verdict,
        reason: &report.reason,
        samples_needed: report.required_sample_count,
        inputs: analysis.inputs,
        theory: analysis.theory.ok().map(|theory| theory.mse),
        theory_model: analysis.theory.ok(),
        no_theory: analysis.theory.err(),
        against: analysis.reference.as_deref(),
        reference: report.last_run.reference.as_ref().map(MeasurementJson::new),
        tests: &report.tests,
        diagnosis: &analysis.diagnosis,
        notes: &analysis.notes,
        measured: MeasurementJson::new(&report.last_run.measured),
    })
}
