//! Rounding modes, and the decision whether to increment a truncated magnitude.

use strum::{Display, EnumString, VariantArray, VariantNames};

use super::word::Word;

/// A rounding mode.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, Hash, Display, EnumString, VariantArray, VariantNames,
)]
#[strum(serialize_all = "snake_case")]
pub enum Round {
    /// Toward zero.
    Rtz,
    /// To nearest, ties to even.
    Rne,
    /// Toward minus infinity.
    Rdn,
    /// Toward plus infinity.
    Rup,
    /// To nearest, ties away from zero.
    Rna,
    /// To odd: the last kept bit is set if any dropped bit is set.
    Rto,
    /// P3109's StochasticA: the dropped fraction is truncated to the width of the random bits, and
    /// then added to them.
    SrA,
    /// P3109's StochasticB: like `SrA`, but the fraction is rounded half up.
    SrB,
    /// P3109's StochasticC: like `SrA`, but the fraction is rounded to nearest even.
    SrC,
    /// Up or down with equal probability, as selected by the lowest random bit.
    SrEqual,
}

impl Round {
    /// Returns whether the mode reads random bits.
    #[inline(always)]
    pub fn is_stochastic(self) -> bool {
        matches!(self, Self::SrA | Self::SrB | Self::SrC | Self::SrEqual)
    }

    /// Returns whether this is a directed mode that rounds a value of the given sign away from
    /// zero.
    #[inline(always)]
    pub fn rounds_away_from_zero(self, negative: bool) -> bool {
        ((self == Self::Rdn) & negative) | ((self == Self::Rup) & !negative)
    }

    /// Returns whether a deterministic mode increments the truncated magnitude.
    #[inline(always)]
    fn should_increment<W: Word>(
        self,
        magnitude: W,
        dropped_bits: u32,
        negative: bool,
        is_odd: bool,
    ) -> bool {
        // The top two bits of `magnitude` are clear, so it is less than half of the last kept bit
        // even if `dropped_bits` is clamped here.
        let mask = W::make_low_mask(dropped_bits.min(W::BITS - 1));
        let is_nearest = (self == Self::Rne) | (self == Self::Rna);
        let tie_rounds_down = (self == Self::Rne) & !is_odd;
        let increments_if_inexact =
            self.rounds_away_from_zero(negative) | ((self == Self::Rto) & !is_odd);
        let directed_threshold = if increments_if_inexact {
            W::from_u64(0)
        } else {
            mask
        };
        let nearest_threshold = compute_nearest_threshold(dropped_bits, tie_rounds_down);
        let threshold = if is_nearest {
            nearest_threshold
        } else {
            directed_threshold
        };
        magnitude & mask > threshold
    }
}

/// Returns the largest remainder that rounding to nearest rounds down. The remainder is the integer
/// in the low `dropped_bits` bits of a magnitude.
#[inline(always)]
fn compute_nearest_threshold<W: Word>(dropped_bits: u32, tie_rounds_down: bool) -> W {
    W::make_low_mask(dropped_bits.min(W::BITS - 1))
        .shift_right(1)
        .wrapping_add(W::from_u64(tie_rounds_down.into()))
}

/// A rounding mode, with the number of random bits that it reads if it is stochastic.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Rounder {
    /// The rounding mode.
    pub mode: Round,
    /// The number of random bits, from 1 to [`Rounder::MAX_RANDOM_BITS`].
    pub random_bits: u32,
}

impl From<Round> for Rounder {
    fn from(mode: Round) -> Self {
        Self {
            mode,
            random_bits: Self::MAX_RANDOM_BITS,
        }
    }
}

impl Rounder {
    /// The maximum number of random bits that one rounding reads.
    pub const MAX_RANDOM_BITS: u32 = 24;

    /// Shifts `magnitude` right by any number of `dropped_bits`, and rounds it. The code is
    /// branch-free on the operands. The top two bits of `magnitude` must be clear.
    #[inline(always)]
    pub fn shift_and_round<W: Word>(
        self,
        magnitude: W,
        dropped_bits: u32,
        negative: bool,
        random: u32,
    ) -> W {
        let truncated = magnitude.shift_right(dropped_bits.min(W::BITS - 1));
        let is_odd = truncated.as_u64() & 1 == 1;
        let should_increment =
            self.should_increment(magnitude, dropped_bits, negative, is_odd, random);
        truncated.wrapping_add(W::from_u64(should_increment.into()))
    }

    /// Returns whether rounding increments the truncated magnitude. `is_odd` is its last bit.
    #[inline(always)]
    pub(super) fn should_increment<W: Word>(
        self,
        magnitude: W,
        dropped_bits: u32,
        negative: bool,
        is_odd: bool,
        random: u32,
    ) -> bool {
        if !self.mode.is_stochastic() {
            return self
                .mode
                .should_increment(magnitude, dropped_bits, negative, is_odd);
        }
        let fraction = magnitude & W::make_low_mask(dropped_bits.min(W::BITS - 1));
        // Rounding the fraction to `random_bits` bits gives the probability of an increment, in
        // units of `2^-random_bits`.
        let excess_bits = dropped_bits.saturating_sub(self.random_bits);
        let leading_fraction = fraction.shift_right(excess_bits.min(W::BITS - 1)).as_u64() as u32;
        let trailing_fraction = fraction & W::make_low_mask(excess_bits.min(W::BITS - 1));
        let tie_rounds_down = (self.mode == Round::SrC) & (leading_fraction & 1 == 0);
        let is_fraction_rounded_up = (self.mode != Round::SrA)
            & (trailing_fraction > compute_nearest_threshold(excess_bits, tie_rounds_down));
        let rounded_fraction = leading_fraction.wrapping_add(is_fraction_rounded_up.into());
        let probability =
            rounded_fraction.shift_left(self.random_bits.saturating_sub(dropped_bits));
        let is_proportional_increment = probability
            .wrapping_add(random & u32::make_low_mask(self.random_bits))
            .shift_right(self.random_bits)
            != 0;
        let is_equal_increment = !fraction.is_zero() & (random & 1 == 1);
        if self.mode == Round::SrEqual {
            is_equal_increment
        } else {
            is_proportional_increment
        }
    }
}
