//! Describes a floating-point format as data, and decodes its encodings.

use super::native::compute_power_of_two;
use super::word::Word;
use crate::error::{Result, bail};

// The properties that make up each variant of `Specials`. They are bit flags, because a `match` in
// a loop prevents the compiler from vectorising it.
const TOP_BINADE_RESERVED: u8 = 1;
const TOP_CODE_RESERVED: u8 = 2;
const HAS_INFINITY: u8 = 4;
const NEGATIVE_ZERO_IS_NAN: u8 = 8;

/// Selects which encodings of a format are infinities and NaNs.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[repr(u8)]
pub enum Specials {
    /// IEEE 754: the top exponent holds the infinities and the NaNs.
    Ieee = TOP_BINADE_RESERVED | HAS_INFINITY,
    /// OCP e4m3: no infinity; the all-ones magnitude is NaN.
    NanOnly = TOP_CODE_RESERVED,
    /// No infinity and no -0; the encoding with only the sign bit set is NaN.
    Fnuz = NEGATIVE_ZERO_IS_NAN,
    /// OCP 6-bit and 4-bit formats: every encoding is a number.
    Finite = 0,
    /// IEEE P3109, signed and extended: like `Fnuz`, but the all-ones magnitude is infinity.
    P3109 = TOP_CODE_RESERVED | HAS_INFINITY | NEGATIVE_ZERO_IS_NAN,
}

impl Specials {
    #[inline(always)]
    const fn has_property(self, property: u8) -> bool {
        self as u8 & property != 0
    }
}

/// A binary floating-point format. From the most significant bit, an encoding holds the sign, the
/// exponent, the fraction and padding, which is ignored.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct Format {
    /// The width of the exponent field.
    pub exp_bits: u32,
    /// The width of the fraction field.
    pub frac_bits: u32,
    /// The exponent bias, which is the exponent field of 1.0.
    pub bias: i32,
    /// The number of ignored low bits. It is 13 for tf32.
    pub pad_bits: u32,
    /// The encodings of infinities and NaNs.
    pub specials: Specials,
}

/// A decoded value, whose magnitude is `significand * 2^(exponent - frac_bits)`. Subnormals are not
/// normalised.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Unpacked<W> {
    /// The sign bit.
    pub negative: bool,
    /// The unbiased exponent, which is at least [`Format::get_emin`].
    pub exponent: i32,
    /// The significand, including the hidden bit. It is nonzero for an infinity.
    pub significand: W,
    /// Whether the value is an infinity.
    pub infinite: bool,
    /// Whether the value is a NaN.
    pub nan: bool,
    /// Whether the value is an IEEE 754 signalling NaN.
    pub signalling: bool,
}

impl Format {
    /// IEEE binary64.
    pub const FP64: Self = Self::with_default_bias(11, 52, Specials::Ieee);
    /// IEEE binary32.
    pub const FP32: Self = Self::with_default_bias(8, 23, Specials::Ieee);
    /// NVIDIA's TensorFloat-32: the top 19 bits of a 32-bit word.
    pub const TF32: Self = Self {
        pad_bits: 13,
        ..Self::with_default_bias(8, 10, Specials::Ieee)
    };
    /// bfloat16.
    pub const BF16: Self = Self::with_default_bias(8, 7, Specials::Ieee);
    /// IEEE binary16.
    pub const FP16: Self = Self::with_default_bias(5, 10, Specials::Ieee);
    /// OCP FP8 with infinities.
    pub const E5M2: Self = Self::with_default_bias(5, 2, Specials::Ieee);
    /// OCP FP8 without infinities.
    pub const E4M3: Self = Self::with_default_bias(4, 3, Specials::NanOnly);

    /// Returns a format with the IEEE 754 bias, or with that bias plus 1 if the format has no -0.
    pub(super) const fn with_default_bias(
        exp_bits: u32,
        frac_bits: u32,
        specials: Specials,
    ) -> Self {
        let has_negative_zero = !specials.has_property(NEGATIVE_ZERO_IS_NAN);
        let bias = (1 << (exp_bits - 1)) - has_negative_zero as i32;
        Self {
            exp_bits,
            frac_bits,
            bias,
            pad_bits: 0,
            specials,
        }
    }

