// Assigns a random word to each stochastic rounding.
#ifndef DOTCHECK_CMODEL_RANDOM_WORDS_H
#define DOTCHECK_CMODEL_RANDOM_WORDS_H

#include <cstddef>
#include <cstdint>

#include "batch.h"
#include "dot_model.h"
#include "rounding.h"

namespace dotcheck::cmodel {

constexpr size_t count_blocks(const Unit& unit, size_t lane_count) {
  const auto block = static_cast<size_t>(unit.block);
  return (lane_count + block - 1) / block;
}

constexpr size_t count_scales(const Unit& unit, size_t lane_count) {
  const auto scale_block = static_cast<size_t>(unit.scale_block);
  return unit.scale_format == Scale::None ? 0 : (lane_count + scale_block - 1) / scale_block;
}

// Indexes the random words of a batch. A block has one word for each product and one for c if
// alignment is stochastic, followed by one for the result if the final rounding is stochastic.
class RandomWords {
 public:
  explicit RandomWords(const Unit& unit)
      : align_word_count_(is_stochastic(unit.align_round) ? static_cast<size_t>(unit.block) + 1
                                                          : 0),
        result_word_count_(is_stochastic(unit.out_round) ? 1 : 0) {}

  [[nodiscard]] size_t count_per_block() const { return align_word_count_ + result_word_count_; }

  // The term index of c is the unit's block size, even in a partial last block.
  template <size_t N>
  [[nodiscard]] const uint32_t* get_term_words(const Batch<N>& batch, size_t block,
                                               size_t term_index) const {
    return align_word_count_ != 0 ? batch.random + (block * count_per_block() + term_index) * N
                                  : kZeroWords.data();
  }

  template <size_t N>
  [[nodiscard]] const uint32_t* get_result_words(const Batch<N>& batch, size_t block) const {
    return result_word_count_ != 0
               ? batch.random + (block * count_per_block() + align_word_count_) * N
               : kZeroWords.data();
  }

 private:
  // A Rounder reads a random word even in a deterministic mode, so it is given these zeros.
  static constexpr Row<uint32_t, kGroup> kZeroWords{};

  size_t align_word_count_;
  size_t result_word_count_;
};

}  // namespace dotcheck::cmodel

#endif  // DOTCHECK_CMODEL_RANDOM_WORDS_H
