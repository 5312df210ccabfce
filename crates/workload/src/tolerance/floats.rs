//! Compares two floating-point arrays element by element.

use dotcheck_core::error::{Result, bail};
use dotcheck_core::number::{Encoder, Flags, Format, Round, Rounded, Specials};
use dotcheck_core::stats::Verdict;

use super::comparison::{Comparison, ComparisonBuilder, FinitePair, ValuePair, check_shapes};
use super::limit::{Distance, Tolerance};
use super::policy::{NanPolicy, Policy, SignPolicy};
use crate::array::{Array, get_max_finite_value, unravel_index};

/// Two arrays of the same shape, and the format in which they are compared.
#[derive(Clone, Copy)]
pub(super) struct FloatArrays<'a> {
    pub expected: &'a Array,
    pub actual: &'a Array,
    pub format: Format,
}

/// The two values of one element, rounded to the format of the comparison.
struct EncodedPair {
    expected: Rounded,
    actual: Rounded,
    /// The expected value before rounding, if it is infinite or overflows the format.
    overflowing_expected: Option<f64>,
}

/// How the two values of an element relate under a [`Policy`].
enum PairClass {
    /// The values are this many ULPs apart. Matching NaNs and equal infinities are 0 ULPs apart.
    UlpDistance(u64),
    /// The policy accepts the actual value as a flushed or saturated form of the expected value.
    FlushedOrSaturated,
    /// The values have no distance, because of a NaN, an infinity or a forbidden sign difference.
    Incomparable,
}

impl EncodedPair {
    /// Rounds the values at `flat_index`. Fails if the format cannot represent one of them at all.
    fn new(arrays: FloatArrays, encoder: Encoder, flat_index: usize) -> Result<Self> {
        let format = arrays.format;
        let expected_value = arrays.expected.values()[flat_index];
        let actual_value = arrays.actual.values()[flat_index];
        let actual = encoder.encode_f64(actual_value, 0);
        let has_nan = format.specials != Specials::Finite;
        let get_index = || unravel_index(arrays.expected.get_shape(), flat_index);
        if expected_value.is_nan() && !has_nan {
            bail!(
                "the expected value at {:?} is a NaN, which {format} cannot represent",
                get_index()
            );
        }
        if (actual_value.is_nan() && !has_nan)
            || (actual_value.is_infinite() && !format.has_infinity())
            || actual.flags.contains(Flags::OVERFLOW)
        {
            bail!(
                "the actual value {actual_value:?} at {:?} is outside the range of {format}",
                get_index()
            );
        }
        let expected = encoder.encode_f64(expected_value, 0);
        let is_overflow = expected_value.is_infinite() || expected.flags.contains(Flags::OVERFLOW);
        Ok(Self {
            expected,
            actual,
            overflowing_expected: is_overflow.then_some(expected_value),
        })
    }

    fn classify_pair(&self, format: Format, policy: &Policy) -> PairClass {
        let expected = format.unpack_fields(self.expected.bits);
        let actual = format.unpack_fields(self.actual.bits);
        let expected_magnitude = format.get_magnitude(self.expected.bits);
        let actual_magnitude = format.get_magnitude(self.actual.bits);
        let are_codes_equal = self.expected.bits == self.actual.bits;
        let are_signs_opposite = expected.negative != actual.negative;
        let are_both_zero = expected_magnitude | actual_magnitude == 0;
        let is_expected_subnormal = (1..1 << format.frac_bits).contains(&expected_magnitude);
        let is_saturated_form = |value: f64| {
            format.to_f64(self.actual.bits) == get_max_finite_value(format).copysign(value)
        };
        if policy.saturate
            && !are_codes_equal
            && self.overflowing_expected.is_some_and(is_saturated_form)
        {
            PairClass::FlushedOrSaturated
        } else if expected.nan && actual.nan && policy.nans != NanPolicy::Forbid {
            PairClass::UlpDistance(0)
        } else if expected.nan
            || actual.nan
            || ((expected.infinite || actual.infinite) && !are_codes_equal)
            || (are_signs_opposite && policy.signs == SignPolicy::Same)
        {
            PairClass::Incomparable
        } else if policy.flush && actual_magnitude == 0 && is_expected_subnormal {
            PairClass::FlushedOrSaturated
        } else if !are_signs_opposite {
            PairClass::UlpDistance(expected_magnitude.abs_diff(actual_magnitude))
        } else if policy.signs == SignPolicy::Zeros && !are_both_zero {
            PairClass::Incomparable
        } else {
            PairClass::UlpDistance(expected_magnitude + actual_magnitude)
        }
    }
}

/// Applies `policy` to special values, and `check_pair` to each pair of finite values.
///
/// `tolerance` is only copied into the result.
pub(super) fn compare_floats(
    arrays: FloatArrays,
    tolerance: Tolerance,
    policy: &Policy,
    mut check_pair: impl FnMut(&FinitePair) -> Verdict,
) -> Result<Comparison> {
    let format = arrays.format;
    let encoder = Encoder::new(format, Round::Rne);
    let mut builder = ComparisonBuilder::new(arrays.expected.get_shape(), tolerance, policy);
    for (flat_index, &unrounded_expected) in arrays.expected.values().iter().enumerate() {
        if policy.is_ignored(unrounded_expected) {
            builder.comparison.ignored_count += 1;
            continue;
        }
        let encoded = EncodedPair::new(arrays, encoder, flat_index)?;
        builder.comparison.rounded_count +=
            usize::from(encoded.actual.flags.contains(Flags::INEXACT));
        let expected = format.to_f64(encoded.expected.bits);
        let actual = format.to_f64(encoded.actual.bits);
        let values = ValuePair {
            flat_index,
            expected,
            actual,
        };
        // An expected value that overflows to a NaN is reported as it was before rounding. That
        // happens in a format that has no infinity.
        let reported_values = if expected.is_nan() {
            ValuePair {
                expected: unrounded_expected,
                ..values
            }
        } else {
            values
        };
        match encoded.classify_pair(format, policy) {
            PairClass::FlushedOrSaturated => {
                builder.comparison.element_count += 1;
                builder.comparison.flushed_or_saturated_count += 1;
            }
            PairClass::Incomparable => builder.record_special_pair(reported_values, Verdict::Fail),
            PairClass::UlpDistance(_)
                if encoded.overflowing_expected.is_some() && actual.is_nan() =>
            {
                builder.comparison.overflow_nan_count += 1;
                builder.record_special_pair(reported_values, Verdict::Inconclusive);
            }
            PairClass::UlpDistance(_) if !actual.is_finite() => {
                builder.comparison.element_count += 1;
                builder.comparison.non_finite_count += 1;
            }
            PairClass::UlpDistance(ulp) => {
                let distance = Distance {
                    ulp,
                    absolute: (actual - expected).abs(),
                };
                let pair = FinitePair { values, distance };
                builder.record_finite_pair(&pair, check_pair(&pair));
            }
        }
    }
    Ok(builder.into_comparison())
}

/// Compares two arrays of the same shape, after rounding both to the nearest values of `format`.
pub fn compare(
    expected: &Array,
    actual: &Array,
    format: Format,
    tolerance: Tolerance,
    policy: &Policy,
) -> Result<Comparison> {
    check_shapes(expected.get_shape(), actual.get_shape())?;
    compare_floats(
        FloatArrays {
            expected,
            actual,
            format,
        },
        tolerance,
        policy,
        |pair| {
            if pair.is_within(tolerance, format) {
                Verdict::Pass
            } else {
                Verdict::Fail
            }
        },
    )
}