    /// Creates a format. All its values must be representable in fp64. `bias` defaults to the
    /// conventional bias for `specials`.
    pub fn new(
        exp_bits: u32,
        frac_bits: u32,
        bias: Option<i32>,
        specials: Specials,
    ) -> Result<Self> {
        if !(1..=11).contains(&exp_bits) || frac_bits > 52 {
            bail!(
                "a format has 1 to 11 exponent bits and at most 52 fraction bits, not {exp_bits} and {frac_bits}"
            );
        }
        if specials == Specials::Ieee && frac_bits == 0 {
            bail!(
                "an IEEE-style format needs at least 1 fraction bit to distinguish NaN from infinity"
            );
        }
        let default_format = Self::with_default_bias(exp_bits, frac_bits, specials);
        let format = Self {
            bias: bias.unwrap_or(default_format.bias),
            ..default_format
        };
        if !(1..=1023).contains(&format.bias) || !(0..=1023).contains(&format.get_emax()) {
            bail!(
                "with a bias of {}, the format either cannot represent 1.0 or exceeds the range of fp64",
                format.bias
            );
        }
        Ok(format)
    }

    /// Returns the width of an encoding, including its padding.
    #[inline(always)]
    pub const fn get_width(self) -> u32 {
        1 + self.exp_bits + self.frac_bits + self.pad_bits
    }

    /// Returns the width of the smallest unsigned C integer that holds an encoding.
    #[inline(always)]
    pub fn get_slot_bits(self) -> u32 {
        self.get_width().next_power_of_two().max(8)
    }

    /// Returns whether `bits` has no bit set above the sign bit.
    pub fn is_valid_encoding(self, bits: u64) -> bool {
        bits >> 1 < self.get_sign_bit()
    }

    /// Returns the exponent of the smallest normal value, which is also that of subnormals.
    #[inline(always)]
    pub const fn get_emin(self) -> i32 {
        1 - self.bias
    }

    /// Returns the exponent of the largest finite value.
    pub fn get_emax(self) -> i32 {
        (self.get_max_magnitude() >> self.frac_bits) as i32 - self.bias
    }

    /// Returns the mask of the sign bit.
    #[inline(always)]
    pub const fn get_sign_bit(self) -> u64 {
        1 << (self.get_width() - 1)
    }

    /// Returns the mask of the exponent and fraction fields, after the padding is shifted out.
    #[inline(always)]
    pub const fn get_magnitude_mask(self) -> u64 {
        (1 << (self.exp_bits + self.frac_bits)) - 1
    }

    /// Returns the exponent and fraction fields of the largest finite value.
    #[inline(always)]
    pub fn get_max_magnitude(self) -> u64 {
        let reserved_count =
            u64::from(self.specials.has_property(TOP_BINADE_RESERVED)) << self.frac_bits;
        self.get_magnitude_mask()
            - reserved_count
            - u64::from(self.specials.has_property(TOP_CODE_RESERVED))
    }

    /// Returns whether the format has infinities. Their encoded magnitude is
    /// [`Self::get_max_magnitude`] plus 1.
    #[inline(always)]
    pub fn has_infinity(self) -> bool {
        self.specials.has_property(HAS_INFINITY)
    }

    /// Returns whether the format has -0. If not, the encoding with only the sign bit set is NaN.
    #[inline(always)]
    pub fn has_negative_zero(self) -> bool {
        !self.specials.has_property(NEGATIVE_ZERO_IS_NAN)
    }

    /// Combines a sign with the exponent and fraction fields. If the format has no -0, zero is
    /// positive.
    #[inline(always)]
    pub fn pack_fields(self, negative: bool, magnitude: u64) -> u64 {
        let negative = negative & ((magnitude != 0) | self.has_negative_zero());
        magnitude << self.pad_bits | if negative { self.get_sign_bit() } else { 0 }
    }

    /// Returns the exponent and fraction fields of an encoding.
    #[inline(always)]
    pub fn get_magnitude(self, bits: u64) -> u64 {
        bits >> self.pad_bits & self.get_magnitude_mask()
    }

    /// Returns the encoding of 1.0.
    pub fn encode_one(self) -> u64 {
        self.pack_fields(false, (self.bias as u64) << self.frac_bits)
    }

