//! The limits on the numeric keys of a unit.

/// The maximum number of products in one block.
pub const MAX_BLOCK: usize = 256;
/// The maximum number of products in one vector.
pub const MAX_LANES: usize = 4096;
/// The maximum numeric value of `frac_bits`.
pub const MAX_FRAC_BITS: u32 = 600;
