//! Tests rounding and decoding against `rustc_apfloat`, the `half` crate and published tables.

use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;
use rustc_apfloat::ieee::{BFloat, Double, Float8E4M3FN, Float8E5M2, Half, Quad, Single};
use rustc_apfloat::{Float, FloatConvert};

use super::apfloat_flags::{IEEE_MODES, get_expected_flags};
use super::*;

fn parse_format(name: &str) -> Format {
    name.parse().unwrap()
}

/// Returns the value that `magnitude` encodes, the next larger value of `format` and their
/// midpoint, each with both its `f64` neighbours and in both signs.
fn iter_boundary_values(format: Format, magnitude: u64) -> impl Iterator<Item = f64> {
    let value = format.to_f64(format.pack_fields(false, magnitude));
    let last_bit = format
        .unpack_fields(format.pack_fields(false, magnitude))
        .exponent
        - format.frac_bits as i32;
    [
        value,
        value + 2f64.powi(last_bit - 1),
        value + 2f64.powi(last_bit),
    ]
    .into_iter()
    .flat_map(|value| [value.next_down(), value, value.next_up()])
    .flat_map(|value| [value, -value])
}

fn to_quad(value: f64) -> Quad {
    Double::from_bits(value.to_bits().into())
        .convert(&mut false)
        .value
}

fn assert_rounding_matches_apfloat<T: Float>(format: Format, magnitudes: impl Iterator<Item = u64>)
where
    Double: FloatConvert<T>,
    Quad: FloatConvert<T>,
{
    for value in magnitudes.flat_map(|magnitude| iter_boundary_values(format, magnitude)) {
        for (mode, apfloat_mode) in IEEE_MODES {
            let convert_value = |value: f64, mode| {
                Double::from_bits(value.to_bits().into()).convert_r(mode, &mut false)
            };
            // apfloat ignores the sign of an e4m3 overflow in directed modes, so a negative
            // overflow is converted as a positive one, in the opposite direction, and negated.
            let expected = if format == Format::E4M3 && value < -448.0 {
                convert_value(-value, -apfloat_mode).map(|magnitude: T| -magnitude)
            } else {
                convert_value(value, apfloat_mode)
            };
            let actual = Encoder::new(format, mode).encode_f64(value, 0);
            let case = format!("{value:e} to {format} by {mode}");
            assert_eq!(
                u128::from(actual.bits),
                T::to_bits(expected.value),
                "{case}"
            );
            assert_eq!(
                actual.flags,
                get_expected_flags(expected, to_quad(value), apfloat_mode),
                "{case}"
            );
        }
    }
}

#[test]
fn small_format_boundaries_match_apfloat() {
    assert_rounding_matches_apfloat::<Float8E5M2>(
        Format::E5M2,
        0..=Format::E5M2.get_max_magnitude(),
    );
    assert_rounding_matches_apfloat::<Float8E4M3FN>(
        Format::E4M3,
        0..=Format::E4M3.get_max_magnitude(),
    );
    assert_rounding_matches_apfloat::<Half>(Format::FP16, 0..=Format::FP16.get_max_magnitude());
    assert_rounding_matches_apfloat::<BFloat>(Format::BF16, 0..=Format::BF16.get_max_magnitude());
}

#[test]
fn sampled_fp32_boundaries_match_apfloat() {
    let mut rng = ChaCha8Rng::seed_from_u64(1);
    let max_magnitude = Format::FP32.get_max_magnitude();
    let sampled = std::iter::repeat_with(|| rng.random_range(0..max_magnitude)).take(5000);
    assert_rounding_matches_apfloat::<Single>(
        Format::FP32,
        sampled.chain([0, 1, 0x7f_ffff, 0x80_0000, max_magnitude]),
    );
}

#[test]
fn decoding_matches_half_crate() {
    for bits in 0..=u16::MAX {
        for (format, expected) in [
            (Format::FP16, half::f16::from_bits(bits).to_f64()),
            (Format::BF16, half::bf16::from_bits(bits).to_f64()),
        ] {
            let actual = format.to_f64(bits.into());
            let are_both_nan = actual.is_nan() && expected.is_nan();
            assert!(
                actual.to_bits() == expected.to_bits() || are_both_nan,
                "{format}: {bits:#x}"
            );
        }
    }
}

