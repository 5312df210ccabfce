// Decodes c, selects the alignment exponent, and aligns the products and c to it. The module is
// combinational.
module dot_align
  import dot_pkg::*;
#(
  parameter format_e InFormat   = Fp16,
  parameter format_e AccFormat  = Fp32,
  parameter int      Block      = 16,
  parameter round_e  AlignRound = Rtz,
  parameter bit      Multiply   = 1'b1,
  parameter sizes_t  Sizes      = compute_sizes(InFormat, AccFormat, Block, 25, NoFloor, Multiply),

  localparam int ProductSigBits = get_product_sig_bits(InFormat, Multiply),
  localparam int ProductExpBits = get_product_exp_bits(InFormat, Multiply),
  localparam int AccBits        = get_lane_bits(AccFormat),
  localparam int TermBits       = Sizes.term_bits,
  localparam int ExpBits        = Sizes.exp_bits
) (
  // These inputs are the outputs of dot_multiply.
  input  logic                      negative_i[Block],
  input  logic [ProductExpBits-1:0] exp_i     [Block],
  input  logic [ProductSigBits-1:0] sig_i     [Block],
  input  logic [ProductExpBits-1:0] max_exp_i,
  input  special_t                  special_i,

  input  logic [AccBits-1:0]        c_i,

  output logic [TermBits-1:0]       term_o[Block+1],  // {signed value, carry}; c is the last
  output logic [ExpBits-1:0]        exp_o,
  output special_t                  special_o
);

  typedef logic [ExpBits-1:0] exp_t;

  localparam int FracBits = Sizes.frac_bits;
  localparam int ProductIntBits = get_factor_count(Multiply);
  localparam int AccExpBits = get_exp_bits(AccFormat);
  localparam int AccFracBits = get_frac_bits(AccFormat);

  // These offsets convert the exponent of a product or of c to the alignment exponent's bias.
  localparam exp_t ProductRebias = exp_t'(Sizes.exp_bias - get_product_bias(InFormat, Multiply));
  localparam exp_t AccRebias = exp_t'(Sizes.exp_bias - get_bias(AccFormat));
  localparam exp_t Floor = exp_t'(Sizes.exp_floor);

  function automatic exp_t get_max_exp(exp_t x, exp_t y);
    return x > y ? x : y;
  endfunction

  logic c_negative, c_normal, c_special, c_nan;
  logic [AccExpBits-1:0] c_exp_field;
  logic [AccFracBits-1:0] c_frac;
  exp_t c_exp;

  assign {c_negative, c_exp_field, c_frac} = c_i;
  assign c_normal  = c_exp_field != '0;
  assign c_special = c_exp_field == '1;
  assign c_nan     = c_special & (c_frac != '0);
  assign c_exp     = (exp_t'(c_exp_field) | exp_t'(!c_normal)) + AccRebias;
  assign special_o = special_i | ({2{c_special}} & {c_nan | c_negative, c_nan | !c_negative});

  // Zero terms do not affect the alignment exponent. The shift distance of a zero or non-finite
  // term may wrap around. That is harmless: a zero stays zero, and special_o overrides the sum.
  exp_t masked_product_exp, masked_c_exp;
  exp_t product_biased_exp;  // the alignment exponent with the products' bias

  assign masked_product_exp = (exp_t'(max_exp_i) + ProductRebias) & {ExpBits{max_exp_i != '0}};
  assign masked_c_exp       = c_exp & {ExpBits{c_normal | (c_frac != '0)}};
  assign exp_o              = get_max_exp(get_max_exp(masked_product_exp, Floor), masked_c_exp);
  assign product_biased_exp = exp_o - ProductRebias;

  for (genvar i = 0; i < Block; i++) begin : g_product
    dot_align_term #(
      .IntBits    (ProductIntBits),
      .SigFracBits(ProductSigBits - ProductIntBits),
      .FracBits   (FracBits),
      .TermBits   (TermBits),
      .ShiftBits  (ExpBits),
      .Round      (AlignRound)
    ) u_term (
      .negative_i(negative_i[i]),
      .sig_i     (sig_i[i]),
      .shift_i   (product_biased_exp - exp_t'(exp_i[i])),
      .term_o    (term_o[i])
    );
  end

  dot_align_term #(
    .IntBits    (1),
    .SigFracBits(AccFracBits),
    .FracBits   (FracBits),
    .TermBits   (TermBits),
    .ShiftBits  (ExpBits),
    .Round      (AlignRound)
  ) u_c_term (
    .negative_i(c_negative),
    .sig_i     ({c_normal, c_frac}),
    .shift_i   (exp_o - c_exp),
    .term_o    (term_o[Block])
  );

endmodule
