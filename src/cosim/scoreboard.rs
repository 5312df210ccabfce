//! Compares the results of several sources (the models, and any vector file) bit for bit, and
//! classifies each mismatch.

use dotcheck_core::batch::{Batch, Results};
use dotcheck_core::number::{Flags, FloatClass, Rounded};
use dotcheck_core::unit::Unit;
use serde::{Deserialize, Serialize};

use super::failure_class::{Difference, FailureClass, ResultSource};
use crate::model::Fault;

/// The results of one source for a chunk.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct SourceResults {
    pub source: ResultSource,
    /// The exception flags on which this source is compared.
    pub compared_flags: Flags,
    /// After a fault, there are fewer results than vectors.
    pub results: Results,
}

/// The results of all sources for a chunk.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Scoreboard {
    /// The reference comes first, and the RTL comes last.
    pub sources: Vec<SourceResults>,
    /// The crash, timeout or protocol violation that ended the chunk early, if there was one.
    pub fault: Option<Fault>,
}

/// One failing vector of a chunk.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Mismatch {
    /// The vector's index within the chunk.
    pub index: usize,
    pub class: FailureClass,
}

/// Classifies the difference between two results that are known to disagree.
fn classify_difference(
    unit: &Unit,
    expected: Rounded,
    actual: Rounded,
    compared_flags: Flags,
) -> Difference {
    let format = unit.acc_format;
    let expected_class = format.classify(expected.bits);
    let actual_class = format.classify(actual.bits);
    let one_ulp = 1 << (format.pad_bits + format.frac_bits - unit.out_frac_bits);
    if unit.is_same_result(expected.bits, actual.bits) {
        Difference::Flags(((expected.flags ^ actual.flags) & compared_flags).bits())
    } else if expected_class != actual_class {
        Difference::FloatClass {
            expected: expected_class,
            actual: actual_class,
        }
    } else if expected.bits ^ actual.bits == format.get_sign_bit() {
        Difference::Sign(expected_class)
    } else if expected_class == FloatClass::Nan {
        Difference::NanPattern
    } else if expected.bits.abs_diff(actual.bits) <= one_ulp {
        Difference::OneUlp(expected_class)
    } else {
        Difference::Value(expected_class)
    }
}

impl SourceResults {
    /// Returns whether both sources have the same value and flags for the vector at `index`.
    fn has_same_result(&self, other: &Self, unit: &Unit, index: usize) -> bool {
        let result = self.results.get(index);
        let other_result = other.results.get(index);
        let shared_flags = self.compared_flags & other.compared_flags;
        unit.is_same_result(result.bits, other_result.bits)
            && !(result.flags ^ other_result.flags).intersects(shared_flags)
    }

    /// Returns whether the compared flags of every vector equal `reference_flags`.
    fn has_same_flags(&self, reference_flags: &[Flags]) -> bool {
        // The fold has no early exit, so it vectorises.
        let flag_pairs = self.results.flags.iter().zip(reference_flags);
        let differing_bits = flag_pairs.fold(0, |bits, (actual, expected)| {
            bits | actual.bits() ^ expected.bits()
        });
        differing_bits & self.compared_flags.bits() == 0
    }
}

impl Scoreboard {
    /// Returns the number of vectors for which every source has a result.
    pub fn count_compared_vectors(&self) -> usize {
        self.sources
            .iter()
            .map(|source| source.results.d.len())
            .min()
            .unwrap_or(0)
    }

    /// Includes the RTL's deviations in the comparison. A deviation is a result of a repeated pass
    /// over the chunk that differs from the earlier results of its vector. A vector's result is
    /// replaced only while it is correct, so the first wrong result is the one that is reported.
    pub fn apply_deviations(&mut self, modes: &[Unit], batch: &Batch) {
        let rtl_index = self.sources.len() - 1;
        for deviation in std::mem::take(&mut self.sources[rtl_index].results.deviations) {
            let index = deviation.index;
            if index < self.count_compared_vectors()
                && self
                    .classify_vector(&modes[batch.get_mode(index)], index)
                    .is_none()
            {
                self.sources[rtl_index].results.apply_deviation(deviation);
            }
        }
    }

    /// Returns each vector on which the sources disagree.
    pub fn find_mismatches<'a>(
        &'a self,
        modes: &'a [Unit],
        batch: &'a Batch,
    ) -> impl Iterator<Item = Mismatch> + 'a {
        let candidate_count = if self.has_identical_results() {
            0
        } else {
            self.count_compared_vectors()
        };
        (0..candidate_count).filter_map(move |index| {
            let class = self.classify_vector(&modes[batch.get_mode(index)], index)?;
            Some(Mismatch { index, class })
        })
    }

    /// Returns every mismatch of the chunk, followed by its fault if it has one.
    pub fn find_failures<'a>(
        &'a self,
        modes: &'a [Unit],
        batch: &'a Batch,
    ) -> impl Iterator<Item = Mismatch> + 'a {
        let fault = self.fault.as_ref();
        let fault = fault.map(|fault| Mismatch {
            index: fault.vector_index,
            class: fault.into(),
        });
        self.find_mismatches(modes, batch).chain(fault)
    }

    /// Returns whether all sources have identical arrays of results and compared flags. This is the
    /// fast path for a chunk that passes.
    fn has_identical_results(&self) -> bool {
        let reference_values = &self.sources[0].results.d;
        let flag_reference = self
            .sources
            .iter()
            .find(|source| !source.compared_flags.is_empty());
        let reference_flags = flag_reference.map_or(&[][..], |source| &source.results.flags);
        self.sources.iter().all(|source| {
            source.results.d == *reference_values && source.has_same_flags(reference_flags)
        })
    }

    /// Returns the indices of each pair of sources that disagree on the vector at `index`.
    fn find_disagreeing_pairs(
        &self,
        unit: &Unit,
        index: usize,
    ) -> impl Iterator<Item = [usize; 2]> {
        let source_count = self.sources.len();
        let pairs = (0..source_count)
            .flat_map(move |first| (first + 1..source_count).map(move |second| [first, second]));
        pairs.filter(move |&[first, second]| {
            !self.sources[first].has_same_result(&self.sources[second], unit, index)
        })
    }

    /// Returns the failure class of the vector at `index`, or `None` if all sources agree on it.
    fn classify_vector(&self, unit: &Unit, index: usize) -> Option<FailureClass> {
        let [first, second] = self.find_disagreeing_pairs(unit, index).next()?;
        let is_outlier = |source_index: &usize| {
            self.find_disagreeing_pairs(unit, index)
                .all(|pair| pair.contains(source_index))
        };
        // If only one pair disagrees, either of its sources could be the outlier, which is the
        // source that differs from all the others. The earlier source is then treated as correct.
        let outlier_index = [second, first].into_iter().find(is_outlier);
        let is_first_wrong = outlier_index == Some(first);
        let expected = &self.sources[if is_first_wrong { second } else { first }];
        let actual = &self.sources[if is_first_wrong { first } else { second }];
        let difference = classify_difference(
            unit,
            expected.results.get(index),
            actual.results.get(index),
            expected.compared_flags & actual.compared_flags,
        );
        let outlier = outlier_index.map(|source_index| self.sources[source_index].source);
        Some(FailureClass {
            outlier,
            difference,
        })
    }
}
