// Computes, in one pipeline stage, the values of a block that do not depend on c: the exact
// products, their maximum exponent and their NaN and infinity flags. The comparator tree for the
// maximum exponent works in parallel with the multipliers.
module dot_multiply
  import dot_pkg::*;
#(
  parameter format_e InFormat = Fp16,
  parameter int      Block    = 16,
  parameter bit      Multiply = 1'b1,

  localparam int LaneBits = get_lane_bits(InFormat),
  localparam int SigBits  = get_product_sig_bits(InFormat, Multiply),
  localparam int ExpBits  = get_product_exp_bits(InFormat, Multiply)
) (
  input  logic                      clk_i,
  input  logic                      enable_i,
  input  logic [Block*LaneBits-1:0] a_i,
  input  logic [Block*LaneBits-1:0] b_i,
  output logic                      negative_o[Block],
  output logic [ExpBits-1:0]        exp_o     [Block],  // sum of the factors' biased exponents
  output logic [SigBits-1:0]        sig_o     [Block],  // has one integer bit per factor
  output logic [ExpBits-1:0]        max_exp_o,          // maximum of nonzero products, or 0
  output special_t                  special_o
);

  localparam int InExpBits = get_exp_bits(InFormat);
  localparam int InFracBits = get_frac_bits(InFormat);
  localparam int MagBits = InExpBits + InFracBits;
  localparam bit HasInf = has_inf(InFormat);

  typedef logic [MagBits-1:0] magnitude_t;  // {exponent, fraction}

  localparam magnitude_t One = magnitude_t'(get_bias(InFormat)) << InFracBits;
  localparam magnitude_t MinNormal = magnitude_t'(1) << InFracBits;
  localparam magnitude_t MinSpecial = HasInf ? {MagBits{1'b1}} << InFracBits : '1;

  function automatic logic is_normal(magnitude_t magnitude);
    return magnitude >= MinNormal;
  endfunction

  function automatic logic is_special(magnitude_t magnitude);
    return magnitude >= MinSpecial;
  endfunction

  function automatic logic is_nan(magnitude_t magnitude);
    return is_special(magnitude) & !(HasInf & (magnitude[InFracBits-1:0] == '0));
  endfunction

  // A subnormal has the same exponent as the smallest normal number.
  function automatic logic [ExpBits-1:0] get_exponent(magnitude_t magnitude);
    return ExpBits'(magnitude[MagBits-1:InFracBits]) | ExpBits'(!is_normal(magnitude));
  endfunction

  function automatic logic [SigBits-1:0] get_significand(magnitude_t magnitude);
    return SigBits'({is_normal(magnitude), magnitude[InFracBits-1:0]});
  endfunction

  // The logic is inside the clocked process because a simulator would otherwise evaluate it
  // whenever a top-level input may have changed. Also for simulation speed, selections that depend
  // on finite operand values are masks rather than branches, here and in the later stages.
  always_ff @(posedge clk_i) begin : compute_products
    magnitude_t a, b;
    logic is_zero;
    special_t special;
    logic negative[Block];
    logic [ExpBits-1:0] exp[Block];
    logic [SigBits-1:0] sig[Block];
    // Node n is the maximum of nodes 2n and 2n+1. The leaves start at index Block.
    logic [ExpBits-1:0] max_tree[2*Block];

    special = '0;
    for (int i = 0; i < Block; i++) begin
      // The top bit of a lane is the sign, and the magnitude starts at the next lower bit.
      a = a_i[(i+1)*LaneBits-2-:MagBits];
      b = Multiply ? b_i[(i+1)*LaneBits-2-:MagBits] : One;
      is_zero = (a == '0) | (b == '0);

      negative[i] = a_i[(i+1)*LaneBits-1] ^ (Multiply & b_i[(i+1)*LaneBits-1]);
      exp[i] = Multiply ? get_exponent(a) + get_exponent(b) : get_exponent(a);
      sig[i] = Multiply ? get_significand(a) * get_significand(b) : get_significand(a);
      max_tree[Block+i] = exp[i] & {ExpBits{!is_zero}};

      if (is_special(a) | is_special(b)) begin
        if (is_nan(a) | is_nan(b) | is_zero) special = '1;
        else special |= {negative[i], !negative[i]};
      end
    end

    for (int n = Block - 1; n > 0; n--) begin
      max_tree[n] = max_tree[2*n] > max_tree[2*n+1] ? max_tree[2*n] : max_tree[2*n+1];
    end

    if (enable_i) begin
      negative_o <= negative;
      exp_o      <= exp;
      sig_o      <= sig;
      max_exp_o  <= max_tree[1];
      special_o  <= special;
    end
  end

endmodule
