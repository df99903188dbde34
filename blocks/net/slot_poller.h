// The kernel of a slot source: it watches the next few slots of every port, and copies requests into the rings.
#pragma once

#include <array>
#include <chrono>
#include <cstdint>
#include <thread>

#include "headrace/blocks/net/frame_router.h"
#include "headrace/blocks/net/slot_glimpse.h"
#include "headrace/core/clock.h"
#include "headrace/core/team.h"

namespace headrace::net {

struct SlotPoller {
  static constexpr uint32_t kTeamSize = 256;

  /// Slots watched at once, over all ports.
  static constexpr uint32_t kWatched = kMostPorts;
  static constexpr uint32_t kMostLookaheadShift = 2;

  /// Each slot lengthens a look, so an idle link fetches only enough for a round and the get behind it.
  static constexpr uint32_t kIdleLookahead = 2;

  /// About half a millisecond on a GPU, after which the executor gets its turn.
  static constexpr uint32_t kLooksPerStep = 256;

  struct State {
    std::array<uint64_t, kMostPorts> next;
    FrameRouter::State router;
    uint64_t last_arrival_ns;  ///< For a host thread.
  };

  enum class Finding : uint16_t { kNothing, kRequest, kOverrun, kOversized };

  /// What the last look found in a watched slot.
  struct alignas(16) Sight {
    uint64_t sequence;
    uint32_t length;  ///< Zero unless it is a request.
    Finding finding;
    uint16_t after_loss;
  };

  struct Scratch {
    std::array<Sight, kWatched> sights;
    std::array<std::array<uint64_t, kPaddedFrameWords>, kWatched> frames;
    std::array<FrameHeader*, kWatched> items;  ///< Where each watched slot goes, or null.
    bool expects_more;  ///< A port's last request was an enqueue, or the last that it had in view.
  };

  Slots slots;
  FrameRouter router;
  uint32_t lookahead_shift = 0;  ///< Each port has 2 to this power of the watched slots.

  /// A round of a CUDA graph is dear, so a step then also waits a moment for the request that is straight behind.
  bool gathers = false;

  HEADRACE_HOST_DEVICE void team_step(Work& work, Team team, State& state, Scratch& scratch) const {
    if (team.leads()) work.call_again = true;
    bool took_any = false;
    HEADRACE_ROLLED
    for (uint32_t looks = 0; looks < kLooksPerStep; looks += idle_fetches()) {
      const bool took = look(team, state, scratch, looks == 0 || took_any) && take(work, team, state, scratch);
      if (took ? !(gathers && scratch.expects_more) : took_any) return;
      took_any = took_any || took;
      if (!took && !wait_a_little(state)) return;
    }
  }

 private:
  HEADRACE_HOST_DEVICE uint32_t watched() const { return slots.port_count << lookahead_shift; }
  HEADRACE_HOST_DEVICE uint32_t port_of(uint32_t watch) const { return watch >> lookahead_shift; }
  HEADRACE_HOST_DEVICE uint32_t offset_of(uint32_t watch) const { return watch & ((1U << lookahead_shift) - 1); }

  /// A warp that watches alone holds up no other, so it fetches again at once, without a new look's instructions.
  HEADRACE_HOST_DEVICE uint32_t idle_fetches() const { return watched() <= Glimpse::kSideBySide ? 8 : 1; }

