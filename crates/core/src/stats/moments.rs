//! Accumulates the moments of a score.

use serde::{Deserialize, Serialize};

use super::signature::ErrorSignature;

/// The sums of the powers of a score. Merging them in a fixed order gives bit-identical results.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Moments {
    /// The number of finite scores. The sums include only these.
    pub count: u64,
    /// The sum of the scores.
    pub sum: f64,
    /// The sum of the squared scores.
    pub sum_of_squares: f64,
    /// The sum of the fourth powers of the scores.
    #[serde(rename = "sum_of_fourths")]
    pub sum_of_fourth_powers: f64,
    /// The number of scores that were infinite or NaN.
    #[serde(rename = "non_finite")]
    pub non_finite_count: u64,
}

impl Moments {
    /// Adds the score of one sample.
    #[inline]
    pub fn add_sample(&mut self, score: f64) {
        if score.is_finite() {
            let square = score * score;
            self.count += 1;
            self.sum += score;
            self.sum_of_squares += square;
            self.sum_of_fourth_powers += square * square;
        } else {
            self.non_finite_count += 1;
        }
    }

    /// Adds all samples of `other`.
    pub fn merge(&mut self, other: &Self) {
        self.count += other.count;
        self.sum += other.sum;
        self.sum_of_squares += other.sum_of_squares;
        self.sum_of_fourth_powers += other.sum_of_fourth_powers;
        self.non_finite_count += other.non_finite_count;
    }

    /// Returns the mean, or 0 if there are no samples.
    pub fn get_mean(&self) -> f64 {
        self.sum / self.count.max(1) as f64
    }

    /// Returns the variance about the mean.
    pub fn get_variance(&self) -> f64 {
        let mean_square = self.sum_of_squares / self.count.max(1) as f64;
        (mean_square - self.get_mean().powi(2)).max(0.0)
    }

    /// Returns the standard error of the mean.
    pub fn get_standard_error(&self) -> f64 {
        (self.get_variance() / self.count.max(1) as f64).sqrt()
    }

    /// Returns the uncentred kurtosis, `mean(x^4) / mean(x^2)^2`, or `None` if every score is zero.
    pub fn get_kurtosis(&self) -> Option<f64> {
        (self.sum_of_squares > 0.0)
            .then(|| self.compute_moment_ratio(self.sum_of_fourth_powers, self.sum_of_squares))
    }

    /// Returns `mean(y^2) / mean(y)^2` from the two sums. The result is infinite if the sums have
    /// overflowed, so that no test treats them as reliable.
    fn compute_moment_ratio(&self, sum_of_squares: f64, sum: f64) -> f64 {
        let ratio = sum_of_squares / sum / sum * self.count as f64;
        if ratio.is_nan() { f64::INFINITY } else { ratio }
    }

    /// Returns the mean and the relative variance of a score that is never negative.
    pub fn to_signature(&self) -> ErrorSignature {
        let relative_variance = if self.sum > 0.0 {
            (self.compute_moment_ratio(self.sum_of_squares, self.sum) - 1.0).max(0.0)
        } else {
            0.0
        };
        ErrorSignature {
            sample_count: self.count,
            mse: self.get_mean(),
            relative_variance,
        }
    }
}
