//! Tests that `gemm`, `compare` and `study` reject invalid input with a message that names the
//! cause.

use dotcheck::number::Format;

use super::helpers::write_test_matrix;
use crate::common::TestDirectory;

#[test]
fn invalid_input_is_reported_with_its_cause() {
    let directory = TestDirectory::new();
    write_test_matrix(&directory, "A.npy", [2, 3], Format::FP32);
    let complete_file = std::fs::read(directory.get_path("A.npy")).unwrap();
    directory
        .write_file("short.npy", &complete_file[..140])
        .write_file("B.csv", "1\n2\n1e9\n");
    for (command, expected_message) in [
        (
            "gemm ieee A.npy A.npy",
            "the inner dimensions 3 and 2 must be equal",
        ),
        ("gemm ieee A.npy B.csv A.npy", "C has the shape [2, 3]"),
        (
            "gemm ieee short.npy B.csv",
            "short.npy: the file is truncated",
        ),
        ("gemm A.npy B.csv", "one or more units"),
        ("gemm fixed-float A.npy B.csv", "B must be all ones"),
        ("compare --op matmul A.npy A.npy", "--terms N"),
        (
            "compare --op matmull A.npy A.npy",
            "the nearest is `matmul`",
        ),
        ("compare --op add A.npy B.csv", "have the shape [2, 3]"),
        (
            "compare --op add --format fp16 B.csv B.csv",
            "outside the range of fp16",
        ),
        ("study cg -n 1e9", "sizes from 1 to"),
        ("study circle --unit ieee", "give circle a --format"),
        ("study values --format fp32", "at most 16 bits"),
    ] {
        directory
            .run_dotcheck(command)
            .assert_exit_code(2)
            .assert_output_contains(expected_message);
    }
}

#[test]
fn options_without_effect_are_rejected() {
    let directory = TestDirectory::new();
    directory.write_file("x.csv", "1.0\n");
    for (command, expected_message) in [
        ("compare --op add x.csv x.csv --alpha 2", "--alpha"),
        ("compare --op add x.csv x.csv --steps 2", "--steps"),
        ("compare --op add x.csv x.csv --out case", "--out"),
        ("compare --op add x.csv x.csv --encodings", "--encodings"),
        (
            "compare --op gemm x.csv x.csv --with-c --inputs x.csv x.csv",
            "only A and B",
        ),
        (
            "compare --op matmul:4 --curate integers --out case --strict",
            "--strict",
        ),
        (
            "compare --op reduceSum:4 --curate integers --out case --cols 2",
            "--cols",
        ),
        (
            "gemm ieee x.csv x.csv --models cmodel --rtl-dir rtl",
            "--rtl-dir",
        ),
        (
            "gemm ieee x.csv x.csv --input-format e4m3",
            "applies to no file",
        ),
    ] {
        directory
            .run_dotcheck(command)
            .assert_exit_code(2)
            .assert_output_contains(expected_message);
    }
}
