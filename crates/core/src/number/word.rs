//! The unsigned integer types that the arithmetic is generic over.

use std::fmt::Debug;
use std::ops::{BitAnd, BitOr, BitXor};

use bnum::cast::CastFrom;

// The parameter of `bnum::Uint` is the width in bytes.

/// A 256-bit integer, which holds the unrounded sum of an fp64 fused multiply-add.
pub type U256 = bnum::Uint<32>;
/// A 640-bit integer, which holds an exact sum of products of formats up to fp32.
pub type U640 = bnum::Uint<80>;
/// A 4,352-bit integer, which holds an exact sum of products of formats up to fp64.
pub type U4352 = bnum::Uint<544>;

/// The leading bits of a wide integer, as [`Word::extract_leading_bits`] returns them.
#[derive(Clone, Copy, Debug)]
pub struct LeadingBits {
    /// The shifted value. Bit 0 is set if any set bit was shifted out.
    pub bits: u128,
    /// The number of bits that were shifted out.
    pub shift_count: u32,
}

/// An unsigned integer with wrapping arithmetic. Shift distances must be less than [`Word::BITS`].
pub trait Word:
    Copy + Ord + Debug + BitAnd<Output = Self> + BitOr<Output = Self> + BitXor<Output = Self> + 'static
{
    /// The width in bits.
    const BITS: u32;
    /// Converts `value`, and truncates it if the type is narrower.
    fn from_u64(value: u64) -> Self;
    /// Returns the low 64 bits.
    fn as_u64(self) -> u64;
    /// Returns the low 128 bits.
    fn as_u128(self) -> u128;
    /// Returns the number of zeros below the lowest set bit.
    fn count_trailing_zeros(self) -> u32;
    /// Returns whether the value is negative in two's complement.
    fn is_sign_bit_set(self) -> bool;
    /// Returns the product of two significands, which must fit in the type.
    fn from_product(left: u64, right: u64) -> Self;
    /// Adds modulo `2^BITS`.
    fn wrapping_add(self, other: Self) -> Self;
    /// Subtracts modulo `2^BITS`.
    fn wrapping_sub(self, other: Self) -> Self;
    /// Shifts left by `distance` bits.
    fn shift_left(self, distance: u32) -> Self;
    /// Shifts right by `distance` bits, filling with zeros.
    fn shift_right(self, distance: u32) -> Self;
    /// Returns the number of bits up to and including the leading one, which is 0 for zero.
    fn get_bit_length(self) -> u32;

    /// Returns a value in which the low `bit_count` bits are set.
    #[inline(always)]
    fn make_low_mask(bit_count: u32) -> Self {
        Self::from_u64(1)
            .shift_left(bit_count)
            .wrapping_sub(Self::from_u64(1))
    }

    /// Shifts the value right until it fits in `bit_count` bits, which is at most 128, and ORs the
    /// discarded bits into bit 0. SoftFloat calls this "shift right jam".
    #[inline(always)]
    fn extract_leading_bits(self, bit_count: u32) -> LeadingBits {
        let shift_count = self.get_bit_length().saturating_sub(bit_count);
        if shift_count == 0 {
            return LeadingBits {
                bits: self.as_u128(),
                shift_count,
            };
        }
        let sticky_bit = u128::from(self.count_trailing_zeros() < shift_count);
        LeadingBits {
            bits: self.shift_right(shift_count).as_u128() | sticky_bit,
            shift_count,
        }
    }

    /// Returns whether every bit is clear.
    #[inline(always)]
    fn is_zero(self) -> bool {
        self == Self::from_u64(0)
    }
}

/// Implements [`Word`] for each entry `type => type in which two significands are multiplied`.
macro_rules! impl_word {
    ($($word:ty => $product:ty),*) => {$(
        impl Word for $word {
            const BITS: u32 = <$word>::BITS;
            #[inline(always)]
            fn from_u64(value: u64) -> Self {
                Self::cast_from(value)
            }
            #[inline(always)]
            fn as_u64(self) -> u64 {
                u64::cast_from(self)
            }
            #[inline(always)]
            fn as_u128(self) -> u128 {
                u128::cast_from(self)
            }
            #[inline(always)]
            fn count_trailing_zeros(self) -> u32 {
                self.trailing_zeros()
            }
            #[inline(always)]
            fn is_sign_bit_set(self) -> bool {
                self.cast_signed().is_negative()
            }
            #[inline(always)]
            fn from_product(left: u64, right: u64) -> Self {
                Self::cast_from(<$product>::cast_from(left).wrapping_mul(<$product>::cast_from(right)))
            }
            #[inline(always)]
            fn wrapping_add(self, other: Self) -> Self {
                self.wrapping_add(other)
            }
            #[inline(always)]
            fn wrapping_sub(self, other: Self) -> Self {
                self.wrapping_sub(other)
            }
            #[inline(always)]
            fn shift_left(self, distance: u32) -> Self {
                self.wrapping_shl(distance)
            }
            #[inline(always)]
            fn shift_right(self, distance: u32) -> Self {
                self.wrapping_shr(distance)
            }
            #[inline(always)]
            fn get_bit_length(self) -> u32 {
                <$word>::BITS - self.leading_zeros()
            }
        }
    )*};
}

impl_word!(u32 => u32, u64 => u64, u128 => u128, U256 => u128, U640 => u128, U4352 => u128);
