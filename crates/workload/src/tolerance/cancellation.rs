//! Checks outputs whose error is large relative to their exact value.
//!
//! The bound of an output scales with its terms, so a result of zero is within the bound if the
//! terms cancel enough. In a large product of random inputs, a few outputs cancel that much by
//! chance, and must pass. Where the inputs cancel by construction, an output that a faulty
//! implementation left at zero could be within its bound too, and must not pass.

use dotcheck_core::number::Format;

use super::bound::OutputBound;

/// An error above this fraction of an output's exact value, plus one ULP, is large.
const MAX_RELATIVE_ERROR: f64 = 1.0 / 16.0;
/// An error below this fraction of the largest output is negligible for the entire array.
const MAX_NEGLIGIBLE_FRACTION: f64 = 1.0 / 1024.0;
/// An upper bound on the probability density at 0 of `|output| / term_norm`. That density is 0.8
/// for normally distributed sums.
const MAX_CANCELLATION_DENSITY: f64 = 2.0;
/// Cancellation that is less probable than this is not attributed to chance.
const MIN_CHANCE_PROBABILITY: f64 = 1e-4;

/// The possible cause of a large relative error.
#[derive(PartialEq, Eq)]
enum ErrorCause {
    /// The error is negligible and consistent with rounding to nearest, as in the off-diagonal
    /// elements of `Q^T Q` for an orthogonal matrix Q.
    RoundingNoise,
    /// The error is acceptable only if the terms cancel by chance.
    ChanceCancellation,
    /// The error is inconsistent with rounding to nearest, and large enough to hide missing terms.
    Unknown,
}

/// Decides, for the outputs of one array, which large relative errors may pass.
pub(super) struct CancellationCheck {
    format: Format,
    /// The largest error, in standard deviations, that rounding to nearest gives in an array of
    /// this size.
    max_score: f64,
    max_negligible_error: f64,
    is_chance_plausible: bool,
}

/// Returns the Chernoff bound on the probability of at least `count` independent events, where
/// `mean` is the expected number of events.
fn compute_tail_bound(count: f64, mean: f64) -> f64 {
    if count <= mean {
        1.0
    } else {
        (count - mean + count * (mean / count).ln()).exp()
    }
}

impl CancellationCheck {
    pub fn new(bounds: &[OutputBound], format: Format, max_score: f64) -> Self {
        let magnitudes = bounds.iter().map(|bound| bound.exact.abs());
        let max_output = magnitudes
            .filter(|value| value.is_finite())
            .fold(0.0, f64::max);
        let max_negligible_error = MAX_NEGLIGIBLE_FRACTION * max_output;
        let check = Self {
            format,
            max_score,
            max_negligible_error,
            is_chance_plausible: false,
        };
        Self {
            is_chance_plausible: check.is_cancellation_random(bounds),
            ..check
        }
    }

    pub fn has_large_error(&self, bound: &OutputBound) -> bool {
        bound.error.abs()
            > MAX_RELATIVE_ERROR * bound.exact.abs() + self.format.compute_ulp(bound.exact)
    }

    /// Returns whether the output's relative error is small, or has an acceptable cause.
    pub fn is_error_acceptable(&self, bound: &OutputBound) -> bool {
        if !self.has_large_error(bound) {
            return true;
        }
        match self.classify_error(bound) {
            ErrorCause::RoundingNoise => true,
            ErrorCause::ChanceCancellation => self.is_chance_plausible,
            ErrorCause::Unknown => false,
        }
    }

    fn classify_error(&self, bound: &OutputBound) -> ErrorCause {
        let error = bound.error.abs();
        let is_within_score_limit =
            error <= self.max_score * bound.standard_deviation + bound.fixed_limit;
        let is_below_typical_term = error <= bound.typical_term;
        if is_within_score_limit && is_below_typical_term && error <= self.max_negligible_error {
            ErrorCause::RoundingNoise
        } else if is_within_score_limit || is_below_typical_term {
            ErrorCause::ChanceCancellation
        } else {
            ErrorCause::Unknown
        }
    }

    /// Returns whether terms with random signs could plausibly cancel as much, and in as many
    /// outputs, as they do in the outputs of class [`ErrorCause::ChanceCancellation`].
    fn is_cancellation_random(&self, bounds: &[OutputBound]) -> bool {
        let is_chance_cancellation = |bound: &&OutputBound| {
            self.has_large_error(bound)
                && self.classify_error(bound) == ErrorCause::ChanceCancellation
        };
        // Sums of quantised terms can be exactly 0, so the output's magnitude is taken to be at
        // least its error.
        let get_output_to_norm_ratio =
            |bound: &OutputBound| bound.exact.abs().max(bound.error.abs()) / bound.term_norm;
        let mut ratios = Vec::from_iter(
            bounds
                .iter()
                .filter(is_chance_cancellation)
                .map(get_output_to_norm_ratio),
        );
        ratios.sort_unstable_by(f64::total_cmp);
        (1usize..).zip(ratios).all(|(count, ratio)| {
            let mean_count = MAX_CANCELLATION_DENSITY * ratio * bounds.len() as f64;
            compute_tail_bound(count as f64, mean_count) >= MIN_CHANCE_PROBABILITY
        })
    }
}
