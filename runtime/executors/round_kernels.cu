#include "headrace/core/residence.h"
#include "headrace/core/warp_ports.cuh"
#include "headrace/runtime/executors/round_kernels.h"

namespace headrace {
namespace {

constexpr unsigned kThreads = 128;

/// One warp drives a block. The others only help to mirror, which can be a long copy.
constexpr unsigned kMirrorThreads = 256;

/// For each thread block. They are arguments, which saves each a trip to memory.
struct Advances {
  static constexpr size_t kMost = 32;

  Wiring* previous[kMost];
  Wiring* next[kMost];
};

__device__ void commit_call(Wiring& wiring) {
  if (wiring.rules.mirrors) {
    if (wiring.counters->pulse % 2 == 1) {
      wiring.for_each_overhang(wiring.work, [](const Span& room, uint64_t count, uint64_t overhang) {
        mirror_overhang(room, count, overhang, Team::thread_block());
      });
    }
    __syncthreads();
  }
  if (threadIdx.x >= WarpPorts::kLanes) return;
  Driver<WarpPorts> driver(wiring, wiring.work);
  driver.skip_mirrors();
  if (wiring.work.busy_ns > 0) driver.count_as_busy(wiring.work.busy_ns);
  if (driver.is_open()) driver.commit();
  driver.save();
  __syncwarp();
}

__device__ void open_call(Wiring& wiring, uint64_t* signals) {
  Driver<WarpPorts> driver(wiring, wiring.work);
  const bool stop = driver.is_source() && __any_sync(~0U, (load_relaxed(signals) & Residence::kStop) != 0);
  driver.poll();
  driver.open(stop);
  driver.save();
  wiring.work.busy_ns = 0;
}

__global__ void __launch_bounds__(kMirrorThreads) advance(const __grid_constant__ Advances all, uint64_t* signals) {
  if (Wiring* previous = all.previous[blockIdx.x]) commit_call(*previous);
  if (Wiring* next = all.next[blockIdx.x]; next != nullptr && threadIdx.x < WarpPorts::kLanes) {
    open_call(*next, signals);
  }
}

__global__ void __launch_bounds__(kThreads)
    report(const uint8_t* counters, uint64_t bytes, uint8_t* slots, uint64_t slot_count, uint64_t* turn) {
  const Team team = Team::thread_block();
  team.copy(slots + *turn % slot_count * bytes, counters, bytes);
  team.sync();
  if (team.leads()) ++*turn;
}

}  // namespace

void enqueue_advance(const std::vector<Wiring*>& previous, const std::vector<Wiring*>& next, uint64_t* signals,
                     Stream stream) {
  const size_t count = std::max(previous.size(), next.size());
  if (count > 1 && !previous.empty() && !next.empty()) {
    // One thread block could open before another has committed.
    enqueue_advance(previous, {}, signals, stream);
    enqueue_advance({}, next, signals, stream);
    return;
  }
  for (size_t first = 0; first < count; first += Advances::kMost) {
    const size_t blocks = std::min(count - first, Advances::kMost);
    Advances advances{};
    if (!previous.empty()) std::copy_n(previous.begin() + first, blocks, advances.previous);
    if (!next.empty()) std::copy_n(next.begin() + first, blocks, advances.next);
    advance<<<blocks, previous.empty() ? WarpPorts::kLanes : kMirrorThreads, 0, stream>>>(advances, signals);
  }
}

void enqueue_report(const uint8_t* counters, uint64_t bytes, uint8_t* slots, uint64_t slot_count, uint64_t* turn,
                    Stream stream) {
  report<<<1, kThreads, 0, stream>>>(counters, bytes, slots, slot_count, turn);
}

}  // namespace headrace
