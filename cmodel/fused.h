// The fused structure, which aligns the products and c, adds them exactly and rounds once.
#ifndef DOTCHECK_CMODEL_FUSED_H
#define DOTCHECK_CMODEL_FUSED_H

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <vector>

#include "align.h"
#include "batch.h"
#include "decode.h"
#include "dot_model.h"
#include "random_words.h"
#include "result.h"
#include "rounding.h"
#include "terms.h"

namespace dotcheck::cmodel {

// The datapath of one block, which computes N vectors at a time. Sum is a WordSum or a LimbSum.
template <class Sum, size_t N>
class Fused {
 public:
  explicit Fused(const Unit& unit)
      : sum_(unit),
        block_size_(static_cast<size_t>(unit.block)),
        terms_(block_size_ + 1),
        in_decoder_(unit.in_format),
        b_decoder_(get_b_format(unit)),
        acc_decoder_(unit.acc_format),
        scale_block_(unit.scale_format == Scale::None ? 0 : static_cast<size_t>(unit.scale_block)),
        is_adder_(is_adder(unit)),
        has_uniform_factors_(!unit.b_format && scale_block_ == 0),
        alignment_(compute_alignment(unit)),
        truncates_(unit.align_round == Round::Rtz),
        align_rounder_(unit.align_round, unit.random_bits),
        encoder_(unit),
        random_(unit) {
    identity_scales_.fill(kUe8m0One);
  }

  DOTCHECK_STAGE void compute_block(const Batch<N>& batch, size_t block_index,
                                    const Row<uint32_t, N>& c, Row<uint32_t, N>& d) {
    // Padding lanes are +0 and do not affect the sum, so a partial last block has fewer terms.
    const size_t first_lane = block_index * block_size_;
    const size_t product_count = std::min(block_size_, batch.lane_count - first_lane);

    TermSummary<N> summary(alignment_.min_exp);
    for (size_t position = 0; position < product_count; ++position) {
      const Lane lane = batch.get_lane(first_lane + position);
      if (is_adder_) {
        load_term(in_decoder_, lane.a, lane.offset, terms_[position], summary);
      } else if (has_uniform_factors_) {
        load_product(in_decoder_, lane.a, lane.b, lane.offset, terms_[position], summary);
      } else {
        const Lane scales = scale_block_ == 0
                                ? Lane{identity_scales_.data(), identity_scales_.data(), 0}
                                : batch.get_scale_lane((first_lane + position) / scale_block_);
        load_scaled_product(in_decoder_, b_decoder_, lane, scales, terms_[position], summary);
      }
    }
    load_term(acc_decoder_, c.data(), 0, terms_[block_size_], summary);

    sum_.clear();
    for (size_t position = 0; position <= product_count; ++position) {
      const size_t term_index = position < product_count ? position : block_size_;
      const uint32_t* random = random_.get_term_words(batch, block_index, term_index);
      if (truncates_) {
        add_term(Truncator{}, term_index, summary, random);
      } else {
        add_term(align_rounder_, term_index, summary, random);
      }
    }

    Totals<Word, N> totals;
    sum_.compute_totals(totals);
    encode_results(encoder_, alignment_.frac_bits, totals, summary,
                   random_.get_result_words(batch, block_index), d);
  }

 private:
  using Word = typename Sum::Word;

  template <class Rounding>
  DOTCHECK_STAGE void add_term(Rounding rounding, size_t term_index, const TermSummary<N>& summary,
                               const uint32_t* random) {
    Addends<Word, N> addends;
    align_terms(rounding, alignment_.frac_bits, terms_[term_index], summary.align_exp, random,
                addends);
    sum_.add_addends(addends);
  }

  Sum sum_;
  Row<uint32_t, N> identity_scales_;
  size_t block_size_;
  std::vector<Terms<Word, Sum::kTermFracBits, N>> terms_;  // the products, then c
  Decoder in_decoder_;
  Decoder b_decoder_;
  Decoder acc_decoder_;
  size_t scale_block_;  // 0 without scales
  bool is_adder_;
  bool has_uniform_factors_;  // a and b have one format and no scales
  Alignment alignment_;
  bool truncates_;
  Rounder<Word> align_rounder_;
  Encoder<Word> encoder_;
  RandomWords random_;
};

}  // namespace dotcheck::cmodel

#endif  // DOTCHECK_CMODEL_FUSED_H
