//! Tests that an irregular text file is either read correctly or rejected with its line number.

use crate::common::TestDirectory;

const HEADER: &str = "a0,b0,c,d,note";
const CORRECT_ROW: &str = "0x3c00,0x3c00,0x00000000,0x3f800000";
const WRONG_ROW: &str = "0x3c00,0x3c00,0x00000000,0x12345678";
const REPLAY_COMMAND: &str = "replay v100-fp16-fp32 vectors.csv";

#[test]
fn replay_checks_every_row_with_mixed_line_terminators() {
    let directory = TestDirectory::new();
    directory.write_file(
        "vectors.csv",
        format!("{HEADER}\r{WRONG_ROW}\n{CORRECT_ROW}\r\n"),
    );
    directory
        .run_dotcheck(REPLAY_COMMAND)
        .assert_exit_code(1)
        .assert_output_contains("0x12345678");
}

#[test]
fn replay_rejects_file_in_which_a_row_could_be_skipped() {
    let directory = TestDirectory::new();
    for (text, expected_message) in [
        (
            format!("{HEADER}\n{CORRECT_ROW},\"x\n{WRONG_ROW},y\n"),
            "vectors.csv:2: a quote",
        ),
        (
            format!("{HEADER}\n{CORRECT_ROW},\"x\n{WRONG_ROW},y\"\n"),
            "vectors.csv:2: the quoted",
        ),
        (
            format!("{WRONG_ROW}\n{HEADER}\n{CORRECT_ROW}\n"),
            "above the header on line 2",
        ),
    ] {
        directory
            .write_file("vectors.csv", text)
            .run_dotcheck(REPLAY_COMMAND)
            .assert_exit_code(2)
            .assert_output_contains(expected_message);
    }
}

#[test]
fn replay_accepts_unprefixed_hex_that_a_later_case_disambiguates() {
    let directory = TestDirectory::new();
    let text = "a0,b0,c,d,case\n4000,4000,00000000,40800000,1\n3c00,3c00,00000000,3f800000,2\n";
    directory
        .write_file("vectors.csv", text)
        .run_dotcheck(REPLAY_COMMAND)
        .assert_exit_code(0);
}

#[test]
fn gemm_rejects_ambiguous_matrix() {
    let directory = TestDirectory::new();
    directory.write_file("identity.csv", "1,0\n0,1\n");
    for (text, expected_message) in [
        ("2,5\n0,125\n", "line 1: `2,5` could be two numbers"),
        (
            "0,1\n1e-05,2.0\n",
            "line 1: `0,1` could be data or the columns' numbers",
        ),
        (",weight\n4,1.5\n7,2.5\n", "line 1: in the header `,weight`"),
        ("#N/A,#N/A\n1.5,2.5\n", "line 1: column 1: `#N/A`"),
        ("1.5,2.5\n,\n", "line 2: the line has no numbers"),
    ] {
        directory.write_file("matrix.csv", text);
        directory
            .run_dotcheck("gemm ieee matrix.csv identity.csv -o d.csv")
            .assert_exit_code(2)
            .assert_output_contains(expected_message);
    }
}

#[test]
fn gemm_reads_integer_matrix_without_header() {
    let directory = TestDirectory::new();
    directory
        .write_file("a.csv", "1,2\n3,4\n")
        .write_file("b.csv", "5,6\n7,8\n");
    directory
        .run_dotcheck("gemm ieee a.csv b.csv -o d.csv --no-report")
        .assert_exit_code(0);
    assert_eq!(directory.read_file("d.csv"), "19.0,22.0\n43.0,50.0\n");
}
