// Accumulates a dot product: every beat adds one block of products to the sum, with one rounding.
// docs/rtl.md describes the parameters and ports.
//
// The first stage multiplies. The second is the feedback loop, and it has to include alignment,
// because the running sum is an input to the selection of the alignment exponent.
module dot_accumulator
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

  localparam int LaneBits = get_lane_bits(InFormat),
  localparam int AccBits  = get_lane_bits(AccFormat)
) (
  input  logic                      clk_i,
  input  logic                      rst_ni,  // synchronous

  input  logic                      in_valid_i,
  output logic                      in_ready_o,
  input  logic                      clear_i,  // start from c_i, not from the running sum
  input  logic                      last_i,  // output the sum after this beat
  input  logic [Block*LaneBits-1:0] a_i,
  input  logic [Block*LaneBits-1:0] b_i,
  input  logic [AccBits-1:0]        c_i,
  input  logic [RandomBits-1:0]     random_i,

  output logic                      out_valid_o,
  input  logic                      out_ready_i,
  output logic [AccBits-1:0]        d_o
);

  localparam sizes_t Sizes =
      compute_sizes(InFormat, AccFormat, Block, FracBits, MinAlignExp, Multiply);

  dot_parameter_check #(
    .InFormat   (InFormat),
    .AccFormat  (AccFormat),
    .Block      (Block),
    .FracBits   (FracBits),
    .AlignRound (AlignRound),
    .MinAlignExp(MinAlignExp),
    .OutRound   (OutRound),
    .OutFracBits(OutFracBits),
    .RandomBits (RandomBits)
  ) u_parameter_check ();

  logic beat_q, clear_q, last_q;
  logic [AccBits-1:0] c_q;
  logic [RandomBits-1:0] random_q;

  always_ff @(posedge clk_i) begin
    if (!rst_ni) beat_q <= 1'b0;
    else if (in_ready_o) beat_q <= in_valid_i;
  end

  always_ff @(posedge clk_i) begin
    if (in_ready_o) begin
      clear_q  <= clear_i;
      last_q   <= last_i;
      c_q      <= c_i;
      random_q <= random_i;
    end
  end

  logic product_negative[Block];
  logic [get_product_exp_bits(InFormat, Multiply)-1:0] product_exp[Block], product_max_exp;
  logic [get_product_sig_bits(InFormat, Multiply)-1:0] product_sig[Block];
  special_t product_special;

  dot_multiply #(
    .InFormat(InFormat),
    .Block   (Block),
    .Multiply(Multiply)
  ) u_multiply (
    .clk_i,
    .enable_i  (in_ready_o),
    .a_i,
    .b_i,
    .negative_o(product_negative),
    .exp_o     (product_exp),
    .sig_o     (product_sig),
    .max_exp_o (product_max_exp),
    .special_o (product_special)
  );

  logic [AccBits-1:0] running_d, running_q;
  logic [Sizes.term_bits-1:0] term[Block+1];
  logic [Sizes.exp_bits-1:0] align_exp;
  logic [Sizes.sum_bits-1:0] sum;
  special_t special;

  dot_align #(
    .InFormat  (InFormat),
    .AccFormat (AccFormat),
    .Block     (Block),
    .AlignRound(AlignRound),
    .Multiply  (Multiply),
    .Sizes     (Sizes)
  ) u_align (
    .negative_i(product_negative),
    .exp_i     (product_exp),
    .sig_i     (product_sig),
    .max_exp_i (product_max_exp),
    .special_i (product_special),
    .c_i       (clear_q ? c_q : running_q),
    .term_o    (term),
    .exp_o     (align_exp),
    .special_o (special)
  );

  dot_sum #(
    .Terms   (Block + 1),
    .TermBits(Sizes.term_bits),
    .SumBits (Sizes.sum_bits)
  ) u_sum (
    .term_i(term),
    .sum_o (sum)
  );

  dot_round #(
    .AccFormat  (AccFormat),
    .OutRound   (OutRound),
    .OutFracBits(OutFracBits),
    .SignedZero (SignedZero),
    .RandomBits (RandomBits),
    .Sizes      (Sizes)
  ) u_round (
    .sum_i    (sum),
    .exp_i    (align_exp),
    .special_i(special),
    .random_i (random_q),
    .d_o      (running_d)
  );

  always_ff @(posedge clk_i) begin
    if (!rst_ni) running_q <= '0;
    else if (in_ready_o && beat_q) running_q <= running_d;
  end

  // The pipeline stalls until a result is accepted, so running_q is also the output register.
  assign d_o = running_q;

  dot_flow_control #(.Stages(1)) u_flow_control (
    .clk_i,
    .rst_ni,
    .valid_i  (beat_q && last_q),
    .advance_o(in_ready_o),
    .valid_o  (out_valid_o),
    .ready_i  (out_ready_i)
  );

  dot_protocol_check #(.Width($bits(clear_i))) u_check_clear (
    .clk_i, .rst_ni, .valid_i(in_valid_i), .ready_i(in_ready_o), .data_i(clear_i)
  );
  dot_protocol_check #(.Width($bits(last_i))) u_check_last (
    .clk_i, .rst_ni, .valid_i(in_valid_i), .ready_i(in_ready_o), .data_i(last_i)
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
