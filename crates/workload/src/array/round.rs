//! Rounds and decodes arrays of values with vectorised loops.

use dotcheck_core::number::{Encoder, Format, Round, Rounder, Word};
use dotcheck_core::simd::run_vectorised;
use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;

use super::format_limits::get_max_finite_value;

/// The number of values that are rounded with one buffer of random words.
const CHUNK_LENGTH: usize = 1024;

/// An unsigned integer type that stores an encoding.
pub trait Code: Copy {
    /// The width of the type in bits.
    const BITS: u32;
    /// Truncates `bits` to this type.
    fn from_low_bits(bits: u64) -> Self;
}

macro_rules! implement_code {
    ($($code:ty),*) => {$(
        impl Code for $code {
            const BITS: u32 = <$code>::BITS;
            #[inline(always)]
            fn from_low_bits(bits: u64) -> Self {
                bits as Self
            }
        }
    )*};
}

implement_code!(u8, u16, u32, u64);

/// Rounds arrays, with the same result for each value as an [`Encoder`] gives.
///
/// ```
/// # mod dotcheck { pub use dotcheck_core::*; pub use dotcheck_workload as workload; }
/// use dotcheck::number::{Encoder, Format, Round};
/// use dotcheck::workload::array::ArrayRounder;
///
/// let mut codes = [0u8; 3];
/// let mut rounder = ArrayRounder::new(Encoder::new(Format::E4M3, Round::Rne), 1);
/// rounder.encode(&[1.0, 0.3, -448.0], &mut codes);
/// assert_eq!(codes, [0x38, 0x2a, 0xfe]);
/// ```
pub struct ArrayRounder {
    encoder: Encoder,
    /// The source of random words, if the rounding mode is stochastic.
    rng: Option<ChaCha8Rng>,
}

impl ArrayRounder {
    /// Creates a rounder. `seed` is used only if the encoder's rounding mode is stochastic.
    pub fn new(encoder: Encoder, seed: u64) -> Self {
        let rng = encoder
            .rounder
            .mode
            .is_stochastic()
            .then(|| ChaCha8Rng::seed_from_u64(seed));
        Self { encoder, rng }
    }

    /// Rounds `values`, and stores their encodings in `codes`.
    ///
    /// # Panics
    /// Panics if the lengths of the slices differ, or if the format is wider than `C`.
    pub fn encode<C: Code>(&mut self, values: &[f64], codes: &mut [C]) {
        let format = self.encoder.format;
        assert!(
            format.get_width() <= C::BITS,
            "{format} is wider than a {}-bit code",
            C::BITS
        );
        self.round_slice(values, codes);
    }

    /// Rounds `values`, and stores the rounded values in `rounded_values`.
    ///
    /// # Panics
    /// Panics if the lengths of the slices differ.
    pub fn round_values(&mut self, values: &[f64], rounded_values: &mut [f64]) {
        self.round_slice(values, rounded_values);
    }

    fn round_slice<T: RoundedOutput>(&mut self, values: &[f64], outputs: &mut [T]) {
        assert_eq!(
            values.len(),
            outputs.len(),
            "there must be one output for each value"
        );
        let encoder = self.encoder;
        let Encoder {
            format, rounder, ..
        } = encoder;
        let has_fast_path = has_fast_path(encoder);
        // The 32-bit loop reads the upper half of each f64. That half must hold the format's
        // fraction bits, a guard bit and a sticky bit.
        let fits_upper_half = format.frac_bits + 2 <= count_f64_frac_bits_in_word::<u32>();
        let mut random_words = [0u32; CHUNK_LENGTH];
        for (values, outputs) in values
            .chunks(CHUNK_LENGTH)
            .zip(outputs.chunks_mut(CHUNK_LENGTH))
        {
            if let Some(rng) = &mut self.rng {
                rng.fill_bytes(bytemuck::cast_slice_mut(&mut random_words[..values.len()]));
            }
            // With a constant mode, the compiler removes the code of the other modes from the loop.
            macro_rules! run_fast_path {
                ($word:ty, $mode:expr) => {
                    run_vectorised(
                        #[inline(always)]
                        || {
                            round_in_range_values::<$word, T>(
                                format,
                                Rounder {
                                    mode: $mode,
                                    ..rounder
                                },
                                values,
                                &random_words,
                                outputs,
                            )
                        },
                    )
                };
            }
            let are_outputs_valid = match rounder.mode {
                _ if !has_fast_path => false,
                Round::Rne if fits_upper_half => run_fast_path!(u32, Round::Rne),
                Round::SrA => run_fast_path!(u64, Round::SrA),
                Round::SrC => run_fast_path!(u64, Round::SrC),
                mode => run_fast_path!(u64, mode),
            };
            if !are_outputs_valid {
                run_vectorised(
                    #[inline(always)]
                    || round_arbitrary_values(encoder, values, &random_words, outputs),
                );
            }
        }
    }
}

