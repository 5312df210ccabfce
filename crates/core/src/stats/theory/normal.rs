//! The probabilities of the normal distribution by binade, and the errors of one rounding and of one
//! addition of normal variables.

use std::f64::consts::{SQRT_2, TAU};

use super::error_moments::ErrorMoments;
use super::rounding_table::RoundingTable;
use crate::number::compute_power_of_two;

/// The number of binades below a distribution's largest exponent that an integral includes.
const INTEGRATED_BINADE_COUNT: i32 = 20;
/// Each binade is divided into this many intervals, each with two Gauss-Legendre points.
const INTERVALS_PER_BINADE: u32 = 6;

/// A normal distribution with mean 0.
#[derive(Clone, Copy)]
pub(super) struct Normal {
    pub standard_deviation: f64,
}

impl Normal {
    pub fn with_variance(variance: f64) -> Self {
        Self {
            standard_deviation: variance.sqrt(),
        }
    }

    /// Returns the probability that the magnitude is at least `magnitude`.
    pub fn get_tail_probability(self, magnitude: f64) -> f64 {
        libm::erfc(magnitude / (self.standard_deviation * SQRT_2))
    }

    /// Returns the probability that the exponent is at most `exponent`.
    pub fn get_cumulative_probability(self, exponent: i32) -> f64 {
        libm::erf(compute_power_of_two(exponent + 1) / (self.standard_deviation * SQRT_2))
    }

    /// Returns the probability that the exponent equals `exponent`.
    pub fn get_binade_probability(self, exponent: i32) -> f64 {
        self.get_cumulative_probability(exponent) - self.get_cumulative_probability(exponent - 1)
    }

    /// Returns the largest exponent whose probability is not negligible. The next binade starts
    /// beyond 8 standard deviations.
    pub fn get_max_exponent(self) -> i32 {
        self.standard_deviation.log2().floor() as i32 + 3
    }

    /// Returns the probability density of the magnitude.
    fn get_magnitude_density(self, magnitude: f64) -> f64 {
        let z_score = magnitude / self.standard_deviation;
        2.0 * (-0.5 * z_score.powi(2)).exp() / (self.standard_deviation * TAU.sqrt())
    }
}

/// Returns the error of rounding a real number from `distribution` to fp32.
pub(super) fn integrate_rounding(distribution: Normal, rounding: &RoundingTable) -> ErrorMoments {
    let mut moments = ErrorMoments::default();
    let max_exponent = distribution.get_max_exponent();
    for exponent in max_exponent - INTEGRATED_BINADE_COUNT..=max_exponent {
        let probability = distribution.get_binade_probability(exponent);
        moments.add_case(
            probability,
            compute_power_of_two(exponent),
            rounding.get_real_moments(),
        );
    }
    moments
}

/// Returns the error of adding two fp32 numbers from the distributions `first` and `second`.
///
/// The number of dropped bits is the exponent of the sum minus the smaller operand exponent. This
/// integrates over the magnitude of the operand that has the smaller exponent.
pub(super) fn integrate_addition(
    first: Normal,
    second: Normal,
    rounding: &RoundingTable,
) -> ErrorMoments {
    let mut moments = ErrorMoments::default();
    let max_small_exponent = first.get_max_exponent().min(second.get_max_exponent());
    let max_sum_exponent = first.get_max_exponent().max(second.get_max_exponent()) + 1;
    // Operands with equal exponents are counted only once, with `first` as the small operand.
    for (small, large, min_exponent_difference) in [(first, second, 0), (second, first, 1)] {
        for exponent in max_small_exponent - INTEGRATED_BINADE_COUNT..=max_small_exponent {
            let binade_start = compute_power_of_two(exponent);
            let interval_width = binade_start / f64::from(INTERVALS_PER_BINADE);
            let min_large_magnitude = compute_power_of_two(exponent + min_exponent_difference);
            for point_index in 0..2 * INTERVALS_PER_BINADE {
                let gauss_offset = 0.5 + (f64::from(point_index % 2) - 0.5) / 3f64.sqrt();
                let magnitude =
                    binade_start + interval_width * (f64::from(point_index / 2) + gauss_offset);
                let weight = small.get_magnitude_density(magnitude) * interval_width / 2.0;
                let mut higher_probability = 0.0;
                let min_sum_exponent = exponent.max(max_sum_exponent - 12) + 1;
                for sum_exponent in (min_sum_exponent..=max_sum_exponent).rev() {
                    let min_sum = compute_power_of_two(sum_exponent);
                    let get_tail = |addend: f64| {
                        large.get_tail_probability(min_large_magnitude.max(min_sum - addend))
                    };
                    // This is the probability that the sum's magnitude is at least `min_sum`,
                    // averaged over operands of equal and of opposite signs.
                    let probability = (get_tail(magnitude) + get_tail(-magnitude)) / 2.0;
                    let ulp_moments = rounding.get_moments(sum_exponent - exponent);
                    moments.add_case(
                        weight * (probability - higher_probability),
                        min_sum,
                        ulp_moments,
                    );
                    higher_probability = probability;
                }
            }
        }
    }
    moments
}
