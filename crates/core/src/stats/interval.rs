//! Computes acceptance intervals for the mean-square error (MSE), for use in the user's own tests.
//!
//! The logarithm of a measured MSE is assumed to be normally distributed.

use std::f64::consts::SQRT_2;

use serde::Serialize;

use super::signature::ErrorSignature;
use super::verdict::Verdict;
use crate::golden::Kernel;

/// The 90% quantile of the standard normal distribution, which gives a test a power of 90%.
const POWER_Z_SCORE: f64 = 1.2816;

/// The interval that contains the measured MSE of a correct kernel, except for false alarms.
#[derive(Clone, Copy, Debug, Serialize)]
#[non_exhaustive]
pub struct AcceptanceInterval {
    /// The number of samples that the test measures.
    #[serde(rename = "samples")]
    pub sample_count: u64,
    /// The probability that the MSE of a correct kernel is outside the interval.
    #[serde(rename = "false_alarm")]
    pub false_alarm_rate: f64,
    /// The smallest MSE to accept, in units of eps^2, where eps is 2^-23.
    #[serde(rename = "low")]
    pub min_mse: f64,
    /// The largest MSE to accept, in units of eps^2.
    #[serde(rename = "high")]
    pub max_mse: f64,
    /// The smallest sample count for which the false-alarm rate holds.
    #[serde(rename = "fewest_samples")]
    pub min_sample_count: u64,
    /// The simulated error signature from which the interval was computed.
    pub reference: ErrorSignature,
}

/// How well an [`AcceptanceInterval`] detects a kernel with a different MSE.
#[derive(Clone, Copy, Debug, Serialize)]
#[non_exhaustive]
pub struct DetectionPower {
    /// The ratio of the changed kernel's MSE to the reference's, minus one.
    #[serde(rename = "change")]
    pub relative_change: f64,
    /// The probability that the changed kernel's measured MSE is outside the interval.
    pub power: f64,
    /// The sample count that gives a power of 90%, or `None` if no count below 1e18 does.
    #[serde(rename = "samples_needed")]
    pub required_sample_count: Option<u64>,
}

/// Returns the probability that a standard normal variable exceeds `z_score`.
fn compute_tail_probability(z_score: f64) -> f64 {
    libm::erfc(z_score / SQRT_2) / 2.0
}

/// Returns the z-score that a standard normal variable exceeds with `probability`, by bisection.
fn compute_critical_z_score(probability: f64) -> f64 {
    // The tail probability at 40 underflows to 0 in `f64`, so the result is below 40. The 60
    // iterations narrow the range to 40 / 2^60, or to adjacent `f64` values.
    let mut lower_bound = 0.0;
    let mut upper_bound = 40.0;
    for _ in 0..60 {
        let midpoint = (lower_bound + upper_bound) / 2.0;
        if compute_tail_probability(midpoint) > probability {
            lower_bound = midpoint;
        } else {
            upper_bound = midpoint;
        }
    }
    lower_bound
}

impl AcceptanceInterval {
    /// Returns how many samples to simulate for the reference of a test with `sample_count`
    /// samples.
    ///
    /// The count is 20 times `sample_count`, so that the reference's sampling error barely widens
    /// the interval. The count is then raised so that the samples contain at least 2^20 results,
    /// and finally limited so that they contain at most 2^30 products.
    pub fn get_reference_sample_count(kernel: &Kernel, sample_count: u64) -> u64 {
        let results_per_sample = kernel.get_element_count() as u64;
        let products_per_sample = results_per_sample * kernel.unit().lanes as u64;
        let min_count = (1 << 20) / results_per_sample;
        let max_count = (1 << 30) / products_per_sample;
        sample_count
            .saturating_mul(20)
            .max(min_count)
            .min(max_count)
    }

