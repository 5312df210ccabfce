// Branch-free operations on unsigned words, written so that loops over them vectorise.
#ifndef DOTCHECK_CMODEL_BITS_H
#define DOTCHECK_CMODEL_BITS_H

#include <cstdint>
#include <limits>

namespace dotcheck::cmodel {

template <class Word>
inline constexpr int kWidth = std::numeric_limits<Word>::digits;

template <class Word>
inline constexpr Word kAllOnes = std::numeric_limits<Word>::max();

// Returns a word with the low `count` bits set. `count` must be less than the width of Word.
template <class Word = uint32_t>
constexpr Word make_low_mask(int count) {
  return (Word{1} << count) - 1;
}

// Converts a condition to a mask that is all ones or zero. The model represents conditions as masks
// because SIMD comparisons produce that form.
template <class Word = uint32_t>
constexpr Word make_mask(bool condition) {
  return condition ? kAllOnes<Word> : 0;
}

template <class Word>
constexpr Word widen_mask(uint32_t mask) {
  return static_cast<Word>(static_cast<int32_t>(mask));
}

template <class Word>
constexpr Word select_bits(Word mask, Word if_set, Word if_clear) {
  return (if_set & mask) | (if_clear & ~mask);
}

template <class Word>
constexpr Word negate_if(Word mask, Word value) {
  return (value ^ mask) - mask;
}

// Both shifts return zero if `count` is negative or is at least the width of Word.
template <class Word>
constexpr Word shift_left(Word value, int count) {
  const auto amount = static_cast<Word>(count);
  return amount < kWidth<Word> ? value << amount : 0;
}

template <class Word>
constexpr Word shift_right(Word value, int count) {
  const auto amount = static_cast<Word>(count);
  return amount < kWidth<Word> ? value >> amount : 0;
}

}  // namespace dotcheck::cmodel

#endif  // DOTCHECK_CMODEL_BITS_H
