//! The generators that `--stimulus` selects.

use serde::{Deserialize, Serialize};
use strum::{Display, EnumMessage, IntoStaticStr, VariantArray};

/// A stimulus generator.
///
/// Its lowercase name is part of the random seed, so renaming a variant changes its vectors. The
/// doc comments of the variants are the help text of `--stimulus`.
#[derive(
    Clone,
    Copy,
    Debug,
    Default,
    PartialEq,
    Eq,
    Serialize,
    Deserialize,
    Display,
    EnumMessage,
    IntoStaticStr,
    VariantArray,
)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Generator {
    /// Mostly `corner`, with some `close`, `bits` and `normal`; also enumerates a small input space
    #[default]
    Mixed,
    /// Standard normal values, rounded to the input format
    Normal,
    /// Uniformly random finite bit patterns, sent back to back
    Bits,
    /// Random fractions and signs, with exponents so close that every lane affects the result
    Close,
    /// Every input combination in order, for up to 2^48 combinations
    Exhaustive,
    /// A mix of the directed generators below
    Corner,
    /// Results near the smallest normal number, the largest finite number and powers of two
    Boundaries,
    /// Exact rounding ties, and ties that are broken by one low-order bit
    Ties,
    /// Every alignment distance, including those beyond the window and those that wrap a shifter
    Alignment,
    /// Cancellation down to each bit position
    Cancellation,
    /// Small integers, whose sum is exact
    Integers,
    /// Zeros of both signs, combined with large factors and a tiny c
    Zeros,
    /// Subnormal factors, products and sums
    Subnormals,
    /// NaNs, infinities and the largest finite number, in each lane and in c
    Specials,
    /// Two large terms that cancel, among small terms, to expose the order of summation
    Order,
    /// The largest sums and the longest carry chains
    Carries,
    /// Sparse and dense fraction patterns in every lane
    Patterns,
    /// A single product, with each of its bits observable in the result
    Products,
    /// Every reachable cross of operand class, rounding case, binade change and result range
    Crosses,
}
