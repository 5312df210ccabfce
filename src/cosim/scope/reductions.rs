//! Lists what a check no longer covers, compared with an earlier check.

use dotcheck_core::stats::Baseline;
use indicatif::HumanCount;
use strum::VariantArray;

use super::format::{format_list, format_modes};
use super::record::{Scope, StatisticsScope};

/// Returns `description: items`, or `None` if there are no items.
fn describe_items(description: &str, items: String) -> Option<String> {
    (!items.is_empty()).then(|| format!("{description}: {items}"))
}

/// Returns a sentence on a decrease in the number of vectors of one `kind`, if there is one.
fn describe_decrease(kind: &str, earlier_count: u64, count: u64) -> Option<String> {
    (count < earlier_count).then(|| {
        format!(
            "{kind} vectors fell from {} to {}",
            HumanCount(earlier_count),
            HumanCount(count)
        )
    })
}

impl Scope {
    /// Returns a sentence for each aspect that `earlier` covered and this scope does not.
    pub fn get_reductions(&self, earlier: &Self) -> Vec<String> {
        let mut reductions = Vec::new();
        let dropped_models = earlier
            .models
            .iter()
            .filter(|model| !self.models.contains(model));
        let dropped_flags = earlier.flags.difference(&self.flags);
        reductions.extend(describe_items(
            "models no longer checked",
            format_list(dropped_models),
        ));
        reductions.extend(describe_items(
            "flags no longer compared",
            format_list(dropped_flags),
        ));
        // If `earlier` lists no models, that check recorded no scope, so its ties and waivers are
        // unknown.
        if earlier.models.is_empty() {
            return reductions;
        }
        reductions.extend(self.get_build_reductions(earlier));
        reductions.extend(self.get_comparison_reductions(earlier));
        if let (Some(protocol), Some(earlier_protocol)) = (&self.protocol, &earlier.protocol) {
            reductions.extend(protocol.get_reductions(earlier_protocol));
        }
        reductions.extend(self.get_stimulus_reductions(earlier));
        reductions.extend(self.get_statistics_reductions(earlier));
        reductions
    }

    fn get_build_reductions(&self, earlier: &Self) -> Vec<String> {
        let new_ties = self.ties.difference(&earlier.ties);
        let new_waivers = self
            .build_notes
            .waivers
            .difference(&earlier.build_notes.waivers);
        let new_omissions = self.build_notes.get_new_omissions(&earlier.build_notes);
        let reductions = [
            describe_items("new or changed ties", format_list(new_ties)),
            describe_items("new waivers", format_list(new_waivers)),
            describe_items("new omissions", format_list(new_omissions)),
        ];
        reductions.into_iter().flatten().collect()
    }

    fn is_mode_reached(&self, mode: usize) -> bool {
        self.mode_vector_counts
            .get(mode)
            .is_some_and(|&count| count > 0)
    }

    fn get_comparison_reductions(&self, earlier: &Self) -> Vec<String> {
        let mut reductions = Vec::new();
        let dropped_modes: Vec<usize> = (0..earlier.mode_vector_counts.len())
            .filter(|&mode| earlier.is_mode_reached(mode) && !self.is_mode_reached(mode))
            .collect();
        if !dropped_modes.is_empty() {
            reductions.push(format!(
                "no longer checked: {}",
                format_modes(&dropped_modes)
            ));
        }
        if !self.any_nan_modes.is_subset(&earlier.any_nan_modes) {
            reductions.push("NaN encodings are no longer compared".into());
        }
        if self.has_internal_rng && !earlier.has_internal_rng {
            reductions.push("the random bits are no longer driven".into());
        }
        if let (Some(engine), Some(earlier_engine)) = (self.engine, earlier.engine)
            && engine != earlier_engine
        {
            reductions.push(format!("the engine is {engine}, and was {earlier_engine}"));
        }
        if !self.models.is_empty() && self.top != earlier.top {
            reductions.push(format!("the top is {}, and was {}", self.top, earlier.top));
        }
        reductions
    }

    fn get_generated_vector_count(&self) -> u64 {
        self.stimulus.map_or(0, |stimulus| stimulus.vector_count)
    }

    fn get_stimulus_reductions(&self, earlier: &Self) -> Vec<String> {
        let mut reductions = Vec::new();
        if earlier.is_enumerated() && !self.is_enumerated() {
            reductions.push("the stimulus is no longer exhaustive".into());
        }
        if let (Some(stimulus), Some(earlier_stimulus)) = (self.stimulus, earlier.stimulus)
            && stimulus.generator != earlier_stimulus.generator
        {
            reductions.push(format!(
                "the stimulus is {}, and was {}",
                stimulus.generator, earlier_stimulus.generator
            ));
        }
        reductions.extend(describe_decrease(
            "generated",
            earlier.get_generated_vector_count(),
            self.get_generated_vector_count(),
        ));
        reductions.extend(describe_decrease(
            "replayed",
            earlier.replayed_vector_count,
            self.replayed_vector_count,
        ));
        reductions
    }

    fn get_statistics_reductions(&self, earlier: &Self) -> Vec<String> {
        // The failure that ended the check before the statistics is reported separately.
        if self.statistics == StatisticsScope::NotReached {
            return Vec::new();
        }
        let mut reductions = Vec::new();
        for &baseline in Baseline::VARIANTS {
            let tested_modes = self.get_modes_tested_against(baseline);
            let mut dropped_modes = earlier.get_modes_tested_against(baseline);
            dropped_modes.retain(|mode| !tested_modes.contains(mode));
            if !dropped_modes.is_empty() {
                let suffix = earlier.format_mode_suffix(&dropped_modes);
                reductions.push(format!(
                    "statistics are no longer tested against {baseline}{suffix}"
                ));
            }
        }
        reductions
    }
}
