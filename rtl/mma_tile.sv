// Computes the matrix tile D = C + A x B as Rows x Cols dot products that share one handshake.
// docs/rtl.md describes the parameters and ports.
module mma_tile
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
  parameter int      Rows        = 2,
  parameter int      Cols        = 2,
  parameter int      Lanes       = Block,

  localparam int LaneBits = get_lane_bits(InFormat),
  localparam int AccBits  = get_lane_bits(AccFormat),
  localparam int Blocks   = Lanes / max(Block, 1)
) (
  input  logic                                   clk_i,
  input  logic                                   rst_ni,  // synchronous

  input  logic                                   in_valid_i,
  output logic                                   in_ready_o,
  input  logic [Rows*Lanes*LaneBits-1:0]         a_i,
  input  logic [Cols*Lanes*LaneBits-1:0]         b_i,
  input  logic [Rows*Cols*AccBits-1:0]           c_i,
  input  logic [Rows*Cols*Blocks*RandomBits-1:0] random_i,

  output logic                                   out_valid_o,
  input  logic                                   out_ready_i,
  output logic [Rows*Cols*AccBits-1:0]           d_o
);

  localparam int VectorBits = Lanes * LaneBits;
  localparam int ChainRandomBits = Blocks * max(RandomBits, 1);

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
    .Lanes      (Lanes),
    .Rows       (Rows),
    .Cols       (Cols)
  ) u_parameter_check ();

  dot_flow_control #(.Stages(get_chain_latency(Blocks))) u_flow_control (
    .clk_i,
    .rst_ni,
    .valid_i  (in_valid_i),
    .advance_o(in_ready_o),
    .valid_o  (out_valid_o),
    .ready_i  (out_ready_i)
  );

  logic [VectorBits-1:0] row[Rows], column[Cols];

  for (genvar i = 0; i < Rows; i++) begin : g_row_skew
    dot_skew #(
      .Blocks   (Blocks),
      .BlockBits(Block * LaneBits)
    ) u_skew (
      .clk_i,
      .enable_i(in_ready_o),
      .value_i (a_i[i*VectorBits+:VectorBits]),
      .value_o (row[i])
    );
  end

  for (genvar j = 0; j < Cols; j++) begin : g_column_skew
    dot_skew #(
      .Blocks   (Blocks),
      .BlockBits(Block * LaneBits)
    ) u_skew (
      .clk_i,
      .enable_i(in_ready_o),
      .value_i (b_i[j*VectorBits+:VectorBits]),
      .value_o (column[j])
    );
  end

  for (genvar i = 0; i < Rows; i++) begin : g_row
    for (genvar j = 0; j < Cols; j++) begin : g_column
      localparam int ElementIndex = i * Cols + j;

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
        .a_i     (row[i]),
        .b_i     (column[j]),
        .c_i     (c_i[ElementIndex*AccBits+:AccBits]),
        .random_i(random_i[ElementIndex*ChainRandomBits+:ChainRandomBits]),
        .d_o     (d_o[ElementIndex*AccBits+:AccBits])
      );
    end
  end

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
