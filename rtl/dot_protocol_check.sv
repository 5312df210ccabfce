// Asserts that valid_i stays high and data_i stays stable until ready_i accepts the transfer.
//
// Immediate assertions and one instance per data port keep the check fast in simulation: nothing is
// sampled, concatenated or compared unless the port is stalled.
module dot_protocol_check #(
  parameter int Width = 1
) (
  input logic             clk_i,
  input logic             rst_ni,
  input logic             valid_i,
  input logic             ready_i,
  input logic [Width-1:0] data_i
);

`ifndef SYNTHESIS
  logic stalled_q;
  logic [Width-1:0] stalled_data_q;

  initial stalled_q = 1'b0;

  always @(posedge clk_i) begin
    if (rst_ni && stalled_q) begin
      ValidHeldUntilTaken : assert (valid_i)
      else $error("valid_i was deasserted before ready_i accepted the transfer");
      DataStableUntilTaken : assert (!valid_i || data_i === stalled_data_q)
      else $error("data_i changed before ready_i accepted the transfer");
    end
  end

  always @(posedge clk_i) begin
    stalled_q <= rst_ni && valid_i && !ready_i;
    if (!ready_i) stalled_data_q <= data_i;
  end
`else
  logic unused_ports;
  assign unused_ports = ^{clk_i, rst_ni, valid_i, ready_i, data_i};
`endif

endmodule
