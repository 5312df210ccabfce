// IEEE 754 multiplication and addition, to nearest even, on formats up to fp64.
#ifndef DOTCHECK_CMODEL_IEEE_H
#define DOTCHECK_CMODEL_IEEE_H

#include <algorithm>
#include <cstdint>
#include <utility>

#include "bits.h"
#include "decode.h"
#include "dot_model.h"

namespace dotcheck::cmodel::ieee {

__extension__ using Wide = unsigned __int128;

// A value of magnitude sig * 2^scale. If `specials` is not zero, the value is an infinity or a NaN.
struct Value {
  uint32_t specials;
  bool negative;
  Wide sig;
  int scale;
};

inline uint32_t get_infinity_flag(bool negative) {
  return negative ? kMinusInfinity : kPlusInfinity;
}

// Returns the position of the leading one. `value` must not be zero.
inline int find_leading_one(Wide value) {
  const auto high = static_cast<uint64_t>(value >> 64);
  return high != 0 ? 127 - __builtin_clzll(high)
                   : 63 - __builtin_clzll(static_cast<uint64_t>(value));
}

// Shifts right, and sets bit 0 of the result if any set bit is discarded. A negative count shifts
// left.
inline Wide shift_right_jamming(Wide value, int count) {
  if (count <= 0) {
    return value << -count;
  }
  const Wide shifted = value >> std::min(count, 127);
  return shifted | (shifted << std::min(count, 127) != value ? 1 : 0);
}

inline Value unpack_value(const Format& format, uint64_t bits) {
  const uint64_t code = bits >> format.pad_bits;
  const uint64_t fraction = code & make_low_mask<uint64_t>(format.frac_bits);
  const auto exp_field =
      static_cast<uint32_t>(code >> format.frac_bits) & make_low_mask(format.exp_bits);
  const bool negative = (code >> (format.exp_bits + format.frac_bits) & 1) != 0;
  if (exp_field == make_low_mask(format.exp_bits)) {
    return {fraction != 0 ? kNan : get_infinity_flag(negative), negative, 1, 0};
  }
  const uint64_t hidden_bit = exp_field != 0 ? uint64_t{1} << format.frac_bits : 0;
  return {0, negative, hidden_bit | fraction,
          std::max(static_cast<int>(exp_field), 1) - format.bias - format.frac_bits};
}

// Rounds `value` once and encodes it. `format` must have no padding.
inline uint64_t pack_value(const Format& format, const Value& value) {
  const uint64_t sign_bit = uint64_t{1} << (format.exp_bits + format.frac_bits);
  const uint64_t infinity_bits = make_low_mask<uint64_t>(format.exp_bits) << format.frac_bits;
  if (value.specials == kNan) {
    return sign_bit - 1;
  }
  if (value.specials != 0) {
    return (value.specials == kMinusInfinity ? sign_bit : 0) | infinity_bits;
  }
  const uint64_t sign = value.negative ? sign_bit : 0;
  if (value.sig == 0) {
    return sign;
  }
  const int exp = std::max(value.scale + find_leading_one(value.sig), get_min_exp(format));
  if (exp >= get_max_exp(format)) {
    return sign | infinity_bits;
  }
  // `extended` holds the significand, followed by a guard bit and a sticky bit.
  const auto extended = static_cast<uint64_t>(
      shift_right_jamming(value.sig, exp - format.frac_bits - 2 - value.scale));
  // Adding 1 and the significand's lowest bit before the shift rounds to nearest, ties to even.
  const uint64_t sig = (extended + 1 + (extended >> 2 & 1)) >> 2;
  return sign | ((static_cast<uint64_t>(exp - get_min_exp(format)) << format.frac_bits) + sig);
}

// Returns the exact product of two unpacked values.
inline Value multiply_values(const Value& left, const Value& right) {
  Value product{0, left.negative != right.negative, left.sig * right.sig, left.scale + right.scale};
  if (left.specials != 0 || right.specials != 0) {
    const bool is_nan = left.specials == kNan || right.specials == kNan || product.sig == 0;
    product.specials = is_nan ? kNan : get_infinity_flag(product.negative);
  }
  return product;
}

// Returns a value that rounds to the same result as the exact sum. Each operand is an unpacked
// value or a product of two.
inline Value add_values(Value left, Value right) {
  if (left.specials != 0 || right.specials != 0) {
    return {left.specials | right.specials, false, 1, 0};
  }
  if (left.sig == 0 && right.sig == 0) {
    return {0, left.negative && right.negative, 0, 0};
  }
  if (left.sig == 0 || right.sig == 0) {
    return left.sig == 0 ? right : left;
  }
  // The larger operand's leading one is moved to bit kTopBit, which leaves room for a carry.
  // A product has at most 106 bits. The smaller operand therefore loses bits only if it is shifted
  // by 20 positions or more, and then at most one leading bit cancels.
  constexpr int kTopBit = 125;
  const int scale =
      std::max(left.scale + find_leading_one(left.sig), right.scale + find_leading_one(right.sig)) -
      kTopBit;
  left.sig = shift_right_jamming(left.sig, scale - left.scale);
  right.sig = shift_right_jamming(right.sig, scale - right.scale);
  if (left.sig < right.sig) {
    std::swap(left, right);
  }
  const Wide sig = left.negative == right.negative ? left.sig + right.sig : left.sig - right.sig;
  return {0, left.negative && sig != 0, sig, scale};
}

}  // namespace dotcheck::cmodel::ieee

#endif  // DOTCHECK_CMODEL_IEEE_H
