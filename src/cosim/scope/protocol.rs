//! Records which protocol checks applied to the RTL, and which timing sequences it received.

use std::collections::BTreeSet;

use indicatif::HumanCount;
use itertools::Itertools;
use serde::{Deserialize, Serialize};

use super::format::format_list;
use crate::bench::{Target, TargetOrigin};
use dotcheck_core::batch::TimingCoverage;
use dotcheck_hdl::design::{Design, Role};

/// The protocol checks that applied to the RTL, and the timing sequences that it received.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct ProtocolScope {
    /// The counts and maximum lengths of the stalls, gaps and resets that the driver applied. With
    /// the gate engine, they cover only the chunks that Verilator also ran.
    pub reached: TimingCoverage,
    /// Whether the design has `out_valid`, which is needed to detect lost and spurious results.
    pub has_out_valid: bool,
    /// Whether each result had to return the tag of its vector.
    pub has_tags: bool,
    /// The `latency` of the bench file.
    pub latency: Option<u32>,
    /// The keys of the bench file that exempt the design from some timing, as `key=value`.
    pub waivers: BTreeSet<String>,
    /// The kinds of timing in replayed files that could not be applied to the design: `stall`,
    /// `gap`, `reset` or `flush`.
    pub ignored_timing: BTreeSet<String>,
}

/// The length of the longest stall, idle gap, sum or run without a reset.
struct LongestSequence {
    name: &'static str,
    length: u32,
    /// The unit of measurement of `length`, such as `cycles`.
    unit: &'static str,
}

fn list_ignored_timing(reached: &TimingCoverage) -> BTreeSet<String> {
    let counts = [
        ("stall", reached.ignored_stalls),
        ("gap", reached.ignored_gaps),
        ("reset", reached.ignored_resets),
        ("flush", reached.ignored_flushes),
    ];
    counts
        .into_iter()
        .filter(|&(_, count)| count > 0)
        .map(|(name, _)| name.into())
        .collect()
}

fn list_waivers(design: &Design) -> BTreeSet<String> {
    let rules = design.handshake_rules;
    let is_reset_in_flight_waived = design
        .reset
        .as_ref()
        .is_some_and(|reset| !reset.is_allowed_in_flight);
    let waivers = [
        (!rules.offer_in_reset).then(|| "offer_in_reset=false".into()),
        (!rules.wait_for_valid).then(|| "wait_for_valid=false".into()),
        is_reset_in_flight_waived.then(|| "reset.in_flight=false".into()),
        (design.interval > 1).then(|| format!("interval={}", design.interval)),
        design
            .max_beats
            .map(|max_beats| format!("max_beats={max_beats}")),
    ];
    waivers.into_iter().flatten().collect()
}

impl ProtocolScope {
    pub(super) fn new(target: &Target, reached: TimingCoverage, is_replay: bool) -> Self {
        let ignored_timing = if is_replay {
            list_ignored_timing(&reached)
        } else {
            BTreeSet::new()
        };
        match &target.origin {
            TargetOrigin::Bench {
                rtl: Some(design), ..
            } => Self {
                reached,
                has_out_valid: design.has_role(Role::OutValid),
                has_tags: design.has_role(Role::TagIn),
                latency: design.latency,
                waivers: list_waivers(design),
                ignored_timing,
            },
            _ => Self {
                reached,
                has_out_valid: true,
                ignored_timing,
                ..Self::default()
            },
        }
    }

    /// Returns the names of the checks that applied at least once.
    fn list_checks(&self) -> Vec<&'static str> {
        let reached = &self.reached;
        let checks = [
            (self.has_out_valid, "lost and spurious results"),
            (reached.longest_stall > 0, "results held in stalls"),
            (reached.valid_waits > 0, "out_valid before out_ready"),
            (self.has_tags, "tags"),
            (reached.resets > 0, "resets in flight"),
            (reached.reset_offers > 0, "vectors offered in reset"),
            (reached.flushes > 0, "flushes"),
            (reached.flush_offers > 0, "vectors offered in flush"),
            (reached.compared_partial_sums > 0, "d of partial sums"),
            (self.is_latency_checked(), "latency"),
        ];
        checks
            .into_iter()
            .filter_map(|(is_applied, name)| is_applied.then_some(name))
            .collect()
    }

    /// Returns whether `latency` was checked. Without `out_valid`, every result is sampled at that
    /// latency, so a wrong latency causes mismatches.
    fn is_latency_checked(&self) -> bool {
        self.latency.is_some() && (!self.has_out_valid || self.reached.latency_checks > 0)
    }

    fn list_longest_sequences(&self) -> [LongestSequence; 4] {
        let reached = &self.reached;
        [
            LongestSequence {
                name: "run without a reset",
                length: reached.longest_history,
                unit: "results",
            },
            LongestSequence {
                name: "stall",
                length: reached.longest_stall,
                unit: "cycles",
            },
            LongestSequence {
                name: "idle gap",
                length: reached.longest_gap,
                unit: "cycles",
            },
            LongestSequence {
                name: "sum",
                length: reached.longest_sum,
                unit: "beats",
            },
        ]
    }

    pub(super) fn describe_checks(&self) -> String {
        let mut text = self.list_checks().join(", ");
        if let Some(latency) = self.latency.filter(|_| self.is_latency_checked()) {
            text += &format!(" {latency}");
        }
        if text.is_empty() {
            text += "no handshake was checked";
        }
        if !self.waivers.is_empty() {
            text += &format!("; waived by {}", format_list(&self.waivers));
        }
        let uncompared_count = self
            .reached
            .partial_sums
            .saturating_sub(self.reached.compared_partial_sums);
        if uncompared_count > 0 {
            text += &format!(
                "; {} results before a sum's last beat were not compared",
                HumanCount(uncompared_count)
            );
        }
        if !self.ignored_timing.is_empty() {
            text += &format!(
                "; the file's timing that the design's ports or bench file do not allow: {}",
                format_list(&self.ignored_timing)
            );
        }
        text
    }

    pub(super) fn describe_longest_sequences(&self) -> String {
        let sequences = self.list_longest_sequences().into_iter();
        let mut phrases = sequences
            .filter(|sequence| sequence.length > 0)
            .map(|sequence| {
                format!(
                    "{}: {} {}",
                    sequence.name,
                    HumanCount(sequence.length.into()),
                    sequence.unit
                )
            });
        phrases.join("; ")
    }

    /// Returns a sentence for each aspect that `earlier` covered and this scope does not.
    pub(super) fn get_reductions(&self, earlier: &Self) -> Vec<String> {
        let checks = self.list_checks();
        let mut dropped_checks = earlier.list_checks();
        dropped_checks.retain(|check| !checks.contains(check));
        let mut reductions = Vec::new();
        if !dropped_checks.is_empty() {
            reductions.push(format!("no longer checked: {}", dropped_checks.join(", ")));
        }
        for waiver in self.waivers.difference(&earlier.waivers) {
            reductions.push(format!("a new or changed timing waiver: {waiver}"));
        }
        let sequences = self.list_longest_sequences().into_iter();
        for (sequence, earlier_sequence) in sequences.zip(earlier.list_longest_sequences()) {
            let LongestSequence { name, length, unit } = sequence;
            let earlier_length = earlier_sequence.length;
            // The lengths vary with the seed, so only a decrease to less than half is reported.
            if length < earlier_length / 2 {
                reductions.push(format!(
                    "the longest {name} fell from {} to {} {unit}",
                    HumanCount(earlier_length.into()),
                    HumanCount(length.into())
                ));
            }
        }
        reductions
    }
}
