// Converts the arguments of the functions in src/model/bridge.rs, and calls the C++ code.
#include "bridge.h"

#include <stdexcept>

#include "dot_model.h"
#include "dotcheck/src/model/bridge.rs.h"

namespace dotcheck {
namespace {

cmodel::Format convert_format(const CFormat& format) {
  return {format.exp_bits, format.frac_bits, format.bias, format.pad_bits, format.specials};
}

cmodel::Unit convert_unit(const CUnit& unit) {
  cmodel::Unit converted;
  converted.in_format = convert_format(unit.in_format);
  converted.acc_format = convert_format(unit.acc_format);
  converted.block = unit.block;
  if (!unit.is_exact) {
    converted.frac_bits = unit.frac_bits;
  }
  converted.align_round = unit.align_round;
  if (unit.has_min_align_exp) {
    converted.min_align_exp = unit.min_align_exp;
  }
  converted.out_round = unit.out_round;
  converted.out_frac_bits = unit.out_frac_bits;
  converted.signed_zero = unit.signed_zero;
  converted.random_bits = unit.random_bits;
  converted.structure = unit.structure;
  if (unit.has_b_format) {
    converted.b_format = convert_format(unit.b_format);
  }
  converted.scale_format = unit.scale_format;
  converted.scale_block = unit.scale_block;
  converted.group = unit.group;
  converted.b_is_one = unit.b_is_one;
  converted.omits_c = unit.omits_c;
  return converted;
}

}  // namespace

std::unique_ptr<Simulator> create_simulator(size_t factory_address, uint32_t seed) {
  // NOLINTNEXTLINE(performance-no-int-to-ptr): cxx cannot pass a C function pointer.
  return std::unique_ptr<Simulator>(reinterpret_cast<SimulatorFactory*>(factory_address)(seed));
}

rust::Str get_cmodel_rejection(const CUnit& unit) {
  const char* const reason = cmodel::refusal(convert_unit(unit));
  return reason != nullptr ? reason : "";
}

void compute_cmodel_groups(const CUnit& unit, const CLayout& layout,
                           rust::Slice<const uint32_t> groups, rust::Slice<uint64_t> d,
                           uint8_t isa) {
  if (d.size() % cmodel::kGroup != 0 || groups.size() != d.size() * layout.words) {
    throw std::invalid_argument("`groups` and `d` must hold the same number of complete groups");
  }
  cmodel::Layout converted;
  converted.lanes = layout.lanes;
  converted.slot_bits = layout.slot_bits;
  converted.words = layout.words;
  converted.b_word = layout.b_word;
  converted.c_word = layout.c_word;
  converted.a_scale_word = layout.a_scale_word;
  converted.b_scale_word = layout.b_scale_word;
  converted.random_word = layout.random_word;
  if (layout.has_beats) {
    converted.beats_word = layout.beats_word;
  }
  cmodel::dot_groups(convert_unit(unit), converted, groups.data(), d.size() / cmodel::kGroup,
                     d.data(), static_cast<cmodel::Isa>(isa));
}

}  // namespace dotcheck
