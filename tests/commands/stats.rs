//! Tests the `stats`, `thresholds` and `explore` commands without external tools.

use serde_json::Value;

use crate::common::{CommandOutput, TestDirectory};

/// Runs `stats --json` with `arguments`, checks its exit code and returns its report.
#[track_caller]
fn run_stats(arguments: &str, exit_code: i32) -> Value {
    TestDirectory::new()
        .run_dotcheck(&format!("stats {arguments} --json"))
        .assert_exit_code(exit_code)
        .parse_json()
}

fn get_number(value: &Value) -> f64 {
    value
        .as_f64()
        .unwrap_or_else(|| panic!("expected a number, got {value}"))
}

#[test]
fn stats_matches_theory_and_writes_plots() {
    let directory = TestDirectory::new();
    let histogram_bar = "####";
    directory
        .run_dotcheck("stats simd-sum:len=8 --out plots")
        .assert_exit_code(0)
        .assert_output_contains("theory: summation tree")
        .assert_output_contains(histogram_bar)
        .assert_output_contains("PASS");
    let report: Value = serde_json::from_str(&directory.read_file("plots/stats.json")).unwrap();
    // Both values are mean-square errors in eps^2, with eps = 2^-23.
    let expected_theoretical_mse = 1.7763;
    let expected_measured_mse = 1.7751;
    assert!((get_number(&report["theory"]) - expected_theoretical_mse).abs() < 2e-4);
    let standard_error = get_number(&report["standard_error"]);
    assert!((get_number(&report["mse"]) - expected_measured_mse).abs() < 4.0 * standard_error);
    for plot_name in ["plots/histogram.svg", "plots/convergence.svg"] {
        let svg_text = directory.read_file(plot_name);
        let document = roxmltree::Document::parse(&svg_text).unwrap();
        let mut labels = document.descendants().filter_map(|node| node.text());
        assert!(labels.any(|label| label.contains("theory")), "{plot_name}");
    }
}

#[test]
fn diagnosis_names_the_changed_parameter() {
    for [actual_kernel, claimed_kernel, expected_diagnosis] in [
        [
            "simd-sum:len=16,simd=2",
            "simd-sum:len=16,simd=4",
            "simd-sum:len=16,simd=2",
        ],
        [
            "dot:len=4,fma=false",
            "dot:len=4,fma=true",
            "dot:fma=false,len=4",
        ],
        [
            "fixed-float:extra_bits=3",
            "fixed-float:extra_bits=4",
            "frac_bits=26",
        ],
        // Rounding up and down have the same mean-square error. Only the errors' signs differ.
        ["add:out_round=rup", "add:out_round=rdn", "out_round=rup"],
    ] {
        let report = run_stats(
            &format!("{actual_kernel} --against {claimed_kernel} --samples 5000"),
            1,
        );
        let best_match = &report["diagnosis"][0];
        assert_eq!(best_match["kernel"], expected_diagnosis);
        assert_eq!(get_number(&best_match["match_rate"]), 1.0);
    }
}

#[test]
fn too_few_samples_or_heavy_tails_are_inconclusive() {
    let short_report = run_stats("simd-sum:len=8 --samples 3000", 3);
    assert!(get_number(&short_report["samples_needed"]) > 100_000.0);
    let heavy_tail_report = run_stats("simd-sum:len=8 --inputs wide --samples 5e4", 3);
    assert!(heavy_tail_report["theory"].is_null());
    assert!(
        heavy_tail_report["reason"]
            .to_string()
            .contains("too heavy")
    );
    let overflow_report = run_stats("dot:len=4,format=fp16 --inputs wide --samples 2000", 3);
    assert!(get_number(&overflow_report["non_finite"]) > 0.0);
}

#[test]
fn exact_kernel_passes_only_with_enough_samples_and_exact_reference() {
    let exact_kernel = "round:acc_format=fp64";
    run_stats(&format!("{exact_kernel} --samples 500"), 3);
    run_stats(&format!("{exact_kernel} --samples 2000"), 0);
    run_stats(&format!("{exact_kernel} --against round --samples 2000"), 3);
    let exact_dot = "dot:len=2,in_format=e4m3";
    run_stats(
        &format!("{exact_dot},out_frac_bits=3 --against {exact_dot},out_round=rtz --samples 2000"),
        1,
    );
}

