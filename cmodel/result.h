// Rounds the sum of a block and encodes the result.
#ifndef DOTCHECK_CMODEL_RESULT_H
#define DOTCHECK_CMODEL_RESULT_H

#include <algorithm>
#include <cstddef>
#include <cstdint>

#include "batch.h"
#include "bits.h"
#include "decode.h"
#include "dot_model.h"
#include "rounding.h"
#include "terms.h"
#include "totals.h"

namespace dotcheck::cmodel {

// Rounds and encodes values in a unit's acc_format.
template <class Word>
class Encoder {
 public:
  explicit Encoder(const Unit& unit)
      : format_(unit.acc_format),
        rounder_(unit.out_round, unit.random_bits),
        out_frac_bits_(unit.out_frac_bits),
        sign_bit_(1U << (format_.exp_bits + format_.frac_bits)),
        infinity_(make_low_mask(format_.exp_bits) << format_.frac_bits),
        signed_zero_(make_mask(unit.signed_zero)) {}

  // Rounds magnitude * 2^scale. `magnitude` has its top bit set, or is zero. `negative` is all ones
  // for a negative value, and otherwise 0.
  [[nodiscard]] uint32_t encode_finite(Word magnitude, int scale, uint32_t negative,
                                       Word random) const {
    constexpr int kTopBit = kWidth<Word> - 1;
    const int leading_exp = scale + kTopBit;
    const int exp = std::max(leading_exp, get_min_exp(format_));
    const int dropped_bits = kTopBit - out_frac_bits_ + (exp - leading_exp);
    const auto sig =
        static_cast<uint32_t>(rounder_.shift_and_round(magnitude, dropped_bits, negative, random));

    // The hidden bit, and any carry out of the rounding, add into the exponent field.
    const auto exp_field =
        static_cast<uint32_t>(std::min(exp, get_max_exp(format_)) - get_min_exp(format_));
    const uint32_t unclamped_bits =
        (exp_field << format_.frac_bits) + (sig << (format_.frac_bits - out_frac_bits_));
    const uint32_t sign = sign_bit_ & negative & (make_mask(sig != 0) | signed_zero_);
    return (sign | std::min(unclamped_bits, infinity_)) & make_mask(magnitude != 0);
  }

  // Returns the encoding of an infinity or a NaN. `specials` must not be zero.
  [[nodiscard]] uint32_t encode_special(uint32_t specials) const {
    const uint32_t sign = sign_bit_ & make_mask(specials == kMinusInfinity);
    return select_bits(make_mask(specials == kNan), sign_bit_ - 1, sign | infinity_);
  }

 private:
  Format format_;
  Rounder<Word> rounder_;
  int out_frac_bits_;
  uint32_t sign_bit_;
  uint32_t infinity_;
  uint32_t signed_zero_;  // all ones if Unit::signed_zero is set, otherwise 0
};

// Writes the encoded result of every vector to `d`.
template <class Word, size_t N>
DOTCHECK_STAGE void encode_results(Encoder<Word> encoder, int frac_bits,
                                   const Totals<Word, N>& totals, const TermSummary<N>& summary,
                                   const uint32_t* random, Row<uint32_t, N>& __restrict d) {
  for (size_t vector_index = 0; vector_index < N; ++vector_index) {
    const int scale = summary.align_exp[vector_index] - frac_bits + totals.position[vector_index];
    const uint32_t finite_bits = encoder.encode_finite(
        totals.magnitude[vector_index], scale, totals.negative[vector_index], random[vector_index]);
    d[vector_index] = select_bits(make_mask(summary.specials[vector_index] == 0), finite_bits,
                                  encoder.encode_special(summary.specials[vector_index]));
  }
}

}  // namespace dotcheck::cmodel

#endif  // DOTCHECK_CMODEL_RESULT_H
