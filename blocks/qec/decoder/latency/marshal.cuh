// The steward of the first thread block. It starts each heat and names the winner.
#pragma once

#include <utility>

#include "headrace/blocks/qec/decoder/latency/shot_queue.cuh"
#include "headrace/blocks/qec/decoder/latency/steward.cuh"

namespace headrace::qec::latency {

class Marshal : Steward {
 public:
  using Steward::Steward;

  __device__ void lead() {
    quiet_answer_ = *race_.quiet_answer;
    const auto decode_shot = [&](const Shot& shot) {
      if (is_ahead_) join(shot);
      return recall_or_decode(shot);
    };
    const auto expect = [&](const Shot& shot, const DueShot& due) { order_ahead(shot, due); };
    residence_.wiring != nullptr ? serve_rings(race_, residence_, expect, decode_shot)
                                 : serve_window(race_, decode_shot);
    if (is_ahead_) withdraw();
    dismiss();
  }

  __device__ Outcome decode(const Shot& shot) {
    const uint32_t wants = wants_of(shot);
    Outcome best;
    HEADRACE_ROLLED
    for (uint32_t heat = 0; heat < race_.heats && !best.missed_deadline; ++heat) {
      const Order order{serial_ + 1, heat | wants, best.converged ? best.iterations - 1 : kNever};
      if (order.most_iterations == 0) break;
      ++serial_;
      if (!std::exchange(is_ahead_, false)) give(order, shot.detectors);
      const Standings standings = await_standings();
      if (heat == 0 || standings.outcome.converged || standings.outcome.aborted) {
        best = standings.outcome;
        best.aborted = best.aborted || !collect(order, standings.winner, shot.prediction, shot.correction);
      }
      close(order);
      if (best.aborted) break;
      best.missed_deadline = standings.outcome.missed_deadline;
    }
    return best;
  }

  /// Ends the kernel's other warps.
  __device__ void dismiss() { give({++serial_, Order::kLeave, 0}, nullptr); }

 private:
  static constexpr uint32_t kNever = UINT32_MAX;

  /// Of a shot whose answer may be recalled, with no heat. A lane tests each.
  static constexpr uint32_t kMostQuietBytes = kWarpSize;

  struct Standings {
    uint32_t winner = 0;  ///< The first team to have solved the shot, or else team 0.
    Outcome outcome;
  };

  /// What some teams have reported.
  struct Field {
    uint32_t winner;
    uint32_t solved_at;
    uint32_t slowest;  ///< Of those that still run.
    uint32_t earliest_cut;

    /// Only a lone chain goes on after a solution, and whenever a deadline then ends it, that is too early.
    __device__ static Field of(uint32_t team, const TeamReport& report) {
      const bool solved = report.has(TeamReport::kSolved);
      const uint32_t cut = solved ? 0 : report.iterations;
      return {team, solved ? report.iterations : kNever, report.has(TeamReport::kEnded) ? kNever : report.iterations,
              report.has(TeamReport::kCutShort) ? cut : kNever};
    }

    __device__ void add(const Field& later) {
      *this = {later.solved_at < solved_at ? later.winner : winner, min(solved_at, later.solved_at),
               min(slowest, later.slowest), min(earliest_cut, later.earliest_cut)};
    }
  };

  __device__ uint32_t wants_of(const Shot& shot) const {
    if (shot.correction != nullptr) return Order::kLongAnswer | Order::kCorrections;
    return race_.prediction_words() > 1 ? Order::kLongAnswer : 0;
  }

  /// Most shots of a small code fire no detector, and an answer depends on the shot alone, so that one is decoded once.
  __device__ Outcome recall_or_decode(const Shot& shot) {
    const uint32_t lane = lane_index();
    const bool is_short = (race_.detector_bytes - 1 < kMostQuietBytes) & (race_.prediction_words() <= 1) &
                          (shot.prediction != nullptr) & (shot.correction == nullptr);
    const bool quiet = is_short && !__any_sync(kWholeWarp, shot.detectors[min(lane, race_.detector_bytes - 1)] != 0);
    if (quiet && quiet_answer_ != 0) {
      if (lane < race_.prediction_bytes) shot.prediction[lane] = static_cast<uint8_t>(quiet_answer_ >> 8 * lane);
      return {static_cast<uint32_t>(quiet_answer_ >> 32), true};
    }
    const Outcome outcome = decode(shot);
    if (quiet && outcome.converged && !outcome.missed_deadline && !outcome.aborted) {
      // Each lane reads back the byte that it wrote.
      const uint32_t own_byte = lane < race_.prediction_bytes ? uint32_t{shot.prediction[lane]} << 8 * lane : 0;
      quiet_answer_ = uint64_t{outcome.iterations} << 32 | __reduce_or_sync(kWholeWarp, own_byte);
      if (lane == 0) *race_.quiet_answer = quiet_answer_;
    }
    return outcome;
  }

  __device__ void give(const Order& order, const uint8_t* detectors) {
    meet_steward();
    HEADRACE_ROLLED
    for (uint32_t index = lane_index(); index < order_words(); index += kWarpSize) {
      // The header's lanes read a word too, so that the warp does not divide.
      const uint32_t word = index - min(index, kOrderHeaderWords);
      const uint32_t fired = detectors != nullptr && race_.detector_bytes > 0 ? read_word(detectors, word) : 0;
      const uint32_t header = index == 0 ? order.command : order.most_iterations;
      const uint32_t payload = index < kOrderHeaderWords ? header : fired;
      if (gridDim.x > 1) store_relaxed(race_.order + index, stamped(order.serial, payload));
      if (index >= kOrderHeaderWords && detectors != nullptr) syndrome_[word] = fired;
    }
    post(order);
    meet_steward();
  }

