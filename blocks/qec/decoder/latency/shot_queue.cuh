// Where the marshal gets its shots: from a block's rings, or from a ShotWindow. One whole warp calls each function.
#pragma once

#include "headrace/blocks/qec/decoder/decode_tallies.h"
#include "headrace/blocks/qec/decoder/latency/race_board.cuh"
#include "headrace/core/resident_driver.cuh"

namespace headrace::qec::latency {

struct Outcome {
  uint32_t iterations = 0;
  bool converged = false;
  bool missed_deadline = false;
  bool aborted = false;
};

/// Where a shot and its answer lie. An output that nobody wants is null.
struct Shot {
  const uint8_t* detectors;
  uint8_t* prediction;
  uint8_t* converged;
  uint32_t* iterations;
  uint8_t* correction;

  __device__ static Shot in(const ShotWindow& window, uint64_t index) {
    const auto at = [&](const Span& span) { return span.present() ? span.at(index) : nullptr; };
    return {window.detectors.at(index), at(window.predictions), at(window.converged),
            reinterpret_cast<uint32_t*>(at(window.iterations)), at(window.corrections)};
  }
};

struct StepResult {
  uint32_t finished = 0;
  uint32_t missed_deadlines = 0;
};

/// A lane for each tally, because the answer waits for these instructions.
__device__ inline void count_shot(uint64_t* tallies, const Outcome& outcome) {
  const uint32_t ones = 1U << kShotTally | uint32_t{!outcome.converged} << kUnconvergedTally |
                        uint32_t{outcome.missed_deadline} << kMissedDeadlineTally;
  const uint32_t amount = lane_index() == kIterationTally ? outcome.iterations : ones >> lane_index() & 1;
  if (amount != 0) add_to_tally(tallies + lane_index(), amount);
}

/// Decodes the first of `count` shots, and goes on for as long as `step_ns` allows.
template <class ShotAt, class Decode>
__device__ StepResult decode_some(uint64_t count, uint32_t step_ns, uint64_t* tallies, const ShotAt& shot_at,
                                  const Decode& decode) {
  const auto began_ns = static_cast<uint32_t>(count > 1 ? clock_ns() : 0);
  StepResult result;
  while (result.finished < count) {
    const Shot shot = shot_at(result.finished);
    const Outcome outcome = decode(shot);
    if (outcome.aborted) break;
    if (shot.converged != nullptr) *shot.converged = outcome.converged ? 1 : 0;
    if (shot.iterations != nullptr) *shot.iterations = outcome.iterations;
    count_shot(tallies, outcome);
    result.missed_deadlines += outcome.missed_deadline ? 1 : 0;
    if (++result.finished < count && __any_sync(kWholeWarp, static_cast<uint32_t>(clock_ns()) - began_ns >= step_ns)) {
      break;
    }
  }
  return result;
}

/// Feeds `decode` until the stream ends, the run is aborted, or a single step is over. A resident kernel may first tell
/// `expect`, once or more, where the next shot will be. That shot may never come.
template <class Expect, class Decode>
__device__ void serve_rings(const Race& race, const Residence& residence, const Expect& expect, const Decode& decode) {
  __shared__ SharedWork shared;
  // An abort leaves the thread blocks out of step, so no later launch may race.
  const bool was_aborted = residence.aborted();
  shared.load(residence.wiring->work);
  Work& work = with_fixed_address(shared.work());
  ResidentDriver driver(residence, work);
  if (__any_sync(kWholeWarp, was_aborted)) return;
  Shot first{};
  const auto shot_at = [&](uint32_t index) { return index == 0 ? first : Shot::in(window_of(work), index); };
  uint64_t* cursor = residence.single_step() ? nullptr : residence.wiring->ports[0].end.nearby_writer_cursor();
  const auto prepare = [&] {
    first = Shot::in(window_of(work), 0);
    if (cursor != nullptr) expect(first, DueShot{first.detectors, cursor, work.in[0].first + 1});
  };
  while (driver.await_work(prepare)) {
    __syncwarp();  // One lane has acquired the cursor for all.
    const uint64_t count = residence.single_step() ? work.units : 1;
    const uint32_t finished = decode_some(count, race.step_ns, work.tallies, shot_at, decode).finished;
    __syncwarp();
    if (lane_index() == 0) work.units = finished;
    __syncwarp();
    driver.commit();
  }
}

template <class Decode>
__device__ void serve_window(const Race& race, const Decode& decode) {
  const ShotWindow& window = race.window == nullptr ? race.batch : *race.window;
  StepResult result;
  uint32_t finished = 0;
  const auto shot_at = [&](uint32_t index) { return Shot::in(window, finished + index); };
  do {
    result = decode_some(window.count - finished, race.step_ns, race.window_tallies, shot_at, decode);
    finished += result.finished;
  } while (race.window == nullptr && finished < window.count);
  if (race.window == nullptr || lane_index() != 0) return;
  race.window->finished = finished;
  race.window->missed_deadlines = result.missed_deadlines;
}

}  // namespace headrace::qec::latency
