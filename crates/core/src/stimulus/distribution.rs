//! Draws real-valued operands from probability distributions, a group of vectors at a time.
//!
//! Only correctly rounded fp32 operations are used, so every instruction set draws the same bits.

use std::f32::consts::{FRAC_1_SQRT_2, FRAC_PI_4, LN_2};

use serde::Serialize;
use strum::{Display, EnumMessage, IntoStaticStr, VariantArray};

use super::bulk::OperandField;
use super::random_bits::RandomBits;
use crate::batch::{GROUP_SIZE, Layout, Row};
use crate::number::{Encoder, Format, Overflow, Round};
use crate::simd::run_vectorised;
use crate::unit::{Operands, Unit};

/// 2^-31, which scales an `i32` to the range from -1 to 1.
const I32_SCALE: f32 = 1.0 / (1u32 << 31) as f32;
/// The Box-Muller transform gives two values at a time: one for each half of a group.
const PAIR_COUNT: usize = GROUP_SIZE / 2;

/// The distribution from which each operand is drawn, independently of all other operands.
#[derive(
    Clone,
    Copy,
    Debug,
    Default,
    PartialEq,
    Eq,
    Serialize,
    Display,
    EnumMessage,
    IntoStaticStr,
    VariantArray,
)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Distribution {
    /// Standard normal; theory and pinned error signatures apply only to this distribution
    #[default]
    Normal,
    /// Uniform from -1 to 1
    Uniform,
    /// Uniform from 0 to 1; nothing cancels, so any bias accumulates
    Positive,
    /// Standard normal, with half of the values set to zero
    Sparse,
    /// x * 2^round(4 * y) for standard normal x and y; the errors have very heavy tails
    Wide,
}

/// Returns the natural logarithm of a positive normal number.
#[inline(always)]
fn compute_logarithm(value: f32) -> f32 {
    // value = mantissa * 2^exponent, with the mantissa between 1 / sqrt(2) and sqrt(2).
    let exponent = value.to_bits().wrapping_sub(FRAC_1_SQRT_2.to_bits()) as i32 >> 23;
    let mantissa = f32::from_bits(value.to_bits().wrapping_sub((exponent << 23) as u32));
    // ln(mantissa) = 2 atanh(ratio), and the Taylor series converges fast for |ratio| <= 0.172.
    let ratio = (mantissa - 1.0) / (mantissa + 1.0);
    let square = ratio * ratio;
    let series = 2.0
        + square * (2.0 / 3.0 + square * (2.0 / 5.0 + square * (2.0 / 7.0 + square * (2.0 / 9.0))));
    exponent as f32 * LN_2 + ratio * series
}

/// Converts two uniform words to two standard normal values with the Box-Muller transform.
///
/// The magnitudes are at most 6.66. The low bits of a value come from rounding a product, so they
/// are uniform even for a very small value.
#[inline(always)]
fn compute_normal_pair(radius_word: u32, angle_word: u32) -> [f32; 2] {
    let uniform = ((radius_word >> 1) as i32 as f32 + 0.5) * I32_SCALE;
    let radius = (-2.0 * compute_logarithm(uniform)).sqrt();
    // The angle is between -pi/4 and pi/4. The LSB of each word selects a reflection, and the two
    // reflections cover the other three quarters of the circle.
    let angle = (angle_word | 1) as i32 as f32 * (FRAC_PI_4 * I32_SCALE);
    let square = angle * angle;
    let sine_series =
        -1.0 / 6.0 + square * (1.0 / 120.0 + square * (-1.0 / 5040.0 + square / 362_880.0));
    let sine = angle + angle * square * sine_series;
    let cosine_series = -0.5 + square * (1.0 / 24.0 + square * (-1.0 / 720.0 + square / 40_320.0));
    let cosine = 1.0 + square * cosine_series;
    let sine_value = radius * sine;
    let cosine_value = f32::from_bits((radius * cosine).to_bits() ^ angle_word << 31);
    let is_sine_first = radius_word & 1 == 1;
    [
        if is_sine_first {
            sine_value
        } else {
            cosine_value
        },
        if is_sine_first {
            cosine_value
        } else {
            sine_value
        },
    ]
}

/// One xoshiro128++ generator for each vector of a group, stored as the four state words.
///
/// ChaCha8 only seeds these generators, because drawing every word from ChaCha8 would cost more
/// than all other work on a sample.
pub(super) struct XoshiroStreams([Row; 4]);

