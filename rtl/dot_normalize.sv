// Shifts left until the MSB is set, but by at most limit_i bits. The module is combinational.
// If value_i is zero, shift_o is undefined.
module dot_normalize #(
  parameter int Width     = 32,  // at least 2
  parameter int LimitBits = 9,

  localparam int ShiftBits = $clog2(Width)
) (
  input  logic [Width-1:0]     value_i,
  input  logic [LimitBits-1:0] limit_i,
  output logic [Width-1:0]     value_o,
  output logic [ShiftBits-1:0] shift_o
);

  // A sentinel bit, limit_i positions below the MSB, limits the count of leading zeros.
  logic [Width-1:0] sentinel;

  dot_shift_right #(
    .Width    (Width),
    .ShiftBits(LimitBits),
    .Sticky   (1'b0)
  ) u_sentinel (
    .value_i({1'b1, (Width - 1)'(0)}),
    .shift_i(limit_i),
    .value_o(sentinel)
  );

  always_comb begin : count_leading_zeros
    logic [Width-1:0] remaining;
    logic [ShiftBits-1:0] step, count;

    remaining = value_i | sentinel;
    count     = '0;
    for (int level = ShiftBits - 1; level >= 0; level--) begin
      step      = ShiftBits'(remaining >> (Width - (1 << level)) == '0) << level;
      remaining = remaining << step;
      count     = count | step;
    end
    shift_o = count;
  end

  assign value_o = value_i << shift_o;

endmodule