#[test]
fn ranges_and_specials_match_published_tables() {
    // The columns are the name, the largest value, the exponent of the smallest positive value, the
    // number of infinities and the number of NaNs.
    let table = [
        ("e5m2", 57344.0, -16, 2, 6),
        ("e4m3", 448.0, -9, 0, 2),
        ("e4m3ieee", 240.0, -9, 2, 14),
        ("e5m2fnuz", 57344.0, -17, 0, 1),
        ("e4m3fnuz", 240.0, -10, 0, 1),
        ("e4m3b11fnuz", 30.0, -13, 0, 1),
        ("e3m2", 28.0, -4, 0, 0),
        ("e2m3", 7.5, -3, 0, 0),
        ("e2m1", 6.0, -1, 0, 0),
        ("binary8p1", 2f64.powi(62), -63, 2, 1),
        ("binary8p3", 49152.0, -17, 2, 1),
        ("binary8p4", 224.0, -10, 2, 1),
        ("binary8p7", 1.96875, -6, 2, 1),
    ];
    for (name, max_value, min_exponent, infinity_count, nan_count) in table {
        let format = parse_format(name);
        assert_eq!(format.to_string(), name);
        let values: Vec<f64> = (0..1 << format.get_width())
            .map(|bits| format.to_f64(bits))
            .collect();
        assert_eq!(
            format.to_f64(format.get_max_magnitude()),
            max_value,
            "{name}"
        );
        assert_eq!(values[1], 2f64.powi(min_exponent), "{name}");
        assert_eq!(
            values.iter().filter(|value| value.is_infinite()).count(),
            infinity_count,
            "{name}"
        );
        assert_eq!(
            values.iter().filter(|value| value.is_nan()).count(),
            nan_count,
            "{name}"
        );
    }
}

/// apfloat does not have the formats of this test, so the expected value comes from a table of all
/// values.
#[test]
fn formats_without_apfloat_round_to_expected_neighbour() {
    let p3109_names = (1..=7).map(|precision| format!("binary8p{precision}"));
    let other_names = ["e5m2fnuz", "e4m3fnuz", "e3m2", "e2m3", "e2m1"].map(String::from);
    for name in p3109_names.chain(other_names) {
        let format = parse_format(&name);
        let table: Vec<f64> = (0..=format.get_max_magnitude())
            .map(|bits| format.to_f64(bits))
            .collect();
        for value in (0..format.get_max_magnitude())
            .flat_map(|magnitude| iter_boundary_values(format, magnitude))
        {
            let lower_index = table.partition_point(|&entry| entry <= value.abs()) - 1;
            let Some(upper_value) = table.get(lower_index + 1) else {
                continue;
            };
            let is_inexact = value.abs() > table[lower_index];
            let midpoint = (table[lower_index] + upper_value) / 2.0;
            for (mode, rounds_up) in [
                (Round::Rtz, false),
                (Round::Rup, is_inexact && value > 0.0),
                (Round::Rdn, is_inexact && value < 0.0),
                (Round::Rto, is_inexact && lower_index % 2 == 0),
                (Round::Rna, value.abs() >= midpoint),
                (
                    Round::Rne,
                    value.abs() > midpoint || (value.abs() == midpoint && lower_index % 2 == 1),
                ),
            ] {
                let actual = format.to_f64(Encoder::new(format, mode).encode_f64(value, 0).bits);
                assert_eq!(
                    actual,
                    table[lower_index + usize::from(rounds_up)].copysign(value),
                    "{value:e} to {name} by {mode}"
                );
            }
        }
    }
}

