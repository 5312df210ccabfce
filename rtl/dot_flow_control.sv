// Holds the valid bits of a pipeline with a global stall: all stages advance together, and all
// stall while a result at the output is not accepted.
module dot_flow_control #(
  parameter int Stages = 4
) (
  input  logic clk_i,
  input  logic rst_ni,
  input  logic valid_i,
  output logic advance_o,  // The stages advance at this clock edge.
  output logic valid_o,
  input  logic ready_i
);

  logic [Stages-1:0] valid_q;

  assign valid_o   = valid_q[Stages-1];
  assign advance_o = ready_i | !valid_o;

  always_ff @(posedge clk_i) begin
    if (!rst_ni) valid_q <= '0;
    else if (advance_o) valid_q <= Stages'({valid_q, valid_i});
  end

endmodule
