// Passes a value with a known error through every kind of data flow. The tests read the comments: a
// line marked `tracked` must report that error, one marked `exact` must report no error, and one
// marked `untracked` must be listed under `not_followed`. The line marked `cancels` must report a
// cancellation. The tests define REAL as float or double.

#include <algorithm>
#include <cmath>
#include <complex>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <numeric>
#include <stdexcept>
#include <string>
#include <thread>
#include <vector>

extern "C" REAL pass_through_c_file(REAL x);

namespace {

struct Pair {
  REAL x, y;
};
struct LargeStruct {
  REAL values[9];
};
using Vector4 = REAL __attribute__((vector_size(4 * sizeof(REAL))));

REAL global[2];

__attribute__((noinline)) Pair swap_members(Pair pair) { return {pair.y, pair.x}; }
__attribute__((noinline)) REAL get_last(LargeStruct large) { return large.values[8]; }
__attribute__((noinline, const)) REAL pass_through(REAL x) { return x; }
__attribute__((noinline)) REAL check_sign(REAL x) { return x < 0 ? throw std::range_error("") : x; }
void print_value(double x) { std::printf("%a\n", x); }

}  // namespace

int main(int argc, char** /*argv*/) {
  // The 1 is rounded away, so the result is 4 instead of 5, which is a relative error of 1/5.
  const REAL huge = REAL(argc) * REAL(sizeof(REAL) == 4 ? 0x1p24 : 0x1p53);
  const REAL value = (huge + 4 + 1) - huge;  // cancels

  global[1] = value;
  print_value(global[1] * 2);                                    // tracked
  print_value(swap_members({value, 1}).y * 2);                   // tracked
  print_value(get_last({{0, 0, 0, 0, 0, 0, 0, 0, value}}) * 2);  // tracked
  print_value(pass_through_c_file(value) * 2);                   // tracked
  REAL (*volatile pointer)(REAL) = pass_through;
  print_value(pointer(value) * 2);                     // tracked
  print_value(pass_through(value) * 2);                // tracked
  print_value((argc > 0 ? -value : 1) * 2);            // tracked
  print_value(std::fabs(-value));                      // tracked
  print_value(std::fmax(value, REAL(1)));              // tracked
  print_value(std::fmin(value, REAL(9)));              // tracked
  print_value(std::fma(value, REAL(2), REAL(0)));      // tracked
  print_value(value / 2);                              // tracked
  print_value(std::hypot(value, REAL(0)));             // tracked
  print_value(static_cast<float>(double{value} * 2));  // tracked
  const REAL root = std::sqrt(value);
  print_value(root * root);  // tracked
  const REAL inverse = 1 / value;
  const REAL logarithm = std::log(inverse);
  const REAL power = -logarithm;
  print_value(std::exp(power));  // tracked

  std::vector<REAL> values(3, value);
  values.resize(1000, 1);
  values.insert(values.begin(), 7);
  print_value(values[3] * 2);                                                     // tracked
  print_value(std::accumulate(values.begin() + 1, values.begin() + 3, REAL(0)));  // tracked
  std::sort(values.begin(), values.end());
  print_value(values[999] * 2);  // tracked
  auto* heap = static_cast<REAL*>(std::malloc(sizeof value));
  std::memcpy(heap, &value, sizeof value);
  auto* reallocated = static_cast<REAL*>(std::realloc(heap, 1 << 20));
  print_value(*reallocated * 2);  // tracked
  *reallocated = value - 4;
  std::memset(reallocated, 0, sizeof value);
  print_value(*reallocated + 1);  // exact
  std::free(reallocated);

  const std::complex<REAL> complex_value(value, 0);
  print_value((complex_value * std::complex<REAL>(0, 2)).imag());  // tracked
  Vector4 vector = {1, 2, 3, 8};
  vector[argc] = value;
  const Vector4 reversed = __builtin_shufflevector(vector, vector, 3, 2, 1, 0);
  print_value((reversed * 2)[2]);  // tracked
  print_value(reversed[1] * 2);    // exact
  try {
    const std::string guard(99, ' ');
    print_value(check_sign(value) * 2);  // tracked
    print_value(check_sign(-value));
  } catch (const std::range_error&) {
    print_value(value * 2);  // tracked
  }

  REAL thread_result = 0;
  std::thread([&] { thread_result = value * 2; }).join();  // tracked
  print_value(thread_result * 2);                          // tracked

  global[0] = value;
  std::sscanf("3.5", sizeof value == 4 ? "%f" : "%lf", &global[0]);
  print_value(global[0] * 2);                                             // untracked
  print_value(std::atof("2.5") * 2);                                      // untracked
  print_value(static_cast<double>(static_cast<long double>(value) / 3));  // untracked
}