  /// Fetches the start of every watched slot in one trip, and says whether any port has its next request.
  HEADRACE_HOST_DEVICE bool look(Team team, const State& state, Scratch& scratch, bool is_busy) const {
    const uint32_t end = round_up(watched(), Glimpse::kSideBySide);
    bool arrived = false;
    HEADRACE_ROLLED
    for (uint32_t watch = team.rank / Glimpse::kThreads; watch < end; watch += team.size / Glimpse::kThreads) {
      const bool is_fetched = watch < watched() && (is_busy || offset_of(watch) < kIdleLookahead);
      const uint64_t sequence = is_fetched ? state.next[port_of(watch)] + offset_of(watch) : 0;
      uint64_t* slot = slots.request(port_of(watch), sequence);
      Glimpse glimpse(team.rank);
      SlotLabel label(0);
      uint32_t fetches_left = is_busy ? 1 : idle_fetches();
      HEADRACE_ROLLED
      do {
        if (is_fetched) glimpse.fetch(slot);
        label = glimpse.label();
      } while (!Glimpse::any(label.lead_over(sequence) >= 0) & (--fetches_left > 0));
      Sight sight = judge(label, sequence);
      if (Glimpse::any(sight.finding != Finding::kNothing)) {
        verify(sight, glimpse, slot);
        glimpse.write_frame(scratch.frames[watch].data(), sight.length);
        arrived |= offset_of(watch) == 0 && sight.finding != Finding::kNothing;
      }
      if (team.rank % Glimpse::kThreads != 0) continue;
      scratch.sights[watch] = sight;
      scratch.items[watch] = nullptr;
    }
    return team.any(arrived);
  }

  HEADRACE_HOST_DEVICE Sight judge(SlotLabel label, uint64_t sequence) const {
    const int64_t lead = label.lead_over(sequence);
    const Finding own_lap = label.length() <= slots.slot_size ? Finding::kRequest : Finding::kOversized;
    const Finding finding = lead < 0 ? Finding::kNothing : lead > 0 ? Finding::kOverrun : own_lap;
    return {sequence, finding == Finding::kRequest ? label.length() : 0, finding, label.after_loss()};
  }

  /// Leaves in the glimpse the true start of the request. One that was torn, or is too long to tell, is read again.
  HEADRACE_HOST_DEVICE static void verify(Sight& sight, Glimpse& glimpse, uint64_t* slot) {
    const bool is_long = sight.length > Glimpse::kFrameBytes;
    const bool doubted = (!glimpse.is_sealed(sight.length) | is_long) & (sight.finding == Finding::kRequest);
    if (!Glimpse::any(doubted)) [[likely]] {
      return;
    }
    if (doubted) {
      load_acquire(slot, Scope::kSystem);  // Pairs with write_slot(): what is read after the label is whole.
      glimpse.fetch(slot);
    }
    // If it is still torn, or has a later label, a sender that does not wait is writing the next lap over it.
    const bool torn = !glimpse.is_sealed(sight.length) & !is_long;
    const bool relabelled = glimpse.label().lead_over(sight.sequence) != 0;
    if (doubted && (torn || relabelled)) sight = {sight.sequence, 0, Finding::kOverrun};
  }

  /// Returns whether any request found room.
  HEADRACE_HOST_DEVICE bool take(Work& work, Team team, State& state, Scratch& scratch) const {
    const bool took = team.any(route(work, team, state, scratch));
    HEADRACE_ROLLED
    for (uint32_t watch = team.rank / Glimpse::kThreads; watch < watched(); watch += team.size / Glimpse::kThreads) {
      copy_out(scratch, watch, team.rank % Glimpse::kThreads);
    }
    team.sync();
    return took;
  }

  HEADRACE_HOST_DEVICE bool route(Work& work, Team team, State& state, Scratch& scratch) const {
#ifdef __CUDA_ARCH__
    if (team.rank >= kWatched) return false;
    if (route_side_by_side(work, team.rank, state, scratch)) return true;
#endif
    return team.leads() && route_in_turn(work, state, scratch);
  }

#ifdef __CUDACC__
  /// For a warp, with a watched slot in each lane. False if it must be done in turn.
  __device__ bool route_side_by_side(Work& work, uint32_t watch, State& state, Scratch& scratch) const {
    const Sight sight = watch < watched() ? scratch.sights[watch] : Sight{};
    const uint32_t found = __ballot_sync(~0U, sight.finding != Finding::kNothing);
    const uint32_t offset = offset_of(watch);
    const uint32_t in_a_row = __ffs(~(found >> (watch - offset)) | 1U << (1U << lookahead_shift)) - 1;
    const Arrival arrival = arrival_of(sight, scratch, watch, clock_ns());
    if (!router.admit_side_by_side(work, state.router, arrival, offset < in_a_row, scratch.items[watch])) return false;
    if (offset + 1 == in_a_row) state.next[arrival.port] = sight.sequence + 1;
    if (gathers) scratch.expects_more = __any_sync(~0U, offset + 1 == in_a_row && has_a_sequel(scratch, watch));
    return true;
  }
#endif

