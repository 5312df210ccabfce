// The entry point that computes groups of vectors. The model is compiled once for each instruction
// set, and one version is selected at run time.
#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <stdexcept>

#include "batch.h"
#include "bits.h"
#include "chain.h"
#include "decode.h"
#include "dot_model.h"
#include "random_words.h"
#include "structures.h"
#include "validation.h"

#if defined(__x86_64__)
#define DOTCHECK_TARGET(features) gnu::target(features)
#else
// On other architectures best_isa() returns Portable, so functions with this attribute never run.
#define DOTCHECK_TARGET(features) gnu::cold
#endif

namespace dotcheck::cmodel {
namespace {

// The validated arguments of one call of dot_groups.
struct Job {
  Layout layout;
  size_t block_count;
  bool is_stochastic_unit;
  size_t scale_count;
  const uint32_t* groups;
  size_t group_count;
  uint64_t* d;
};

Batch<kGroup> get_group_batch(const Job& job, size_t group) {
  const Layout& layout = job.layout;
  const auto get_row = [&](size_t word) {
    return job.groups + (group * layout.words + word) * kGroup;
  };
  return {layout.lanes,
          layout.slot_bits,
          get_row(layout.a_word),
          get_row(layout.b_word),
          get_row(layout.c_word),
          job.is_stochastic_unit ? get_row(layout.random_word) : nullptr,
          layout.beats_word ? get_row(*layout.beats_word) : nullptr,
          /*scale_slot_bits=*/8,
          job.scale_count != 0 ? get_row(layout.a_scale_word) : nullptr,
          job.scale_count != 0 ? get_row(layout.b_scale_word) : nullptr};
}

// Returns the `bits` bits that start at bit `offset` of one vector's word in `row`. A 64-bit field
// continues in the next row.
uint64_t read_field(const uint32_t* row, size_t vector_index, int offset, size_t bits) {
  if (bits > 32) {
    return uint64_t{row[kGroup + vector_index]} << 32 | row[vector_index];
  }
  return (row[vector_index] >> offset) & make_low_mask<uint64_t>(static_cast<int>(bits));
}

// Computes a structure other than Fused, one vector at a time.
void run_scalar(const Unit& unit, const Job& job) {
  VectorOperands operands;
  operands.a.resize(job.layout.lanes);
  operands.b.resize(job.layout.lanes);
  operands.a_scales.resize(job.scale_count);
  operands.b_scales.resize(job.scale_count);
  for (size_t index = 0; index < job.group_count * kGroup; ++index) {
    const Batch<kGroup> batch = get_group_batch(job, index / kGroup);
    const size_t vector_index = index % kGroup;
    for (size_t position = 0; position < batch.lane_count; ++position) {
      const Lane lane = batch.get_lane(position);
      operands.a[position] = read_field(lane.a, vector_index, lane.offset, batch.slot_bits);
      operands.b[position] = read_field(lane.b, vector_index, lane.offset, batch.slot_bits);
    }
    for (size_t position = 0; position < job.scale_count; ++position) {
      const Lane scales = batch.get_scale_lane(position);
      operands.a_scales[position] = scales.a[vector_index] >> scales.offset;
      operands.b_scales[position] = scales.b[vector_index] >> scales.offset;
    }
    operands.c = read_field(batch.c, vector_index, 0,
                            static_cast<size_t>(get_storage_bits(unit.acc_format)));
    const size_t beat_count =
        batch.beat_counts != nullptr ? batch.beat_counts[vector_index] : job.block_count;
    job.d[index] = compute_structure(unit, operands, std::min(beat_count, job.block_count));
  }
}

template <class Datapath>
DOTCHECK_STAGE void run_groups(Datapath& datapath, const Job& job) {
  for (size_t group = 0; group < job.group_count; ++group) {
    const Row<uint32_t, kGroup> d =
        chain_blocks(datapath, get_group_batch(job, group), job.block_count);
    std::copy(d.begin(), d.end(), job.d + group * kGroup);
  }
}

template <class Datapath>
[[gnu::flatten]] void run_portable(Datapath& datapath, const Job& job) {
  run_groups(datapath, job);
}

template <class Datapath>
[[gnu::flatten, DOTCHECK_TARGET("avx2")]] void run_avx2(Datapath& datapath, const Job& job) {
  run_groups(datapath, job);
}

template <class Datapath>
[[gnu::flatten, DOTCHECK_TARGET("avx512f,avx512bw,avx512dq,avx512vl")]] void run_avx512(
    Datapath& datapath, const Job& job) {
  run_groups(datapath, job);
}

}  // namespace

Isa best_isa() {
#if defined(__x86_64__)
  // This call is required if the caller is a static constructor.
  __builtin_cpu_init();
  if (__builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512bw") &&
      __builtin_cpu_supports("avx512dq") && __builtin_cpu_supports("avx512vl")) {
    return Isa::Avx512;
  }
  if (__builtin_cpu_supports("avx2")) {
    return Isa::Avx2;
  }
#endif
  return Isa::Portable;
}

void dot_groups(const Unit& unit, const Layout& layout, const uint32_t* groups, size_t group_count,
                // NOLINTNEXTLINE(readability-non-const-parameter): d is written through the Job
                uint64_t* d, Isa isa) {
  throw_if_invalid(refusal(unit));
  throw_if_invalid(check_layout(unit, layout));
  if (isa > best_isa()) {
    throw std::invalid_argument("this processor does not support the instruction set in isa");
  }
  const bool is_stochastic_unit = RandomWords(unit).count_per_block() != 0;
  const Job job{layout,
                count_blocks(unit, layout.lanes),
                is_stochastic_unit,
                count_scales(unit, layout.lanes),
                groups,
                group_count,
                d};
  if (unit.structure != Structure::Fused) {
    run_scalar(unit, job);
    return;
  }
  dispatch_datapath<kGroup>(unit, [&](auto datapath) {
    switch (isa) {
      case Isa::Portable: run_portable(datapath, job); break;
      case Isa::Avx2: run_avx2(datapath, job); break;
      case Isa::Avx512: run_avx512(datapath, job); break;
    }
  });
}

}  // namespace dotcheck::cmodel
