//! Computes the limits of a floating-point format.

use dotcheck_core::number::Format;

/// Returns the largest finite value of `format`.
#[inline(always)]
pub(crate) fn get_max_finite_value(format: Format) -> f64 {
    format.to_f64(format.pack_fields(false, format.get_max_magnitude()))
}

/// Returns the exponent of the smallest positive value of `format`.
pub(super) fn get_min_subnormal_exponent(format: Format) -> i32 {
    format.get_emin() - format.frac_bits as i32
}

/// Returns whether `wide` represents every finite value of `narrow` exactly.
pub(crate) fn is_subset_of(narrow: Format, wide: Format) -> bool {
    narrow.frac_bits <= wide.frac_bits
        && get_min_subnormal_exponent(narrow) >= get_min_subnormal_exponent(wide)
        && get_max_finite_value(narrow) <= get_max_finite_value(wide)
}
