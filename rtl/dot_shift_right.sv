// Shifts right by any distance, with a sticky bit: bit 0 of the result is also set if any set bit
// was shifted out.
module dot_shift_right #(
  parameter int Width     = 8,  // at least 2
  parameter int ShiftBits = 4,
  parameter bit Sticky    = 1'b1  // 0 gives a logical shift without the sticky bit
) (
  input  logic [Width-1:0]     value_i,
  input  logic [ShiftBits-1:0] shift_i,
  output logic [Width-1:0]     value_o
);

  // Only the low bits of the distance drive the shifter. Any higher bit shifts out the entire word.
  localparam int LowShiftBits = dot_pkg::min($clog2(Width), ShiftBits);

  logic [LowShiftBits-1:0] low_shift;
  logic [Width-1:0] in_range_mask;  // all ones if no higher bit of shift_i is set
  logic [Width-1:0] retained_mask;  // the bits of value_i that are not shifted out
  logic sticky;

  assign low_shift     = shift_i[LowShiftBits-1:0];
  assign in_range_mask = {Width{shift_i == ShiftBits'(low_shift)}};
  assign retained_mask = ({Width{1'b1}} << low_shift) & in_range_mask;
  assign sticky        = Sticky & ((value_i & ~retained_mask) != '0);
  assign value_o       = ((value_i >> low_shift) & in_range_mask) | Width'(sticky);

endmodule