    /// Returns the positive NaN with the most bits set, or the largest value if the format has no
    /// NaN. If the format has no -0, returns its only NaN, which has only the sign bit set.
    #[inline(always)]
    pub fn encode_nan(self) -> u64 {
        if self.has_negative_zero() {
            self.pack_fields(false, self.get_magnitude_mask())
        } else {
            self.get_sign_bit()
        }
    }

    /// Returns the canonical NaN of RISC-V and Arm, which is positive, quiet and has no payload.
    pub fn encode_quiet_nan(self) -> u64 {
        match self.specials {
            Specials::Ieee => {
                self.encode_infinity(false) | self.pack_fields(false, 1 << (self.frac_bits - 1))
            }
            _ => self.encode_nan(),
        }
    }

    /// Returns an infinity. A format without one gives its NaN, or its largest value if it has no
    /// NaN either.
    #[inline(always)]
    pub fn encode_infinity(self, negative: bool) -> u64 {
        let infinity_bits = self.pack_fields(
            negative,
            self.get_magnitude_mask().min(self.get_max_magnitude() + 1),
        );
        if self.specials == Specials::Fnuz {
            self.get_sign_bit()
        } else {
            infinity_bits
        }
    }

    /// Decodes an encoding. The code is branch-free on its value.
    #[inline(always)]
    pub fn unpack_fields<W: Word>(self, bits: W) -> Unpacked<W> {
        let negative = !(bits & W::from_u64(self.get_sign_bit())).is_zero();
        let magnitude = bits.shift_right(self.pad_bits) & W::from_u64(self.get_magnitude_mask());
        let exponent_field = (magnitude.shift_right(self.frac_bits).as_u64() as i32).max(1);
        // Subtracting `exponent_field - 1` from the exponent field leaves 1 there for a normal
        // value, which is its hidden bit, and 0 for a subnormal.
        let significand = magnitude.wrapping_sub(
            W::from_u64(exponent_field.wrapping_sub(1) as u32 as u64).shift_left(self.frac_bits),
        );
        let max_non_nan_magnitude = self.get_max_magnitude() + u64::from(self.has_infinity());
        let is_negative_zero_nan =
            (bits == W::from_u64(self.get_sign_bit())) & !self.has_negative_zero();
        let nan = (magnitude > W::from_u64(max_non_nan_magnitude)) | is_negative_zero_nan;
        let quiet_bit = W::from_u64(1 << self.frac_bits >> 1);
        Unpacked {
            negative,
            exponent: exponent_field.wrapping_sub(self.bias),
            significand,
            infinite: (magnitude == W::from_u64(max_non_nan_magnitude)) & self.has_infinity(),
            nan,
            signalling: nan
                & self.specials.has_property(TOP_BINADE_RESERVED)
                & (magnitude & quiet_bit).is_zero(),
        }
    }

    /// Returns whether an encoding is a NaN.
    #[inline(always)]
    pub fn is_nan(self, bits: u64) -> bool {
        self.unpack_fields(bits).nan
    }

    /// Returns the exact value of an encoding. The code is branch-free on that value.
    #[inline(always)]
    pub fn to_f64(self, bits: u64) -> f64 {
        let value = self.unpack_fields(bits);
        // The scaling takes two steps, because the weight of the last bit may be subnormal in f64.
        let finite_magnitude = value.significand as f64
            * compute_power_of_two(-(self.frac_bits as i32))
            * compute_power_of_two(value.exponent);
        let magnitude = if value.infinite {
            f64::INFINITY
        } else {
            finite_magnitude
        };
        let signed_value = f64::from_bits(magnitude.to_bits() | u64::from(value.negative) << 63);
        if value.nan { f64::NAN } else { signed_value }
    }

    /// Returns the unit in the last place of this format, in the binade of `value`.
    pub fn compute_ulp(self, value: f64) -> f64 {
        let exponent = Self::FP64
            .unpack_fields(value.to_bits())
            .exponent
            .clamp(self.get_emin(), self.get_emax());
        compute_power_of_two(-(self.frac_bits as i32)) * compute_power_of_two(exponent)
    }

    /// Returns the unit roundoff, which is half the distance from 1 to the next larger value.
    pub fn get_unit_roundoff(self) -> f64 {
        compute_power_of_two(-(self.frac_bits as i32) - 1)
    }
}
