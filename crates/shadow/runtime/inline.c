// The fast paths of the shadow runtime. In an optimised build, each instrumented module gets a copy
// of this file's IR, so that the calls are inlined.
//
// Each operation takes the address of its line's record, whether its format is `float`, the result
// that the program computed, and each operand with its shadow. It computes its rounding error
// exactly, and propagates the operands' errors without dropping any higher-order term.

#include "runtime.h"

// Returns a + b - fl(a + b), where fl() rounds to double, by Knuth's TwoSum algorithm.
INLINE double compute_sum_error(double a, double b) {
  const double sum = a + b;
  const double b_virtual = sum - a;
  return (a - (sum - b_virtual)) + (b - b_virtual);
}

// Returns a * b - fl(a * b). The product of two floats is exact as a double.
INLINE double compute_product_error(int is_float, double a, double b) {
  if (is_float) {
    return -0.0;  // The compiler removes an addition of -0.0.
  }
#ifdef __x86_64__
  // This uses assembly, since enabling fused multiply-add (FMA) in the compiler would also fuse the
  // program's arithmetic.
  double product = a * b;
  if (UNLIKELY(dotcheck_lacks_fma)) {
    return dotcheck_emulate_fma(a, b, -product);
  }
  __asm__ volatile("vfmsub231sd %2, %1, %0" : "+x"(product) : "x"(a), "x"(b));
  return product;
#else
  return __builtin_fma(a, b, -(a * b));
#endif
}

// Returns a - b * c, which is exact when a is close to b * c.
INLINE double compute_residual(int is_float, double a, double b, double c) {
  return (a - b * c) + (is_float ? -0.0 : -compute_product_error(0, b, c));
}

INLINE double propagate_product_error(double a, ShadowValue a_shadow, double b,
                                      ShadowValue b_shadow) {
  return a_shadow[0] * b + (a + a_shadow[0]) * b_shadow[0];
}

// Counts the sum a + b. `operation.error` holds the errors of the addends, and the rounding error
// of the sum is added to it.
INLINE ShadowValue count_sum(uint64_t record_address, ShadowOperation operation, double a,
                             double b) {
  const double smaller = get_magnitude(a) < get_magnitude(b) ? get_magnitude(a) : get_magnitude(b);
  operation.larger_addend =
      get_magnitude(a) > get_magnitude(b) ? get_magnitude(a) : get_magnitude(b);
  if (operation.is_float) {
    // In double, the larger addend minus the result is exact. That addend has the result's sign.
    const double high = a > b ? a : b;
    const double low = a < b ? a : b;
    operation.rounding_error =
        operation.result > 0 ? (high - operation.result) + low : (low - operation.result) + high;
  } else {
    operation.rounding_error += ((a + b) - operation.result) + compute_sum_error(a, b);
  }
  operation.error += operation.rounding_error;
  const double rounding_magnitude = get_magnitude(operation.rounding_error);
  operation.smaller_addend =
      (ShadowValue){smaller, rounding_magnitude < smaller ? rounding_magnitude : smaller};
  return count_result(
      record_address, operation, 1,
      is_cancellation(operation.is_float, operation.result, operation.larger_addend));
}

ShadowValue dotcheck_fadd(uint64_t record_address, int is_float, double result, double a,
                          ShadowValue a_shadow, double b, ShadowValue b_shadow) {
  const ShadowOperation operation = {.result = result,
                                     .error = a_shadow[0] + b_shadow[0],
                                     .rounding_error = -0.0,
                                     .nan_if_nonfinite = a * 0 + b * 0,
                                     .operands = {a_shadow, b_shadow},
                                     .is_float = is_float};
  return count_sum(record_address, operation, a, b);
}

ShadowValue dotcheck_negate_shadow(ShadowValue shadow) {
  shadow[0] = -shadow[0];
  return shadow;
}

ShadowValue dotcheck_fsub(uint64_t record_address, int is_float, double result, double a,
                          ShadowValue a_shadow, double b, ShadowValue b_shadow) {
  return dotcheck_fadd(record_address, is_float, result, a, a_shadow, -b,
                       dotcheck_negate_shadow(b_shadow));
}

