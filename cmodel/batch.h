// The operands of N vectors in structure-of-arrays form. Every stage of the model is a loop over
// the N vectors of a batch.
#ifndef DOTCHECK_CMODEL_BATCH_H
#define DOTCHECK_CMODEL_BATCH_H

#include <array>
#include <cstddef>
#include <cstdint>

// Marks a function that loops over a batch. Such a function inherits its instruction set from the
// entry point that it is inlined into, so it must always be inlined. The entry point's `flatten`
// attribute is not enough, because in clang it inlines only one level of calls.
#define DOTCHECK_STAGE [[gnu::always_inline]] inline

namespace dotcheck::cmodel {

// One value for each vector, aligned so that no SIMD load spans two cache lines.
template <class T, size_t N>
struct alignas(N == 1 ? alignof(T) : 64) Row : std::array<T, N> {};

// One lane of every vector: the factors of vector v start at bit `offset` of a[v] and b[v].
struct Lane {
  const uint32_t* a;
  const uint32_t* b;
  int offset;
};

// The operands of N vectors. Each pointer addresses consecutive rows of N words.
template <size_t N>
struct Batch {
  size_t lane_count;
  size_t slot_bits;  // the storage width of one lane of a or b
  const uint32_t* a;
  const uint32_t* b;
  const uint32_t* c;
  const uint32_t* random;       // may be null if nothing rounds stochastically
  const uint32_t* beat_counts;  // the block count of each vector; null if all blocks are used
  size_t scale_slot_bits;
  const uint32_t* a_scales;  // both may be null if the unit has no scales
  const uint32_t* b_scales;

  [[nodiscard]] Lane get_lane(size_t index) const { return locate_lane(a, b, index * slot_bits); }

  [[nodiscard]] Lane get_scale_lane(size_t index) const {
    return locate_lane(a_scales, b_scales, index * scale_slot_bits);
  }

  static Lane locate_lane(const uint32_t* a, const uint32_t* b, size_t bit_offset) {
    return {a + bit_offset / 32 * N, b + bit_offset / 32 * N, static_cast<int>(bit_offset % 32)};
  }
};

}  // namespace dotcheck::cmodel

#endif  // DOTCHECK_CMODEL_BATCH_H
