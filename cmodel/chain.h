// Computes complete dot products with a datapath that computes one block.
#ifndef DOTCHECK_CMODEL_CHAIN_H
#define DOTCHECK_CMODEL_CHAIN_H

#include <algorithm>
#include <cstddef>
#include <cstdint>

#include "batch.h"
#include "bits.h"
#include "dot_model.h"
#include "fused.h"
#include "limb_sum.h"
#include "word_sum.h"

namespace dotcheck::cmodel {

// Calls `callback` with the narrowest datapath that computes `unit` on batches of N vectors. A
// datapath is any class with a compute_block method like that of Fused.
template <size_t N, class Callback>
void dispatch_datapath(const Unit& unit, const Callback& callback) {
  if (WordSum<uint32_t, N>::can_hold_sum(unit)) {
    callback(Fused<WordSum<uint32_t, N>, N>(unit));
  } else if (WordSum<uint64_t, N>::can_hold_sum(unit)) {
    callback(Fused<WordSum<uint64_t, N>, N>(unit));
  } else {
    callback(Fused<LimbSum<N>, N>(unit));
  }
}

// Passes each block's result to the next block as its c, and returns the last result.
template <class Datapath, size_t N>
DOTCHECK_STAGE Row<uint32_t, N> chain_blocks(Datapath& datapath, const Batch<N>& batch,
                                             size_t block_count) {
  Row<uint32_t, N> c;
  std::copy_n(batch.c, N, c.begin());
  for (uint32_t block_index = 0; block_index < block_count; ++block_index) {
    Row<uint32_t, N> d;
    datapath.compute_block(batch, block_index, c, d);
    if (batch.beat_counts == nullptr) {
      c = d;
    } else {
      for (size_t vector_index = 0; vector_index < N; ++vector_index) {
        c[vector_index] = select_bits(make_mask(block_index < batch.beat_counts[vector_index]),
                                      d[vector_index], c[vector_index]);
      }
    }
  }
  return c;
}

}  // namespace dotcheck::cmodel

#endif  // DOTCHECK_CMODEL_CHAIN_H