impl XoshiroStreams {
    pub fn new(random: &mut RandomBits) -> Self {
        let mut state = [Row([0; GROUP_SIZE]); 4];
        random.fill_independent_rows(&mut state);
        Self(state)
    }

    /// Advances every generator by one step.
    #[inline(always)]
    fn draw_words(&mut self) -> Row {
        let [Row(state0), Row(state1), Row(state2), Row(state3)] = &mut self.0;
        let mut words = Row([0; GROUP_SIZE]);
        for index in 0..GROUP_SIZE {
            let sum = state0[index].wrapping_add(state3[index]);
            words.0[index] = sum.rotate_left(7).wrapping_add(state0[index]);
            let shifted = state1[index] << 9;
            state2[index] ^= state0[index];
            state3[index] ^= state1[index];
            state1[index] ^= state2[index];
            state0[index] ^= state3[index];
            state2[index] ^= shifted;
            state3[index] = state3[index].rotate_left(11);
        }
        words
    }

    #[inline(always)]
    fn draw_normal_values(&mut self) -> [f32; GROUP_SIZE] {
        let Row(words) = self.draw_words();
        let mut values = [0.0; GROUP_SIZE];
        for index in 0..PAIR_COUNT {
            let [first, second] = compute_normal_pair(words[index], words[index + PAIR_COUNT]);
            values[index] = first;
            values[index + PAIR_COUNT] = second;
        }
        values
    }

    #[inline(always)]
    fn draw_values(&mut self, distribution: Distribution) -> [f32; GROUP_SIZE] {
        let mut values = [0.0; GROUP_SIZE];
        match distribution {
            Distribution::Normal => values = self.draw_normal_values(),
            Distribution::Uniform | Distribution::Positive => {
                for (value, word) in values.iter_mut().zip(self.draw_words().0) {
                    let signed = (word | 1) as i32 as f32 * I32_SCALE;
                    *value = if distribution == Distribution::Positive {
                        signed.abs()
                    } else {
                        signed
                    };
                }
            }
            Distribution::Sparse => {
                values = self.draw_normal_values();
                for (value, word) in values.iter_mut().zip(self.draw_words().0) {
                    *value = if word >> 31 == 1 { *value } else { 0.0 };
                }
            }
            Distribution::Wide => {
                values = self.draw_normal_values();
                for (value, normal) in values.iter_mut().zip(self.draw_normal_values()) {
                    // 127 is the fp32 exponent bias, and 0.5 makes the cast round to nearest.
                    let biased_exponent = (4.0 * normal + 127.5) as u32;
                    *value *= f32::from_bits(biased_exponent << 23);
                }
            }
        }
        values
    }

    /// Sets `operand` in every vector of `group` to `scale` times a value from `distribution`.
    pub fn draw_operand(
        &mut self,
        distribution: Distribution,
        scale: f32,
        operand: OperandField,
        group: &mut [Row],
    ) {
        let OperandField { field, format } = operand;
        run_vectorised(
            #[inline(always)]
            || {
                let is_fp32 = format == Format::FP32 && field.bits == 32;
                // The most common case needs no intermediate array, and so stays in registers.
                if is_fp32 && distribution == Distribution::Normal {
                    let Row(words) = self.draw_words();
                    let Row(encodings) = &mut group[field.get_word_index()];
                    for index in 0..PAIR_COUNT {
                        let [first, second] =
                            compute_normal_pair(words[index], words[index + PAIR_COUNT]);
                        encodings[index] = (scale * first).to_bits();
                        encodings[index + PAIR_COUNT] = (scale * second).to_bits();
                    }
                    return;
                }
                let values = self.draw_values(distribution);
                if is_fp32 {
                    let Row(encodings) = &mut group[field.get_word_index()];
                    for (encoding, value) in encodings.iter_mut().zip(&values) {
                        *encoding = (scale * value).to_bits();
                    }
                    return;
                }
                // Each value is widened to fp64, and its 29 new bits are random if `format` keeps
                // some of them. Otherwise setting the LSB is enough: it prevents the exact ties
                // that would cause double rounding.
                let extension_words = if format.frac_bits >= 23 {
                    self.draw_words()
                } else {
                    // Each word is later shifted right by 3, so 8 sets only the LSB.
                    Row([8; GROUP_SIZE])
                };
                let encoder = create_input_encoder(format);
                let mut encodings = [0; GROUP_SIZE];
                for index in 0..GROUP_SIZE {
                    let low_bits = if values[index] == 0.0 {
                        0
                    } else {
                        extension_words.0[index] >> 3
                    };
                    let bits = f64::from(scale * values[index]).to_bits() | u64::from(low_bits);
                    encodings[index] = encoder.encode_f64(f64::from_bits(bits), 0).bits;
                }
                field.write_column(group, &encodings);
            },
        );
    }
}

