// Declares the C++ side of src/model/bridge.rs.
#ifndef DOTCHECK_HARNESS_BRIDGE_H
#define DOTCHECK_HARNESS_BRIDGE_H

#include <memory>

#include "rust/cxx.h"
#include "simulator.h"

namespace dotcheck {

struct CUnit;
struct CLayout;

// Creates an instance of a verilated design.
// `factory_address` is the address of a SimulatorFactory function.
std::unique_ptr<Simulator> create_simulator(size_t factory_address, uint32_t seed);

// Returns the reason why the C-model cannot compute `unit`, or an empty string if it can.
rust::Str get_cmodel_rejection(const CUnit& unit);

// Computes one element of `d` for each vector in `groups`. A group is `cmodel::kGroup` vectors,
// stored as `cmodel::dot_groups` describes. `isa` is the instruction set, as a `cmodel::Isa`.
void compute_cmodel_groups(const CUnit& unit, const CLayout& layout,
                           rust::Slice<const uint32_t> groups, rust::Slice<uint64_t> d,
                           uint8_t isa);

}  // namespace dotcheck

#endif  // DOTCHECK_HARNESS_BRIDGE_H
