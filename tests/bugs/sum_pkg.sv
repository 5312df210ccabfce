// The types that the pipeline stages of both designs pass to each other.
package sum_pkg;

  // The number of fraction bits that alignment keeps below the largest exponent.
  localparam int FracBits = 25;
  // The magnitude of a term is below 4.
  localparam int TermBits = FracBits + 2;
  // The sum of 16 products and c is below 128 in magnitude, and needs a sign bit.
  localparam int SumBits = FracBits + 8;

  typedef logic signed [9:0] exp_t;
  typedef logic signed [SumBits-1:0] total_t;

  typedef enum logic [1:0] {
    TowardZero,
    Nearest,
    Down,
    Up
  } rounding_e;

  typedef struct packed {
    logic      fp16;  // c and d are fp16 if set, and fp32 otherwise
    rounding_e rounding;
  } mode_t;

  // A product or c, whose magnitude is sig * 2^(exp - FracBits).
  typedef struct packed {
    logic                nan;
    logic                invalid;
    logic                infinite;
    logic                sign;
    exp_t                exp;
    logic [TermBits-1:0] sig;
  } term_t;

  // An unrounded sum, whose value is total * 2^(exp - FracBits).
  typedef struct packed {
    logic   nan;
    logic   invalid;
    logic   infinite;
    logic   any_negative;  // among the infinite terms if there are any, otherwise among all terms
    logic   any_positive;
    exp_t   exp;
    total_t total;
  } sum_t;

  typedef struct packed {
    logic invalid;
    logic overflow;
    logic underflow;
  } flags_t;

  typedef struct packed {
    flags_t      flags;
    logic [31:0] d;
  } result_t;

endpackage
