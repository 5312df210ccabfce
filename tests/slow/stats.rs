//! Checks the error theory and the sampler against each other and against external reference values.
//! Also tests acceptance intervals, stochastic rounding and `explore`.

use std::collections::HashMap;

use dotcheck::cosim::{Options, measure_errors};
use dotcheck::golden::Kernel;
use dotcheck::stats::{AcceptanceInterval, Measurement, Theory};
use dotcheck::stimulus::Distribution;

use crate::common::{TestDirectory, get_test_data_path};

fn measure_kernel(kernel: &Kernel, sample_count: u64, seed: u64) -> Measurement {
    let options = Options {
        seed,
        jobs: 1,
        ..Options::default()
    };
    measure_errors(kernel, Distribution::Normal, sample_count, &options).unwrap()
}

/// Converts the first two columns of a row of `reference.csv` to a KERNEL argument. In that file,
/// `L` is the length of a sum, `l` the block size, and `d` the number of extra alignment bits.
fn build_kernel_spec(kind: &str, parameters: &str) -> String {
    let values: HashMap<_, _> = parameters
        .split(';')
        .map(|pair| pair.split_once('=').unwrap())
        .collect();
    let get_integer = |key: &str| {
        values
            .get(key)
            .map_or(1, |text| text.parse::<u32>().unwrap())
    };
    let get_rounding = |key: &str| match values[key] {
        "none" => "rne,acc_format=fp64".into(),
        "rz" => "rtz".into(),
        "rd" => "rdn".into(),
        mode => mode.replace("sr", "sr_a,random_bits="),
    };
    match kind {
        "round" => format!("round:sigma={}", values["sigma"]),
        "add" => format!("add:sigma={},ratio={}", values["sigma"], values["r"]),
        "simd_sum" => format!("simd-sum:len={},simd={}", values["L"], values["simd_len"]),
        "tree_sum" => format!("tree-sum:len={}", values["L"]),
        "dot_fma" | "dot_no_fma" => format!("dot:len={},fma={}", values["L"], kind == "dot_fma"),
        _ => {
            let len = get_integer("l") * get_integer("blocks");
            let frac_bits = 23 + get_integer("d");
            let base_spec = match values["addends"].split_once('*') {
                None => format!("block-sum:len={len}"),
                Some((format, _)) => format!(
                    "ieee:in_format={format},operands=ab,lanes={len},normalize_products={}",
                    values["exponent"] == "normalised"
                ),
            };
            format!(
                "{base_spec},block={},frac_bits={frac_bits},align_round={},out_round={}",
                values["l"],
                get_rounding("align"),
                get_rounding("final")
            )
        }
    }
}

/// The reference values were simulated and integrated by independent code. `--nocapture` prints the
/// comparison for each kernel.
#[test]
#[ignore = "reads outside test data"]
fn theory_and_sampling_match_reference_values() {
    let mut reader = csv::Reader::from_path(get_test_data_path("spec/reference.csv")).unwrap();
    let mut kernel_count = 0;
    let mut failures = Vec::new();
    for (seed, row) in (1..).zip(reader.records().map(Result::unwrap)) {
        let kernel: Kernel = build_kernel_spec(&row[0], &row[1]).parse().unwrap();
        let parse_column = |index: usize| row[index].parse().unwrap_or(f64::NAN);
        let integrated_mse = parse_column(2);
        let simulated_mse = parse_column(3);
        let simulated_standard_error = parse_column(4);
        let simulated_kurtosis = parse_column(6);

        let measured = measure_kernel(&kernel, 2_000_000, seed).to_signature();
        let z_score = (measured.mse - simulated_mse)
            / measured
                .get_standard_error()
                .hypot(simulated_standard_error);
        let get_log_distance = |actual: f64, expected: f64| (actual / expected).ln().abs();
        let theory = Theory::of(&kernel).ok();
        let is_theory_correct = theory.map_or(integrated_mse.is_nan(), |theory| {
            get_log_distance(theory.mse, simulated_mse) < theory.tolerance
                && get_log_distance(theory.mse, integrated_mse) < 0.002
                && theory
                    .kurtosis
                    .is_none_or(|kurtosis| get_log_distance(kurtosis, simulated_kurtosis) < 0.05)
        });
        let line = format!(
            "{}: measured {:.5} (z = {z_score:+.1}), simulated {simulated_mse}, \
             integrated {integrated_mse}, kurtosis {simulated_kurtosis}, {theory:.5?}",
            kernel.get_name(),
            measured.mse,
        );
        println!("{line}");
        if !is_theory_correct || z_score.abs() > 4.0 {
            failures.push(line);
        }
        kernel_count += 1;
    }
    assert!(kernel_count >= 100, "only {kernel_count} kernels were read");
    assert!(failures.is_empty(), "{failures:#?}");
}

