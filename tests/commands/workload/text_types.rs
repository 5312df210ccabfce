//! Tests how `compare` reads arrays from text files, which declare neither the type of their
//! numbers nor which lines are rows.
//!
//! No assumption about such a file may turn a failure into a pass.

use super::helpers::create_npy_file;
use crate::common::TestDirectory;

#[test]
fn text_results_never_cause_expected_values_to_be_rounded() {
    let directory = TestDirectory::new();
    for (expected, actual) in [(3e50, "inf"), (3e-50, "0.0"), (1.0 + 1e-10, "1.0")] {
        directory
            .write_file(
                "expected.npy",
                create_npy_file("<f8", "1", &f64::to_le_bytes(expected)),
            )
            .write_file("expected.csv", format!("{expected:e}\n"))
            .write_file("actual.csv", format!("{actual}\n"));
        for expected_file in ["expected.npy", "expected.csv"] {
            let command = format!("compare --op add {expected_file} actual.csv");
            directory
                .run_dotcheck(&command)
                .assert_exit_code(2)
                .assert_output_contains("--format");
            directory
                .run_dotcheck(&format!("{command} --format fp64"))
                .assert_exit_code(1);
        }
    }
    let command = "compare --op add expected.npy actual.csv";
    directory
        .run_dotcheck(&format!("{command} --format fp32"))
        .assert_exit_code(0);
    directory
        .write_file("actual.csv", "1.5\n")
        .run_dotcheck(command)
        .assert_exit_code(1);
}

#[test]
fn text_results_take_the_type_of_the_expected_file() {
    let directory = TestDirectory::new();
    directory
        .write_file(
            "integer.npy",
            create_npy_file("<i4", "1", &4_000_000i32.to_le_bytes()),
        )
        .write_file(
            "tenth.npy",
            create_npy_file("<f4", "1", &0.1f32.to_le_bytes()),
        )
        .write_file(
            "power.npy",
            create_npy_file("<f4", "1", &16_777_216f32.to_le_bytes()),
        );
    let run_compare = |arguments: &str, actual_text: &str| {
        directory.write_file("actual.csv", actual_text);
        directory.run_dotcheck(&format!("compare {arguments} actual.csv"))
    };
    for (actual_text, exit_code) in [("4000000\n", 0), ("4000001\n", 1), ("4000000.25\n", 1)] {
        run_compare("--op matmul:8 integer.npy", actual_text).assert_exit_code(exit_code);
    }
    for actual_text in ["0.1\n", "0.100000001\n", "1.00000001490e-01\n"] {
        run_compare("--ulp 0 tenth.npy", actual_text).assert_exit_code(0);
    }
    // No fp32 number is printed as 2^24 + 1.
    run_compare("--ulp 0 power.npy", "16777217\n").assert_exit_code(1);
}

#[test]
fn ambiguous_lines_are_rejected() {
    let directory = TestDirectory::new();
    let read_matrix = |text: &str| {
        directory
            .write_file("matrix.txt", text)
            .run_dotcheck("compare --ulp 0 matrix.txt matrix.txt")
    };
    for (text, expected_message) in [
        ("1.5 2 3\n  \n4.5 5 6\n", "line 2: the line has no numbers"),
        ("  \n4.5 5 6\n", "line 1: the line has no numbers"),
        ("4.5 5\n \n", "line 2: the line has no numbers"),
        ("0,1,2\n8,4,6\n", "header=False"),
    ] {
        read_matrix(text)
            .assert_exit_code(2)
            .assert_output_contains(expected_message);
    }
    for text in [
        "1.5 2 3\n\n4.5 5 6\n",
        "0,1,2\n",
        "0,1\n1,0\n",
        "0.0,1.0,2.0\n8,4,6\n",
    ] {
        read_matrix(text).assert_exit_code(0);
    }
}

#[test]
fn stats_lists_the_columns_that_it_ignores() {
    let directory = TestDirectory::new();
    directory.write_file(
        "capture.csv",
        "a0,b0,c,d,rtl\n0x3c00,0x3c00,0x0,0x3f800000,0x0\n",
    );
    directory
        .run_dotcheck("stats v100-fp16-fp32 --file capture.csv -j1")
        .assert_output_contains("were not read: rtl\n");
}