#[test]
fn vector_file_is_tested_against_the_named_unit() {
    let directory = TestDirectory::new();
    let recorded_unit = "v100-fp16-fp32:out_round=rne";
    directory
        .run_dotcheck(&format!(
            "vectors {recorded_unit} --stimulus normal --vectors 3000 --out v.csv"
        ))
        .assert_exit_code(0);
    directory
        .run_dotcheck(&format!("stats {recorded_unit} --file v.csv"))
        .assert_exit_code(0)
        .assert_output_contains("3000 of the 3000 results");
    directory
        .run_dotcheck("stats v100-fp16-fp32 --file v.csv")
        .assert_exit_code(1)
        .assert_output_contains("sums rounded, not truncated");
    directory
        .run_dotcheck("stats simd-sum:len=5 --file v.csv")
        .assert_exit_code(2)
        .assert_output_contains("of 4 lanes");
}

#[test]
fn external_program_is_tested_against_the_named_kernel() {
    let directory = TestDirectory::new();
    let run_program = |command: &str| {
        directory.run_dotcheck(&format!("stats round --samples 1000 --exec '{command}'"))
    };
    run_program("sed 1d | sed s/.*/0x7fc00000/")
        .assert_exit_code(1)
        .assert_output_contains("errors are not finite");
    run_program("sed 1d | sed s/.*/0x0/")
        .assert_exit_code(1)
        .assert_output_contains("from theory, in two independent runs");
    run_program("exit 9")
        .assert_exit_code(2)
        .assert_output_contains("failed at row 1");
}

#[test]
fn invalid_kernels_and_options_are_rejected() {
    for [arguments, expected_message] in [
        ["stats simd_sum", "the nearest is `simd-sum`"],
        [
            "stats simd-sum:len=0",
            "len: `0` is not an integer from 1 to 4096",
        ],
        [
            "stats simd-sum:len=4,simd=5",
            "simd: `5` is not an integer from 1 to 4",
        ],
        ["stats simd-sum:smid=2", "the nearest is `simd`"],
        ["stats dot:fma=perhaps", "neither true nor false"],
        ["stats add:ratio=1/0", "ratio: `1/0` is not a number"],
        ["stats tree-sum:len=3,order=0+1", "product 2 is missing"],
        ["stats matmul:m=64,n=64,k=4096", "m * n * k"],
        ["stats dot --model rtl", "a software kernel has no rtl"],
        ["thresholds dot --false-alarm 0", "from 1e-9 to 0.5"],
        ["explore --block 8..4", "not an ascending range"],
        ["explore --block 1..200 --frac-bits 1..200", "but has 40000"],
        ["explore --align-round nearest", "unknown rounding mode"],
    ] {
        TestDirectory::new()
            .run_dotcheck(arguments)
            .assert_exit_code(2)
            .assert_output_contains(expected_message);
    }
}

#[test]
fn explore_without_yosys_measures_errors_and_reports_missing_tool() {
    let directory = TestDirectory::new();
    let arguments =
        "explore --lanes 16 --frac-bits 20,26 --out-round rne --samples 4000 --budget 1x --json";
    let output = directory
        .build_command(arguments)
        .env("YOSYS", "/absent")
        .output();
    let report = CommandOutput::from(output.unwrap())
        .assert_exit_code(0)
        .parse_json();
    assert!(report["cheapest"].is_null());
    assert!(report["missing"][0].to_string().contains("Yosys"));
    assert_eq!(report["designs"][0]["budget"], "fail");
    assert_eq!(report["designs"][1]["budget"], "pass");
    assert_eq!(
        directory
            .read_file("sim_results/explore.csv")
            .lines()
            .count(),
        3
    );
    roxmltree::Document::parse(&directory.read_file("sim_results/pareto.svg")).unwrap();
}
