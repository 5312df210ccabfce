//! Summarises the errors and the floating-point events of a computed product.

use dotcheck_core::number::{Flags, Format};
use serde::Serialize;

use super::exact::{ElementError, compute_element_errors};
use super::quantization::{DequantizedInputs, QuantizationCounts, QuantizedInputs};
use crate::array::{EncodedArray, ValueRange};

/// Statistics of the errors against an exact product. An error is the result minus the exact value.
///
/// Only elements whose result and exact value are both finite are included.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct ErrorMetrics {
    /// The number of included elements.
    #[serde(rename = "elements")]
    pub element_count: usize,
    /// The mean error.
    pub bias: f64,
    /// The root mean square of the errors.
    pub rms: f64,
    /// The largest magnitude of an error.
    pub max_abs: f64,
    /// The largest error, in ULPs of the element's exact value.
    pub max_ulp: f64,
    /// The Frobenius norm of the errors, divided by that of the exact product.
    pub relative: f64,
    /// The largest ratio of an element's error to the sum of the magnitudes of its terms.
    pub backward: f64,
}

/// Counts the elements of D in which each floating-point event occurred.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
pub struct EventCounts {
    /// The number of elements in which an intermediate or final sum overflowed.
    #[serde(rename = "overflow")]
    pub overflow_count: usize,
    /// The number of elements in which an intermediate or final sum was tiny and inexact.
    #[serde(rename = "underflow")]
    pub underflow_count: usize,
    /// The number of NaN results.
    #[serde(rename = "nan")]
    pub nan_count: usize,
    /// The number of infinite results.
    #[serde(rename = "infinite")]
    pub infinity_count: usize,
    /// The number of nonzero elements in which cancellation removes at least half of the result
    /// format's significand bits.
    #[serde(rename = "cancellation")]
    pub cancellation_count: usize,
    /// The number of elements whose terms cancel exactly, although they are not all zero.
    #[serde(rename = "cancelled_to_zero")]
    pub cancelled_to_zero_count: usize,
}

/// All the measurements of one computed product.
pub struct ProductMetrics {
    /// The effect of quantization on A, on B, and on C if it is present.
    pub quantization_counts: Vec<QuantizationCounts>,
    /// The error against the exact product of the quantized inputs.
    pub error: ErrorMetrics,
    /// The error against the exact product of the original inputs.
    pub total_error: ErrorMetrics,
    /// The events in the sums.
    pub events: EventCounts,
    /// The range of D.
    pub range: ValueRange,
}

/// Returns the Euclidean norm of `values`, whose largest magnitude is `max_magnitude`.
fn compute_norm(values: impl Iterator<Item = f64>, max_magnitude: f64) -> f64 {
    // The values are scaled so that no square overflows or underflows f64.
    let scale = max_magnitude.max(f64::MIN_POSITIVE);
    scale
        * values
            .map(|value| (value / scale).powi(2))
            .sum::<f64>()
            .sqrt()
}

impl ErrorMetrics {
    fn from_errors(elements: &[ElementError], format: Format) -> Self {
        let is_finite =
            |element: &&ElementError| element.error.is_finite() && element.exact.is_finite();
        let finite_elements = elements.iter().filter(is_finite);
        let mut metrics = Self::default();
        let mut max_exact = 0f64;
        for &ElementError {
            exact,
            error,
            magnitude_sum,
        } in finite_elements.clone()
        {
            metrics.element_count += 1;
            metrics.max_abs = metrics.max_abs.max(error.abs());
            metrics.max_ulp = metrics.max_ulp.max(error.abs() / format.compute_ulp(exact));
            metrics.backward = metrics.backward.max(error.abs() / magnitude_sum);
            max_exact = max_exact.max(exact.abs());
        }
        let element_count = metrics.element_count as f64;
        let errors = finite_elements.clone().map(|element| element.error);
        let error_norm = compute_norm(errors.clone(), metrics.max_abs);
        metrics.bias = errors.sum::<f64>() / element_count;
        metrics.rms = error_norm / element_count.sqrt();
        if error_norm != 0.0 {
            let exact_values = finite_elements.map(|element| element.exact);
            metrics.relative = error_norm / compute_norm(exact_values, max_exact);
        }
        if metrics.element_count == 0 {
            metrics.max_abs = f64::NAN;
            metrics.max_ulp = f64::NAN;
            metrics.backward = f64::NAN;
            metrics.relative = f64::NAN;
        }
        metrics
    }
}

impl EventCounts {
    fn new(elements: &[ElementError], flags: &[Flags], range: &ValueRange, format: Format) -> Self {
        let count_flag = |flag| flags.iter().filter(|flags| flags.contains(flag)).count();
        let half_precision_bits = (format.frac_bits + 1).div_ceil(2);
        let min_cancellation_ratio = 2f64.powi(half_precision_bits as i32);
        let has_cancellation = |element: &&ElementError| {
            element.exact.abs() * min_cancellation_ratio < element.magnitude_sum
        };
        let cancelled = elements.iter().filter(has_cancellation);
        Self {
            overflow_count: count_flag(Flags::OVERFLOW),
            underflow_count: count_flag(Flags::UNDERFLOW),
            nan_count: range.nan_count,
            infinity_count: range.infinity_count,
            cancellation_count: cancelled
                .clone()
                .filter(|element| element.exact != 0.0)
                .count(),
            cancelled_to_zero_count: cancelled.filter(|element| element.exact == 0.0).count(),
        }
    }
}

impl ProductMetrics {
    /// Measures `d`, which was computed from `inputs` and raised `flags`, on `jobs` threads.
    pub fn new(
        inputs: &QuantizedInputs,
        d: &EncodedArray,
        flags: &[Flags],
        jobs: Option<usize>,
    ) -> Self {
        let results = d.decoded().into_values();
        let range = ValueRange::from_values(&results);
        let DequantizedInputs {
            matrices,
            quantization_counts,
        } = inputs.dequantize_inputs();
        let element_errors = compute_element_errors(&matrices, &results, jobs);
        let error = ErrorMetrics::from_errors(&element_errors, d.format);
        let events = EventCounts::new(&element_errors, flags, &range, d.format);
        // These are freed before the total error is computed, which lowers the peak memory use.
        drop(element_errors);
        drop(matrices);
        let are_inputs_exact = inputs.get_tensor_scales().is_none()
            && quantization_counts
                .iter()
                .all(|counts| counts.inexact_count == 0);
        let total_error = if are_inputs_exact {
            error.clone()
        } else {
            let total_errors = compute_element_errors(inputs.original, &results, jobs);
            ErrorMetrics::from_errors(&total_errors, d.format)
        };
        Self {
            quantization_counts,
            error,
            total_error,
            events,
            range,
        }
    }
}
