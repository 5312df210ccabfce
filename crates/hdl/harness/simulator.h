// The interface through which the Rust driver clocks a verilated design, whether the design is
// linked into the program or loaded at run time.
#ifndef DOTCHECK_HARNESS_SIMULATOR_H
#define DOTCHECK_HARNESS_SIMULATOR_H

#include <cstddef>
#include <cstdint>

namespace dotcheck {

// The bits of run_cycle's `control`. src/protocol/simulator.rs defines the same bits.
constexpr uint32_t kReset = 1;
constexpr uint32_t kFlush = 2;
constexpr uint32_t kInValid = 4;
constexpr uint32_t kOutReady = 8;
constexpr uint32_t kRisingEdge = 16;
constexpr uint32_t kAssertionsOff = 32;

// The bits of run_cycle's return value.
constexpr uint32_t kInReady = 1;
constexpr uint32_t kOutValid = 2;
// The result's tag differs from the tag that was sent with its operands.
constexpr uint32_t kWrongTag = 4;
// An unused output bit differs from the constant that the bench file's `fill` key gives.
constexpr uint32_t kWrongFill = 8;

// A frame is the value of the wrapper's in_data for one transfer. The words of 64 frames are
// interleaved, so consecutive words of one frame are this many words apart.
constexpr size_t kFrameStride = 64;

// One instance of a wrapped design. $finish, $stop, $fatal and failed assertions throw
// std::runtime_error, after which only the destructor may be called.
class Simulator {
 public:
  Simulator() = default;
  Simulator(const Simulator&) = delete;
  Simulator& operator=(const Simulator&) = delete;
  virtual ~Simulator() = default;

  // Return the widths of the wrapper's in_data and out_data, in 32-bit words.
  virtual size_t get_frame_word_count() const = 0;
  virtual size_t get_result_word_count() const = 0;

  // Simulates one cycle: applies the inputs, samples the outputs, then raises the clock.
  virtual uint32_t run_cycle(uint32_t control, const uint32_t* frame, uint32_t* out_data) = 0;

  // Sets the output file of an instrumented model. It receives a VCD of every later cycle, or the
  // coverage counts that finish_simulation writes.
  virtual void start_instrumentation(const char* path) = 0;

  // Runs the design's final blocks.
  virtual void finish_simulation() = 0;
};

// Creates an instance whose registers power up with random values from `seed`, or with zeros if
// `seed` is 0.
using SimulatorFactory = Simulator*(uint32_t seed);

// Replaces printf in Verilator's runtime.
int print(const char* format, ...) __attribute__((format(printf, 1, 2)));

}  // namespace dotcheck

#endif  // DOTCHECK_HARNESS_SIMULATOR_H
