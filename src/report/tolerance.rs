//! Renders the report of `compare`, and the list of operators in its help, as text.

use dotcheck_core::stats::Verdict;

use super::format::{format_short_number, render_table};
use crate::workload::tolerance::{
    AppliedRule, Comparison, ComparisonReport, ElementResult, InputCheck, OPERATOR_RULES,
    OperatorRule, Precision, Stage, StatisticalCheck, Tolerance, UlpLimit,
};

/// Formats the nonzero components of `tolerance`, such as `2 ULP + 0.001 absolute`.
fn format_tolerance(tolerance: Tolerance) -> String {
    let mut components = Vec::new();
    if tolerance.ulp > 0 || tolerance == Tolerance::default() {
        components.push(format!("{} ULP", tolerance.ulp));
    }
    if tolerance.absolute > 0.0 {
        components.push(format!(
            "{} absolute",
            format_short_number(tolerance.absolute)
        ));
    }
    if tolerance.relative > 0.0 {
        components.push(format!(
            "{} relative",
            format_short_number(tolerance.relative)
        ));
    }
    components.join(" + ")
}

/// Formats the limit of `rule` as a formula in `n`, the number of terms that the operator sums for
/// one element.
fn format_rule_limit(rule: &OperatorRule, precision: Precision) -> String {
    let absolute_limit = rule.get_absolute_limit(precision);
    if absolute_limit > 0.0 {
        return format!("2^{} absolute", absolute_limit.log2());
    }
    match rule.get_ulp_limit(precision) {
        UlpLimit {
            ulp_per_term: 0,
            fixed_ulp,
        } => format!("{fixed_ulp} ULP"),
        UlpLimit {
            ulp_per_term,
            fixed_ulp: 0,
        } => format!("{ulp_per_term}n ULP"),
        UlpLimit {
            ulp_per_term,
            fixed_ulp,
        } => format!("{ulp_per_term}n + {fixed_ulp} ULP"),
    }
}

/// Renders one line for each rule, with its category, its limit and its operators.
pub fn render_operator_rules() -> String {
    let render_rule = |rule: &OperatorRule| {
        let fp32_limit = format_rule_limit(rule, Precision::Fp32);
        let fp16_limit = format_rule_limit(rule, Precision::Fp16);
        let limits = if fp32_limit == fp16_limit {
            fp32_limit
        } else {
            format!("{fp32_limit} (fp16: {fp16_limit})")
        };
        format!("{}, {limits}: {}\n", rule.category, rule.names)
    };
    OPERATOR_RULES.iter().map(render_rule).collect()
}

/// Renders the derivation of a tolerance, with one row for each operator of the chain that `--op`
/// names, such as `conv2d+add`.
fn render_stages(stages: &[Stage]) -> String {
    if stages.is_empty() {
        return String::new();
    }
    let format_row = |stage: &Stage| {
        vec![
            stage.operator.to_string(),
            stage.category.to_string(),
            stage.term_count.to_string(),
            stage.ulp_per_term.to_string(),
            stage.fixed_ulp.to_string(),
            stage.step_count.to_string(),
            format_tolerance(Tolerance {
                ulp: stage.ulp,
                absolute: stage.absolute,
                relative: 0.0,
            }),
        ]
    };
    let header = [
        "operator",
        "category",
        "terms",
        "ULP per term",
        "fixed ULP",
        "steps",
        "tolerance",
    ];
    render_table(&header, stages.iter().map(format_row)) + "\n"
}

fn render_worst_elements(elements: &[ElementResult]) -> String {
    if elements.is_empty() {
        return String::new();
    }
    let format_row = |element: &ElementResult| {
        let verdict = match element.verdict {
            Verdict::Pass => "pass",
            Verdict::Inconclusive => "inconclusive",
            Verdict::Fail => "FAIL",
        };
        vec![
            format!("{:?}", element.index),
            format!("{:?}", element.expected),
            format!("{:?}", element.actual),
            element.ulp.map_or("-".into(), |ulp| ulp.to_string()),
            verdict.into(),
        ]
    };
    let header = ["worst elements", "expected", "actual", "ULP", "verdict"];
    render_table(&header, elements.iter().map(format_row)) + "\n"
}

