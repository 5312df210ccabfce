// Implements the structures other than Fused, one vector at a time.
#include "structures.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <vector>

#include "bits.h"
#include "decode.h"
#include "dot_model.h"
#include "ieee.h"
#include "result.h"
#include "rounding.h"
#include "scalar_sum.h"
#include "terms.h"

namespace dotcheck::cmodel {
namespace {

// The structures that align their terms. Each public method computes the block that starts at
// `first_lane`.
class AligningDatapath {
 public:
  AligningDatapath(const Unit& unit, const VectorOperands& operands)
      : unit_(unit),
        operands_(operands),
        block_size_(static_cast<size_t>(unit.block)),
        frac_bits_(unit.frac_bits.value_or(0)),
        a_decoder_(unit.in_format),
        b_decoder_(get_b_format(unit)),
        acc_decoder_(unit.acc_format),
        align_rounder_(unit.align_round, 0),
        floor_rounder_(Round::Rdn, 0),
        encoder_(unit) {
    terms_.reserve(block_size_ + 1);
  }

  // The first pass adds the products at positions 0, 1, 4, 5, ... of the block (bit 1 of the
  // position is clear). The second pass adds the other products to that result.
  uint64_t compute_via_fp16(size_t first_lane, uint64_t c) {
    uint32_t pass_result = 0;
    for (const size_t lane_bit_1 : {0U, 2U}) {
      terms_.assign(1, decode_addend(pass_result));
      for (size_t position = 0; position < block_size_; ++position) {
        if ((position & 2U) == lane_bit_1) {
          terms_.push_back(compute_product(first_lane + position));
        }
      }
      pass_result = encode_sum(encoder_, sum_terms());
    }
    const Format& acc_format = unit_.acc_format;
    return ieee::pack_value(acc_format,
                            ieee::add_values(ieee::unpack_value(acc_format, pass_result),
                                             ieee::unpack_value(acc_format, c)));
  }

  uint64_t compute_late_c(size_t first_lane, uint64_t c) {
    return add_late_c(sum_products(first_lane, 0, 1), decode_addend(c));
  }

  uint64_t compute_late_c_even_odd(size_t first_lane, uint64_t c) {
    terms_ = {sum_products(first_lane, 0, 2), sum_products(first_lane, 1, 2)};
    const FixedPoint product_sum = align_and_add(terms_, frac_bits_, floor_rounder_, kZeroExp);
    const FixedPoint addend = decode_addend(c);
    const bool is_c_dropped = addend.exp < product_sum.exp - frac_bits_ - 1;
    return add_late_c(product_sum,
                      is_c_dropped ? FixedPoint{0, kZeroExp, 0, addend.specials} : addend);
  }

  uint64_t compute_grouped(size_t first_lane, uint64_t c) {
    terms_.assign(1, decode_addend(c));
    const size_t end_lane = std::min(first_lane + block_size_, operands_.a.size());
    for (size_t lane = first_lane; lane < end_lane; lane += static_cast<size_t>(unit_.group)) {
      terms_.push_back(sum_group(lane));
    }
    return encode_sum(encoder_, sum_terms());
  }

 private:
  [[nodiscard]] FixedPoint decode_addend(uint64_t bits) const {
    const auto number = acc_decoder_.decode_operand(static_cast<uint32_t>(bits), 0);
    return to_fixed_point(number, acc_decoder_.get_frac_bits(), acc_decoder_.get_specials(number));
  }

  // Decodes a lane of a or b. ViaFp16 converts the value to fp16, which normalises a subnormal of a
  // narrower format as far as the range of fp16 allows.
  [[nodiscard]] Unpacked<uint32_t> decode_factor(const Decoder& decoder, uint64_t bits) const {
    auto number = decoder.decode_operand(static_cast<uint32_t>(bits), 0);
    if (unit_.structure == Structure::ViaFp16 && number.sig != 0) {
      while (number.sig >> decoder.get_frac_bits() == 0 && number.exp > get_min_exp(kFp16)) {
        number.sig <<= 1;
        --number.exp;
      }
    }
    return number;
  }

  [[nodiscard]] FixedPoint compute_product(size_t lane) const {
    if (lane >= operands_.a.size()) {
      return {};
    }
    const auto a_factor = decode_factor(a_decoder_, operands_.a[lane]);
    const auto b_factor = decode_factor(b_decoder_, operands_.b[lane]);
    const Unpacked<uint64_t> exact_value{uint64_t{a_factor.sig} * b_factor.sig,
                                         a_factor.exp + b_factor.exp,
                                         a_factor.negative ^ b_factor.negative, 0};
    return to_fixed_point(
        exact_value, a_decoder_.get_frac_bits() + b_decoder_.get_frac_bits(),
        get_product_specials(a_decoder_, a_factor.rank, b_decoder_, b_factor.rank, exact_value));
  }

