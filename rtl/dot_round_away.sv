// Decides whether a truncated magnitude must be incremented by one unit in the last place (ULP).
module dot_round_away
  import dot_pkg::*;
#(
  parameter round_e Round      = Rne,
  parameter int     RandomBits = 1
) (
  input  logic                  negative_i,
  input  logic                  odd_i,      // LSB of the truncated magnitude
  input  logic [RandomBits-1:0] dropped_i,  // most significant discarded bits
  input  logic                  guard_i,    // next bit below dropped_i
  input  logic                  sticky_i,   // OR of all lower bits
  input  logic [RandomBits-1:0] random_i,
  output logic                  away_o
);

  logic round_bit, has_lower_bits, inexact, dropped_increment, carry;
  logic [RandomBits:0] lower_bits;

  // The round bit has the weight of half a ULP.
  assign {round_bit, lower_bits} = {dropped_i, guard_i, sticky_i};
  assign has_lower_bits          = |lower_bits;
  assign inexact                 = round_bit | has_lower_bits;

  // The P3109 modes differ only in how they round the dropped part to RandomBits bits before
  // adding the random number: toward zero (A), to nearest with ties away (B) or to even (C).
  assign dropped_increment = Round == SrB ? guard_i :
                             Round == SrC ? guard_i & (sticky_i | dropped_i[0]) : 1'b0;
  assign carry = 1'(({1'b0, dropped_i} + {1'b0, random_i} + (RandomBits + 1)'(dropped_increment))
                    >> RandomBits);

  assign away_o = Round == Rtz     ? 1'b0 :
                  Round == Rne     ? round_bit & (has_lower_bits | odd_i) :
                  Round == Rdn     ? inexact & negative_i :
                  Round == Rup     ? inexact & !negative_i :
                  Round == Rna     ? round_bit :
                  Round == SrEqual ? inexact & random_i[0] : carry;

endmodule
