// A design with valid signals only, and with no c and no reset. It needs its operands for three
// cycles, but has no `in_ready`, so its bench file must set `interval`.
module multicycle (
  input  logic        clk,
  input  logic        start,
  input  logic [11:0] a,
  input  logic [11:0] b,
  output logic        done,
  output logic [5:0]  d
);
  logic [11:0] a_q, b_q;
  logic [2:0] valid_q;

  tiny_dot dot (.a(a_q), .b(b_q), .c('0), .nearest(1'b0), .d, .inexact());

  always_ff @(posedge clk) begin
    if (start) {a_q, b_q} <= {a, b};
    valid_q <= {valid_q[1:0], start};
  end
  assign done = valid_q[2];
endmodule