/// Returns whether [`round_in_range_values`] supports `encoder`.
fn has_fast_path(encoder: Encoder) -> bool {
    let format = encoder.format;
    let has_default_options =
        encoder.kept_bits == format.frac_bits && encoder.signed_zero && !encoder.flush_subnormals;
    // The limit on `bias` keeps the format's smallest value far above the subnormals of f64. With
    // at most 29 fraction bits, a rounded significand fits in an i32. With at least 1 fraction bit,
    // the least significant bit of the encoding is a bit of the significand.
    let is_narrow = format.bias <= 512 && (1..=29).contains(&format.frac_bits);
    has_default_options && is_narrow
}

/// A type in which a rounded value is returned: an encoding, or an f64.
trait RoundedOutput {
    fn from_code(format: Format, code: u64) -> Self;

    /// Converts the value `significand * 2^(emin + binade - frac_bits)`. `binade` is 0 for
    /// subnormal values and for the lowest normal binade. Rounding may have carried `significand`
    /// into the next binade.
    fn from_fields(format: Format, is_negative: bool, binade: u32, significand: u32) -> Self;
}

impl<C: Code> RoundedOutput for C {
    #[inline(always)]
    fn from_code(_: Format, code: u64) -> Self {
        C::from_low_bits(code)
    }

    #[inline(always)]
    fn from_fields(format: Format, is_negative: bool, binade: u32, significand: u32) -> Self {
        if C::BITS > 32 {
            let exponent_bits = u64::from(binade).shift_left(format.frac_bits);
            let magnitude = exponent_bits.wrapping_add(significand.into());
            return C::from_low_bits(format.pack_fields(is_negative, magnitude));
        }
        // This is `Format::pack_fields` on 32-bit words, because a SIMD register holds twice as
        // many 32-bit words as 64-bit words.
        let magnitude = binade
            .shift_left(format.frac_bits)
            .wrapping_add(significand);
        let is_negative = is_negative & ((magnitude != 0) | format.has_negative_zero());
        let sign_bit = if is_negative {
            format.get_sign_bit() as u32
        } else {
            0
        };
        C::from_low_bits((magnitude.shift_left(format.pad_bits) | sign_bit).into())
    }
}

impl RoundedOutput for f64 {
    #[inline(always)]
    fn from_code(format: Format, code: u64) -> Self {
        format.to_f64(code)
    }

    #[inline(always)]
    fn from_fields(format: Format, is_negative: bool, binade: u32, significand: u32) -> Self {
        let is_negative = is_negative & ((significand != 0) | format.has_negative_zero());
        let min_ulp_exponent_field =
            Format::FP64.bias + format.get_emin() - format.frac_bits as i32;
        let ulp_exponent_field = binade.wrapping_add(min_ulp_exponent_field as u32);
        // An f64 has its sign above 11 exponent bits, which lie above 52 fraction bits.
        let sign_and_exponent = u32::from(is_negative) << 11 | ulp_exponent_field;
        let signed_ulp = f64::from_bits(u64::from(sign_and_exponent) << 52);
        f64::from(significand as i32) * signed_ulp
    }
}

