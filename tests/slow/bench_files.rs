//! Tests the features of bench files on the small designs in tests/designs. Each design must pass,
//! and then fail once the feature under test is described incorrectly or is broken.

use dotcheck::bench::Target;

use crate::common::{CommandOutput, TestDirectory};

fn copy_designs() -> TestDirectory {
    let directory = TestDirectory::new();
    for subdirectory in [".", "include", "library"] {
        directory.copy_project_files(&format!("tests/designs/{subdirectory}"), subdirectory);
    }
    directory
}

fn run_bench(directory: &TestDirectory, bench: &str) -> CommandOutput {
    directory.run_dotcheck(&format!(
        "run --stimulus mixed --vectors 20000 --bench {bench}"
    ))
}

/// Asserts that `bench` passes, and returns the name and the models of each target.
#[track_caller]
fn assert_bench_passes(directory: &TestDirectory, bench: &str) -> Vec<String> {
    let outcome = run_bench(directory, &format!("{bench} --json"))
        .assert_exit_code(0)
        .parse_json();
    let describe_target = |target: &serde_json::Value| {
        assert!(target["vectors"].as_u64().unwrap() >= 20_000);
        format!("{} {}", target["name"], target["models"]).replace('"', "")
    };
    outcome["targets"]
        .as_array()
        .unwrap()
        .iter()
        .map(describe_target)
        .collect()
}

#[test]
fn combinational_design_receives_every_source_and_port_type() {
    let directory = copy_designs();
    assert_eq!(
        assert_bench_passes(&directory, "port_types.toml"),
        ["port_types [golden,cmodel,rtl]"]
    );
    directory.replace_text("port_types.toml", "!exact", "exact");
    run_bench(&directory, "port_types.toml")
        .assert_exit_code(1)
        .assert_output_contains("wrong flags (inexact)");
}

#[test]
fn build_is_cached_until_included_file_changes() {
    let directory = copy_designs();
    run_bench(&directory, "port_types.toml")
        .assert_exit_code(0)
        .assert_output_contains("verilating");
    assert!(
        !run_bench(&directory, "port_types.toml")
            .assert_exit_code(0)
            .stderr
            .contains("verilating")
    );
    for (file, correct_text, wrong_text) in [
        ("include/tiny.svh", ">=", ">"),
        ("include/offset.h", "2", "3"),
    ] {
        directory.replace_text(file, correct_text, wrong_text);
        run_bench(&directory, "port_types.toml")
            .assert_exit_code(1)
            .assert_output_contains("rtl differs from");
        directory.copy_project_files("tests/designs/include", "include");
    }
}

#[test]
fn fixed_latency_variants_check_reset_length_and_latency() {
    let directory = copy_designs();
    let expected_targets = [
        "fixed_latency (short) [golden,rtl]",
        "fixed_latency (long) [golden,rtl]",
    ];
    assert_eq!(
        assert_bench_passes(&directory, "fixed_latency.toml"),
        expected_targets
    );
    assert_eq!(
        assert_bench_passes(&directory, "fixed_latency.toml --variant long"),
        expected_targets[1..]
    );
    directory.replace_text("fixed_latency.toml", "cycles = 3", "cycles = 2");
    run_bench(&directory, "fixed_latency.toml --variant short").assert_exit_code(1);
    directory.replace_text(
        "fixed_latency.toml",
        "cycles = 2",
        "cycles = 2, in_flight = false",
    );
    assert_bench_passes(&directory, "fixed_latency.toml --variant short");
    directory.replace_text("fixed_latency.toml", "ExtraStages + 1", "ExtraStages");
    run_bench(&directory, "fixed_latency.toml --variant long").assert_exit_code(1);
    directory.replace_text("fixed_latency.toml", "\"ExtraStages\"", "\"Stages\"");
    run_bench(&directory, "fixed_latency.toml")
        .assert_exit_code(2)
        .assert_output_contains("names in `parameters`");
}

#[test]
fn valid_ready_sweep_checks_tags_and_flush() {
    let directory = copy_designs();
    assert_eq!(
        assert_bench_passes(&directory, "stream.toml"),
        [
            "stream (TagBits=3) [golden,rtl]",
            "stream (TagBits=70) [golden,rtl]"
        ]
    );
    directory.replace_text("stream.sv", "{sum, tag_in}", "{sum, tag_in << 1 >> 1}");
    run_bench(&directory, "stream.toml --variant TagBits=70")
        .assert_exit_code(1)
        .assert_output_contains("tag_out differs from tag_in");
    directory
        .copy_project_files("tests/designs", ".")
        .replace_text("stream.sv", "!flush && ", "");
    run_bench(&directory, "stream.toml --variant TagBits=3").assert_exit_code(1);
}

#[test]
fn valid_only_design_is_driven_at_its_interval() {
    let directory = copy_designs();
    assert_bench_passes(&directory, "multicycle.toml");
    directory.replace_text("multicycle.toml", "interval = 3", "interval = 2");
    run_bench(&directory, "multicycle.toml").assert_exit_code(1);
}

#[test]
fn running_sum_is_cleared_by_clear_cycle_and_reset() {
    let directory = copy_designs();
    assert_eq!(
        assert_bench_passes(&directory, "mac.toml"),
        ["mac [golden,cmodel,rtl]"]
    );
    directory.replace_text("mac.sv", "if (rst) total <= '0", "if (rst) total <= 6'd12");
    run_bench(&directory, "mac.toml")
        .assert_exit_code(1)
        .assert_output_contains("rtl differs from");
}

