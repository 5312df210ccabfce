// An exact sum that fits one machine word.
#ifndef DOTCHECK_CMODEL_WORD_SUM_H
#define DOTCHECK_CMODEL_WORD_SUM_H

#include <cstddef>
#include <cstdint>

#include "align.h"
#include "batch.h"
#include "bits.h"
#include "decode.h"
#include "dot_model.h"
#include "totals.h"

namespace dotcheck::cmodel {

// Accumulates positive and negative terms separately. This avoids a sign bit, so the widest sums of
// real devices (16 products, 25 fraction bits) fit in 32 bits.
template <class WordType, size_t N>
class WordSum {
 public:
  using Word = WordType;
  // A term's fraction bits and its 2 integer bits occupy the full word, so alignment never shifts
  // left.
  static constexpr int kTermFracBits = kWidth<Word> - 2;

  // Returns whether the sum of any block of `unit` fits in Word.
  static bool can_hold_sum(const Unit& unit) {
    const int frac_bits = compute_alignment(unit).frac_bits;
    const int b_frac_bits = is_adder(unit) ? 0 : get_b_format(unit).frac_bits;
    const int product_frac_bits = unit.in_format.frac_bits + b_frac_bits;
    if (frac_bits > kTermFracBits || product_frac_bits > kTermFracBits) {
      return false;
    }
    const Word max_sig =
        make_low_mask<Word>(unit.in_format.frac_bits + 1) * make_low_mask<Word>(b_frac_bits + 1);
    const Word max_term = max_sig << (kTermFracBits - product_frac_bits);
    // Both bounds include the increment from rounding up.
    const Word max_product = (max_term >> (kTermFracBits - frac_bits)) + 1;
    const Word max_c = Word{2} << frac_bits;
    return max_product <= (kAllOnes<Word> - max_c) / static_cast<Word>(unit.block);
  }

  explicit WordSum(const Unit& /*unit*/) {}

  DOTCHECK_STAGE void clear() {
    positive_.fill(0);
    negative_.fill(0);
  }

  DOTCHECK_STAGE void add_addends(const Addends<Word, N>& __restrict addends) {
    for (size_t vector_index = 0; vector_index < N; ++vector_index) {
      const Word negative = widen_mask<Word>(addends.negative[vector_index]);
      positive_[vector_index] += addends.magnitude[vector_index] & ~negative;
      negative_[vector_index] += addends.magnitude[vector_index] & negative;
    }
  }

  DOTCHECK_STAGE void compute_totals(Totals<Word, N>& __restrict totals) const {
    for (size_t vector_index = 0; vector_index < N; ++vector_index) {
      const Word negative = make_mask<Word>(negative_[vector_index] > positive_[vector_index]);
      totals.magnitude[vector_index] =
          negate_if(negative, positive_[vector_index] - negative_[vector_index]);
      totals.negative[vector_index] = static_cast<uint32_t>(negative);
    }
    const Row<Word, N> shift_counts = normalise_row(totals.magnitude);
    for (size_t vector_index = 0; vector_index < N; ++vector_index) {
      totals.position[vector_index] = -static_cast<int>(shift_counts[vector_index]);
    }
  }

 private:
  Row<Word, N> positive_{};
  Row<Word, N> negative_{};
};

}  // namespace dotcheck::cmodel

#endif  // DOTCHECK_CMODEL_WORD_SUM_H
