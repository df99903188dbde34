#include "headrace/blocks/qec/window/window_plan.h"

#include <algorithm>
#include <compare>
#include <utility>

#include "headrace/blocks/qec/window/rounds.h"
#include "headrace/core/bits.h"
#include "headrace/core/error.h"

namespace headrace::qec {
namespace {

/// Windows that no repeat block accounts for are built one by one, at some milliseconds each.
constexpr uint64_t kMostBuiltWindows = 1'000'000;

/// An order that depends only on what the errors are, so that equal windows come out equal however they are written.
/// Errors without detectors come last.
bool comes_before(const PlacedError& a, const PlacedError& b) {
  const std::span<const uint32_t> left = a.detectors();
  const std::span<const uint32_t> right = b.detectors();
  if (left.empty() != right.empty()) return right.empty();
  const auto by_detectors =
      std::lexicographical_compare_three_way(left.begin(), left.end(), right.begin(), right.end(),
                                             [&](uint32_t x, uint32_t y) { return a.shift + x <=> b.shift + y; });
  if (by_detectors != 0) return by_detectors < 0;
  if (!std::ranges::equal(a.observables(), b.observables())) {
    return std::ranges::lexicographical_compare(a.observables(), b.observables());
  }
  return std::pair(a.probability(), a.index) < std::pair(b.probability(), b.index);
}

class WindowPlanner {
 public:
  WindowPlanner(const FoldedModel& model, const WindowOptions& options)
      : timeline_(model),
        rounds_(timeline_, options),
        repeats_(timeline_),
        plan_{options, model.detector_count, model.error_count, model.observable_count} {}

  WindowPlan plan(bool with_corrections) && {
    uint64_t built = 0;
    for (uint64_t first = 0; first < plan_.detector_count;) {
      find_round_starts(first);
      if (const auto repeat = repeats_.note(plan_.window_count, {first, starts_.back() + 1})) {
        schedule(*repeat);
        first += repeat->periods * repeat->detectors;
        continue;
      }
      if (++built > kMostBuiltWindows) {
        throw InputError(
            "the model has over {} windows that no single repeat block accounts for; write each round's "
            "errors and detectors in the same repeat block",
            kMostBuiltWindows);
      }
      WindowKind kind = build_window();
      first += kind.shape.committed_detectors;
      schedule(std::move(kind));
    }
    plan_.round_count = (plan_.window_count - 1) * plan_.options.commit + starts_.size() - 1;
    plan_.entries.push_back({plan_.window_count});
    if (with_corrections) list_committed_errors();
    return std::move(plan_);
  }

 private:
  /// As far as an error that this window commits may reach. The last is only the end of a round.
  void find_round_starts(uint64_t first) {
    starts_ = {first};
    const uint64_t rounds = uint64_t{plan_.options.window} + plan_.options.commit;
    while (starts_.size() <= rounds && starts_.back() < plan_.detector_count) {
      starts_.push_back(rounds_.end_of(starts_.back()));
      if (starts_.size() - 1 <= plan_.options.window && starts_.back() - first > kMostDetectors) {
        throw InputError("a window of {} rounds would hold over {} detectors; use a smaller one", plan_.options.window,
                         kMostDetectors);
      }
    }
  }

  uint64_t start_of(uint64_t round) const { return starts_[std::min<uint64_t>(round, starts_.size() - 1)]; }

  /// A lone window keeps the caller's order, and so gives the answers of the model decoded whole.
  std::vector<PlacedError> sorted_errors(DetectorRange range) const {
    std::vector<PlacedError> errors = timeline_.errors_in(range);
    if (range.end == plan_.detector_count) {
      std::ranges::copy(timeline_.likely_hidden_errors(), std::back_inserter(errors));
    }
    if (range.first == 0 && range.end == plan_.detector_count) {
      std::ranges::sort(errors, {}, &PlacedError::index);
    } else {
      std::ranges::sort(errors, comes_before);
    }
    return errors;
  }

  WindowKind build_window() {
    const DetectorRange range{starts_[0], start_of(plan_.options.window)};
    const uint64_t commit_end = range.end == plan_.detector_count ? range.end : start_of(plan_.options.commit);
    const auto first_carried = static_cast<uint32_t>(8 * packed_size(plan_.observable_count));
    WindowKind kind{{static_cast<uint32_t>(range.end - range.first), static_cast<uint32_t>(commit_end - range.first)}};
    std::vector<uint32_t> detectors;
    std::vector<uint32_t> observables;
    for (const PlacedError& error : sorted_errors(range)) {
      const bool commits = error.detectors().empty() || error.shift + error.detectors().front() < commit_end;
      detectors.clear();
      observables.clear();
      if (commits) {
        check_reach(error, range);
        observables.assign(error.observables().begin(), error.observables().end());
        ++kind.shape.committed_errors;
      }
      for (const uint32_t written : error.detectors()) {
        const uint64_t detector = error.shift + written;
        if (detector < range.end) detectors.push_back(static_cast<uint32_t>(detector - range.first));
        if (!commits || detector < commit_end) continue;
        const auto carried = static_cast<uint32_t>(detector - commit_end);
        observables.push_back(first_carried + carried);
        kind.shape.carried_detectors = std::max(kind.shape.carried_detectors, carried + 1);
      }
      kind.model.probabilities.push_back(error.probability());
      kind.model.detectors.push_back(detectors);
      kind.model.observables.push_back(observables);
    }
    kind.model.detector_count = kind.shape.detectors;
    kind.model.observable_count = first_carried + kind.shape.carried_detectors;
    return kind;
  }

