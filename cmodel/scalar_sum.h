// Aligned sums of the terms of one vector, for structures that process such a sum before rounding.
#ifndef DOTCHECK_CMODEL_SCALAR_SUM_H
#define DOTCHECK_CMODEL_SCALAR_SUM_H

#include <algorithm>
#include <cstdint>
#include <cstdlib>
#include <vector>

#include "bits.h"
#include "decode.h"
#include "dot_model.h"
#include "result.h"
#include "rounding.h"
#include "terms.h"

namespace dotcheck::cmodel {

// The value integer * 2^(exp - frac_bits). `exp` is kZeroExp for a term that does not take part in
// alignment. A sum that has cancelled to zero keeps its exponent, and does take part.
struct FixedPoint {
  int64_t integer = 0;
  int exp = kZeroExp;
  int frac_bits = 0;
  uint32_t specials = 0;

  [[nodiscard]] uint64_t get_magnitude() const { return static_cast<uint64_t>(std::abs(integer)); }

  // Returns the exponent of the leading one. `integer` must not be zero.
  [[nodiscard]] int get_leading_exp() const {
    return exp - frac_bits + 63 - __builtin_clzll(get_magnitude());
  }

  // Rounds the value to a multiple of 2^last_bit, and returns the result divided by 2^last_bit.
  [[nodiscard]] int64_t round_to_weight(int last_bit, const Rounder<uint64_t>& rounder) const {
    const int excess_bits = last_bit - (exp - frac_bits);
    const uint64_t rounded = excess_bits < 0 ? shift_left(get_magnitude(), -excess_bits)
                                             : rounder.shift_and_round(get_magnitude(), excess_bits,
                                                                       make_mask(integer < 0), 0);
    return integer < 0 ? -static_cast<int64_t>(rounded) : static_cast<int64_t>(rounded);
  }
};

template <class Word>
FixedPoint to_fixed_point(const Unpacked<Word>& number, int frac_bits, uint32_t specials) {
  const auto magnitude = static_cast<int64_t>(number.sig);
  return {number.negative != 0 ? -magnitude : magnitude, magnitude == 0 ? kZeroExp : number.exp,
          frac_bits, specials};
}

// Aligns the terms to the larger of their maximum exponent and `min_align_exp`, and adds them.
inline FixedPoint align_and_add(const std::vector<FixedPoint>& terms, int frac_bits,
                                const Rounder<uint64_t>& rounder, int min_align_exp) {
  FixedPoint sum{0, kZeroExp, frac_bits, 0};
  for (const FixedPoint& term : terms) {
    sum.exp = std::max(sum.exp, term.exp);
    sum.specials |= term.specials;
  }
  if (sum.exp != kZeroExp) {
    sum.exp = std::max(sum.exp, min_align_exp);
    for (const FixedPoint& term : terms) {
      sum.integer += term.round_to_weight(sum.exp - frac_bits, rounder);
    }
  }
  return sum;
}

inline uint32_t encode_sum(const Encoder<uint64_t>& encoder, const FixedPoint& sum) {
  if (sum.specials != 0) {
    return encoder.encode_special(sum.specials);
  }
  if (sum.integer == 0) {
    return 0;
  }
  const uint64_t normalised = sum.get_magnitude() << __builtin_clzll(sum.get_magnitude());
  return encoder.encode_finite(normalised, sum.get_leading_exp() - 63, make_mask(sum.integer < 0),
                               0);
}

}  // namespace dotcheck::cmodel

#endif  // DOTCHECK_CMODEL_SCALAR_SUM_H
