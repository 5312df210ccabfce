//! Summarises the results of a study's repeated runs.

/// The mean and the sample standard deviation of one quantity over several runs.
#[derive(Clone, Copy)]
pub(super) struct RunStatistics {
    pub mean: f64,
    /// The standard deviation is 0 for a single run.
    pub standard_deviation: f64,
}

impl RunStatistics {
    pub fn from_samples(samples: impl IntoIterator<Item = f64>) -> Self {
        let samples = Vec::from_iter(samples);
        let sample_count = samples.len() as f64;
        let mean = samples.iter().sum::<f64>() / sample_count;
        let sum_of_squares: f64 = samples.iter().map(|sample| (sample - mean).powi(2)).sum();
        let variance = if samples.len() > 1 {
            sum_of_squares / (sample_count - 1.0)
        } else {
            0.0
        };
        Self {
            mean,
            standard_deviation: variance.sqrt(),
        }
    }
}

pub(super) fn compute_mean(samples: impl IntoIterator<Item = f64>) -> f64 {
    RunStatistics::from_samples(samples).mean
}

/// Returns the larger of two errors. Unlike [`f64::max`], it returns NaN if either is NaN.
pub(super) fn get_larger_error(left: f64, right: f64) -> f64 {
    if left.is_nan() || left > right {
        left
    } else {
        right
    }
}
