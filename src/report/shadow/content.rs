//! Formats the table cells and the sentences that the text and HTML forms of the per-line report
//! share.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::RangeInclusive;

use dotcheck_core::number::Format;
use dotcheck_shadow::{
    Advice, LineReport, ProgramExit, ShadowReport, SourceLocation, UntrackedSite,
};
use itertools::Itertools;
use nix::sys::signal::Signal;

use crate::report::format::format_count;

/// The number of rows that a table shows, unless `--all` requests every row.
pub const DEFAULT_ROW_COUNT: usize = 15;
pub const LINE_COLUMNS: [&str; 8] = [
    "format",
    "results",
    "local error",
    "accumulated",
    "exponents",
    "in range of",
    "events",
    "flagged",
];
pub const UNTRACKED_COLUMNS: [&str; 3] = ["line", "values assumed exact", "untracked operations"];
pub const UNTRACKED_INTRODUCTION: &str = "Errors are not tracked through these lines \
    (input, uninstrumented code, other formats, or a shadow that is not finite):";

fn format_error(error: f64) -> String {
    if error == 0.0 {
        "0".into()
    } else {
        format!("{error:.1e}")
    }
}

/// Returns the range of the binary exponents of the line's finite, nonzero results.
pub fn get_exponent_range(line: &LineReport) -> Option<RangeInclusive<i32>> {
    let min_exponent = *line.exponent_counts.keys().next()?;
    let max_exponent = *line.exponent_counts.keys().next_back()?;
    Some(min_exponent..=max_exponent)
}

fn format_events(line: &LineReport) -> String {
    let event_counts = [
        ("NaN", line.nan_count),
        ("infinite", line.infinity_count),
        ("divided by 0", line.division_by_zero_count),
        ("subnormal", line.subnormal_count),
        ("underflowed", line.underflow_count),
        ("near overflow", line.near_overflow_count),
        ("near underflow", line.near_underflow_count),
        ("cancelled", line.cancellation_count),
    ];
    let events = event_counts.into_iter().filter(|&(_, count)| count > 0);
    events
        .map(|(label, count)| format!("{} {label}", format_count(count)))
        .join(", ")
}

/// Returns one cell for each of [`LINE_COLUMNS`].
pub fn format_line_cells(line: &LineReport) -> [String; 8] {
    let exponent_range = get_exponent_range(line);
    [
        line.format.to_string(),
        format_count(line.operation_count),
        format_error(line.local_error),
        format_error(line.accumulated_error),
        exponent_range.map_or(String::new(), |range| {
            format!("{}..{}", range.start(), range.end())
        }),
        line.formats_in_range.iter().join(" "),
        format_events(line),
        line.findings.iter().join(", "),
    ]
}

/// Returns one cell for each of [`UNTRACKED_COLUMNS`].
pub fn format_untracked_cells(site: &UntrackedSite) -> Vec<String> {
    vec![
        site.location.to_string(),
        format_count(site.value_count),
        format_count(site.operation_count),
    ]
}

pub fn format_summary(report: &ShadowReport) -> String {
    let line_count = report.lines.len();
    let flagged_count = report
        .lines
        .iter()
        .filter(|line| !line.findings.is_empty())
        .count();
    let summary =
        format!("Lines with floating-point results: {line_count}. Flagged: {flagged_count}.");
    match report.exit {
        None | Some(ProgramExit::Status(0)) => summary,
        Some(ProgramExit::Status(status)) => {
            format!("{summary} The program exited with status {status}.")
        }
        Some(ProgramExit::Signal(number)) => {
            let signal = Signal::try_from(number)
                .map_or(format!("signal {number}"), |signal| signal.to_string());
            format!("{summary} The program was killed by {signal}; the report ends at that point.")
        }
    }
}

/// The advice for one source line, as text. Suggestions are listed in the order of the derived
/// `Ord`, so the order of the fields matters.
#[derive(Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Suggestion {
    is_narrowing: bool,
    is_for_unflagged_line: bool,
    pub action: String,
    pub reason: String,
}

impl Suggestion {
    /// Returns `None` for a line that should keep its format.
    pub fn from_line(line: &LineReport) -> Option<Self> {
        let is_for_unflagged_line = line.findings.is_empty();
        match &line.advice {
            Advice::Keep => None,
            Advice::Narrow { format } => Some(Self {
                is_narrowing: true,
                is_for_unflagged_line,
                action: format!("narrow to {format}"),
                reason: "an estimate".into(),
            }),
            Advice::Widen { causes } => {
                let action = if line.format == Format::FP32 {
                    "widen to fp64"
                } else {
                    "widen or rewrite"
                };
                let reason = if causes.contains(&line.location) {
                    line.findings.iter().join(", ")
                } else {
                    format!(
                        "rounding error that is amplified at {}",
                        format_locations(causes)
                    )
                };
                Some(Self {
                    is_narrowing: false,
                    is_for_unflagged_line,
                    action: action.into(),
                    reason,
                })
            }
        }
    }
}

/// Formats sorted locations, as in `a.c:3, 9; b.c:1`.
fn format_locations<'a>(locations: impl IntoIterator<Item = &'a SourceLocation>) -> String {
    let mut parts = Vec::new();
    for (file, locations) in &locations.into_iter().chunk_by(|location| &location.file) {
        let line_numbers = locations.map(|location| location.line).join(", ");
        parts.push(format!("{}:{line_numbers}", file.display()));
    }
    parts.join("; ")
}

/// Returns one sentence for each distinct suggestion, with the lines to which it applies.
pub fn list_suggestions(report: &ShadowReport) -> Vec<String> {
    let mut groups: BTreeMap<Suggestion, BTreeSet<&SourceLocation>> = BTreeMap::new();
    for line in &report.lines {
        if let Some(suggestion) = Suggestion::from_line(line) {
            groups.entry(suggestion).or_default().insert(&line.location);
        }
    }
    if groups.is_empty() {
        return vec!["keep every line's precision".into()];
    }
    let mut sentences = Vec::new();
    for (Suggestion { action, reason, .. }, locations) in groups {
        sentences.push(format!(
            "{action}: {} ({reason})",
            format_locations(locations)
        ));
    }
    sentences
}
