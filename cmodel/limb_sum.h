// An exact sum of any width.
#ifndef DOTCHECK_CMODEL_LIMB_SUM_H
#define DOTCHECK_CMODEL_LIMB_SUM_H

#include <cstddef>
#include <cstdint>
#include <vector>

#include "align.h"
#include "batch.h"
#include "bits.h"
#include "dot_model.h"
#include "totals.h"

namespace dotcheck::cmodel {

// Stores the sum in 64-bit words, called limbs. Limb k is a two's-complement integer with the
// weight 2^(k * kDigitBits), and its low kDigitBits bits are called its digit. Carries accumulate
// in the spare top bits of each limb and are propagated only at the end, so the limbs are
// independent while terms are added.
template <size_t N>
class LimbSum {
 public:
  using Word = uint64_t;
  // The fraction width of the widest product, which has two fp32 factors.
  static constexpr int kTermFracBits = 46;

  // The sum has frac_bits fraction bits, the 2 integer bits of a term, the carries and a sign.
  explicit LimbSum(const Unit& unit)
      : limbs_(static_cast<size_t>(compute_alignment(unit).frac_bits + 2 + kSpareBits) /
                   kDigitBits +
               1) {}

  DOTCHECK_STAGE void clear() {
    for (Row<Word, N>& limb : limbs_) {
      limb.fill(0);
    }
  }

  // An addend is narrower than a digit, so it overlaps at most two limbs.
  DOTCHECK_STAGE void add_addends(const Addends<Word, N>& addends) {
    Row<Word, N> low_limb;
    Row<Word, N> low_part;
    Row<Word, N> high_part;
    for (size_t vector_index = 0; vector_index < N; ++vector_index) {
      const auto position = static_cast<uint32_t>(addends.position[vector_index]);
      const auto offset = static_cast<int>(position % kDigitBits);
      const Word negative = widen_mask<Word>(addends.negative[vector_index]);
      low_limb[vector_index] = position / kDigitBits;
      low_part[vector_index] =
          negate_if(negative, (addends.magnitude[vector_index] << offset) & kDigitMask);
      high_part[vector_index] =
          negate_if(negative, addends.magnitude[vector_index] >> (kDigitBits - offset));
    }
    Word limb_index = 0;
    for (Row<Word, N>& limb : limbs_) {
      for (size_t vector_index = 0; vector_index < N; ++vector_index) {
        limb[vector_index] +=
            (low_part[vector_index] & make_mask<Word>(low_limb[vector_index] == limb_index)) |
            (high_part[vector_index] & make_mask<Word>(low_limb[vector_index] == limb_index - 1));
      }
      ++limb_index;
    }
  }

  DOTCHECK_STAGE void compute_totals(Totals<Word, N>& __restrict totals) const {
    const Row<Word, N> negative = compute_signs();
    LeadingDigits leading = find_leading_digits(negative);
    const Row<Word, N> shift_counts = normalise_row(leading.first);
    // Two digits cover all bits that rounding reads: 24 result bits, 24 random bits and a guard
    // bit.
    for (size_t vector_index = 0; vector_index < N; ++vector_index) {
      const Word second = leading.second[vector_index] << kSpareBits;
      const Word lost_bits = leading.sticky[vector_index] | (second << shift_counts[vector_index]);
      totals.magnitude[vector_index] = leading.first[vector_index] |
                                       (second >> (kWidth<Word> - shift_counts[vector_index])) |
                                       (lost_bits != 0 ? 1 : 0);
      totals.position[vector_index] = static_cast<int>(leading.limb[vector_index]) * kDigitBits -
                                      static_cast<int>(shift_counts[vector_index]);
      totals.negative[vector_index] = static_cast<uint32_t>(negative[vector_index]);
    }
  }

 private:
  // One bit for the sign, and nine for the carries of up to 257 terms (256 products and c).
  static constexpr int kSpareBits = 10;
  static constexpr int kDigitBits = kWidth<Word> - kSpareBits;
  static constexpr Word kDigitMask = make_low_mask<Word>(kDigitBits);

  struct LeadingDigits {
    Row<Word, N> limb;    // the index of the limb that holds `first`
    Row<Word, N> first;   // the highest nonzero digit of the magnitude
    Row<Word, N> second;  // the digit below it
    Row<Word, N> sticky;  // the OR of all lower digits
  };

  static constexpr Word extract_carry(Word limb) {
    return static_cast<Word>(static_cast<int64_t>(limb) >> kDigitBits);
  }

  // Returns the sign of each sum as a mask. The sum fits in the digits, so the last carry is all
  // ones or zero.
  [[nodiscard]] DOTCHECK_STAGE Row<Word, N> compute_signs() const {
    Row<Word, N> carry{};
    for (const Row<Word, N>& limb : limbs_) {
      for (size_t vector_index = 0; vector_index < N; ++vector_index) {
        carry[vector_index] = extract_carry(limb[vector_index] + carry[vector_index]);
      }
    }
    return carry;
  }

  [[nodiscard]] DOTCHECK_STAGE LeadingDigits
  find_leading_digits(const Row<Word, N>& negative) const {
    LeadingDigits leading{};
    Row<Word, N> carry{};
    Row<Word, N> previous{};
    Row<Word, N> below_previous{};
    Word limb_index = 0;
    for (const Row<Word, N>& limb : limbs_) {
      for (size_t vector_index = 0; vector_index < N; ++vector_index) {
        const Word limb_with_carry =
            negate_if(negative[vector_index], limb[vector_index]) + carry[vector_index];
        const Word digit = limb_with_carry & kDigitMask;
        const Word is_zero_digit = make_mask<Word>(digit == 0);
        leading.limb[vector_index] =
            select_bits(is_zero_digit, leading.limb[vector_index], limb_index);
        leading.first[vector_index] =
            select_bits(is_zero_digit, leading.first[vector_index], digit);
        leading.second[vector_index] =
            select_bits(is_zero_digit, leading.second[vector_index], previous[vector_index]);
        leading.sticky[vector_index] =
            select_bits(is_zero_digit, leading.sticky[vector_index], below_previous[vector_index]);
        below_previous[vector_index] |= previous[vector_index];
        previous[vector_index] = digit;
        carry[vector_index] = extract_carry(limb_with_carry);
      }
      ++limb_index;
    }
    return leading;
  }

  std::vector<Row<Word, N>> limbs_;
};

}  // namespace dotcheck::cmodel

#endif  // DOTCHECK_CMODEL_LIMB_SUM_H
