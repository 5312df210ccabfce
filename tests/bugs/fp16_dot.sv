// Adds 16 fp16 products and c, and rounds to fp32 or fp16. It has two register stages, followed by
// a queue of four results.
module fp16_dot
  import bug_pkg::*;
  import sum_pkg::*;
(
  input  logic              clk_i,
  input  logic              rst_ni,  // synchronous
  input  bug_e              bug_i,   // constant
  input  logic              in_valid_i,
  output logic              in_ready_o,
  input  mode_t             mode_i,
  input  logic [15:0][15:0] a_i,
  input  logic [15:0][15:0] b_i,
  input  logic [31:0]       c_i,
  output logic              out_valid_o,
  input  logic              out_ready_i,
  output logic [31:0]       d_o,
  output flags_t            flags_o
);

  localparam int Lanes = 16;

  term_t terms_d[Lanes+1], terms_q[Lanes+1];
  sum_t sum_d, sum_q;
  mode_t terms_mode_q, sum_mode_q;
  result_t result, queue_q[4];

  for (genvar lane = 0; lane < Lanes; lane++) begin : g_lane
    fp16_product #(.Lane(lane)) u_product (
      .bug_i, .a_i(a_i[lane]), .b_i(b_i[lane]), .product_o(terms_d[lane])
    );
  end
  addend u_addend (.bug_i, .fp16_i(mode_i.fp16), .c_i, .term_o(terms_d[Lanes]));
  align_add #(.Lanes(Lanes)) u_add (
    .bug_i, .fp16_i(terms_mode_q.fp16), .terms_i(terms_q), .sum_o(sum_d)
  );
  round_pack u_round (
    .bug_i, .sum_i(sum_q), .mode_i(sum_mode_q), .port_mode_i(mode_i), .result_o(result)
  );

  // Only the bugs read this state.
  logic [Lanes-1:0][15:0] last_a_q, last_b_q;
  logic [7:0] idle_cycles_q, stall_cycles_q, full_cycles_q;
  logic idle_nan_q, bypass_q, was_running_q;
  initial was_running_q = 1'b0;

  logic terms_valid_q, sum_valid_q, full, advance, accept, push, pop;
  // The pointers have one bit more than an index, to distinguish a full queue from an empty one.
  logic [2:0] write_ptr_q, read_ptr_q;

  always_comb begin : flow
    full = write_ptr_q - read_ptr_q == 3'd4;
    advance = !full;
    if (bug_i == LastResultNotDrained && !in_valid_i && !terms_valid_q) advance = 1'b0;
    in_ready_o = advance;
    out_valid_o = write_ptr_q != read_ptr_q;
    accept = in_valid_i && advance;
    push = sum_valid_q && advance;
    pop = out_valid_o && out_ready_i;
    if (bug_i == PushLostAtWrap && pop && write_ptr_q == 3'd7 && read_ptr_q == 3'd4) push = 1'b0;
    if (bug_i == PopLostWhenFull && full_cycles_q == 8'd1 && full) pop = 1'b0;
    if (bug_i == LongStallDropsResult && &stall_cycles_q && out_valid_o) pop = 1'b1;
  end

  assign d_o = queue_q[read_ptr_q[1:0]].d;
  assign flags_o = bug_i == FlagsChangeInStall && full && !out_ready_i
      ? result.flags : queue_q[read_ptr_q[1:0]].flags;

  always_ff @(posedge clk_i) begin : control
    if (advance) {terms_valid_q, sum_valid_q} <= {in_valid_i, terms_valid_q};
    else if (bug_i == EntersWithoutReady && in_valid_i) terms_valid_q <= 1'b1;
    else if (bug_i == BubbleBecomesResult && terms_valid_q) sum_valid_q <= 1'b1;
    write_ptr_q <= write_ptr_q + 3'(push);
    read_ptr_q  <= read_ptr_q + 3'(pop);
    if (!rst_ni && !(bug_i == ResetIgnoredWhenFull && full && was_running_q)) begin
      {terms_valid_q, write_ptr_q} <= '0;
      if (bug_i != ResetMissesSecondStage) sum_valid_q <= 1'b0;
      if (bug_i != ResetMissesReadPointer || !was_running_q) read_ptr_q <= '0;
    end
  end

  always_ff @(posedge clk_i) begin : data
    if (accept && !(bug_i == RepeatedFactorsGateC && a_i == last_a_q && b_i == last_b_q)) begin
      for (int i = 0; i <= Lanes; i++) terms_q[i] <= terms_d[i];
      if (bug_i == IdleNanLeaks && idle_nan_q) terms_q[3].nan <= 1'b1;
      if (bug_i == ClockGateWakesLate && idle_cycles_q >= 8'd32) terms_q[Lanes] <= terms_q[Lanes];
      if (bug_i == RepeatedBGatesSignOfA && b_i == last_b_q && b_i[6][14:0] != '0) begin
        terms_q[6].sign <= terms_q[6].sign;
      end
      if (bug_i == BypassNotReset && bypass_q) terms_q[0].sig <= '0;
    end
    if (bug_i == SignOverwrittenInStallInLane9 && !advance) terms_q[9].sign <= terms_d[9].sign;
    if (accept) terms_mode_q <= mode_i;
    if (advance) {sum_q, sum_mode_q} <= {sum_d, terms_mode_q};
    else if (bug_i == ModeMovesInStall) sum_mode_q.rounding <= terms_mode_q.rounding;
    if (push) queue_q[write_ptr_q[1:0]] <= result;
  end

  always @(posedge clk_i) begin : history
    if (accept) {last_a_q, last_b_q, bypass_q} <= {a_i, b_i, 1'b0};
    idle_cycles_q <= !rst_ni || in_valid_i ? '0 : idle_cycles_q + 8'(!(&idle_cycles_q));
    stall_cycles_q <= !rst_ni || out_ready_i ? '0 : stall_cycles_q + 8'd1;
    full_cycles_q <= rst_ni && full ? full_cycles_q + 8'd1 : '0;
    idle_nan_q <= rst_ni && !in_valid_i && terms_d[3].nan;
    was_running_q <= was_running_q || (rst_ni && accept);
  end

endmodule