  [[nodiscard]] FixedPoint sum_terms() const {
    return align_and_add(terms_, frac_bits_, align_rounder_,
                         unit_.min_align_exp.value_or(kZeroExp));
  }

  // Sums every `stride`th product of a block, from position `start`. A product beyond the range of
  // acc_format counts as an infinity.
  FixedPoint sum_products(size_t first_lane, size_t start, size_t stride) {
    terms_.clear();
    for (size_t position = start; position < block_size_; position += stride) {
      FixedPoint term = compute_product(first_lane + position);
      if (term.integer != 0 && term.get_leading_exp() >= get_max_exp(unit_.acc_format)) {
        term.specials |= ieee::get_infinity_flag(term.integer < 0);
      }
      terms_.push_back(term);
    }
    return sum_terms();
  }

  // Adds c to the sum of the products, which keeps kGuardBits more fraction bits than c does.
  [[nodiscard]] uint32_t add_late_c(const FixedPoint& products, const FixedPoint& c) const {
    constexpr int kGuardBits = 8;
    const int min_exp = get_min_exp(unit_.acc_format);
    const int exp = std::max({products.exp, c.exp, min_exp});
    FixedPoint sum{products.round_to_weight(exp - frac_bits_ - kGuardBits, floor_rounder_) +
                       c.round_to_weight(exp - frac_bits_, floor_rounder_) * (1 << kGuardBits),
                   exp, frac_bits_ + kGuardBits, products.specials | c.specials};
    if (sum.integer != 0) {
      const int result_exp = std::max(sum.get_leading_exp(), min_exp);
      const int kept_bits = frac_bits_ + kGuardBits - 1;
      sum = {sum.round_to_weight(result_exp - kept_bits, floor_rounder_), result_exp, kept_bits,
             sum.specials};
    }
    return encode_sum(encoder_, sum);
  }

  // Returns the exact sum of a group, multiplied by its scales. The exponent of the result is the
  // sum of the scales' exponents.
  [[nodiscard]] FixedPoint sum_group(size_t first_lane) const {
    const Format& b_format = get_b_format(unit_);
    const int last_bit = get_min_exp(unit_.in_format) - unit_.in_format.frac_bits +
                         get_min_exp(b_format) - b_format.frac_bits;
    FixedPoint sum{0, 0, -last_bit, 0};
    bool has_nonzero_term = false;
    for (size_t lane = first_lane; lane < first_lane + static_cast<size_t>(unit_.group); ++lane) {
      const FixedPoint term = compute_product(lane);
      sum.integer += term.round_to_weight(last_bit, floor_rounder_);
      sum.specials |= term.specials;
      has_nonzero_term = has_nonzero_term || term.integer != 0;
    }
    const size_t scale_index = first_lane / static_cast<size_t>(unit_.scale_block);
    for (const uint32_t code : {operands_.a_scales[scale_index], operands_.b_scales[scale_index]}) {
      const FixedPoint factor = decode_scale(code);
      sum = {sum.integer * factor.integer, sum.exp + factor.exp, sum.frac_bits + factor.frac_bits,
             sum.specials | factor.specials};
      has_nonzero_term = has_nonzero_term && factor.integer != 0;
    }
    return has_nonzero_term ? sum : FixedPoint{0, kZeroExp, 0, sum.specials};
  }

  [[nodiscard]] FixedPoint decode_scale(uint32_t code) const {
    if (unit_.scale_format == Scale::Ue8m0) {
      return {1, get_ue8m0_exp(code), 0, get_ue8m0_specials(code)};
    }
    const Decoder decoder(kE4m3);
    const auto number = decoder.decode_operand(code & 0x7fU, 0);
    return to_fixed_point(number, kE4m3.frac_bits, decoder.get_specials(number));
  }

  const Unit& unit_;
  const VectorOperands& operands_;
  size_t block_size_;
  int frac_bits_;
  Decoder a_decoder_;
  Decoder b_decoder_;
  Decoder acc_decoder_;
  Rounder<uint64_t> align_rounder_;
  Rounder<uint64_t> floor_rounder_;
  Encoder<uint64_t> encoder_;
  std::vector<FixedPoint> terms_;
};

// The structures that consist of IEEE 754 operations.
class IeeeDatapath {
 public:
  IeeeDatapath(const Unit& unit, const VectorOperands& operands)
      : unit_(unit), operands_(operands) {}