/// Returns how many fraction bits of an f64 lie within its upper `W::BITS` bits.
#[inline(always)]
fn count_f64_frac_bits_in_word<W: Word>() -> u32 {
    W::BITS - 1 - Format::FP64.exp_bits
}

/// Returns the upper `W::BITS` bits of `value`, with all lower bits ORed into bit 0 as a sticky
/// bit.
#[inline(always)]
fn extract_upper_word<W: Word>(value: f64) -> W {
    let bits = value.to_bits();
    let sticky_bit = u64::from((W::BITS == 32) & (bits as u32 != 0));
    W::from_u64(bits >> (64 - W::BITS) | sticky_bit)
}

/// Rounds `values` on the fast path, which needs no normalisation and has no special cases.
///
/// Returns false if a magnitude exceeds the format's largest finite value. The outputs are then
/// invalid.
#[inline(always)]
fn round_in_range_values<W: Word, T: RoundedOutput>(
    format: Format,
    rounder: Rounder,
    values: &[f64],
    random_words: &[u32],
    outputs: &mut [T],
) -> bool {
    let frac_bits = count_f64_frac_bits_in_word::<W>();
    let min_normal_exponent_field = (Format::FP64.bias + format.get_emin()) as u32;
    let mut max_magnitude = W::from_u64(0);
    // The loop uses indices, because whether a loop over `zip` is vectorised depends on how the
    // crate is split into codegen units.
    let random_words = &random_words[..values.len()];
    let outputs = &mut outputs[..values.len()];
    for index in 0..values.len() {
        let word = extract_upper_word::<W>(values[index]);
        let magnitude = word & W::make_low_mask(W::BITS - 1);
        let is_negative = magnitude != word;
        let exponent_field = magnitude.shift_right(frac_bits).as_u64() as u32;
        let implicit_bit = W::from_u64(exponent_field.min(1).into()).shift_left(frac_bits);
        let significand = magnitude & W::make_low_mask(frac_bits) | implicit_bit;
        let subnormal_shift = min_normal_exponent_field.saturating_sub(exponent_field);
        let shift = subnormal_shift.wrapping_add(frac_bits - format.frac_bits);
        let rounded = rounder.shift_and_round(significand, shift, is_negative, random_words[index]);
        let binade = exponent_field.saturating_sub(min_normal_exponent_field);
        outputs[index] = T::from_fields(format, is_negative, binade, rounded.as_u64() as u32);
        max_magnitude = max_magnitude.max(magnitude);
    }
    max_magnitude <= extract_upper_word(get_max_finite_value(format))
}

/// Rounds `values` with the general encoder, which handles every format, option and special value.
#[inline(always)]
fn round_arbitrary_values<T: RoundedOutput>(
    encoder: Encoder,
    values: &[f64],
    random_words: &[u32],
    outputs: &mut [T],
) {
    let random_words = &random_words[..values.len()];
    let outputs = &mut outputs[..values.len()];
    for index in 0..values.len() {
        let rounded = encoder.encode_f64(values[index], random_words[index]);
        outputs[index] = T::from_code(encoder.format, rounded.bits);
    }
}

/// Returns the value of each of `codes`, which are encodings of `format`.
pub(crate) fn decode_values(format: Format, codes: &[u64]) -> Vec<f64> {
    let mut values = vec![0.0; codes.len()];
    run_vectorised(
        #[inline(always)]
        || decode_into_slice(format, codes, &mut values),
    );
    values
}

#[inline(always)]
fn decode_into_slice(format: Format, codes: &[u64], values: &mut [f64]) {
    for (value, code) in values.iter_mut().zip(codes) {
        *value = format.to_f64(*code);
    }
}

#[cfg(test)]
mod tests {
    use rand::RngExt;
    use strum::VariantArray;

    use super::*;

