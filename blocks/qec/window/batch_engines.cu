#include <algorithm>
#include <chrono>
#include <utility>

#include "headrace/blocks/qec/window/batch_engines.h"
#include "headrace/blocks/qec/window/window_queues.h"

#ifdef __CUDACC__
#include "headrace/core/cuda_check.h"
#endif

namespace headrace::qec {
namespace {

/// Each bounds both the queues and the shots that wait in them.
constexpr uint64_t kMostHostBytes = uint64_t{64} << 20;
constexpr uint64_t kMostGpuBytes = uint64_t{512} << 20;

/// An engine's stream of shots, with nothing in it yet.
ShotWindow empty_queue(const ErrorModel& model, bool with_corrections, uint64_t slots, Arena& arena) {
  const auto ring = [&](uint64_t item_size) {
    return Span{.slots = arena.zeros<uint8_t>(slots * item_size), .capacity = slots, .item_size = item_size};
  };
  return {.detectors = ring(packed_size(model.detector_count)),
          .predictions = ring(packed_size(model.observable_count)),
          .converged = ring(1),
          .iterations = ring(sizeof(uint32_t)),
          .corrections = with_corrections ? ring(packed_size(model.error_count())) : Span{}};
}

uint64_t shots_that_fit(const WindowPlan& plan, uint64_t bytes) {
  uint64_t queue_bytes = sizeof(ShotInWindows);
  for (const WindowKind& kind : plan.kinds) {
    const ErrorModel& model = kind.model;
    queue_bytes += 2 * (packed_size(model.detector_count) + packed_size(model.observable_count) + 1 + sizeof(uint32_t) +
                        sizeof(uint64_t) + (plan.with_corrections ? packed_size(model.error_count()) : 0));
  }
  const uint64_t shot_bytes = packed_size(plan.detector_count + (plan.with_corrections ? plan.error_count : 0));
  return std::max<uint64_t>(bytes / std::max(queue_bytes, shot_bytes), 1);
}

WindowQueues make_queues(const WindowPlan& plan, uint64_t most_shots, Arena& arena) {
  std::vector<ShotWindow> windows;
  std::vector<WindowQueue> queues;
  for (const WindowKind& kind : plan.kinds) {
    windows.push_back(empty_queue(kind.model, plan.with_corrections, 2 * most_shots, arena));
    queues.push_back({0, arena.zeros<uint64_t>(2 * most_shots)});
  }
  const auto carry_bytes = static_cast<uint32_t>(packed_size(plan.largest_shape().carried_detectors));
  return {.schedule = plan.upload_schedule(arena),
          .kind_count = static_cast<uint32_t>(plan.kinds.size()),
          .observable_bytes = static_cast<uint32_t>(packed_size(plan.observable_count)),
          .carry_bytes = carry_bytes,
          .most_shots = most_shots,
          .committed_errors = plan.with_corrections ? arena.copy(plan.committed_errors) : nullptr,
          .engine_windows = arena.copy(windows),
          .queues = arena.copy(queues),
          .states = arena.zeros<ShotInWindows>(most_shots),
          .carries = arena.zeros<uint8_t>(most_shots * carry_bytes),
          .counts = arena.zeros<QueueCounts>(1),
          .tallies = arena.zeros<uint64_t>(kDecodeTallyCount)};
}

/// `Base` is CpuEngine or GpuEngine.
template <class Base>
class BatchEngine : public Base {
 public:
  BatchEngine(const WindowPlan& plan, std::vector<std::unique_ptr<Base>> by_kind, Device device)
      : engines_(std::move(by_kind)),
        description_(plan.description() + "; " + engines_.front()->description()),
        arena_(device) {
    const uint64_t room = shots_that_fit(plan, device.is_gpu() ? kMostGpuBytes : kMostHostBytes);
    queues_ = make_queues(plan, std::min(room, engines_.front()->preferred_window()), arena_);
  }

