//! Computes the errors and the scores of a batch of results.

use super::measurement::{EPS, Measurement, Score};
use super::moments::Moments;
use super::variance_model::{VarianceModel, floor_to_power_of_two};
use crate::batch::Batch;
use crate::golden::{ExactError, Kernel};
use crate::simd::run_vectorised;
use crate::unit::{Key, Unit};

/// Adds the scores of results to a [`Measurement`].
#[doc(hidden)]
pub struct Scorer {
    /// The unit of the reference kernel.
    unit: Unit,
    /// The number of results in one sample, which is more than 1 for a tile.
    results_per_sample: usize,
    variance_model: VarianceModel,
    exact_error: ExactError,
    /// The signed error of each result of the last batch, not divided by [`EPS`].
    errors: Vec<f64>,
    /// The predicted error variance of each result of the last batch.
    variances: Vec<f64>,
    /// The mean error that truncating the aligned terms would cause in each result.
    truncation_biases: Vec<f64>,
    /// The largest term of each result, rounded down to a power of two.
    max_term_powers: Vec<f64>,
}

/// Adds each sample to `moments`. A sample's score is the mean of `get_score` over the indices of
/// that sample's results.
#[inline(always)]
fn add_samples(
    moments: &mut Moments,
    result_count: usize,
    results_per_sample: usize,
    get_score: impl Fn(usize) -> f64,
) {
    // A local copy can stay in registers.
    let mut local_moments = *moments;
    if results_per_sample == 1 {
        (0..result_count).for_each(|index| local_moments.add_sample(get_score(index)));
    } else {
        for first_index in (0..result_count).step_by(results_per_sample) {
            let sum: f64 = (first_index..first_index + results_per_sample)
                .map(&get_score)
                .sum();
            local_moments.add_sample(sum / results_per_sample as f64);
        }
    }
    *moments = local_moments;
}

/// Returns `value / scale`, or 0 if `scale` is 0. A vector for which no error is predicted carries
/// no information about the size of errors.
fn normalize_score(value: f64, scale: f64) -> f64 {
    if scale > 0.0 { value / scale } else { 0.0 }
}

/// Returns whether `actual` is acceptable instead of `expected`, in the case that one of the two
/// results or its error is not finite.
fn is_equivalent_result(unit: &Unit, actual: u64, expected: u64) -> bool {
    let format = unit.acc_format;
    let actual_magnitude = format.get_magnitude(actual);
    let expected_magnitude = format.get_magnitude(expected);
    // With other random bits, a stochastic rounding can give an overflow instead of the largest
    // finite number, or the reverse.
    let is_other_rounding = unit.uses_key(Key::RandomBits)
        && actual_magnitude.min(expected_magnitude) >= format.get_max_magnitude()
        && (actual ^ expected) & format.get_sign_bit() == 0
        && actual_magnitude.abs_diff(expected_magnitude) == 1;
    actual == expected || (format.is_nan(actual) && format.is_nan(expected)) || is_other_rounding
}

impl Scorer {
    /// Returns a scorer for any kernel that has the same inputs and outputs as `reference`.
    pub fn new(reference: &Kernel) -> Self {
        Self {
            unit: reference.unit().clone(),
            results_per_sample: reference.get_element_count(),
            variance_model: VarianceModel::new(reference.unit()),
            exact_error: ExactError::default(),
            errors: Vec::new(),
            variances: Vec::new(),
            truncation_biases: Vec::new(),
            max_term_powers: Vec::new(),
        }
    }

    fn predict_errors(&mut self, batch: &Batch) {
        self.variances.clear();
        self.truncation_biases.clear();
        self.max_term_powers.clear();
        run_vectorised(
            #[inline(always)]
            || {
                for group in batch.get_table().iter_groups() {
                    let prediction = self.variance_model.predict_group(batch.get_layout(), group);
                    self.variances.extend(&prediction.variance);
                    self.truncation_biases.extend(&prediction.truncation_bias);
                    self.max_term_powers.extend(&prediction.max_term_power);
                }
            },
        );
    }

