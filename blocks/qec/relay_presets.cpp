#include "headrace/blocks/qec/relay_presets.h"

#include <algorithm>
#include <bit>
#include <span>
#include <unordered_set>

#include "headrace/blocks/qec/relay_params.h"
#include "headrace/core/error.h"

namespace headrace::qec {
namespace {

struct Preset {
  std::string name;
  std::vector<Setting> settings;
};

std::vector<Preset> all_presets() {
  const auto interval = [](double low, double high) { return Setting{"gamma_dist_interval", Value::List{low, high}}; };
  return {
      {"fast", {{"gamma0", 0.3}, interval(-0.2, 0.7), {"pre_iter", 40}, {"set_max_iter", 40}, {"num_sets", 100}}},
      {"accurate", {{"gamma0", 0.3}, {"alpha", 0.0}, {"stop_nconv", 10}}},
      // What IBM publishes for the rotated surface code, to two digits.
      {"surface", {{"gamma0", 0.65}, interval(-0.25, 0.99), {"stop_nconv", 5}}},
      {"colour", {{"gamma0", 0.3}, interval(-0.2, 0.8), {"alpha", 0.0}, {"set_max_iter", 30}, {"stop_nconv", 20}}},
  };
}

/// A model's errors of one or two detectors, which a matching decoder would take for the edges of its graph.
class MatchingEdges {
 public:
  explicit MatchingEdges(const SparseRows& errors) {
    for (size_t error = 0; error < errors.size(); ++error) {
      const auto detectors = errors[error];
      if (detectors.size() == 1 || detectors.size() == 2) keys_.insert(key_of(detectors.front(), detectors.back()));
    }
  }

  /// Whether some of these edges, with no detector in common, flip exactly `detectors`.
  bool make_up(std::span<const uint32_t> detectors) const {
    return detectors.size() <= kMostDetectorsTried && make_up_rest(detectors, 0);
  }

 private:
  /// The search is exponential, and a surface code's errors have four at most.
  static constexpr size_t kMostDetectorsTried = 6;

  static uint64_t key_of(uint32_t one, uint32_t other) {
    return uint64_t{std::min(one, other)} << 32 | std::max(one, other);
  }

  bool make_up_rest(std::span<const uint32_t> detectors, uint32_t covered) const {
    const auto first = static_cast<size_t>(std::countr_one(covered));
    if (first == detectors.size()) return true;
    for (size_t partner = first; partner < detectors.size(); ++partner) {
      if ((covered >> partner & 1) != 0 || !keys_.contains(key_of(detectors[first], detectors[partner]))) continue;
      if (make_up_rest(detectors, covered | 1U << first | 1U << partner)) return true;
    }
    return false;
  }

  std::unordered_set<uint64_t> keys_;
};

}  // namespace

std::vector<std::string> preset_names() { return names_of(all_presets()); }

std::vector<Setting> preset_settings(std::string_view name) {
  const std::vector<Preset> presets = all_presets();
  const auto preset = std::ranges::find(presets, name, &Preset::name);
  if (preset == presets.end()) throw InputError("{}", unknown_name("preset", name, names_of(presets)));
  return preset->settings;
}

RelayOptions preset_options(std::string_view name) {
  return with_params(std::nullopt, Params(relay_params(), preset_settings(name)));
}

PresetSuggestion suggest_preset(const ErrorModel& model) {
  const MatchingEdges edges(model.detectors);
  size_t unmatchable = 0;
  bool has_boundary = false;
  for (size_t error = 0; error < model.error_count(); ++error) {
    const auto detectors = model.detectors[error];
    if (!edges.make_up(detectors)) ++unmatchable;
    // In a planar code an observable runs along a boundary, where a qubit has fewer checks. In a code without
    // boundaries, only faulty measurements flip so few detectors.
    has_boundary |= !detectors.empty() && detectors.size() <= 2 && !model.observables[error].empty();
  }
  // A few larger errors, as at a twist or a transversal gate, leave it a surface code.
  if (100 * unmatchable <= model.error_count()) {
    return {"surface", "its errors split into parts of at most two detectors"};
  }
  if (has_boundary) return {"colour", "its errors do not split into pairs of detectors, and its code has boundaries"};
  return {"accurate", "it looks like a qLDPC code; fast trades accuracy for speed"};
}

}  // namespace headrace::qec
