// A one-stage pipeline with valid/ready handshakes on both sides, a tag and a flush.
module stream #(
  parameter int TagBits = 1
) (
  input  logic               clk,
  input  logic               rst_n,
  input  logic               flush,
  input  logic               in_valid,
  output logic               busy,
  input  logic [11:0]        a,
  input  logic [11:0]        b,
  input  logic [5:0]         c,
  input  logic [TagBits-1:0] tag_in,
  output logic               out_valid,
  input  logic               out_ready,
  output logic [5:0]         d,
  output logic [TagBits-1:0] tag_out
);
  logic [5:0] sum;

  tiny_dot dot (.a, .b, .c, .nearest(1'b0), .d(sum), .inexact());

  assign busy = out_valid && !out_ready;
  always_ff @(posedge clk or negedge rst_n) begin
    if (!rst_n) out_valid <= 1'b0;
    else out_valid <= !flush && (busy || in_valid);
  end
  always_ff @(posedge clk) if (!busy) {d, tag_out} <= {sum, tag_in};
endmodule
