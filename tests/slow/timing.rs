//! Tests the detection of faults that need a long history (many cycles without a reset), a vector
//! offered during reset, a receiver that waits for `out_valid`, or a stated latency.
//!
//! The designs in tests/designs/timing select their behaviour from an environment variable.

use crate::common::{CommandOutput, TestDirectory};

fn copy_designs() -> TestDirectory {
    let directory = TestDirectory::new();
    directory.copy_project_files("tests/designs/timing", ".");
    directory
}

fn run_with_behaviour(
    directory: &TestDirectory,
    behaviour: &str,
    arguments: &str,
) -> CommandOutput {
    let mut command = directory.build_command(&format!("{arguments} --jobs 1"));
    command.env("BEHAVIOUR", behaviour).output().unwrap().into()
}

/// Runs the first eighth of a default run. It contains one long history of each kind, such as many
/// results without a reset, a long stall and a long gap.
fn check_design(directory: &TestDirectory, design: &str, behaviour: &str) -> CommandOutput {
    let arguments = format!("run --bench {design}.toml --stimulus mixed --vectors 131072");
    run_with_behaviour(directory, behaviour, &arguments)
}

/// Checks that a fault fails a run and the replay of its short vector file, and has a waveform.
fn assert_fault_is_reproduced(design: &str, behaviour: &str, expected_text: &str) {
    let directory = copy_designs();
    check_design(&directory, design, behaviour)
        .assert_exit_code(1)
        .assert_output_contains(expected_text);
    assert!(
        directory
            .read_file("sim_results/mismatches.csv")
            .lines()
            .count()
            < 100,
        "{behaviour}"
    );
    assert!(
        directory
            .get_path("sim_results/mismatches.case1.fst")
            .is_file(),
        "{behaviour}"
    );
    let replay = format!("replay --bench {design}.toml sim_results/mismatches.csv");
    run_with_behaviour(&directory, behaviour, &replay).assert_exit_code(1);
    run_with_behaviour(&directory, "None", &replay).assert_exit_code(0);
}

#[test]
fn faults_after_long_histories_fail_and_replay() {
    for (behaviour, expected_text) in [
        (
            "WrongAfterManyResults",
            "sent 131,073 times without a reset",
        ),
        ("OneWrongResult", "sent 70,001 times without a reset"),
        ("LosesOneResult", "times without a reset"),
        ("LongStallCorrupts", "out_ready low for 409"),
        ("LongGapCorrupts", "after 4096 idle cycles"),
    ] {
        assert_fault_is_reproduced("pipeline", behaviour, expected_text);
    }
}

#[test]
fn long_sum_faults_fail_and_replay() {
    for (behaviour, expected_text) in [
        ("SkipsBeat9", "beats that cycles through its blocks"),
        ("SkipsBeat1001", "as a sum of "),
        ("RestartsAtBeat4097", "as a sum of 4"),
        ("LateGapErases", "after 1 idle cycles"),
        ("MissesLateLargest", "without its last block in the first"),
        ("WrongAfterManySums", "times without a reset"),
    ] {
        assert_fault_is_reproduced("accumulator", behaviour, expected_text);
    }
}

#[test]
fn reset_and_flush_faults_after_pauses_fail_and_replay() {
    for (behaviour, expected_text) in [
        ("IgnoresResetAfterStall", "after a reset that follows 200"),
        ("IgnoresFlushAfterStall", "after a flush that follows 200"),
        (
            "FlushAfterGapCorrupts",
            "after a flush that follows 2000 idle cycles",
        ),
    ] {
        assert_fault_is_reproduced("pipeline", behaviour, expected_text);
    }
}

#[test]
fn fault_after_512_flushes_without_reset_fails() {
    check_design(&copy_designs(), "pipeline", "FlushLeaksCredit")
        .assert_exit_code(1)
        .assert_output_contains("after a flush");
}

#[test]
fn results_before_the_last_beat_are_compared_with_partial_sums() {
    let directory = copy_designs();
    directory.replace_text(
        "accumulator.toml",
        "clear = ",
        "out_valid = \"out_valid\", clear = ",
    );
    let run_arguments = "run --bench accumulator.toml --stimulus mixed --vectors 4096";
    run_with_behaviour(&directory, "None", run_arguments)
        .assert_exit_code(0)
        .assert_output_contains("d of partial sums");
    for behaviour in ["BypassesPartialSum", "BypassesLatePartialSum"] {
        run_with_behaviour(&directory, behaviour, run_arguments)
            .assert_exit_code(1)
            .assert_output_contains("a partial sum was wrong");
    }
    let replay = "replay --bench accumulator.toml sim_results/mismatches.csv";
    let without_golden = format!("{replay} --models rtl");
    run_with_behaviour(&directory, "None", &without_golden)
        .assert_exit_code(0)
        .assert_output_contains("were not compared");
    run_with_behaviour(&directory, "None", replay).assert_exit_code(0);
    run_with_behaviour(&directory, "BypassesLatePartialSum", replay).assert_exit_code(1);
}

#[test]
fn design_may_ignore_flush_while_enable_is_low() {
    let directory = copy_designs();
    directory.replace_text("pipeline.toml", "out_ready = ", "enable = ");
    check_design(&directory, "pipeline", "StopsWhileDisabled")
        .assert_exit_code(0)
        .assert_output_contains("flushes");
}

