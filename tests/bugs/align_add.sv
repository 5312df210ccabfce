// Aligns every term to the largest exponent, toward zero, and adds them exactly.
module align_add
  import bug_pkg::*;
  import sum_pkg::*;
#(
  parameter int Lanes = 16
) (
  input  bug_e  bug_i,
  input  logic  fp16_i,
  input  term_t terms_i[Lanes+1],  // c is the last term
  output sum_t  sum_o
);

  localparam int CIndex = Lanes;

  // Returns whether `bug` is enabled, and `term` equals `lane`, the index that the bug affects.
  function automatic logic has_bug(bug_e bug, int term, int lane);
    return term == lane && bug_i == bug;
  endfunction

  function automatic logic are_opposite_infinities(int first, int second);
    return second <= CIndex && first < second && terms_i[first].infinite && terms_i[second].infinite
        && terms_i[first].sign != terms_i[second].sign;
  endfunction

  // Returns a mask of the two terms if they cancel exactly, and otherwise 0.
  function automatic logic [Lanes:0] find_cancelling_pair(int first, int second);
    logic cancels = terms_i[first].sign != terms_i[second].sign
                 && terms_i[first].exp == terms_i[second].exp
                 && terms_i[first].sig == terms_i[second].sig;
    return (Lanes + 1)'(cancels) << first | (Lanes + 1)'(cancels) << second;
  endfunction

  logic nan, invalid;
  logic [1:0] infinities, signs;  // {any negative, any positive}

  always_comb begin : specials
    {nan, invalid, infinities, signs} = '0;
    for (int term = 0; term <= CIndex; term++) begin
      automatic logic infinite = terms_i[term].infinite;
      if (has_bug(ProductOverflowsInLane13, term, 13) && fp16_i && terms_i[term].exp > 15) begin
        infinite |= terms_i[term].sig[FracBits];
      end
      if (has_bug(OppositeInfinitiesInLanes6And7, term, 7) && are_opposite_infinities(6, 7)) begin
        infinite = 1'b0;
      end
      if (has_bug(OppositeInfinitiesInLane0AndC, term, CIndex)
          && are_opposite_infinities(0, CIndex)) begin
        infinite = 1'b0;
      end
      nan |= terms_i[term].nan;
      invalid |= terms_i[term].invalid
          && !(has_bug(NanHidesInvalidInLane11, term, 11) && terms_i[CIndex].nan);
      infinities[terms_i[term].sign] |= infinite;
      signs[terms_i[term].sign] |= !has_bug(ZeroSignSkipsLane7, term, 7)
          && !has_bug(ZeroSignSkipsC, term, CIndex);
    end
  end

  logic [Lanes:0] dropped_terms;
  exp_t max_exp;

  always_comb begin : exponent
    case (bug_i)
      Lanes2And3CancelEarly: dropped_terms = find_cancelling_pair(2, 3);
      Lanes4And12CancelEarly: dropped_terms = find_cancelling_pair(4, 12);
      Lane15AndCCancelEarly: dropped_terms = find_cancelling_pair(15, CIndex);
      default: dropped_terms = '0;
    endcase
    max_exp = bug_i == MaxExponentStartsTooHigh ? -10'sd28 : -10'sd126;
    for (int term = 0; term <= CIndex; term++) begin
      automatic logic is_nonzero = terms_i[term].sig != '0
          || has_bug(ZeroInLane9RaisesExponent, term, 9);
      if (is_nonzero && !dropped_terms[term] && terms_i[term].exp > max_exp) begin
        max_exp = terms_i[term].exp;
      end
    end
  end

  // A negative term is negated by inverting it. `carry_in_count` sums the +1 of each negation.
  total_t inverted[Lanes+1];
  logic [4:0] carry_in_count;

  always_comb begin : align
    carry_in_count = '0;
    for (int term = 0; term <= CIndex; term++) begin
      automatic logic [TermBits-1:0] sig = dropped_terms[term] ? '0 : terms_i[term].sig;
      automatic logic [7:0] distance = 8'(max_exp - terms_i[term].exp);
      automatic logic [TermBits-1:0] aligned;
      automatic logic is_inexact, carry_in;
      if (has_bug(ShiftWrapsInLane11, term, 11)) distance[7:5] = '0;
      if (has_bug(Fp16ShiftOfCWraps, term, CIndex) && fp16_i) distance[7:5] = '0;
      if (has_bug(ShiftOfCWrapsAt128, term, CIndex)) distance[7] = 1'b0;
      aligned = sig >> distance;
      is_inexact = aligned << distance != sig;
      if (has_bug(WindowEdgeInLane6, term, 6) && distance == 8'(TermBits - 1)) aligned = '0;
      if (has_bug(ShifterTapInLane2, term, 2) && distance == 8'd19) aligned[0] = sig[18];

      carry_in = terms_i[term].sign;
      if (has_bug(NegatesFirstInLane13, term, 13) && is_inexact) carry_in = 1'b0;
      if (has_bug(ShiftedOutLane4IsMinusOne, term, 4) && is_inexact && aligned == '0) begin
        carry_in = 1'b0;
      end
      if (has_bug(ExactCNegatedWithoutOne, term, CIndex) && !is_inexact && aligned != sig) begin
        carry_in = 1'b0;
      end
      inverted[term] = total_t'(aligned) ^ {SumBits{terms_i[term].sign}};
      carry_in_count += 5'(carry_in);
    end
    if (bug_i == NegationCountWraps) carry_in_count[4] = 1'b0;
  end

  total_t low_half, products, total;

  always_comb begin : add
    low_half = '0;
    for (int term = 0; term < Lanes / 2; term++) low_half += inverted[term];
    if (bug_i == HalfSumOneBitShort) low_half = total_t'($signed(low_half[SumBits-4:0]));
    products = low_half + total_t'(carry_in_count);
    for (int term = Lanes / 2; term < Lanes; term++) products += inverted[term];
    total = products + inverted[CIndex];
    if (bug_i == CarrySkipFails && &(products[23:4] ^ inverted[CIndex][23:4]) && !total[4]) begin
      total -= total_t'(1) << 24;
    end
    if (bug_i == SumOneBitShort) total[SumBits-1] = total[SumBits-2];
  end

  assign sum_o = '{
      nan: nan || &infinities,
      invalid: invalid || &infinities,
      infinite: |infinities,
      any_negative: |infinities ? infinities[1] : signs[1],
      any_positive: |infinities ? infinities[0] : signs[0],
      exp: max_exp,
      total: total
  };

endmodule
