//! Tests that the error limits which `compare` derives from an operator or its inputs pass correct
//! results and do not pass grossly wrong ones.

use dotcheck::number::Format;
use dotcheck::stats::Verdict;
use dotcheck::workload::array::Array;
use dotcheck::workload::tolerance::{Chain, Request};

use super::helpers::{Operands, create_random_matrix, get_verdict, modify_array, scale_array};

#[test]
fn input_bound_passes_correct_products_and_fails_wrong_ones() {
    for (seed, term_count) in (0..).zip([1, 3, 64, 3000]) {
        for min_value in [-1.0, 0.0] {
            let operands = Operands {
                a: create_random_matrix([4, term_count], min_value, Format::FP16, seed),
                b: create_random_matrix([term_count, 4], min_value, Format::FP16, seed + 100),
            };
            let expected = operands.multiply_in_fp64();
            let correct_results = ["ieee", "ieee:out_round=rdn", "v100-fp16-fp32"]
                .map(|unit| operands.multiply_on_unit(unit, None));
            let wrong_results = [
                scale_array(&expected, 0.0),
                scale_array(&expected, 1.1),
                modify_array(&expected, |values| values[5] += 0.5 + 0.2 * values[5].abs()),
            ];
            for format in [Format::FP32, Format::FP16, Format::BF16] {
                let check_result =
                    |actual| get_verdict(&expected, actual, format, operands.create_request());
                let case = format!("{term_count} terms from {min_value} in {format}");
                assert_eq!(
                    correct_results.each_ref().map(check_result),
                    [Verdict::Pass; 3],
                    "{case}"
                );
                assert_eq!(
                    wrong_results.each_ref().map(check_result),
                    [Verdict::Fail; 3],
                    "{case}"
                );
            }
        }
    }
}

#[test]
fn acc_format_passes_a_narrow_accumulator_but_no_wrong_result() {
    let operands = Operands {
        a: create_random_matrix([4, 2048], -1.0, Format::FP16, 1),
        b: create_random_matrix([2048, 4], -1.0, Format::FP16, 2),
    };
    let expected = operands.multiply_in_fp64();
    let check_result = |actual: &Array, acc_format| {
        let request = Request {
            acc_format,
            ..operands.create_request()
        };
        get_verdict(&expected, actual, Format::FP16, request)
    };
    let actual = operands.multiply_on_unit("ieee:in_format=fp16,acc_format=fp16", None);
    assert_eq!(check_result(&actual, None), Verdict::Fail);
    assert_eq!(check_result(&actual, Some(Format::FP16)), Verdict::Pass);
    for factor in [0.0, 1.2, 2.0] {
        let wrong_result = scale_array(&expected, factor);
        assert_eq!(
            check_result(&wrong_result, Some(Format::FP16)),
            Verdict::Inconclusive
        );
    }
}

/// Asserts that exact results in `format` meet the limit of `operator`, and scaled ones do not.
fn assert_only_unscaled_results_pass(operator: &str, format: Format) {
    for (term_count, magnitude) in [
        (4, 1.0),
        (60, 1.0),
        (8192, 1.0),
        (1 << 40, 1.0),
        (4, 2e-4),
        (60, 2e-4),
    ] {
        let expected = scale_array(
            &create_random_matrix([1, 8], 0.1, Format::FP64, 1),
            magnitude,
        );
        let check_scaled_result = |factor| {
            let chain = Chain::parse(operator, Some(term_count)).ok();
            let request = Request {
                chain,
                ..Request::default()
            };
            get_verdict(&expected, &scale_array(&expected, factor), format, request)
        };
        let case = format!("{operator}:{term_count} in {format} near {magnitude}");
        assert_eq!(check_scaled_result(1.0), Verdict::Pass, "{case}");
        for factor in [0.0, 0.5, 2.0, -1.0, 1000.0] {
            assert_ne!(
                check_scaled_result(factor),
                Verdict::Pass,
                "{case}, times {factor}"
            );
        }
    }
}

#[test]
fn operator_rules_do_not_pass_scaled_results() {
    let operators = [
        "add",
        "matmul",
        "softmax",
        "instanceNormalization",
        "gelu",
        "sin",
        "log",
        "lstm",
        "conv2d+add+erf",
    ];
    for operator in operators {
        for format in [
            Format::FP64,
            Format::FP32,
            Format::FP16,
            Format::BF16,
            Format::E5M2,
        ] {
            assert_only_unscaled_results_pass(operator, format);
        }
    }
}