    /// Adds the errors of the results `d`, and their [`Score::Mse`], to `measurement`. If
    /// `stores_errors` is set, the errors are also stored individually.
    pub fn add_errors(
        &mut self,
        batch: &Batch,
        d: &[u64],
        stores_errors: bool,
        measurement: &mut Measurement,
    ) {
        self.exact_error
            .compute_errors(&self.unit, batch, d, &mut self.errors);
        let errors = &self.errors;
        add_samples(&mut measurement.errors, d.len(), 1, |index| {
            errors[index] / EPS
        });
        let squares = &mut measurement.scores[Score::Mse as usize];
        add_samples(squares, d.len(), self.results_per_sample, |index| {
            (errors[index] / EPS).powi(2)
        });
        let max_error = errors.iter().fold(
            0.0,
            |max, error| if error.abs() > max { error.abs() } else { max },
        );
        measurement.max_error = measurement.max_error.max(max_error / EPS);
        if stores_errors {
            measurement.store_errors(errors.iter().map(|error| (error / EPS) as f32));
        }
    }

    /// Adds every score except [`Score::Mse`] and [`Score::Cancel`] to `measurement`. `batch` and
    /// `d` must be those of the last call of [`Scorer::add_errors`].
    pub fn add_test_statistics(&mut self, batch: &Batch, d: &[u64], measurement: &mut Measurement) {
        self.predict_errors(batch);
        let Self {
            unit,
            errors,
            variances,
            truncation_biases,
            ..
        } = &*self;
        let format = unit.acc_format;
        let exact_values: Vec<f64> = d
            .iter()
            .zip(errors)
            .map(|(&result, error)| format.to_f64(result) - error)
            .collect();
        let min_normal = 2f64.powi(format.get_emin());
        let relative_half_ulp = 0.5f64.powi(unit.out_frac_bits as i32 + 1);
        let lsb_index = format.pad_bits + format.frac_bits - unit.out_frac_bits;
        let is_misrounded = |index: usize| {
            let half_ulp =
                floor_to_power_of_two(exact_values[index]).max(min_normal) * relative_half_ulp;
            let is_odd = d[index] >> lsb_index & 1 == 1;
            (errors[index].abs() > half_ulp) | ((errors[index].abs() == half_ulp) & is_odd)
        };
        let result_count = d.len();
        let results_per_sample = self.results_per_sample;
        let scores = &mut measurement.scores;
        add_samples(
            &mut scores[Score::Normalised as usize],
            result_count,
            results_per_sample,
            |index| normalize_score(errors[index] * errors[index], variances[index]),
        );
        add_samples(
            &mut scores[Score::Misround as usize],
            result_count,
            results_per_sample,
            |index| is_misrounded(index).into(),
        );
        add_samples(
            &mut scores[Score::TruncatedTerms as usize],
            result_count,
            results_per_sample,
            |index| normalize_score(errors[index] * truncation_biases[index], variances[index]),
        );
        add_samples(
            &mut scores[Score::TruncatedSum as usize],
            result_count,
            results_per_sample,
            |index| {
                normalize_score(
                    errors[index] * exact_values[index].signum(),
                    variances[index].sqrt(),
                )
            },
        );
        add_samples(
            &mut scores[Score::Bias as usize],
            result_count,
            results_per_sample,
            |index| normalize_score(errors[index], variances[index].sqrt()),
        );
        add_samples(
            &mut measurement.truncation_scale,
            result_count,
            results_per_sample,
            |index| normalize_score(truncation_biases[index].powi(2), variances[index]),
        );
    }

    /// Counts the `actual` results that differ from `expected` where the expected result or the
    /// squared error is not finite. No score includes such results, so they are compared one by
    /// one. `actual` must be the results that were scored last.
    pub fn compare_non_finite(
        &self,
        actual: &[u64],
        expected: &[u64],
        measurement: &mut Measurement,
    ) {
        let is_unexpected = |&index: &usize| {
            let is_scored = (self.errors[index] / EPS).powi(2).is_finite()
                && self.unit.acc_format.to_f64(expected[index]).is_finite();
            !is_scored && !is_equivalent_result(&self.unit, actual[index], expected[index])
        };
        let unexpected_count = (0..actual.len()).filter(is_unexpected).count();
        measurement.unexpected_non_finite_count += unexpected_count as u64;
    }

    /// Adds [`Score::Cancel`] to `measurement`. In each vector of `batch`, the last addend must
    /// cancel the others.
    pub fn add_cancellation_score(
        &mut self,
        batch: &Batch,
        d: &[u64],
        measurement: &mut Measurement,
    ) {
        self.exact_error
            .compute_errors(&self.unit, batch, d, &mut self.errors);
        self.predict_errors(batch);
        let moments = &mut measurement.scores[Score::Cancel as usize];
        add_samples(moments, d.len(), self.results_per_sample, |index| {
            normalize_score(self.errors[index] / EPS, self.max_term_powers[index]).powi(2)
        });
    }
}
