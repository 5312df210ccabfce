//! Tests the derived tolerances, the policies for special values, and the statistical check.

use dotcheck_core::number::Format;
use dotcheck_core::stats::Verdict;

use super::*;
use crate::array::{Array, ElementType, EncodedArray, TypedArray};
use crate::gemm::{Matrices, Options, multiply};

fn create_vector(values: &[f64]) -> Array {
    Array::new([values.len()], values).unwrap()
}

#[test]
fn chain_tolerance_is_the_sum_of_operator_rules() {
    for (text, expected_fp32_ulp, expected_fp16_ulp) in [
        ("matmul", 20, 20),
        ("reduce_l2", 22, 22),
        ("softmax:5", 18, 18),
        ("sigmoid", 34, 10),
        ("relu", 0, 0),
        ("conv2d:9+add+leakyRelu", 20, 21),
        ("gruCell", 60 + 14 + 68 + 16, 60 + 14 + 20 + 16),
        ("lstm", 3 * (80 + 16 + 102 + 32), 3 * (80 + 16 + 30 + 32)),
    ] {
        let mut chain = Chain::parse(text, Some(10)).unwrap();
        chain.steps = 3;
        assert_eq!(
            chain.tolerance(Format::FP32).ulp,
            expected_fp32_ulp,
            "{text}"
        );
        assert_eq!(
            chain.tolerance(Format::FP16).ulp,
            expected_fp16_ulp,
            "{text}"
        );
    }
    assert_eq!(
        Chain::parse("sin", None)
            .unwrap()
            .tolerance(Format::FP16)
            .absolute,
        1.0 / 512.0
    );
    assert!(Chain::parse("matmul", None).is_err());
}

#[test]
fn special_values_follow_the_policy() {
    const MIN_SUBNORMAL: f64 = 1.0 / (1 << 24) as f64;
    const MAX_FINITE: f64 = 65504.0;
    let default = Policy::default();
    let zero_signs = Policy {
        signs: SignPolicy::Zeros,
        ..default
    };
    let same_signs = Policy {
        signs: SignPolicy::Same,
        ..default
    };
    let ignore_nans = Policy {
        nans: NanPolicy::Ignore,
        ..default
    };
    let forbid_nans = Policy {
        nans: NanPolicy::Forbid,
        ..default
    };
    let flush = Policy {
        flush: true,
        ..default
    };
    let saturate = Policy {
        saturate: true,
        ..default
    };
    for (expected, actual, policy, expected_verdict) in [
        (0.0, -0.0, default, Verdict::Pass),
        (0.0, -0.0, zero_signs, Verdict::Pass),
        (0.0, -0.0, same_signs, Verdict::Fail),
        (MIN_SUBNORMAL, -MIN_SUBNORMAL, default, Verdict::Pass),
        (MIN_SUBNORMAL, -2.0 * MIN_SUBNORMAL, default, Verdict::Fail),
        (MIN_SUBNORMAL, -MIN_SUBNORMAL, zero_signs, Verdict::Fail),
        (f64::NAN, -f64::NAN, default, Verdict::Pass),
        (f64::NAN, f64::INFINITY, default, Verdict::Fail),
        (1.0, f64::NAN, ignore_nans, Verdict::Fail),
        (f64::NAN, 1.0, ignore_nans, Verdict::Inconclusive),
        (f64::NAN, f64::NAN, forbid_nans, Verdict::Fail),
        (1e6, f64::INFINITY, default, Verdict::Pass),
        (f64::INFINITY, MAX_FINITE, default, Verdict::Fail),
        (MAX_FINITE, f64::INFINITY, saturate, Verdict::Fail),
        (1e6, MAX_FINITE, saturate, Verdict::Pass),
        (f64::NEG_INFINITY, MAX_FINITE, saturate, Verdict::Fail),
        (1023.0 * MIN_SUBNORMAL, 0.0, default, Verdict::Fail),
        (1023.0 * MIN_SUBNORMAL, 0.0, flush, Verdict::Pass),
        (1024.0 * MIN_SUBNORMAL, 0.0, flush, Verdict::Fail),
    ] {
        let expected_array = create_vector(&[expected]);
        let actual_array = create_vector(&[actual]);
        let tolerance = Tolerance::from_ulp(2);
        let comparison = compare(
            &expected_array,
            &actual_array,
            Format::FP16,
            tolerance,
            &policy,
        );
        assert_eq!(
            comparison.unwrap().verdict,
            expected_verdict,
            "{expected} {actual} {policy:?}"
        );
    }
}

