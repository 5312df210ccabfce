// Computes the dot product d = c + a[0]*b[0] + ... + a[Lanes-1]*b[Lanes-1] in a pipeline, with one
// rounding per Block lanes. docs/rtl.md describes the parameters and ports.
module dot_unit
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
  parameter int      Lanes       = Block,

  localparam int LaneBits = get_lane_bits(InFormat),
  localparam int AccBits  = get_lane_bits(AccFormat),
  localparam int Blocks   = Lanes / max(Block, 1)
) (
  input  logic                         clk_i,
  input  logic                         rst_ni,  // synchronous

  input  logic                         in_valid_i,
  output logic                         in_ready_o,
  input  logic [Lanes*LaneBits-1:0]    a_i,
  input  logic [Lanes*LaneBits-1:0]    b_i,
  input  logic [AccBits-1:0]           c_i,
  input  logic [Blocks*RandomBits-1:0] random_i,

  output logic                         out_valid_o,
  input  logic                         out_ready_i,
  output logic [AccBits-1:0]           d_o
);

  dot_parameter_check #(
    .InFormat   (InFormat),
    .AccFormat  (AccFormat),
    .Block      (Block),
    .FracBits   (FracBits),
    .AlignRound (AlignRound),
    .MinAlignExp(MinAlignExp),
    .OutRound   (OutRound),
    .OutFracBits(OutFracBits),
    .RandomBits (RandomBits),
    .Lanes      (Lanes)
  ) u_parameter_check ();

  dot_flow_control #(.Stages(get_chain_latency(Blocks))) u_flow_control (
    .clk_i,
    .rst_ni,
    .valid_i  (in_valid_i),
    .advance_o(in_ready_o),
    .valid_o  (out_valid_o),
    .ready_i  (out_ready_i)
  );

  logic [Lanes*LaneBits-1:0] a_skewed, b_skewed;

  dot_skew #(
    .Blocks   (Blocks),
    .BlockBits(Block * LaneBits)
  ) u_a_skew (
    .clk_i,
    .enable_i(in_ready_o),
    .value_i (a_i),
    .value_o (a_skewed)
  );

  dot_skew #(
    .Blocks   (Blocks),
    .BlockBits(Block * LaneBits)
  ) u_b_skew (
    .clk_i,
    .enable_i(in_ready_o),
    .value_i (b_i),
    .value_o (b_skewed)
  );

  dot_chain #(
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
    .RandomBits (max(RandomBits, 1)),  // With 0, Verilator fails before the parameter check.
    .Blocks     (Blocks)
  ) u_chain (
    .clk_i,
    .enable_i(in_ready_o),
    .a_i     (a_skewed),
    .b_i     (b_skewed),
    .c_i,
    .random_i,
    .d_o
  );

  dot_protocol_check #(.Width($bits(a_i))) u_check_a (
    .clk_i, .rst_ni, .valid_i(in_valid_i), .ready_i(in_ready_o), .data_i(a_i)
  );
  dot_protocol_check #(.Width($bits(b_i))) u_check_b (
    .clk_i, .rst_ni, .valid_i(in_valid_i), .ready_i(in_ready_o), .data_i(b_i)
  );
  dot_protocol_check #(.Width($bits(c_i))) u_check_c (
    .clk_i, .rst_ni, .valid_i(in_valid_i), .ready_i(in_ready_o), .data_i(c_i)
  );
  dot_protocol_check #(.Width($bits(random_i))) u_check_random (
    .clk_i, .rst_ni, .valid_i(in_valid_i), .ready_i(in_ready_o), .data_i(random_i)
  );
  dot_protocol_check #(.Width($bits(d_o))) u_check_d (
    .clk_i, .rst_ni, .valid_i(out_valid_o), .ready_i(out_ready_i), .data_i(d_o)
  );

endmodule