/// Returns single roundings, additions and fixed-float blocks with every rounding mode.
fn list_rounding_mode_kernels() -> Vec<String> {
    let modes = [
        "rne",
        "rna",
        "rtz",
        "rdn",
        "rup",
        "rto",
        "sr_a,random_bits=1",
        "sr_b,random_bits=2",
        "sr_c",
        "sr_equal",
    ];
    let addend_and_extra_bit_counts = [
        [4, 0],
        [4, 2],
        [5, 1],
        [8, 1],
        [9, 3],
        [24, 0],
        [70, 2],
        [16, 20],
    ];
    let mut specs = Vec::new();
    for mode in modes {
        for prefix in ["round:sigma=3,", "add:", "add:ratio=1/9999,"] {
            specs.push(format!("{prefix}out_round={mode}"));
        }
        for [addend_count, extra_bits] in addend_and_extra_bit_counts {
            let block = format!("fixed-float:addends={addend_count},extra_bits={extra_bits}");
            specs.push(format!("{block},align_round={mode}"));
            for align_mode in ["rne", "rtz", "rdn"] {
                specs.push(format!("{block},align_round={align_mode},out_round={mode}"));
            }
            for block_count in [2, 7] {
                let lane_count = block_count * (addend_count - 1);
                specs.push(format!("{block},align_round={mode},lanes={lane_count}"));
            }
        }
    }
    specs
}

/// Returns sums and dot products with several lengths and structures.
fn list_structure_kernels() -> Vec<String> {
    let structures = [
        "block=1",
        "block=2",
        "block=5",
        "structure=tree,block=4",
        "structure=tree,block=8,product_format=exact",
    ];
    let product_windows = [
        "in_format=fp16,frac_bits=23,align_round=rne",
        "in_format=bf16,frac_bits=24,align_round=rtz",
        "in_format=tf32,frac_bits=25,align_round=rtz",
    ];
    let mut specs = Vec::new();
    for len in [2, 3, 4, 5, 6, 7, 9, 12, 33, 100] {
        for simd_width in 1..=len.min(6) {
            for is_strided in [true, false] {
                specs.push(format!(
                    "simd-sum:len={len},simd={simd_width},strided={is_strided}"
                ));
            }
        }
        specs.push(format!("tree-sum:len={len}"));
        specs.push(format!("dot:len={len}"));
        specs.push(format!("dot:len={len},fma=no"));
        for structure in structures {
            for operands in ["abc", "ab", "ac"] {
                specs.push(format!("ieee:{structure},lanes={len},operands={operands}"));
            }
        }
        for window in product_windows {
            specs.push(format!(
                "ieee:block={len},acc_format=fp64,operands=ab,{window}"
            ));
        }
    }
    specs
}

/// `run` fails a unit that contradicts theory, so every prediction must be within its tolerance.
#[test]
fn theory_is_within_tolerance_for_every_modelled_kernel() {
    let mut specs = vec![
        "matmul:m=4,n=2,k=16".to_string(),
        "simd-sum:len=4096,simd=8".into(),
    ];
    specs.extend(list_rounding_mode_kernels());
    specs.extend(list_structure_kernels());
    let mut modelled_count = 0;
    let mut failures = Vec::new();
    for (seed, spec) in (1..).zip(specs) {
        let kernel: Kernel = spec.parse().unwrap();
        let Ok(theory) = Theory::of(&kernel) else {
            continue;
        };
        let sample_count = 12_000_000 / (10 + kernel.unit().lanes as u64);
        let measurement = measure_kernel(&kernel, sample_count, seed);
        let signature = measurement.to_signature();
        let bias = measurement.errors.get_mean();
        let max_bias_error =
            5.0 * measurement.errors.get_standard_error() + 0.01 * theory.bias.abs();
        let log_ratio = (signature.mse / theory.mse).ln();
        let relative_error = signature.get_standard_error() / signature.mse;
        // Both comparisons are false for a NaN, which therefore fails.
        let is_bias_correct = (bias - theory.bias).abs() <= max_bias_error;
        let is_exact = signature.mse == 0.0 && theory.mse == 0.0;
        let is_mse_correct = is_exact || log_ratio.abs() <= theory.tolerance + 3.0 * relative_error;
        if !is_bias_correct || !is_mse_correct {
            failures.push(format!(
                "{spec}: MSE {:+.1}% +- {:.1}% from theory; bias {bias:.3}, expected {:.3}",
                100.0 * log_ratio,
                100.0 * relative_error,
                theory.bias
            ));
        }
        modelled_count += 1;
    }
    assert!(
        modelled_count > 300,
        "only {modelled_count} kernels have a model"
    );
    assert!(failures.is_empty(), "of {modelled_count}: {failures:#?}");
}