#[test]
fn tolerance_components_are_added_and_worst_elements_are_sorted() {
    let expected = create_vector(&[1024.0; 40]);
    let actual = create_vector(&Vec::from_iter(
        (0..40).map(|index| f64::from(1024 + index * 7 % 40)),
    ));
    // The limit is 1 + 4 + 32 = 37.
    let tolerance = Tolerance {
        ulp: 1,
        absolute: 4.0,
        relative: 1.0 / 32.0,
    };
    let policy = Policy {
        worst: 3,
        ..Policy::default()
    };
    let comparison = compare(&expected, &actual, Format::FP16, tolerance, &policy).unwrap();
    let worst = comparison.worst_elements.iter();
    assert_eq!(
        Vec::from_iter(worst.clone().map(|element| element.index[0])),
        [17, 34, 11]
    );
    assert_eq!(
        Vec::from_iter(worst.clone().map(|element| element.ulp.unwrap())),
        [39, 38, 37]
    );
    assert_eq!(
        Vec::from_iter(worst.map(|element| element.is_within_tolerance)),
        [false, false, true]
    );
}

/// The inputs A and B of a product, and its expected values.
struct ProductCase {
    inputs: Vec<Array>,
    expected: Array,
}

impl ProductCase {
    fn generate_curated(curation: Curation, format: Format, term_count: u64) -> Self {
        let chain = Chain::parse("matmul", Some(term_count)).unwrap();
        let options = CurationOptions {
            curation,
            format,
            row_count: 8,
            column_count: 8,
            seed: 1,
        };
        let case = generate_curated_case(&chain, &options).unwrap();
        let inputs = case.inputs.iter().map(EncodedArray::decoded).collect();
        Self {
            inputs,
            expected: case.expected.decoded(),
        }
    }

    /// Computes the product on `unit`, and checks it against WebNN's ULP limit and statistically.
    fn check_unit(&self, unit: &str) -> ComparisonReport {
        let matrices = Matrices::new(self.inputs[0].clone(), self.inputs[1].clone(), None).unwrap();
        let d = multiply(&unit.parse().unwrap(), &matrices, &Options::default()).unwrap();
        let request = Request {
            chain: Some(Chain::parse("matmul", Some(matrices.get_dimensions().k as u64)).unwrap()),
            limit: Limit::Webnn,
            inputs: self.inputs.clone(),
            acc_format: Some(d.format),
            ..Request::default()
        };
        let expected = TypedArray::new(self.expected.clone(), ElementType::Float(d.format));
        let actual = TypedArray::new(d.decoded(), ElementType::Float(d.format));
        judge_arrays(&expected, &actual, request).unwrap()
    }
}

#[test]
fn statistical_check_detects_truncation_within_the_ulp_limit() {
    let case = ProductCase::generate_curated(Curation::SameSign, Format::FP32, 200);
    for (unit, expected_verdict) in [
        ("ieee", Verdict::Pass),
        ("ieee:structure=tree,block=8", Verdict::Pass),
        ("ieee:out_round=rtz", Verdict::Fail),
        ("ieee:out_frac_bits=21", Verdict::Fail),
    ] {
        let report = case.check_unit(unit);
        let statistical = report.statistical.unwrap();
        assert_eq!(report.comparison.verdict, Verdict::Pass, "{unit}");
        assert_eq!(statistical.verdict, expected_verdict, "{unit}");
        assert_eq!(statistical.cancelling_count, 0, "{unit}");
        assert_eq!(statistical.inconsistent_expected_count, 0, "{unit}");
    }
}

#[test]
fn statistical_check_accepts_cancellation_that_exceeds_the_ulp_limit() {
    let case = ProductCase {
        inputs: vec![create_vector(&[1e8, 1.0, -1e8]), create_vector(&[1.0; 3])],
        expected: create_vector(&[1.0]),
    };
    let report = case.check_unit("ieee");
    assert_eq!(report.comparison.verdict, Verdict::Fail);
    assert_eq!(report.comparison.max_ulp, 0x3f80_0000);
    let statistical = report.statistical.unwrap();
    assert_eq!(statistical.verdict, Verdict::Pass);
    assert_eq!(statistical.cancelling_count, 1);
}

#[test]
fn curated_integers_and_powers_of_two_sum_exactly() {
    for (curation, term_count) in [
        (Curation::Integers, 30),
        (Curation::PowersOfTwo, 30),
        (Curation::Integers, 3000),
    ] {
        let case = ProductCase::generate_curated(curation, Format::FP16, term_count);
        let comparison = case
            .check_unit("ieee:in_format=fp16,acc_format=fp16,out_round=rup")
            .comparison;
        assert_eq!(comparison.max_ulp, 0);
        assert_eq!(comparison.failures, 0);
        assert!(case.expected.values().iter().all(|&sum| sum > 30.0));
    }
}
