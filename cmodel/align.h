// Aligns terms, which converts them to integers with a common scale.
#ifndef DOTCHECK_CMODEL_ALIGN_H
#define DOTCHECK_CMODEL_ALIGN_H

#include <algorithm>
#include <cstddef>
#include <cstdint>

#include "batch.h"
#include "decode.h"
#include "dot_model.h"
#include "terms.h"

namespace dotcheck::cmodel {

// The alignment parameters of a unit, with optional values resolved.
struct Alignment {
  int frac_bits;
  int min_exp;
};

// Returns the alignment parameters of `unit`. Bits below the lowest bit that any term can have are
// always zero, so frac_bits is limited to that position. This also gives an exact unit a finite
// width.
inline Alignment compute_alignment(const Unit& unit) {
  const Format& a_format = unit.in_format;
  const Format& b_format = get_b_format(unit);
  const Format& acc_format = unit.acc_format;
  // A lower bound on the alignment exponent can only discard bits, so an exact unit (one without
  // frac_bits) ignores min_align_exp.
  const int min_align_exp = unit.frac_bits ? unit.min_align_exp.value_or(kZeroExp) : kZeroExp;
  const int max_scale_exp = unit.scale_format == Scale::None ? 0 : 2 * get_ue8m0_exp(0xff);
  const int max_product_exp =
      std::max(get_max_exp(a_format) + get_max_exp(b_format) + max_scale_exp, min_align_exp);
  const int max_c_exp = std::max(get_max_exp(acc_format), min_align_exp);
  const int min_product_bit = get_min_exp(a_format) - a_format.frac_bits + get_min_exp(b_format) -
                              b_format.frac_bits - max_scale_exp;
  const int min_c_bit = get_min_exp(acc_format) - acc_format.frac_bits;
  // A block has only one c, so c cannot set both the maximum exponent and the lowest bit.
  const int lossless_bits = std::max({std::max(max_product_exp, max_c_exp) - min_product_bit,
                                      max_product_exp - min_c_bit, acc_format.frac_bits});
  return {std::min(unit.frac_bits.value_or(lossless_bits), lossless_bits), min_align_exp};
}

// One aligned term of every vector: the integer magnitude * 2^position.
template <class Word, size_t N>
struct Addends {
  Row<Word, N> magnitude;
  Row<int, N> position;       // a left shift; 0 unless frac_bits exceeds the terms' FracBits
  Row<uint32_t, N> negative;  // all ones if the term is negative, otherwise 0
};

// Rounds each term to an integer multiple of 2^(align_exp - frac_bits).
template <class Rounding, class Word, int FracBits, size_t N>
DOTCHECK_STAGE void align_terms(Rounding rounding, int frac_bits,
                                const Terms<Word, FracBits, N>& terms, const Row<int, N>& align_exp,
                                const uint32_t* random, Addends<Word, N>& __restrict addends) {
  for (size_t vector_index = 0; vector_index < N; ++vector_index) {
    const int excess_bits =
        align_exp[vector_index] - terms.exp[vector_index] + (FracBits - frac_bits);
    const int dropped_bits = std::max(excess_bits, 0);
    addends.magnitude[vector_index] =
        rounding.shift_and_round(terms.sig[vector_index], dropped_bits,
                                 terms.negative[vector_index], Word{random[vector_index]});
    addends.position[vector_index] = dropped_bits - excess_bits;
    addends.negative[vector_index] = terms.negative[vector_index];
  }
}

}  // namespace dotcheck::cmodel

#endif  // DOTCHECK_CMODEL_ALIGN_H