  HEADRACE_HOST_DEVICE bool route_in_turn(Work& work, State& state, Scratch& scratch) const {
    const uint64_t now = clock_ns();
    bool took = false;
    HEADRACE_ROLLED
    for (uint32_t watch = 0; watch < watched(); ++watch) {
      const Sight sight = scratch.sights[watch];
      if (sight.finding != Finding::kNothing) {
        scratch.items[watch] = router.admit(work, state.router, arrival_of(sight, scratch, watch, now));
      }
      if (scratch.items[watch] == nullptr) {
        watch |= (1U << lookahead_shift) - 1;  // On to the next port.
        continue;
      }
      if (sight.finding != Finding::kRequest) {
        add_to_tally(work.tallies + (sight.finding == Finding::kOverrun ? kOverruns : kOversized));
      }
      state.next[port_of(watch)] = sight.sequence + 1;
      state.last_arrival_ns = now;
      scratch.expects_more = has_a_sequel(scratch, watch);
      took = true;
    }
    return took;
  }

  HEADRACE_HOST_DEVICE Arrival arrival_of(const Sight& sight, const Scratch& scratch, uint32_t watch,
                                          uint64_t now) const {
    const bool after_loss = (sight.finding != Finding::kRequest) | (sight.after_loss != 0);
    return {port_of(watch), sight.sequence, now, scratch.frames[watch].data(), sight.length, after_loss};
  }

  HEADRACE_HOST_DEVICE bool has_a_sequel(const Scratch& scratch, uint32_t watch) const {
    return offset_of(watch + 1) == 0 || scratch.frames[watch][rpc::kMagicAndFunction] >> 32 == rpc::kEnqueueSyndromes;
  }

  /// Glimpse::kThreads share each request.
  HEADRACE_HOST_DEVICE void copy_out(const Scratch& scratch, uint32_t watch, uint32_t member) const {
    if (scratch.items[watch] == nullptr) return;
    auto* words = reinterpret_cast<uint64_t*>(scratch.items[watch] + 1);
    const Sight sight = scratch.sights[watch];
    for (uint32_t first = 0; first < kPaddedFrameWords; first += Glimpse::kThreads) {
      if (first + member < kPaddedFrameWords) words[first + member] = scratch.frames[watch][first + member];
    }
    if (sight.length <= Glimpse::kFrameBytes) [[likely]] {
      return;
    }
    uint64_t* frame = slots.request(port_of(watch), sight.sequence) + kSlotHeaderWords;
    const uint32_t word_count = (sight.length + 7) / 8;
    HEADRACE_ROLLED
    for (uint32_t word = kPaddedFrameWords + member; word < word_count; word += Glimpse::kThreads) {
      words[word] = load_relaxed(frame + word);
    }
  }

  /// Returns whether to look again in this step. A host thread stays awake while requests are coming, and then naps.
  HEADRACE_HOST_DEVICE static bool wait_a_little([[maybe_unused]] const State& state) {
#ifndef __CUDA_ARCH__
    constexpr uint64_t kWakefulNs = 1'000'000;
    if (clock_ns() - state.last_arrival_ns > kWakefulNs) {
      std::this_thread::sleep_for(std::chrono::microseconds(100));
      return false;
    }
    std::this_thread::yield();
#endif
    return true;
  }
};

}  // namespace headrace::net
