//! Runs long comparisons of the structures that have no RTL, and tests block scales in a user's
//! design.

use proptest::prelude::*;

use crate::common::TestDirectory;
use crate::common::units::{
    create_seeded_config, generate_unit_without_rtl, list_distinct_profiles,
};

const SOFTWARE_MODELS: &str = "--models golden,cmodel";

#[test]
fn cmodel_matches_golden_for_every_profile() {
    let directory = TestDirectory::new();
    for profile in list_distinct_profiles() {
        let command = format!("run {profile} {SOFTWARE_MODELS} --vectors 300000 --stimulus mixed");
        directory.run_dotcheck(&command).assert_exit_code(0);
    }
}

proptest! {
    #![proptest_config(create_seeded_config(300))]

    #[test]
    fn cmodel_matches_golden_for_random_structures(
        spec in generate_unit_without_rtl(),
        top in "dot|accumulator|tile:2x3",
    ) {
        let command =
            format!("run {spec} --top {top} {SOFTWARE_MODELS} --vectors 8000 --stimulus mixed");
        TestDirectory::new().run_dotcheck(&command).assert_exit_code(0);
    }
}

/// A bench file for four products of e2m1 and e2m3, which are summed exactly and truncated. Every
/// two lanes share a pair of scales.
const MX_BENCH: &str = r#"
unit = "b200_tcgen05-mxe2m1-fp32:b_format=e2m3,block=4,scale_block=2,frac_bits=exact"
[rtl]
top = "mx_dot"
sources = ["mx_dot.sv"]
[rtl.ports]
a = "a"
b = "b"
a_scale = "sa"
b_scale = "sb"
d = "d"
"#;

/// The RTL for `MX_BENCH`. The sum is in units of 2^-258, which is the smallest product multiplied
/// by the smallest scales. Bit 132 of the sum is therefore the smallest normal fp32 number, and bit
/// 385 has the largest fp32 exponent.
const MX_DESIGN: &str = "
module mx_dot (input [3:0][3:0] a, input [3:0][5:0] b, input [1:0][7:0] sa, sb, output logic [31:0] d);
  logic [527:0] sum, term;
  int leading_bit;
  always_comb begin
    sum = 0;
    for (int i = 0; i < 4; i++) begin
      term = 528'({|a[i][2:1], a[i][0]}) * 528'({|b[i][4:3], b[i][2:0]});
      term <<= int'(a[i][2:1]) - int'(|a[i][2:1]) + int'(b[i][4:3]) - int'(|b[i][4:3]);
      term <<= int'(sa[i/2]) + int'(sb[i/2]);
      sum = a[i][3] ^ b[i][5] ? sum - term : sum + term;
    end
    term = sum[527] ? -sum : sum;
    leading_bit = 132;
    for (int i = 132; i < 527; i++) if (term[i]) leading_bit = i;
    d = leading_bit > 385 ? 32'h7f800000 : 32'((leading_bit - 132) << 23) + 32'(term >> (leading_bit - 23));
    d[31] = sum[527] && d != 0;
    if (&sa[0] || &sa[1] || &sb[0] || &sb[1]) d = 32'h7fffffff;
  end
endmodule";

#[test]
fn user_design_receives_scales_and_two_formats() {
    let directory = TestDirectory::new();
    directory
        .write_file("dotcheck.toml", MX_BENCH)
        .write_file("mx_dot.sv", MX_DESIGN);
    let command = "run --bench dotcheck.toml --vectors 50000 --stimulus mixed";
    directory.run_dotcheck(command).assert_exit_code(0);
    directory
        .replace_text("mx_dot.sv", " || &sb[1]", "")
        .run_dotcheck(command)
        .assert_exit_code(1)
        .assert_output_contains("b by 0xff = NaN");
    directory
        .run_dotcheck("replay --bench dotcheck.toml sim_results/mismatches.csv")
        .assert_exit_code(1);
    directory
        .replace_text("dotcheck.toml", "b_scale = \"sb\"", "")
        .run_dotcheck(command)
        .assert_exit_code(2)
        .assert_output_contains("`b_scale`");
}

/// A C-model for one beat of two e2m1 products with one pair of scales. Their sum is exact in a
/// double, and the unit's result is fp64, so one addition rounds exactly as the unit does.
const MX_MODEL: &str = "
#include <math.h>
#include <stdint.h>
#include <string.h>
static double decode_e2m1(uint8_t code) {
  static const double magnitudes[] = {0, 0.5, 1, 1.5, 2, 3, 4, 6};
  return code & 8 ? -magnitudes[code & 7] : magnitudes[code & 7];
}
uint64_t mx(const uint8_t *a, const uint8_t *b, uint64_t c, const uint8_t *sa, const uint8_t *sb) {
  double sum, products = decode_e2m1(a[0]) * decode_e2m1(b[0]) + decode_e2m1(a[1]) * decode_e2m1(b[1]);
  memcpy(&sum, &c, 8);
  sum += *sa == 0xff || *sb == 0xff ? NAN : ldexp(products, *sa + *sb - 254);
  memcpy(&c, &sum, 8);
  return c;
}";

#[test]
fn user_cmodel_receives_scales_of_each_beat() {
    // The entry `clear` in `ports` makes the design an accumulator. The run does not build the RTL.
    let bench = "unit = 'ieee:in_format=e2m1,acc_format=fp64,block=2,scale_format=ue8m0,scale_block=4,nan=any'
        cmodel = { sources = ['mx.c'], function = 'mx' }
        [rtl]
        top = 'unbuilt'
        sources = ['unbuilt.sv']
        clock = 'clk'
        latency = 1
        ports = { a = 'a', b = 'b', a_scale = 'sa', b_scale = 'sb', c = 'c', d = 'd', in_valid = 'valid', clear = 'clear' }";
    let directory = TestDirectory::new();
    directory
        .write_file("dotcheck.toml", bench)
        .write_file("mx.c", MX_MODEL)
        .write_file("unbuilt.sv", "");
    let command =
        &format!("run --bench dotcheck.toml {SOFTWARE_MODELS} --vectors 5000 --stimulus mixed");
    directory.run_dotcheck(command).assert_exit_code(0);
    directory
        .replace_text("mx.c", "*sa + *sb", "*sa + *sa")
        .run_dotcheck(command)
        .assert_exit_code(1);
}
