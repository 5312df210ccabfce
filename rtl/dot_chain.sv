// Connects blocks in series: the result of each block is the c of the next. The handshake and the
// skew registers of a_i and b_i are outside this module, so that a tile's elements can share them.
module dot_chain
  import dot_pkg::*;
#(
  parameter format_e InFormat    = Fp16,
  parameter format_e AccFormat   = Fp32,
  parameter int      Block       = 16,
  parameter int      FracBits    = 25,
  parameter round_e  AlignRound  = Rtz,
  parameter int      MinAlignExp = -133,
  parameter round_e  OutRound    = Rtz,
  parameter int      OutFracBits = get_frac_bits(AccFormat),
  parameter bit      SignedZero  = 1'b0,
  parameter bit      Multiply    = 1'b1,
  parameter int      RandomBits  = 1,
  parameter int      Blocks      = 1,

  localparam int LaneBits  = get_lane_bits(InFormat),
  localparam int AccBits   = get_lane_bits(AccFormat),
  localparam int BlockBits = Block * LaneBits
) (
  input  logic                         clk_i,
  input  logic                         enable_i,
  input  logic [Blocks*BlockBits-1:0]  a_i,  // delayed by dot_skew
  input  logic [Blocks*BlockBits-1:0]  b_i,  // delayed by dot_skew
  input  logic [AccBits-1:0]           c_i,
  input  logic [Blocks*RandomBits-1:0] random_i,
  output logic [AccBits-1:0]           d_o  // get_chain_latency(Blocks) clocks after c_i
);

  logic [AccBits-1:0] partial_sum[Blocks+1];  // partial_sum[k] is the c of block k
  logic [Blocks*RandomBits-1:0] random_skewed;

  dot_delay #(
    .Width(AccBits),
    .Depth(MultiplyStages)
  ) u_c_delay (
    .clk_i,
    .enable_i,
    .value_i(c_i),
    .value_o(partial_sum[0])
  );

  dot_skew #(
    .Blocks   (Blocks),
    .BlockBits(RandomBits)
  ) u_random_skew (
    .clk_i,
    .enable_i,
    .value_i(random_i),
    .value_o(random_skewed)
  );

  for (genvar k = 0; k < Blocks; k++) begin : g_block
    dot_block #(
      .InFormat   (InFormat),
      .AccFormat  (AccFormat),
      .Block      (Block),
      .FracBits   (FracBits),
      .AlignRound (AlignRound),
      .MinAlignExp(MinAlignExp),
      .OutRound   (OutRound),
      .OutFracBits(OutFracBits),
      .SignedZero (SignedZero),
      .Multiply   (Multiply),
      .RandomBits (RandomBits)
    ) u_block (
      .clk_i,
      .enable_i,
      .a_i     (a_i[k*BlockBits+:BlockBits]),
      .b_i     (b_i[k*BlockBits+:BlockBits]),
      .random_i(random_skewed[k*RandomBits+:RandomBits]),
      .c_i     (partial_sum[k]),
      .d_o     (partial_sum[k+1])
    );
  end

  assign d_o = partial_sum[Blocks];

endmodule
