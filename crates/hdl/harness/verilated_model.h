// Implements Simulator for a verilated wrapper. It is included after the generated code.
#ifndef DOTCHECK_HARNESS_VERILATED_MODEL_H
#define DOTCHECK_HARNESS_VERILATED_MODEL_H

#include <cstring>
#include <fstream>
#include <memory>
#include <string>

#include "simulator.h"
#include "verilated.h"
#include "verilated_cov.h"
#include "verilated_hooks.h"
#include "verilated_vcd_c.h"

namespace dotcheck {

// --x-initial-edge triggers every process at time 0, unless __VactDidInit is already true. A design
// without an edge-triggered process has no such member, and uses the empty overload.
template <class Root>
auto skip_initial_edges(Root* root) -> decltype(void(root->__VactDidInit)) {
  root->__VactDidInit = true;
}
inline void skip_initial_edges(const void* /*root*/) {}

template <class Model>
class VerilatedSimulator final : public Simulator {
 public:
  explicit VerilatedSimulator(uint32_t seed) : model_(configure_context(context_, seed)) {
    // Convert half of the 10 ns period to the design's finest time unit.
    for (int power = context_.timeprecision(); power < kNanosecond; ++power) half_period_ *= 10;
  }

  size_t get_frame_word_count() const override { return kFrameWords; }
  size_t get_result_word_count() const override { return kResultWords; }

  uint32_t run_cycle(uint32_t control, const uint32_t* frame, uint32_t* out_data) override {
    if ((control & kAssertionsOff) != assertions_off_) set_assertions_off(control & kAssertionsOff);
    model_.rst = (control & kReset) != 0;
    model_.flush = (control & kFlush) != 0;
    model_.in_valid = (control & kInValid) != 0;
    model_.out_ready = (control & kOutReady) != 0;
    uint32_t* const in_data = &model_.in_data[0];
    for (size_t word = 0; word < kFrameWords; ++word) in_data[word] = frame[word * kFrameStride];
    run_half_cycle(false);
    for (size_t word = 0; word < kResultWords; ++word) out_data[word] = model_.out_data[word];
    const uint32_t status = model_.in_ready * kInReady | model_.out_valid * kOutValid |
                            model_.wrong_tag * kWrongTag | model_.wrong_fill * kWrongFill;
    if (control & kRisingEdge) {
      run_half_cycle(true);
    } else {
      context_.timeInc(half_period_);
    }
    return status;
  }

  void start_instrumentation(const char* path) override {
    output_path_ = path;
    if constexpr (VM_TRACE) {
      waveform_ = std::make_unique<VerilatedVcdC>();
      model_.trace(waveform_.get(), kAllLevels);
      waveform_->open(path);
    }
  }

  void finish_simulation() override {
    model_.final();
    if constexpr (VM_COVERAGE) {
      context_.coveragep()->write(output_path_.c_str());
      std::ofstream(output_path_, std::ios::app) << power_up_line_counts_;
    }
  }

 private:
  static constexpr int kNanosecond = -9;
  static constexpr uint32_t kBeforeFirstCycle = ~0U;
  static constexpr int kAllLevels = 99;
  static constexpr size_t kFrameWords = sizeof(Model::in_data) / sizeof(uint32_t);
  static constexpr size_t kResultWords = sizeof(Model::out_data) / sizeof(uint32_t);

  static VerilatedContext* configure_context(VerilatedContext& context, uint32_t seed) {
    constexpr int kCleared = 0;
    constexpr int kRandom = 2;
    // Without a limit of one thread, every context starts an idle worker thread.
    context.threads(1);
    // A coverage model powers up with zeros, because random initial values would count as toggles
    // while they move through a pipeline.
    context.randReset(seed == 0 || VM_COVERAGE ? kCleared : kRandom);
    // The odd multiplier mixes the seed into the high bits, which get_unknown_value returns.
    unknown_bits = seed * uint64_t{0x9e3779b97f4a7c15};
    // A seed of 0 would make Verilator choose a random seed.
    context.randSeed(static_cast<int>(seed % INT32_MAX) + 1);
    context.traceEverOn(VM_TRACE);
    context.assertOn(true);
    // $test$plusargs fails unless some arguments were given.
    const char* arguments[] = {"dotcheck"};
    context.commandArgs(1, arguments);
    return &context;
  }

  // Assertions are off during power-up, and only then.
  void set_assertions_off(uint32_t assertions_off) {
    // If assertions are on from the first cycle, an edge at time 0 would evaluate them before any
    // reset, in an unreachable state.
    if (assertions_off_ == kBeforeFirstCycle && !assertions_off) skip_initial_edges(model_.rootp);
    if (assertions_off_ == kAssertionsOff) discard_power_up_toggles();
    context_.assertOn(!assertions_off);
    assertions_off_ = assertions_off;
  }

  // Clears the toggle counts and keeps the line counts. Verilator can only clear all counters at
  // once, so the line counts are first saved as text.
  void discard_power_up_toggles() {
    if constexpr (VM_COVERAGE) {
      if (output_path_.empty()) return;
      context_.coveragep()->forcePerInstance(true);
      context_.coveragep()->write(output_path_.c_str());
      std::ifstream counts(output_path_);
      for (std::string line; std::getline(counts, line);) {
        if (line.find("\002v_toggle") == std::string::npos) power_up_line_counts_ += line + "\n";
      }
      context_.coveragep()->zero();
    }
  }

  void run_half_cycle(bool clock) {
    model_.clk = clock;
    if constexpr (VM_TRACE) {
      // The dump runs in a destructor, so that the waveform includes a half cycle that throws.
      struct DumpGuard {
        VerilatedSimulator& simulator;
        ~DumpGuard() {
          if (!simulator.waveform_) return;
          simulator.waveform_->dump(simulator.context_.time());
          simulator.waveform_->flush();
        }
      } const dump_guard{*this};
      model_.eval_step();
    } else {
      model_.eval_step();
    }
    context_.timeInc(half_period_);
  }

  VerilatedContext context_;
  Model model_;
  std::unique_ptr<VerilatedVcdC> waveform_;
  std::string output_path_;
  uint64_t half_period_ = 5;
  std::string power_up_line_counts_;
  uint32_t assertions_off_ = kBeforeFirstCycle;
};

}  // namespace dotcheck

#define DOTCHECK_EXPORT_MODEL(Model)                      \
  extern "C" __attribute__((visibility("default")))       \
  dotcheck::Simulator* Model##_new(uint32_t seed) {       \
    return new dotcheck::VerilatedSimulator<Model>(seed); \
  }

#endif  // DOTCHECK_HARNESS_VERILATED_MODEL_H
