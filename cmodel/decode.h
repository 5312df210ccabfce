// Decodes an encoding into its sign, exponent and significand.
#ifndef DOTCHECK_CMODEL_DECODE_H
#define DOTCHECK_CMODEL_DECODE_H

#include <algorithm>
#include <cstdint>

#include "bits.h"
#include "dot_model.h"

namespace dotcheck::cmodel {

constexpr int get_storage_bits(const Format& format) {
  return 1 + format.exp_bits + format.frac_bits + format.pad_bits;
}

constexpr const Format& get_b_format(const Unit& unit) {
  return unit.b_format ? *unit.b_format : unit.in_format;
}

constexpr int get_max_input_bits(const Unit& unit) {
  return std::max(get_storage_bits(unit.in_format), get_storage_bits(get_b_format(unit)));
}

// Returns whether the lanes of a can be used as terms without multiplying by b. That requires 1.0
// to be a normal number in b's format, because a subnormal factor changes the product's exponent.
constexpr bool is_adder(const Unit& unit) {
  return unit.b_is_one && unit.scale_format == Scale::None && get_b_format(unit).bias >= 1;
}

constexpr int get_min_exp(const Format& format) { return 1 - format.bias; }

// Returns the exponent of the all-ones exponent field, even if the format reserves that field.
constexpr int get_max_exp(const Format& format) { return (1 << format.exp_bits) - 1 - format.bias; }

// Special-value flags, which are combined by OR. The sum of both infinities is a NaN, so NaN needs
// no separate bit.
inline constexpr uint32_t kPlusInfinity = 1;
inline constexpr uint32_t kMinusInfinity = 2;
inline constexpr uint32_t kNan = kPlusInfinity | kMinusInfinity;

// A ue8m0 block scale is 2^(code - kUe8m0One), and the code 0xff is NaN.
inline constexpr uint32_t kUe8m0One = 127;

constexpr int get_ue8m0_exp(uint32_t code) {
  return static_cast<int>(code & 0xffU) - int{kUe8m0One};
}

constexpr uint32_t get_ue8m0_specials(uint32_t code) { return (code & 0xffU) == 0xffU ? kNan : 0; }

// A decoded operand or product. If it is finite, its magnitude is sig * 2^(exp - fraction bits).
// Subnormals and products are not normalised.
template <class Word>
struct Unpacked {
  Word sig;
  int exp;
  uint32_t negative;  // all ones if the value is negative, otherwise 0
  // A key that orders the values of one format as finite < infinite < NaN, so the rank of a product
  // is the larger rank of its factors.
  uint32_t rank;
};

// Decodes the encodings of one format. It stores the ranks (see Unpacked) at which infinities and
// NaNs begin, so that one instruction sequence decodes every format.
class Decoder {
 public:
  explicit Decoder(const Format& format)
      : format_(format),
        sign_bit_(1U << (format.exp_bits + format.frac_bits)),
        infinite_rank_(sign_bit_),
        nan_rank_(sign_bit_ + 1) {
    const uint32_t all_ones = sign_bit_ - 1;
    switch (format.specials) {
      case Specials::Ieee:
        infinite_rank_ = make_low_mask(format.exp_bits) << format.frac_bits;
        nan_rank_ = infinite_rank_ + 1;
        break;
      case Specials::NanOnly: nan_rank_ = all_ones; break;
      case Specials::Fnuz: minus_zero_rank_ = nan_rank_; break;
      case Specials::Finite: break;
      case Specials::P3109:
        infinite_rank_ = all_ones;
        minus_zero_rank_ = nan_rank_;
        break;
    }
  }

  [[nodiscard]] int get_frac_bits() const { return format_.frac_bits; }

  // Decodes the encoding that starts at bit `offset` of `word`; other bits are ignored.
  [[nodiscard]] Unpacked<uint32_t> decode_operand(uint32_t word, int offset) const {
    const uint32_t code = (word >> (offset + format_.pad_bits)) & (sign_bit_ | (sign_bit_ - 1));
    const uint32_t magnitude = code & ~sign_bit_;
    // Subtracting this value from the exponent field leaves only the hidden bit set in that field.
    const uint32_t exp_offset = std::max(magnitude >> format_.frac_bits, 1U) - 1;
    return {magnitude - (exp_offset << format_.frac_bits),
            static_cast<int>(exp_offset) + get_min_exp(format_), make_mask(code != magnitude),
            code == sign_bit_ ? minus_zero_rank_ : magnitude};
  }

  // Returns the special-value flags of an operand of this format, or of a product of two. Only
  // infinity times zero has an infinite rank and a zero significand.
  template <class Word>
  [[nodiscard]] uint32_t get_specials(const Unpacked<Word>& number) const {
    const uint32_t infinity = select_bits(number.negative, kMinusInfinity, kPlusInfinity);
    const uint32_t flags_if_infinite = number.sig == 0 ? kNan : infinity;
    const uint32_t flags_if_not_nan = number.rank == infinite_rank_ ? flags_if_infinite : 0;
    return number.rank >= nan_rank_ ? kNan : flags_if_not_nan;
  }

 private:
  Format format_;
  uint32_t sign_bit_;
  // The rank of a value is its encoded magnitude, except for the encoding that has only the sign
  // bit set, whose rank is minus_zero_rank_. If no magnitude encodes an infinity, infinite_rank_ is
  // greater than every magnitude. The same holds for NaN and nan_rank_.
  uint32_t minus_zero_rank_ = 0;
  uint32_t infinite_rank_;
  uint32_t nan_rank_;  // the lowest rank of a NaN
};

// Returns the special-value flags of a product whose factors have different formats. Ranks of
// different formats are not comparable, so each decoder classifies its factor.
template <class Word>
uint32_t get_product_specials(const Decoder& a_decoder, uint32_t a_rank, const Decoder& b_decoder,
                              uint32_t b_rank, const Unpacked<Word>& product) {
  return a_decoder.get_specials(Unpacked<Word>{product.sig, 0, product.negative, a_rank}) |
         b_decoder.get_specials(Unpacked<Word>{product.sig, 0, product.negative, b_rank});
}

}  // namespace dotcheck::cmodel

#endif  // DOTCHECK_CMODEL_DECODE_H
