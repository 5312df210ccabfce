//! Accumulates the moments of an error over the cases in which it can arise.

use super::rounding_table::UlpMoments;

/// The uncentred moments of an error, in powers of eps, which is fp32's machine epsilon, 2^-23.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct ErrorMoments {
    pub mean: f64,
    /// The mean of the squared error.
    pub second: f64,
    /// The mean of the fourth power of the error.
    pub fourth: f64,
}

impl ErrorMoments {
    /// Adds a case that occurs with `probability`, and in which one ULP of the result is `ulp` eps.
    pub fn add_case(&mut self, probability: f64, ulp: f64, moments: UlpMoments) {
        self.mean += probability * ulp * moments.mean;
        self.second += probability * ulp.powi(2) * moments.second;
        self.fourth += probability * ulp.powi(4) * moments.fourth;
    }
}
