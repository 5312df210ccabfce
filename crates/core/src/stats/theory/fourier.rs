//! Represents distributions as truncated Fourier series, in which the distribution of a sum of
//! independent variables is the element-wise product of their spectra.

use std::f64::consts::PI;
use std::ops::Range;

use super::normal::Normal;
use crate::number::compute_power_of_two;

pub(super) const HARMONIC_COUNT: usize = 192;
/// A binade is approximated by this many cells of constant density.
const CELLS_PER_BINADE: usize = 32;

/// The Fourier coefficients of a measure. For an even measure, element 0 is its total mass.
pub(super) type Spectrum = [f64; HARMONIC_COUNT];

/// The symmetry of a measure about zero.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Symmetry {
    /// The measure has a cosine series.
    Even,
    /// The measure is negated for negative values, and has a sine series.
    Odd,
}

/// The coefficients with which [`compute_mass`] gives the mass of one binade.
pub(super) struct BinadeFilter {
    pub exponent: i32,
    pub coefficients: Spectrum,
}

pub(super) fn combine_spectra(
    first: &Spectrum,
    second: &Spectrum,
    combine: impl Fn(f64, f64) -> f64,
) -> Spectrum {
    std::array::from_fn(|harmonic| combine(first[harmonic], second[harmonic]))
}

/// Returns the mass of `spectrum` in the binade of `filter`. For an odd measure, the mass at negative
/// values counts with its sign inverted.
pub(super) fn compute_mass(spectrum: &Spectrum, filter: &BinadeFilter) -> f64 {
    spectrum
        .iter()
        .zip(&filter.coefficients)
        .map(|(value, weight)| value * weight)
        .sum()
}

/// Returns the magnitudes whose exponent is `exponent`.
pub(super) fn get_binade_range(exponent: i32) -> Range<f64> {
    compute_power_of_two(exponent)..compute_power_of_two(exponent + 1)
}

/// The Fourier basis on the interval `-half_period..half_period`.
#[derive(Clone, Copy)]
pub(super) struct FourierBasis {
    pub half_period: f64,
}

impl FourierBasis {
    /// Returns the spectrum of the part of `distribution` whose magnitudes are in `magnitudes`.
    /// Magnitudes beyond 6 standard deviations are omitted.
    pub fn transform_range(
        self,
        distribution: Normal,
        magnitudes: Range<f64>,
        symmetry: Symmetry,
    ) -> Spectrum {
        let mut spectrum = [0.0; HARMONIC_COUNT];
        let start = magnitudes.start;
        let end = magnitudes.end.min(6.0 * distribution.standard_deviation);
        if end <= start {
            return spectrum;
        }
        let phase = if symmetry == Symmetry::Odd {
            PI / 2.0
        } else {
            0.0
        };
        let cell_count = if start == 0.0 {
            3 * CELLS_PER_BINADE
        } else {
            CELLS_PER_BINADE
        };
        let cell_width = (end - start) / cell_count as f64;
        let base_frequency = PI / self.half_period;
        // These vectors hold each cell's contributions to the previous and the current harmonic,
        // and the factor `2 cos(angle)` of the recurrence that computes the next contribution.
        let mut previous_terms = Vec::new();
        let mut current_terms = Vec::new();
        let mut factors = Vec::new();
        for cell_index in 0..cell_count {
            let cell_start = start + cell_width * cell_index as f64;
            let mass = distribution.get_tail_probability(cell_start)
                - distribution.get_tail_probability(cell_start + cell_width);
            let angle = base_frequency * (cell_start + cell_width / 2.0);
            previous_terms.push(mass * (angle + phase).cos());
            current_terms.push(mass * phase.cos());
            factors.push(2.0 * angle.cos());
        }
        for (harmonic, coefficient) in spectrum.iter_mut().enumerate() {
            let half_angle = base_frequency * harmonic as f64 * cell_width / 2.0;
            let sinc = if harmonic == 0 {
                1.0
            } else {
                half_angle.sin() / half_angle
            };
            *coefficient = current_terms.iter().sum::<f64>() * sinc;
            // The Chebyshev recurrence advances every cell to the next harmonic.
            let terms = previous_terms.iter_mut().zip(&mut current_terms);
            for ((previous, current), factor) in terms.zip(&factors) {
                let next = factor * *current - *previous;
                *previous = *current;
                *current = next;
            }
        }
        spectrum
    }

    /// Returns the filter coefficients that select the magnitudes below `magnitude`.
    fn create_filter_below(self, magnitude: f64, symmetry: Symmetry) -> Spectrum {
        let fraction = (magnitude / self.half_period).min(1.0);
        std::array::from_fn(|harmonic| {
            let frequency = PI * harmonic as f64;
            match symmetry {
                Symmetry::Even if harmonic == 0 => fraction,
                Symmetry::Odd if harmonic == 0 => 0.0,
                Symmetry::Even => 2.0 * (frequency * fraction).sin() / frequency,
                Symmetry::Odd => 2.0 * (1.0 - (frequency * fraction).cos()) / frequency,
            }
        })
    }

    /// Returns a filter for each binade from `min_exponent` up to `half_period`.
    pub fn create_binade_filters(self, min_exponent: i32, symmetry: Symmetry) -> Vec<BinadeFilter> {
        let mut filters = Vec::new();
        let mut below_start =
            self.create_filter_below(compute_power_of_two(min_exponent), symmetry);
        let is_in_interval = |&exponent: &i32| compute_power_of_two(exponent) < self.half_period;
        for exponent in (min_exponent..).take_while(is_in_interval) {
            let below_end = self.create_filter_below(compute_power_of_two(exponent + 1), symmetry);
            let coefficients = combine_spectra(&below_end, &below_start, |end, start| end - start);
            filters.push(BinadeFilter {
                exponent,
                coefficients,
            });
            below_start = below_end;
        }
        filters
    }
}
