//! Tests the golden model against `rustc_apfloat`, native floats and worked examples.

use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;
use rustc_apfloat::ieee::{BFloat, Double, Half, Quad, Single};
use rustc_apfloat::{Float, FloatConvert, Status};

use super::{ExactError, Golden};
use crate::batch::{Batch, Layout, Results, Top, Vector};
use crate::number::apfloat_flags::{IEEE_MODES, get_expected_flags};
use crate::number::{Flags, Format, Rounded};
use crate::test_batches::TestBatch;
use crate::unit::Unit;

fn compute_dot(spec: &str, a: &[u64], b: &[u64], c: u64) -> Rounded {
    Golden::new(&spec.parse().unwrap()).dot(a, b, c)
}

/// Returns a random encoding whose exponent field is near its minimum, a quarter of its range, the
/// bias or its maximum. The fraction is 0, 1, all ones, random, or ones followed by zeros.
fn generate_corner_value(rng: &mut ChaCha8Rng, format: Format) -> u64 {
    let max_field = (1 << format.exp_bits) - 1;
    let centres = [0, max_field / 4, max_field / 2, max_field / 2, max_field];
    let centre = centres[rng.random_range(0..5)];
    let exponent_field = (centre + rng.random_range(-2..=2i64)).clamp(0, max_field) as u64;
    let fractions = [
        0,
        1,
        u64::MAX,
        rng.random(),
        u64::MAX << rng.random_range(0..52),
    ];
    let fraction = fractions[rng.random_range(0..5)] & ((1 << format.frac_bits) - 1);
    format.pack_fields(rng.random(), exponent_field << format.frac_bits | fraction)
}

/// Returns `a * b + c` rounded to odd, so that rounding it again to a narrower format gives the
/// correctly rounded result.
fn compute_quad_fma<T: Float + FloatConvert<Quad>>(operands: [T; 3]) -> Quad {
    let [a, b, c]: [Quad; 3] = operands.map(|operand| operand.convert(&mut false).value);
    let truncated = a.mul_add_r(b, c, rustc_apfloat::Round::TowardZero);
    let sticky_bit = u128::from(truncated.status.contains(Status::INEXACT));
    Quad::from_bits(truncated.value.to_bits() | sticky_bit)
}

fn assert_matches_apfloat_fma<T: Float + FloatConvert<Quad>>(format: Format)
where
    Quad: FloatConvert<T>,
{
    let mut rng = ChaCha8Rng::seed_from_u64(3);
    for (mode, apfloat_mode) in IEEE_MODES {
        let spec = format!("ieee:in_format={format},acc_format={format},out_round={mode}");
        let unit = spec.parse().unwrap();
        let mut batch = Batch::new(Layout::from_unit(&unit));
        for _ in 0..20_000 {
            let [a, b, c] = [(); 3].map(|()| generate_corner_value(&mut rng, format));
            batch.push(&Vector {
                a: vec![a],
                b: vec![b],
                c,
                ..Vector::default()
            });
        }
        let mut results = Results::default();
        Golden::new(&unit).evaluate(&batch, true, &mut results);
        for index in 0..batch.len() {
            let vector = batch.get_vector(index);
            let actual = results.get(index);
            let [a, b, c] =
                [vector.a[0], vector.b[0], vector.c].map(|bits| T::from_bits(bits.into()));
            let expected = a.mul_add_r(b, c, apfloat_mode);
            let expected_bits = if expected.value.is_nan() {
                format.encode_quiet_nan().into()
            } else {
                expected.value.to_bits()
            };
            assert_eq!(
                u128::from(actual.bits),
                expected_bits,
                "{spec}: {vector:x?}"
            );
            let unrounded = compute_quad_fma([a, b, c]);
            let expected_flags = get_expected_flags(expected, unrounded, apfloat_mode);
            assert_eq!(actual.flags, expected_flags, "{spec}: {vector:x?}");
        }
    }
}

#[test]
fn single_product_block_matches_apfloat_fma() {
    assert_matches_apfloat_fma::<Half>(Format::FP16);
    assert_matches_apfloat_fma::<BFloat>(Format::BF16);
    assert_matches_apfloat_fma::<Single>(Format::FP32);
    assert_matches_apfloat_fma::<Double>(Format::FP64);
}

#[test]
fn subnormal_fma_result_is_rounded_once() {
    let result = compute_dot("ieee", &[0x9700_0800], &[0x1cff_f001], 0x0001_0002);
    assert_eq!(result.bits, 0x0001_0001);
}