  [[nodiscard]] uint64_t compute_fma(size_t lane, uint64_t c) const {
    const auto product =
        ieee::multiply_values(ieee::unpack_value(unit_.in_format, operands_.a[lane]),
                              ieee::unpack_value(get_b_format(unit_), operands_.b[lane]));
    if (lane == 0 && c == 0 && unit_.omits_c) {
      return ieee::pack_value(unit_.acc_format, product);
    }
    return ieee::pack_value(unit_.acc_format,
                            ieee::add_values(product, ieee::unpack_value(unit_.acc_format, c)));
  }

  [[nodiscard]] uint64_t compute_ftz_tree(size_t first_lane, uint64_t c) const {
    const Format& acc_format = unit_.acc_format;
    const ieee::Value products = sum_tree(first_lane, static_cast<size_t>(unit_.block));
    if (first_lane == 0 && c == 0 && unit_.omits_c) {
      return ieee::pack_value(acc_format, products);
    }
    const ieee::Value addend =
        first_lane == 0 ? read_input(acc_format, c) : ieee::unpack_value(acc_format, c);
    return ieee::pack_value(acc_format, round_and_flush(ieee::add_values(products, addend)));
  }

 private:
  static bool is_zero_or_subnormal(const Format& format, const ieee::Value& unpacked) {
    return unpacked.specials == 0 && unpacked.sig >> format.frac_bits == 0;
  }

  static ieee::Value read_input(const Format& format, uint64_t bits) {
    const ieee::Value value = ieee::unpack_value(format, bits);
    return is_zero_or_subnormal(format, value) ? ieee::Value{} : value;
  }

  // Rounds a value to acc_format, and replaces a subnormal result with a zero of the same sign.
  [[nodiscard]] ieee::Value round_and_flush(const ieee::Value& exact_value) const {
    ieee::Value value =
        ieee::unpack_value(unit_.acc_format, ieee::pack_value(unit_.acc_format, exact_value));
    if (is_zero_or_subnormal(unit_.acc_format, value)) {
      value.sig = 0;
    }
    return value;
  }

  // NOLINTNEXTLINE(misc-no-recursion): the recursion depth is at most 8
  [[nodiscard]] ieee::Value sum_tree(size_t first_lane, size_t lane_count) const {
    if (first_lane >= operands_.a.size()) {
      return {};
    }
    if (lane_count == 1) {
      return round_and_flush(
          ieee::multiply_values(read_input(unit_.in_format, operands_.a[first_lane]),
                                read_input(get_b_format(unit_), operands_.b[first_lane])));
    }
    return round_and_flush(ieee::add_values(sum_tree(first_lane, lane_count / 2),
                                            sum_tree(first_lane + lane_count / 2, lane_count / 2)));
  }

  const Unit& unit_;
  const VectorOperands& operands_;
};

template <class Datapath, class Method>
uint64_t chain_scalar_blocks(const Unit& unit, const VectorOperands& operands, size_t block_count,
                             Method method) {
  Datapath datapath(unit, operands);
  uint64_t c = operands.c;
  for (size_t block = 0; block < block_count; ++block) {
    c = (datapath.*method)(block * static_cast<size_t>(unit.block), c);
  }
  return c;
}

}  // namespace

uint64_t compute_structure(const Unit& unit, const VectorOperands& operands, size_t block_count) {
  const auto run_aligning_datapath = [&](auto method) {
    return chain_scalar_blocks<AligningDatapath>(unit, operands, block_count, method);
  };
  switch (unit.structure) {
    case Structure::ViaFp16: return run_aligning_datapath(&AligningDatapath::compute_via_fp16);
    case Structure::LateC: return run_aligning_datapath(&AligningDatapath::compute_late_c);
    case Structure::LateCEvenOdd:
      return run_aligning_datapath(&AligningDatapath::compute_late_c_even_odd);
    case Structure::Grouped: return run_aligning_datapath(&AligningDatapath::compute_grouped);
    case Structure::FtzTree:
      return chain_scalar_blocks<IeeeDatapath>(unit, operands, block_count,
                                               &IeeeDatapath::compute_ftz_tree);
    default:
      return chain_scalar_blocks<IeeeDatapath>(unit, operands, block_count,
                                               &IeeeDatapath::compute_fma);
  }
}

}  // namespace dotcheck::cmodel
