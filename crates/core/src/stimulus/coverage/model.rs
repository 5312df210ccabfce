//! Measures the coverage of chunks in every mode of a design, and builds the report.

use bitvec::vec::BitVec;
use serde::{Deserialize, Serialize};

use super::recorder::measure_batch;
use super::report::{CoverageReport, UnreachableBin};
use super::unit_bins::UnitBins;
use crate::batch::Chunk;
use crate::unit::Unit;

/// The coverage bins of every mode of a design.
#[doc(hidden)]
pub struct CoverageModel {
    modes: Vec<UnitBins>,
}

/// Records which bins of a [`CoverageModel`] have been hit.
#[doc(hidden)]
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct CoverageHits {
    /// For each mode, one bit for each ordinary (non-cross) bin, followed by one for each cross
    /// bin.
    modes: Vec<BitVec>,
    vector_count: u64,
}

impl CoverageHits {
    /// Adds the hits of `other`, which must belong to the same model.
    pub fn merge(&mut self, other: &Self) {
        if self.modes.is_empty() {
            self.modes.clone_from(&other.modes);
        }
        for (hits, other_hits) in self.modes.iter_mut().zip(&other.modes) {
            *hits |= other_hits;
        }
        self.vector_count += other.vector_count;
    }
}

impl CoverageModel {
    /// Returns the bins of a design that computes the units `modes`.
    pub fn new(modes: &[Unit]) -> Self {
        Self {
            modes: modes.iter().map(UnitBins::new).collect(),
        }
    }

    /// Returns whether the coverage of a chunk is measured.
    ///
    /// Measuring costs as much as simulating, and the first chunks hit most bins, so only a few
    /// later chunks are measured. They are chunks 12 and 15, the first two from the `crosses`
    /// generator, and each chunk from 64 on whose index is a power of four.
    pub fn is_chunk_sampled(chunk_index: u64) -> bool {
        match chunk_index {
            0..8 | 12 | 15 => true,
            8..64 => false,
            _ => chunk_index.is_power_of_two() && chunk_index.ilog2().is_multiple_of(2),
        }
    }

    /// Returns the bins that the vectors of `chunk` hit.
    pub fn measure_chunk(&self, chunk: &Chunk) -> CoverageHits {
        let modes = if let [bins] = &self.modes[..] {
            vec![measure_batch(bins, &chunk.batch)]
        } else {
            let mode_batches = chunk.batch.split_by_mode(self.modes.len());
            let pairs = self.modes.iter().zip(mode_batches);
            pairs
                .map(|(bins, mode_batch)| measure_batch(bins, &mode_batch.batch))
                .collect()
        };
        CoverageHits {
            modes,
            vector_count: chunk.batch.len() as u64,
        }
    }

    /// Counts the bins that were hit, and names the others. If the design has several modes, each
    /// name starts with `modeN.`.
    pub fn build_report(&self, hits: &CoverageHits) -> CoverageReport {
        let mut report = CoverageReport {
            vector_count: hits.vector_count,
            ..CoverageReport::default()
        };
        for (mode, (unit_bins, mode_hits)) in self.modes.iter().zip(&hits.modes).enumerate() {
            let prefix = if self.modes.len() > 1 {
                format!("mode{mode}.")
            } else {
                String::new()
            };
            let (ordinary_hits, cross_hits) = mode_hits.split_at(unit_bins.bins.len());
            report.hit_count += ordinary_hits.count_ones();
            for bin in ordinary_hits
                .iter_zeros()
                .map(|index| &unit_bins.bins[index])
            {
                let name = format!("{prefix}{}", bin.name);
                match bin.exclusion {
                    None => report.empty_bins.push(name),
                    Some(reason) => report
                        .unreachable_bins
                        .push(UnreachableBin { name, reason }),
                }
            }
            let crosses = &mut report.crosses;
            crosses.hit_count += cross_hits.count_ones();
            for bin in cross_hits
                .iter_zeros()
                .map(|index| &unit_bins.crosses.bins[index])
            {
                let name = format!("{prefix}{}", bin.name);
                match bin.exclusion {
                    None => crosses.empty_bins.push(name),
                    Some(reason) => crosses
                        .unreachable_bins
                        .entry(reason)
                        .or_default()
                        .push(name),
                }
            }
        }
        report
    }

    /// Returns the names of the bins that were hit although they are marked as unreachable.
    #[cfg(test)]
    pub fn list_unreachable_hits(&self, hits: &CoverageHits) -> Vec<&str> {
        let mut names = Vec::new();
        for (unit_bins, mode_hits) in self.modes.iter().zip(&hits.modes) {
            let bins = unit_bins.bins.iter().chain(&unit_bins.crosses.bins);
            for (bin, is_hit) in bins.zip(mode_hits) {
                if *is_hit && bin.exclusion.is_some() {
                    names.push(bin.name.as_str());
                }
            }
        }
        names
    }
}