#[test]
fn exception_flags_follow_ieee_754() {
    const NONE: Flags = Flags::empty();
    const UNDERFLOW: Flags = Flags::INEXACT.union(Flags::UNDERFLOW);
    const OVERFLOW: Flags = Flags::INEXACT.union(Flags::OVERFLOW);
    // The columns are the unit, the fp32 encodings of a, b and c, and the expected flags.
    #[rustfmt::skip]
    let cases = [
        ("ieee", 0x3f80_0000, 0x3f80_0000, 0x3f80_0000, NONE),
        ("ieee", 0x0080_0000, 0x3f7f_ffff, 0, UNDERFLOW),
        ("ieee", 0x0080_0001, 0x3f7f_fffe, 0, Flags::INEXACT),
        ("ieee:tininess=before", 0x0080_0001, 0x3f7f_fffe, 0, UNDERFLOW),
        ("ieee:out_round=rtz", 0x7f00_0000, 0x4000_0000, 0, OVERFLOW),
        ("ieee", 0x7f80_0000, 0x3f80_0000, 0xff80_0000, Flags::INVALID),
        ("ieee", 0x7f80_0001, 0x3f80_0000, 0, Flags::INVALID),
        ("ieee", 0x7f80_0000, 0x7fc0_0000, 0xff80_0000, NONE),
        ("ieee", 0x7f80_0000, 0, 0x7fc0_0000, Flags::INVALID),
        ("ieee:invalid_beside_nan=no", 0x7f80_0000, 0, 0x7fc0_0000, NONE),
    ];
    for (spec, a, b, c, expected) in cases {
        let actual = compute_dot(spec, &[a], &[b], c).flags;
        assert_eq!(actual, expected, "{spec}: {a:#x} * {b:#x} + {c:#x}");
    }
}

/// Asserts that a tree with `order` equals `sum_natively`, which adds four products and `c`.
fn assert_tree_matches_f32(order: &str, sum_natively: fn([f32; 4], f32) -> f32) {
    let unit: Unit = format!("ieee:block=4,structure=tree,order={order},nan=any")
        .parse()
        .unwrap();
    let mut golden = Golden::new(&unit);
    let mut rng = ChaCha8Rng::seed_from_u64(4);
    let to_f32 = |bits: u64| f32::from_bits(bits as u32);
    for _ in 0..1000 {
        // Clearing the top exponent bit keeps the products finite.
        let mut generate_factor = |()| generate_corner_value(&mut rng, Format::FP32) & !(1 << 30);
        let a = [(); 4].map(&mut generate_factor);
        let b = [(); 4].map(&mut generate_factor);
        let c = generate_corner_value(&mut rng, Format::FP32);
        let products = std::array::from_fn(|lane| to_f32(a[lane]) * to_f32(b[lane]));
        let expected = sum_natively(products, to_f32(c)).to_bits().into();
        let actual = golden.dot(&a, &b, c).bits;
        assert!(
            unit.is_same_result(actual, expected),
            "{order}: {a:x?} {b:x?} {c:x}"
        );
    }
}

#[test]
fn tree_orders_match_native_f32() {
    assert_tree_matches_f32("balanced", |[p0, p1, p2, p3], c| {
        ((p0 + p1) + (p2 + p3)) + c
    });
    assert_tree_matches_f32("strided", |[p0, p1, p2, p3], c| ((p0 + p2) + (p1 + p3)) + c);
    assert_tree_matches_f32("sequential", |[p0, p1, p2, p3], c| c + p0 + p1 + p2 + p3);
    assert_tree_matches_f32("3+(c+1)+(0+2)", |[p0, p1, p2, p3], c| {
        p3 + (c + p1) + (p0 + p2)
    });
}

/// A vector whose result on a V100 changes when the unit keys in `keys` are set.
struct KeyExample {
    keys: &'static str,
    a: &'static [u64],
    b: &'static [u64],
    c: u64,
    d_with_keys: u64,
    d_without_keys: u64,
}

