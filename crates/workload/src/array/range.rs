//! Computes an array's exponent histogram, and the narrowest formats that can store the array.

use std::collections::BTreeMap;

use dotcheck_core::number::{Format, Specials};
use serde::Serialize;

use super::format_limits::{get_max_finite_value, get_min_subnormal_exponent};

/// The standard formats from narrowest to widest. Of two equally wide ones, the more precise is
/// first.
const STANDARD_FORMAT_NAMES: [&str; 10] = [
    "e2m1", "e2m3", "e3m2", "e4m3", "e5m2", "fp16", "bf16", "tf32", "fp32", "fp64",
];
/// The exponents of the smallest and the largest positive f64.
const MIN_EXPONENT: i32 = -1074;
const MAX_EXPONENT: i32 = 1023;

/// The range of an array's values.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct ValueRange {
    /// The number of finite nonzero values for each exponent of the leading bit.
    #[serde(rename = "exponents")]
    pub exponent_counts: BTreeMap<i32, usize>,
    /// The number of zeros.
    #[serde(rename = "zeros")]
    pub zero_count: usize,
    /// The number of infinities.
    #[serde(rename = "infinities")]
    pub infinity_count: usize,
    /// The number of NaNs.
    #[serde(rename = "nans")]
    pub nan_count: usize,
    /// The narrowest standard format whose range contains every magnitude.
    pub narrowest_in_range: &'static str,
    /// The narrowest standard format that represents every value exactly.
    pub narrowest_exact: &'static str,
}

/// The properties that a format needs in order to store a set of values.
#[derive(Clone, Copy)]
struct FormatRequirements {
    max_magnitude: f64,
    /// The exponent of the least significant bit that must be stored.
    min_bit_exponent: i32,
    frac_bits: u32,
    needs_infinity: bool,
    needs_nan: bool,
}

impl FormatRequirements {
    fn is_met_by(&self, format: Format) -> bool {
        self.max_magnitude <= get_max_finite_value(format)
            && self.min_bit_exponent >= get_min_subnormal_exponent(format)
            && self.frac_bits <= format.frac_bits
            && (!self.needs_infinity || format.has_infinity())
            && (!self.needs_nan || format.specials != Specials::Finite)
    }

    fn find_narrowest_format(&self) -> &'static str {
        let is_sufficient = |name: &&str| name.parse().is_ok_and(|format| self.is_met_by(format));
        STANDARD_FORMAT_NAMES
            .into_iter()
            .find(is_sufficient)
            .unwrap_or("fp64")
    }
}

impl ValueRange {
    /// Computes the range of `values` in one pass.
    pub fn from_values(values: &[f64]) -> Self {
        let mut histogram = vec![0; (MAX_EXPONENT - MIN_EXPONENT + 1) as usize];
        let mut zero_count = 0;
        let mut infinity_count = 0;
        let mut nan_count = 0;
        let mut max_magnitude = 0f64;
        let mut min_bit_exponent = i32::MAX;
        let mut frac_bits = 0;
        for value in values {
            let unpacked = Format::FP64.unpack_fields(value.to_bits());
            if unpacked.nan | unpacked.infinite | (unpacked.significand == 0) {
                nan_count += usize::from(unpacked.nan);
                infinity_count += usize::from(unpacked.infinite);
                zero_count += usize::from(unpacked.significand == 0);
                continue;
            }
            let ulp_exponent = unpacked.exponent - Format::FP64.frac_bits as i32;
            let highest_set_bit = unpacked.significand.ilog2();
            let lowest_set_bit = unpacked.significand.trailing_zeros();
            histogram[(ulp_exponent + highest_set_bit as i32 - MIN_EXPONENT) as usize] += 1;
            max_magnitude = max_magnitude.max(value.abs());
            min_bit_exponent = min_bit_exponent.min(ulp_exponent + lowest_set_bit as i32);
            frac_bits = frac_bits.max(highest_set_bit - lowest_set_bit);
        }
        let exponent_counts: BTreeMap<i32, usize> = (MIN_EXPONENT..)
            .zip(histogram)
            .filter(|&(_, count)| count > 0)
            .collect();
        let exact_requirements = FormatRequirements {
            max_magnitude,
            min_bit_exponent,
            frac_bits,
            needs_infinity: infinity_count > 0,
            needs_nan: nan_count > 0,
        };
        // A small value is within a format's range if the format can store the value's leading bit.
        let range_requirements = FormatRequirements {
            min_bit_exponent: exponent_counts.keys().next().copied().unwrap_or(i32::MAX),
            frac_bits: 0,
            ..exact_requirements
        };
        Self {
            exponent_counts,
            zero_count,
            infinity_count,
            nan_count,
            narrowest_in_range: range_requirements.find_narrowest_format(),
            narrowest_exact: exact_requirements.find_narrowest_format(),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn narrowest_formats_are_found() {
        for (values, expected_in_range, expected_exact) in [
            (&[0.0, 0.5, -6.0][..], "e2m1", "e2m1"),
            (&[1.125, 448.0], "e4m3", "e4m3"),
            (&[449.0], "e5m2", "fp16"),
            (&[1e5, 1.0], "bf16", "fp32"),
            (&[f64::INFINITY], "e5m2", "e5m2"),
            (&[5e-324], "fp64", "fp64"),
        ] {
            let range = ValueRange::from_values(values);
            assert_eq!(range.narrowest_in_range, expected_in_range, "{values:?}");
            assert_eq!(range.narrowest_exact, expected_exact, "{values:?}");
        }
    }

    #[test]
    fn histogram_counts_leading_bit_exponents() {
        let range = ValueRange::from_values(&[0.75, -0.5, 4.0]);
        assert_eq!(range.exponent_counts, [(-1, 2), (2, 1)].into());
    }
}
