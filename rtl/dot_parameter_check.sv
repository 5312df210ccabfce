// Rejects unsupported parameters at elaboration.
//
// A tool can be configured to continue after $fatal, so each failed check also instantiates a
// module that does not exist.
module dot_parameter_check
  import dot_pkg::*;
#(
  parameter format_e InFormat    = Fp16,
  parameter format_e AccFormat   = Fp32,
  parameter int      Block       = 16,
  parameter int      FracBits    = 25,
  parameter round_e  AlignRound  = Rtz,
  parameter int      MinAlignExp = -133,
  parameter round_e  OutRound    = Rtz,
  parameter int      OutFracBits = get_frac_bits(AccFormat),
  parameter int      RandomBits  = 1,
  parameter int      Lanes       = Block,
  parameter int      Rows        = 1,
  parameter int      Cols        = 1
) ();

  if (InFormat < Fp32 || InFormat > E5m2) begin : g_in_format
    $fatal(1, "InFormat is not a format_e; got %0d", InFormat);
    unsupported_in_format u_error ();
  end

  if (AccFormat != Fp32 && AccFormat != Fp16) begin : g_acc_format
    $fatal(1, "AccFormat must be Fp32 or Fp16; got %0d", AccFormat);
    unsupported_acc_format u_error ();
  end

  if (Block < 1 || Block > 256) begin : g_block
    $fatal(1, "Block must be 1 to 256; got %0d", Block);
    unsupported_block u_error ();
  end

  if (FracBits != Exact && (FracBits < 1 || FracBits > 600)) begin : g_frac_bits
    $fatal(1, "FracBits must be 1 to 600 or Exact; got %0d", FracBits);
    unsupported_frac_bits u_error ();
  end

  if (AlignRound < Rtz || AlignRound > Rna) begin : g_align_round
    $fatal(1, "AlignRound must be Rtz, Rne, Rdn, Rup or Rna; got %0d", AlignRound);
    unsupported_align_round u_error ();
  end

  if (MinAlignExp != NoFloor && (MinAlignExp < -1000 || MinAlignExp > 1000)) begin : g_min_align_exp
    $fatal(1, "MinAlignExp must be -1000 to 1000 or NoFloor; got %0d", MinAlignExp);
    unsupported_min_align_exp u_error ();
  end

  if (OutRound < Rtz || OutRound > SrEqual) begin : g_out_round
    $fatal(1, "OutRound is not a round_e; got %0d", OutRound);
    unsupported_out_round u_error ();
  end

  if (OutFracBits < 1 || OutFracBits > get_frac_bits(AccFormat)) begin : g_out_frac_bits
    $fatal(1, "OutFracBits must be 1 to the fraction width of AccFormat; got %0d", OutFracBits);
    unsupported_out_frac_bits u_error ();
  end

  if (RandomBits < 1 || RandomBits > 24) begin : g_random_bits
    $fatal(1, "RandomBits must be 1 to 24; got %0d", RandomBits);
    unsupported_random_bits u_error ();
  end

  if (Block > 0 && (Lanes < 1 || Lanes % Block != 0)) begin : g_lanes
    $fatal(1, "Lanes must be a positive multiple of Block (%0d); got %0d", Block, Lanes);
    unsupported_lanes u_error ();
  end

  if (Rows < 1 || Cols < 1) begin : g_shape
    $fatal(1, "Rows and Cols must be at least 1; got %0d and %0d", Rows, Cols);
    unsupported_shape u_error ();
  end

endmodule
