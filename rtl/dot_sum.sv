// Computes the exact two's complement sum of the aligned terms. The module is combinational.
module dot_sum #(
  parameter int Terms    = 17,
  parameter int TermBits = 29,
  parameter int SumBits  = 33
) (
  input  logic [TermBits-1:0] term_i[Terms],  // {signed value, carry}: the term is value + carry
  output logic [SumBits-1:0]  sum_o
);

  typedef logic [SumBits-1:0] sum_t;

  // Inverting a value's sign bit adds SignWeight to it and makes it unsigned, so the adders need no
  // sign extension. SignCorrection subtracts those Terms * SignWeight again.
  localparam sum_t SignWeight = sum_t'(1) << (TermBits - 2);
  localparam sum_t SignCorrection = -(sum_t'(Terms) << (TermBits - 2));

  always_comb begin : add_terms
    sum_t sum;

    sum = SignCorrection;
    for (int i = 0; i < Terms; i++) begin
      sum += (sum_t'(term_i[i][TermBits-1:1]) ^ SignWeight) + sum_t'(term_i[i][0]);
    end
    sum_o = sum;
  end

endmodule
