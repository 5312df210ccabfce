// The entry points that compute one vector, as a batch of one.
#include <cstddef>
#include <cstdint>
#include <stdexcept>

#include "batch.h"
#include "chain.h"
#include "decode.h"
#include "dot_model.h"
#include "random_words.h"
#include "structures.h"
#include "validation.h"

namespace dotcheck::cmodel {

uint32_t dot(const Unit& unit, const uint32_t* a, const uint32_t* b, size_t lanes, uint32_t c,
             const uint32_t* random, Scales scales) {
  throw_if_invalid(refusal(unit));
  throw_if_invalid(check_lane_count(lanes));
  if (random == nullptr && RandomWords(unit).count_per_block() != 0) {
    throw std::invalid_argument("random is null, but stochastic rounding needs random words");
  }
  const size_t scale_count = count_scales(unit, lanes);
  if (scale_count != 0 && (scales.a == nullptr || scales.b == nullptr)) {
    throw std::invalid_argument(
        "scales.a or scales.b is null, but a unit with a scale_format needs scales");
  }
  if (get_max_input_bits(unit) > 32 || get_storage_bits(unit.acc_format) > 32) {
    throw std::invalid_argument("formats of over 32 bits need dot64");
  }
  if (unit.structure != Structure::Fused) {
    const VectorOperands operands{{a, a + lanes},
                                  {b, b + lanes},
                                  {scales.a, scales.a + scale_count},
                                  {scales.b, scales.b + scale_count},
                                  c};
    return static_cast<uint32_t>(compute_structure(unit, operands, count_blocks(unit, lanes)));
  }
  // Each lane and each scale is one array element, so both slot widths are 32 bits.
  const Batch<1> batch{lanes, 32, a, b, &c, random, nullptr, 32, scales.a, scales.b};
  uint32_t d = 0;
  dispatch_datapath<1>(unit, [&](auto datapath) {
    d = chain_blocks(datapath, batch, count_blocks(unit, lanes))[0];
  });
  return d;
}

uint64_t dot64(const Unit& unit, const uint64_t* a, const uint64_t* b, size_t lanes, uint64_t c) {
  throw_if_invalid(refusal(unit));
  throw_if_invalid(check_lane_count(lanes));
  if (unit.structure != Structure::Fma) {
    throw std::invalid_argument("dot64 computes only Structure::Fma");
  }
  return compute_structure(unit, {{a, a + lanes}, {b, b + lanes}, {}, {}, c}, lanes);
}

}  // namespace dotcheck::cmodel