#[test]
fn tile_results_are_in_row_major_order() {
    let directory = copy_designs();
    assert_bench_passes(&directory, "tile.toml");
    directory.replace_text(
        "tile.sv",
        "columns[col]",
        "columns[row == 1 ? 2 - col : col]",
    );
    run_bench(&directory, "tile.toml").assert_exit_code(1);
}

#[test]
fn stochastic_design_receives_random_bits() {
    let directory = copy_designs();
    assert_bench_passes(&directory, "stochastic.toml");
    directory.replace_text("stochastic.toml", "\"random_bit\"", "\"!random_bit\"");
    run_bench(&directory, "stochastic.toml").assert_exit_code(1);
}

#[test]
fn cmodel_without_rtl_runs_as_c_and_cpp() {
    let directory = copy_designs();
    assert_eq!(
        assert_bench_passes(&directory, "model.toml"),
        ["compute_dot [golden,cmodel]"]
    );
    directory
        .write_file("tiny.cpp", "#include \"tiny.c\"\n")
        .replace_text("model.toml", "tiny.c", "tiny.cpp");
    run_bench(&directory, "model.toml")
        .assert_exit_code(2)
        .assert_output_contains("extern \"C\"");
    directory.write_file(
        "tiny.cpp",
        "#include <stdlib.h>\nextern \"C\" {\n#include \"tiny.c\"\n}\n",
    );
    assert_bench_passes(&directory, "model.toml");
    directory.replace_text("model.toml", "LANES = 3", "LANES = 2");
    run_bench(&directory, "model.toml")
        .assert_exit_code(1)
        .assert_output_contains("cmodel differs");
}

#[test]
fn cmodel_can_replace_golden_as_reference() {
    let directory = copy_designs();
    // The RTL and the C-model now both omit a lane, so no unit describes them.
    directory.replace_text("include/tiny.svh", "lane < 3", "lane < 2");
    directory.replace_text("port_types.toml", "LANES = 3", "LANES = 2").replace_text(
        "port_types.toml",
        "unit = \"tiny.toml\"",
        "unit = { in_format = \"e2m1\", acc_format = \"e3m2\", block = 3 }\nreference = \"cmodel\"",
    );
    run_bench(&directory, "port_types.toml")
        .assert_exit_code(2)
        .assert_output_contains("a C-model gives no flags");
    directory.replace_text("port_types.toml", "inexact = \"!exact\"", "");
    assert_eq!(
        assert_bench_passes(&directory, "port_types.toml"),
        ["port_types [cmodel,rtl]"]
    );
    directory.replace_text("port_types.toml", "LANES = 2", "LANES = 3");
    run_bench(&directory, "port_types.toml")
        .assert_exit_code(1)
        .assert_output_contains("rtl differs");
}

#[test]
fn invalid_wiring_is_rejected_with_port_list() {
    let directory = copy_designs();
    for (old_text, new_text, expected_message) in [
        ("key = \"10'h201\"\n", "", "nothing drives `key`"),
        (
            "\"request.boxed[1:0]\" = -1\n",
            "",
            "nothing drives bits 1:0 of `request`",
        ),
        (
            "result[7:2]",
            "result",
            "`result` has 10 bits, but 6 are needed",
        ),
        (
            "a{lane}",
            "a0",
            "`a0` has 4 bits, but 12 are needed (3 of 4)",
        ),
        (
            "\"10'h201\"",
            "1024",
            "1024 does not fit the 10 bits of `key`",
        ),
        ("10'h201", "12'hfff", "does not fit the 10 bits of `key`"),
        (
            "\"10'h201\"",
            "-513",
            "-513 does not fit the 10 bits of `key`",
        ),
        (
            "key = \"",
            "a1 = 0\nkey = \"",
            "bit 0 of `a1` is driven twice",
        ),
        ("b = \"b\"", "b = \"result\"", "`result` is an output"),
        ("request.addend", "request.adend", "addend"),
    ] {
        directory
            .copy_project_files("tests/designs", ".")
            .replace_text("port_types.toml", old_text, new_text);
        run_bench(&directory, "port_types.toml")
            .assert_exit_code(2)
            .assert_output_contains(expected_message)
            .assert_output_contains("input  b[0:2][3:0] (12 bits)");
    }
}

#[test]
fn sweeps_give_every_combination_up_to_the_build_limit() {
    let directory = copy_designs();
    let load_target_names = |parameters: &str| -> dotcheck::Result<Vec<String>> {
        directory.copy_project_files("tests/designs", ".");
        directory.replace_text("stream.toml", "TagBits = [3, 70]", parameters);
        let targets = Target::from_bench(&directory.get_path("stream.toml"), None)?;
        Ok(targets
            .iter()
            .map(|target| target.get_name().into())
            .collect())
    };
    assert_eq!(load_target_names("TagBits = 3").unwrap(), ["stream"]);
    assert_eq!(
        load_target_names("A = [1, 2], B = 0, C = [3, 4]").unwrap(),
        [
            "stream (A=1,C=3)",
            "stream (A=1,C=4)",
            "stream (A=2,C=3)",
            "stream (A=2,C=4)"
        ]
    );

    let digits = "[0, 1, 2, 3, 4, 5, 6, 7, 8, 9]";
    let three_sweeps = format!("A = {digits}, B = {digits}, C = {digits}");
    assert_eq!(load_target_names(&three_sweeps).unwrap().len(), 1000);
    for (parameters, expected_message) in [
        (
            format!("{three_sweeps}, D = [0, 1]"),
            "limit of 1000 builds",
        ),
        ("A = []".into(), "the sweep of `A` needs at least one value"),
        ("A = [1, 1]".into(), "two variants are named `A=1`"),
    ] {
        let message = load_target_names(&parameters).unwrap_err().to_string();
        assert!(message.contains(expected_message), "{message}");
    }
}
