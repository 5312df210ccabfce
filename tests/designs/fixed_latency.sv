// A fixed-latency pipeline with an enable and no valid signals. The lanes of a and b alternate on
// one bus, with lane 0 in the high bits, and the unused bits of c must be ones. The reset takes
// effect only if it is asserted for three cycles.
module fixed_latency #(
  parameter int ExtraStages = 0
) (
  input  logic        clk,
  input  logic        clk_copy,
  input  logic        rst,
  input  logic        enable,
  input  logic [23:0] pairs,
  input  logic [7:0]  c,
  output logic [5:0]  d
);
  localparam int Stages = ExtraStages + 1;

  logic [Stages-1:0][5:0] stages;
  logic [5:0] sum;
  logic [1:0] reset_history;
  logic is_initialized;

  tiny_dot dot (
    .a({pairs[3:0], pairs[11:8], pairs[19:16]}), .b({pairs[7:4], pairs[15:12], pairs[23:20]}),
    .c(&c[7:6] ? c[5:0] : '0), .nearest(1'b0), .d(sum), .inexact()
  );

  always_ff @(posedge clk) if (enable) stages <= (6 * Stages)'({stages, sum});
  always_ff @(posedge clk_copy) begin
    reset_history <= {reset_history[0], rst};
    if (rst) is_initialized <= &reset_history;
  end
  assign d = is_initialized ? stages[Stages-1] : '0;
endmodule
