#include "headrace/blocks/qec/window/rounds.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "headrace/core/error.h"

namespace headrace::qec {
namespace {

constexpr uint64_t kTimesAtOnce = 4096;

/// Shifts that are no whole numbers add up differently inside a repeat block and outside it.
bool is_later(double time, double than) { return time - than > 1e-6 + 1e-14 * std::abs(than); }

}  // namespace

Rounds::Rounds(const Timeline& timeline, const WindowOptions& options)
    : timeline_(timeline),
      usual_size_(options.detectors_per_round),
      first_size_(options.boundary_detectors != 0 ? options.boundary_detectors : usual_size_) {
  const uint64_t count = timeline.detector_count();
  if (count == 0) throw InputError("the model has no detectors, and so no rounds");
  if (usual_size_ == 0) return;
  if (first_size_ == usual_size_ && count % usual_size_ != 0) {
    throw InputError("rounds of {} detectors do not add up to the model's {}; expected a size that divides it",
                     usual_size_, count);
  }
  const uint64_t boundaries = uint64_t{2} * first_size_;
  if (first_size_ != usual_size_ && (count < boundaries || (count - boundaries) % usual_size_ != 0)) {
    throw InputError(
        "a first and a last round of {} detectors, with rounds of {} between, do not add up to the model's {}",
        first_size_, usual_size_, count);
  }
}

uint64_t Rounds::end_of(uint64_t first) {
  const uint64_t count = timeline_.detector_count();
  if (usual_size_ != 0) return std::min(count, first + (first == 0 ? first_size_ : usual_size_));
  const double time = time_of(first);
  for (uint64_t detector = first + 1; detector < count; ++detector) {
    if (detector - first > kMostDetectors) {
      throw InputError(
          "no rounds can be found: over {} detectors from D{} on are no later than {}; give detectors_per_round",
          kMostDetectors, first, time);
    }
    if (is_later(time_of(detector), time)) return detector;
  }
  if (first == 0) {
    throw InputError(
        "no rounds can be found: no detector is later than D0, whose time is {}; give times as the third "
        "coordinate, or the second of two, or give detectors_per_round",
        time);
  }
  return count;
}

double Rounds::time_of(uint64_t detector) {
  if (detector < known_.first || detector >= known_.end) {
    known_ = {detector, std::min(timeline_.detector_count(), detector + kTimesAtOnce)};
    times_ = timeline_.times_in(known_);
  }
  const double time = times_[detector - known_.first];
  if (!std::isnan(time)) return time;
  throw InputError(
      "no rounds can be found: D{} has no time, which is the third coordinate, or the second of two; "
      "give the detectors coordinates, or give detectors_per_round",
      detector);
}

std::optional<RepeatFinder::Repeat> RepeatFinder::note(uint64_t step, DetectorRange seen) {
  if (seen.first == 0) return std::nullopt;  // The first round may have a size of its own.
  for (const PeriodicRegion& region : timeline_.regions_around(seen)) {
    const auto [visit, is_new] = visits_.try_emplace(
        {region.block, region.start, region.end, seen.first % region.period}, Visit{step, seen.first});
    if (is_new) continue;
    const Visit earlier = std::exchange(visit->second, {step, seen.first});
    const uint64_t detectors = seen.first - earlier.detector;
    const uint64_t periods = (region.end - seen.end) / detectors;
    if (periods > 0) return Repeat{step - earlier.step, detectors, periods};
  }
  return std::nullopt;
}

std::string describe_rounds(const FoldedModel& model, const WindowOptions& options) {
  try {
    const Timeline timeline(model);
    Rounds rounds(timeline, options);
    RepeatFinder repeats(timeline);
    uint64_t count = 0;
    uint64_t least = UINT64_MAX;
    uint64_t most = 0;
    for (uint64_t first = 0, steps = 0; first < model.detector_count; ++steps) {
      if (steps == kMostDetectors) return fmt::format("over {}; no single repeat block accounts for them", count);
      const uint64_t end = rounds.end_of(first);
      least = std::min(least, end - first);
      most = std::max(most, end - first);
      const auto step = repeats.note(count, {first, end + 1}).value_or(RepeatFinder::Repeat{1, end - first, 1});
      count += step.periods * step.steps;
      first += step.periods * step.detectors;
    }
    return least == most ? fmt::format("{}, of {} detectors each", count, most)
                         : fmt::format("{}, of {} to {} detectors", count, least, most);
  } catch (const InputError& obstacle) {
    return obstacle.what();
  }
}

}  // namespace headrace::qec
