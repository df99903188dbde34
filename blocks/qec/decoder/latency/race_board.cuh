// How the marshal and the teams talk. Every word that crosses thread blocks carries the serial number of its order,
// so one relaxed load both waits for it and fetches it, with no fence on either side.
#pragma once

#include <bit>
#include <cstdint>

#include "headrace/blocks/qec/decoder/gpu/shared_slots.cuh"
#include "headrace/blocks/qec/decoder/gpu/warp.h"
#include "headrace/blocks/qec/decoder/latency/race.h"
#include "headrace/core/residence.h"

namespace headrace::qec::latency {

using gpu::kWarpSize;
using gpu::kWholeWarp;

__device__ inline uint32_t lane_index() { return threadIdx.x % kWarpSize; }

/// For a value that is the same throughout the warp. The compiler then knows that, and guards no branch on it against
/// divergence. It also keeps the value, where it might have worked it out again in every iteration.
__device__ inline uint32_t uniform(uint32_t value) { return __shfl_sync(kWholeWarp, value, 0); }

__device__ inline uint32_t warp_index() { return uniform(threadIdx.x / kWarpSize); }
__device__ inline uint32_t solver_threads() { return blockDim.x - kWarpSize; }

__device__ inline uint32_t shared_address(const void* item) {
  return static_cast<uint32_t>(__cvta_generic_to_shared(item));
}

// Casting such an address back to a pointer sends nvcc 13.0 into an endless loop. Items have one, two or four words.

template <class Item = uint32_t>
__device__ Item load_shared(uint32_t address, uint32_t words_further = 0) {
  address += words_further * sizeof(uint32_t);
  Item item;
  if constexpr (sizeof(Item) == sizeof(uint32_t)) {
    item = gpu::load_slot(address);
  } else if constexpr (sizeof(Item) == sizeof(uint64_t)) {
    uint64_t words;
    asm volatile("ld.shared.u64 %0, [%1];" : "=l"(words) : "r"(address) : "memory");
    item = std::bit_cast<Item>(words);
  } else {
    item = std::bit_cast<Item>(gpu::load_slots(address));
  }
  return item;
}

template <class Item>
__device__ void store_shared(uint32_t address, uint32_t words_further, const Item& item) {
  address += words_further * sizeof(uint32_t);
  if constexpr (sizeof(Item) == sizeof(uint32_t)) {
    gpu::store_slot(address, item);
  } else if constexpr (sizeof(Item) == sizeof(uint64_t)) {
    asm volatile("st.shared.u64 [%0], %1;" : : "r"(address), "l"(std::bit_cast<uint64_t>(item)) : "memory");
  } else {
    gpu::store_slots(address, std::bit_cast<gpu::Vector>(item));
  }
}

/// For a word that another warp changes, with no barrier in between.
__device__ inline uint32_t poll_shared(uint32_t address) {
  uint32_t word;
  asm volatile("ld.volatile.shared.u32 %0, [%1];" : "=r"(word) : "r"(address));
  return word;
}

/// The steward and the solver's warps meet here, from different places in the code.
__device__ inline void meet_steward() {
  __syncwarp();
  asm volatile("bar.sync 0;" ::: "memory");
}

__device__ inline void sync_solver_warps() { asm volatile("bar.sync 1, %0;" ::"r"(solver_threads()) : "memory"); }

/// Syncs them, and says whether `fact` holds in any.
__device__ inline bool any_solver_warp(bool fact) {
  uint32_t result;
  asm volatile("{ .reg .pred p; setp.ne.u32 p, %1, 0; bar.red.or.pred p, 1, %2, p; selp.u32 %0, 1, 0, p; }"
               : "=r"(result)
               : "r"(uint32_t{fact}), "r"(solver_threads())
               : "memory");
  return result != 0;
}

/// For a whole warp. Spins until `ready()` holds in every lane, and is false if the run is aborted first.
template <class Ready>
__device__ bool await(const Residence& residence, const Ready& ready) {
  constexpr uint32_t kPollsPerAbortTest = 1024;
  HEADRACE_ROLLED
  do {
    bool is_ready;
    uint32_t polls = 0;
    HEADRACE_ROLLED
    do {
      is_ready = __all_sync(kWholeWarp, ready());
    } while (!is_ready & (++polls < kPollsPerAbortTest));
    if (is_ready) [[likely]] {
      return true;
    }
  } while (!__any_sync(kWholeWarp, residence.aborted_by_now()));
  return false;
}

__device__ inline uint64_t stamped(uint32_t serial, uint32_t payload) { return uint64_t{serial} << 32 | payload; }
__device__ inline uint32_t stamp_of(uint64_t word) { return static_cast<uint32_t>(word >> 32); }

/// Starts a heat, or ends the kernel.
struct Order {
  static constexpr uint32_t kHeatBits = 0xFFFF;
  static constexpr uint32_t kLongAnswer = 1 << 16;  ///< More is wanted than the first 32 observables.
  static constexpr uint32_t kCorrections = 1 << 17;
  static constexpr uint32_t kClosed = 1 << 18;  ///< The heat is decided.
  static constexpr uint32_t kLeave = 1 << 19;
  static constexpr uint32_t kAhead = 1 << 20;  ///< A DueShot stands in place of the syndrome.

