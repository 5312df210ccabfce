//! Bounds the error of each output of a sum, given that output's terms.
//!
//! Let `e` be the ULP of 1.0 in the accumulator, `K` the number of terms, `S` the sum of their
//! magnitudes, and `P` the magnitude of a typical partial sum. The limit on the error of the
//! accumulation is
//!
//! ```text
//! e (K P + (sqrt(K) + 2) S)
//! ```
//!
//! The first term lets every addition lose a full ULP in the same direction, as truncation does.
//! The second covers the rounding of the products, and orders of summation whose partial sums grow
//! as large as `S`. The textbook bound `e K S` is the case `P = S`. With terms of both signs, the
//! textbook bound is about `sqrt(K)` times wider, and an array of zeros would be within that bound
//! in fp32 once K exceeds about 10^5.

use dotcheck_core::number::{Format, Specials};

use super::floats::FloatArrays;
use super::limit::Tolerance;
use super::policy::Policy;
use crate::array::get_max_finite_value;
use crate::gemm::ElementError;

/// An error above this fraction of an output's typical magnitude is inconclusive, even if it is
/// within the bound.
const MAX_CONCLUSIVE_FRACTION: f64 = 1.0 / 16.0;
/// An accumulation error of more than this many standard deviations is inconclusive. Truncating
/// every addition gives an error of about `sqrt(K)` standard deviations, which in long sums cannot
/// be distinguished from the error of omitted terms.
const MAX_CONCLUSIVE_SCORE: f64 = 256.0;

/// The error of one output, and the limits that its terms imply.
#[derive(Clone, Copy, Debug)]
pub(super) struct OutputBound {
    pub exact: f64,
    /// The actual value minus `exact`.
    pub error: f64,
    /// The sum of the magnitudes of the terms.
    pub magnitude_sum: f64,
    /// The Euclidean norm of the terms, which is the typical size of their sum if their signs are
    /// random.
    pub term_norm: f64,
    /// The geometric mean of the nonzero terms' magnitudes, which is insensitive to a few huge
    /// terms.
    pub typical_term: f64,
    /// The limit on all errors except that of the last rounding.
    pub accumulation_limit: f64,
    /// The part of `accumulation_limit` that covers underflow, and the scaling and addition after
    /// the sum.
    pub fixed_limit: f64,
    /// The part of `standard_deviation` that arises in the accumulator.
    pub sum_deviation: f64,
    /// The standard deviation of the error if every rounding is to nearest.
    pub standard_deviation: f64,
}

/// Running sums over the terms of one output, in the order of the inputs.
#[derive(Clone, Copy, Default)]
pub(super) struct TermSums {
    pub total: f64,
    pub term_squares: f64,
    pub partial_sum_squares: f64,
    /// The sum of the terms' biased fp64 exponents. A zero term adds 0.
    exponent_sum: u64,
    nonzero_count: u64,
}

impl TermSums {
    /// Creates sums that start from `addend`, an element of C.
    pub fn new(addend: f64) -> Self {
        Self {
            total: addend,
            term_squares: addend * addend,
            ..Self::default()
        }
    }

    #[inline(always)]
    pub fn add_term(&mut self, term: f64) {
        self.total += term;
        self.term_squares += term * term;
        self.partial_sum_squares += self.total * self.total;
        self.exponent_sum += term.abs().to_bits() >> Format::FP64.frac_bits;
        self.nonzero_count += u64::from(term != 0.0);
    }

    /// Returns the geometric mean of the nonzero terms' magnitudes as a power of two, or 0 if every
    /// term is zero.
    fn get_typical_term(&self) -> f64 {
        let mean_exponent = self.exponent_sum / self.nonzero_count.max(1);
        f64::from_bits(mean_exponent << Format::FP64.frac_bits)
    }
}

/// Describes the roundings in the computation of every output of an operator.
pub(super) struct ErrorModel {
    pub term_count: usize,
    pub format: Format,
    pub acc_format: Format,
    /// The number of roundings to `format`: the last one, plus those of a mean's division or of
    /// applying `gemm`'s alpha and beta.
    pub final_rounding_count: f64,
    /// Whether the operator has an input C.
    pub has_addend: bool,
    /// Whether subnormal results may be flushed to zero.
    pub is_flush_allowed: bool,
}

impl ErrorModel {
    /// Computes the limits of one output. `addend` is its element of C, or 0.
    pub fn compute_bound(
        &self,
        element: &ElementError,
        sums: &TermSums,
        addend: f64,
    ) -> OutputBound {
        let ElementError {
            exact,
            error,
            magnitude_sum,
        } = *element;
        let term_count = self.term_count as f64;
        // Squares of fp64 terms can overflow or underflow, so the norms are clamped. No norm or
        // partial sum exceeds `magnitude_sum`, and equal terms have the smallest norm for their
        // sum.
        let min_norm = magnitude_sum / (term_count + 1.0).sqrt();
        let term_norm = sums.term_squares.sqrt().max(min_norm).min(magnitude_sum);
        let partial_sum_rms = (sums.partial_sum_squares / term_count)
            .sqrt()
            .min(magnitude_sum);
        let typical_partial_sum = exact.abs().max(term_norm).max(partial_sum_rms);
        let epsilon = self.acc_format.compute_ulp(1.0);
        let sum_limit = epsilon * term_count * typical_partial_sum
            + epsilon * (term_count.sqrt() + 2.0) * magnitude_sum;
        // Each term has two roundings that can underflow: its product and its addition.
        let underflow_limit = 2.0 * term_count * self.get_min_spacing(self.acc_format);
        // A kernel may round the sum to `format` before it scales it or adds C.
        let epilogue_rounding_count =
            (self.final_rounding_count - 1.0).max(f64::from(self.has_addend));
        let epilogue_limit =
            epilogue_rounding_count * self.format.compute_ulp(exact.abs() + addend.abs());
        let fixed_limit = underflow_limit + epilogue_limit;
        // This lower bound on the deviation for a random order of summation needs no squares, so it
        // cannot underflow. 72 is the product of the divisor 6 in `compute_sum_deviation` and the
        // divisor 12 in `compute_deviation`.
        let min_deviation = epsilon * (term_count / 72.0).sqrt() * exact.abs().max(term_norm);
        let sum_deviation = self.compute_sum_deviation(sums).max(min_deviation);
        let final_norm = exact.abs() * self.final_rounding_count.sqrt();
        let final_deviation =
            self.compute_deviation(final_norm, self.final_rounding_count, self.format);
        OutputBound {
            exact,
            error,
            magnitude_sum,
            term_norm,
            typical_term: sums.get_typical_term(),
            accumulation_limit: sum_limit + fixed_limit,
            fixed_limit,
            sum_deviation,
            standard_deviation: sum_deviation.hypot(final_deviation),
        }
    }