#[test]
fn acceptance_interval_has_stated_false_alarm_rate_and_power() {
    let arguments = "thresholds simd-sum:len=16,simd=4 --samples 2000 --false-alarm 5% \
                     --against simd-sum:len=16,simd=2 --json";
    let report = TestDirectory::new()
        .run_dotcheck(arguments)
        .assert_exit_code(0)
        .parse_json();
    let interval = report["low"].as_f64().unwrap()..report["high"].as_f64().unwrap();
    let measure_rejection_rate = |spec: &str| {
        let kernel = spec.parse().unwrap();
        let is_rejected = |&seed: &u64| {
            !interval.contains(&measure_kernel(&kernel, 2000, seed).to_signature().mse)
        };
        (2..4002).filter(is_rejected).count() as f64 / 4000.0
    };
    assert!((measure_rejection_rate("simd-sum:len=16,simd=4") - 0.05).abs() < 0.012);
    let stated_power = report["detections"][0]["power"].as_f64().unwrap();
    assert!((measure_rejection_rate("simd-sum:len=16,simd=2") - stated_power).abs() < 0.03);
}

#[test]
fn thresholds_with_too_few_samples_is_inconclusive() {
    TestDirectory::new()
        .run_dotcheck("thresholds dot:len=4 --samples 100")
        .assert_exit_code(3)
        .assert_output_contains("--samples must be at least");
}

#[test]
fn tile_counts_as_one_sample() {
    let measurement = measure_kernel(&"matmul:m=32,n=32,k=16".parse().unwrap(), 2000, 1);
    let signature = measurement.to_signature();
    assert_eq!(signature.sample_count, 2000);
    assert_eq!(measurement.errors.count, 2000 * 1024);
    // The tile's 1,024 results share operands, so their mean varies more than if they were independent.
    let independent_variance = (measurement.errors.get_kurtosis().unwrap() - 1.0) / 1024.0;
    assert!((2.0..2.9).contains(&(signature.relative_variance / independent_variance)));
    assert!(AcceptanceInterval::from_measurement(signature, 1e-3).min_mse < 6.1336);
}

#[test]
fn statistics_do_not_depend_on_worker_count_or_instruction_set() {
    for kernel in ["dot:len=8", "h100-fp16-fp32 --inputs uniform", "round"] {
        let run_stats = |options| {
            TestDirectory::new()
                .run_dotcheck(&format!("stats {kernel} --samples 1.2e6 --json {options}"))
                .stdout
        };
        let expected = run_stats("-j 1");
        assert!(expected.contains("\"mse\""));
        for options in ["-j 3 --isa avx2", "-j 2 --isa portable"] {
            assert_eq!(run_stats(options), expected, "{kernel} {options}");
        }
    }
}

#[test]
fn models_agree_on_stochastic_rounding() {
    for mode in [
        "sr_a,random_bits=3",
        "sr_b,random_bits=1",
        "sr_c,random_bits=24",
        "sr_equal",
    ] {
        let unit = format!("v100-fp16-fp16:block=2,lanes=4,out_round={mode}");
        TestDirectory::new()
            .run_dotcheck(&format!("run {unit} --vectors 2e5"))
            .assert_exit_code(0)
            .assert_output_contains("golden,cmodel,rtl");
        // The RTL does not support stochastic rounding during alignment.
        let unit = format!("fixed-float:addends=4,align_round={mode}");
        TestDirectory::new()
            .run_dotcheck(&format!("run {unit} --vectors 2e5"))
            .assert_exit_code(0)
            .assert_output_contains("golden,cmodel ");
    }
}