#[test]
fn overflow_and_underflow_follow_encoder_settings() {
    for (name, overflow, value, expected) in [
        ("e4m3", Overflow::Ieee, 464.0, 0x7e),
        ("e4m3", Overflow::Ieee, 465.0, 0x7f),
        ("e4m3", Overflow::Saturate, 465.0, 0x7e),
        ("e5m2", Overflow::Saturate, f64::NEG_INFINITY, 0xfb),
        ("e4m3fnuz", Overflow::Ieee, -1e9, 0x80),
        ("e4m3fnuz", Overflow::Ieee, -1e-9, 0),
        ("e2m1", Overflow::Ieee, -100.0, 0xf),
        ("binary8p4", Overflow::Ieee, -1e9, 0xff),
        ("tf32", Overflow::Ieee, 1.0 + 2f64.powi(-10), 0x3f80_2000),
    ] {
        let encoder = Encoder {
            overflow,
            ..Encoder::new(parse_format(name), Round::Rne)
        };
        let actual = encoder.encode_f64(value, 0).bits;
        assert_eq!(actual, expected, "{value} to {name}, overflow={overflow}");
    }
    let flushing_encoder = Encoder {
        flush_subnormals: true,
        ..Encoder::new(Format::FP16, Round::Rne)
    };
    let flushed = flushing_encoder.encode_f64(-3e-5, 0);
    assert_eq!(
        flushed,
        Rounded {
            bits: 0x8000,
            flags: Flags::UNDERFLOW | Flags::INEXACT
        }
    );
}

#[test]
fn tininess_after_rounding_uses_unbounded_exponent() {
    let raises_underflow = |tininess, offset_exponent: i32| {
        let value = 2f64.powi(-14) - 2f64.powi(offset_exponent);
        let rounded = Encoder {
            tininess,
            ..Encoder::new(Format::FP16, Round::Rne)
        }
        .encode_f64(value, 0);
        assert_eq!(rounded.bits, 0x0400);
        rounded.flags.contains(Flags::UNDERFLOW)
    };
    assert!(raises_underflow(Tininess::After, -25));
    assert!(!raises_underflow(Tininess::After, -26));
    assert!(raises_underflow(Tininess::Before, -26));
}

#[test]
fn stochastic_modes_have_expected_bias() {
    // There are two random bits and five dropped bits. The bias is in 64ths of the last kept bit.
    for (mode, bias) in [
        (Round::SrA, -7),
        (Round::SrB, 1),
        (Round::SrC, 0),
        (Round::SrEqual, 0),
    ] {
        let rounder = Rounder {
            mode,
            random_bits: 2,
        };
        let cases = (0..32u32).flat_map(|fraction| (0..4).map(move |random| (fraction, random)));
        let compute_error = |(fraction, random)| {
            32 * rounder.shift_and_round(fraction, 5, false, random) as i32 - fraction as i32
        };
        assert_eq!(cases.map(compute_error).sum::<i32>(), bias * 64, "{mode}");
    }
}

#[test]
fn exact_sum_matches_binary128_fma() {
    let mut rng = ChaCha8Rng::seed_from_u64(2);
    let mut sum = ExactSum::default();
    for _ in 0..20_000 {
        let [a, b]: [f64; 2] =
            [(); 2].map(|()| rng.random_range(-1.0..1.0) * 2f64.powi(rng.random_range(-540..500)));
        let c = -a * b * [1.0, 0.5, 1e-30, 1e5][rng.random_range(0..4)];
        sum.clear();
        sum.add_product(Format::FP64, a.to_bits(), Format::FP64, b.to_bits());
        sum.subtract(Format::FP64, (-c).to_bits());
        // Truncating to binary128 and then to binary64 equals truncating once.
        let toward_zero = rustc_apfloat::Round::TowardZero;
        let expected: Double = to_quad(a)
            .mul_add_r(to_quad(b), to_quad(c), toward_zero)
            .value
            .convert_r(toward_zero, &mut false)
            .value;
        let actual = sum
            .round_to_format(&Encoder::new(Format::FP64, Round::Rtz), 0)
            .bits;
        assert_eq!(
            u128::from(actual),
            expected.to_bits(),
            "{a:e} * {b:e} + {c:e}"
        );
    }
}