/// Returns the encoder that converts real values to operands: it rounds to nearest and saturates.
#[inline(always)]
pub(super) fn create_input_encoder(format: Format) -> Encoder {
    Encoder {
        overflow: Overflow::Saturate,
        ..Encoder::new(format, Round::Rne)
    }
}

/// Implements the `normal` generator: every operand is a rounded standard normal value.
pub(super) fn draw_normal_group(
    unit: &Unit,
    layout: &Layout,
    random: &mut RandomBits,
    group: &mut [Row],
) {
    let mut streams = XoshiroStreams::new(random);
    let b_lane_count = if unit.operands == Operands::Ac {
        0
    } else {
        layout.lane_count
    };
    let a_operands = (0..layout.lane_count).map(|lane| OperandField::from_a(unit, layout, lane));
    let b_operands = (0..b_lane_count).map(|lane| OperandField::from_b(unit, layout, lane));
    for operand in a_operands
        .chain(b_operands)
        .chain([OperandField::from_c(unit, layout)])
    {
        streams.draw_operand(Distribution::Normal, 1.0, operand, group);
    }
}

#[cfg(test)]
mod tests {
    use std::f64::consts::{PI, SQRT_2};

    use rand::SeedableRng;
    use rand_chacha::ChaCha8Rng;

    use super::*;

    fn create_streams() -> XoshiroStreams {
        XoshiroStreams::new(&mut RandomBits::new(ChaCha8Rng::seed_from_u64(1)))
    }

    #[test]
    fn box_muller_series_have_fp32_accuracy() {
        let mut streams = create_streams();
        for _ in 0..500 {
            let Row(radius_words) = streams.draw_words();
            let Row(angle_words) = streams.draw_words();
            for (radius_word, angle_word) in radius_words.into_iter().zip(angle_words) {
                let uniform = f64::from(((radius_word >> 1) as f32 + 0.5) * I32_SCALE);
                let radius = (-2.0 * uniform.ln()).sqrt();
                let angle = f64::from((angle_word | 1) as i32) * PI / 2f64.powi(33);
                let [sine_value, cosine_value] =
                    compute_normal_pair(radius_word | 1, angle_word & !1);
                assert!((f64::from(sine_value) / (radius * angle.sin()) - 1.0).abs() < 1e-6);
                assert!((f64::from(cosine_value) / (radius * angle.cos()) - 1.0).abs() < 1e-6);
            }
        }
    }

    #[test]
    fn normal_values_pass_chi_square_test_on_binade_sign_and_low_bits() {
        const VALUE_COUNT: usize = 1 << 20;
        let mut streams = create_streams();
        // The indices are the binade, the sign and the four low bits.
        let mut counts = [[[0.0_f64; 16]; 2]; 10];
        for value in (0..VALUE_COUNT / GROUP_SIZE).flat_map(|_| streams.draw_normal_values()) {
            let binade = ((value.to_bits() >> 23) as u8).clamp(119, 128) - 119;
            counts[binade as usize][usize::from(value < 0.0)][value.to_bits() as usize % 16] += 1.0;
        }
        let get_tail_probability = |binade: i32| match binade {
            0 => 1.0,
            10 => 0.0,
            _ => libm::erfc(2f64.powi(binade - 8) / SQRT_2),
        };
        let mut chi_square = 0.0;
        for (binade, binade_counts) in (0..).zip(counts) {
            let probability = get_tail_probability(binade) - get_tail_probability(binade + 1);
            let expected_count = probability * VALUE_COUNT as f64 / 32.0;
            for count in binade_counts.as_flattened() {
                chi_square += (count - expected_count).powi(2) / expected_count;
            }
        }
        // With 319 degrees of freedom, the mean is 319 and the standard deviation is 25.
        assert!(
            (220.0..420.0).contains(&chi_square),
            "chi-square is {chi_square}"
        );
    }
}