  /// Has the other stewards watch the ring themselves, which spares the shot two trips through memory.
  __device__ void order_ahead(const Shot& shot, const DueShot& due) {
    static_assert(DueShot::kWords * sizeof(uint32_t) <= kMostQuietBytes);
    if (is_ahead_ || gridDim.x == 1 || race_.detector_bytes <= kMostQuietBytes) return;
    is_ahead_ = true;
    const Order order{serial_ + 1, wants_of(shot) | Order::kAhead, kNever};
    HEADRACE_ROLLED
    for (uint32_t index = lane_index(); index < order_words(); index += kWarpSize) {
      const uint32_t header = index == 0 ? order.command : order.most_iterations;
      const uint32_t payload = index < kOrderHeaderWords ? header : due.word(index - kOrderHeaderWords);
      store_relaxed(race_.order + index, stamped(order.serial, payload));
    }
    meet_steward();
    post(order);
  }

  /// Starts this thread block on the order that was given ahead.
  __device__ void join(const Shot& shot) {
    read_syndrome(shot.detectors);
    meet_steward();
  }

  /// Calls off an order whose shot never came. Every member answers even so, and has then read the order.
  __device__ void withdraw() {
    meet_steward();
    close({++serial_, Order::kAhead, kNever});
    const uint32_t last = race_.teams * race_.members - 1;
    HEADRACE_ROLLED
    for (uint32_t first = 0; first <= last; first += kWarpSize) {
      const uint64_t* place = race_.short_answers + min(first + lane_index(), last);
      if (!await(residence_, [&] { return stamp_of(read_notice(place)) == serial_; })) return;
    }
  }

  __device__ void close(const Order& order) {
    if (lane_index() != 0) return;
    board_.set_closed(true);
    if (gridDim.x > 1) store_relaxed(race_.order, stamped(order.serial, order.command | Order::kClosed));
  }

  /// The heat is decided once no team can still solve the shot as early as one has. Every team has by then run an
  /// iteration, so every steward has read the order, and it may be overwritten.
  __device__ Standings await_standings() const {
    // Spare lanes repeat the last team.
    const uint32_t own_team = min(lane_index(), race_.teams - 1);
    const uint64_t* own_place = board_.reports.place(race_.reports, own_team);
    TeamReport first;
    Field own;
    uint32_t solved_at = kNever;
    const bool decided = await(residence_, [&] {
      first = TeamReport::from(read_notice(own_place), serial_);
      own = Field::of(own_team, first);
      HEADRACE_ROLLED
      for (uint32_t skipped = kWarpSize; skipped < race_.teams; skipped += kWarpSize) {
        const uint32_t team = min(own_team + skipped, race_.teams - 1);
        own.add(Field::of(team, TeamReport::from(read_notice(own_place + (team - own_team)), serial_)));
      }
      solved_at = __reduce_min_sync(kWholeWarp, own.solved_at);
      return own.slowest >= solved_at;
    });
    const uint32_t winner = __reduce_min_sync(kWholeWarp, own.solved_at == solved_at ? own.winner : kNever);
    const bool solved = solved_at != kNever;
    const uint32_t iterations = solved ? solved_at : uniform(first.iterations);
    return {winner, {iterations, solved, __any_sync(kWholeWarp, own.earliest_cut < solved_at) != 0, !decided}};
  }

  /// An answer is the XOR of what the team's members give. False if the run is aborted.
  __device__ bool collect(const Order& order, uint32_t team, uint8_t* prediction, uint8_t* correction) const {
    const uint32_t first_member = team * race_.members;
    const uint64_t* place =
        board_.short_answers.place(race_.short_answers, first_member + min(lane_index(), race_.members - 1));
    uint64_t word = 0;
    if (!await(residence_, [&] { return stamp_of(word = read_notice(place)) == serial_; })) return false;
    if (order.has(Order::kLongAnswer)) {
      __threadfence();  // Pairs with the members' fence before their short answers.
      __syncwarp();
      collect_long(first_member, 0, prediction, race_.prediction_bytes);
      collect_long(first_member, race_.prediction_words(), correction, race_.correction_bytes);
      return true;
    }
    const uint32_t own_part = lane_index() < race_.members ? static_cast<uint32_t>(word) : 0;
    const uint32_t answer = __reduce_xor_sync(kWholeWarp, own_part) ^ race_.short_answer_offset;
    if (prediction != nullptr && lane_index() < race_.prediction_bytes) {
      prediction[lane_index()] = static_cast<uint8_t>(answer >> 8 * lane_index());
    }
    return true;
  }

  __device__ void collect_long(uint32_t first_member, uint32_t first_word, uint8_t* bytes, uint32_t byte_count) const {
    if (bytes == nullptr) return;
    const uint32_t* parts = race_.long_answers + size_t{first_member} * race_.answer_words() + first_word;
    HEADRACE_ROLLED
    for (uint32_t index = lane_index(); 4 * index < byte_count; index += kWarpSize) {
      uint32_t word = race_.answer_offset[first_word + index];
#pragma unroll 4
      for (uint32_t member = 0; member < race_.members; ++member) {
        word ^= __ldcg(parts + size_t{member} * race_.answer_words() + index);
      }
      HEADRACE_ROLLED
      for (uint32_t byte = 4 * index; byte < min(4 * index + 4, byte_count); ++byte, word >>= 8) {
        bytes[byte] = static_cast<uint8_t>(word);
      }
    }
  }

  uint64_t quiet_answer_ = 0;
  bool is_ahead_ = false;  ///< The other stewards have the next order.
};

}  // namespace headrace::qec::latency