// Counts a * b + c. The error is measured from the program's result, so it is correct whether or
// not the operation was fused.
ShadowValue dotcheck_fma(uint64_t record_address, int is_float, double result, double a,
                         ShadowValue a_shadow, double b, ShadowValue b_shadow, double c,
                         ShadowValue c_shadow) {
  const ShadowOperation operation = {
      .result = result,
      .error = propagate_product_error(a, a_shadow, b, b_shadow) + c_shadow[0],
      .rounding_error = compute_product_error(is_float, a, b),
      .nan_if_nonfinite = a * 0 + b * 0 + c * 0,
      .operands = {a_shadow, b_shadow, c_shadow},
      .is_float = is_float};
  return count_sum(record_address, operation, a * b, c);
}

ShadowValue dotcheck_fmul(uint64_t record_address, int is_float, double result, double a,
                          ShadowValue a_shadow, double b, ShadowValue b_shadow) {
  const double rounding_error = -compute_residual(is_float, result, a, b);
  return count_rounded_result(
      record_address,
      (ShadowOperation){.result = result,
                        .error = propagate_product_error(a, a_shadow, b, b_shadow) + rounding_error,
                        .rounding_error = rounding_error,
                        .nan_if_nonfinite = a * 0 + b * 0,
                        .operands = {a_shadow, b_shadow},
                        .is_float = is_float,
                        .has_underflowed = UNLIKELY(result == 0) && a != 0 && b != 0});
}

ShadowValue dotcheck_fdiv(uint64_t record_address, int is_float, double result, double a,
                          ShadowValue a_shadow, double b, ShadowValue b_shadow) {
  if (UNLIKELY(b == 0)) {
    ((ShadowRecord*)record_address)->division_by_zero_count++;
  }
  const double residual = compute_residual(is_float, a, result, b);
  return count_rounded_result(
      record_address,
      (ShadowOperation){
          .result = result,
          .error = (residual + a_shadow[0] - result * b_shadow[0]) / (b + b_shadow[0]),
          .rounding_error = residual / b,
          .nan_if_nonfinite = a * 0 + b * 0,
          .operands = {a_shadow, b_shadow},
          .is_float = is_float,
          .has_underflowed = UNLIKELY(result == 0) && a != 0 && b * 0 == 0});
}

ShadowValue dotcheck_sqrt(uint64_t record_address, int is_float, double result, double a,
                          ShadowValue a_shadow) {
  const double residual = compute_residual(is_float, a, result, result);
  const double shadow_operand = a + a_shadow[0];
  const double root_sum = shadow_operand > 0 ? __builtin_sqrt(shadow_operand) + result : 0;
  return count_rounded_result(
      record_address,
      (ShadowOperation){.result = result,
                        .error = root_sum > 0 ? (residual + a_shadow[0]) / root_sum : -result,
                        .rounding_error = result > 0 ? residual / (2 * result) : 0,
                        .nan_if_nonfinite = a * 0,
                        .operands = {a_shadow},
                        .is_float = is_float});
}

// Counts a conversion from a wider format or from an integer.
ShadowValue dotcheck_convert(uint64_t record_address, int is_float, double result, double a,
                             ShadowValue a_shadow) {
  return count_rounded_result(
      record_address, (ShadowOperation){.result = result,
                                        .error = (a - result) + a_shadow[0],
                                        .rounding_error = a - result,
                                        .nan_if_nonfinite = a * 0,
                                        .operands = {a_shadow},
                                        .is_float = is_float,
                                        .has_underflowed = UNLIKELY(result == 0) && a != 0});
}

// Counts an operation that only selects an operand. It adds no error, and the result inherits the
// origin of the selected operand.
INLINE ShadowValue count_selection(uint64_t record_address, int is_float, double result,
                                   double selected, ShadowValue shadow) {
  const ShadowOperation operation = {.result = result,
                                     .error = (selected - result) + shadow[0],
                                     .nan_if_nonfinite = result * 0,
                                     .operands = {shadow},
                                     .is_float = is_float};
  shadow[0] = count_result(record_address, operation, 0, 0)[0];
  return shadow;
}

