//! The intermediate values of the golden model. Failure reports print them for comparison with a
//! waveform, and functional coverage is measured on them.

use std::cmp::Ordering;
use std::fmt;

use serde::Serialize;

use crate::datapath::Source;
use crate::number::{Format, Rounded, Word};

/// A dyadic rational, whose absolute value is `magnitude * 2^scale`.
///
/// A magnitude of more than 128 bits is reduced to its leading bits, with a sticky bit.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Dyadic {
    /// Whether the value is negative.
    pub negative: bool,
    /// The integer significand.
    pub magnitude: u128,
    /// The exponent of the least significant bit of `magnitude`.
    pub scale: i32,
}

impl Dyadic {
    #[inline]
    pub(super) fn new<W: Word>(negative: bool, magnitude: W, scale: i32) -> Self {
        let leading = magnitude.extract_leading_bits(u128::BITS);
        Self {
            negative,
            magnitude: leading.bits,
            scale: scale + leading.shift_count as i32,
        }
    }

    /// Returns the exponent of the leading one, or `None` for zero.
    pub fn get_exponent(self) -> Option<i32> {
        self.magnitude
            .checked_ilog2()
            .map(|position| self.scale + position as i32)
    }

    /// Returns the loss from dropping the bits of weight below `2^last_bit`.
    pub fn compute_loss(self, last_bit: i32) -> Loss {
        self.classify_dropped_bits(last_bit).loss
    }

    /// Classifies the bits of weight below `2^last_bit`, and the parity of the remaining bits.
    #[inline]
    pub fn classify_dropped_bits(self, last_bit: i32) -> Truncation {
        let dropped_count = (last_bit - self.scale).max(0) as u32;
        let quotient = self.magnitude.checked_shr(dropped_count).unwrap_or(0);
        let remainder = self.magnitude - quotient.checked_shl(dropped_count).unwrap_or(0);
        let half = 1u128.checked_shl(dropped_count.wrapping_sub(1));
        let loss = match half.map(|half| remainder.cmp(&half)) {
            _ if remainder == 0 => Loss::Nothing,
            None | Some(Ordering::Less) => Loss::BelowHalf,
            Some(Ordering::Equal) => Loss::Half,
            Some(Ordering::Greater) => Loss::AboveHalf,
        };
        Truncation {
            loss,
            is_odd: last_bit >= self.scale && quotient & 1 == 1,
        }
    }
}

impl fmt::Display for Dyadic {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let sign = if self.negative { '-' } else { '+' };
        write!(f, "{sign}{:#x} * 2^{}", self.magnitude, self.scale)
    }
}

/// The effect of dropping the low bits of a [`Dyadic`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Truncation {
    /// The value of the dropped bits.
    pub loss: Loss,
    /// Whether the lowest remaining bit is set.
    pub is_odd: bool,
}

/// The value of the bits that a rounding drops, relative to the last bit that it keeps.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, strum::Display)]
#[strum(serialize_all = "snake_case")]
pub enum Loss {
    /// All dropped bits are zero.
    Nothing,
    /// The dropped bits are nonzero and less than half.
    BelowHalf,
    /// The dropped bits are exactly half, which is a tie.
    Half,
    /// The dropped bits are more than half.
    AboveHalf,
}

/// One term of an addition, before and after alignment.
#[derive(Clone, Copy, Debug)]
pub struct TermTrace {
    /// The origin of the term. A product is identified by its lane in the vector.
    pub source: Source,
    /// The exact value.
    pub value: Dyadic,
    /// The exponent that alignment uses, or `None` for zero.
    pub exponent: Option<i32>,
    /// The value after alignment.
    pub aligned: Dyadic,
    /// The exponent of the last bit that alignment keeps.
    pub last_bit: i32,
}

/// One addition of one vector.
#[derive(Clone, Debug)]
pub struct Trace {
    /// The index of the block.
    pub block: usize,
    /// The index of the addition within the block.
    pub step: usize,
    /// Whether this is the last addition of the block.
    pub ends_block: bool,
    /// Whether the sum is rounded. If not, a later addition reads it, and `result` is undefined.
    pub is_rounded: bool,
    /// The terms that are added.
    pub terms: Vec<TermTrace>,
    /// The alignment exponent, or `None` if every term is zero.
    pub alignment: Option<i32>,
    /// The number of bits kept below the alignment exponent, or `None` if the addition is exact.
    pub frac_bits: Option<u32>,
    /// Whether an infinity or a NaN determines the result. The other values are then undefined.
    pub is_special: bool,
    /// The sum before rounding.
    pub sum: Dyadic,
    /// The exponent of the last bit of the result.
    pub last_bit: i32,
    /// The format of the result.
    pub format: Format,
    /// The encoded result and its flags.
    pub result: Rounded,
}
