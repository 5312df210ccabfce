//! Tests the commands `probe`, `identify`, `eval` and `vectors --distinguish`.

use dotcheck::golden::Golden;
use serde_json::{Value, json};

use crate::common::{CommandOutput, TestDirectory};

/// Probes the external program `dotcheck eval EVAL_ARGUMENTS`, which may end in a shell pipeline.
fn run_probe(directory: &TestDirectory, eval_arguments: &str, options: &str) -> CommandOutput {
    let program = shlex::try_quote(env!("CARGO_BIN_EXE_dotcheck")).unwrap();
    let command = format!("{program} eval --seed 1 {eval_arguments}");
    directory.run_dotcheck(&format!(
        "probe --exec {} --in-format fp16 --acc-format fp32 --lanes 4 --vectors 12000 {options}",
        shlex::try_quote(&command).unwrap()
    ))
}

fn parse_hex(value: &Value) -> u64 {
    let digits = value.as_str().unwrap().strip_prefix("0x").unwrap();
    u64::from_str_radix(digits, 16).unwrap()
}

/// Returns the golden result of `unit_spec` for a 4-lane vector in a JSON report.
fn evaluate_json_vector(unit_spec: &str, vector: &Value) -> u64 {
    let parse_lanes = |name: &str| -> Vec<u64> {
        let lanes = vector[name].as_array().unwrap();
        lanes.iter().map(parse_hex).collect()
    };
    let a = parse_lanes("a");
    let b = parse_lanes("b");
    let c = parse_hex(&vector["c"]);
    let unit = format!("{unit_spec},lanes=4").parse().unwrap();
    Golden::new(&unit).dot(&a, &b, c).bits
}

#[test]
fn probe_recovers_custom_unit_with_valid_witnesses() {
    let directory = TestDirectory::new();
    let unit_spec = "v100-fp16-fp32:block=3,frac_bits=19,nan=quiet";
    let report = run_probe(&directory, unit_spec, "--json")
        .assert_exit_code(0)
        .parse_json();
    let values = ["block", "frac_bits", "nan"].map(|key| &report["unit"][key]);
    assert_eq!(json!(values), json!([3, 19, "quiet"]));
    let undetermined_keys = report["unrevealed"].as_array().unwrap();
    assert!(undetermined_keys.contains(&json!("signed_zero")));
    directory
        .run_dotcheck("units sim_results/unit.toml")
        .assert_exit_code(0)
        .assert_output_contains("quiet");

    // A witness is a vector that excludes one value of a key. Its `d` must be the device's result,
    // and must differ from `would_give`, the result with the excluded value.
    for finding in report["findings"].as_array().unwrap() {
        for witness in finding["witnesses"].as_array().unwrap() {
            let vector = &witness["vector"];
            assert_eq!(
                evaluate_json_vector(unit_spec, vector),
                parse_hex(&vector["d"])
            );
            assert_ne!(witness["would_give"], vector["d"]);
        }
    }
    // `non_monotonic` holds two vectors, of which the second must have the smaller result.
    let evaluate_pair_member = |index: usize| {
        let bits = evaluate_json_vector(unit_spec, &report["non_monotonic"][index]);
        f32::from_bits(bits as u32)
    };
    assert!(evaluate_pair_member(1) < evaluate_pair_member(0));
}

#[test]
fn probe_reports_stochastic_rounding_and_writes_no_unit() {
    let directory = TestDirectory::new();
    run_probe(&directory, "v100-fp16-fp32:out_round=sr_a", "")
        .assert_exit_code(3)
        .assert_output_contains(
            "stochastic rounding of the result to 23 bits, with the probabilities of sr_a",
        );
    assert!(!directory.get_path("sim_results").exists());
}

#[test]
fn probe_rejects_malformed_output_and_invalid_options() {
    let directory = TestDirectory::new();
    run_probe(&directory, "v100-fp16-fp32 | sed 5q", "")
        .assert_exit_code(2)
        .assert_output_contains("at row 6 of");
    run_probe(&directory, "v100-fp16-fp32 | sed 3s/x/y/", "")
        .assert_exit_code(2)
        .assert_output_contains("at row 3 of");
    directory
        .run_dotcheck("probe --exec true --in-format fp16 --acc-format fp32 --lanes 0")
        .assert_exit_code(2)
        .assert_output_contains("1 to 256 lanes");
    directory
        .run_dotcheck("probe --exec true")
        .assert_exit_code(2)
        .assert_output_contains("--lanes");
}

/// Records vectors of `unit_spec` in `recorded.csv`, and returns the first match of `identify`.
fn identify_best_match(directory: &TestDirectory, unit_spec: &str) -> Value {
    let command = format!("vectors {unit_spec} --stimulus close --vectors 256 --out recorded.csv");
    directory.run_dotcheck(&command).assert_exit_code(0);
    let ranking = directory
        .run_dotcheck("identify recorded.csv --in-format fp16 --acc-format fp32 --json")
        .assert_exit_code(0)
        .parse_json();
    ranking["matches"][0].clone()
}

#[test]
fn identify_finds_profile_and_modified_profile() {
    let directory = TestDirectory::new();
    let profile = identify_best_match(&directory, "v100-fp16-fp32");
    assert_eq!(profile["name"], "v100-fp16-fp32");
    assert_eq!(profile["rate"], 1.0);

    let modified = identify_best_match(&directory, "v100-fp16-fp32:frac_bits=21");
    assert_eq!(modified["library"], false);
    assert_eq!(modified["rate"], 1.0);
    let command = format!("replay {} recorded.csv", modified["name"]);
    directory.run_dotcheck(&command).assert_exit_code(0);
}

#[test]
fn identify_rejects_file_without_vectors_or_results() {
    let directory = TestDirectory::new();
    directory.write_file("empty.csv", "a0,b0,c,d\n");
    directory
        .run_dotcheck("identify empty.csv --in-format fp16 --acc-format fp32")
        .assert_exit_code(2)
        .assert_output_contains("no vectors");
    directory.write_file("operands.csv", "a0,b0,c\n0x0,0x0,0x0\n");
    directory
        .run_dotcheck("identify operands.csv --in-format fp16 --acc-format fp32")
        .assert_exit_code(2)
        .assert_output_contains("no column `d`");
}

#[test]
fn distinguishing_vectors_pass_first_unit_and_fail_second() {
    let directory = TestDirectory::new();
    directory
        .run_dotcheck("vectors --distinguish v100-fp16-fp32 a100-fp16-fp32 --out vectors.csv")
        .assert_exit_code(0);
    let passing = directory.run_dotcheck("replay v100-fp16-fp32 vectors.csv --json");
    assert_eq!(passing.assert_exit_code(0).parse_json()["vectors"], 5);
    let failing = directory.run_dotcheck("replay a100-fp16-fp32 vectors.csv --json");
    assert_eq!(failing.assert_exit_code(1).parse_json()["mismatches"], 5);
    directory
        .run_dotcheck("vectors --distinguish a100-fp16-fp32 a100-bf16-fp32")
        .assert_exit_code(2)
        .assert_output_contains("different formats");
}
