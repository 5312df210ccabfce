//! Lists the keys that describe a unit. `dotcheck units` prints each key's doc comment.

use strum::{Display, EnumMessage, EnumString, VariantArray, VariantNames};

/// A parameter of a [`Unit`](super::Unit). The default of a key may depend on earlier keys.
#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Display,
    EnumMessage,
    EnumString,
    VariantArray,
    VariantNames,
)]
#[strum(serialize_all = "snake_case")]
pub enum Key {
    /// Format of a, and of b unless b_format is set
    InFormat,
    /// Format of b
    BFormat,
    /// Format of c and d
    AccFormat,
    /// Number of products that share one final rounding
    Block,
    /// Number of products in a vector; blocks are chained through c
    Lanes,
    /// Input operands: abc, ab (there is no c) or ac (every b is 1.0)
    Operands,
    /// Format of the block scales of a and b
    ScaleFormat,
    /// Number of lanes that share a scale
    ScaleBlock,
    /// Structure of the datapath
    Structure,
    /// In the grouped structure, number of products that are added exactly before scaling
    Group,
    /// Number of bits kept below the alignment exponent
    FracBits,
    /// Rounding mode of each aligned addend
    AlignRound,
    /// Lower bound on the alignment exponent
    MinAlignExp,
    /// Whether products are normalised before they are aligned
    NormalizeProducts,
    /// Whether bits lost in alignment set a sticky bit for the final rounding
    Sticky,
    /// In a tree, order of the additions
    Order,
    /// In a tree, format that each product is rounded to
    ProductFormat,
    /// In a tree, format that each inner sum is rounded to
    NodeFormat,
    /// Rounding mode of the sum
    OutRound,
    /// Number of fraction bits kept in the result
    OutFracBits,
    /// Number of random bits that a stochastic rounding reads
    RandomBits,
    /// Whether a sum that rounds to zero keeps its sign
    SignedZero,
    /// Whether an exact zero takes its sign as in IEEE 754, instead of being +0
    IeeeZero,
    /// Whether a sum without c starts from +0, so that a product of -0 gives +0
    StartsFromZero,
    /// Result of an overflow
    Overflow,
    /// Whether subnormal a, b and c are treated as zero
    FlushInputs,
    /// Whether subnormal results become zero
    FlushOutputs,
    /// Encoding of a NaN result; with nan=any, all NaNs compare equal
    Nan,
    /// Whether underflow is detected before or after rounding
    Tininess,
    /// Whether infinity times zero raises invalid when another operand is a quiet NaN
    InvalidBesideNan,
}

impl Key {
    /// Returns a one-line description of the key.
    pub fn get_description(self) -> &'static str {
        self.get_documentation().unwrap_or_default()
    }
}
