//! The measurements of one sampling run, and the checks on its errors that are not finite.

use super::measurement::Measurement;
use super::score_test::CRITICAL_Z_SCORE;

/// The measurements of one sampling run.
#[derive(Clone, Debug, Default)]
pub struct SampleRun {
    /// The errors of the kernel under test.
    pub measured: Measurement,
    /// The errors of the reference kernel, if one was simulated.
    pub reference: Option<Measurement>,
}

impl SampleRun {
    /// Returns the reason why the results that are not finite fail the run, if they do.
    pub(super) fn find_non_finite_failure(&self) -> Option<String> {
        let non_finite_count = self.measured.count_non_finite();
        // Theory and pinned signatures exist only for kernels whose errors are all finite.
        if non_finite_count > 0 && self.reference.is_none() {
            return Some(format!("{non_finite_count} errors are not finite"));
        }
        let unexpected_count = self.measured.unexpected_non_finite_count;
        (unexpected_count > 0).then(|| {
            format!(
                "{unexpected_count} results differ from the reference's where errors are not finite"
            )
        })
    }

    /// Returns the reason why the measured kernel and the reference are not comparable, if their
    /// scores exclude significantly different numbers of errors that are not finite.
    pub(super) fn find_non_finite_imbalance(&self) -> Option<String> {
        let measured_count = self.measured.count_non_finite();
        let reference_count = self.reference.as_ref()?.count_non_finite();
        // Both counts are Poisson variables, whose variance equals their mean.
        let max_difference = CRITICAL_Z_SCORE * ((measured_count + reference_count) as f64).sqrt();
        (measured_count.abs_diff(reference_count) as f64 > max_difference).then(|| {
            format!(
                "{measured_count} errors are not finite, but {reference_count} for the reference"
            )
        })
    }
}
