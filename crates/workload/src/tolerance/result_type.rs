//! Chooses the type in which two arrays are compared.

use std::fmt;

use dotcheck_core::error::{Result, bail};
use dotcheck_core::number::Format;
use serde::{Serialize, Serializer};

use crate::array::{ElementType, TypedArray, is_subset_of};

/// The type in which results are compared.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ResultType {
    /// Both arrays are rounded to this format.
    Float(Format),
    /// Nothing is rounded, and one ULP is 1.
    Integer,
}

impl fmt::Display for ResultType {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Float(format) => format.fmt(formatter),
            Self::Integer => formatter.write_str("integers"),
        }
    }
}

impl Serialize for ResultType {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

/// Returns whether `value` is an fp32 value, either exact or printed with any number of digits.
fn is_printed_fp32(value: f64) -> bool {
    let fp32_value = value as f32;
    if !value.is_finite() || f64::from(fp32_value) == value {
        return true;
    }
    let shortest_text = format!("{value:e}");
    let significand = shortest_text.bytes().take_while(|&byte| byte != b'e');
    let precision = significand.filter(u8::is_ascii_digit).count() - 1;
    format!("{fp32_value:.precision$e}") == shortest_text
        || format!("{fp32_value:e}") == shortest_text
}

/// Returns whether `array` is text that a program could have printed from fp32 values.
pub(super) fn is_possible_fp32_text(array: &TypedArray) -> bool {
    array.element_type == ElementType::Text
        && array.array.values().iter().copied().all(is_printed_fp32)
}

/// Chooses the type for `actual` values that were read from text.
///
/// Text has no type, and its digits do not imply one. Only the type of the `expected` file can
/// select a format narrower than fp64, so the expected values are never rounded.
fn choose_text_type(
    expected: &TypedArray,
    actual: &TypedArray,
    is_limit_format_dependent: bool,
) -> ResultType {
    match expected.element_type {
        ElementType::Integer if actual.array.values().iter().all(|value| value.is_finite()) => {
            ResultType::Integer
        }
        ElementType::Float(format)
            if (format == Format::FP32
                || (is_limit_format_dependent && is_subset_of(format, Format::FP32)))
                && is_possible_fp32_text(actual) =>
        {
            ResultType::Float(Format::FP32)
        }
        _ => ResultType::Float(Format::FP64),
    }
}

/// Rejects a `format` in which many different `actual` values would be rounded to the same value.
fn check_requested_format(format: Format, actual: &TypedArray) -> Result<()> {
    let finite_values = actual
        .array
        .values()
        .iter()
        .filter(|value| value.is_finite());
    let max_magnitude = finite_values.fold(0.0, |maximum, value| value.abs().max(maximum));
    // The format represents every integer up to this value. Larger integers in `actual` may be bit
    // patterns of the format rather than values.
    let exact_integer_limit = 2f64.powi(format.frac_bits as i32 + 1);
    if actual.element_type == ElementType::Integer && max_magnitude >= exact_integer_limit {
        bail!(
            "the actual values are integers up to {max_magnitude}, and {format} cannot represent \
             all such integers; add --encodings if they are encodings of {format}, or omit \
             --format to compare them as integers"
        );
    }
    if max_magnitude > 0.0 && max_magnitude <= format.compute_ulp(0.0) / 2.0 {
        bail!(
            "every actual value becomes zero in --format {format}: the largest magnitude is \
             {max_magnitude:e}"
        );
    }
    Ok(())
}

/// Returns `requested_format` if there is one, and otherwise the type of the `actual` file.
pub(super) fn choose_result_type(
    requested_format: Option<Format>,
    expected: &TypedArray,
    actual: &TypedArray,
    is_limit_format_dependent: bool,
) -> Result<ResultType> {
    if let Some(format) = requested_format {
        check_requested_format(format, actual)?;
        return Ok(ResultType::Float(format));
    }
    Ok(match actual.element_type {
        ElementType::Float(format) | ElementType::Encoding(format) => ResultType::Float(format),
        ElementType::Integer => ResultType::Integer,
        ElementType::LongDouble => bail!(
            "the actual values are long doubles, which cannot be compared in their own type; give \
             --format fp64 to compare them after rounding"
        ),
        ElementType::Text => choose_text_type(expected, actual, is_limit_format_dependent),
    })
}
