//! Tests that a run on a user's design checks every mode, tile element and result bit, and that
//! the printed command reproduces a failure.

use crate::common::{CommandOutput, TestDirectory};

/// Runs the command that `failed_run` printed to repeat its failure.
fn run_repeat_command(directory: &TestDirectory, failed_run: &CommandOutput) -> CommandOutput {
    let mut lines = failed_run
        .stdout
        .lines()
        .skip_while(|line| !line.contains("repeat with:"));
    let (_program, arguments) = lines.nth(1).unwrap().trim().split_once(' ').unwrap();
    directory.run_dotcheck(arguments)
}

/// A design that always truncates its sum, and ignores its input `stochastic`.
const TRUNCATING_RTL: &str = "
module truncating (
    input logic clk, rst_n, in_valid, stochastic, input logic [15:0] a, b, input logic [31:0] c,
    output logic out_valid, output logic [31:0] d);
  dot_unit #(.Block(1), .Lanes(1), .FracBits(28), .MinAlignExp(dot_pkg::NoFloor)) u_dot (
      .clk_i(clk), .rst_ni(rst_n), .in_valid_i(in_valid), .in_ready_o(), .a_i(a), .b_i(b), .c_i(c),
      .random_i('0), .out_valid_o(out_valid), .out_ready_i(1'b1), .d_o(d));
endmodule";

const TWO_MODE_BENCH: &str = "
unit = 'h100-fp16-fp32:block=1,lanes=1,frac_bits=28,min_align_exp=none'
[rtl]
top = 'truncating'
sources = ['rtl/dot_pkg.sv', 'truncating.sv']
library_dirs = ['rtl']
clock = 'clk'
reset = { port = 'rst_n', active = 'low' }
ports = { a = 'a', b = 'b', c = 'c', d = 'd', in_valid = 'in_valid', out_valid = 'out_valid' }
[[mode]]
ties = { stochastic = 0 }
[[mode]]
unit = { out_round = 'sr_a' }
ties = { stochastic = 1 }";

#[test]
fn every_mode_gets_vectors_and_statistics() {
    let directory = TestDirectory::new();
    directory
        .copy_project_files("rtl", "rtl")
        .write_file("truncating.sv", TRUNCATING_RTL)
        .write_file("b.toml", TWO_MODE_BENCH);
    // A truncated result is a valid outcome of stochastic rounding, so only the error statistics of
    // mode 1 detect the bug.
    for options in ["", "--stimulus bits"] {
        let arguments = format!("run --bench b.toml --vectors 2000 {options}");
        directory
            .run_dotcheck(&arguments)
            .assert_exit_code(1)
            .assert_output_contains("the models agree")
            .assert_output_contains("in mode 1");
    }
    directory
        .run_dotcheck("stats --bench b.toml --samples 2e4")
        .assert_exit_code(1)
        .assert_output_contains("mode 1: fail");

    // The design does not receive the file's random words, so the replay must accept both rounding
    // directions.
    let unit = "h100-fp16-fp32:block=1,lanes=1,frac_bits=28,min_align_exp=none,out_round=sr_a";
    let vectors = directory
        .run_dotcheck(&format!("vectors {unit} --stimulus normal --vectors 200"))
        .assert_exit_code(0);
    let mode_1_vectors = vectors
        .stdout
        .replace('\n', ",1\n")
        .replacen(",1\n", ",mode\n", 1);
    directory
        .write_file("v.csv", &mode_1_vectors)
        .run_dotcheck("replay --bench b.toml v.csv")
        .assert_exit_code(0);
    directory.write_file("v.csv", mode_1_vectors.replace(",0x3f", ",0x3e"));
    directory
        .run_dotcheck("replay --bench b.toml v.csv")
        .assert_exit_code(1);

    directory.replace_text("b.toml", "unit = { out_round = 'sr_a' }", "");
    directory
        .run_dotcheck("run --bench b.toml --vectors 1")
        .assert_exit_code(3)
        .assert_output_contains("no vector reached mode");
}