fn format_applied_limit(rule: AppliedRule, tolerance: Tolerance) -> String {
    let limit = format_tolerance(tolerance);
    match rule {
        AppliedRule::Inputs => "a bound for each element, derived from its terms".into(),
        AppliedRule::Operator if tolerance.ulp == 0 && tolerance.absolute > 0.0 => {
            format!("{limit} or 1 ULP, derived from the operator")
        }
        AppliedRule::Operator => format!("{limit}, derived from the operator"),
        AppliedRule::Webnn => format!("{limit}, WebNN's rule for the operator"),
        AppliedRule::Explicit => {
            format!("{limit}, given on the command line instead of a derived limit")
        }
    }
}

fn render_input_check(inputs: &InputCheck) -> String {
    let InputCheck {
        term_count,
        acc_format,
        max_error_over_bound,
        ..
    } = inputs;
    let largest_error = max_error_over_bound.map_or_default(|ratio| {
        format!(
            "; the largest error is {} times its bound",
            format_short_number(ratio)
        )
    });
    format!("inputs: {term_count} terms for each element, summed in {acc_format}{largest_error}\n")
}

/// Renders what was compared, in which type, and under which limit and policy. The policy is the
/// handling of signs, NaNs, flushed values and saturated values.
fn render_scope(report: &ComparisonReport) -> String {
    let Comparison {
        element_count,
        ignored_count,
        policy,
        tolerance,
        ..
    } = &report.comparison;
    let total_count = element_count + ignored_count;
    let mut text = format!(
        "compared: {element_count} of {total_count} elements, in {}\n",
        report.format
    );
    text += &format!("limit: {}\n", format_applied_limit(report.rule, *tolerance));
    text.extend(report.inputs.as_ref().map(render_input_check));
    text + &format!(
        "policy: signs={}, nans={}, flush={}, saturate={}\n",
        policy.signs, policy.nans, policy.flush, policy.saturate
    )
}

fn render_max_distances(comparison: &Comparison) -> String {
    format!(
        "largest distance: {} ULP, {} absolute, {} relative\n",
        comparison.max_ulp,
        format_short_number(comparison.max_absolute),
        format_short_number(comparison.max_relative),
    )
}

fn is_strict(report: &ComparisonReport) -> bool {
    report
        .inputs
        .as_ref()
        .is_some_and(|inputs| inputs.is_strict)
}

fn render_statistical_check(statistical: &StatisticalCheck, is_strict: bool) -> String {
    let StatisticalCheck {
        rms,
        rms_limit,
        max_score,
        score_limit,
        bias,
        max_score_index,
        ..
    } = statistical;
    let verdict = statistical.verdict.to_string().to_uppercase();
    let effect = if is_strict {
        ""
    } else {
        " (affects the verdict only with --strict)"
    };
    format!(
        "statistical check for rounding to nearest: {verdict}{effect}\n  \
         errors in standard deviations: rms {rms:.2} (limit {rms_limit:.2}), mean {bias:.2}, \
         max {max_score:.2} (limit {score_limit:.2}) at {max_score_index:?}\n"
    )
}

/// Renders a note for each kind of element that needs an explanation.
fn render_element_notes(report: &ComparisonReport) -> String {
    let comparison = &report.comparison;
    let mut text = String::new();
    let mut add_note = |count: usize, description: &str| {
        if count > 0 {
            text += &format!(
                "note: {count} of {} {description}\n",
                comparison.element_count
            );
        }
    };
    add_note(
        comparison.special_failure_count,
        "elements fail because of a NaN, an infinity or a sign",
    );
    add_note(
        comparison.non_finite_count,
        "elements pass as matching NaNs or infinities",
    );
    add_note(
        comparison.flushed_or_saturated_count,
        "elements pass as flushed or saturated values",
    );
    add_note(
        report.large_relative_error_count,
        "elements pass with a large relative error, because they are small compared with their \
         limit",
    );
    add_note(
        comparison.rounded_count,
        "actual values are not representable in the format, and were rounded to it",
    );
    // A bound that is derived from the inputs already allows for cancellation.
    if report.rule != AppliedRule::Inputs
        && let Some(statistical) = &report.statistical
    {
        add_note(
            statistical.cancelling_count,
            "elements cancel so much that a correct sum can exceed the tolerance; try --curate",
        );
    }
    text
}

