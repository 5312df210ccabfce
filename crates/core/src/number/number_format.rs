//! A floating-point or fixed-point format for scalar arithmetic.

use std::fmt;
use std::str::FromStr;

use super::format::{Format, Specials};
use super::native::compute_power_of_two;
use crate::error::{Error, Result, bail};

/// Every value of a fixed-point format must be representable in an `f64`.
const MAX_FIXED_BITS: u32 = 53;

/// The format to which [`Arithmetic`](super::Arithmetic) rounds its results.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum NumberFormat {
    /// A floating-point format.
    Float(Format),
    /// A signed fixed-point format, such as `s16.15`. It saturates symmetrically.
    Fixed {
        /// The number of integer bits, excluding the sign.
        int_bits: u32,
        /// The number of fraction bits.
        frac_bits: u32,
    },
}

impl NumberFormat {
    /// Returns a floating-point format with the same values. Subnormals and the first binade are
    /// evenly spaced, so a format with one exponent bit is a fixed-point format.
    pub(super) fn to_float_format(self) -> Format {
        match self {
            Self::Float(format) => format,
            Self::Fixed {
                int_bits,
                frac_bits,
            } => {
                let precision = (int_bits + frac_bits).clamp(1, MAX_FIXED_BITS);
                let format = Format::with_default_bias(1, precision - 1, Specials::Finite);
                Format {
                    // The top binade then has the exponent `1 - bias`, which is `int_bits - 1`.
                    bias: 2 - int_bits as i32,
                    ..format
                }
            }
        }
    }

    /// Returns the unit roundoff, which is half the distance from 1 to the next larger value.
    pub fn get_unit_roundoff(self) -> f64 {
        match self {
            Self::Float(format) => format.get_unit_roundoff(),
            Self::Fixed { frac_bits, .. } => compute_power_of_two(-(frac_bits as i32) - 1),
        }
    }
}

impl FromStr for NumberFormat {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let widths = text
            .strip_prefix(['s', 'S'])
            .and_then(|widths| widths.split_once('.'));
        if let Some((int_text, frac_text)) = widths
            && let Ok(int_bits) = int_text.parse::<u32>()
            && let Ok(frac_bits) = frac_text.parse::<u32>()
        {
            if !(1..=MAX_FIXED_BITS).contains(&int_bits.saturating_add(frac_bits)) {
                bail!(
                    "format `{text}`: a fixed-point format has 1 to {MAX_FIXED_BITS} bits, excluding its sign"
                );
            }
            return Ok(Self::Fixed {
                int_bits,
                frac_bits,
            });
        }
        text.parse().map(Self::Float)
    }
}

impl fmt::Display for NumberFormat {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Float(format) => format.fmt(f),
            Self::Fixed {
                int_bits,
                frac_bits,
            } => write!(f, "s{int_bits}.{frac_bits}"),
        }
    }
}
