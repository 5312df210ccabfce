//! Renders the text reports of `stats` and `thresholds`.

use dotcheck_core::stats::{
    AcceptanceInterval, Baseline, DetectionPower, Measurement, SampleRun, Score, TestReport,
};
use dotcheck_core::stimulus::Distribution;
use strum::VariantArray;

use super::format::{format_count, format_number, format_short_number, indent_lines, render_table};
use super::histogram::Histogram;
use crate::sampling::{Analysis, Explanation};

const MAX_BINS_PER_SIDE: usize = 10;

fn format_optional_number(value: Option<f64>) -> String {
    value.map_or("-".into(), format_number)
}

/// Formats `value +- standard_error`, with two significant digits of the standard error.
fn format_estimate(value: f64, standard_error: f64) -> String {
    let rounded_error = format!("{standard_error:.1e}")
        .parse()
        .unwrap_or(standard_error);
    format!(
        "{} +- {}",
        format_number(value),
        format_short_number(rounded_error)
    )
}

/// Renders the report of `stats`.
pub fn render_analysis(analysis: &Analysis) -> String {
    let report = &analysis.judgement;
    let mut text = render_heading(analysis);
    if report.last_run.measured.errors.count > 0 {
        text += &format!("\n{}\n{}", render_moments(analysis), render_tests(report));
    }
    text += &render_histogram(&report.last_run);
    if !analysis.diagnosis.is_empty() {
        text += &format!("\n{}", render_explanations(&analysis.diagnosis));
    }
    text + &format!(
        "\n{}: {}\n",
        report.verdict.to_string().to_uppercase(),
        report.reason
    )
}

/// Renders the name of what was sampled, the theory and the reference kernel that it is tested
/// against, and any notes.
fn render_heading(analysis: &Analysis) -> String {
    let measured = &analysis.judgement.last_run.measured;
    let inputs = analysis
        .inputs
        .map_or("recorded".into(), |inputs| inputs.to_string());
    let sample_count = format_count(measured.to_signature().sample_count);
    let mut text = format!(
        "{}: {sample_count} samples of {inputs} inputs\n",
        analysis.name
    );
    text += &match analysis.theory {
        Ok(theory) => format!("theory: {}\n", theory.model),
        Err(reason) => format!("no theory: {reason}\n"),
    };
    if let Some(name) = &analysis.reference {
        text += &format!("reference: {name}, simulated\n");
    }
    text.extend(analysis.notes.iter().map(|note| format!("note: {note}\n")));
    if let non_finite_count @ 1.. = measured.count_non_finite() {
        let count = format_count(non_finite_count);
        text += &format!("note: the scores exclude {count} errors that are not finite\n");
    }
    text
}

fn format_moments_row(name: &str, measurement: &Measurement) -> Vec<String> {
    let errors = &measurement.errors;
    let signature = measurement.to_signature();
    vec![
        name.into(),
        format_estimate(errors.get_mean(), errors.get_standard_error()),
        format_estimate(signature.mse, signature.get_standard_error()),
        format_optional_number(errors.get_kurtosis()),
        format_number(measurement.max_error),
        format_optional_number(measurement.get_truncation_slope()),
    ]
}

fn render_moments(analysis: &Analysis) -> String {
    let run = &analysis.judgement.last_run;
    let mut rows = vec![format_moments_row("measured", &run.measured)];
    if let Some(reference) = &run.reference {
        rows.push(format_moments_row("reference", reference));
    }
    if let Ok(theory) = analysis.theory {
        rows.push(vec![
            "theory".into(),
            format_number(theory.bias),
            format!(
                "{} within {}%",
                format_number(theory.mse),
                100.0 * theory.tolerance
            ),
            format_optional_number(theory.kurtosis),
            "-".into(),
            "-".into(),
        ]);
    }
    let header = [
        "",
        "bias in eps",
        "MSE in eps^2",
        "kurtosis",
        "largest",
        "truncation slope",
    ];
    render_table(&header, rows)
}

