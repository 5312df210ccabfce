//! Tests the command line with models that need no build.

use crate::common::{CommandOutput, TestDirectory};

const SOFTWARE_MODELS: &str = "--models golden,cmodel";

#[test]
fn invalid_input_exits_with_status_2_and_reports_cause() {
    let directory = TestDirectory::new();
    directory
        .write_file("empty.csv", "a0,b0,c,d\n")
        .write_file("no_d.csv", "a0,b0,c\n0x0,0x0,0x0\n");
    directory.write_file("bad.csv", "a0,b0,c,d\n0x0,0x0,0x0,0x0\n0x0,one,0x0,0x0\n");
    directory
        .write_file("unit.toml", "base = 'v100-fp16-fp32'\nfrac_bit = 3\n")
        .write_file("pins.toml", "format = 2\n");
    directory.write_file("bench.toml", "unit = 'ieee'\n[cmodel]\nsource = ['m.c']\n");
    for (arguments, expected_message) in [
        ("run h10-fp16-fp32", "the nearest is `h100-fp16-fp32`"),
        (
            "run unit.toml",
            "unit.toml:2:12: unknown key `frac_bit`; the nearest is `frac_bits`",
        ),
        (
            "run --bench bench.toml",
            "bench.toml:3:1: unknown key `source`; the nearest is `sources`",
        ),
        ("run --vectors 0", "at least 1"),
        ("run --stimulus corners", "corner"),
        (
            "run --stimulus exhaustive",
            "at most 2^48 can be enumerated",
        ),
        ("run --signatures pins.toml", "the file has format 2"),
        ("run --csv unit.toml", "must end in .csv"),
        (
            "run h100-fp16-fp32 --models golden",
            "needs at least two models",
        ),
        ("run h100-fp16-fp32 --top tile:0x2", "is not MxN"),
        (
            "run h100-fp16-fp32:in_format=e2m1 --models golden,rtl",
            "there is no RTL for in_format=e2m1",
        ),
        ("run ieee", "the C-model does not cover nan=quiet"),
        ("replay v100-fp16-fp32 empty.csv", "nothing was compared"),
        ("replay v100-fp16-fp32 no_d.csv", "no column `d`"),
        (
            "replay v100-fp16-fp32 bad.csv",
            "bad.csv:3: column 2 (b0): `one`",
        ),
        (
            "replay v100-fp16-fp32 absent.csv",
            "absent.csv: No such file",
        ),
        ("replay empty.csv", "a UNIT and a FILE"),
    ] {
        let output = directory.run_dotcheck(arguments).assert_exit_code(2);
        let output = output.assert_output_contains(expected_message);
        assert_eq!(output.stdout, "", "{arguments}");
    }
}

#[test]
fn verilator_is_required_only_for_units_that_are_not_built_in() {
    let directory = TestDirectory::new();
    let run_without_verilator = |arguments| {
        let mut command = directory.build_command(arguments);
        CommandOutput::from(command.env("VERILATOR", "/absent").output().unwrap())
    };
    let output = run_without_verilator("run h100-fp16-fp32:frac_bits=24")
        .assert_exit_code(2)
        .assert_output_contains("make tools");
    assert_eq!(output.stderr.lines().count(), 1);
    assert_ne!(
        run_without_verilator("run --vectors 64 --stimulus bits").status,
        2
    );
}

#[test]
fn generated_vectors_replay_on_same_unit_and_fail_on_changed_unit() {
    let directory = TestDirectory::new();
    for unit in [
        "a100-tf32-fp32:lanes=6",
        "fixed-float:addends=5",
        "v100-fp16-fp16:out_round=sr_c",
    ] {
        let vectors = directory
            .run_dotcheck(&format!("vectors {unit} --vectors 2000 --flags"))
            .assert_exit_code(0)
            .stdout;
        let summary = directory
            .write_file("v.csv", vectors)
            .run_dotcheck(&format!("replay {unit} v.csv {SOFTWARE_MODELS} --json"))
            .assert_exit_code(0)
            .parse_json();
        assert_eq!(summary["verdict"], "pass");
        assert_eq!(summary["vectors"], 2000);
        assert_eq!(summary["mismatches"], 0);
        let changed_unit_summary = directory
            .run_dotcheck(&format!("replay {unit},frac_bits=20 v.csv --json"))
            .assert_exit_code(1)
            .parse_json();
        assert!(changed_unit_summary["mismatches"].as_u64().unwrap() > 0);
    }
}

#[test]
fn results_do_not_depend_on_job_count() {
    let directory = TestDirectory::new();
    let run_with_jobs = |job_count: u32| {
        let mut summary = directory
            .run_dotcheck(&format!(
                "run v100-fp16-fp32:frac_bits=9 {SOFTWARE_MODELS} --vectors 70000 -j {job_count} --csv --json"
            ))
            .assert_exit_code(0)
            .parse_json();
        summary["targets"][0]["seconds"].take();
        summary
    };
    let serial_summary = run_with_jobs(1);
    let serial_csv = directory.read_file("sim_results/vectors.csv");
    let parallel_summary = run_with_jobs(3);
    let parallel_csv = directory.read_file("sim_results/vectors.csv");
    assert_eq!(serial_summary, parallel_summary);
    // `assert_eq!` would print both files, of 70,000 lines each.
    assert!(serial_csv == parallel_csv);
    assert_eq!(serial_csv.lines().count(), 70_001);
    assert!(serial_csv.starts_with("a0,a1,a2,a3,b0,b1,b2,b3,c,d,golden,cmodel,error\n"));
    assert!(serial_summary["targets"][0]["statistics"]["verdict"].is_null());
}

#[test]
fn run_tests_unit_against_signature_pinned_under_its_name() {
    let directory = TestDirectory::new();
    directory.write_file("unit.toml", "base = 'v100-fp16-fp32'\nfrac_bits = 22\n");
    let run_arguments =
        format!("run unit.toml {SOFTWARE_MODELS} --vectors 100 --signatures signatures.toml");
    directory
        .run_dotcheck("pin unit.toml --samples 5e5")
        .assert_exit_code(0);
    directory
        .run_dotcheck(&run_arguments)
        .assert_exit_code(0)
        .assert_output_contains("(pinned ");
    directory
        .replace_text("unit.toml", "22", "21")
        .run_dotcheck(&run_arguments)
        .assert_exit_code(1)
        .assert_output_contains("in two independent runs");
    directory
        .run_dotcheck("pin --samples 2000")
        .assert_exit_code(0)
        .assert_output_contains(", was ");
    directory.run_dotcheck(&run_arguments).assert_exit_code(3);
}

#[test]
fn units_reports_validation_evidence() {
    let directory = TestDirectory::new();
    let listing = directory
        .run_dotcheck("units --json")
        .assert_exit_code(0)
        .parse_json();
    let units = listing["units"].as_array().unwrap();
    let get_evidence = |name: &str| {
        let unit = units.iter().find(|unit| unit["name"] == name).unwrap();
        unit["evidence"].clone()
    };
    assert_eq!(get_evidence("ada-e4m3-fp16"), "silicon");
    assert_eq!(get_evidence("l40s-e4m3-fp16"), "literature");
    directory
        .run_dotcheck("units h100-fp16-fp32")
        .assert_exit_code(0)
        .assert_output_contains("evidence: silicon");
    directory
        .run_dotcheck("units h100-fp16-fp32:block=8")
        .assert_exit_code(0)
        .assert_output_contains("evidence: none");
}
