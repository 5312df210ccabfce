//! Tests the studies at full size, `gemm` on a faulty MMA tile, and WebNN's conformance cases.

mod webnn;
mod webnn_operators;

use std::ops::RangeInclusive;

use crate::common::TestDirectory;

/// Runs a study, and returns the numbers in one `column` of its table.
fn run_study(arguments: &str, column: &str) -> Vec<f64> {
    let output = TestDirectory::new().run_dotcheck(&format!("study {arguments} --json"));
    let report = output.assert_exit_code(0).parse_json();
    let rows = report["rows"].as_array().unwrap();
    rows.iter()
        .map(|row| row[column].as_f64().unwrap())
        .collect()
}

#[track_caller]
fn assert_within_ranges(values: &[f64], ranges: &[RangeInclusive<f64>]) {
    assert_eq!(values.len(), ranges.len());
    for (value, range) in values.iter().zip(ranges) {
        assert!(
            range.contains(value),
            "{value} is outside {range:?}, in {values:?}"
        );
    }
}

#[test]
fn studies_that_round_to_nearest_give_known_values() {
    assert_eq!(
        run_study("harmonic --format fp32 --round rne", "stagnates_at"),
        [2_097_152.0]
    );
    assert_eq!(
        run_study("harmonic --format fp32 --round rne", "sum"),
        [15.403682708740234]
    );
    let circle_arguments = "circle --format fp16 --round rne -n 16384,65536";
    assert_eq!(run_study(circle_arguments, "u"), [0.8916015625, 1.0]);
    let iteration_counts = run_study("cg", "iterations");
    assert_eq!(iteration_counts[0], 791.0);
    assert_eq!(iteration_counts[1], 786.0);
    assert_eq!(iteration_counts[4], 500.0);
}

/// The range of each mean extends four standard errors to either side.
#[test]
fn stochastic_studies_lie_within_expected_ranges() {
    let harmonic_arguments = "harmonic --format fp16 --round sr_c -n 1e5 --runs 64";
    assert_within_ranges(&run_study(harmonic_arguments, "sum"), &[11.99..=12.19]);
    assert_within_ranges(&run_study(harmonic_arguments, "sd"), &[0.12..=0.26]);
    let four_bit_arguments = "harmonic --format fp16 --round sr_a --random-bits 4 --runs 2";
    assert_within_ranges(&run_study(four_bit_arguments, "sum"), &[7.7..=8.5]);
    let circle_arguments = "circle --format bf16 --round sr_c -n 2048 --runs 100";
    assert_within_ranges(&run_study(circle_arguments, "u"), &[0.98..=1.04]);
    assert_within_ranges(&run_study(circle_arguments, "u_sd"), &[0.045..=0.095]);
    let errors = run_study("matvec -n 1000,10000", "error");
    assert_within_ranges(
        &errors,
        &[0.01..=0.02, 0.23..=0.29, 0.01..=0.02, 0.025..=0.068],
    );
    let lags = run_study("neuron --format s16.15 --round rdn,sr_c", "lag_ms");
    assert!(lags[0].abs() > 3.0 * lags[1].abs(), "{lags:?}");
}

#[test]
fn gemm_detects_a_miswired_tile() {
    let directory = TestDirectory::new();
    directory
        .write_file("A.csv", "1,2\n3,4\n")
        .write_file("B.csv", "5,6\n7,8\n")
        .copy_project_files("rtl", "rtl");
    directory.replace_text(
        "rtl/mma_tile.sv",
        "(column[j]),\n        .c_i",
        "(column[0]),\n        .c_i",
    );
    directory
        .run_dotcheck("gemm v100-fp16-fp32:block=1 A.csv B.csv --models rtl --rtl-dir rtl")
        .assert_exit_code(1)
        .assert_output_contains("rtl differs from golden");
}

#[test]
fn gemm_reports_a_model_that_exceeds_the_timeout() {
    let directory = TestDirectory::new();
    directory
        .write_file("x.csv", "2.0\n")
        .copy_project_files("rtl", "rtl");
    // The delay is longer than the requested timeout, and shorter than the default one.
    directory.replace_text(
        "rtl/mma_tile.sv",
        "endmodule",
        "initial $system(\"sleep 5\");\nendmodule",
    );
    let command = "gemm v100-fp16-fp32:block=1 x.csv x.csv --models rtl --rtl-dir rtl -j1";
    directory.run_dotcheck(command).assert_exit_code(0);
    let output = directory.run_dotcheck(&format!("{command} --timeout 1 --json"));
    let report = output.assert_exit_code(1).parse_json();
    assert_eq!(
        report["units"][0]["disagreements"][0]["fault"]["kind"],
        "hung"
    );
}
