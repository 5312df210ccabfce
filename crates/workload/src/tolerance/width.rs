//! Detects limits that are too wide for agreement within them to show a correct result.
//!
//! A limit is wide if an array of zeros, or of doubled results, would meet it.

use dotcheck_core::number::{Encoder, Format, Round};

use super::bound::OutputBound;
use super::limit::{Distance, Tolerance};
use crate::array::Array;

/// Returns the distance in ULPs from a normal value of `format` to twice that value.
fn get_ulps_per_binade(format: Format) -> u64 {
    1 << format.frac_bits
}

/// Returns whether an array of zeros, or of doubled `expected` values, would meet `tolerance`.
pub(super) fn is_tolerance_wide(tolerance: Tolerance, expected: &Array, format: Format) -> bool {
    if tolerance.ulp >= get_ulps_per_binade(format) {
        return true;
    }
    let encoder = Encoder::new(format, Round::Rne);
    let codes = expected
        .values()
        .iter()
        .map(|&value| encoder.encode_f64(value, 0).bits);
    let is_finite_nonzero =
        |code: &u64| (1..=format.get_max_magnitude()).contains(&format.get_magnitude(*code));
    let mut nonzero_codes = codes.filter(is_finite_nonzero).peekable();
    // Zero and twice the value have the same absolute distance from the value. Of their two
    // distances in ULPs, the smaller is used.
    let is_zero_or_double_allowed = |code: u64| {
        let value = format.to_f64(code);
        let ulp = format.get_magnitude(code).min(get_ulps_per_binade(format));
        tolerance.is_distance_allowed(
            format,
            value,
            Distance {
                ulp,
                absolute: value.abs(),
            },
        )
    };
    nonzero_codes.peek().is_some() && nonzero_codes.all(is_zero_or_double_allowed)
}

/// Returns the part of a derived `tolerance` within which agreement shows a correct result.
pub(super) fn get_conclusive_tolerance(
    tolerance: Tolerance,
    expected: &Array,
    format: Format,
) -> Tolerance {
    if !is_tolerance_wide(tolerance, expected, format) {
        // A quarter of the ULPs in a binade is a relative error of 12% to 25%.
        let max_ulp = (get_ulps_per_binade(format) / 4).max(1);
        return Tolerance {
            ulp: tolerance.ulp.min(max_ulp),
            ..tolerance
        };
    }
    // A result that is computed in a wider format and then rounded is within `rounding_ulp` ULPs of
    // the expected value for any term count.
    let rounding_ulp = if format.frac_bits >= Format::BF16.frac_bits {
        2
    } else {
        1
    };
    let rounding_tolerance = Tolerance::from_ulp(rounding_ulp);
    if is_tolerance_wide(rounding_tolerance, expected, format) {
        return Tolerance::default();
    }
    rounding_tolerance
}

/// Returns whether an array of zeros would be wrong, and yet be within `get_limit` of every output.
pub(super) fn is_bound_wide(
    bounds: &[OutputBound],
    get_limit: impl Fn(&OutputBound) -> f64,
) -> bool {
    let is_finite_nonzero = |bound: &&OutputBound| bound.exact.is_finite() && bound.exact != 0.0;
    let mut nonzero_bounds = bounds.iter().filter(is_finite_nonzero).peekable();
    nonzero_bounds.peek().is_some()
        && nonzero_bounds.all(|bound| bound.exact.abs() <= get_limit(bound))
}
