// Computes the exact product of one lane.
module fp16_product
  import bug_pkg::*;
  import sum_pkg::*;
#(
  parameter int Lane = 0
) (
  input  bug_e        bug_i,
  input  logic [15:0] a_i,
  input  logic [15:0] b_i,
  output term_t       product_o
);

  // Returns whether `bug` is enabled, and this instance computes `lane`, which the bug affects.
  function automatic logic has_bug(bug_e bug, int lane);
    return Lane == lane && bug_i == bug;
  endfunction

  logic a_exp_zero, b_exp_zero, a_zero, b_zero, a_inf, b_inf, a_nan, b_nan;
  logic signalling, zero_times_inf;
  logic [10:0] a_sig, b_sig;
  logic [21:0] sig;
  exp_t exp;

  always_comb begin
    a_exp_zero = a_i[14:10] == '0;
    b_exp_zero = b_i[14:10] == '0;
    a_zero = a_i[14:0] == '0;
    b_zero = b_i[14:0] == '0;
    a_inf = a_i[14:0] == 15'h7c00;
    b_inf = b_i[14:0] == 15'h7c00;
    a_nan = a_i[14:0] > 15'h7c00;
    b_nan = b_i[14:0] > 15'h7c00;
    if (has_bug(NanWithLowPayloadInLane15, 15) && b_i[14:0] == 15'h7c01) {b_nan, b_inf} = 2'b01;

    signalling = (a_nan && !a_i[9]) || (b_nan && !b_i[9] && !has_bug(SignallingNanQuietInLane4, 4));
    zero_times_inf = (a_inf && (has_bug(InfinityTimesSubnormalInLane8, 8) ? b_exp_zero : b_zero))
                  || (b_inf && a_zero && !has_bug(ZeroTimesInfinityInLane5, 5));

    a_sig = {!a_exp_zero, a_i[9:0]};
    b_sig = {has_bug(HiddenBitInLane10, 10) ? !b_zero : !b_exp_zero, b_i[9:0]};
    if (has_bug(SmallestSubnormalIsZeroInLane14, 14) && a_i[14:1] == '0) a_sig = '0;

    sig = a_sig * b_sig;
    exp = exp_t'(a_i[14:10]) + exp_t'(a_exp_zero)
        + exp_t'(b_i[14:10]) + exp_t'(b_exp_zero) - 10'sd30;
    if (has_bug(TwoSubnormalsInLane3, 3) && a_exp_zero && b_exp_zero) exp -= 10'sd1;
    if (has_bug(SubnormalNormalisedInLane1, 1) && a_exp_zero) {sig, exp} = {sig << 1, exp - 10'sd1};
    if (has_bug(LargestProductInLane7, 7) && &a_sig && &b_sig) sig[12] = 1'b0;
    if (has_bug(ProductLowBitInLane0, 0)) sig[0] = 1'b0;

    product_o.nan = a_nan || b_nan || zero_times_inf;
    product_o.invalid = signalling || zero_times_inf;
    product_o.infinite = (a_inf || b_inf) && !product_o.nan;
    product_o.sign = a_i[15] ^ b_i[15];
    product_o.exp = exp;
    product_o.sig = {sig, 5'b0};
    if (has_bug(ZeroInLane12HasSignOfA, 12) && sig == '0) product_o.sign = a_i[15];
    if (has_bug(InfinitySignInLane2, 2) && a_inf && b_inf) product_o.sign = a_i[15] | b_i[15];
  end

endmodule
