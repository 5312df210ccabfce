//! Parses Verilator's messages, and classifies them as errors or warnings.

use std::fmt;

use crate::rules::PROMOTED_RULES;

/// A line of a source file.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct Location {
    pub file: String,
    pub line: u32,
}

impl fmt::Display for Location {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{}:{}", self.file, self.line)
    }
}

/// A message from Verilator or from one of dotcheck's checks.
#[derive(Clone, Debug)]
pub(super) struct Diagnostic {
    /// The name of the rule. It is empty for a message that has none, such as a syntax error.
    pub rule: String,
    /// The primary location, followed by related ones. A waiver may match any of them.
    pub locations: Vec<Location>,
    /// The complete message as Verilator formats it, with its source excerpt.
    pub text: String,
}

impl Diagnostic {
    pub fn new(rule: &str, locations: Vec<Location>, message: &str) -> Self {
        let text = format!("%Warning-{rule}: {}: {message}\n", locations[0]);
        Self {
            rule: rule.into(),
            locations,
            text,
        }
    }

    /// Returns whether Verilator itself reports this as an error.
    pub fn is_verilator_error(&self) -> bool {
        self.text.starts_with("%Error")
    }

    /// Returns whether this is a warning that fails the build unless it is waived.
    pub fn is_promoted(&self) -> bool {
        // Verilator reports MULTIDRIVEN even if blocks with different clocks write disjoint bits,
        // which is legal. The check in `drivers.rs` finds the real conflicts.
        let is_about_clocks =
            self.rule == "MULTIDRIVEN" && self.text.contains("different clocking");
        PROMOTED_RULES.contains(&self.rule.as_str()) && !is_about_clocks
    }

    pub fn get_headline(&self) -> &str {
        self.text.lines().next().unwrap_or_default()
    }
}

/// Parses the location in `FILE:LINE:COLUMN: message`. The file's name may contain colons.
fn parse_location(text: &str) -> Option<Location> {
    text.match_indices(':').find_map(|(offset, _)| {
        let (line, _) = text[offset + 1..].split_once(':')?;
        Some(Location {
            file: text[..offset].into(),
            line: line.parse().ok()?,
        })
    })
}

/// Splits Verilator's output into messages, each of which starts with `%Warning-RULE: ` or
/// `%Error: `.
pub(super) fn parse_diagnostics(output: &str) -> Vec<Diagnostic> {
    let mut diagnostics: Vec<Diagnostic> = Vec::new();
    for line in output.lines() {
        let heading = line
            .strip_prefix("%Warning")
            .or(line.strip_prefix("%Error"));
        if let Some((rule, message)) = heading.and_then(|heading| heading.split_once(": ")) {
            diagnostics.push(Diagnostic {
                rule: rule.trim_start_matches('-').into(),
                locations: parse_location(message).into_iter().collect(),
                text: String::new(),
            });
        }
        // Verilator's advice on how to waive a message would contradict dotcheck's.
        let is_advice = line.contains("... Use \"/* verilator lint_off");
        if let Some(diagnostic) = diagnostics.last_mut().filter(|_| !is_advice) {
            if line.contains(": ... Location of") {
                diagnostic
                    .locations
                    .extend(parse_location(line.trim_start()));
            }
            diagnostic.text += line;
            diagnostic.text.push('\n');
        }
    }
    diagnostics
}
