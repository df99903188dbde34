// The last warp of each thread block is its steward, which does all the waiting on global memory, so that the solver's
// warps do none.
#pragma once

#include "headrace/blocks/qec/decoder/latency/race_board.cuh"

namespace headrace::qec::latency {

class Steward {
 public:
  /// `syndrome` is where this thread block's solver reads the shot.
  __device__ Steward(const Race& race, const Residence& residence, Board& board, uint32_t* syndrome)
      : race_(race),
        residence_(residence),
        board_(board),
        syndrome_(syndrome),
        serial_(gridDim.x == 1 ? 0 : race.serials[blockIdx.x]) {}

  /// Passes the marshal's orders on.
  __device__ void follow() {
    while (true) {
      meet_steward();
      Order order = receive();
      post(order);
      if (order.has(Order::kAhead) && !await_shot(order)) post(order = {serial_, Order::kLeave, 0});
      meet_steward();
      if (order.has(Order::kLeave)) return;
      await(residence_, [&] { return is_closed(order); });
      board_.set_closed(true);
    }
  }

 protected:
  __device__ uint32_t order_words() const { return kOrderHeaderWords + race_.syndrome_words(); }

  __device__ uint32_t read_word(const uint8_t* detectors, uint32_t word) const {
    uint32_t value = 0;
#pragma unroll
    for (uint32_t i = 0; i < 4; ++i) value |= uint32_t{detectors[min(4 * word + i, race_.detector_bytes - 1)]} << 8 * i;
    return value;
  }

  __device__ void read_syndrome(const uint8_t* detectors) {
    HEADRACE_ROLLED
    for (uint32_t word = lane_index(); word < race_.syndrome_words(); word += kWarpSize) {
      syndrome_[word] = read_word(detectors, word);
    }
  }

  /// For the solver's warps to read after their next meeting.
  __device__ void post(const Order& order) {
    if (lane_index() != 0) return;
    board_.order = order;
    board_.set_closed(false);
    if (order.has(Order::kLeave)) race_.serials[blockIdx.x] = order.serial;
  }

  const Race& race_;
  const Residence& residence_;
  Board& board_;
  uint32_t* syndrome_;
  uint32_t serial_;

 private:
  __device__ bool is_closed(const Order& order) const {
    return load_relaxed(race_.order) != stamped(order.serial, order.command);
  }

  __device__ Order receive() {
    Order order{++serial_, Order::kLeave, 0};
    HEADRACE_ROLLED
    for (uint32_t first = 0; first < order_words(); first += kWarpSize) {
      const uint32_t index = min(first + lane_index(), order_words() - 1);
      uint64_t word = 0;
      const bool arrived =
          await(residence_, [&] { return stamp_of(word = load_relaxed(race_.order + index)) == serial_; });
      if (!arrived) return {serial_, Order::kLeave, 0};
      const auto payload = static_cast<uint32_t>(word);
      if (index >= kOrderHeaderWords) syndrome_[index - kOrderHeaderWords] = payload;
      if (first > 0) continue;
      order.command = __shfl_sync(kWholeWarp, payload, 0) & ~Order::kClosed;
      order.most_iterations = __shfl_sync(kWholeWarp, payload, 1);
    }
    return order;
  }

  /// An order that is closed first starts too, on whatever lies there, because the team's other members may have.
  /// False if the run is aborted.
  __device__ bool await_shot(const Order& order) {
    __syncwarp();
    const DueShot due = DueShot::from_words(syndrome_);
    const bool starts = await(residence_, [&] {
      const bool closed = is_closed(order);
      return closed | (load_acquire(due.cursor, Scope::kDevice) >= due.count);  // Pairs with RingEnd::advance().
    });
    if (starts) read_syndrome(due.detectors);
    return starts;
  }
};

}  // namespace headrace::qec::latency
