// A correct design in which the number in selector.hex selects one unknown value that reaches the
// result. Verilator by itself would read each of them as 0. With a selector of 0, the result
// depends only on legal uses of X and Z.
module tri_state_driver (input logic enable, input logic [5:0] value, output wire [5:0] bus);
  assign bus = enable ? value : 'z;
endmodule

module stub (output logic [5:0] result);
endmodule

module unknowns (input logic [11:0] a, b, input logic [5:0] c, output logic [5:0] d);
  localparam logic [2:0] OddPattern = 3'b??1;
  typedef struct packed {logic [5:0] high, low;} pair_t;

  logic [7:0] selector[1];
  initial $readmemh("selector.hex", selector);

  logic [5:0] sum;
  tiny_dot core (.a, .b, .c, .nearest(1'b0), .d(sum), .inexact());

  // These become 0 only at run time, so that Verilator cannot treat them as constants.
  logic [5:0] zeros[4];
  pair_t [1:0] pairs;
  logic [7:0] zero_byte;
  initial begin
    zeros = '{default: '0};
    pairs = '0;
    zero_byte = '0;
  end

  wire [5:0] full_bus, floating_bus;
  tri_state_driver driver (a[0], sum, full_bus);
  assign full_bus = !a[0] ? sum : 'z;
  assign floating_bus = a[1:0] == 0 ? zeros[0] : 'z;
  assign floating_bus = a[1:0] == 1 ? zeros[1] : 'z;

  wire [5:0] open_bits = {zeros[0][0], 5'bzzzzz};
  wire [5:0] sometimes_open = a[0] ? zeros[0] : 'z;

  wire [5:0] undriven, unconnected, never_assigned;
  stub stub (never_assigned);
  tri_state_driver open_input (.enable(1'b1), .value(), .bus(unconnected));

  logic signed [2:0] minus_ones[-1:1];
  logic [5:0] written[2];
  logic [5:0] legal_result, partial, past_the_end;
  always_comb begin
    minus_ones = '{default: -1};
    // A write that is out of range has no effect.
    written = '{default: '0};
    written[{1'b1, a[0]}] = '1;
    legal_result = full_bus ^ written[a[1]];
    casez (a[2:0])
      OddPattern: legal_result ^= a[3] ? '0 : zeros[a[3:1] % 4];
      3'b?10: legal_result ^= b[2:0] < 4 ? zeros[b[2:0]] : '0;
      default: legal_result ^= 6'(minus_ones[-int'(b[0])] + 1);
    endcase
    // Only the high bits of this part-select lie outside zero_byte.
    partial = zero_byte[{2'b10, a[0]}+:6];
    legal_result ^= partial & 6'b000111;
    // The guards that dotcheck inserts must preserve signedness, width and precedence, and must
    // evaluate a divisor at the width of its context.
    legal_result ^= 6'(-6'sd7 / $signed({1'b0, a[0], 1'b1}) * 6'sd2 + (a[0] ? 6'sd4 : 6'sd14));
    legal_result ^= 6'(64'(a) / (1 << {1'b1, b[4:0]}));
    legal_result ^= a[5:0] == 0 ? '0 : 6'd0 / a[5:0];
    legal_result ^= zeros[0] ** {1'b1, b[1:0]};
    past_the_end = '0;
    for (int index = 0; index <= 4; index++) past_the_end |= zeros[index];
  end

  // A selector of 17 or more instead enables one failing assertion, whose action block does not
  // stop the simulation.
  logic passed;
  function automatic logic check_operand(logic [11:0] operand);
    assert (operand != 1) else return 1'b0;
    return 1'b1;
  endfunction
  wire is_property_enabled = selector[0] == 22;
  assert property (@(posedge b[0]) !is_property_enabled || a[3:0] != 1) else $display("concurrent");

  always_comb begin
    d = legal_result;
    passed = 1'b0;
    case (selector[0])
      1: d = legal_result ^ open_bits;
      2: d = legal_result ^ sometimes_open;
      3: d = legal_result ^ floating_bus;
      4: d = legal_result ^ zeros[a[2:0]];
      5: d = legal_result ^ pairs[a[1:0]].low;
      6: d = legal_result ^ partial;
      7: d = legal_result ^ past_the_end;
      8: d = legal_result ^ zeros[0] / a[5:0];
      9: d = legal_result ^ 'x;
      10: d = legal_result ^ undriven;
      11: d = legal_result ^ unconnected;
      12: d = legal_result ^ never_assigned;
      13: d = legal_result ^ 6'd0 / a[3:0];
      14: d = legal_result ^ 6'($signed(zeros[0]) ** $signed(b[2:0] | 3'd1));
      15: d = legal_result ^ 6'(6'sd0 ** $signed(b[2:0] | 3'd1));
      16: d = legal_result ^ 6'(100'(zeros[0]) % a[3:0]);
      17: assert (a != 1) else $warning("immediate");
      18: assume (a != 1) else begin : named if (b[0]) $display("odd"); else $info("even"); end : named
      19: assert (a != 1) passed = 1'b1;
      20: assert final (a != 1) passed = 1'b1; else;
      21: Advisory : assert (a != 1) else $warning("advisory");
      23: passed = check_operand(a);
      default: ;
    endcase
  end
endmodule
