//! Renders the additions that the golden model performed for one vector.

use dotcheck_core::golden::{Loss, Source, Trace};

use super::format::{indent_lines, render_table};
use super::operands::format_encoded_value;

/// The maximum number of additions that are shown.
const MAX_STEP_COUNT: usize = 24;

/// Renders each addition in `traces`. If there is more than one, the additions whose terms are all
/// zero are omitted.
pub(super) fn render_golden_trace(traces: &[Trace]) -> String {
    if let [only_trace] = traces {
        return render_addition(only_trace);
    }
    let has_nonzero_term =
        |trace: &&Trace| trace.is_special || trace.terms.iter().any(|term| term.exponent.is_some());
    let traces: Vec<&Trace> = traces.iter().filter(has_nonzero_term).collect();
    let mut text = String::new();
    for trace in traces.iter().take(MAX_STEP_COUNT) {
        text += &format!("block {}, step {}:\n", trace.block, trace.step);
        text += &indent_lines(&render_addition(trace), 2);
    }
    if traces.len() > MAX_STEP_COUNT {
        text += &format!("and {} more steps\n", traces.len() - MAX_STEP_COUNT);
    }
    text
}

fn render_addition(trace: &Trace) -> String {
    let result = if trace.is_rounded {
        format!(
            "result {}",
            format_encoded_value(trace.format, trace.result.bits)
        )
    } else {
        "a later step uses the unrounded sum".into()
    };
    if trace.is_special {
        return format!("an infinite or NaN term determines the result; {result}\n");
    }
    let Some(alignment_exponent) = trace.alignment else {
        return format!("every term is zero; {result}\n");
    };
    let window = match trace.frac_bits {
        Some(bit_count) => format!("the window has {bit_count} fraction bits"),
        None => "no bits are dropped".into(),
    };
    let rounding = match trace.sum.compute_loss(trace.last_bit) {
        _ if !trace.is_rounded => "is not rounded".into(),
        Loss::Nothing => "needs no rounding".into(),
        loss => format!(
            "is rounded to a multiple of 2^{}, dropping {loss}",
            trace.last_bit
        ),
    };
    format!(
        "{}alignment exponent {alignment_exponent}; {window}\nsum {} {rounding}\n{result}\n",
        render_terms(trace, alignment_exponent),
        trace.sum
    )
}

/// Renders a table of the nonzero terms. If the addition has a window, the table also shows each
/// term after alignment.
fn render_terms(trace: &Trace, alignment_exponent: i32) -> String {
    let has_window = trace.frac_bits.is_some();
    let mut header = vec!["term", "exact", "exponent", "shift"];
    if has_window {
        header.extend(["aligned", "dropped"]);
    }
    let mut rows = Vec::new();
    for term in &trace.terms {
        let Some(exponent) = term.exponent else {
            continue;
        };
        let name = match term.source {
            Source::Product(lane) => format!("a{lane}*b{lane}"),
            Source::C => "c".into(),
            Source::Step(step) => format!("step {step}"),
        };
        let shift = alignment_exponent - exponent;
        let mut row = vec![
            name,
            term.value.to_string(),
            exponent.to_string(),
            shift.to_string(),
        ];
        if has_window {
            row.push(term.aligned.to_string());
            row.push(term.value.compute_loss(term.last_bit).to_string());
        }
        rows.push(row);
    }
    render_table(&header, rows)
}
