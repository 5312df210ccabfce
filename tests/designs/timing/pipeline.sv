// Adds two e2m1 numbers in two stages, with valid and ready. The environment variable BEHAVIOUR
// selects a fault or a legal variation, so that one build serves every test.
module pipeline (
  input  logic       clk,
  input  logic       rst,
  input  logic       flush,
  input  logic       in_valid,
  output logic       in_ready,
  input  logic [3:0] a,
  input  logic [3:0] c,
  output logic       out_valid,
  input  logic       out_ready,
  output logic [3:0] d
);
  `include "behaviour.svh"
  `SELECT(WrongAfterManyResults)
  `SELECT(OneWrongResult)
  `SELECT(LosesOneResult)
  `SELECT(LongStallCorrupts)
  `SELECT(LongGapCorrupts)
  `SELECT(CapturesInReset)
  `SELECT(CapturesInFlush)
  `SELECT(ValidNeedsReady)
  // The pipeline stops while out_ready is low, even if no result is waiting.
  `SELECT(StallsWhileEmpty)
  `SELECT(ReadyNeedsValid)
  `SELECT(IgnoresResetAfterStall)
  `SELECT(IgnoresFlushAfterStall)
  `SELECT(FlushAfterGapCorrupts)
  // Each flush of a vector in flight leaks one of 512 credits. With none left, out_valid stays low.
  `SELECT(FlushLeaksCredit)
  // out_ready serves as an enable: while it is low, the pipeline stops and ignores flush.
  `SELECT(StopsWhileDisabled)

  logic [1:0] valid_q;
  logic [3:0] stage1_sum_q, stage2_sum_q;
  // The top bit of a counter triggers a fault: at 131,072 results, at 4,096 stalled or idle cycles,
  // or at 512 leaked credits. A gap is a run of idle cycles, in which in_valid is low.
  logic [17:0] result_count_q;
  logic [12:0] stall_count_q, idle_count_q;
  logic [9:0] leak_count_q;
  logic advance, is_long_stall, is_corrupt_q, should_flush;

  assign advance = out_ready || (!valid_q[1] && !StallsWhileEmpty && !StopsWhileDisabled);
  assign is_long_stall = stall_count_q >= 13'd2000 && stall_count_q < 13'd4096 && !advance;
  assign should_flush = flush && !(IgnoresFlushAfterStall && is_long_stall)
      && (advance || !StopsWhileDisabled);
  assign in_ready = advance && (in_valid || !ReadyNeedsValid);
  assign out_valid = valid_q[1] && (out_ready || !ValidNeedsReady)
      && !(LosesOneResult && result_count_q == 18'd100_000)
      && !(FlushLeaksCredit && leak_count_q[9]);
  assign d = stage2_sum_q ^ 4'(WrongAfterManyResults && result_count_q[17])
      ^ 4'(OneWrongResult && result_count_q == 18'd70_000);

  always_ff @(posedge clk) begin
    if (advance) begin
      valid_q <= {valid_q[0], in_valid};
      stage1_sum_q <= add_e2m1(a, c) ^ 4'(LongGapCorrupts && idle_count_q[12]) ^ 4'(is_corrupt_q);
      stage2_sum_q <= stage1_sum_q ^ 4'(LongStallCorrupts && stall_count_q[12]);
    end
    if (should_flush) valid_q <= {1'b0, CapturesInFlush && in_valid};
    if (rst && !(IgnoresResetAfterStall && is_long_stall))
      valid_q <= {1'b0, CapturesInReset && in_valid};
    if (in_valid && in_ready) is_corrupt_q <= 1'b0;
    if (flush && FlushAfterGapCorrupts && idle_count_q >= 13'd2000) is_corrupt_q <= 1'b1;
    if (rst) is_corrupt_q <= 1'b0;
    leak_count_q <= rst ? '0 : leak_count_q + 10'(flush && valid_q != 0 && !leak_count_q[9]);
    result_count_q <= rst || flush ? '0 : result_count_q + 18'(valid_q[1] && out_ready);
    stall_count_q <= rst || advance || !valid_q[0] ? '0 : stall_count_q + 13'(!stall_count_q[12]);
    idle_count_q <= rst || in_valid ? '0 : idle_count_q + 13'(!idle_count_q[12]);
  end
endmodule
