//! Tests the error limits that `compare` derives from an operator or its inputs, where they are
//! wide for only some elements, such as those near zero.

use std::f64::consts::PI;

use dotcheck::number::Format;
use dotcheck::stats::Verdict;
use dotcheck::workload::array::Array;

use super::helpers::{
    Operands, create_constant_matrix, create_random_matrix, get_verdict, modify_array,
};
use crate::common::TestDirectory;

fn check_product(operands: &Operands, actual: &Array, format: Format) -> Verdict {
    get_verdict(
        &operands.multiply_in_fp64(),
        actual,
        format,
        operands.create_request(),
    )
}

/// Creates the operands of a 4 by 4 product. In its first `row_count` rows, each sum has the terms
/// `large_term` and `-large_term`, which cancel.
fn create_cancelling_operands(large_term: f64, row_count: usize) -> Operands {
    const TERM_COUNT: usize = 512;
    let a = create_random_matrix([4, TERM_COUNT], -1.0, Format::FP32, 1);
    let b = create_random_matrix([TERM_COUNT, 4], -1.0, Format::FP32, 2);
    Operands {
        a: modify_array(&a, |values| {
            for row in values.chunks_mut(TERM_COUNT).take(row_count) {
                row[..2].copy_from_slice(&[large_term, -large_term]);
            }
        }),
        b: modify_array(&b, |values| values[..8].fill(1.0)),
    }
}

#[test]
fn zeroed_rows_with_wide_bounds_are_inconclusive() {
    // The zeroed rows are a plausible result of rounding to nearest only if `large_term` is 1e9.
    for large_term in [1e6, 1e9] {
        for zeroed_row_count in [1, 3] {
            let operands = create_cancelling_operands(large_term, zeroed_row_count);
            let expected = operands.multiply_in_fp64();
            let zeroed = modify_array(&expected, |values| values[..4 * zeroed_row_count].fill(0.0));
            for format in [Format::FP32, Format::BF16] {
                let case = format!("{zeroed_row_count} rows with {large_term} in {format}");
                assert_eq!(
                    check_product(&operands, &expected, format),
                    Verdict::Pass,
                    "{case}"
                );
                assert_eq!(
                    check_product(&operands, &zeroed, format),
                    Verdict::Inconclusive,
                    "{case}"
                );
            }
        }
    }
}

#[test]
fn rounding_noise_in_orthogonal_product_passes() {
    // These cosine vectors are orthogonal before they are rounded to fp32.
    let compute_element = |frequency: usize, index: usize| {
        let angle = PI * (index as f64 + 0.5) * (frequency + 1) as f64 / 64.0;
        f64::from(angle.cos() as f32)
    };
    let a = Vec::from_iter((0..256).map(|index| compute_element(index / 64, index % 64)));
    let b = Vec::from_iter((0..256).map(|index| compute_element(index % 4, index / 4)));
    let operands = Operands {
        a: Array::new([4, 64], a).unwrap(),
        b: Array::new([64, 4], b).unwrap(),
    };
    let actual = operands.multiply_on_unit("ieee", None);
    assert_ne!(actual.values()[1], operands.multiply_in_fp64().values()[1]);
    assert_eq!(
        check_product(&operands, &actual, Format::FP32),
        Verdict::Pass
    );
}

#[test]
fn long_sum_with_missing_terms_is_inconclusive() {
    const TERM_COUNT: usize = 200_000;
    let operands = Operands {
        a: create_constant_matrix([1, TERM_COUNT], 1.0),
        b: create_constant_matrix([TERM_COUNT, 1], 1.0),
    };
    // The bound allows an error of 2.4%, which truncating every addition in fp32 could approach.
    let actual = create_constant_matrix([1, 1], 0.98 * TERM_COUNT as f64);
    for format in [Format::FP32, Format::BF16] {
        assert_eq!(
            check_product(&operands, &actual, format),
            Verdict::Inconclusive,
            "{format}"
        );
    }
}

#[test]
fn operator_rule_does_not_pass_many_zeroed_small_values() {
    let directory = TestDirectory::new();
    directory
        .write_file("expected.csv", "0.5\n1e-5\n1.1e-5\n9e-6\n")
        .write_file("three_zeros.csv", "0.5\n0.0\n0.0\n0.0\n")
        .write_file("one_zero.csv", "0.5\n0.0\n1.1e-5\n9e-6\n");
    for operator in ["erf", "softmax:64"] {
        let command = format!("compare --op {operator} --format fp16 expected.csv");
        directory
            .run_dotcheck(&format!("{command} three_zeros.csv"))
            .assert_exit_code(3);
        directory
            .run_dotcheck(&format!("{command} one_zero.csv"))
            .assert_exit_code(0)
            .assert_output_contains("1 of 4 elements pass with a large relative");
    }
}

#[test]
fn derived_absolute_limit_accepts_one_ulp() {
    let directory = TestDirectory::new();
    // One ULP of fp16 is 2^-7 at 9.0, and the absolute error limit of the operator `log` is 2^-10.
    directory
        .write_file("expected.csv", "9.0\n")
        .write_file("one_ulp.csv", "9.0078125\n")
        .write_file("two_ulps.csv", "9.015625\n");
    let run_compare = |arguments| {
        directory.run_dotcheck(&format!("compare --format fp16 expected.csv {arguments}"))
    };
    run_compare("one_ulp.csv --op log")
        .assert_exit_code(0)
        .assert_output_contains("or 1 ULP");
    run_compare("two_ulps.csv --op log").assert_exit_code(1);
    run_compare("one_ulp.csv --op log --rule webnn").assert_exit_code(1);
    run_compare("one_ulp.csv --atol 0.001").assert_exit_code(1);
}
