//! Renders one failure class as text, with the operands, results and timing of an example.

use std::path::Path;

use dotcheck_core::batch::{AbortKind, TransactionTiming};
use dotcheck_core::unit::Unit;

use super::format::{format_count, indent_lines};
use super::golden_trace::render_golden_trace;
use super::operands::{format_encoded_value, render_operands};
use crate::cosim::{ColumnMismatch, ComparedSource, Example, Failure, TargetOutcome};
use crate::model::{FaultKind, NANOSECONDS_PER_CYCLE};

/// The maximum number of an example's vectors whose timing is shown.
const MAX_TIMING_ROW_COUNT: usize = 12;

/// Renders the count and signature of `failure`, followed by `example` if one is given.
pub(super) fn render_failure(
    outcome: &TargetOutcome,
    failure: &Failure,
    example: Option<&Example>,
    waveform: Option<&Path>,
) -> String {
    let mut text = format!("{} x {}\n", format_count(failure.count), failure.signature);
    if let Some(example) = example {
        text += &indent_lines(&render_example(outcome, example, waveform), 4);
    }
    if let Some(ColumnMismatch {
        line,
        expected,
        actual,
    }) = &failure.column_mismatch
    {
        text += &format!("    first on line {line}: expected {expected}, found {actual}\n");
    }
    text
}

/// Renders an example's cause, operands, results, timing, golden model steps and waveform path.
pub(super) fn render_example(
    outcome: &TargetOutcome,
    example: &Example,
    waveform: Option<&Path>,
) -> String {
    let modes = outcome.target.get_modes();
    let has_multiple_modes = modes.len() > 1;
    let vector = &example.case.rows[example.failing_row].vector;
    let mut text = match example.line {
        Some(line) => format!("first on line {line}\n"),
        None => format!("first at vector {}; minimized example:\n", example.index),
    };
    if let Some(fault) = &example.fault {
        text += &format!("cause: {}\n", fault.cause);
    }
    if let Some(suggestion) = suggest_bench_key(example) {
        text += &format!("({suggestion})\n");
    }
    if !example.is_reproducible {
        text += "the example did not fail again when run separately: a model has state that a \
                 reset does not clear\n";
    }
    if has_multiple_modes {
        text += &format!("mode    {}\n", vector.mode);
    }
    text += &render_operands(&modes[vector.mode], vector);
    text += &render_results(&outcome.sources, &modes[vector.mode], example);
    if example.is_reproducible && example.case.depends_on_timing() {
        text += &render_sequence(example, has_multiple_modes);
    }
    if example.fault.is_none() && !example.golden_trace.is_empty() {
        text += "the golden model's steps:\n";
        text += &indent_lines(&render_golden_trace(&example.golden_trace), 2);
    }
    if let Some(path) = waveform
        && let Some(cycle) = example.get_cycle(example.failing_row)
    {
        let time_ns = u64::from(cycle) * NANOSECONDS_PER_CYCLE;
        text += &format!(
            "waveform: {}, cycle {cycle}, at {time_ns} ns\n",
            path.display()
        );
    }
    text
}

/// Renders the failing vector's result from each source, which is a model or a vector file.
fn render_results(sources: &[ComparedSource], unit: &Unit, example: &Example) -> String {
    let mut text = String::new();
    for (compared, result) in sources.iter().zip(&example.results[example.failing_row]) {
        text += &format!("{:7} ", compared.source);
        let Some(result) = result else {
            text += "no result\n";
            continue;
        };
        text += &format_encoded_value(unit.acc_format, result.bits);
        if !compared.flags.is_empty() {
            text += &format!(", flags: {}", result.flags);
        }
        text += "\n";
    }
    text
}

/// Renders the timing of the vectors that lead to the failure, one line for each vector.
fn render_sequence(example: &Example, has_multiple_modes: bool) -> String {
    let case = &example.case;
    let mut text = format!("the failure needs {} vector(s)", case.rows.len());
    if case.repeat_count > 0 {
        let pass_count = u64::from(case.repeat_count) + 1;
        text += &format!(", sent {} times without a reset", format_count(pass_count));
    }
    if case.power_up_seed != 0 {
        text += ", from a random power-up state";
    }
    text += ":\n";
    // Show as many vectors before the failing one as fit, with one row left for a vector after it.
    let first_index = example.failing_row.saturating_sub(MAX_TIMING_ROW_COUNT - 2);
    for (index, row) in case
        .rows
        .iter()
        .enumerate()
        .skip(first_index)
        .take(MAX_TIMING_ROW_COUNT)
    {
        text += &format!("  {index}: ");
        if has_multiple_modes {
            text += &format!("in mode {}, ", row.vector.mode);
        }
        text += &describe_timing(row.timing);
        text += if index == example.failing_row {
            "  <- fails\n"
        } else {
            "\n"
        };
    }
    text
}

fn describe_timing(timing: TransactionTiming) -> String {
    let TransactionTiming {
        abort,
        gap,
        stall,
        stall_start,
        total_beats,
        prefix_beats,
        ..
    } = timing;
    let mut phrases = Vec::new();
    if abort != AbortKind::None {
        let cycle_kind = if stall == 0 { "idle" } else { "stalled" };
        phrases.push(match timing.abort_delay {
            0 => format!("after a {abort}"),
            delay => format!("after a {abort} that follows {delay} {cycle_kind} cycles"),
        });
    }
    if gap > 0 {
        phrases.push(format!("after {gap} idle cycles"));
    }
    if stall > 0 {
        phrases.push(format!(
            "out_ready low for {stall} cycles from cycle {stall_start} of its transaction"
        ));
    }
    if timing.offer_in_reset {
        phrases.push("with in_valid high during the preceding reset or flush".into());
    }
    if timing.wait_for_valid {
        phrases.push("with out_ready low until out_valid is high".into());
    }
    if total_beats > 0 {
        phrases.push(format!(
            "as a sum of {total_beats} beats that cycles through its blocks"
        ));
        if prefix_beats > 0 {
            phrases.push(format!(
                "without its last block in the first {prefix_beats} beats"
            ));
        }
    }
    if timing.read_every_beat {
        phrases.push("with last on every beat".into());
    }
    if phrases.is_empty() {
        "back to back".into()
    } else {
        phrases.join(", ")
    }
}

/// Returns advice on the bench file key to set if the behaviour in `example` is intended.
fn suggest_bench_key(example: &Example) -> Option<&'static str> {
    let rows = &example.case.rows;
    let has_reset = rows.iter().any(|row| row.timing.abort == AbortKind::Reset);
    let is_offered_in_reset = example.is_reproducible
        && rows
            .iter()
            .any(|row| row.timing.offer_in_reset && row.timing.abort != AbortKind::Flush);
    match example.fault.as_ref().map(|fault| fault.kind) {
        Some(FaultKind::WaitsForReady) => Some(
            "if out_ready is meant to stall the entire pipeline, give it the role `enable`, or set \
             `wait_for_valid = false` in the bench file's [rtl]",
        ),
        _ if is_offered_in_reset => Some(
            "a design must discard a vector that is offered during reset; if its senders never \
             offer one, set `offer_in_reset = false` in the bench file's [rtl]",
        ),
        Some(FaultKind::WrongLatency) => {
            Some("if the latency is meant to vary, remove `latency` from the bench file")
        }
        Some(FaultKind::Spurious) if has_reset => {
            Some("if the design needs a longer reset, set `cycles` in the bench file's `reset`")
        }
        _ => None,
    }
}
