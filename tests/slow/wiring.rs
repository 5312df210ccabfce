//! Tests the checks that the generated wrapper makes on parameter values and on output fills, which
//! are the bits of a port that the result does not occupy.

use crate::common::TestDirectory;

const RUN_COMMAND: &str = "run --bench bench.toml --stimulus mixed --vectors 2000 -j1";

/// Creates a design whose output `d` has the result, two fill bits that must be ones, and the
/// inexact flag. With `Boxing = 1`, the fill is wrong for some operands.
fn create_bench() -> TestDirectory {
    let directory = TestDirectory::new();
    for subdirectory in [".", "include", "library"] {
        directory.copy_project_files(&format!("tests/designs/{subdirectory}"), subdirectory);
    }
    directory.write_file(
        "boxed.sv",
        "module boxed #(parameter logic [1:0] Boxing = 0) (
           input logic [11:0] a, b, input logic [5:0] c, output logic [8:0] d);
           tiny_dot core (.a, .b, .c, .nearest(1'b0), .d(d[5:0]), .inexact(d[8]));
           assign d[7:6] = Boxing == 1 && a[5:0] == 6'h2b ? 2'b01 : 2'b11;
         endmodule\n",
    );
    directory.write_file(
        "bench.toml",
        r#"unit = "tiny.toml"
           [rtl]
           top = "boxed"
           sources = ["boxed.sv"]
           library_dirs = ["library"]
           include_dirs = ["include"]
           parameters = { Boxing = 3 }
           ports = { a = "a", b = "b", c = "c", d = { port = "d", fill = "ones" }, inexact = "d[8]" }"#,
    );
    directory
}

#[test]
fn output_fill_is_checked() {
    let directory = create_bench();
    directory.run_dotcheck(RUN_COMMAND).assert_exit_code(0);
    directory
        .replace_text("bench.toml", "Boxing = 3", "Boxing = 1")
        .run_dotcheck(RUN_COMMAND)
        .assert_exit_code(1)
        .assert_output_contains("wrong fill");
    directory
        .run_dotcheck("replay --bench bench.toml sim_results/mismatches.csv")
        .assert_exit_code(1);
}

#[test]
#[ignore = "needs Yosys"]
fn output_fill_is_checked_on_gate_engine() {
    let directory = create_bench();
    directory.replace_text("bench.toml", "Boxing = 3", "Boxing = 1");
    directory
        .run_dotcheck(&format!("{RUN_COMMAND} --engine gates"))
        .assert_exit_code(1)
        .assert_output_contains("wrong fill");
}

#[test]
fn parameter_value_that_does_not_fit_is_rejected() {
    for (value, message) in [
        ("4", "does not fit the 2 bits of the parameter Boxing"),
        ("-3", "does not fit the 2 bits of the parameter Boxing"),
        (
            "\"3'b100 | 3'b011\"",
            "does not fit the 2 bits of the parameter Boxing",
        ),
        ("2.5", "2.5 must be an integer"),
    ] {
        let directory = create_bench();
        directory.replace_text("bench.toml", "Boxing = 3", &format!("Boxing = {value}"));
        directory
            .run_dotcheck(RUN_COMMAND)
            .assert_exit_code(2)
            .assert_output_contains(message);
    }
}
