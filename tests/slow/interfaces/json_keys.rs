//! Checks that each command's `--json` output still has the recorded keys, with the recorded types.

use std::collections::BTreeSet;

use serde_json::Value;

use super::record::assert_contains_record;
use crate::common::TestDirectory;

/// Each line has a label and the arguments. Later lines read the files of earlier ones.
const COMMANDS: &str = "\
units units
unit units h100-fp16-fp32
init init --top my_dot my_dot.sv my_model.c -o draft.toml
run run h100-fp16-fp32 --vectors 1e5
run run --bench dotcheck.toml --vectors 1e5
run run --bench dotcheck.toml --vectors 1e5 --engine gates
run run --bench wrong_unit.toml --vectors 1e4
run run --bench wrong_protocol.toml --vectors 1e4 --out protocol
replay replay --bench wrong_unit.toml sim_results/mismatches.csv --out replayed
vectors vectors h100-fp16-fp32 --stimulus normal --vectors 2e4 --out capture.csv
replay replay h100-fp16-fp32 capture.csv --out replayed
distinguish vectors --distinguish a100-fp16-fp32 h100-fp16-fp32 --out distinguish.csv
mutate mutate v100-fp16-fp16:block=1 --mutants 60 --vectors 100 --solver-time 1 --out mutants
regress regress list.toml --out baseline
regress regress list.toml --seed 1 --shard 1/2 --out shard1
regress regress list.toml --seed 1 --shard 2/2 --out shard2
merge merge shard1 shard2 --out merged --baseline baseline
stats stats simd-sum:len=64,simd=4 --samples 2e4
stats stats h100-fp16-fp32:frac_bits=22 --against h100-fp16-fp32 --samples 2e4
stats stats h100-fp16-fp32 --file capture.csv --samples 2e4
stats stats --bench dotcheck.toml --samples 2e4
thresholds thresholds simd-sum:len=64,simd=4 --against simd-sum:len=64,simd=1
pin pin v100-fp16-fp32 --file pinned.toml --samples 1e5
explore explore v100-fp16-fp16 --block 1 --lanes 2 --frac-bits 12,14 --out-round rne --samples 1e4 --budget 20
probe probe --bench dotcheck.toml
probe probe --bench dotcheck.toml --model cmodel -o probed.toml
identify identify capture.csv --in-format fp16 --acc-format fp32
curate compare --op matmul --terms 64 --format fp16 --curate same-sign --out case
gemm gemm v100-fp16-fp16 h100-fp16-fp32 case/A.npy case/B.npy case/expected.npy --models cmodel
gemm gemm v100-fp16-fp16 case/A.npy case/B.npy -o product.npy
gemm gemm v100-fp16-fp16 case/A.npy case/B.npy -o product.npy --no-report
compare compare --ulp 0 --format fp16 case/expected.npy product.npy
compare compare --op matmul --format fp16 case/expected.npy product.npy --inputs case/A.npy case/B.npy
study study harmonic --format e4m3 -n 100 --out studies
shadow shadow two_sums.c";

const REGRESSION_LIST: &str = "\
[[entry]]
units = ['h100-fp16-fp32']
vectors = 1e5

[[entry]]
bench = 'wrong_unit.toml'
vectors = 1e5
";

/// Adds the path and type of each value under `value`. Array elements share one path.
fn collect_key_paths(path: &str, value: &Value, key_paths: &mut BTreeSet<String>) {
    let type_name = match value {
        Value::Null => "null",
        Value::Bool(_) => "boolean",
        Value::Number(_) => "number",
        Value::String(_) => "string",
        Value::Array(elements) => {
            for element in elements {
                collect_key_paths(&format!("{path}[]"), element, key_paths);
            }
            "array"
        }
        Value::Object(members) => {
            for (key, member) in members {
                collect_key_paths(&format!("{path}.{key}"), member, key_paths);
            }
            "object"
        }
    };
    key_paths.insert(format!("{path} {type_name}"));
}

/// Creates the example design, a copy with the wrong unit, and a copy that drops results.
fn create_inputs() -> TestDirectory {
    let directory = TestDirectory::new();
    directory
        .copy_project_files("examples/own_design", ".")
        .copy_project_files("examples/shadow", ".")
        .write_file("list.toml", REGRESSION_LIST);
    let bench = directory.read_file("dotcheck.toml");
    let rtl = directory.read_file("my_dot.sv");
    directory
        .write_file("wrong_unit.toml", &bench)
        .replace_text(
            "wrong_unit.toml",
            "\"v100-fp16-fp32\"",
            "\"v100-fp16-fp32:frac_bits=22\"",
        )
        .write_file(
            "wrong_protocol.toml",
            bench.replace("my_dot.sv", "always_ready.sv"),
        )
        .write_file("always_ready.sv", rtl)
        .replace_text(
            "always_ready.sv",
            "assign in_ready = ",
            "assign in_ready = 1'b1 || ",
        );
    directory
}

#[test]
#[ignore = "needs Yosys and clang"]
fn json_output_has_recorded_keys() {
    let directory = create_inputs();
    let mut key_paths = BTreeSet::new();
    for line in COMMANDS.lines() {
        let (label, arguments) = line.split_once(' ').unwrap();
        let output = directory.run_dotcheck(&format!("--json {arguments}"));
        assert_ne!(output.status, 2, "{arguments}: {}", output.stderr);
        key_paths.insert(format!("exit code {}: {arguments}", output.status));
        collect_key_paths(label, &output.parse_json(), &mut key_paths);
    }
    assert_contains_record("json_keys.txt", &key_paths);
}
