// Adds four e4m3 products per beat to an fp32 sum. `clear_i` starts a new sum from c, and `last_i`
// outputs the sum.
module e4m3_accumulator
  import bug_pkg::*;
  import sum_pkg::*;
(
  input  logic            clk_i,
  input  logic            rst_ni,  // synchronous
  input  bug_e            bug_i,   // constant
  input  logic            in_valid_i,
  output logic            in_ready_o,
  input  logic            clear_i,
  input  logic            last_i,
  input  logic [3:0][7:0] a_i,
  input  logic [3:0][7:0] b_i,
  input  logic [31:0]     c_i,
  output logic            out_valid_o,
  input  logic            out_ready_i,
  output logic [31:0]     d_o
);

  localparam int Lanes = 4;
  localparam mode_t Mode = '{fp16: 1'b0, rounding: Nearest};

  term_t terms[Lanes+1];

  for (genvar lane = 0; lane < Lanes; lane++) begin : g_lane
    logic [7:0] a, b, sig;
    logic a_exp_zero, b_exp_zero, a_nan;

    always_comb begin
      a = a_i[lane];
      b = b_i[lane];
      a_exp_zero = a[6:3] == '0;
      b_exp_zero = b[6:3] == '0;
      a_nan = &a[6:0];
      if (bug_i == AccMaxFiniteIsNanInLane2 && lane == 2) a_nan = &a[6:1];
      if (bug_i == AccNegativeNanMissedInLane1 && lane == 1) a_nan = a == 8'h7f;
      sig = {!a_exp_zero, a[2:0]} * {!b_exp_zero, b[2:0]};
    end

    assign terms[lane] = '{
        nan: a_nan || &b[6:0],
        invalid: 1'b0,
        infinite: 1'b0,
        sign: a[7] ^ b[7],
        exp: exp_t'(a[6:3]) + exp_t'(a_exp_zero) + exp_t'(b[6:3]) + exp_t'(b_exp_zero) - 10'sd14,
        sig: {sig, 19'b0}
    };
  end

  logic [31:0] previous_sum, sum_q;
  logic [2:0] beat_count_q;
  logic stalled_q, idle_clear_q, accept;
  sum_t sum;
  result_t result;
  flags_t unused_flags;

  always_comb begin
    previous_sum = clear_i ? c_i : sum_q;
    if (bug_i == AccClearKeepsNan && sum_q == 32'h7fc0_0000) previous_sum = sum_q;
    if (bug_i == AccSingleBeatKeepsSum && last_i && stalled_q) previous_sum = sum_q;
    if (bug_i == AccIdleClearCounts && idle_clear_q) previous_sum = c_i;
    if (bug_i == AccNegativeZeroLostBetweenBeats && !clear_i && sum_q[30:0] == '0) begin
      previous_sum = '0;
    end
  end

  addend u_addend (.bug_i, .fp16_i(Mode.fp16), .c_i(previous_sum), .term_o(terms[Lanes]));
  align_add #(.Lanes(Lanes)) u_add (.bug_i, .fp16_i(Mode.fp16), .terms_i(terms), .sum_o(sum));
  round_pack u_round (.bug_i, .sum_i(sum), .mode_i(Mode), .port_mode_i(Mode), .result_o(result));

  assign unused_flags = result.flags;
  assign in_ready_o = !(out_valid_o && !out_ready_i && last_i);
  assign accept = in_valid_i && in_ready_o;

  always_ff @(posedge clk_i) begin
    if (accept && !(bug_i == AccEighthBeatLost && !clear_i && &beat_count_q)) sum_q <= result.d;
    if (bug_i == AccStallAddsTwice && in_valid_i && !stalled_q) sum_q <= result.d;
    if (accept) beat_count_q <= clear_i ? 3'd1 : beat_count_q + 3'd1;
    if (accept && last_i) begin
      d_o <= bug_i == AccEighthBeatLost && !clear_i && &beat_count_q ? sum_q : result.d;
    end
    out_valid_o <= (accept && last_i) || (out_valid_o && !out_ready_i);
    if (!rst_ni && bug_i != AccResetKeepsResult) out_valid_o <= 1'b0;
    stalled_q <= rst_ni && in_valid_i && !in_ready_o;
    idle_clear_q <= rst_ni && !in_valid_i && clear_i;
  end

endmodule
