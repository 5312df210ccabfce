// Unpacks c into a term of the sum.
module addend
  import bug_pkg::*;
  import sum_pkg::*;
(
  input  bug_e        bug_i,
  input  logic        fp16_i,
  input  logic [31:0] c_i,
  output term_t       term_o
);

  logic [7:0] exp_field;
  logic [22:0] fraction;
  logic exp_zero, exp_all_ones, has_payload;

  always_comb begin
    exp_field = fp16_i ? 8'(c_i[14:10]) : c_i[30:23];
    fraction = fp16_i ? {c_i[9:0], 13'b0} : c_i[22:0];
    exp_zero = exp_field == '0;
    exp_all_ones = exp_field == (fp16_i ? 8'd31 : 8'd255);
    has_payload = bug_i == NanWithLowPayloadInC ? |fraction[22:8] : |fraction;
    if (bug_i == SubnormalFp32CFlushed && exp_zero && !fp16_i) fraction = '0;
    if (bug_i == LowBitOfCDropped && &fraction[7:0]) fraction[0] = 1'b0;

    term_o.nan = exp_all_ones && has_payload;
    term_o.invalid = term_o.nan && !fraction[22];
    term_o.infinite = exp_all_ones && !has_payload;
    term_o.sign = fp16_i ? c_i[15] : c_i[31];
    term_o.exp = exp_t'(exp_field) + exp_t'(exp_zero) - (fp16_i ? 10'sd15 : 10'sd127);
    term_o.sig = {1'b0, !exp_zero, fraction, 2'b0};
    if (bug_i == Fp16SubnormalCExponent && exp_zero && fp16_i) term_o.exp -= 10'sd1;
  end

endmodule
