//! The timing statistics that the driver of a clocked model collects.

use serde::{Deserialize, Serialize};

/// The timing that a design actually received, and how often each protocol check applied.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct TimingCoverage {
    /// The maximum number of output transfers with no power-up, reset or flush between them.
    pub longest_history: u32,
    /// The maximum number of cycles for which a result waited for `out_ready`.
    pub longest_stall: u32,
    /// The maximum number of idle cycles before an input transfer.
    pub longest_gap: u32,
    /// The maximum number of beats in an accumulator's sum.
    pub longest_sum: u32,
    /// The number of resets after power-up.
    pub resets: u64,
    /// The number of flushes.
    pub flushes: u64,
    /// The number of resets during which `in_valid` was high, including those at power-up.
    pub reset_offers: u64,
    /// The number of flushes during which `in_valid` was high.
    pub flush_offers: u64,
    /// The number of results for which `out_ready` stayed low until `out_valid` was high.
    pub valid_waits: u64,
    /// The number of results whose latency was checked against the declared latency.
    pub latency_checks: u64,
    /// The number of accumulator results for a beat other than the last of its sum.
    pub partial_sums: u64,
    /// The number of partial sums that were compared with the golden model.
    pub compared_partial_sums: u64,
    /// The number of stalls and waits for `out_valid` that were skipped, because the design's ports
    /// or its bench file do not allow them.
    pub ignored_stalls: u64,
    /// The number of idle gaps that were skipped, because the ports or the bench file do not allow
    /// them.
    pub ignored_gaps: u64,
    /// The number of resets that were skipped, because the ports or the bench file do not allow
    /// them.
    pub ignored_resets: u64,
    /// The number of flushes that were skipped, because the ports or the bench file do not allow
    /// them.
    pub ignored_flushes: u64,
}

impl TimingCoverage {
    /// Adds the statistics of another chunk.
    pub fn merge(&mut self, other: &Self) {
        self.longest_history = self.longest_history.max(other.longest_history);
        self.longest_stall = self.longest_stall.max(other.longest_stall);
        self.longest_gap = self.longest_gap.max(other.longest_gap);
        self.longest_sum = self.longest_sum.max(other.longest_sum);
        self.resets += other.resets;
        self.flushes += other.flushes;
        self.reset_offers += other.reset_offers;
        self.flush_offers += other.flush_offers;
        self.valid_waits += other.valid_waits;
        self.latency_checks += other.latency_checks;
        self.partial_sums += other.partial_sums;
        self.compared_partial_sums += other.compared_partial_sums;
        self.ignored_stalls += other.ignored_stalls;
        self.ignored_gaps += other.ignored_gaps;
        self.ignored_resets += other.ignored_resets;
        self.ignored_flushes += other.ignored_flushes;
    }
}
