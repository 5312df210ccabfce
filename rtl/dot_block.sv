// Computes one block in four pipeline stages: multiply, align, add and round.
module dot_block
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
  input  logic                      enable_i,
  input  logic [Block*LaneBits-1:0] a_i,
  input  logic [Block*LaneBits-1:0] b_i,
  input  logic [RandomBits-1:0]     random_i,
  input  logic [AccBits-1:0]        c_i,  // MultiplyStages cycles after the other inputs
  output logic [AccBits-1:0]        d_o  // ChainStages cycles after c_i
);

  localparam sizes_t Sizes =
      compute_sizes(InFormat, AccFormat, Block, FracBits, MinAlignExp, Multiply);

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
    .enable_i,
    .a_i,
    .b_i,
    .negative_o(product_negative),
    .exp_o     (product_exp),
    .sig_o     (product_sig),
    .max_exp_o (product_max_exp),
    .special_o (product_special)
  );

  logic [Sizes.term_bits-1:0] term_d[Block+1], term_q[Block+1];
  logic [Sizes.exp_bits-1:0] term_exp_d, term_exp_q;
  special_t term_special_d, term_special_q;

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
    .c_i,
    .term_o    (term_d),
    .exp_o     (term_exp_d),
    .special_o (term_special_d)
  );

  logic [Sizes.sum_bits-1:0] sum_d, sum_q;
  logic [Sizes.exp_bits-1:0] sum_exp_q;
  special_t sum_special_q;

  dot_sum #(
    .Terms   (Block + 1),
    .TermBits(Sizes.term_bits),
    .SumBits (Sizes.sum_bits)
  ) u_sum (
    .term_i(term_q),
    .sum_o (sum_d)
  );

  logic [RandomBits-1:0] sum_random;
  logic [AccBits-1:0] result;

  dot_delay #(
    .Width(RandomBits),
    .Depth(get_chain_latency(1) - 1)
  ) u_random_delay (
    .clk_i,
    .enable_i,
    .value_i(random_i),
    .value_o(sum_random)
  );

  dot_round #(
    .AccFormat  (AccFormat),
    .OutRound   (OutRound),
    .OutFracBits(OutFracBits),
    .SignedZero (SignedZero),
    .RandomBits (RandomBits),
    .Sizes      (Sizes)
  ) u_round (
    .sum_i    (sum_q),
    .exp_i    (sum_exp_q),
    .special_i(sum_special_q),
    .random_i (sum_random),
    .d_o      (result)
  );

  always_ff @(posedge clk_i) begin
    if (enable_i) begin
      d_o            <= result;
      sum_q          <= sum_d;
      sum_exp_q      <= term_exp_q;
      sum_special_q  <= term_special_q;
      term_q         <= term_d;
      term_exp_q     <= term_exp_d;
      term_special_q <= term_special_d;
    end
  end

endmodule
