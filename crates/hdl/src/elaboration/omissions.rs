//! Finds the parts of a source file that simulation omits, or that synthesis sees differently.

use super::lexer::{Token, TokenKind};
use crate::build_notes::OmissionKind;
use crate::sources::ExpandedSources;

/// The macros that Verilator defines, and Yosys does not.
const VERILATOR_MACROS: [&str; 3] = ["VERILATOR", "verilator", "verilator3"];
/// The macros that synthesis defines, and Verilator does not.
const SYNTHESIS_MACROS: [&str; 3] = ["SYNTHESIS", "YOSYS", "__slang__"];

/// Returns the kind of omission that Verilator's warning `rule` reports, if it reports one.
pub(super) fn get_omission_kind(rule: &str) -> Option<OmissionKind> {
    match rule {
        "STMTDLY" | "ASSIGNDLY" | "RISEFALLDLY" | "MINTYPMAXDLY" => Some(OmissionKind::Delay),
        "SPECIFYIGN" | "CONSTRAINTIGN" | "COVERIGN" => Some(OmissionKind::Unsupported),
        "COMBDLY" | "INITIALDLY" => Some(OmissionKind::NonblockingAsBlocking),
        "SHORTREAL" => Some(OmissionKind::ShortReal),
        _ => None,
    }
}

/// An omission in the text of one source file.
#[derive(Debug, PartialEq, Eq)]
pub(super) struct SourceOmission {
    pub kind: OmissionKind,
    /// The line at which the omitted construct starts.
    pub line: u32,
}

/// An `` `ifdef `` whose `` `endif `` has not been reached yet.
#[derive(Default)]
struct Conditional {
    /// The omission to report if the current branch contains code, or `None` if there is none to
    /// report.
    branch: Option<SourceOmission>,
    /// The kind of omission to report for every later branch, because an earlier condition tested a
    /// macro that only one tool defines.
    later_kind: Option<OmissionKind>,
}

impl Conditional {
    /// Starts a branch that is taken if the macro `name` is defined. With `is_negated`, it is taken
    /// if the macro is not defined.
    fn enter_branch(&mut self, name: &str, is_negated: bool, line: u32, sources: &ExpandedSources) {
        // A macro that the bench file sets is the same for Verilator and for synthesis.
        let is_predefined =
            |names: [&str; 3]| names.contains(&name) && !sources.macros.contains_key(name);
        let mut kinds = if is_predefined(VERILATOR_MACROS) {
            [
                OmissionKind::SimulationOnly,
                OmissionKind::HiddenFromVerilator,
            ]
            .map(Some)
        } else if is_predefined(SYNTHESIS_MACROS) {
            [OmissionKind::SynthesisOnly, OmissionKind::SimulationOnly].map(Some)
        } else {
            [None, None]
        };
        if is_negated {
            kinds.reverse();
        }
        let [kind_if_taken, kind_if_not_taken] = kinds;
        self.branch = self
            .later_kind
            .or(kind_if_taken)
            .map(|kind| SourceOmission { kind, line });
        self.later_kind = self.later_kind.or(kind_if_not_taken);
    }
}

/// Finds the omissions among the `tokens` of a file before preprocessing.
pub(super) fn find_omissions(tokens: &[Token], sources: &ExpandedSources) -> Vec<SourceOmission> {
    let mut omissions = Vec::new();
    let mut conditionals: Vec<Conditional> = Vec::new();
    let mut tokens = tokens.iter().peekable();
    while let Some(token) = tokens.next() {
        if ["`ifdef", "`ifndef"].contains(&token.text) {
            conditionals.push(Conditional::default());
        }
        match (token.text, conditionals.last_mut()) {
            ("`ifdef" | "`ifndef" | "`elsif", Some(conditional)) => {
                let name = tokens.next().map_or("", |name| name.text);
                conditional.enter_branch(name, token.text == "`ifndef", token.line, sources);
            }
            ("`else", Some(conditional)) => {
                conditional.enter_branch("", false, token.line, sources)
            }
            ("`endif", _) => _ = conditionals.pop(),
            ("specify", _) => omissions.push(SourceOmission {
                kind: OmissionKind::Unsupported,
                line: token.line,
            }),
            _ if token.kind == TokenKind::Comment => {
                if ["translate_off", "synthesis_off"]
                    .iter()
                    .any(|pragma| token.text.contains(pragma))
                {
                    omissions.push(SourceOmission {
                        kind: OmissionKind::SimulationOnly,
                        line: token.line,
                    });
                }
            }
            // A branch is reported only once it is seen to contain code.
            _ => omissions.extend(
                conditionals
                    .iter_mut()
                    .filter_map(|conditional| conditional.branch.take()),
            ),
        }
    }
    omissions
}