/// Two e2m1 multipliers that share `a`. `FAULT` is a placeholder for the condition under which the
/// second result is wrong.
const TILE_RTL: &str = "
module pair (input logic [3:0] a, input logic [7:0] b, output logic [63:0] d);
  function automatic logic [31:0] multiply(logic [3:0] x, logic [3:0] y);
    int halves[8] = '{0, 1, 2, 3, 4, 6, 8, 12};
    int quarters = halves[x[2:0]] * halves[y[2:0]];
    int msb = $clog2(quarters + 1) - 1;
    if (quarters == 0) return {x[3] ^ y[3], 31'b0};
    return {x[3] ^ y[3], 8'(125 + msb), 23'(quarters << (23 - msb))};
  endfunction
  assign d = {multiply(a, b[7:4]) ^ 32'(FAULT), multiply(a, b[3:0])};
endmodule";

#[test]
fn exhaustive_stimulus_covers_every_tile_element() {
    let directory = TestDirectory::new();
    let bench = "unit = 'ieee:in_format=e2m1,operands=ab'\n[rtl]\ntop = 'pair'\ntile = '1x2'\n\
                 sources = ['pair.sv']\nports = { a = 'a', b = 'b', d = 'd' }";
    let fault = "a == 4 && b[7:4] == 3";
    directory
        .write_file("b.toml", bench)
        .write_file("pair.sv", TILE_RTL.replace("FAULT", fault));
    let summary = directory
        .run_dotcheck("run --bench b.toml --stimulus exhaustive --json")
        .assert_exit_code(1)
        .parse_json();
    assert_eq!(summary["vectors"], 512);
    assert_eq!(summary["mismatches"], 1);
    assert_eq!(summary["targets"][0]["is_exhaustive"], false);
}

#[test]
fn cmodel_reference_compares_nan_encodings_despite_nan_any() {
    let directory = TestDirectory::new();
    let rtl = "module copy (input logic [15:0] a, b, input logic [31:0] c, output logic [31:0] d);
                 assign d = c ^ 32'(&c[30:22]);
               endmodule";
    let cmodel = "#include <stdint.h>\n\
                  uint32_t copy(const uint16_t *a, const uint16_t *b, uint32_t c) { return c; }";
    let bench = "unit = 'ieee:in_format=fp16,nan=any'\nreference = 'cmodel'\n\
                 [cmodel]\nsources = ['copy.c']\nfunction = 'copy'\n\
                 [rtl]\ntop = 'copy'\nsources = ['copy.sv']\n\
                 ports = { a = 'a', b = 'b', c = 'c', d = 'd' }";
    directory
        .write_file("copy.sv", rtl)
        .write_file("copy.c", cmodel)
        .write_file("b.toml", bench);
    directory.write_file("v.csv", "a0,b0,c,d\n0x0000,0x0000,0x7fc00000,0x7fc00000\n");
    directory
        .run_dotcheck("replay --bench b.toml v.csv")
        .assert_exit_code(1)
        .assert_output_contains("rtl differs from");
}

/// Writes a bench file whose C-model executes `statement` and then computes an fp32 FMA.
fn write_fma_bench(directory: &TestDirectory, statement: &str) {
    let cmodel = format!(
        "#include <math.h>\n#include <stdint.h>\n#include <unistd.h>\n\
         typedef union {{ uint32_t bits; float value; }} word;\n\
         uint32_t f(const uint32_t *a, const uint32_t *b, uint32_t c) {{\n\
           {statement}\n\
           word x = {{*a}}, y = {{*b}}, z = {{c}};\n\
           z.value = fmaf(x.value, y.value, z.value);\n\
           return z.bits;\n\
         }}"
    );
    let bench = "unit = 'ieee:nan=any'\n[cmodel]\nsources = ['f.c']\nfunction = 'f'";
    directory
        .write_file("f.c", cmodel)
        .write_file("b.toml", bench);
}

#[test]
fn repeat_command_reruns_check_if_no_example_is_reproducible() {
    let directory = TestDirectory::new();
    write_fma_bench(
        &directory,
        "static int calls; if (++calls == 40000) return 1;",
    );
    let failed_run = directory
        .run_dotcheck("run --bench b.toml --stimulus normal --vectors 5e4 -j1")
        .assert_exit_code(1);
    run_repeat_command(&directory, &failed_run)
        .assert_exit_code(1)
        .assert_output_contains("1 mismatches");
}

#[test]
fn repeat_command_for_hang_includes_timeout() {
    let directory = TestDirectory::new();
    write_fma_bench(&directory, "sleep(4);");
    let failed_run = directory
        .run_dotcheck("run --bench b.toml --vectors 1 --timeout 1")
        .assert_exit_code(1);
    run_repeat_command(&directory, &failed_run)
        .assert_exit_code(1)
        .assert_output_contains("the model hung");
}

#[test]
fn behaves_like_is_confirmed_on_new_vectors() {
    let directory = TestDirectory::new();
    let find_explanation = |statement| {
        write_fma_bench(&directory, statement);
        directory.replace_text("b.toml", "nan=any", "nan=any,out_round=rtz");
        let arguments = "run --bench b.toml --stimulus bits --vectors 2000 --json";
        directory
            .run_dotcheck(arguments)
            .assert_exit_code(1)
            .parse_json()["targets"][0]["behaves_like"]
            .clone()
    };
    assert_eq!(find_explanation(""), "out_round=rne");
    // The generator `bits` never produces an infinity.
    assert!(find_explanation("if (c == 0x7f800000) return 0;").is_null());
}

#[test]
fn example_of_crashed_reference_cmodel_replays_after_fix() {
    let directory = TestDirectory::new();
    let rtl = "module copy (input logic [15:0] a, b, input logic [31:0] c, output logic [31:0] d);
                 assign d = c;
               endmodule";
    // The crash needs a nonzero c, so that the correct result of the example is not 0.
    let cmodel = "#include <stdint.h>\n\
                  uint32_t copy(const uint16_t *a, const uint16_t *b, uint32_t c) {\n\
                    if (c != 0) __builtin_trap();\n\
                    return c;\n\
                  }";
    let bench = "unit = 'ieee:in_format=fp16'\nreference = 'cmodel'\n\
                 [cmodel]\nsources = ['copy.c']\nfunction = 'copy'\n\
                 [rtl]\ntop = 'copy'\nsources = ['copy.sv']\n\
                 ports = { a = 'a', b = 'b', c = 'c', d = 'd' }";
    directory
        .write_file("copy.sv", rtl)
        .write_file("copy.c", cmodel)
        .write_file("b.toml", bench);
    let arguments = "run --bench b.toml --stimulus bits --vectors 64 -j1";
    let failed_run = directory.run_dotcheck(arguments).assert_exit_code(1);
    run_repeat_command(&directory, &failed_run)
        .assert_exit_code(1)
        .assert_output_contains("crashed");

    directory.replace_text("copy.c", "if (c != 0) __builtin_trap();", "");
    run_repeat_command(&directory, &failed_run).assert_exit_code(0);

    // The example has no expected result, so the models must still be compared with each other.
    directory.replace_text("copy.c", "return c;", "return c ^ 1;");
    run_repeat_command(&directory, &failed_run)
        .assert_exit_code(1)
        .assert_output_contains("1 mismatches");
    let arguments = "replay --bench b.toml sim_results/mismatches.csv --models rtl";
    directory
        .run_dotcheck(arguments)
        .assert_exit_code(2)
        .assert_output_contains("at least two models");
}
