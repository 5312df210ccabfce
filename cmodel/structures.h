// Computes every structure other than Fused, one vector at a time.
#ifndef DOTCHECK_CMODEL_STRUCTURES_H
#define DOTCHECK_CMODEL_STRUCTURES_H

#include <cstddef>
#include <cstdint>
#include <vector>

#include "dot_model.h"

namespace dotcheck::cmodel {

// The encodings of one vector.
struct VectorOperands {
  std::vector<uint64_t> a;
  std::vector<uint64_t> b;
  std::vector<uint32_t> a_scales;
  std::vector<uint32_t> b_scales;
  uint64_t c = 0;
};

// Returns the result of the first `block_count` blocks. `unit` must be valid, and must not be
// Fused.
uint64_t compute_structure(const Unit& unit, const VectorOperands& operands, size_t block_count);

}  // namespace dotcheck::cmodel

#endif  // DOTCHECK_CMODEL_STRUCTURES_H
