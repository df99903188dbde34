#pragma once

#include <array>

#include "headrace/blocks/qec/live/session.h"
#include "headrace/blocks/qec/model/cudaq_config.h"
#include "headrace/core/error.h"
#include "headrace/core/kernel_block.h"

namespace headrace::qec {

/// What the accumulators behind a link share, whether they hand on whole shots or sliding windows.
template <class Kernel>
class LiveAccumulatorBlock : public KernelBlock<Kernel> {
 public:
  LiveAccumulatorBlock(const BlockSetup& setup, CudaqDecoder source)
      : KernelBlock<Kernel>(setup), source_(std::move(source)) {
    if (setup.params.has("round_bits")) {
      throw InputError("round_bits has no use behind a link: each request says its own");
    }
    if (!setup.is_connected("detectors")) throw InputError("'detectors' is not connected, so no get would be answered");
    source_.id = static_cast<uint32_t>(setup.params.optional_count("served_id").value_or(source_.id));
    this->inputs[0].type = net::kAnyFrame;
    this->pace.fixed_rate = false;
    this->pace.tally_count = kSessionTallyCount;
  }

  void report_tallies(std::span<const uint64_t> tallies, Report& report) const override {
    constexpr std::array<const char*, kSessionTallyCount> kNames = {
        "enqueues",     "decodes",          "gets",         "resets", "refusals", "junk_frames",
        "short_frames", "overfull_windows", "damaged_shots"};
    report.figures.emplace_back("decoder_id", source_.id);
    for (size_t tally = 0; tally < kNames.size(); ++tally) report.figures.emplace_back(kNames[tally], tallies[tally]);
  }

 protected:
  const CudaqDecoder& source() const { return source_; }

  /// Whether to hand a window to the decoder before reading on. In a CUDA graph that would cost a round.
  bool hurries() const { return hurries_; }

 private:
  void prepare(const PlanContext& context) override {
    hurries_ = !this->device().is_gpu() || context.executor == ExecutorKind::kResident;
  }

  CudaqDecoder source_;
  bool hurries_ = false;
};

}  // namespace headrace::qec
