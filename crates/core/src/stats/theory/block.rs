//! The error of a fixed-float block, which aligns its addends to their largest exponent, adds them
//! exactly and rounds once.
//!
//! The moments are computed separately for each alignment exponent. Given that exponent, each
//! addend is a normal variable that is restricted to a range of binades, and the spectrum of the
//! sum (the Fourier coefficients of its distribution) is the product of the addends' spectra.

use std::ops::{Add, Mul, Range, Sub};

use super::error_moments::ErrorMoments;
use super::fourier::{
    BinadeFilter, FourierBasis, HARMONIC_COUNT, Spectrum, Symmetry, combine_spectra, compute_mass,
    get_binade_range,
};
use super::normal::Normal;
use super::rounding_table::RoundingTable;
use crate::number::compute_power_of_two;

/// The integration enumerates the exponent of the sum and that of the smallest addend down to this
/// many binades below the alignment exponent.
const RESOLVED_BINADE_COUNT: i32 = 11;

/// Addends that have the same distribution.
#[derive(Clone, Copy)]
pub(super) struct AddendGroup {
    pub count: i32,
    pub distribution: Normal,
}

/// One block of fp32 addends.
pub(super) struct FixedFloatBlock<'a> {
    /// The addends. With more than one group, only the second moment of the error is correct, and
    /// only if the final rounding is unbiased and the alignment mode is neither `rup` nor `rdn`.
    pub groups: Vec<AddendGroup>,
    /// The number of bits that alignment keeps below fp32's 23 fraction bits, or `None` for all.
    pub extra_bits: Option<i32>,
    pub alignment_rounding: &'a RoundingTable,
    /// The rounding of the sum, or `None` if the sum is not rounded.
    pub final_rounding: Option<&'a RoundingTable>,
}

