// Adds one e2m1 number per beat to an e2m1 sum, with a fixed latency. The environment variable
// BEHAVIOUR selects a fault.
module accumulator (
  input  logic       clk,
  input  logic       rst,
  input  logic       valid,
  input  logic       clear,
  input  logic [3:0] a,
  input  logic [3:0] c,
  output logic       out_valid,
  output logic [3:0] d
);
  `include "behaviour.svh"
  `SELECT(SkipsBeat9)
  `SELECT(SkipsBeat1001)
  `SELECT(RestartsAtBeat4097)
  `SELECT(WrongAfterManySums)
  `SELECT(LateGapErases)
  `SELECT(MissesLateLargest)
  `SELECT(BypassesPartialSum)
  `SELECT(BypassesLatePartialSum)

  // The number of the current beat, from 1.
  logic [15:0] beat, beat_q;
  logic [17:0] sum_count_q;
  logic [3:0] sum, sum_q;
  logic should_skip, should_restart, should_bypass, has_largest_q, is_largest, was_idle_q;

  assign beat = clear ? 16'd1 : beat_q + 16'd1;
  assign should_skip = (SkipsBeat9 && beat == 9) || (SkipsBeat1001 && beat == 1001)
      || (MissesLateLargest && beat > 100 && is_largest && !has_largest_q);
  assign should_restart = (RestartsAtBeat4097 && beat == 4097)
      || (WrongAfterManySums && sum_count_q[17]);
  assign is_largest = &a[2:0];
  assign sum = add_e2m1(a, should_restart ? '0 : clear ? c : sum_q);
  assign should_bypass = BypassesPartialSum || (BypassesLatePartialSum && beat > 100);
  assign d = should_bypass && valid && !clear ? sum : sum_q;

  always_ff @(posedge clk) begin
    if (valid) beat_q <= beat;
    if (valid && !should_skip) sum_q <= sum;
    if (valid) has_largest_q <= is_largest || (has_largest_q && !clear);
    // LateGapErases clears the sum if an idle cycle precedes any beat after the 200th.
    was_idle_q <= !valid;
    if (valid && LateGapErases && was_idle_q && beat > 200) sum_q <= '0;
    out_valid <= valid && !rst;
    sum_count_q <= rst ? '0 : sum_count_q + 18'(valid && clear);
  end
endmodule