    /// Returns the distance between adjacent results near zero.
    fn get_min_spacing(&self, format: Format) -> f64 {
        if self.is_flush_allowed {
            2f64.powi(format.get_emin() + 1)
        } else {
            format.compute_ulp(0.0)
        }
    }

    /// Returns the standard deviation of the total error of `rounding_count` roundings to `format`,
    /// where the rounded values have the Euclidean norm `norm`.
    fn compute_deviation(&self, norm: f64, rounding_count: f64, format: Format) -> f64 {
        let underflow_norm = self.get_min_spacing(format) * rounding_count.sqrt();
        // An error that is uniform over an interval of width `w` has the variance `w^2 / 12`.
        (format.compute_ulp(1.0) * norm).hypot(underflow_norm) / 12f64.sqrt()
    }

    /// Returns the standard deviation of the accumulator's error. It assumes the partial sums of
    /// the input order or of a random order, whichever are larger.
    fn compute_sum_deviation(&self, sums: &TermSums) -> f64 {
        let term_count = self.term_count as f64;
        // This approximates the expected sum of the squared partial sums for a random order.
        let random_order_squares =
            term_count * (sums.total.powi(2) / 3.0 + sums.term_squares / 6.0);
        let rounded_value_squares =
            sums.term_squares + random_order_squares.max(sums.partial_sum_squares);
        self.compute_deviation(
            rounded_value_squares.sqrt(),
            2.0 * term_count,
            self.acc_format,
        )
    }
}

impl OutputBound {
    /// Returns the total limit, which includes one ULP for the last rounding to `format`.
    pub fn get_limit(&self, format: Format) -> f64 {
        self.accumulation_limit + format.compute_ulp(self.exact.abs() + self.accumulation_limit)
    }

    /// Returns the part of the limit within which agreement shows a correct result.
    pub fn get_conclusive_limit(&self, format: Format) -> f64 {
        let typical_magnitude = self.exact.abs().max(self.term_norm);
        let score_limit = MAX_CONCLUSIVE_SCORE * self.sum_deviation + self.fixed_limit;
        let accumulation_limit = self
            .accumulation_limit
            .min(MAX_CONCLUSIVE_FRACTION * typical_magnitude)
            .min(score_limit);
        let accumulation_limit = if accumulation_limit.is_finite() {
            accumulation_limit
        } else {
            0.0
        };
        Self {
            accumulation_limit,
            ..*self
        }
        .get_limit(format)
    }

    /// Returns whether the exact value overflows `format`, `value` is the largest finite value of
    /// the same sign, and `policy` or `format` permits saturation.
    pub fn is_saturated(&self, value: f64, format: Format, policy: &Policy) -> bool {
        (policy.saturate || format.specials == Specials::Finite)
            && self.exact.abs() > get_max_finite_value(format)
            && value == get_max_finite_value(format).copysign(self.exact)
    }

    /// Returns whether `expected` is consistent with the inputs, within the bound plus
    /// `extra_limit`.
    fn is_consistent_with(
        &self,
        expected: f64,
        extra_limit: f64,
        format: Format,
        policy: &Policy,
    ) -> bool {
        if self.exact.is_nan() {
            return expected.is_nan();
        }
        let can_overflow =
            self.exact.abs() + self.get_conclusive_limit(format) > get_max_finite_value(format);
        if expected.is_nan() {
            return can_overflow && !format.has_infinity();
        }
        if expected.abs() > get_max_finite_value(format) {
            return can_overflow && expected.signum() == self.exact.signum();
        }
        let is_near = (expected - self.exact).abs() <= self.get_limit(format) + extra_limit;
        (self.exact.is_finite() && is_near) || self.is_saturated(expected, format, policy)
    }
}

/// Counts the expected values that differ from the exact ones by more than the bound plus
/// `extra_tolerance`.
pub(super) fn count_inconsistent_expected_values(
    arrays: FloatArrays,
    bounds: &[OutputBound],
    extra_tolerance: Tolerance,
    policy: &Policy,
) -> usize {
    let is_inconsistent = |&(&expected, bound): &(&f64, &OutputBound)| {
        let extra_limit = extra_tolerance.get_max_difference(arrays.format, expected);
        !policy.is_ignored(expected)
            && !bound.is_consistent_with(expected, extra_limit, arrays.format, policy)
    };
    arrays
        .expected
        .values()
        .iter()
        .zip(bounds)
        .filter(is_inconsistent)
        .count()
}
