// Defines the formats, the rounding modes and the widths that the datapath modules share.
package dot_pkg;

  typedef enum int {Fp32, Tf32, Bf16, Fp16, E4m3, E5m2} format_e;

  typedef enum int {
    Rtz,     // toward zero
    Rne,     // nearest, ties to even
    Rdn,     // toward minus infinity
    Rup,     // toward plus infinity
    Rna,     // nearest, ties away from zero
    SrA,     // P3109 StochasticA
    SrB,     // P3109 StochasticB
    SrC,     // P3109 StochasticC
    SrEqual  // either neighbour with probability 1/2
  } round_e;

  // These sentinels are far outside their parameters' ranges, so a mistyped number is neither.
  localparam int Exact = 1_000_000;     // As FracBits: alignment discards no bits.
  localparam int NoFloor = -1_000_000;  // As MinAlignExp: there is no lower limit.

  // Flags for the non-finite terms of a sum. A NaN sets both bits, so the flags of several terms
  // combine by OR, and opposite infinities give NaN with no further logic.
  typedef struct packed {
    logic minus_inf;
    logic plus_inf;
  } special_t;

  // A block reads c one stage after a and b, and produces d ChainStages stages after that.
  localparam int MultiplyStages = 1;
  localparam int ChainStages = 3;

  function automatic int get_chain_latency(int block_count);
    return MultiplyStages + ChainStages * block_count;
  endfunction

  function automatic int max(int x, int y);
    return x > y ? x : y;
  endfunction

  function automatic int min(int x, int y);
    return x < y ? x : y;
  endfunction

  // Returns the width of an unsigned number in the range 0 to `max_value`.
  function automatic int get_bit_width(int max_value);
    return $clog2(max(max_value, 1) + 1);
  endfunction

  // ---- Formats: {sign, exponent, fraction} in the most significant bits of a lane ----

  function automatic int get_exp_bits(format_e format);
    case (format)
      Fp16, E5m2: return 5;
      E4m3:       return 4;
      default:    return 8;
    endcase
  endfunction

  function automatic int get_frac_bits(format_e format);
    case (format)
      Tf32, Fp16: return 10;
      Bf16:       return 7;
      E4m3:       return 3;
      E5m2:       return 2;
      default:    return 23;
    endcase
  endfunction

  function automatic int get_lane_bits(format_e format);
    return format == Tf32 ? 32 : 1 + get_exp_bits(format) + get_frac_bits(format);
  endfunction

  function automatic int get_bias(format_e format);
    return 2 ** (get_exp_bits(format) - 1) - 1;
  endfunction

  // In a format without infinities, the maximum exponent field encodes finite numbers too, and
  // only the all-ones magnitude is NaN.
  function automatic bit has_inf(format_e format);
    return format != E4m3;
  endfunction

  function automatic int get_max_finite_exp(format_e format);
    return has_inf(format) ? get_bias(format) : get_bias(format) + 1;
  endfunction

  // ---- Products: they are not normalised, so widths and biases add up over the factors ----

  function automatic int get_factor_count(bit multiply);
    return multiply ? 2 : 1;
  endfunction

  function automatic int get_product_sig_bits(format_e format, bit multiply);
    return get_factor_count(multiply) * (1 + get_frac_bits(format));
  endfunction

  function automatic int get_product_exp_bits(format_e format, bit multiply);
    return get_exp_bits(format) + get_factor_count(multiply) - 1;
  endfunction

  function automatic int get_product_bias(format_e format, bit multiply);
    return get_factor_count(multiply) * get_bias(format);
  endfunction

  // ---- Sizes of one block's datapath ----

  typedef struct packed {
    int frac_bits;  // FracBits, or for Exact the number of fraction bits that loses nothing
    int term_bits;  // width of an aligned term: sign, a product's integer bits, fraction and carry
    int sum_bits;   // width of the signed sum
    int exp_bits;   // width of the alignment exponent
    int exp_bias;   // bias of the alignment exponent; every nonzero term's biased exponent is > 0
    int exp_floor;  // biased MinAlignExp; 0 when it can have no effect
    int min_exp;    // minimum biased alignment exponent of a finite, nonzero sum
    int max_exp;    // maximum biased alignment exponent of such a sum
  } sizes_t;

  function automatic sizes_t compute_sizes(format_e in_format, format_e acc_format, int block,
                                           int requested_bits, int min_align_exp, bit multiply);
    int product_max_exp, product_min_exp, product_lsb_exp, c_max_exp, c_min_exp, c_lsb_exp;
    int exact_bits, window_bits, floor, exp_bias, exp_floor, min_exp, max_exp, max_sum;

    // An exact window spans from the maximum exponent of one term to the LSB of any other term.
    product_max_exp = get_factor_count(multiply) * get_max_finite_exp(in_format);
    product_min_exp = get_factor_count(multiply) * (1 - get_bias(in_format));
    product_lsb_exp = product_min_exp - get_factor_count(multiply) * get_frac_bits(in_format);
    c_max_exp       = get_max_finite_exp(acc_format);
    c_min_exp       = 1 - get_bias(acc_format);
    c_lsb_exp       = c_min_exp - get_frac_bits(acc_format);
    exact_bits      = max(product_max_exp - min(product_lsb_exp, c_lsb_exp),
                          c_max_exp - product_lsb_exp);
    window_bits     = requested_bits == Exact ? exact_bits : requested_bits;
    floor           = requested_bits == Exact ? NoFloor : min_align_exp;

    exp_bias  = max(get_product_bias(in_format, multiply), get_bias(acc_format));
    min_exp   = exp_bias + min(product_min_exp, c_min_exp);
    exp_floor = floor + exp_bias > min_exp ? floor + exp_bias : 0;
    max_exp   = max(max(product_max_exp, c_max_exp) + exp_bias, exp_floor);

    // max_sum bounds the sum's magnitude, in units of 2^(alignment exponent). Even after rounding
    // up, a product is at most 2 to the power of its factor count, and c is at most 2.
    max_sum = block * 2 ** get_factor_count(multiply) + 2;

    // The values are in the order of the fields of sizes_t.
    return {
      window_bits,
      32'd1 + get_factor_count(multiply) + window_bits + 32'd1,
      window_bits + get_bit_width(max_sum) + 32'd1,
      get_bit_width(max_exp),
      exp_bias,
      exp_floor,
      max(min_exp, exp_floor),
      max_exp
    };
  endfunction

endpackage
