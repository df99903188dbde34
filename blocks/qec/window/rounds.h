// Divides a model's detectors into rounds.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <tuple>
#include <vector>

#include "headrace/blocks/qec/model/window_options.h"
#include "headrace/blocks/qec/window/timeline.h"

namespace headrace::qec {

/// A round is a run of detectors: so many, or up to the next whose time is later than that of its first.
/// If there are none to be found, an InputError says what would work.
class Rounds {
 public:
  /// Of the options, only the sizes of rounds matter. `timeline` must outlive it.
  Rounds(const Timeline& timeline, const WindowOptions& options);

  /// Where the round that begins at `first` ends.
  uint64_t end_of(uint64_t first);

 private:
  double time_of(uint64_t detector);

  const Timeline& timeline_;
  uint32_t usual_size_;
  uint32_t first_size_;
  DetectorRange known_;
  std::vector<double> times_;
};

/// Notices when steps along a timeline have begun to repeat themselves.
class RepeatFinder {
 public:
  struct Repeat {
    uint64_t steps;      ///< In one period.
    uint64_t detectors;  ///< The same.
    uint64_t periods;    ///< From this step on. At least 1.
  };

  explicit RepeatFinder(const Timeline& timeline) : timeline_(timeline) {}

  /// `seen` begins with a round, and holds every detector on which this step depends.
  std::optional<Repeat> note(uint64_t step, DetectorRange seen);

 private:
  struct Visit {
    uint64_t step;
    uint64_t detector;
  };

  const Timeline& timeline_;

  /// By block, start, end and phase. An error written elsewhere can part one block into regions, which differ in end.
  std::map<std::tuple<const Passage*, uint64_t, uint64_t, uint64_t>, Visit> visits_;
};

/// For people: how many rounds there are and of what sizes, or why there are none.
std::string describe_rounds(const FoldedModel& model, const WindowOptions& options = {});

}  // namespace headrace::qec