/// Renders a row for each test, and for each score that was measured but has no baseline.
fn render_tests(report: &TestReport) -> String {
    let mut rows = Vec::new();
    for &score in Score::VARIANTS {
        let moments = report.last_run.measured.get_moments(score);
        let estimate = format_estimate(moments.get_mean(), moments.get_standard_error());
        let tests: Vec<_> = report
            .tests
            .iter()
            .filter(|test| test.score == score)
            .collect();
        if tests.is_empty() && moments.sum_of_squares > 0.0 {
            rows.push(vec![score.to_string(), estimate.clone()]);
        }
        for test in tests {
            let baseline = match test.baseline {
                Baseline::Theory => "theory",
                Baseline::Pinned => "pinned",
                Baseline::Reference => "reference",
            };
            rows.push(vec![
                score.to_string(),
                estimate.clone(),
                baseline.into(),
                format_number(test.expected),
                format!("{:+.1}", test.z_score),
                test.result.to_string(),
            ]);
        }
    }
    render_table(
        &[
            "score", "measured", "against", "expected", "sigmas", "finding",
        ],
        rows,
    )
}

/// Renders the histogram of the errors, or returns an empty string if they are all zero.
fn render_histogram(run: &SampleRun) -> String {
    let Some(max_magnitude) = Histogram::find_max_magnitude(&run.measured.stored_errors) else {
        return String::new();
    };
    let create_histogram = |measurement: &Measurement| {
        Histogram::new(&measurement.stored_errors, max_magnitude, MAX_BINS_PER_SIDE)
    };
    let reference = run.reference.as_ref().map(create_histogram);
    let legend = if reference.is_some() {
        "; | marks the reference"
    } else {
        ""
    };
    let bars = create_histogram(&run.measured).render_bars(reference.as_ref());
    format!("\nerror in eps{legend}\n{bars}")
}

fn render_explanations(explanations: &[Explanation]) -> String {
    let rows = explanations.iter().map(|explanation| {
        // Round down, so that 100.0% means that every result matches.
        let percentage = (1000.0 * explanation.match_rate).floor() / 10.0;
        vec![
            explanation.kernel.clone(),
            format!("{percentage:.1}%"),
            format!("{:.3}", explanation.mse_ratio),
            explanation.meaning.clone(),
        ]
    });
    render_table(&["explanation", "same bits", "MSE ratio", ""], rows)
}

/// Renders the report of `thresholds`: an acceptance interval, with Python code that applies it.
pub(crate) fn render_acceptance_interval(
    name: &str,
    inputs: Distribution,
    interval: &AcceptanceInterval,
    detections: &[DetectionPower],
) -> String {
    let AcceptanceInterval {
        false_alarm_rate,
        min_mse,
        max_mse,
        reference,
        ..
    } = *interval;
    let mut text = format!(
        "{name}: MSE {} eps^2, from {} simulated samples of {inputs} inputs\n\n",
        format_estimate(reference.mse, reference.get_standard_error()),
        format_count(reference.sample_count)
    );
    if !interval.is_reliable() {
        text += &format!(
            "INCONCLUSIVE: the errors are heavy-tailed, so --samples must be at least {}\n",
            format_count(interval.min_sample_count)
        );
        return text;
    }
    text += &format!(
        "With {} independent samples, a correct kernel fails this test with probability \
         {false_alarm_rate}:\n\n",
        format_count(interval.sample_count)
    );
    let code = format!(
        "mse = mean(((result - exact) / 2**-23) ** 2)  # exact: computed from the rounded inputs\n\
         assert {min_mse:.6e} <= mse <= {max_mse:.6e}"
    );
    text += &indent_lines(&code, 4);
    if !detections.is_empty() {
        let rows = detections.iter().map(|detection| {
            vec![
                format!("{:+.1}%", 100.0 * detection.relative_change),
                format!("{:.1}%", 100.0 * detection.power),
                detection
                    .required_sample_count
                    .map_or("-".into(), format_count),
            ]
        });
        let header = ["change of MSE", "caught", "samples to catch 90%"];
        text += &format!("\n{}", render_table(&header, rows));
    }
    text
}
