// Checks units, lane counts and layouts against the limits of the model.
#include "validation.h"

#include <cstddef>
#include <stdexcept>

#include "decode.h"
#include "dot_model.h"
#include "random_words.h"
#include "rounding.h"

namespace dotcheck::cmodel {
namespace {

bool is_in_range(int value, int min_value, int max_value) {
  return min_value <= value && value <= max_value;
}

const char* check_in_format(const Format& format) {
  if (!is_in_range(format.exp_bits, 1, 8) || !is_in_range(format.frac_bits, 0, 23)) {
    return "in_format must have 1 to 8 exponent bits and 0 to 23 fraction bits";
  }
  if (!is_in_range(format.pad_bits, 0, 32) || get_storage_bits(format) > 32) {
    return "in_format must fit in 32 bits, padding included";
  }
  if (!is_in_range(format.bias, -256, 256)) {
    return "in_format must have a bias of -256 to 256";
  }
  if (format.specials > Specials::P3109) {
    return "in_format has an unknown kind of specials";
  }
  return nullptr;
}

const char* check_acc_format(const Format& format) {
  if (format.specials != Specials::Ieee || format.pad_bits != 0) {
    return "acc_format must have IEEE specials and no padding";
  }
  if (!is_in_range(format.exp_bits, 1, 8) || !is_in_range(format.frac_bits, 1, 23)) {
    return "acc_format must have 1 to 8 exponent bits and 1 to 23 fraction bits";
  }
  if (format.bias != (1 << (format.exp_bits - 1)) - 1) {
    return "acc_format must have the IEEE bias, 2^(exp_bits - 1) - 1";
  }
  return nullptr;
}

bool is_ieee_up_to_fp64(const Format& format) {
  return format.specials == Specials::Ieee && is_in_range(format.exp_bits, 2, 11) &&
         is_in_range(format.frac_bits, 1, 52) && is_in_range(format.bias, 1, 1023) &&
         is_in_range(format.pad_bits, 0, 63) && get_storage_bits(format) <= 64;
}

// Checks the structures Fma and FtzTree.
const char* check_ieee_structure(const Unit& unit) {
  if (!is_ieee_up_to_fp64(unit.in_format) || !is_ieee_up_to_fp64(get_b_format(unit)) ||
      !is_ieee_up_to_fp64(unit.acc_format) || unit.acc_format.pad_bits != 0) {
    return "FMA chains and ftz_tree need IEEE-style formats up to fp64, and no padding in "
           "acc_format";
  }
  if (unit.out_round != Round::Rne || !unit.signed_zero || unit.scale_format != Scale::None ||
      unit.out_frac_bits != unit.acc_format.frac_bits) {
    return "FMA chains and ftz_tree need rne, signed_zero, every fraction bit, and no scales";
  }
  if (unit.structure == Structure::Fma && unit.block != 1) {
    return "an FMA chain needs block=1";
  }
  if (!is_in_range(unit.block, 1, 256) || (unit.block & (unit.block - 1)) != 0) {
    return "ftz_tree needs a block that is a power of two, up to 256";
  }
  return nullptr;
}

const char* check_scales(const Unit& unit) {
  const bool is_grouped = unit.structure == Structure::Grouped;
  if (unit.scale_format == Scale::None) {
    return is_grouped ? "the grouped structure needs a scale_format" : nullptr;
  }
  if (unit.scale_format > Scale::Ue4m3 || !is_in_range(unit.scale_block, 1, 4096)) {
    return "scale_format must be known, and scale_block 1 to 4096";
  }
  if (!is_grouped) {
    const bool is_supported =
        unit.structure == Structure::Fused && unit.scale_format == Scale::Ue8m0;
    return is_supported ? nullptr
                        : "scale_format needs structure=grouped, or ue8m0 with structure=fused";
  }
  if (unit.group < 1 || unit.block % unit.group != 0 || unit.scale_block % unit.group != 0) {
    return "block and scale_block must be multiples of group";
  }
  const auto is_fp4_or_fp6 = [](const Format& format) {
    return format.specials == Specials::Finite && format.exp_bits <= 3 && format.frac_bits <= 4 &&
           is_in_range(format.bias, 1, 7);
  };
  if (!is_fp4_or_fp6(unit.in_format) || !is_fp4_or_fp6(get_b_format(unit))) {
    return "the grouped structure needs FP6 or FP4 inputs";
  }
  return nullptr;
}

// Checks the structures ViaFp16, LateC, LateCEvenOdd and Grouped, whose sums are 64 bits wide.
const char* check_aligning_structure(const Unit& unit) {
  if (!unit.frac_bits || *unit.frac_bits > 36) {
    return "via_fp16, late_c, late_c_even_odd and grouped need frac_bits of at most 36";
  }
  const auto fits_fp16 = [](const Format& format) {
    return format.frac_bits <= kFp16.frac_bits && get_min_exp(format) >= get_min_exp(kFp16) &&
           get_max_exp(format) <= get_max_exp(kFp16);
  };
  if (unit.structure == Structure::ViaFp16 &&
      (!fits_fp16(unit.in_format) || !fits_fp16(get_b_format(unit)))) {
    return "via_fp16 needs inputs within the range and precision of fp16";
  }
  return nullptr;
}

const char* check_rounding(const Unit& unit) {
  if (unit.align_round > Round::SrEqual || unit.out_round > Round::SrEqual) {
    return "align_round and out_round must be known rounding modes";
  }
  const bool has_stochastic_rounding =
      is_stochastic(unit.align_round) || is_stochastic(unit.out_round);
  if (has_stochastic_rounding && unit.structure != Structure::Fused) {
    return "only the fused structure rounds stochastically";
  }
  if (has_stochastic_rounding && !is_in_range(unit.random_bits, 1, 24)) {
    return "random_bits must be 1 to 24 for stochastic rounding";
  }
  return nullptr;
}

}  // namespace

const char* refusal(const Unit& unit) {
  if (unit.structure > Structure::Fma) {
    return "structure must be an enumerator of Structure";
  }
  if (const char* reason = check_rounding(unit)) {
    return reason;
  }
  if (unit.structure == Structure::Fma || unit.structure == Structure::FtzTree) {
    return check_ieee_structure(unit);
  }
  for (const Format& format : {unit.in_format, get_b_format(unit)}) {
    if (const char* reason = check_in_format(format)) {
      return reason;
    }
  }
  if (const char* reason = check_acc_format(unit.acc_format)) {
    return reason;
  }
  if (!is_in_range(unit.block, 1, 256)) {
    return "block must be 1 to 256";
  }
  if (unit.frac_bits && !is_in_range(*unit.frac_bits, 1, 600)) {
    return "frac_bits must be 1 to 600, or exact";
  }
  if (unit.min_align_exp && !is_in_range(*unit.min_align_exp, -1000, 1000)) {
    return "min_align_exp must be -1000 to 1000";
  }
  if (!is_in_range(unit.out_frac_bits, 1, unit.acc_format.frac_bits)) {
    return "out_frac_bits must be 1 to the fraction bits of acc_format";
  }
  if (const char* reason = check_scales(unit)) {
    return reason;
  }
  return unit.structure == Structure::Fused ? nullptr : check_aligning_structure(unit);
}

const char* check_lane_count(size_t lane_count) {
  return 1 <= lane_count && lane_count <= 4096 ? nullptr : "lanes must be 1 to 4096";
}

const char* check_layout(const Unit& unit, const Layout& layout) {
  if (const char* reason = check_lane_count(layout.lanes)) {
    return reason;
  }
  if (layout.slot_bits != 8 && layout.slot_bits != 16 && layout.slot_bits != 32 &&
      layout.slot_bits != 64) {
    return "slot_bits must be 8, 16, 32 or 64";
  }
  if (layout.slot_bits < static_cast<size_t>(get_max_input_bits(unit))) {
    return "a and b must fit in slot_bits";
  }
  const auto contains_words = [&](size_t first_word, size_t word_count) {
    return word_count == 0 ||
           (first_word < layout.words && word_count <= layout.words - first_word);
  };
  const size_t operand_word_count = (layout.lanes * layout.slot_bits + 31) / 32;
  if (!contains_words(layout.a_word, operand_word_count) ||
      !contains_words(layout.b_word, operand_word_count) ||
      !contains_words(layout.c_word, get_storage_bits(unit.acc_format) > 32 ? 2 : 1)) {
    return "a, b and c must lie within the layout's words";
  }
  const size_t scale_word_count = (count_scales(unit, layout.lanes) + 3) / 4;
  if (!contains_words(layout.a_scale_word, scale_word_count) ||
      !contains_words(layout.b_scale_word, scale_word_count)) {
    return "the scales must lie within the layout's words";
  }
  if (!contains_words(layout.random_word,
                      RandomWords(unit).count_per_block() * count_blocks(unit, layout.lanes))) {
    return "the random words must lie within the layout's words";
  }
  if (layout.beats_word && !contains_words(*layout.beats_word, 1)) {
    return "beats_word must lie within the layout's words";
  }
  return nullptr;
}

void throw_if_invalid(const char* reason) {
  if (reason != nullptr) {
    throw std::invalid_argument(reason);
  }
}

}  // namespace dotcheck::cmodel
