// Computes the terms of a block: the exact products and c.
#ifndef DOTCHECK_CMODEL_TERMS_H
#define DOTCHECK_CMODEL_TERMS_H

#include <algorithm>
#include <cstddef>
#include <cstdint>

#include "batch.h"
#include "decode.h"

namespace dotcheck::cmodel {

// The exponent of a zero term. It is less than every real exponent, so a zero term never sets the
// alignment exponent.
inline constexpr int kZeroExp = -(1 << 20);

// One term of every vector. Its magnitude is sig * 2^(exp - FracBits), and sig is less than
// 2^(FracBits + 2).
template <class Word, int FracBits, size_t N>
struct Terms {
  // The constructor is not defaulted, because std::vector would then zero the rows on every call.
  Terms() {}  // NOLINT(modernize-use-equals-default)

  Row<Word, N> sig;
  Row<int, N> exp;
  Row<uint32_t, N> negative;  // all ones if the term is negative, otherwise 0
};

// The maximum exponent and the combined special-value flags of the terms that have been loaded.
template <size_t N>
struct TermSummary {
  Row<int, N> align_exp;
  Row<uint32_t, N> specials;

  DOTCHECK_STAGE explicit TermSummary(int min_align_exp) {
    align_exp.fill(min_align_exp);
    specials.fill(0);
  }
};

// Stores `term` for one vector, and updates that vector's alignment exponent.
template <class Sig, class Word, int FracBits, size_t N>
DOTCHECK_STAGE void store_term(const Unpacked<Sig>& term, int frac_bits, size_t vector_index,
                               Terms<Word, FracBits, N>& terms, TermSummary<N>& summary) {
  const int exp = term.sig == 0 ? kZeroExp : term.exp;
  terms.sig[vector_index] = Word{term.sig} << (FracBits - frac_bits);
  terms.exp[vector_index] = exp;
  terms.negative[vector_index] = term.negative;
  summary.align_exp[vector_index] = std::max(summary.align_exp[vector_index], exp);
}

// Loads the product of one lane of every vector. The factors start at bit `offset` of the words of
// `a` and `b`.
template <class Word, int FracBits, size_t N>
DOTCHECK_STAGE void load_product(Decoder decoder, const uint32_t* __restrict a,
                                 const uint32_t* __restrict b, int offset,
                                 Terms<Word, FracBits, N>& __restrict terms,
                                 TermSummary<N>& __restrict summary) {
  for (size_t vector_index = 0; vector_index < N; ++vector_index) {
    const auto a_factor = decoder.decode_operand(a[vector_index], offset);
    const auto b_factor = decoder.decode_operand(b[vector_index], offset);
    const Unpacked<Word> product{Word{a_factor.sig} * b_factor.sig, a_factor.exp + b_factor.exp,
                                 a_factor.negative ^ b_factor.negative,
                                 std::max(a_factor.rank, b_factor.rank)};
    store_term(product, 2 * decoder.get_frac_bits(), vector_index, terms, summary);
    summary.specials[vector_index] |= decoder.get_specials(product);
  }
}

// Loads a product whose factors may differ in format, multiplied by its two ue8m0 scales.
template <class Word, int FracBits, size_t N>
DOTCHECK_STAGE void load_scaled_product(Decoder a_decoder, Decoder b_decoder, Lane lane,
                                        Lane scales, Terms<Word, FracBits, N>& __restrict terms,
                                        TermSummary<N>& __restrict summary) {
  for (size_t vector_index = 0; vector_index < N; ++vector_index) {
    const auto a_factor = a_decoder.decode_operand(lane.a[vector_index], lane.offset);
    const auto b_factor = b_decoder.decode_operand(lane.b[vector_index], lane.offset);
    const uint32_t a_scale = scales.a[vector_index] >> scales.offset;
    const uint32_t b_scale = scales.b[vector_index] >> scales.offset;
    const Unpacked<Word> product{
        Word{a_factor.sig} * b_factor.sig,
        a_factor.exp + b_factor.exp + get_ue8m0_exp(a_scale) + get_ue8m0_exp(b_scale),
        a_factor.negative ^ b_factor.negative, /*rank=*/0};
    store_term(product, a_decoder.get_frac_bits() + b_decoder.get_frac_bits(), vector_index, terms,
               summary);
    summary.specials[vector_index] |=
        get_product_specials(a_decoder, a_factor.rank, b_decoder, b_factor.rank, product) |
        get_ue8m0_specials(a_scale) | get_ue8m0_specials(b_scale);
  }
}

// Loads a term that is not a product: c, or a lane of `a` if every b is 1.0.
template <class Word, int FracBits, size_t N>
DOTCHECK_STAGE void load_term(Decoder decoder, const uint32_t* __restrict words, int offset,
                              Terms<Word, FracBits, N>& __restrict terms,
                              TermSummary<N>& __restrict summary) {
  for (size_t vector_index = 0; vector_index < N; ++vector_index) {
    const auto term = decoder.decode_operand(words[vector_index], offset);
    store_term(term, decoder.get_frac_bits(), vector_index, terms, summary);
    summary.specials[vector_index] |= decoder.get_specials(term);
  }
}

}  // namespace dotcheck::cmodel

#endif  // DOTCHECK_CMODEL_TERMS_H