  void check_reach(const PlacedError& error, DetectorRange window) {
    if (error.detectors().empty()) return;
    const uint64_t first = error.shift + error.detectors().front();
    const uint64_t last = error.shift + error.detectors().back();
    if (last < window.end) return;
    const WindowOptions& options = plan_.options;
    uint64_t span = 0;
    for (uint64_t start = *(std::ranges::upper_bound(starts_, first) - 1); start <= last; ++span) {
      if (start > window.end + kMostDetectors) {
        throw InputError("error {} reaches from D{} to D{}, and a window holds at most {} detectors", error.index,
                         first, last, kMostDetectors);
      }
      start = rounds_.end_of(start);
    }
    const std::string cause = fmt::format("error {} spans {} rounds, from D{} to D{}", error.index, span, first, last);
    if (span > options.window) {
      throw InputError("{}, and a window holds {}; expected a window of at least {}", cause, options.window, span);
    }
    if (!plan_.warning.empty()) return;
    plan_.warning = fmt::format(
        "{}, and is committed by a window that does not see all of it, so mistakes will be "
        "frequent; make window - commit at least {}, and better several times that",
        cause, span - 1);
  }

  void schedule(WindowKind kind) {
    const auto index = static_cast<uint64_t>(std::ranges::find(plan_.kinds, kind) - plan_.kinds.begin());
    if (index == kMostWindowKinds) {
      throw InputError(
          "the model has over {} different windows, and each needs a decoder; give its rounds equal errors "
          "and probabilities, or use a larger commit",
          kMostWindowKinds);
    }
    if (index == plan_.kinds.size()) plan_.kinds.push_back(std::move(kind));
    if (plan_.entries.empty() || plan_.entries.back().period != 0 || plan_.entries.back().kind != index) {
      plan_.entries.push_back({plan_.window_count, 0, index});
    }
    ++plan_.window_count;
  }

  void schedule(const RepeatFinder::Repeat& repeat) {
    const ScheduleEntry& last = plan_.entries.back();
    const bool prolongs_last = last.period == 0 && last.first_window + repeat.steps <= plan_.window_count;
    if (!prolongs_last) plan_.entries.push_back({plan_.window_count, repeat.steps});
    plan_.window_count += repeat.periods * repeat.steps;
  }

  void list_committed_errors() {
    plan_.with_corrections = true;
    Arena arena(Device::cpu());
    const WindowSchedule schedule = plan_.upload_schedule(arena);
    WindowCursor window{};
    schedule.rewind(window);
    do {
      for (const PlacedError& error :
           sorted_errors({window.first_detector, window.first_detector + window.shape.committed_detectors})) {
        plan_.committed_errors.push_back(static_cast<uint32_t>(error.index));
      }
      schedule.advance(window);
    } while (window.index != 0);
  }

  Timeline timeline_;
  Rounds rounds_;
  RepeatFinder repeats_;
  WindowPlan plan_;
  std::vector<uint64_t> starts_;  ///< Of the rounds of the window in hand, and of some after it.
};

}  // namespace

WindowShape WindowPlan::largest_shape() const {
  WindowShape largest;
  for (const WindowKind& kind : kinds) {
    for (const auto field : {&WindowShape::detectors, &WindowShape::committed_detectors,
                             &WindowShape::carried_detectors, &WindowShape::committed_errors}) {
      largest.*field = std::max(largest.*field, kind.shape.*field);
    }
  }
  return largest;
}

std::string WindowPlan::description() const {
  if (window_count == 1) return fmt::format("1 window of {} rounds", round_count);
  return fmt::format("{} windows of {} rounds, in {} kinds", window_count, options.window, kinds.size());
}

WindowSchedule WindowPlan::upload_schedule(Arena& arena) const {
  std::vector<WindowShape> shapes;
  shapes.reserve(kinds.size());
  for (const WindowKind& kind : kinds) shapes.push_back(kind.shape);
  return {arena.copy(entries), arena.copy(shapes), static_cast<uint32_t>(entries.size() - 1), window_count};
}

WindowPlan plan_windows(const FoldedModel& model, const WindowOptions& options, bool with_corrections) {
  if (options.window == 0) throw InputError("window is 0; expected at least 1 round");
  if (options.commit == 0 || options.commit > options.window) {
    throw InputError("commit is {}, but a window can only commit rounds that it holds; expected 1 to {}, the window",
                     options.commit, options.window);
  }
  if (with_corrections && model.error_count > kMostErrors) {
    throw InputError("corrections would have {} bits for each shot, and the limit is {}; take the predictions alone",
                     model.error_count, kMostErrors);
  }
  return WindowPlanner(model, options).plan(with_corrections);
}

}  // namespace headrace::qec
