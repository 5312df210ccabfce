//! Collects the waivers of a design from its bench file, arguments, control files and comments.

use std::ops::RangeInclusive;

use super::diagnostics::{Diagnostic, Location};
use super::lexer::{Token, TokenKind};
use super::omissions::get_omission_kind;
use crate::build_notes::Waiver;
use crate::rules::{PROMOTED_RULES, WAIVABLE_VERILATOR_ERRORS};
use crate::sources::{ExpandedSources, OptionEffect};

const ALL_LINES: RangeInclusive<u32> = 0..=u32::MAX;

/// A waiver, and the messages that it applies to.
pub(super) struct WaiverFilter {
    pub waiver: Waiver,
    lines: RangeInclusive<u32>,
    /// A pattern that the message must contain.
    message_pattern: String,
}

/// Returns whether `text` matches `pattern`, in which `*` matches any text.
fn matches_pattern(pattern: &str, text: &str) -> bool {
    let Some((prefix, remaining_pattern)) = pattern.split_once('*') else {
        return pattern == text;
    };
    let (infixes, suffix) = remaining_pattern
        .rsplit_once('*')
        .unwrap_or(("", remaining_pattern));
    let middle = text
        .strip_prefix(prefix)
        .and_then(|text| text.strip_suffix(suffix));
    let Some(mut remaining_text) = middle else {
        return false;
    };
    for infix in infixes.split('*') {
        let Some((_, after_infix)) = remaining_text.split_once(infix) else {
            return false;
        };
        remaining_text = after_infix;
    }
    true
}

impl WaiverFilter {
    fn new(rule: &str, file: Option<&str>) -> Self {
        let waiver = Waiver {
            rule: rule.into(),
            file: file.map(String::from),
            reason: None,
        };
        Self {
            waiver,
            lines: ALL_LINES,
            message_pattern: String::new(),
        }
    }

    /// Returns the name of the rule, without the prefix `-Wno-` if the waiver is the argument
    /// `-Wno-RULE`.
    pub fn get_rule(&self) -> String {
        self.waiver
            .rule
            .trim_start_matches('-')
            .trim_start_matches("Wno-")
            .to_uppercase()
    }

    pub fn matches_diagnostic(&self, diagnostic: &Diagnostic) -> bool {
        let matches_location = |location: &Location| {
            let pattern = self.waiver.file.as_deref().unwrap_or("*");
            let file = &location.file;
            self.lines.contains(&location.line)
                && (matches_pattern(pattern, file)
                    || matches_pattern(&format!("*/{pattern}"), file))
        };
        self.get_rule() == diagnostic.rule
            && diagnostic.locations.iter().any(matches_location)
            && matches_pattern(
                &format!("*{}*", self.message_pattern),
                diagnostic.get_headline(),
            )
    }
}

/// Returns the waivers from the bench file and from Verilator's arguments.
pub(super) fn get_configured_waivers(sources: &ExpandedSources) -> Vec<WaiverFilter> {
    let bench_filters = sources.waivers.iter().map(|waiver| {
        let mut filter = WaiverFilter::new(&waiver.rule, Some(&waiver.file));
        filter.waiver.reason = Some(waiver.reason.clone());
        filter.message_pattern = waiver.message.clone().unwrap_or_default();
        filter
    });
    let options = sources.get_options(OptionEffect::Waiver);
    bench_filters
        .chain(options.map(|option| WaiverFilter::new(&option, None)))
        .collect()
}

/// Returns whether a waiver of `rule` can change a verdict or a report. A waiver of a lint warning
/// cannot.
fn is_checked_rule(rule: &str) -> bool {
    PROMOTED_RULES.contains(&rule)
        || WAIVABLE_VERILATOR_ERRORS.contains(&rule)
        || get_omission_kind(rule).is_some()
}

/// Finds the waivers in one file: `verilator lint_off` comments, and the `lint_off` commands of a
/// control file.
pub(super) fn find_waivers(file: &str, tokens: &[Token]) -> Vec<WaiverFilter> {
    let mut filters: Vec<WaiverFilter> = Vec::new();
    for (index, token) in tokens.iter().enumerate() {
        if token.text == "lint_off" {
            filters.extend(parse_lint_off_command(&tokens[index + 1..]));
        }
        if token.kind != TokenKind::Comment {
            continue;
        }
        let words = token
            .text
            .split(|character: char| character.is_whitespace() || "/*,".contains(character));
        let words: Vec<String> = words
            .filter(|word| !word.is_empty())
            .map(str::to_uppercase)
            .collect();
        let [tool, command, rules @ ..] = &words[..] else {
            continue;
        };
        for rule in rules.iter().filter(|_| tool == "VERILATOR") {
            if command == "LINT_OFF" {
                filters.push(WaiverFilter {
                    lines: token.line..=u32::MAX,
                    ..WaiverFilter::new(rule, Some(file))
                });
            } else if command == "LINT_ON"
                && let Some(open_filter) = filters
                    .iter_mut()
                    .rfind(|filter| filter.waiver.rule == *rule)
            {
                open_filter.lines =
                    *open_filter.lines.start()..=token.line.min(*open_filter.lines.end());
            }
        }
    }
    filters.retain(|filter| is_checked_rule(&filter.waiver.rule));
    filters
}

/// Parses `-rule RULE -file "PATTERN" -lines FIRST - LAST -match "PATTERN"`.
fn parse_lint_off_command(mut arguments: &[Token]) -> Option<WaiverFilter> {
    let mut filter = WaiverFilter::new("", None);
    while let [dash, key, value, remaining @ ..] = arguments
        && ["-", "--"].contains(&dash.text)
    {
        let value = value.text.trim_matches('"');
        arguments = remaining;
        match key.text {
            "rule" => filter.waiver.rule = value.to_uppercase(),
            "file" => filter.waiver.file = Some(value.into()),
            "match" => filter.message_pattern = value.into(),
            "lines" => {
                let first_line = value.parse().ok()?;
                let last_line = remaining.get(1).and_then(|token| token.text.parse().ok());
                arguments = &remaining[if last_line.is_some() { 2 } else { 0 }..];
                filter.lines = first_line..=last_line.unwrap_or(first_line);
            }
            _ => {}
        }
    }
    Some(filter)
}
