// `SELECT(Name) declares a constant that is high if the environment variable BEHAVIOUR is Name.
// Synthesis sees only the behaviour that synthesized.svh names. Verilator does not read that file,
// so an edit of it needs no new build.
`ifdef SYNTHESIS
`include "synthesized.svh"
`define SELECT(name) localparam bit name = string'(`"name`") == string'(`SYNTHESIZED);
`else
import "DPI-C" function bit is_selected(string name);
`define SELECT(name) bit name = is_selected(`"name`");
`endif

// Returns the value of an e2m1 number in units of 1/2.
function automatic logic signed [5:0] decode_e2m1(logic [3:0] code);
  logic [5:0] magnitude = code[2:1] == 0 ? 6'(code[0]) : 6'({1'b1, code[0]}) << (code[2:1] - 1);
  return code[3] ? -magnitude : magnitude;
endfunction

// Adds two e2m1 numbers. The sum is rounded toward zero, and saturates.
function automatic logic [3:0] add_e2m1(logic [3:0] a, logic [3:0] c);
  logic signed [5:0] sum = decode_e2m1(a) + decode_e2m1(c);
  logic [5:0] magnitude = sum < 0 ? -sum : sum;
  logic [2:0] code = magnitude >= 12 ? 3'd7
                   : magnitude >= 8  ? 3'd6
                   : magnitude >= 6  ? 3'd5
                   : magnitude >= 4  ? 3'd4
                   : magnitude[2:0];
  return {sum < 0, code};
endfunction