const KEY_EXAMPLES: [KeyExample; 7] = [
    // The normalised product 1.5 * 1.5 has exponent 1, so 2^-23 falls outside the window.
    KeyExample {
        keys: "normalize_products=carry",
        a: &[0x3e00, 2, 2],
        b: &[0x3e00, 0x3c00, 0x3c00],
        c: 0,
        d_with_keys: 0x4010_0000,
        d_without_keys: 0x4010_0001,
    },
    // Without normalisation, the subnormal factor makes the alignment exponent too high by 10.
    KeyExample {
        keys: "normalize_products=yes",
        a: &[1],
        b: &[0x7800],
        c: 0x3180_0000,
        d_with_keys: 0x3b00_0010,
        d_without_keys: 0x3b00_0000,
    },
    KeyExample {
        keys: "sticky=yes,out_round=rup",
        a: &[0x3c00, 1],
        b: &[0x3c00, 1],
        c: 0,
        d_with_keys: 0x3f80_0001,
        d_without_keys: 0x3f80_0000,
    },
    KeyExample {
        keys: "align_round=rto",
        a: &[0x3c00, 1],
        b: &[0x3c00, 1],
        c: 0,
        d_with_keys: 0x3f80_0001,
        d_without_keys: 0x3f80_0000,
    },
    KeyExample {
        keys: "flush_inputs=yes",
        a: &[1],
        b: &[0x3c00],
        c: 0,
        d_with_keys: 0,
        d_without_keys: 0x3380_0000,
    },
    KeyExample {
        keys: "flush_outputs=yes",
        a: &[],
        b: &[],
        c: 0x0040_0000,
        d_with_keys: 0,
        d_without_keys: 0x0040_0000,
    },
    KeyExample {
        keys: "ieee_zero=yes",
        a: &[0x8000; 4],
        b: &[0; 4],
        c: 0x8000_0000,
        d_with_keys: 0x8000_0000,
        d_without_keys: 0,
    },
];

#[test]
fn datapath_keys_change_their_example_results() {
    for KeyExample {
        keys,
        a,
        b,
        c,
        d_with_keys,
        d_without_keys,
    } in KEY_EXAMPLES
    {
        let spec = format!("v100-fp16-fp32:{keys}");
        assert_eq!(compute_dot(&spec, a, b, c).bits, d_with_keys, "with {keys}");
        assert_eq!(
            compute_dot("v100-fp16-fp32", a, b, c).bits,
            d_without_keys,
            "without {keys}"
        );
    }
}

#[test]
fn interval_fast_path_matches_exact_evaluator() {
    for keys in [
        "out_round=rdn,lanes=3",
        "in_format=bf16,block=2,lanes=6,out_round=rup,flush_inputs=yes,flush_outputs=yes",
        "in_format=fp16,block=4,lanes=8,out_round=rto,overflow=saturate",
        "in_format=bf16,acc_format=fp16,block=3,lanes=7,ieee_zero=no,signed_zero=no",
        "in_format=e4m3,scale_format=ue8m0,scale_block=2,block=4,out_frac_bits=13",
    ] {
        let spec = format!("ieee:{keys}");
        let TestBatch { unit, batch } = TestBatch::from_spec(&spec, Top::Accumulator, 4096);
        // Requesting flags bypasses every fast path.
        let [actual, expected] = [false, true].map(|with_flags| {
            let mut results = Results::default();
            Golden::new(&unit).evaluate(&batch, with_flags, &mut results);
            results.d
        });
        assert!(actual == expected, "{keys}");
    }
}

#[test]
fn batch_errors_match_single_vector_errors() {
    for (spec, top) in [
        ("h100-fp16-fp32", Top::Dot),
        ("a100-tf32-fp32", Top::Dot),
        ("ada-e4m3-fp16", Top::Accumulator),
        ("fixed-float", Top::Dot),
        ("ieee:in_format=e4m3,b_format=e5m2,block=4", Top::Dot),
        ("ieee:block=3,acc_format=fp64", Top::Dot),
        ("ieee:in_format=fp64,acc_format=fp64", Top::Dot),
    ] {
        let TestBatch { unit, batch } = TestBatch::from_spec(spec, top, 1500);
        let mut results = Results::default();
        Golden::new(&unit).evaluate(&batch, false, &mut results);
        let mut exact_error = ExactError::default();
        let mut errors = Vec::new();
        exact_error.compute_errors(&unit, &batch, &results.d, &mut errors);
        assert_eq!(errors.len(), 1500);
        for (index, actual) in errors.into_iter().enumerate() {
            let expected = exact_error.compute_error(&unit, &batch, index, results.d[index]);
            let are_both_nan = actual.is_nan() && expected.is_nan();
            assert!(actual == expected || are_both_nan, "{spec}: vector {index}");
        }
    }
}