ShadowValue dotcheck_copysign(uint64_t record_address, int is_float, double result, double a,
                              ShadowValue a_shadow, double b, ShadowValue b_shadow) {
  const int is_sign_flipped =
      !__builtin_signbit(a + a_shadow[0]) != !__builtin_signbit(b == 0 ? b : b + b_shadow[0]);
  return count_selection(record_address, is_float, result, is_sign_flipped ? -a : a,
                         is_sign_flipped ? dotcheck_negate_shadow(a_shadow) : a_shadow);
}

ShadowValue dotcheck_fabs(uint64_t record_address, int is_float, double result, double a,
                          ShadowValue a_shadow) {
  return dotcheck_copysign(record_address, is_float, result, a, a_shadow, 1, (ShadowValue){0});
}

ShadowValue dotcheck_fmin(uint64_t record_address, int is_float, double result, double a,
                          ShadowValue a_shadow, double b, ShadowValue b_shadow) {
  const int is_a_selected = __builtin_isnan(b) || a - b < b_shadow[0] - a_shadow[0];
  return count_selection(record_address, is_float, result, is_a_selected ? a : b,
                         is_a_selected ? a_shadow : b_shadow);
}

ShadowValue dotcheck_fmax(uint64_t record_address, int is_float, double result, double a,
                          ShadowValue a_shadow, double b, ShadowValue b_shadow) {
  const int is_a_selected = __builtin_isnan(b) || a - b > b_shadow[0] - a_shadow[0];
  return count_selection(record_address, is_float, result, is_a_selected ? a : b,
                         is_a_selected ? a_shadow : b_shadow);
}

void dotcheck_count_untracked_operation(uint64_t record_address) {
  ((ShadowRecord*)record_address)->untracked_operation_count++;
}

INLINE uint32_t compute_checksum(uint64_t bits) { return (uint32_t)(bits ^ (bits >> 32)); }

INLINE ShadowValue read_cell(uint64_t record_address, ShadowCell* cell, uint64_t bits) {
  if (UNLIKELY(cell->checksum != compute_checksum(bits))) {
    dotcheck_reset_cell(record_address, cell, compute_checksum(bits));
  }
  return cell->shadow;
}

INLINE void write_cell(ShadowCell* cell, uint64_t bits, ShadowValue shadow) {
  typedef uint32_t Words __attribute__((vector_size(16)));
  Words words = (Words)shadow;
  words[3] = compute_checksum(bits);
  cell->shadow = (ShadowValue)words;
}

ShadowValue dotcheck_load_shadow(uint64_t record_address, uint64_t address, uint64_t bits) {
  return read_cell(record_address, get_cell(address), bits);
}

void dotcheck_store_shadow(uint64_t address, uint64_t bits, ShadowValue shadow) {
  write_cell(get_cell(address), bits, shadow);
}

void dotcheck_send_shadow(uint64_t slot, uint64_t bits, ShadowValue shadow) {
  write_cell(&dotcheck_slots[slot % kSlotCount], bits, shadow);
}

// Reads and clears an entry of dotcheck_slots, so that a later call from uninstrumented code cannot
// read a stale shadow.
ShadowValue dotcheck_receive_shadow(uint64_t record_address, uint64_t slot, uint64_t bits) {
  ShadowCell* cell = &dotcheck_slots[slot % kSlotCount];
  const ShadowValue shadow = read_cell(record_address, cell, bits);
  cell->shadow = (ShadowValue){0};
  return shadow;
}

void dotcheck_set_caller(uint64_t records) { dotcheck_caller = records; }

// Reads and clears dotcheck_caller. Returns `default_records` if no caller has set it.
uint64_t dotcheck_take_caller(uint64_t default_records) {
  const uint64_t records = dotcheck_caller;
  dotcheck_caller = 0;
  return records ? records : default_records;
}

// Returns the address of this thread's records for an instrumented module (a translation unit).
// `cache_address` points to the module's thread-local copy of that address.
uint64_t dotcheck_get_records(uint64_t cache_address, uint64_t table, uint64_t table_size,
                              uint64_t record_count) {
  if (UNLIKELY(*(uint64_t*)cache_address == 0)) {
    *(uint64_t*)cache_address = dotcheck_attach_records(table, table_size, record_count);
  }
  return *(uint64_t*)cache_address;
}
