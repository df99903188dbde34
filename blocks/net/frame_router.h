// What every link does with a request that has arrived: choose its output, and note any loss before it.
#pragma once

#include <array>
#include <cstdint>
#include <span>

#include "headrace/blocks/net/frame.h"
#include "headrace/blocks/net/rpc.h"
#include "headrace/blocks/net/slots.h"
#include "headrace/core/block.h"
#include "headrace/core/tally.h"

namespace headrace::net {

/// A link's Work::tallies.
enum LinkTally : uint8_t {
  kOverruns,
  kOversized,
  kRequestIdGaps,
  kRepeats,
  kFirstPortFrames,
  kLinkTallyCount = kFirstPortFrames + kMostPorts,
};

struct Arrival {
  uint32_t port;
  uint64_t sequence;
  uint64_t arrived_ns;
  const uint64_t* words;  ///< The first kPaddedFrameWords, padded with zeros.
  uint32_t length;
  bool after_loss;
};

struct FrameRouter {
  struct State {
    std::array<uint32_t, kMostPorts> loss_epochs;  ///< By route.
    std::array<uint32_t, kMostPorts> routes_used;  ///< By port, a bit for each route.
    std::array<uint32_t, kMostPorts> last_request_ids;
    uint32_t counting_ports;  ///< A bit for each port that has a last request_id.
    uint32_t lossy_ports;
  };

  /// A route is a connected output.
  std::array<uint64_t, kMostPorts> decoder_ids{};
  std::array<uint8_t, kMostPorts> outputs{};
  uint32_t route_count = 0;
  uint32_t link = 0;
  uint32_t slot_size = 0;
  bool count_requests = false;

  /// Reads link_params().
  static FrameRouter from(const BlockSetup& setup, uint32_t link, uint32_t slot_size);

  static void report(std::span<const uint64_t> tallies, uint32_t port_count, Report& report);

  /// For one thread. Takes an item of the right output and writes its header; the caller copies the request behind it.
  /// Null if that output is full, and then nothing has changed.
  HEADRACE_HOST_DEVICE FrameHeader* admit(Work& work, State& state, const Arrival& arrival) const {
    const uint32_t route = route_of(arrival);
    Output& output = work.out[outputs[route]];
    if (output.produced == output.items.count) return nullptr;
    // The frame that this port lost earlier may have been its first for this decoder.
    const bool is_new_route = (state.routes_used[arrival.port] >> route & 1) == 0;
    if (is_new_route && (state.lossy_ports >> arrival.port & 1) != 0 && route != arrival.port % route_count) {
      ++state.loss_epochs[route];
    }
    state.routes_used[arrival.port] |= 1U << route;
    const Order order = count_requests ? check_order(work, state, arrival) : Order::kNext;
    if (arrival.after_loss || order == Order::kAfterGap) note_loss(state, arrival.port);
    auto* header = output.items.at<FrameHeader>(output.produced++);
    *header = header_of(arrival, order == Order::kRepeat ? 0 : arrival.length, state.loss_epochs[route]);
    add_to_tally(work.tallies + kFirstPortFrames + arrival.port);
    return header;
  }

#ifdef __CUDACC__
  /// For a whole warp: admit() for the lanes that have `arrived`, in their order, and sets their `item`. False if their
  /// order matters in any other way, through a loss or a full output, and then nothing has changed.
  __device__ bool admit_side_by_side(Work& work, State& state, const Arrival& arrival, bool arrived,
                                     FrameHeader*& item) const {
    const uint32_t own_bit = 1U << threadIdx.x % 32;
    uint32_t route = 0;
    uint32_t fellows = __ballot_sync(~0U, arrived);
    if (route_count > 1) {
      if (arrived) route = route_of(arrival);
      fellows &= __match_any_sync(~0U, route);
    }
    Output& output = work.out[outputs[route]];
    const Span room = output.items;
    const uint64_t index = output.produced + __popc(fellows & (own_bit - 1));
    const FrameHeader header = header_of(arrival, arrival.length, state.loss_epochs[route]);
    const bool is_new_route = (state.routes_used[arrival.port] >> route & 1) == 0;
    uint64_t* tally = work.tallies + kFirstPortFrames + arrival.port;
    if (__any_sync(~0U, arrived & (count_requests | arrival.after_loss | is_new_route | (index >= room.count)))) {
      return false;
    }
    __syncwarp();  // Every lane has read `produced`.
    if (!arrived) return true;
    *(item = room.at<FrameHeader>(index)) = header;
    if (fellows - own_bit < own_bit) output.produced = index + 1;
    add_to_tally(tally);
    return true;
  }
#endif

 private:
  enum class Order : uint8_t { kNext, kAfterGap, kRepeat };

  HEADRACE_HOST_DEVICE FrameHeader header_of(const Arrival& arrival, uint32_t length, uint32_t loss_epoch) const {
    return {{arrival.sequence, arrival.arrived_ns, link, arrival.port},
            static_cast<uint16_t>(length),
            static_cast<uint16_t>(slot_size),
            loss_epoch};
  }

  /// A request that names no decoder here goes to the port's own, which refuses it.
  HEADRACE_HOST_DEVICE uint32_t route_of(const Arrival& arrival) const {
    if (route_count == 1) return 0;
    HEADRACE_ROLLED
    for (uint32_t route = 0; route < route_count; ++route) {
      if (decoder_ids[route] == arrival.words[rpc::kDecoderId]) return route;
    }
    return arrival.port % route_count;
  }

  HEADRACE_HOST_DEVICE static Order check_order(Work& work, State& state, const Arrival& arrival) {
    if (static_cast<uint32_t>(arrival.words[rpc::kMagicAndFunction]) != rpc::kRequestMagic) return Order::kNext;
    const auto id = static_cast<uint32_t>(arrival.words[rpc::kLengthAndId] >> 32);
    const bool counting = (state.counting_ports >> arrival.port & 1) != 0;
    const uint32_t step = counting ? id - state.last_request_ids[arrival.port] : 1;
    state.counting_ports |= 1U << arrival.port;
    state.last_request_ids[arrival.port] = id;
    // A new client's first request may share its id with a dead one's last, and a reset twice is as good as once.
    if (step == 1 || (step == 0 && arrival.words[rpc::kMagicAndFunction] >> 32 == rpc::kResetDecoder)) {
      return Order::kNext;
    }
    add_to_tally(work.tallies + (step == 0 ? kRepeats : kRequestIdGaps));
    return step == 0 ? Order::kRepeat : Order::kAfterGap;
  }

  /// Nobody knows whom a lost frame was for, so it counts against the port's own decoder and all that it has addressed.
  HEADRACE_HOST_DEVICE void note_loss(State& state, uint32_t port) const {
    state.lossy_ports |= 1U << port;
    const uint32_t suspects = state.routes_used[port] | 1U << port % route_count;
    HEADRACE_ROLLED
    for (uint32_t route = 0; route < route_count; ++route) state.loss_epochs[route] += suspects >> route & 1;
  }
};

}  // namespace headrace::net