/// Renders the options that may resolve a failure, and a warning if the limit is too wide.
fn render_advice(report: &ComparisonReport) -> String {
    let mut text = String::new();
    let has_numeric_failures = report.comparison.failures > report.comparison.special_failure_count;
    let is_accumulation = matches!(&report.stages[..], [stage] if stage.ulp_per_term > 0);
    if has_numeric_failures && is_accumulation && report.inputs.is_none() {
        text += "note: a correct sum with cancellation can exceed a limit in ULPs; --inputs \
            allows for that\n";
    }
    if has_numeric_failures && report.rule == AppliedRule::Inputs {
        text += "note: declare a narrower accumulator with --acc-format, and a narrower result \
            with --format\n";
    }
    if report.is_limit_wide {
        text += "warning: the limit is so wide that an array of zeros, or of doubled results, \
            would meet it\n";
    }
    text
}

/// Renders the last line: the verdict, and every reason why it is not a pass.
fn render_verdict(report: &ComparisonReport) -> String {
    let Comparison {
        verdict,
        failures,
        element_count,
        inconclusive_count,
        overflow_nan_count,
        tolerance,
        ..
    } = report.comparison;
    let has_bounds = report.rule == AppliedRule::Inputs;
    let limit = if has_bounds {
        "their bounds".into()
    } else {
        format_tolerance(tolerance)
    };
    let mut reasons = vec![format!(
        "{failures} of {element_count} elements exceed {limit}"
    )];
    let wide_limit_count = inconclusive_count - overflow_nan_count;
    if wide_limit_count > 0 {
        let remedy = if has_bounds {
            "use fewer terms or --curate"
        } else {
            "give --inputs"
        };
        reasons.push(format!(
            "{wide_limit_count} of {element_count} agree only within a limit that is too wide to \
             be conclusive ({remedy}, or set --ulp, --atol or --rtol)"
        ));
    }
    if overflow_nan_count > 0 {
        reasons.push(format!(
            "{overflow_nan_count} of {element_count} are NaN where the expected value overflows \
             {}",
            report.format
        ));
    }
    let inconsistent_count = report
        .inputs
        .as_ref()
        .map_or(0, |inputs| inputs.inconsistent_expected_count);
    if inconsistent_count > 0 {
        reasons.push(format!(
            "{inconsistent_count} of {element_count} expected values are inconsistent with \
             --inputs"
        ));
    }
    let statistical_verdict = report
        .statistical
        .as_ref()
        .map_or(Verdict::Pass, |check| check.verdict);
    if is_strict(report) && statistical_verdict != Verdict::Pass {
        reasons.push("the statistical check of --strict did not pass".into());
    }
    format!(
        "{}: {}\n",
        verdict.to_string().to_uppercase(),
        reasons.join("; ")
    )
}

/// Renders the worst elements, the scope of the comparison, the largest distances, the notes, and
/// the verdict.
pub fn render_comparison_report(report: &ComparisonReport) -> String {
    let mut text = render_stages(&report.stages);
    text += &render_worst_elements(&report.comparison.worst_elements);
    text += &render_scope(report);
    text += &render_max_distances(&report.comparison);
    if let Some(statistical) = &report.statistical {
        text += &render_statistical_check(statistical, is_strict(report));
    }
    text += &render_element_notes(report);
    text += &render_advice(report);
    text + &render_verdict(report)
}
