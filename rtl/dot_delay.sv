// Delays a value by Depth clock cycles, counting only those in which enable_i is high.
module dot_delay #(
  parameter int Width = 1,
  parameter int Depth = 1   // at least 1
) (
  input  logic             clk_i,
  input  logic             enable_i,
  input  logic [Width-1:0] value_i,
  output logic [Width-1:0] value_o
);

  logic [Depth-1:0][Width-1:0] stages_q;  // The newest value is at index 0.

  always_ff @(posedge clk_i) begin
    if (enable_i) stages_q <= $bits(stages_q)'({stages_q, value_i});
  end

  assign value_o = stages_q[Depth-1];

endmodule