    /// Returns the interval for `sample_count` samples of a kernel whose simulation gave
    /// `reference`. Half of the false alarms are below `min_mse`, and half are above `max_mse`.
    pub fn new(reference: ErrorSignature, sample_count: u64, false_alarm_rate: f64) -> Self {
        let log_variance = reference.relative_variance
            * (1.0 / sample_count as f64 + 1.0 / reference.sample_count as f64);
        let factor = (compute_critical_z_score(false_alarm_rate / 2.0) * log_variance.sqrt()).exp();
        Self {
            sample_count,
            false_alarm_rate,
            min_mse: reference.mse / factor,
            max_mse: reference.mse * factor,
            min_sample_count: reference.get_min_reliable_sample_count(0.0),
            reference,
        }
    }

    /// Returns the confidence interval for the true MSE of a kernel whose samples gave `measured`.
    pub fn from_measurement(measured: ErrorSignature, false_alarm_rate: f64) -> Self {
        // A `sample_count` of `u64::MAX` leaves only the sampling error of `measured`.
        Self::new(measured, u64::MAX, false_alarm_rate)
    }

    /// Passes if the entire interval is at or below `limit`, and fails if it is entirely above. The
    /// verdict is inconclusive otherwise, or if the interval is not reliable.
    pub fn check_upper_limit(&self, limit: f64) -> Verdict {
        if self.is_reliable() && self.max_mse <= limit {
            Verdict::Pass
        } else if self.is_reliable() && self.min_mse > limit {
            Verdict::Fail
        } else {
            Verdict::Inconclusive
        }
    }

    /// Returns whether there are enough samples for the false-alarm rate to hold.
    pub fn is_reliable(&self) -> bool {
        self.sample_count.min(self.reference.sample_count) >= self.min_sample_count
    }

    /// Returns how well the interval detects a kernel with the error signature `alternative`.
    pub fn compute_detection_power(&self, alternative: &ErrorSignature) -> DetectionPower {
        let standard_error = (alternative.relative_variance / self.sample_count as f64).sqrt();
        let get_probability_above =
            |limit: f64| compute_tail_probability((limit / alternative.mse).ln() / standard_error);
        let mse_ratio = alternative.mse / self.reference.mse;
        let critical_z_score = compute_critical_z_score(self.false_alarm_rate / 2.0);
        let single_sample_margin = critical_z_score * self.reference.relative_variance.sqrt()
            + POWER_Z_SCORE * alternative.relative_variance.sqrt();
        let required_count = (single_sample_margin / mse_ratio.ln().abs()).powi(2);
        DetectionPower {
            relative_change: mse_ratio - 1.0,
            power: get_probability_above(self.max_mse) + 1.0 - get_probability_above(self.min_mse),
            // Equal MSEs give an infinite count. The limit of 1e18 also keeps the count in a `u64`.
            required_sample_count: (required_count < 1e18)
                .then(|| (required_count.ceil() as u64).max(self.min_sample_count)),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const REFERENCE: ErrorSignature = ErrorSignature {
        sample_count: u64::MAX,
        mse: 2.0,
        relative_variance: 4.0,
    };

    #[test]
    fn critical_z_score_matches_normal_table() {
        assert!((compute_critical_z_score(0.0005) - 3.2905).abs() < 1e-4);
    }

    #[test]
    fn required_sample_count_gives_ninety_percent_power() {
        for mse in [1.8, 2.1] {
            let compute_power = |sample_count| {
                AcceptanceInterval::new(REFERENCE, sample_count, 1e-3)
                    .compute_detection_power(&ErrorSignature { mse, ..REFERENCE })
            };
            let sample_count = compute_power(1).required_sample_count.unwrap();
            assert!((compute_power(sample_count).power - 0.9).abs() < 1e-3);
        }
    }

    #[test]
    fn unchanged_kernel_is_rejected_at_false_alarm_rate() {
        let interval = AcceptanceInterval::new(REFERENCE, 1000, 0.01);
        let detection = interval.compute_detection_power(&REFERENCE);
        assert!((detection.power - 0.01).abs() < 1e-6);
        assert_eq!(detection.required_sample_count, None);
    }
}
