//! The test statistics that are computed for each sample, and their accumulated moments.

use serde::{Deserialize, Serialize};
use strum::{EnumCount, VariantArray};

use super::moments::Moments;
use super::signature::ErrorSignature;

/// The unit of measurement of errors, written eps. It is 2^-23 for every format.
pub const EPS: f64 = f32::EPSILON as f64;

/// The number of errors that a measurement stores individually.
pub const MAX_STORED_ERROR_COUNT: usize = 1 << 16;

/// A test statistic of one sample.
///
/// In the formulas, `error` is the sample's error, and `variance` is the error variance that is
/// predicted for the reference kernel on the same operands.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, strum::Display, EnumCount, VariantArray)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Score {
    /// `error^2`.
    Mse,
    /// `error^2 / variance`.
    Normalised,
    /// 0 if the result is the exact value rounded to nearest even, and otherwise 1.
    Misround,
    /// `(error / 2^exponent)^2`, with the exponent of the largest term, on inputs whose last addend
    /// cancels the others.
    Cancel,
    /// `error * truncation_bias / variance`, where `truncation_bias` is the mean error that
    /// truncating the aligned terms would cause.
    TruncatedTerms,
    /// `error / sqrt(variance)`, times the sign of the exact value.
    TruncatedSum,
    /// `error / sqrt(variance)`.
    Bias,
}

/// The measured errors of one kernel.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Measurement {
    /// The moments of the errors of the individual results, in eps.
    pub errors: Moments,
    /// The largest magnitude of an error, in eps.
    pub max_error: f64,
    /// The first [`MAX_STORED_ERROR_COUNT`] errors, for plots.
    pub stored_errors: Vec<f32>,
    /// The moments of each [`Score`]. The results of a tile share operands and are not independent,
    /// so their mean score counts as one sample.
    pub(super) scores: [Moments; Score::COUNT],
    /// The moments of `truncation_bias^2 / variance`, which is the expected value of
    /// [`Score::TruncatedTerms`] for a kernel that truncates.
    pub(super) truncation_scale: Moments,
    /// The number of results that no score includes because they are not finite, and that differ
    /// from the reference's results for the same inputs.
    pub(super) unexpected_non_finite_count: u64,
}

impl Measurement {
    /// Returns the moments of `score`. They are empty if that score was not computed.
    pub fn get_moments(&self, score: Score) -> &Moments {
        &self.scores[score as usize]
    }

    /// Returns the mean-square error and its uncertainty.
    pub fn to_signature(&self) -> ErrorSignature {
        self.get_moments(Score::Mse).to_signature()
    }

    /// Returns the number of errors that are not finite, or whose square is not finite.
    pub fn count_non_finite(&self) -> u64 {
        let square_count = self.get_moments(Score::Mse).non_finite_count;
        // The cancellation score is measured on separate inputs.
        let cancellation_count = self.get_moments(Score::Cancel).non_finite_count;
        self.errors.non_finite_count.max(square_count) + cancellation_count
    }

    /// Returns the regression slope of the error on the bias that truncation would cause. It is 0
    /// if the aligned terms are rounded to nearest, and 1 if they are truncated.
    pub fn get_truncation_slope(&self) -> Option<f64> {
        let scale = self.truncation_scale.get_mean();
        (scale > 0.0).then(|| self.get_moments(Score::TruncatedTerms).get_mean() / scale)
    }

    /// Appends the samples of `other`.
    pub fn merge(&mut self, other: &Self) {
        self.errors.merge(&other.errors);
        self.max_error = self.max_error.max(other.max_error);
        self.store_errors(other.stored_errors.iter().copied());
        for (moments, other_moments) in self.scores.iter_mut().zip(&other.scores) {
            moments.merge(other_moments);
        }
        self.truncation_scale.merge(&other.truncation_scale);
        self.unexpected_non_finite_count += other.unexpected_non_finite_count;
    }

    /// Appends `errors` to [`Self::stored_errors`] until that is full.
    pub(super) fn store_errors(&mut self, errors: impl Iterator<Item = f32>) {
        let free_count = MAX_STORED_ERROR_COUNT.saturating_sub(self.stored_errors.len());
        self.stored_errors.extend(errors.take(free_count));
    }
}
