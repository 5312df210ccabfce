// The interface of a bit-exact model of a dot-product unit. It computes d = c + a[0]*b[0] + ... on
// encodings.
#ifndef DOTCHECK_CMODEL_DOT_MODEL_H
#define DOTCHECK_CMODEL_DOT_MODEL_H

#include <cstddef>
#include <cstdint>
#include <optional>

namespace dotcheck::cmodel {

// Selects which encodings of a format are infinities and NaNs.
enum class Specials : uint8_t {
  Ieee,     // all-ones exponent: infinity if the fraction is zero, otherwise NaN
  NanOnly,  // all-ones magnitude is NaN; no infinity
  Fnuz,     // the encoding of -0 is NaN; no infinity
  Finite,   // every encoding is a number
  P3109,    // the encoding of -0 is NaN; all-ones magnitude is infinity
};

// A floating-point format. The bit layout, from the most significant bit, is sign | exp_bits |
// frac_bits | pad_bits. The padding is ignored.
struct Format {
  int exp_bits = 8;
  int frac_bits = 23;
  int bias = 127;
  int pad_bits = 0;
  Specials specials = Specials::Ieee;
};

inline constexpr Format kFp64{11, 52, 1023, 0, Specials::Ieee};
inline constexpr Format kFp32{8, 23, 127, 0, Specials::Ieee};
inline constexpr Format kTf32{8, 10, 127, 13, Specials::Ieee};
inline constexpr Format kBf16{8, 7, 127, 0, Specials::Ieee};
inline constexpr Format kFp16{5, 10, 15, 0, Specials::Ieee};
inline constexpr Format kE5m2{5, 2, 15, 0, Specials::Ieee};
inline constexpr Format kE4m3{4, 3, 7, 0, Specials::NanOnly};
inline constexpr Format kE5m2Fnuz{5, 2, 16, 0, Specials::Fnuz};
inline constexpr Format kE4m3Fnuz{4, 3, 8, 0, Specials::Fnuz};
inline constexpr Format kE3m2{3, 2, 3, 0, Specials::Finite};
inline constexpr Format kE2m3{2, 3, 1, 0, Specials::Finite};
inline constexpr Format kE2m1{2, 1, 1, 0, Specials::Finite};

// The 8-bit encoding of a block scale.
enum class Scale : uint8_t {
  None,
  Ue8m0,  // 2^(code - 127); 0xff is NaN
  Ue4m3,  // e4m3 with its sign bit ignored
};

// The datapath of one block. docs/units.md describes each structure in full.
enum class Structure : uint8_t {
  Fused,         // the products and c are aligned, added exactly and rounded once
  ViaFp16,       // two Fused passes on inputs widened to fp16, then an IEEE addition of c
  LateC,         // the products are summed first, then added to c, rounding down
  LateCEvenOdd,  // as LateC, with even and odd products summed separately
  FtzTree,       // a balanced tree of IEEE operations that flush subnormals
  Grouped,       // exact sums of `group` products are scaled, then added as in Fused
  Fma,           // IEEE fused multiply-adds, one after another; `block` is 1
};

// A rounding mode. The stochastic modes act on the magnitude. In their definitions, f in [0, 1) is
// the dropped fraction, N is Unit::random_bits, and R is the low N bits of one random word.
enum class Round : uint8_t {
  Rtz,      // toward zero
  Rne,      // nearest, ties to even
  Rdn,      // toward minus infinity
  Rup,      // toward plus infinity
  Rna,      // nearest, ties away from zero
  SrA,      // away from zero if floor(f * 2^N) + R >= 2^N
  SrB,      // away from zero if f * 2^N + R + 1/2 >= 2^N
  SrC,      // away from zero if rne(f * 2^N) + R >= 2^N
  SrEqual,  // away from zero if f != 0 and R is odd
};

// The parameters of a unit. The defaults describe exact fp16 products with one IEEE rounding to
// fp32 per product.
struct Unit {
  Format in_format = kFp16;          // format of a, and of b unless b_format is set
  Format acc_format = kFp32;         // format of c and d
  int block = 1;                     // products that share one final rounding
  std::optional<int> frac_bits;      // bits kept below the alignment exponent; exact if empty
  Round align_round = Round::Rtz;    // rounding of each aligned addend
  std::optional<int> min_align_exp;  // lower bound on the alignment exponent
  Round out_round = Round::Rne;      // rounding of a block's sum
  int out_frac_bits = 23;            // fraction bits kept in the result; lower bits are 0
  bool signed_zero = false;          // a nonzero sum that rounds to zero keeps its sign
  int random_bits = 0;               // read only if a rounding is stochastic
  Structure structure = Structure::Fused;
  std::optional<Format> b_format;
  Scale scale_format = Scale::None;
  int scale_block = 32;   // lanes that share a scale
  int group = 16;         // read only by Structure::Grouped
  bool b_is_one = false;  // the caller guarantees that every b is 1.0, so no product is computed
  bool omits_c = false;   // Fma and FtzTree do not add a c of +0, so that -0 products give -0
};

// The block scales of a and b. Each array has one encoding for every scale_block lanes.
struct Scales {
  const uint32_t* a = nullptr;
  const uint32_t* b = nullptr;
};

// Instruction sets, slowest first. All give the same results.
enum class Isa : uint8_t { Portable, Avx2, Avx512 };

// Returns the fastest instruction set that this processor supports.
Isa best_isa();

// Validates `unit`. Returns a string literal that names the unsupported parameter, or nullptr if
// the model supports the unit.
const char* refusal(const Unit& unit);

// Computes one dot product. `a` and `b` hold `lanes` encodings each and are padded with +0 to whole
// blocks. Each block's result is the next block's `c`.
//
// `random` is required only for stochastic rounding. Its words are ordered by block. If align_round
// is stochastic, a block has one word for each of its `block` products and then one for c. If
// out_round is stochastic, one word for the result follows.
//
// Throws std::invalid_argument for an unsupported unit or an argument out of range.
uint32_t dot(const Unit& unit, const uint32_t* a, const uint32_t* b, size_t lanes, uint32_t c,
             const uint32_t* random = nullptr, Scales scales = {});

// Computes one dot product on 64-bit encodings. Only Structure::Fma is supported.
uint64_t dot64(const Unit& unit, const uint64_t* a, const uint64_t* b, size_t lanes, uint64_t c);

// The number of vectors in a group, which dot_groups computes in parallel.
constexpr size_t kGroup = 64;

// The positions of the operands in the 32-bit words of one vector. Lane i of a is the `slot_bits`
// bits at bit i * slot_bits, counted from the least significant bit of word `a_word`; b is packed
// likewise. Scales are packed in the same way, in slots of 8 bits. A c of more than 32 bits
// occupies two words, low word first.
struct Layout {
  size_t lanes = 0;
  size_t slot_bits = 32;  // 8, 16, 32 or 64
  size_t words = 0;       // number of words per vector
  size_t a_word = 0;
  size_t b_word = 0;
  size_t c_word = 0;
  size_t a_scale_word = 0;
  size_t b_scale_word = 0;
  size_t random_word = 0;  // first of the random words, ordered as for dot
  // The word that holds the vector's block count (at least 1). Blocks beyond that count do not
  // change the result.
  std::optional<size_t> beats_word;
};

// Computes `group_count` groups of dot products.
//
// The word at index w of vector v in group g is groups[(g*layout.words+w)*kGroup+v], and the result
// of that vector is written to d[g*kGroup+v].
//
// Throws std::invalid_argument for an unsupported unit, a layout that cannot hold the operands, or
// an instruction set that this processor does not support.
void dot_groups(const Unit& unit, const Layout& layout, const uint32_t* groups, size_t group_count,
                uint64_t* d, Isa isa = best_isa());

}  // namespace dotcheck::cmodel

#endif  // DOTCHECK_CMODEL_DOT_MODEL_H
