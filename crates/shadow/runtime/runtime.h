// The runtime interface of a program that `dotcheck shadow` has instrumented. inline.c implements
// the fast paths that every operation takes, and runtime.c implements the slow paths. Addresses are
// passed as integers, so that callers do not depend on whether their LLVM has typed pointers.

#ifndef DOTCHECK_SHADOW_RUNTIME_H_
#define DOTCHECK_SHADOW_RUNTIME_H_

#include <stdint.h>

// The shadow of one floating-point value. Element 0 is the error: the higher-precision result is
// the program's value plus this error. Element 1 holds the `origin` and `checksum` of a ShadowCell.
typedef double ShadowValue __attribute__((vector_size(16)));

// The shadow of the value that starts in one 4-byte granule of the program's memory.
typedef union {
  ShadowValue shadow;
  struct {
    double error;
    // The address of the ShadowRecord that computed the value, shifted right by kOriginShift.
    uint32_t origin;
    // A hash of the value's bits, which detects a write by uninstrumented code.
    uint32_t checksum;
  };
} ShadowCell;

// Records are more than 2^kOriginShift bytes apart, so the shifted address still identifies one.
// kMaxOrigins is the capacity of a record's lists of origins. kExponentCount is the number of
// biased exponents of a double. kSlotCount is the length of dotcheck_slots.
enum { kOriginShift = 7, kMaxOrigins = 16, kExponentCount = 2048, kSlotCount = 128 };

// The counters of one source line, for one thread and one format. counts.rs reads this layout.
// A cancellation is harmful if it exposes an error in its operands.
typedef struct {
  double max_magnitude;          // The largest finite result.
  double max_accumulated_error;  // The largest relative error against the shadow.
  double max_rounding_error;     // The largest relative error of a single operation.
  // The sum, over harmful cancellations, of min(1, unit roundoff * larger addend / |result|).
  double amplified_error_sum;
  ShadowValue addend_sums;  // The sum of ShadowOperation.smaller_addend.
  uint64_t nan_count;
  uint64_t infinity_count;
  uint64_t exception_count;  // NaNs and infinities that were computed from finite operands.
  uint64_t division_by_zero_count;
  uint64_t subnormal_count;
  uint64_t underflow_count;
  uint64_t cancellation_count;
  uint64_t harmful_cancellation_count;
  uint64_t untracked_value_count;      // Values that arrived without a shadow.
  uint64_t untracked_operation_count;  // Operations that have no shadow computation.
  uint32_t predecessors[kMaxOrigins];  // A sample of the origins of operands.
  // The origins of the inexact operands of harmful cancellations.
  uint32_t error_sources[kMaxOrigins];
  // The number of results with each biased exponent, after conversion to double.
  uint64_t exponent_counts[kExponentCount];
} ShadowRecord;

// One executed operation, as the slow path receives it.
typedef struct {
  double result;
  double error;
  double rounding_error;    // The exact result for these operands, minus `result`.
  double larger_addend;     // The magnitude of the larger addend, or 0 if this is not a sum.
  double nan_if_nonfinite;  // Zero if all operands are finite, and otherwise NaN.
  // Element 0 is the magnitude of the smaller addend, and element 1 is the part of it that was lost
  // by rounding.
  ShadowValue smaller_addend;
  ShadowValue operands[3];
  int is_float;  // Whether the operation is in `float` rather than `double`.
  int has_underflowed;
} ShadowOperation;

extern ShadowCell* dotcheck_cells;
extern uint64_t dotcheck_address_mask;
extern int dotcheck_lacks_fma;
// These slots carry the shadows of arguments and return values across calls.
extern _Thread_local ShadowCell dotcheck_slots[kSlotCount];
// The address of the records of the line that is calling a function in a system header, or 0. That
// function's operations are attributed to this line.
extern _Thread_local uint64_t dotcheck_caller;

// Returns the address of this thread's `record_count` records for the module with this line table.
uint64_t dotcheck_attach_records(uint64_t table, uint64_t table_size, uint64_t record_count);
// Counts a value that has no valid shadow, and resets its cell to an error of zero.
void dotcheck_reset_cell(uint64_t record_address, ShadowCell* cell, uint32_t checksum);
// Computes a fused multiply-add on a processor that has no FMA instruction.
double dotcheck_emulate_fma(double a, double b, double c);
// The slow path of count_result. Returns the error that the result's shadow gets.
double dotcheck_record_operation(uint64_t record_address, const ShadowOperation* operation);

#define INLINE static inline __attribute__((always_inline))
#define UNLIKELY(condition) __builtin_expect(!!(condition), 0)

INLINE double get_magnitude(double value) { return __builtin_fabs(value); }

INLINE uint64_t get_bits(double value) {
  union {
    double value;
    uint64_t bits;
  } conversion = {value};
  return conversion.bits;
}

INLINE ShadowCell* get_cell(uint64_t address) {
  return (ShadowCell*)((char*)dotcheck_cells +
                       (address & dotcheck_address_mask) * (sizeof(ShadowCell) / 4));
}

// Returns whether a sum lost half of its format's precision: 12 bits of 24, or 26 bits of 53.
INLINE int is_cancellation(int is_float, double result, double larger_addend) {
  return get_magnitude(result) * (is_float ? 0x1p12 : 0x1p26) < larger_addend;
}

// Counts a result and returns its shadow. `needs_slow_path` forces dotcheck_record_operation.
INLINE ShadowValue count_result(uint64_t record_address, ShadowOperation operation, int is_sum,
                                int needs_slow_path) {
  ShadowRecord* record = (ShadowRecord*)record_address;
  const double magnitude = get_magnitude(operation.result);
  const uint64_t exponent = get_bits(magnitude) >> 52;
  record->exponent_counts[exponent]++;
  const int is_subnormal_double =
      !operation.is_float && get_bits(magnitude) - 1 < (UINT64_C(1) << 52) - 1;
  // The comparison is written so that it is false for a NaN.
  const int is_within_max_error =
      get_magnitude(operation.error) <=
      record->max_accumulated_error * get_magnitude(operation.result + operation.error);
  if (UNLIKELY(needs_slow_path) || UNLIKELY(magnitude > record->max_magnitude) ||
      UNLIKELY(!is_within_max_error) || UNLIKELY(is_subnormal_double)) {
    // The slow path gets a copy, so that the fast path can keep `operation` in registers.
    const ShadowOperation copy = operation;
    operation.error = dotcheck_record_operation(record_address, &copy);
  } else if (is_sum) {
    record->addend_sums += operation.smaller_addend;
  }
  typedef uint64_t Words __attribute__((vector_size(16)));
  ShadowValue shadow = (ShadowValue)(Words){0, record_address >> kOriginShift};
  shadow[0] = operation.error;
  return shadow;
}

// Counts the result of a rounded operation that is not a sum, and returns its shadow.
INLINE ShadowValue count_rounded_result(uint64_t record_address, ShadowOperation operation) {
  const double max_rounding_error =
      ((ShadowRecord*)record_address)->max_rounding_error * get_magnitude(operation.result);
  const int needs_slow_path =
      operation.has_underflowed || get_magnitude(operation.rounding_error) > max_rounding_error;
  return count_result(record_address, operation, 0, needs_slow_path);
}

#endif  // DOTCHECK_SHADOW_RUNTIME_H_
