// Shifts a magnitude right and rounds it.
#ifndef DOTCHECK_CMODEL_ROUNDING_H
#define DOTCHECK_CMODEL_ROUNDING_H

#include <algorithm>
#include <cstdint>

#include "bits.h"
#include "dot_model.h"

namespace dotcheck::cmodel {

constexpr bool is_stochastic(Round mode) { return mode >= Round::SrA; }

// Returns the bits that value >> count discards, as a fraction whose binary point is above the top
// bit of the word. Bit 0 is a sticky bit: it is set if any lower bit is set.
template <class Word>
constexpr Word extract_dropped_fraction(Word value, int count) {
  constexpr int kBits = kWidth<Word>;
  const int clamped_count = std::min(count, 2 * kBits);
  const Word sticky = shift_left(value, 2 * kBits - clamped_count) != 0 ? 1 : 0;
  return shift_left(value, kBits - clamped_count) | shift_right(value, clamped_count - kBits) |
         sticky;
}

// Every mode adds a rounding offset to the dropped fraction, and increments the magnitude if that
// addition carries. A mode is therefore a set of constants, and one instruction sequence implements
// all modes.
template <class Word>
class Rounder {
 public:
  Rounder(Round mode, int random_bits) {
    constexpr Word kHalf = Word{1} << (kWidth<Word> - 1);
    // Adding this offset carries unless the fraction is zero.
    constexpr Word kAlmostOne = kAllOnes<Word>;
    switch (mode) {
      case Round::Rtz: break;
      case Round::Rne:
        base_offset_ = kHalf - 1;
        odd_result_offset_ = 1;
        break;
      case Round::Rdn: negative_offset_ = kAlmostOne; break;
      case Round::Rup:
        base_offset_ = kAlmostOne;
        negative_offset_ = Word{0} - kAlmostOne;
        break;
      case Round::Rna: base_offset_ = kHalf; break;
      case Round::SrA: enable_random_offset(random_bits); break;
      case Round::SrB:
        enable_random_offset(random_bits);
        base_offset_ = kHalf >> random_bits;
        break;
      case Round::SrC:
        // As in the comment on Round, f is the dropped fraction, N is random_bits, and R is the
        // N-bit random number. A tie in rne(f * 2^N) affects the result only when f * 2^N is 2^N -
        // R - 1/2. The tie rounds up if 2^N - R is even, that is, if R is even.
        enable_random_offset(random_bits);
        base_offset_ = kHalf >> random_bits;
        odd_random_offset_ = Word{0} - 1;
        break;
      case Round::SrEqual: odd_random_offset_ = kAlmostOne; break;
    }
  }

  // Returns magnitude / 2^count, rounded. `count` must not be negative. `negative` is all ones for
  // a negative value, and otherwise 0.
  [[nodiscard]] Word shift_and_round(Word magnitude, int count, uint32_t negative,
                                     Word random) const {
    const Word truncated = shift_right(magnitude, count);
    const Word offset = base_offset_ + (negative_offset_ & widen_mask<Word>(negative)) +
                        (odd_result_offset_ & truncated) +
                        (odd_random_offset_ & (Word{0} - (random & 1))) +
                        ((random & random_mask_) << random_shift_);
    return truncated + (extract_dropped_fraction(magnitude, count) > ~offset ? 1 : 0);
  }

 private:
  // Includes the low `random_bits` bits of the random word in the rounding offset, as a fraction in
  // [0, 1).
  void enable_random_offset(int random_bits) {
    random_mask_ = make_low_mask<Word>(random_bits);
    random_shift_ = kWidth<Word> - random_bits;
  }

  // The components of the rounding offset, which are added modulo 2^width.
  Word base_offset_ = 0;
  Word negative_offset_ = 0;    // added if the value is negative
  Word odd_result_offset_ = 0;  // added if the truncated magnitude is odd
  Word odd_random_offset_ = 0;  // added if the random word is odd
  Word random_mask_ = 0;
  int random_shift_ = 0;
};

// A Rounder specialised for Round::Rtz, which needs no dropped fraction. Rtz is specialised because
// it is the alignment mode of real devices.
struct Truncator {
  template <class Word>
  [[nodiscard]] Word shift_and_round(Word magnitude, int count, uint32_t /*negative*/,
                                     Word /*random*/) const {
    return shift_right(magnitude, count);
  }
};

}  // namespace dotcheck::cmodel

#endif  // DOTCHECK_CMODEL_ROUNDING_H