  uint32_t serial;
  uint32_t command;
  uint32_t most_iterations;  ///< A chain that needs more cannot beat the winner of an earlier heat.

  __device__ uint32_t heat() const { return command & kHeatBits; }
  __device__ bool has(uint32_t flag) const { return (command & flag) != 0; }
};

/// Where a shot will lie once a ring's writer has moved its `cursor` to `count`.
struct DueShot {
  static constexpr uint32_t kWords = 6;

  const uint8_t* detectors;
  uint64_t* cursor;
  uint64_t count;

  __device__ uint32_t word(uint32_t index) const {
    const uint64_t pointer = index < 2 ? reinterpret_cast<uint64_t>(detectors) : reinterpret_cast<uint64_t>(cursor);
    return static_cast<uint32_t>((index < 4 ? pointer : count) >> index % 2 * 32);
  }

  __device__ static DueShot from_words(const uint32_t* words) {
    const auto field = [&](uint32_t index) { return uint64_t{words[2 * index + 1]} << 32 | words[2 * index]; };
    return {reinterpret_cast<const uint8_t*>(field(0)), reinterpret_cast<uint64_t*>(field(1)), field(2)};
  }
};

/// How far a team has come.
struct TeamReport {
  static constexpr uint32_t kEnded = 1;  ///< The other flags come only with this one.
  static constexpr uint32_t kSolved = 2;
  static constexpr uint32_t kCutShort = 4;  ///< By the deadline.
  static constexpr uint32_t kFlagBits = 3;

  uint32_t iterations = 0;
  uint32_t flags = 0;

  __device__ uint64_t word(uint32_t serial) const { return stamped(serial << kFlagBits | flags, iterations); }

  /// A report on an earlier order reads as no progress.
  __device__ static TeamReport from(uint64_t word, uint32_t serial) {
    const uint32_t flags = stamp_of(word) ^ serial << kFlagBits;
    return flags >> kFlagBits == 0 ? TeamReport{static_cast<uint32_t>(word), flags} : TeamReport{};
  }

  __device__ bool has(uint32_t flag) const { return (flags & flag) != 0; }
};

/// What a team finds after an iteration. Bit i says that its chain i has solved the shot.
struct Finding {
  static constexpr uint32_t kSolvedBits = 3;
  static constexpr uint32_t kOverdue = 4;
  static constexpr uint32_t kCalledOff = 8;  ///< The heat is decided, or the run aborted. Nothing else then counts.
};

/// Words that teams write and the marshal reads. A kernel of one thread block keeps them in shared memory.
struct Notices {
  uint64_t own[kMostSolverWarps];

  __device__ void post(uint64_t* global, uint32_t index, uint64_t word) {
    if (gridDim.x == 1) return store_relaxed(own + index, word);
    asm volatile("st.relaxed.gpu.global.u64 [%0], %1;" ::"l"(global + index), "l"(word));
  }

  /// For read_notice().
  __device__ const uint64_t* place(const uint64_t* global, uint32_t index) const {
    return (gridDim.x == 1 ? own : global) + index;
  }
};

__device__ inline uint64_t read_notice(const uint64_t* place) {
  uint64_t word;
  asm volatile("ld.relaxed.gpu.u64 %0, [%1];" : "=l"(word) : "l"(place));
  return word;
}

/// In each thread block's shared memory. Its steward writes the order between two meetings.
struct Board {
  Order order;
  uint32_t closed;
  Notices reports;
  Notices short_answers;

  __device__ void set_closed(bool value) {
    *static_cast<volatile uint32_t*>(&closed) = value ? Finding::kCalledOff : 0;
  }
};

}  // namespace headrace::qec::latency
