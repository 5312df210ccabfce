// Delays the operands of block k by k * ChainStages cycles, so that they arrive in the same cycle
// as the result of the previous block.
module dot_skew
  import dot_pkg::*;
#(
  parameter int Blocks    = 2,
  parameter int BlockBits = 1
) (
  input  logic                        clk_i,
  input  logic                        enable_i,
  input  logic [Blocks*BlockBits-1:0] value_i,
  output logic [Blocks*BlockBits-1:0] value_o
);

  assign value_o[BlockBits-1:0] = value_i[BlockBits-1:0];

  for (genvar k = 1; k < Blocks; k++) begin : g_block
    dot_delay #(
      .Width(BlockBits),
      .Depth(k * ChainStages)
    ) u_delay (
      .clk_i,
      .enable_i,
      .value_i(value_i[k*BlockBits+:BlockBits]),
      .value_o(value_o[k*BlockBits+:BlockBits])
    );
  end

  if (Blocks == 1) begin : g_no_delay
    logic unused_clock;
    assign unused_clock = clk_i ^ enable_i;
  end

endmodule
