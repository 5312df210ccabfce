//! Defines one step of a datapath: its input terms, its alignment and its output.

use crate::number::{Encoder, Rounder};

/// The origin of a term.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Source {
    /// The exact product at this position in the block.
    Product(usize),
    /// `c`, or the result of the previous block.
    C,
    /// The result of the earlier step with this index.
    Step(usize),
}

/// One of the additions that compute a block.
#[derive(Clone, Debug)]
pub struct Step {
    /// The terms that are added.
    pub sources: Vec<Source>,
    /// The alignment window, or `None` for an exact addition.
    pub window: Option<Window>,
    /// Set if `c`, which is then the last source, keeps fewer bits than the window has.
    pub truncated_addend: Option<TruncatedAddend>,
    /// Selects whether and how the sum is rounded.
    pub output: StepOutput,
    /// The format and rounding of the result.
    pub encoder: Encoder,
    /// Whether an exact zero takes its sign as in IEEE 754.
    pub ieee_zero: bool,
}

/// The processing that a step applies to its sum.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum StepOutput {
    /// The sum is rounded and encoded.
    Rounded,
    /// The sum is rounded down to this many fraction bits, and then rounded and encoded.
    Floored(u32),
    /// A later step adds the unrounded sum. Its exponent is the alignment exponent, even if the
    /// terms have cancelled.
    Unrounded,
    /// A later step adds this exact sum of `group` products, as in the `grouped` structure. The
    /// sum's exponent is the sum of the exponents of its two scales.
    Group,
}

/// The alignment of `c` in the `late_c` structures, which keep fewer bits of `c` than of the sum
/// of the products.
#[derive(Clone, Copy, Debug)]
pub struct TruncatedAddend {
    /// The number of bits of `c` that are kept below the alignment exponent.
    pub frac_bits: u32,
    /// `c` is dropped if its exponent is more than this distance below the alignment exponent.
    pub max_distance: u32,
}

/// An alignment window, which determines the bits of each term that take part in the addition.
#[derive(Clone, Copy, Debug)]
pub struct Window {
    /// The number of bits that are kept below the alignment exponent.
    pub frac_bits: u32,
    /// The rounding of each term to the window.
    pub rounder: Rounder,
    /// The lower bound on the alignment exponent.
    pub min_exponent: Option<i32>,
    /// Whether bits that fall outside the window set a sticky bit for the final rounding.
    pub sticky: bool,
}
