// Shifts one term right to the alignment exponent, rounds it to FracBits fraction bits and applies
// its sign. The module is combinational.
module dot_align_term
  import dot_pkg::*;
#(
  parameter int     IntBits     = 2,
  parameter int     SigFracBits = 20,
  parameter int     FracBits    = 25,
  parameter int     TermBits    = 29,  // at least IntBits + FracBits + 2
  parameter int     ShiftBits   = 8,
  parameter round_e Round       = Rtz
) (
  input  logic                           negative_i,
  input  logic [IntBits+SigFracBits-1:0] sig_i,
  input  logic [ShiftBits-1:0]           shift_i,
  output logic [TermBits-1:0]            term_o  // {signed value, carry}: the term is value + carry
);

  // The shifter's layout is {magnitude, round bit, sticky field}. The sticky field holds the
  // shifter's sticky bit and any bits of sig_i below the round bit.
  localparam int StickyBits = max(SigFracBits - FracBits - 1, 1);
  localparam int Width = IntBits + FracBits + 1 + StickyBits;

  logic [Width-1:0] extended, shifted;
  logic [IntBits+FracBits-1:0] magnitude;
  logic increment;

  // The cast and the shift must be separate statements. In a single expression, Verilator 5.006
  // shifts a narrow array element as a signed C++ int, and computes wrong results when Width is 32
  // (for example, E4m3 with FracBits 28).
  always_comb begin
    extended = Width'(sig_i);
    extended = extended << (Width - IntBits - SigFracBits);
  end

  dot_shift_right #(
    .Width    (Width),
    .ShiftBits(ShiftBits),
    .Sticky   (Round != Rtz)
  ) u_shift (
    .value_i(extended),
    .shift_i,
    .value_o(shifted)
  );

  assign magnitude = shifted[Width-1:StickyBits+1];

  dot_round_away #(.Round(Round)) u_round (
    .negative_i,
    .odd_i    (magnitude[0]),
    .dropped_i(shifted[StickyBits]),
    .guard_i  (1'b0),
    .sticky_i (|shifted[StickyBits-1:0]),
    .random_i (1'b0),
    .away_o   (increment)
  );

  // -(magnitude + increment) = ~magnitude + !increment, so one carry input of the block's adder
  // completes both the rounding and the negation.
  assign term_o = TermBits'({magnitude, increment}) ^ {TermBits{negative_i}};

endmodule
