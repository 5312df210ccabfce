//! Tests that the simulated design is the one that the user wrote: language errors, waivers,
//! unknown values, omissions, and changes to every kind of RTL input.

use crate::common::{CommandOutput, TestDirectory};

const CORRECT_BODY: &str = "assign d = sum;";
const RUN_COMMAND: &str = "run --bench design/bench.toml --stimulus mixed --vectors 2000 -j1";

/// Creates a bench in `design/` for `top.sv`. `body` must drive `d` from the correct result `sum`,
/// and `rtl_keys` are added to the table `[rtl]`.
fn create_bench(body: &str, rtl_keys: &str) -> TestDirectory {
    let directory = TestDirectory::new();
    for subdirectory in [".", "include", "library"] {
        directory.copy_project_files(
            &format!("tests/designs/{subdirectory}"),
            &format!("design/{subdirectory}"),
        );
    }
    write_top(&directory, "design/top.sv", body);
    write_bench(&directory, rtl_keys);
    directory
}

fn write_top(directory: &TestDirectory, name: &str, body: &str) {
    let text = format!(
        "module top (input logic clk, rst_n, input logic [11:0] a, b, input logic [5:0] c, output logic [5:0] d);
           logic [5:0] sum;
           tiny_dot core (.a, .b, .c, .nearest(1'b0), .d(sum), .inexact());
           {body}
         endmodule\n"
    );
    directory.write_file(name, text);
}

fn write_bench(directory: &TestDirectory, rtl_keys: &str) {
    let text = format!(
        r#"unit = "tiny.toml"
           [rtl]
           top = "top"
           sources = ["top.sv"]
           library_dirs = ["library"]
           include_dirs = ["include"]
           ports = {{ a = "a", b = "b", c = "c", d = "d" }}
           clock = "clk"
           reset = {{ port = "rst_n", active = "low" }}
           latency = 0
           {rtl_keys}"#
    );
    directory.write_file("design/bench.toml", text);
}

#[test]
fn language_errors_fail_the_build() {
    let directory = create_bench(CORRECT_BODY, "");
    for (rule, body) in [
        ("USERERROR", r#"if (1) $error("unsupported");"#),
        ("USERFATAL", r#"if (1) $fatal(1, "unsupported");"#),
        ("MODDUP", "endmodule module twice; endmodule module twice;"),
        ("SELRANGE", "wire extra = sum[6];"),
        (
            "ENUMVALUE",
            "enum logic {Off, On} state; assign state = sum[0];",
        ),
        ("HIGHZ", "localparam logic Open = 1'bz; wire extra = Open;"),
        ("MULTIDRIVEN", "assign d[0] = ~sum[0];"),
        ("MULTIDRIVEN", "tiny_dot second (a, b, c, 1'b1, d, );"),
        (
            "MULTIDRIVEN",
            "logic q; always_ff @(posedge clk) q <= a[0]; always_ff @(posedge clk) q <= b[0];",
        ),
        (
            "MULTIDRIVEN",
            "logic [3:0] q; always @(posedge clk) for (int i = 0; i < 3; i++) q[i] <= a[i];
             always @(posedge clk) for (int i = 2; i < 4; i++) q[i] <= b[i];",
        ),
    ] {
        write_top(
            &directory,
            "design/top.sv",
            &format!("{CORRECT_BODY}\n{body}"),
        );
        directory
            .run_dotcheck(RUN_COMMAND)
            .assert_exit_code(2)
            .assert_output_contains(&format!("%Error-{rule}: "))
            .assert_output_contains("top.sv:");
    }
}

#[test]
fn report_lists_waivers_omissions_and_warnings() {
    let body = r#"
        // Disjoint bits, a shared loop variable, and a register that only its reset can reach.
        integer i;
        logic [5:0] halves;
        always @* for (i = 0; i < 3; i++) halves[i] = sum[i];
        initial for (i = 0; i < 2; i++) $display(i);
        always @* for (i = 5; i >= 3; i--) halves[i] = sum[i];
        logic gate_enable = 1'b0, was_reset = 1'b0;
        always @(posedge clk) gate_enable <= gate_enable && a[0];
        wire gated_clk = clk & gate_enable;
        always @(posedge gated_clk or negedge rst_n) was_reset <= rst_n ? was_reset : 1'b1;
        assign d = was_reset ? halves : ~halves;
        // This assertion holds after one edge of reset, and not before.
        logic is_started;
        always @(posedge clk) begin assert (is_started); is_started <= 1'b1; end
        wire out_of_range = sum[6];
        wire [1:0] truncated = sum;
        initial #1000 $display("late");
        `ifndef VERILATOR
          assert property (@(posedge clk) 1'b0);
        `endif"#;
    let keys = r#"verilator_args = ["-Wno-USERERROR"]
                  waivers = [{ rule = "SELRANGE", file = "other.sv", reason = "the bit is unused" }]"#;
    let directory = create_bench(body, keys);
    directory
        .run_dotcheck(RUN_COMMAND)
        .assert_exit_code(2)
        .assert_output_contains(r#"rule = "SELRANGE", file = "top.sv""#);
    directory.replace_text("design/bench.toml", "other.sv", "top.sv");
    directory
        .run_dotcheck(RUN_COMMAND)
        .assert_exit_code(0)
        .assert_output_contains("SELRANGE in top.sv (the bit is unused)")
        .assert_output_contains("-Wno-USERERROR")
        .assert_output_contains("delays are ignored (top.sv:21)")
        .assert_output_contains("hidden from Verilator is not simulated (top.sv:22)")
        .assert_output_contains("warnings.log");
    let outcome = directory
        .run_dotcheck(&format!("{RUN_COMMAND} --json"))
        .assert_exit_code(0)
        .parse_json();
    let notes = &outcome["targets"][0]["scope"]["build_notes"];
    assert_eq!(notes["omissions"].as_array().unwrap().len(), 2, "{notes}");
    let log = std::fs::read_to_string(notes["warning_log"].as_str().unwrap()).unwrap();
    assert!(log.contains("truncated"), "{log}");
    directory
        .replace_text("design/bench.toml", "SELRANGE", "SELRANG")
        .run_dotcheck(RUN_COMMAND)
        .assert_exit_code(2)
        .assert_output_contains("`SELRANGE`");
}

#[test]
fn unknown_values_failed_assertions_and_invalid_memory_files_fail_run() {
    let directory = create_bench(CORRECT_BODY, "");
    let bench = directory
        .read_file("design/stochastic.toml")
        .replace("stochastic", "unknowns");
    directory.write_file("design/bench.toml", bench);
    directory.replace_text("design/bench.toml", ":out_round=sr_equal,random_bits=1", "");
    directory.replace_text("design/bench.toml", ", random = \"random_bit\"", "");
    let waiver = r#"{ rule = "ASSERTACTION", file = "unknowns.sv", message = "Advisory", reason = "a hint" }"#;
    directory.replace_text(
        "design/bench.toml",
        "[rtl]",
        &format!("[rtl]\nwaivers = [{waiver}]"),
    );
    // A file of the same name in the working directory must not be read.
    directory.write_file("selector.hex", "0\n");
    let run_with_selector = |text: &str| -> CommandOutput {
        directory.write_file("design/selector.hex", text);
        directory.run_dotcheck("run --bench design/bench.toml --stimulus bits --vectors 40000 -j1")
    };
    run_with_selector("0\n")
        .assert_exit_code(0)
        .assert_output_contains("contention on a tri-state net");
    // In tests/designs/unknowns.sv, each selector from 1 to 16 adds an unknown value to the result.
    // Each from 17 to 23 enables a failing assertion, and the waiver covers that of selector 21.
    for selector in 1..=16 {
        let output = run_with_selector(&format!("{selector:x}\n"));
        assert_eq!(
            output.status, 1,
            "selector {selector}:\n{}{}",
            output.stderr, output.stdout
        );
    }
    for selector in [17, 18, 19, 20, 22, 23] {
        run_with_selector(&format!("{selector:x}\n"))
            .assert_exit_code(1)
            .assert_output_contains("an assertion failed");
    }
    run_with_selector(&format!("{:x}\n", 21))
        .assert_exit_code(0)
        .assert_output_contains("advisory")
        .assert_output_contains("ASSERTACTION in unknowns.sv (a hint)");
    run_with_selector("hello\n")
        .assert_exit_code(1)
        .assert_output_contains("$readmem");
    run_with_selector("")
        .assert_exit_code(1)
        .assert_output_contains("file is empty");
    std::fs::remove_file(directory.get_path("design/selector.hex")).unwrap();
    directory
        .run_dotcheck(RUN_COMMAND)
        .assert_exit_code(1)
        .assert_output_contains("file not found");
}

/// Each change puts an elaboration error into the design, so that the test needs no C++
/// compilation.
#[test]
fn changed_rtl_input_invalidates_cached_build() {
    const ERROR_STATEMENT: &str = "if (1) $error(\"changed\");\n";
    let body = "`include \"odd name.svh\"\n leaf leaf ();\n`ifdef BROKEN\n if (1) $error(\"changed\");\n`endif\n";
    let directory = create_bench(
        &format!("{CORRECT_BODY}\n{body}"),
        r#"file_lists = ["lists/outer.f"]"#,
    );
    let wrong_leaf = format!("module leaf; {ERROR_STATEMENT} endmodule\n");
    let correct_files = [
        ("design/lists/outer.f", "-sv -F inner.f"),
        (
            "design/lists/inner.f",
            "+incdir+../first -y ../${IP} +libext+.vl",
        ),
        ("design/good/leaf.sv", "module leaf; endmodule\n"),
        ("design/good/odd name.svh", "\n"),
    ];
    let restore_files = || {
        correct_files
            .iter()
            .for_each(|(name, text)| _ = directory.write_file(name, text))
    };
    let run_with_ip = |ip: &str| {
        CommandOutput::from(
            directory
                .build_command(RUN_COMMAND)
                .env("IP", ip)
                .output()
                .unwrap(),
        )
    };
    restore_files();
    directory
        .write_file("design/bad/leaf.sv", &wrong_leaf)
        .write_file("design/bad/odd name.svh", "\n");
    std::fs::create_dir(directory.get_path("design/first")).unwrap();
    run_with_ip("good").assert_exit_code(0);
    run_with_ip("bad")
        .assert_exit_code(2)
        .assert_output_contains("changed");
    for (name, text) in [
        ("design/good/leaf.sv", wrong_leaf.as_str()),
        ("design/good/odd name.svh", ERROR_STATEMENT),
        ("design/lists/inner.f", "-y ../good +define+BROKEN"),
        // These are new files, which shadow existing ones.
        ("design/good/leaf.v", &wrong_leaf),
        ("design/first/leaf.vl", &wrong_leaf),
        ("design/first/odd name.svh", ERROR_STATEMENT),
    ] {
        directory.write_file(name, text);
        run_with_ip("good")
            .assert_exit_code(2)
            .assert_output_contains("changed");
        std::fs::remove_file(directory.get_path(name)).unwrap();
        restore_files();
        assert!(
            !run_with_ip("good")
                .assert_exit_code(0)
                .stderr
                .contains("verilating"),
            "{name}"
        );
    }
    // The source changes, and an include directory contains its previous, correct version.
    directory.write_file(
        "design/include/top.sv",
        directory.read_file("design/top.sv"),
    );
    directory.replace_text("design/top.sv", "`ifdef", "`ifndef");
    run_with_ip("good")
        .assert_exit_code(2)
        .assert_output_contains("changed");
}

#[test]
#[ignore = "needs Yosys"]
fn both_engines_read_the_same_design() {
    // The design is wrong if Verilator or Yosys resolves one of these files or macros differently.
    let body = "`include \"choice.svh\"
        logic [5:0] masks[2];
        initial $readmemh(\"masks.hex\", masks);
        assign d = sum ^ `CHOICE ^ `EMPTY `MASK ^ masks[a[0]];";
    let keys = r#"verilator_args = ["+define+MASK=6'd0", "-f", "list.f"]"#;
    let directory = create_bench(body, keys);
    directory
        .write_file("design/list.f", "-sv -DEMPTY // a comment\n")
        .write_file("design/masks.hex", "0\n0\n");
    directory.write_file("design/choice.svh", "`define CHOICE 6'd1\n");
    directory.write_file("design/include/choice.svh", "`define CHOICE 6'd0\n");
    let run_gates = || directory.run_dotcheck(&format!("{RUN_COMMAND} --engine gates"));
    run_gates().assert_exit_code(0);
    directory.write_file("design/masks.hex", "0\n1\n");
    assert!(
        !run_gates()
            .assert_exit_code(1)
            .assert_output_contains("synthesizing")
            .stdout
            .contains("synthesis mismatch")
    );
    directory.write_file("design/list.f", "-DEMPTY --l2-name other\n");
    run_gates()
        .assert_exit_code(2)
        .assert_output_contains("`--l2-name other` may change the design");
}

#[test]
fn toggle_coverage_includes_wide_signals_and_ignores_power_up() {
    let body = "logic [299:0] stuck; always @(posedge clk) if (rst_n && a[0]) stuck <= '1;
                logic toggling; always @(posedge clk) toggling <= a[0];
                assign d = sum;";
    let directory = create_bench(body, "");
    let list = "[[entry]]\nbench = \"design/bench.toml\"\nvectors = 2000\nstatistics = false\nrtl_coverage = true\n";
    directory
        .write_file("list.toml", list)
        .run_dotcheck("regress list.toml -j1 --out out")
        .assert_exit_code(0);
    let coverage = directory.read_file("out/coverage.info");
    let top_record = coverage
        .split("end_of_record")
        .find(|record| record.contains("top.sv"))
        .unwrap();
    let get_counts = |line: u32| -> Vec<&str> {
        let branches = top_record
            .lines()
            .filter(|text| text.starts_with(&format!("BRDA:{line},")));
        branches
            .map(|text| text.rsplit(',').next().unwrap())
            .collect()
    };
    // Line 4 of top.sv declares `stuck`, and line 5 declares `toggling`. A count of over two digits
    // is at least 100.
    assert!(get_counts(4).len() >= 300, "{top_record}");
    assert!(
        get_counts(4).iter().all(|count| ["0", "-"].contains(count)),
        "{top_record}"
    );
    assert!(
        get_counts(5).iter().any(|count| count.len() > 2),
        "{top_record}"
    );
}