/// A design with two chained stochastic roundings, whose random bits come from an internal xorshift
/// generator. Each bit of `RandomMask` that is 0 forces the corresponding random bit to 0.
const INTERNAL_RNG_SOURCE: &str = "
module internal_rng #(parameter logic [7:0] RandomMask = '1, parameter int FracBits = 23) (
    input logic clk, rst_n, in_valid, input logic [31:0] a, b, c,
    output logic out_valid, output logic [31:0] d);
  logic [31:0] state, first, second;
  assign first = state ^ (state << 13);
  assign second = first ^ (first >> 17);
  always_ff @(posedge clk) state <= rst_n ? second ^ (second << 5) : 32'h2545f491;
  dot_unit #(.Block(1), .Lanes(2), .FracBits(FracBits), .OutRound(dot_pkg::SrA), .RandomBits(8),
             .MinAlignExp(dot_pkg::NoFloor)) u_dot (
      .clk_i(clk), .rst_ni(rst_n), .in_valid_i(in_valid), .in_ready_o(), .a_i(a), .b_i(b), .c_i(c),
      .random_i(state[15:0] & {RandomMask, RandomMask}), .out_valid_o(out_valid),
      .out_ready_i(1'b1), .d_o(d));
endmodule";

const INTERNAL_RNG_BENCH: &str = "
unit = 'h100-fp16-fp32:block=1,lanes=2,frac_bits=28,min_align_exp=none,out_round=sr_a,random_bits=8'
[rtl]
top = 'internal_rng'
sources = ['rtl/dot_pkg.sv', 'internal_rng.sv']
library_dirs = ['rtl']
parameters = { RandomMask = 255, FracBits = 28 }
clock = 'clk'
reset = { port = 'rst_n', active = 'low' }
ports = { a = 'a', b = 'b', c = 'c', d = 'd', in_valid = 'in_valid', out_valid = 'out_valid' }";

#[test]
fn design_with_internal_rng_must_round_to_neighbours_with_correct_probability() {
    let directory = TestDirectory::new();
    directory
        .copy_project_files("rtl", "rtl")
        .write_file("internal_rng.sv", INTERNAL_RNG_SOURCE)
        .write_file("bench.toml", INTERNAL_RNG_BENCH);
    let run_arguments = "run --bench bench.toml --vectors 1e5";
    directory
        .run_dotcheck(run_arguments)
        .assert_exit_code(0)
        .assert_output_contains("has an internal random generator")
        .assert_output_contains("against the golden model");
    directory
        .run_dotcheck("stats --bench bench.toml")
        .assert_exit_code(0);

    // With a wrong window width, some results are neither of the two representable values next to
    // the expected sum.
    directory.replace_text("bench.toml", "frac_bits=28", "frac_bits=27");
    directory
        .run_dotcheck(run_arguments)
        .assert_exit_code(1)
        .assert_output_contains("rtl differs");

    // With six of the eight random bits stuck at zero, only the statistics fail.
    directory
        .replace_text("bench.toml", "frac_bits=27", "frac_bits=28")
        .replace_text("bench.toml", "RandomMask = 255", "RandomMask = 192");
    directory
        .run_dotcheck(run_arguments)
        .assert_exit_code(1)
        .assert_output_contains("the models agree")
        .assert_output_contains("in two independent runs");
    let report = directory
        .run_dotcheck("stats --bench bench.toml --json")
        .assert_exit_code(1)
        .parse_json();
    assert_eq!(report["diagnosis"][0]["kernel"], "random_bits=2");
}

#[test]
#[ignore = "needs Yosys"]
fn explore_names_cheapest_design_within_error_budget() {
    let arguments = "explore v100-fp16-fp32 --block 2 --frac-bits 16,26,40 --out-round rne \
                     --lanes 8 --budget 1x --json";
    let report = TestDirectory::new()
        .run_dotcheck(arguments)
        .assert_exit_code(0)
        .parse_json();
    let get_area = |index: usize| {
        report["designs"][index]["cost"]["area"]
            .as_f64()
            .expect("Yosys is installed")
    };
    assert!([0, 1, 2].map(get_area).is_sorted());
    assert!(report["designs"][0]["cost"]["depth"].as_u64() > Some(10));
    assert_eq!(
        report["cheapest"],
        "v100-fp16-fp32:block=2,frac_bits=26,out_round=rne"
    );
}
