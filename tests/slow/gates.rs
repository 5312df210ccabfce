//! Tests the gate engine and the `mutate` command.

use serde_json::Value;

use crate::common::instruction_sets::select_supported_isas;
use crate::common::{CommandOutput, TestDirectory};

/// Adds two e2m1 numbers in one pipeline stage with a valid/ready handshake. Its reset is
/// asynchronous.
const ADDER: &str = "module adder (
  input logic clk, rst_n, in_valid, out_ready, input logic [3:0] a, c,
  output logic in_ready, out_valid, output logic [3:0] d);
  function automatic logic signed [5:0] to_half_units(logic [3:0] x);
    logic [5:0] magnitude = x[2:1] == 0 ? 6'(x[0]) : 6'({1'b1, x[0]}) << (x[2:1] - 1);
    return x[3] ? -magnitude : magnitude;
  endfunction
  wire signed [5:0] sum = to_half_units(a) + to_half_units(c);
  wire [5:0] magnitude = sum < 0 ? -sum : sum;
  wire [2:0] code = magnitude >= 12 ? 7 : magnitude >= 8 ? 6
      : magnitude >= 6 ? 5 : magnitude >= 4 ? 4 : magnitude[2:0];
  logic [9:0] count;
  assign in_ready = out_ready || !out_valid;
  always_ff @(posedge clk or negedge rst_n)
    if (!rst_n) {out_valid, count} <= '0;
    else if (in_ready) {out_valid, count} <= {in_valid, count + 10'd1};
  always_ff @(posedge clk) if (in_ready) d <= {sum < 0, code};
endmodule
";
const BENCH: &str = r#"
unit = "ieee:in_format=e2m1,acc_format=e2m1,operands=ac,out_round=rtz,overflow=saturate,ieee_zero=false"
[rtl]
top = "adder"
sources = ["adder.sv"]
clock = "clk"
reset = { port = "rst_n", active = "low" }
[rtl.ports]
a = "a"
c = "c"
d = "d"
in_valid = "in_valid"
in_ready = "in_ready"
out_valid = "out_valid"
out_ready = "out_ready"
"#;
const D_REGISTER: &str = "always_ff @(posedge clk) if (in_ready) d <= {sum < 0, code};";

fn create_adder() -> TestDirectory {
    let directory = TestDirectory::new();
    directory
        .write_file("adder.sv", ADDER)
        .write_file("dotcheck.toml", BENCH);
    directory
}

/// Creates an adder in which only synthesis sees the edit. Verilator's build is then the same for
/// every edit, and is cached.
fn create_adder_with_netlist_edit(old_text: &str, new_text: &str) -> TestDirectory {
    let directory = create_adder();
    let ifdef_prefix = "`ifdef SYNTHESIS\n`include \"netlist.svh\"\n`else\n";
    directory
        .write_file("adder.sv", format!("{ifdef_prefix}{ADDER}`endif\n"))
        .write_file("netlist.svh", ADDER);
    directory.replace_text("netlist.svh", old_text, new_text);
    directory
}

fn run_on_gates(directory: &TestDirectory, arguments: &str) -> CommandOutput {
    directory.run_dotcheck(&format!(
        "run --bench dotcheck.toml --engine gates --stimulus mixed --vectors 5e4 {arguments}"
    ))
}

#[test]
#[ignore = "needs Yosys"]
fn gate_engine_passes_each_top_and_supported_instruction_set() {
    let directory = TestDirectory::new();
    let targets = [
        "v100-fp16-fp16:block=1,lanes=2 --top tile:1x3",
        "v100-fp16-fp16:lanes=32 --top accumulator",
        "fixed-float:addends=16,extra_bits=1",
    ];
    for (target, isa) in targets
        .iter()
        .zip(select_supported_isas("gate engine").iter().cycle())
    {
        let outcome = directory
            .run_dotcheck(&format!(
                "run {target} --isa {isa} --engine gates --vectors 300000 --json"
            ))
            .assert_exit_code(0)
            .parse_json();
        assert_eq!(outcome["targets"][0]["engine"], "gates");
        assert_eq!(outcome["vectors"], 300_000);
    }
}

#[test]
#[ignore = "needs Yosys"]
fn both_engines_give_the_same_results_and_statistics() {
    let directory = TestDirectory::new();
    let measure_statistics = |arguments: &str| {
        let command = format!("run h100-fp16-fp32 --vectors 1e7 --json {arguments}");
        directory
            .run_dotcheck(&command)
            .assert_exit_code(0)
            .parse_json()["targets"][0]["statistics"]
            .clone()
    };
    // Each engine is compared with the golden model, on the same vectors.
    let verilator_result = measure_statistics("--engine verilator");
    assert!(verilator_result["mse"].is_f64());
    assert_eq!(
        measure_statistics("--engine gates --jobs 1"),
        verilator_result
    );
    assert_eq!(
        measure_statistics("--engine gates --jobs 3 --isa avx2"),
        verilator_result
    );
}

#[test]
#[ignore = "needs Yosys"]
fn netlist_only_fault_is_synthesis_mismatch() {
    let next_state = "{in_valid, count + 10'd1}";
    for (old_text, new_text, cause) in [
        ("magnitude >= 12", "magnitude >= 13", "d is 0x"),
        (
            "if (in_ready) d <=",
            "d <=",
            "changed while out_ready was low",
        ),
        ("else if (in_ready) {", "else {", "out_valid fell"),
        (
            next_state,
            "{in_valid || out_valid && count[2], count + 10'd1}",
            "no vector in flight",
        ),
        (next_state, "{1'b0, count}", "out_valid stayed low"),
        ("{out_valid, count} <= '0", "count <= '0", "in the netlist"),
        ("out_ready || !out_valid", "!out_valid", "in the netlist"),
    ] {
        let directory = create_adder_with_netlist_edit(old_text, new_text);
        run_on_gates(&directory, "")
            .assert_exit_code(1)
            .assert_output_contains("simulation-synthesis mismatch")
            .assert_output_contains(cause)
            .assert_output_contains("--engine=gates");
        let replay = "replay --bench dotcheck.toml sim_results/mismatches.csv";
        directory.run_dotcheck(replay).assert_exit_code(0);
        directory
            .run_dotcheck(&format!("{replay} --engine gates"))
            .assert_exit_code(1)
            .assert_output_contains("simulation-synthesis mismatch");
    }
}

#[test]
#[ignore = "needs Yosys"]
fn simulation_only_fault_is_synthesis_mismatch() {
    let directory = create_adder_with_netlist_edit("magnitude >= 12", "magnitude > 11");
    directory.replace_text("adder.sv", "magnitude >= 12", "magnitude >= 13");
    run_on_gates(&directory, "")
        .assert_exit_code(1)
        .assert_output_contains("simulation-synthesis mismatch")
        .assert_output_contains("the netlist is right");
}

#[test]
#[ignore = "needs Yosys"]
fn fault_on_both_engines_is_reported_as_under_verilator() {
    for (old_text, new_text) in [
        ("magnitude >= 12", "magnitude >= 13"),
        ("{sum < 0, code}", "{sum < 0 || &count, code}"),
    ] {
        let directory = create_adder();
        directory.replace_text("adder.sv", old_text, new_text);
        let get_failures = |output: CommandOutput| {
            output.assert_exit_code(1).parse_json()["targets"][0]["failures"].clone()
        };
        let verilator_result = directory
            .run_dotcheck("run --bench dotcheck.toml --stimulus mixed --vectors 5e4 --json");
        assert_eq!(
            get_failures(run_on_gates(&directory, "--json")),
            get_failures(verilator_result),
            "{new_text}"
        );
        assert!(
            directory
                .get_path("sim_results/mismatches.case1.fst")
                .is_file()
        );
    }
}

#[test]
#[ignore = "needs Yosys"]
fn gate_engine_rejects_unsupported_constructs_by_name() {
    for (new_text, name) in [
        ("always_latch if (clk) d = {sum < 0, code};", "a latch (`"),
        (
            "always_ff @(posedge count[0]) d <= {sum < 0, code};",
            "a second clock",
        ),
        (
            "always_ff @(negedge clk) d <= {sum < 0, code};",
            "a falling clock edge",
        ),
        (
            "assign d = {sum < 0, code} ^ (d + a);",
            "a combinational loop",
        ),
        (
            "box u (.a, .d);\nendmodule\n(* blackbox *) module box (input [3:0] a, output [3:0] d);",
            "the black box `box`",
        ),
    ] {
        run_on_gates(&create_adder_with_netlist_edit(D_REGISTER, new_text), "")
            .assert_exit_code(2)
            .assert_output_contains(name);
    }
    run_on_gates(&create_adder(), "--models golden").assert_exit_code(2);
}

#[test]
#[ignore = "needs Yosys"]
fn mutate_classifies_mutants_as_caught_equivalent_or_witnessed() {
    let directory = create_adder();
    let run_mutate = |arguments: &str| {
        directory.run_dotcheck(&format!("mutate --bench dotcheck.toml --json {arguments}"))
    };
    let list_faults_with_status = |outcome: &Value, status: &str| -> Vec<Value> {
        let mutants = outcome["details"].as_array().unwrap().iter();
        mutants
            .filter(|mutant| mutant["fate"] == status)
            .map(|mutant| mutant["fault"].clone())
            .collect()
    };
    // The run covers all 256 inputs, so every surviving mutant is equivalent, and the solver must
    // prove that.
    let long_run = run_mutate("--mutants 300 --vectors 5e4 --min-score 100")
        .assert_exit_code(0)
        .parse_json();
    assert!(long_run["equivalent"].as_u64() > Some(0) && long_run["caught"].as_u64() > Some(200));
    assert!(
        long_run["details"][299]["place"]
            .as_str()
            .unwrap()
            .starts_with("adder.sv:")
    );

    let short_run = run_mutate("--mutants 300 --vectors 12 --min-score 100")
        .assert_exit_code(1)
        .parse_json();
    assert_eq!(
        list_faults_with_status(&short_run, "equivalent"),
        list_faults_with_status(&long_run, "equivalent")
    );
    let witness_count = list_faults_with_status(&short_run, "witnessed").len();
    assert!(
        witness_count > 10
            && directory
                .read_file("sim_results/witnesses.csv")
                .lines()
                .count()
                == witness_count + 1
    );
    directory
        .run_dotcheck("replay --bench dotcheck.toml sim_results/witnesses.csv")
        .assert_exit_code(0);

    directory.replace_text("adder.sv", "magnitude >= 12", "magnitude >= 13");
    run_mutate("--mutants 10")
        .assert_exit_code(2)
        .assert_output_contains("fails without a mutation");
}
