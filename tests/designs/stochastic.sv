// Stochastic rounding with one random bit: an inexact sum is rounded up if `random_bit` is high.
module stochastic (
  input  logic [11:0] a,
  input  logic [11:0] b,
  input  logic [5:0]  c,
  input  logic        random_bit,
  output logic [5:0]  d
);
  logic [5:0] truncated;
  logic inexact;

  tiny_dot dot (.a, .b, .c, .nearest(1'b0), .d(truncated), .inexact);

  assign d = truncated + 6'(inexact && random_bit && !(&truncated[4:0]));
endmodule
