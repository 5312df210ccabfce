// The sum of a block, in the form that the final rounding takes as input.
#ifndef DOTCHECK_CMODEL_TOTALS_H
#define DOTCHECK_CMODEL_TOTALS_H

#include <cstddef>
#include <cstdint>

#include "batch.h"
#include "bits.h"

namespace dotcheck::cmodel {

// The sum of every vector: magnitude * 2^position, in units of the last bit that alignment keeps.
// If the sum is too wide for a word, bit 0 of the magnitude is sticky.
template <class Word, size_t N>
struct Totals {
  Row<Word, N> magnitude;  // normalised (top bit set) or zero
  Row<int, N> position;
  Row<uint32_t, N> negative;  // all ones if the sum is negative, otherwise 0
};

// Shifts each value left until its top bit is set, and returns the shift counts. The count for zero
// is the width minus one. This is a binary search because AVX2 has no instruction that counts
// leading zeros. Each step depends on the previous one, so each step runs over the whole batch
// before the next starts.
template <class Word, size_t N>
DOTCHECK_STAGE Row<Word, N> normalise_row(Row<Word, N>& values) {
  Row<Word, N> shift_counts{};
  for (Word step = kWidth<Word> / 2; step != 0; step /= 2) {
    const Word top_bits = ~(kAllOnes<Word> >> step);
    for (size_t vector_index = 0; vector_index < N; ++vector_index) {
      const Word shift_count = step & make_mask<Word>((values[vector_index] & top_bits) == 0);
      values[vector_index] <<= shift_count;
      shift_counts[vector_index] += shift_count;
    }
  }
  return shift_counts;
}

}  // namespace dotcheck::cmodel

#endif  // DOTCHECK_CMODEL_TOTALS_H