  std::string description() const override { return description_; }
  uint64_t preferred_window() const override { return queues_.most_shots; }
  DecodeTotals totals() const override { return totals_of(arena_.fetch(queues_.tallies)); }

 protected:
  std::vector<std::unique_ptr<Base>> engines_;
  std::string description_;
  Arena arena_;
  WindowQueues queues_{};
};

class CpuBatchEngine final : public BatchEngine<CpuEngine> {
 public:
  using BatchEngine::BatchEngine;

  void advance(ShotWindow& shots) override {
    constexpr std::chrono::milliseconds kTimeSlice{20};
    if (shots.corrections.present() && queues_.committed_errors == nullptr) {
      throw std::logic_error("these windows were planned without corrections");
    }
    const auto end = std::chrono::steady_clock::now() + kTimeSlice;
    uint64_t missed_deadlines = 0;
    while (true) {
      queues_.hand_on(shots, Team{});
      queues_.settle(shots, Team{});
      shots.missed_deadlines = missed_deadlines += shots.missed_deadlines;
      if (shots.finished > 0 || shots.count == 0 || std::chrono::steady_clock::now() >= end) return;
      for (size_t kind = 0; kind < engines_.size(); ++kind) {
        if (queues_.engine_windows[kind].count > 0) engines_[kind]->advance(queues_.engine_windows[kind]);
      }
    }
  }
};

#ifdef __CUDACC__
constexpr unsigned kQueueThreads = 256;

__global__ void __launch_bounds__(kQueueThreads)
    hand_on_windows(const __grid_constant__ WindowQueues queues, const ShotWindow* shots) {
  queues.hand_on(*shots, Team::grid());
}

__global__ void __launch_bounds__(kQueueThreads)
    settle_windows(const __grid_constant__ WindowQueues queues, ShotWindow* shots) {
  queues.settle(*shots, Team::thread_block());
}

class GpuBatchEngine final : public BatchEngine<GpuEngine> {
 public:
  GpuBatchEngine(const WindowPlan& plan, std::vector<std::unique_ptr<GpuEngine>> by_kind, Device gpu)
      : BatchEngine(plan, std::move(by_kind), gpu), gpu_(gpu), blocks_(gpu_properties(gpu).multiprocessors) {
    const DeviceScope scope(gpu);
    cudaFuncAttributes attributes{};
    check_cuda(cudaFuncGetAttributes(&attributes, hand_on_windows), "load the decoder");
    check_cuda(cudaFuncGetAttributes(&attributes, settle_windows), "load the decoder");
  }

  bool needs_whole_grid() const override { return engines_.front()->needs_whole_grid(); }

  void enqueue(ShotWindow* shots, Stream stream) override {
    const DeviceScope scope(gpu_);
    hand_on_windows<<<blocks_, kQueueThreads, 0, stream>>>(queues_, shots);
    settle_windows<<<1, kQueueThreads, 0, stream>>>(queues_, shots);
    check_cuda(cudaGetLastError(), "launch the decoder");
    for (size_t kind = 0; kind < engines_.size(); ++kind) {
      engines_[kind]->enqueue(queues_.engine_windows + kind, stream);
    }
  }

 private:
  Device gpu_;
  unsigned blocks_;
};
#endif

}  // namespace

std::unique_ptr<CpuEngine> make_batch_engine(const WindowPlan& plan, std::vector<std::unique_ptr<CpuEngine>> by_kind) {
  return std::make_unique<CpuBatchEngine>(plan, std::move(by_kind), Device::cpu());
}

#ifdef __CUDACC__
std::unique_ptr<GpuEngine> make_batch_engine(const WindowPlan& plan, std::vector<std::unique_ptr<GpuEngine>> by_kind,
                                             Device gpu) {
  return std::make_unique<GpuBatchEngine>(plan, std::move(by_kind), gpu);
}
#endif

}  // namespace headrace::qec