impl FixedFloatBlock<'_> {
    /// Returns the probability that `exponent` is the largest exponent of the addends, if
    /// `omitted_count` addends of the group `group_index` are omitted.
    fn get_max_exponent_probability(
        &self,
        exponent: i32,
        group_index: usize,
        omitted_count: i32,
    ) -> f64 {
        let get_cumulative_probability = |exponent| {
            let mut probability = 1.0;
            for (index, group) in self.groups.iter().enumerate() {
                let count = group.count
                    - if index == group_index {
                        omitted_count
                    } else {
                        0
                    };
                probability *= group
                    .distribution
                    .get_cumulative_probability(exponent)
                    .powi(count);
            }
            probability
        };
        get_cumulative_probability(exponent) - get_cumulative_probability(exponent - 1)
    }

    /// Returns the contribution of the alignment exponent `alignment` to the moments of the
    /// alignment error.
    fn integrate_alignment(&self, alignment: i32) -> ErrorMoments {
        let mut moments = ErrorMoments::default();
        let Some(extra_bits) = self.extra_bits else {
            return moments;
        };
        let window_ulp = compute_power_of_two(alignment - extra_bits);
        for (
            index,
            &AddendGroup {
                count,
                distribution,
            },
        ) in self.groups.iter().enumerate()
        {
            let mut addend = ErrorMoments::default();
            for dropped_bit_count in 1..=24 {
                let exponent = alignment - extra_bits - dropped_bit_count;
                let ulp_moments = self.alignment_rounding.get_moments(dropped_bit_count);
                addend.add_case(
                    distribution.get_binade_probability(exponent),
                    window_ulp,
                    ulp_moments,
                );
            }
            // An addend that loses bits is not the largest, so the others determine `alignment`.
            let single_weight =
                f64::from(count) * self.get_max_exponent_probability(alignment, index, 1);
            let pair_weight = f64::from(count * (count - 1))
                * self.get_max_exponent_probability(alignment, index, count.min(2));
            moments.mean += single_weight * addend.mean;
            moments.second += single_weight * addend.second + pair_weight * addend.mean.powi(2);
            moments.fourth +=
                single_weight * addend.fourth + 3.0 * pair_weight * addend.second.powi(2);
        }
        moments
    }

    /// Returns the contribution of the alignment exponent `alignment` to the moments of the final
    /// rounding error. The LSB of the sum is the higher of the smallest addend's LSB and the
    /// window's LSB.
    fn integrate_final_rounding(
        &self,
        alignment: i32,
        basis: FourierBasis,
        rounding: &RoundingTable,
    ) -> ErrorMoments {
        let depth = self
            .extra_bits
            .unwrap_or(RESOLVED_BINADE_COUNT)
            .min(RESOLVED_BINADE_COUNT);
        let window_exponent = alignment - depth;
        let transform_groups = |magnitudes: Range<f64>| -> Vec<Spectrum> {
            let distributions = self.groups.iter().map(|group| group.distribution);
            distributions
                .map(|normal| basis.transform_range(normal, magnitudes.clone(), Symmetry::Even))
                .collect()
        };
        let top_spectra = transform_groups(get_binade_range(alignment));
        let filters =
            basis.create_binade_filters(alignment - RESOLVED_BINADE_COUNT, Symmetry::Even);
        let mut lower_spectra = vec![[0.0; HARMONIC_COUNT]; self.groups.len()];
        let mut previous_sums = [0.0; HARMONIC_COUNT];
        let mut moments = ErrorMoments::default();
        for min_exponent in (window_exponent..=alignment).rev() {
            let min_magnitude = if min_exponent == window_exponent {
                0.0
            } else {
                compute_power_of_two(min_exponent)
            };
            let max_magnitude = compute_power_of_two((min_exponent + 1).min(alignment));
            let added_spectra = transform_groups(min_magnitude..max_magnitude);
            for (spectrum, added) in lower_spectra.iter_mut().zip(&added_spectra) {
                *spectrum = combine_spectra(spectrum, added, f64::add);
            }
            // These sums have an addend in the top binade, and none below `min_magnitude`.
            let sums = self.compute_sum_spectrum(&top_spectra, &lower_spectra);
            // In the sums that are new in this iteration, the smallest addend has `min_exponent`.
            let new_sums = combine_spectra(&sums, &previous_sums, f64::sub);
            for filter in filters
                .iter()
                .filter(|filter| filter.exponent > min_exponent)
            {
                let ulp = compute_power_of_two(filter.exponent);
                let ulp_moments = rounding.get_moments(filter.exponent - min_exponent);
                moments.add_case(compute_mass(&new_sums, filter), ulp, ulp_moments);
            }
            previous_sums = sums;
        }
        moments
    }

    /// Returns the spectrum of the sums that have at least one addend from `top_spectra`, and all
    /// others from `lower_spectra`. Each slice has one spectrum for each group.
    fn compute_sum_spectrum(
        &self,
        top_spectra: &[Spectrum],
        lower_spectra: &[Spectrum],
    ) -> Spectrum {
        std::array::from_fn(|harmonic| {
            let mut all_sums = 1.0;
            let mut lower_sums = 1.0;
            for ((group, lower), top) in self.groups.iter().zip(lower_spectra).zip(top_spectra) {
                all_sums *= (lower[harmonic] + top[harmonic]).powi(group.count);
                lower_sums *= lower[harmonic].powi(group.count);
            }
            all_sums - lower_sums
        })
    }

    /// Returns the contribution of the alignment exponent `alignment` to the mean product of the
    /// alignment error and the final rounding error. They are correlated if both roundings are
    /// biased toward or away from zero.
    fn integrate_bias_correlation(
        &self,
        alignment: i32,
        basis: FourierBasis,
        final_rounding: &RoundingTable,
    ) -> f64 {
        let get_bias_size = |table: &RoundingTable| {
            table.get_real_moments().magnitude_bias.abs()
                + table.get_moments(1).magnitude_bias.abs()
        };
        let Some(extra_bits) = self.extra_bits else {
            return 0.0;
        };
        let &[
            AddendGroup {
                count,
                distribution,
            },
        ] = &self.groups[..]
        else {
            return 0.0;
        };
        if get_bias_size(self.alignment_rounding) * get_bias_size(final_rounding) <= 1e-9 {
            return 0.0;
        }
        let window_exponent = alignment - extra_bits;
        // This is the distribution of one addend, weighted by its mean alignment error.
        let mut weighted_addend = [0.0; HARMONIC_COUNT];
        for dropped_bit_count in 1..=RESOLVED_BINADE_COUNT {
            let magnitudes = get_binade_range(window_exponent - dropped_bit_count);
            let binade = basis.transform_range(distribution, magnitudes, Symmetry::Odd);
            let bias = compute_power_of_two(window_exponent)
                * self
                    .alignment_rounding
                    .get_moments(dropped_bit_count)
                    .magnitude_bias;
            weighted_addend =
                combine_spectra(&weighted_addend, &binade, |sum, value| sum + bias * value);
        }
        let transform_below = |exponent| {
            basis.transform_range(
                distribution,
                0.0..compute_power_of_two(exponent),
                Symmetry::Even,
            )
        };
        let other_addends = combine_spectra(
            &transform_below(alignment + 1),
            &transform_below(alignment),
            |with_top, without_top| with_top.powi(count - 1) - without_top.powi(count - 1),
        );
        let weighted_sums = combine_spectra(&weighted_addend, &other_addends, f64::mul);
        let get_mean_product = |filter: &BinadeFilter| {
            let bias = final_rounding
                .get_moments(filter.exponent - window_exponent)
                .magnitude_bias;
            compute_mass(&weighted_sums, filter) * compute_power_of_two(filter.exponent) * bias
        };
        let filters = basis.create_binade_filters(alignment - RESOLVED_BINADE_COUNT, Symmetry::Odd);
        f64::from(count) * filters.iter().map(get_mean_product).sum::<f64>()
    }

    /// Returns a basis whose interval contains nearly all sums whose largest addend has the
    /// exponent `alignment`.
    fn create_basis(&self, alignment: i32) -> FourierBasis {
        let top_binade = get_binade_range(alignment);
        let mut max_sum = 0.0;
        let mut variance = 0.0;
        for group in &self.groups {
            let standard_deviation = group
                .distribution
                .standard_deviation
                .max(top_binade.start / 4.0);
            max_sum += f64::from(group.count) * top_binade.end;
            variance += f64::from(group.count) * standard_deviation.powi(2);
        }
        FourierBasis {
            half_period: max_sum.min(top_binade.end + 7.0 * variance.sqrt()),
        }
    }

    /// Returns the moments of the total error of the block.
    pub fn integrate_error(&self) -> ErrorMoments {
        let max_exponents = self
            .groups
            .iter()
            .map(|group| group.distribution.get_max_exponent());
        let max_exponent = max_exponents.max().unwrap_or(0);
        let mut total = ErrorMoments::default();
        for alignment in max_exponent - RESOLVED_BINADE_COUNT..max_exponent {
            let probability = self.get_max_exponent_probability(alignment, 0, 0);
            if probability < 1e-9 {
                continue;
            }
            let aligned = self.integrate_alignment(alignment);
            let mut rounded = ErrorMoments::default();
            let mut bias_correlation = 0.0;
            if let Some(rounding) = self.final_rounding {
                let basis = self.create_basis(alignment);
                rounded = self.integrate_final_rounding(alignment, basis, rounding);
                bias_correlation = self.integrate_bias_correlation(alignment, basis, rounding);
            }
            // Apart from `bias_correlation`, the alignment error and the final rounding error are
            // independent for a given alignment exponent.
            let mean_product = bias_correlation + aligned.mean * rounded.mean / probability;
            total.mean += aligned.mean + rounded.mean;
            total.second += aligned.second + 2.0 * mean_product + rounded.second;
            total.fourth += aligned.fourth
                + 6.0 * aligned.second * rounded.second / probability
                + rounded.fourth;
        }
        total
    }
}

