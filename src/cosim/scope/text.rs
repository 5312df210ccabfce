//! Renders a scope as the labeled lines that every report shows.

use dotcheck_core::stats::Baseline;
use indicatif::HumanCount;
use itertools::Itertools;
use strum::VariantArray;

use super::format::{format_list, format_modes};
use super::protocol::ProtocolScope;
use super::record::{Scope, StatisticsScope};
use crate::bench::Top;
use crate::model::ModelKind;

/// The description of one aspect of a [`Scope`].
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ScopeLine {
    /// The aspect, such as `models`. A scope has at most one line for each label.
    pub label: &'static str,
    /// The description of what was covered.
    pub text: String,
}

impl Scope {
    /// Returns a line for each aspect that applies to the check.
    pub fn get_lines(&self) -> Vec<ScopeLine> {
        if self.models.is_empty() {
            return Vec::new();
        }
        let protocol = self.protocol.as_ref();
        let lines = [
            ("models", self.describe_models()),
            ("skipped", self.describe_skipped_models()),
            ("outputs", self.describe_outputs()),
            ("modes", self.describe_modes()),
            ("ties", format_list(&self.ties)),
            ("waivers", format_list(&self.build_notes.waivers)),
            ("omitted", self.build_notes.describe_omissions()),
            ("warnings", self.build_notes.describe_warnings()),
            ("stimulus", self.describe_stimulus()),
            (
                "protocol",
                protocol
                    .map(ProtocolScope::describe_checks)
                    .unwrap_or_default(),
            ),
            (
                "longest",
                protocol
                    .map(ProtocolScope::describe_longest_sequences)
                    .unwrap_or_default(),
            ),
            ("columns", self.describe_columns()),
            ("statistics", self.describe_statistics()),
        ];
        let lines = lines.into_iter().filter(|(_, text)| !text.is_empty());
        lines
            .map(|(label, text)| ScopeLine { label, text })
            .collect()
    }

    /// Returns a suffix such as ` in mode 1`, or an empty string if `modes` are all of the modes.
    pub(super) fn format_mode_suffix(&self, modes: &[usize]) -> String {
        if modes.len() == self.mode_vector_counts.len() {
            String::new()
        } else {
            format!(" in {}", format_modes(modes))
        }
    }

    fn describe_models(&self) -> String {
        let describe_model = |&model: &ModelKind| match (model, self.engine, &self.rtl_directory) {
            (ModelKind::Rtl, Some(engine), Some(directory)) => {
                format!("rtl ({engine}, from {directory})")
            }
            (ModelKind::Rtl, Some(engine), None) => format!("rtl ({engine})"),
            _ => model.to_string(),
        };
        let compared = self
            .models
            .iter()
            .filter(|&&model| Some(model) != self.reference);
        let reference = self
            .reference
            .map_or("the file".into(), |model| model.to_string());
        format!(
            "{} against {reference}",
            format_list(compared.map(describe_model))
        )
    }

    fn describe_skipped_models(&self) -> String {
        let mut reasons = self.skipped_models.iter().map(|skipped| {
            format!(
                "{}: {}",
                skipped.model,
                skipped.error.as_deref().unwrap_or("not requested")
            )
        });
        reasons.join("; ")
    }

    fn describe_outputs(&self) -> String {
        let mut text = String::from("d bit for bit");
        if self.any_nan_modes.is_empty() {
            text += ", NaNs included";
        } else {
            let modes = Vec::from_iter(self.any_nan_modes.iter().copied());
            let suffix = self.format_mode_suffix(&modes);
            text += &format!(", but any NaN equals any other{suffix}");
        }
        if self.has_internal_rng {
            text += "; the design has an internal random generator, so any result that some random \
                     bits give is accepted";
        }
        if self.flags.is_empty() {
            text + "; no flags"
        } else {
            format!(
                "{text}; flags of {}: {}",
                format_list(&self.flag_models),
                format_list(&self.flags)
            )
        }
    }

    fn describe_modes(&self) -> String {
        let mode_count = self.mode_vector_counts.len();
        let unreached_modes = self.get_unreached_modes();
        match self.mode_vector_counts.iter().min() {
            _ if mode_count < 2 => String::new(),
            Some(&min_count @ 1..) => {
                format!(
                    "all {mode_count}, each with at least {} vectors",
                    HumanCount(min_count)
                )
            }
            _ => format!(
                "{} of {mode_count}; no vector in {}",
                mode_count - unreached_modes.len(),
                format_modes(&unreached_modes)
            ),
        }
    }

    fn describe_stimulus(&self) -> String {
        let generated = self.stimulus.map(|stimulus| {
            let extent = match self.get_top() {
                _ if !self.is_enumerated() => "not exhaustive",
                Some(Top::Tile { .. }) => {
                    "each element got all of its inputs, but not in all combinations"
                }
                Some(Top::Accumulator) => "all sums within the unit's lanes were tried",
                _ => "every possible input was tried",
            };
            format!("{}; {extent}", stimulus.generator)
        });
        let replayed = (self.replayed_vector_count > 0).then(|| {
            format!(
                "{} replayed vectors",
                HumanCount(self.replayed_vector_count)
            )
        });
        generated.into_iter().chain(replayed).join("; ")
    }

    fn describe_columns(&self) -> String {
        let groups = [
            ("compared", &self.compared_columns),
            ("ignored", &self.ignored_columns),
        ];
        let groups = groups
            .into_iter()
            .filter(|(_, columns)| !columns.is_empty());
        let mut texts = groups.map(|(label, columns)| format!("{label}: {}", format_list(columns)));
        texts.join("; ")
    }

    fn describe_statistics(&self) -> String {
        let mode_baselines = match &self.statistics {
            StatisticsScope::NotRequested => return "not tested: not requested".into(),
            StatisticsScope::NotReached => return "not tested: the check ended first".into(),
            StatisticsScope::Measured(mode_baselines) => mode_baselines,
        };
        let mut baseline_phrases = Vec::new();
        for &baseline in Baseline::VARIANTS {
            let modes = self.get_modes_tested_against(baseline);
            if !modes.is_empty() {
                baseline_phrases.push(format!(
                    "against {baseline}{}",
                    self.format_mode_suffix(&modes)
                ));
            }
        }
        let mut clauses = Vec::new();
        if !baseline_phrases.is_empty() {
            clauses.push(format!("tested {}", baseline_phrases.join(" and ")));
        }
        let untested_modes: Vec<usize> = mode_baselines.iter().positions(Vec::is_empty).collect();
        if !untested_modes.is_empty() {
            let suffix = self.format_mode_suffix(&untested_modes);
            clauses.push(format!(
                "not tested{suffix}: no theory, and no pinned signature"
            ));
        }
        clauses.join("; ")
    }
}