    /// Generates two chunks of in-range values, and then a chunk with special values.
    ///
    /// The in-range values include ties, their neighbours, zeros, and values that underflow.
    fn generate_test_values(format: Format, rng: &mut ChaCha8Rng) -> Vec<f64> {
        let max_value = get_max_finite_value(format);
        let generate_value = |index: u64| {
            let exponent = rng.random_range(format.get_emin() - 60..=format.get_emax());
            let exponent_field = if index.is_multiple_of(97) {
                0
            } else {
                (1023 + exponent).max(0) as u64
            };
            let trailing_zero_count = index % 53;
            let fraction = rng.next_u64() >> 12 >> trailing_zero_count << trailing_zero_count;
            let sticky_bit = u64::from(index.is_multiple_of(7));
            let bits = (index & 1) << 63 | exponent_field << 52 | fraction | sticky_bit;
            f64::from_bits(bits).clamp(-max_value, max_value)
        };
        let mut values = Vec::from_iter((0..2 * CHUNK_LENGTH as u64).map(generate_value));
        values.extend([f64::NAN, f64::INFINITY, f64::MIN, 1.5 * max_value, -0.0]);
        values
    }

    fn assert_matches_scalar_encoder(format: Format, mode: Round, values: &[f64]) {
        let encoder = Encoder::new(format, mode);
        let mut codes = vec![0u64; values.len()];
        ArrayRounder::new(encoder, 1).encode(values, &mut codes);
        let mut rounded_values = vec![0.0; values.len()];
        ArrayRounder::new(encoder, 1).round_values(values, &mut rounded_values);
        if format.get_width() <= 32 {
            let mut narrow_codes = vec![0u32; values.len()];
            ArrayRounder::new(encoder, 1).encode(values, &mut narrow_codes);
            let widened_codes = Vec::from_iter(narrow_codes.into_iter().map(u64::from));
            assert!(widened_codes == codes, "{format} {mode}");
        }
        let mut rng = ChaCha8Rng::seed_from_u64(1);
        for (index, &value) in values.iter().enumerate() {
            let expected_code = encoder.encode_f64(value, rng.next_u32()).bits;
            assert_eq!(codes[index], expected_code, "{format} {mode} {value:e}");
            let expected_bits = format.to_f64(expected_code).to_bits();
            assert_eq!(
                rounded_values[index].to_bits(),
                expected_bits,
                "{format} {mode} {value:e}"
            );
        }
    }

    #[test]
    fn array_rounder_matches_scalar_encoder() {
        let mut rng = ChaCha8Rng::seed_from_u64(2);
        let format_names = "fp16 bf16 tf32 e4m3 e5m2fnuz e2m1 binary8p1 e5m18 fp32 fp64";
        for name in format_names.split(' ') {
            let format: Format = name.parse().unwrap();
            let values = generate_test_values(format, &mut rng);
            for &mode in Round::VARIANTS {
                assert_matches_scalar_encoder(format, mode, &values);
            }
        }
    }

    #[test]
    fn stochastic_rounding_of_arrays_is_unbiased() {
        const VALUE_COUNT: usize = 40_000;
        for mode in [Round::SrA, Round::SrB, Round::SrC] {
            let mut rounded_values = vec![0.0; VALUE_COUNT];
            let mut rounder = ArrayRounder::new(Encoder::new(Format::E4M3, mode), 1);
            rounder.round_values(&vec![8.3; VALUE_COUNT], &mut rounded_values);
            assert!(
                rounded_values
                    .iter()
                    .all(|&value| value == 8.0 || value == 9.0)
            );
            // The standard error of the mean is 0.0023.
            let mean = rounded_values.iter().sum::<f64>() / VALUE_COUNT as f64;
            assert!((mean - 8.3).abs() < 0.01, "{mode}: {mean}");
            // Each chunk must get new random words.
            assert_ne!(
                rounded_values[..CHUNK_LENGTH],
                rounded_values[CHUNK_LENGTH..][..CHUNK_LENGTH]
            );
        }
    }
}
