//! A coverage bin, and the enums whose variant names make up the bin names.

use strum::{Display, EnumCount, VariantArray};

/// The alignment distances at which a shifter with too few distance bits wraps around.
pub(super) const WRAP_DISTANCES: [i32; 4] = [32, 64, 128, 256];

/// The reason why no input can hit a bin, or `None` if the bin may be reachable.
pub(super) type Exclusion = Option<&'static str>;

/// The exclusion reason of a rounding case that needs more discarded bits than the sum has.
pub(super) const TOO_FEW_DROPPED_BITS: &str = "the sum has too few bits below the result's last";

pub(super) fn exclude_unless(is_reachable: bool, reason: &'static str) -> Exclusion {
    (!is_reachable).then_some(reason)
}

pub(super) struct Bin {
    pub name: String,
    pub exclusion: Exclusion,
}

/// The class of an operand or of a result.
#[derive(Clone, Copy, PartialEq, Display, EnumCount, VariantArray)]
#[strum(serialize_all = "snake_case")]
pub(super) enum ValueClass {
    PositiveZero,
    NegativeZero,
    Subnormal,
    Normal,
    Largest,
    Infinity,
    Nan,
}

/// The class of a block scale.
#[derive(Clone, Copy, Display, EnumCount, VariantArray)]
#[strum(serialize_all = "snake_case")]
pub(super) enum ScaleClass {
    #[strum(serialize = "least")]
    Smallest,
    BelowOne,
    One,
    AboveOne,
    Largest,
    Nan,
}

/// An event of one term, which is the product of a lane or c.
#[derive(Clone, Copy, Display, EnumCount, VariantArray)]
#[strum(serialize_all = "snake_case")]
pub(super) enum TermEvent {
    InfinityTimesZero,
    /// The term's exponent equals the alignment exponent.
    IsLargest,
    /// Alignment discards set bits of the term.
    LosesBits,
}

/// The class of the bits that the final rounding discards.
#[derive(Clone, Copy, Display, EnumCount, VariantArray)]
#[strum(serialize_all = "snake_case")]
pub(super) enum RoundingClass {
    Exact,
    BelowHalf,
    TieOnEven,
    TieOnOdd,
    AboveHalf,
    ExactPowerOfTwo,
}

/// An event of the last addition of a block.
#[derive(Clone, Copy, Display, EnumCount, VariantArray)]
#[strum(serialize_all = "snake_case")]
pub(super) enum BlockEvent {
    AllTermsZero,
    CancelsToZero,
    UnderflowsToZero,
    SmallestNormal,
    RoundsIntoNextBinade,
    Overflows,
    /// The alignment exponent is the unit's lower limit, which is above the exponent of every term.
    AlignsAtFloor,
}
