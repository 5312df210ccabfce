//! Tests the verdicts of the `compare` command, and the element type in which it compares arrays.

use serde_json::json;

use super::helpers::create_npy_file;
use crate::common::TestDirectory;

#[test]
fn compare_passes_at_the_limit_and_fails_one_ulp_above() {
    let directory = TestDirectory::new();
    directory
        .write_file("expected.csv", "1024,1\n")
        .write_file("at_limit.csv", "1033,1\n")
        .write_file("above_limit.csv", "1034,1\n");
    let run_compare = |actual_file| {
        directory.run_dotcheck(&format!(
            "compare --op gemm --terms 4 --with-c --format fp16 expected.csv {actual_file} --json"
        ))
    };
    let passing_report = run_compare("at_limit.csv").assert_exit_code(0).parse_json();
    assert_eq!(passing_report["max_ulp"], 9);
    assert_eq!(passing_report["tolerance_ulp"], 9);
    let failing_report = run_compare("above_limit.csv")
        .assert_exit_code(1)
        .parse_json();
    assert_eq!(failing_report["worst"][0]["index"], json!([0, 0]));
}

#[test]
fn statistical_check_affects_exit_code_only_with_strict() {
    let directory = TestDirectory::new();
    directory
        .run_dotcheck("compare --op matmul --terms 100 --curate same-sign --out .")
        .assert_exit_code(0);
    directory
        .run_dotcheck("gemm ieee:out_round=rtz A.npy B.npy -o D.npy --no-report")
        .assert_exit_code(0);
    let command = "compare --op matmul expected.npy D.npy --inputs A.npy B.npy";
    directory
        .run_dotcheck(command)
        .assert_exit_code(0)
        .assert_output_contains("rounding to nearest: FAIL");
    directory
        .run_dotcheck(&format!("{command} --strict"))
        .assert_exit_code(1);
}

#[test]
fn wide_limit_gives_a_pass_only_if_the_user_chose_it() {
    let directory = TestDirectory::new();
    directory
        .write_file("expected.csv", "3.0\n5.0\n")
        .write_file("zeros.csv", "0.0\n0.0\n");
    let run_compare = |options| {
        directory.run_dotcheck(&format!(
            "compare expected.csv zeros.csv --format bf16 {options}"
        ))
    };
    run_compare("--op matmul --terms 16384")
        .assert_exit_code(3)
        .assert_output_contains("INCONCLUSIVE");
    run_compare("--op matmul --terms 16384 --rule webnn")
        .assert_exit_code(0)
        .assert_output_contains("so wide");
    run_compare("--rtol 1")
        .assert_exit_code(0)
        .assert_output_contains("so wide");
    let report = run_compare("--rtol 0.5 --json")
        .assert_exit_code(1)
        .parse_json();
    assert_eq!(report["is_limit_wide"], false);
}

#[test]
fn cancellation_and_inconsistent_expected_values_are_inconclusive() {
    let directory = TestDirectory::new();
    directory
        .write_file("A.csv", "1e8 1.0 -1e8\n2.0 3.0 4.0\n")
        .write_file("B.csv", "1.0\n1.0\n1.0\n")
        .write_file("exact.csv", "1.0\n9.0\n")
        .write_file("fp32.csv", "0.0\n9.0\n")
        .write_file("wrong.csv", "1.0\n8.0\n");
    let run_compare = |files| {
        let command = format!("compare --op matmul --format fp32 {files} --inputs A.csv B.csv");
        directory.run_dotcheck(&command)
    };
    run_compare("exact.csv exact.csv")
        .assert_exit_code(0)
        .assert_output_contains("summed in fp32");
    run_compare("exact.csv fp32.csv")
        .assert_exit_code(3)
        .assert_output_contains("0 of 2 elements exceed");
    run_compare("wrong.csv wrong.csv").assert_exit_code(1);
    run_compare("wrong.csv exact.csv")
        .assert_exit_code(3)
        .assert_output_contains("inconsistent with --inputs");
    run_compare("wrong.csv wrong.csv --ulp 0").assert_exit_code(3);
}

#[test]
fn floats_are_compared_in_the_type_of_the_actual_file() {
    let directory = TestDirectory::new();
    directory
        .write_file(
            "expected.npy",
            create_npy_file("<f8", "1", &1f64.to_le_bytes()),
        )
        .write_file(
            "actual.npy",
            create_npy_file("<f8", "1", &(1.0 + 1e-9f64).to_le_bytes()),
        );
    let command = "compare --atol 1e-12 expected.npy actual.npy";
    directory.run_dotcheck(command).assert_exit_code(1);
    directory
        .run_dotcheck(&format!("{command} --format fp32"))
        .assert_exit_code(0)
        .assert_output_contains("were rounded");
}

#[test]
fn large_integers_are_compared_exactly() {
    let directory = TestDirectory::new();
    directory
        .write_file("expected.csv", "1099511627777\n")
        .write_file("actual.csv", "1099511627776\n");
    directory
        .run_dotcheck("compare --ulp 0 expected.csv actual.csv")
        .assert_exit_code(1);
    for integer in [1i64 << 40, 1 << 62] {
        directory
            .write_file(
                "expected.npy",
                create_npy_file("<i8", "1", &integer.to_le_bytes()),
            )
            .write_file(
                "actual.npy",
                create_npy_file("<i8", "1", &(integer + 1).to_le_bytes()),
            );
        let run_compare =
            |limit| directory.run_dotcheck(&format!("compare {limit} expected.npy actual.npy"));
        run_compare("--ulp 0").assert_exit_code(1);
        run_compare("--op matmul --terms 8").assert_exit_code(1);
        run_compare("--ulp 1").assert_exit_code(0);
    }
}

#[test]
fn values_outside_the_format_range_do_not_pass() {
    let directory = TestDirectory::new();
    directory
        .write_file("large.csv", "1000.0\n")
        .write_file("nan.csv", "nan\n");
    directory
        .run_dotcheck("compare --ulp 0 --format e4m3 large.csv nan.csv")
        .assert_exit_code(3);
    directory
        .write_file("expected.csv", "1e-10\n")
        .write_file("actual.csv", "-7e-9\n");
    directory
        .run_dotcheck("compare --ulp 0 --format fp16 expected.csv actual.csv")
        .assert_exit_code(2)
        .assert_output_contains("becomes zero");
}

#[test]
fn integer_arrays_of_encodings_require_encodings_flag() {
    let directory = TestDirectory::new();
    // These are 1.0 and 1.24 in bf16. As integers, both would round to the same bf16 number.
    directory
        .write_file(
            "expected.npy",
            create_npy_file("<u2", "1", &0x3f80u16.to_le_bytes()),
        )
        .write_file(
            "actual.npy",
            create_npy_file("<i2", "1", &0x3f9fu16.to_le_bytes()),
        );
    let command = "compare --ulp 0 --format bf16 expected.npy actual.npy";
    directory
        .run_dotcheck(command)
        .assert_exit_code(2)
        .assert_output_contains("--encodings");
    let output = directory.run_dotcheck(&format!("{command} --encodings --json"));
    assert_eq!(output.assert_exit_code(1).parse_json()["max_ulp"], 31);
}