#[test]
fn replay_reports_timing_that_design_has_no_port_for() {
    let directory = copy_designs();
    directory.write_file("timed.csv", "a0,c,d,interrupt,stall\n0x2,0x2,0x4,flush,3\n");
    run_with_behaviour(
        &directory,
        "None",
        "replay --bench accumulator.toml timed.csv",
    )
    .assert_exit_code(0)
    .assert_output_contains("do not allow: flush, stall");
}

#[test]
fn lanes_or_max_beats_limit_sum_length() {
    let directory = copy_designs();
    check_design(&directory, "accumulator", "None")
        .assert_exit_code(0)
        .assert_output_contains("sum: 8,");
    directory.replace_text(
        "accumulator.toml",
        "latency = 1",
        "latency = 1\nmax_beats = 1000",
    );
    check_design(&directory, "accumulator", "SkipsBeat1001")
        .assert_exit_code(0)
        .assert_output_contains("sum: 1,000 beats");
    directory.replace_text("accumulator.toml", "operands=ac", "operands=ac,lanes=8");
    check_design(&directory, "accumulator", "None")
        .assert_exit_code(2)
        .assert_output_contains("max_beats = 1000 needs");
    directory.replace_text("accumulator.toml", "max_beats = 1000", "");
    check_design(&directory, "accumulator", "SkipsBeat9")
        .assert_exit_code(0)
        .assert_output_contains("sum: 8 beats");
}

#[test]
fn handshake_faults_fail_and_replay() {
    for (behaviour, expected_text) in [
        ("CapturesInReset", "offered during reset"),
        ("ValidNeedsReady", "out_valid waits for out_ready"),
        ("StallsWhileEmpty", "wait_for_valid = false"),
    ] {
        assert_fault_is_reproduced("pipeline", behaviour, expected_text);
    }
}

#[test]
fn legal_designs_pass_and_scope_reports_timing_coverage() {
    let directory = copy_designs();
    check_design(&directory, "pipeline", "ReadyNeedsValid").assert_exit_code(0);
    check_design(&directory, "pipeline", "CapturesInFlush").assert_exit_code(0);
    let outcome = run_with_behaviour(&directory, "None", "run --bench pipeline.toml --json");
    let reached =
        &outcome.assert_exit_code(0).parse_json()["targets"][0]["scope"]["protocol"]["reached"];
    for (key, min_value) in [
        ("longest_history", 1 << 17),
        ("longest_stall", 1 << 13),
        ("longest_gap", 1 << 13),
        ("reset_offers", 100),
        ("valid_waits", 1000),
        ("latency_checks", 500_000),
    ] {
        assert!(
            reached[key].as_u64().unwrap() > min_value,
            "{key} in {reached}"
        );
    }
}

#[test]
fn handshake_keys_change_rules_and_appear_in_report() {
    for (key, behaviour, expected_status, expected_text) in [
        (
            "offer_in_reset = false",
            "CapturesInReset",
            0,
            "waived by offer_in_reset=false",
        ),
        (
            "wait_for_valid = false",
            "StallsWhileEmpty",
            0,
            "waived by wait_for_valid=false",
        ),
        (
            "offer_in_flush = true",
            "None",
            0,
            "vectors offered in flush",
        ),
        (
            "offer_in_flush = true",
            "CapturesInFlush",
            1,
            "after a flush",
        ),
    ] {
        let directory = copy_designs();
        directory.replace_text(
            "pipeline.toml",
            "latency = 2",
            &format!("latency = 2\n{key}"),
        );
        check_design(&directory, "pipeline", behaviour)
            .assert_exit_code(expected_status)
            .assert_output_contains(expected_text);
    }
}

#[test]
fn stated_latency_is_checked_against_out_valid() {
    for latency in [1, 7] {
        let directory = copy_designs();
        directory.replace_text(
            "pipeline.toml",
            "latency = 2",
            &format!("latency = {latency}"),
        );
        check_design(&directory, "pipeline", "None")
            .assert_exit_code(1)
            .assert_output_contains(&format!(
                "states latency = {latency}, but a result had a latency of 2"
            ));
    }
}

#[test]
fn regression_includes_long_history() {
    let directory = copy_designs();
    directory.write_file(
        "list.toml",
        "[[entry]]\nbench = 'pipeline.toml'\nstatistics = false\n",
    );
    let arguments = "regress list.toml --out results";
    run_with_behaviour(&directory, "WrongAfterManyResults", arguments)
        .assert_exit_code(1)
        .assert_output_contains("rtl differs");
}

#[test]
#[ignore = "needs Yosys"]
fn gate_engine_detects_timing_faults() {
    let arguments = "run --bench pipeline.toml --engine gates --stimulus mixed --vectors 131072";
    let directory = copy_designs();
    run_with_behaviour(&directory, "None", arguments).assert_exit_code(0);
    // These faults exist only in the netlist, so the chunks that Verilator runs cannot detect them.
    for (behaviour, expected_text) in [
        ("CapturesInReset", "offered during reset"),
        ("ValidNeedsReady", "continued only after out_ready rose"),
    ] {
        let directory = copy_designs();
        directory.replace_text("synthesized.svh", "None", behaviour);
        let output = run_with_behaviour(&directory, "None", arguments).assert_exit_code(1);
        output
            .assert_output_contains("simulation-synthesis mismatch")
            .assert_output_contains(expected_text);
    }
    // Each of the gate engine's parallel instances of the netlist receives few vectors, so only
    // Verilator can detect this fault.
    directory.replace_text("synthesized.svh", "None", "OneWrongResult");
    run_with_behaviour(&directory, "OneWrongResult", arguments)
        .assert_exit_code(1)
        .assert_output_contains("sent 70,001 times");
}
