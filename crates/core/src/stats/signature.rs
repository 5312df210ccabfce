//! The error signature, which summarises the errors of a kernel in three numbers.

use serde::{Deserialize, Serialize};

/// The standard error of a mean is reliable only if the sample count is at least this many times
/// the relative variance.
pub(super) const SAMPLES_PER_RELATIVE_VARIANCE: f64 = 100.0;

/// The mean-square error of a kernel, with the figures that determine its uncertainty.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ErrorSignature {
    /// The number of independent samples.
    #[serde(rename = "samples")]
    pub sample_count: u64,
    /// The mean-square error, in eps^2, where eps is 2^-23.
    pub mse: f64,
    /// The variance of the squared error divided by the square of its mean. This equals the
    /// kurtosis of the error minus one.
    #[serde(rename = "spread")]
    pub relative_variance: f64,
}

impl ErrorSignature {
    /// Returns the standard error of [`ErrorSignature::mse`].
    pub fn get_standard_error(&self) -> f64 {
        self.mse * (self.relative_variance / self.sample_count.max(1) as f64).sqrt()
    }

    /// Returns whether the standard error is reliable, assuming that the true relative variance is
    /// at least `min_relative_variance`.
    pub(super) fn is_reliable(&self, min_relative_variance: f64) -> bool {
        self.sample_count >= self.get_min_reliable_sample_count(min_relative_variance)
    }

    /// Returns the smallest sample count for which [`Self::is_reliable`] holds.
    pub(super) fn get_min_reliable_sample_count(&self, min_relative_variance: f64) -> u64 {
        let relative_variance = min_relative_variance.max(self.relative_variance).max(1.0);
        (SAMPLES_PER_RELATIVE_VARIANCE * relative_variance).ceil() as u64
    }
}
