// Normalises a block's sum, rounds it once and encodes it. The module is combinational.
module dot_round
  import dot_pkg::*;
#(
  parameter format_e AccFormat   = Fp32,
  parameter round_e  OutRound    = Rtz,
  parameter int      OutFracBits = get_frac_bits(AccFormat),
  parameter bit      SignedZero  = 1'b0,
  parameter int      RandomBits  = 1,
  parameter sizes_t  Sizes       = compute_sizes(Fp16, AccFormat, 16, 25, NoFloor, 1'b1),

  localparam int AccBits = get_lane_bits(AccFormat),
  localparam int SumBits = Sizes.sum_bits,
  localparam int ExpBits = Sizes.exp_bits
) (
  input  logic [SumBits-1:0]    sum_i,  // two's complement, with Sizes.frac_bits fraction bits
  input  logic [ExpBits-1:0]    exp_i,  // alignment exponent
  input  special_t              special_i,
  input  logic [RandomBits-1:0] random_i,
  output logic [AccBits-1:0]    d_o
);

  localparam int AccExpBits = get_exp_bits(AccFormat);
  localparam int AccFracBits = get_frac_bits(AccFormat);
  localparam int MagBits = SumBits - 1;

  logic negative;
  logic [MagBits-1:0] magnitude;

  assign negative  = sum_i[SumBits-1];
  assign magnitude = (sum_i[MagBits-1:0] ^ {MagBits{negative}}) + MagBits'(negative);

  // `shift_limit` is the distance from the minimum normal exponent up to the magnitude's MSB, and
  // so the maximum left shift. If that distance is negative, the result is subnormal and the
  // magnitude is shifted right by `right_shift` instead.
  localparam int MsbExp = MagBits - 1 - Sizes.frac_bits;
  localparam int LimitOffset = MsbExp - Sizes.exp_bias - (1 - get_bias(AccFormat));
  localparam bit MayShiftRight = Sizes.min_exp + LimitOffset < 0;
  // The result's exponent field is at most shift_limit + 1, and a rounding carry adds one more.
  // The same width must also hold a shift distance and the exponent field of infinity.
  localparam int MaxExpField = Sizes.max_exp + LimitOffset + 2;
  localparam int LimitBits = max(get_bit_width(MaxExpField), max($clog2(MagBits), AccExpBits));
  localparam int RightShiftBits = get_bit_width(-(Sizes.min_exp + LimitOffset));

  logic shifts_right;
  logic [LimitBits-1:0] shift_limit;
  logic [RightShiftBits-1:0] right_shift;

  assign shifts_right = MayShiftRight && int'(exp_i) < -LimitOffset;
  assign shift_limit = (LimitBits'(exp_i) + LimitBits'(LimitOffset))
      & {LimitBits{!shifts_right}};
  assign right_shift = (RightShiftBits'(-LimitOffset) - RightShiftBits'(exp_i))
      & {RightShiftBits{shifts_right}};

  logic [MagBits-1:0] normalized;
  logic [$clog2(MagBits)-1:0] left_shift;

  dot_normalize #(
    .Width    (MagBits),
    .LimitBits(LimitBits)
  ) u_normalize (
    .value_i(magnitude),
    .limit_i(shift_limit),
    .value_o(normalized),
    .shift_o(left_shift)
  );

  // The bits that rounding reads are {hidden, fraction, dropped, guard, sticky}, in every mode.
  // `dropped` has RandomBits bits. This `window` is not the alignment window.
  localparam int WindowBits = 1 + OutFracBits + RandomBits + 2;
  localparam int PaddedBits = max(MagBits, WindowBits);

  logic [PaddedBits-1:0] padded;
  logic [WindowBits-1:0] top_bits, window;
  logic hidden, guard, sticky, away;
  logic [OutFracBits-1:0] fraction;
  logic [RandomBits-1:0] dropped;

  assign padded   = PaddedBits'(normalized) << (PaddedBits - MagBits);
  assign top_bits = {padded[PaddedBits-1-:WindowBits-1], |padded[PaddedBits-WindowBits:0]};

  dot_shift_right #(
    .Width    (WindowBits),
    .ShiftBits(RightShiftBits)
  ) u_denormalize (
    .value_i(top_bits),
    .shift_i(right_shift),
    .value_o(window)
  );

  assign {hidden, fraction, dropped, guard, sticky} = window;

  dot_round_away #(
    .Round     (OutRound),
    .RandomBits(RandomBits)
  ) u_round (
    .negative_i(negative),
    .odd_i     (fraction[0]),
    .dropped_i (dropped),
    .guard_i   (guard),
    .sticky_i  (sticky),
    .random_i,
    .away_o    (away)
  );

  // A carry out of the fraction increments the exponent, which is correct for subnormals too.
  localparam int RoundedBits = LimitBits + OutFracBits;
  localparam logic [LimitBits-1:0] InfExpField = LimitBits'(2 ** AccExpBits - 1);
  localparam logic [AccBits-2:0] Inf = {{AccExpBits{1'b1}}, AccFracBits'(0)};

  logic [LimitBits-1:0] exp_field;
  logic [RoundedBits-1:0] rounded;
  logic overflow, keeps_sign;
  logic [AccBits-2:0] finite;

  assign exp_field  = (shift_limit - LimitBits'(left_shift) + 1'b1) & {LimitBits{hidden}};
  assign rounded    = {exp_field, fraction} + RoundedBits'(away);
  assign overflow   = rounded[OutFracBits+:LimitBits] >= InfExpField;
  assign keeps_sign = SignedZero | (rounded != '0);
  assign finite     = (AccBits - 1)'(rounded) << (AccFracBits - OutFracBits);

  always_comb begin
    if (special_i == '1) d_o = {1'b0, {(AccBits - 1) {1'b1}}};
    else if (special_i != '0) d_o = {special_i.minus_inf, Inf};
    else d_o = {negative & keeps_sign, overflow ? Inf : finite};
  end

endmodule
