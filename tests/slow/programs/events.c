// Causes one floating-point event that `dotcheck shadow` counts, such as a NaN, on each line. The
// comment on a line names the JSON keys that must equal 1.

#include <float.h>
#include <math.h>
#include <stdio.h>

int main(void) {
  float zero = 0;
  float max_float = FLT_MAX;
  float min_float = FLT_MIN;
  double min_double = DBL_MIN;
  double third = 1.0 / 3;
  printf("%d\n", isnan(zero / zero));        // nans divisions_by_zero
  printf("%d\n", isnan(sqrtf(-max_float)));  // nans
  printf("%a\n", max_float / zero);          // infinities divisions_by_zero
  printf("%a\n", max_float * max_float);     // infinities
  printf("%a\n", logf(zero));                // infinities
  printf("%a\n", min_float / 4);             // subnormals
  printf("%a\n", min_double / 4);            // subnormals
  printf("%a\n", min_float * min_float);     // underflows zeros
  printf("%a\n", min_double * min_double);   // underflows zeros
  printf("%a\n", max_float / 4);             // near_overflow
  printf("%a\n", min_float * 4);             // near_underflow
  printf("%a\n", max_float - max_float);     // zeros
  printf("%a\n", zero + 1 - 0.9999F);        // cancellations
  printf("%a\n", third - 0.3333);            //
  printf("%a\n", third - 0.3333333333);      // cancellations
  return 0;
}
