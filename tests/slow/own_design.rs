//! Tests `examples/own_design` from its sources to a verdict.

use std::process::Command;

use crate::common::{CommandOutput, TestDirectory};

/// The example's test, compiled as it would be in a user's crate.
mod example_test {
    include!("../../examples/own_design/test.rs");
}

fn copy_example() -> TestDirectory {
    let directory = TestDirectory::new();
    directory.copy_project_files("examples/own_design", ".");
    directory
}

#[test]
fn bench_file_from_init_passes_and_detects_wrong_unit() {
    let directory = copy_example();
    directory
        .run_dotcheck("init --top my_dot my_dot.sv my_model.c")
        .assert_exit_code(2)
        .assert_output_contains("exists already");
    directory
        .run_dotcheck("init --top my_dot my_dot.sv my_model.c -G LANES=4 --out draft.toml")
        .assert_exit_code(0);
    directory
        .run_dotcheck("run --bench draft.toml --vectors 50000")
        .assert_exit_code(0)
        .assert_output_contains("golden,cmodel,rtl");
    directory.replace_text(
        "draft.toml",
        "v100-fp16-fp32",
        "v100-fp16-fp32:frac_bits=24",
    );
    directory
        .run_dotcheck("run --bench draft.toml --vectors 50000")
        .assert_exit_code(1)
        .assert_output_contains("golden differs from")
        .assert_output_contains("it behaves like frac_bits=23");

    let panic_result = std::panic::catch_unwind(|| {
        dotcheck::assert_bench_passes(directory.get_path("draft.toml"), &Default::default())
    });
    let report = panic_result.unwrap_err().downcast::<String>().unwrap();
    assert!(report.contains("golden differs from"));
    assert!(
        directory
            .get_path("sim_results/draft/mismatches.csv")
            .exists()
    );
}

#[test]
fn run_rejects_bench_file_with_keys_that_init_could_not_infer() {
    let directory = TestDirectory::new();
    let ports = "input clk_i, input [15:0] a0_i, a1_i, a2_i, b0_i, b1_i, b2_i, input [31:0] sum_i, input [2:0] mode_i, output [31:0] sum_o";
    directory
        .write_file(
            "dot.v",
            format!("module dot({ports}); assign sum_o = sum_i; endmodule"),
        )
        .run_dotcheck("init --top dot dot.v")
        .assert_exit_code(0);
    assert!(
        directory
            .read_file("dotcheck.toml")
            .contains("a = \"a{lane}_i\"\nb = \"b{lane}_i\"\nc = \"sum_i\"\nd = \"sum_o\"\n")
    );
    directory
        .run_dotcheck("run --bench dotcheck.toml")
        .assert_exit_code(2)
        .assert_output_contains("needs `latency`");
    directory
        .replace_text("dotcheck.toml", "# latency", "latency")
        .run_dotcheck("run --bench dotcheck.toml")
        .assert_exit_code(2)
        .assert_output_contains("nothing drives `mode_i`");
}

#[test]
#[ignore = "needs Icarus Verilog"]
fn testbench_checks_generated_vectors_under_icarus() {
    let directory = copy_example();
    let run_tool = |name, arguments: &[&str]| {
        CommandOutput::from(
            Command::new(name)
                .args(arguments)
                .current_dir(directory.get_path(""))
                .output()
                .unwrap(),
        )
    };
    run_tool(
        "iverilog",
        &["-g2012", "-o", "testbench", "testbench.sv", "my_dot.sv"],
    )
    .assert_exit_code(0);
    for (vector_arguments, expected_status, expected_output) in [
        ("v100-fp16-fp32", 0, "PASS: 1000"),
        ("v100-fp16-fp32:frac_bits=24", 1, "expected"),
        ("v100-fp16-fp32 --vectors 999", 1, "vector 999"),
    ] {
        directory
            .run_dotcheck(&format!(
                "vectors {vector_arguments} --format readmemh --out vectors.hex"
            ))
            .assert_exit_code(0);
        run_tool("vvp", &["testbench"])
            .assert_exit_code(expected_status)
            .assert_output_contains(expected_output);
    }
}
