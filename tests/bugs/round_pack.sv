// Normalises a sum and rounds it once, as IEEE 754 does.
module round_pack
  import bug_pkg::*;
  import sum_pkg::*;
(
  input  bug_e    bug_i,
  input  sum_t    sum_i,
  input  mode_t   mode_i,
  input  mode_t   port_mode_i,  // the mode of a later vector, which only bugs read
  output result_t result_o
);

  logic negative;
  logic [31:0] magnitude, search_bits, normalised;
  logic [4:0] leading_one;

  always_comb begin : normalise
    negative  = sum_i.total < 0;
    magnitude = 32'(negative ? -sum_i.total : sum_i.total);
    if (bug_i == AbsoluteCarryStopsAtBit24 && negative) magnitude[31:24] = ~sum_i.total[31:24];
    if (bug_i == SumOfOneIsZero && magnitude == 32'd1) magnitude = '0;

    search_bits = bug_i == NegativePowerOfTwo && negative ? ~sum_i.total[31:0] : magnitude;
    if (bug_i == LeadingOneMissedAtBit1) search_bits[1] = 1'b0;
    if (bug_i == LeadingOneMissedAtBit13 && &search_bits[12:11]) search_bits[13] = 1'b0;
    leading_one = '0;
    for (int i = 0; i < 32; i++) if (search_bits[i]) leading_one = 5'(i);
    normalised = magnitude << (5'd31 - leading_one);
  end

  function automatic logic is_directed_away(rounding_e rounding);
    return rounding == (negative ? Down : Up);
  endfunction

  // Returns the top 24 - `drop_count` bits of `value`, rounded.
  function automatic logic [24:0] round_bits(logic [31:0] value, logic [4:0] drop_count,
                                             rounding_e rounding, logic ties_away);
    logic [63:0] shifted = {value, 32'b0} >> drop_count;
    logic [38:0] sticky_bits = shifted[38:0];
    logic round_up = is_directed_away(rounding) && shifted[39:0] != '0;
    if (bug_i == StickyMissesOneBit) sticky_bits[27] = 1'b0;
    if (bug_i == StickyMissesLastBit) begin
      sticky_bits &= ~39'(64'd1 << (6'd63 - 6'(leading_one)) >> drop_count);
    end
    if (rounding == Nearest) begin
      round_up = shifted[39] && (sticky_bits != '0 || shifted[40] || ties_away);
    end
    return 25'(shifted[63:40]) + 25'(round_up);
  endfunction

  // Rounds the normalised sum, and keeps it left-aligned.
  // Only the double-rounding bugs call it.
  function automatic logic [31:0] round_early(logic [4:0] drop_count);
    logic [32:0] rounded =
        {round_bits(normalised, drop_count, mode_i.rounding, 1'b0), 8'b0} << drop_count;
    return rounded[32] ? normalised : rounded[31:0];
  endfunction

  exp_t relative_exp;  // the exponent, relative to that of the smallest normal number
  logic [4:0] format_drop_count, drop_count, frac_bits;
  logic [31:0] value, infinity, sign_bit;
  logic [32:0] shifted_exp, encoded;
  logic [24:0] sig;
  logic [24:0] unbounded_sig;  // rounded as if the exponent range were unbounded
  logic subnormal, inexact, tiny, overflow, saturates, zero_is_negative;

  always_comb begin : round
    frac_bits = mode_i.fp16 ? 5'd10 : 5'd23;
    infinity = mode_i.fp16 ? 32'h7c00 : 32'h7f80_0000;
    sign_bit = mode_i.fp16 ? 32'h8000 : 32'h8000_0000;
    format_drop_count = 5'd23 - frac_bits;
    relative_exp = sum_i.exp + exp_t'(leading_one) - exp_t'(FracBits)
        + (mode_i.fp16 ? 10'sd14 : 10'sd126);
    subnormal = relative_exp < 0;
    // When 25 or more bits are dropped, the whole value is below the guard bit.
    drop_count = !subnormal ? format_drop_count
        : exp_t'(format_drop_count) - relative_exp > 25 ? 5'd25
        : format_drop_count - 5'(relative_exp);
    if (bug_i == GuardLostBelowSubnormals && drop_count == 5'd24) drop_count = 5'd25;

    value = normalised;
    if (bug_i == RoundsThroughFp32) value = round_early('0);
    if (bug_i == SubnormalRoundsTwice && subnormal) value = round_early(format_drop_count);
    sig = round_bits(value, drop_count, mode_i.rounding,
                     (bug_i == NegativeTieRoundsAway && negative)
                     || (bug_i == SubnormalTieRoundsAway && subnormal));
    if (bug_i == SubnormalCarryLost && subnormal) sig[frac_bits] = 1'b0;
    if (bug_i == RoundCarryLost && sig[24]) sig >>= 1;
    // For a normal number, `shifted_exp` is 1 below the exponent field. The hidden bit adds that 1.
    shifted_exp = subnormal ? '0 : 33'(relative_exp) << frac_bits;
    encoded = shifted_exp + 33'(sig);

    unbounded_sig = round_bits(normalised, format_drop_count,
        bug_i == LateModeInTininess ? port_mode_i.rounding : mode_i.rounding, 1'b0);
    tiny = subnormal && !(relative_exp == -1 && unbounded_sig[frac_bits+1]);
    if (bug_i == TininessBeforeRounding) tiny = subnormal;
    if (bug_i == UnderflowLostAtSmallestNormal) tiny = encoded >> frac_bits == '0;
    inexact = 40'({normalised, 32'b0} >> drop_count) != '0;

    overflow = encoded >= 33'(infinity);
    saturates = mode_i.rounding != Nearest && !is_directed_away(mode_i.rounding);
    if (bug_i == OverflowIgnoresSign && mode_i.rounding == Down) saturates = 1'b1;
    if (bug_i == LateModeInOverflow && port_mode_i.rounding == TowardZero) saturates = 1'b1;

    zero_is_negative =
        (bug_i == LateModeInZeroSign ? port_mode_i.rounding : mode_i.rounding) == Down
        ? sum_i.any_negative : !sum_i.any_positive;
    if (bug_i == CancellationIsAlwaysPositive && sum_i.exp > -126) zero_is_negative = 1'b0;
  end

  always_comb begin : pack
    result_o = '0;
    if (sum_i.nan) begin
      result_o.flags.invalid = sum_i.invalid;
      result_o.d = (bug_i == LateFormatInNan ? port_mode_i.fp16 : mode_i.fp16)
          ? 32'h7e00 : 32'h7fc0_0000;
    end else if (sum_i.infinite) begin
      result_o.d = infinity | (sum_i.any_negative ? sign_bit : '0);
    end else if (magnitude == '0) begin
      result_o.d = zero_is_negative ? sign_bit : '0;
    end else begin
      result_o.flags.overflow = bug_i == OverflowBeforeRounding
          ? shifted_exp + (33'd1 << frac_bits) >= 33'(infinity) : overflow;
      result_o.flags.underflow = tiny && inexact;
      result_o.d = overflow ? infinity - 32'(saturates) : encoded[31:0];
      if (negative && !(bug_i == UnderflowLosesSign && encoded == '0)) result_o.d |= sign_bit;
    end
  end

endmodule