/// Returns the mean-square error, in ULP^2, of dropping `dropped_bit_count` bits of a product.
///
/// A product has exactly z trailing zeros with probability (z + 1) / 2^(z + 2). The n dropped bits
/// above those zeros then form an odd integer. Half of all n-bit integers are odd, and the even
/// ones round as the integers of n - 1 bits do. The mean-square error of the odd ones is therefore
/// twice that of n bits, minus that of n - 1 bits.
fn compute_product_mse(dropped_bit_count: i32, rounding: &RoundingTable) -> f64 {
    let mut mse = 0.0;
    for zero_count in 0..dropped_bit_count {
        let probability = f64::from(zero_count + 1) * compute_power_of_two(-zero_count - 2);
        let bit_count = dropped_bit_count - zero_count;
        let odd_mse = 2.0 * rounding.get_moments(bit_count).second
            - rounding.get_moments(bit_count - 1).second;
        mse += probability * odd_mse;
    }
    mse
}

/// Returns the mean-square error of aligning `product_count` products in a window of `window_bits`.
///
/// The factors are standard normal variables with `factor_frac_bits` fraction bits. The exponent of
/// a product is the sum of its factors' exponents.
pub(super) fn integrate_product_alignment(
    product_count: i32,
    factor_frac_bits: i32,
    window_bits: i32,
    rounding: &RoundingTable,
) -> f64 {
    const MIN_EXPONENT: i32 = -40;
    let factor = Normal::with_variance(1.0);
    let get_product_probability = |exponent: i32| -> f64 {
        let get_pair_probability = |a_exponent| {
            factor.get_binade_probability(a_exponent)
                * factor.get_binade_probability(exponent - a_exponent)
        };
        (-36..=3).map(get_pair_probability).sum()
    };
    let probabilities: Vec<f64> = (MIN_EXPONENT..=6).map(get_product_probability).collect();
    let other_count = product_count - 1;
    let mut mse = 0.0;
    let mut probability_below = 0f64;
    for (alignment, alignment_probability) in (MIN_EXPONENT..).zip(&probabilities) {
        let cumulative_probability = probability_below + alignment_probability;
        let squared_ulp = compute_power_of_two(2 * (alignment + 23 - window_bits));
        for (exponent, probability) in (MIN_EXPONENT..=alignment).zip(&probabilities) {
            // Unless this product has the exponent `alignment`, one of the others must have it.
            let others_probability = cumulative_probability.powi(other_count)
                - f64::from(exponent < alignment) * probability_below.powi(other_count);
            let dropped_bit_count = alignment - exponent + 2 * factor_frac_bits - window_bits;
            let ulp_mse = compute_product_mse(dropped_bit_count, rounding);
            mse += probability * others_probability * squared_ulp * ulp_mse;
        }
        probability_below = cumulative_probability;
    }
    f64::from(product_count) * mse
}
