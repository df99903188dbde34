#include "headrace/blocks/qec/model/cudaq_chunks.h"

#include <algorithm>
#include <map>
#include <optional>
#include <set>
#include <string>

#include "headrace/blocks/qec/model/cudaq_rows.h"
#include "headrace/core/error.h"

namespace headrace::qec::detail {
namespace {

constexpr int64_t kMostChunkRounds = int64_t{1} << 34;

struct Link {
  std::string from, to;
};

struct Phase {
  YamlNode node;
  uint64_t repetitions = 1;
  std::vector<double> rates;
  SparseRows own_round, next_round;  ///< The faults of each detector.
  Rows observables;
};

Link read_link(const YamlNode& node) {
  node.allow_keys({"from", "to"});
  return {node.at("from").text(), node.at("to").text()};
}

Rows optional_rows(const YamlNode& map, const char* key, size_t fault_count) {
  const auto list = map.find(key);
  return list ? read_rows(*list, static_cast<uint32_t>(fault_count)) : Rows{};
}

void read_seams(const YamlNode& list, const Link& seam, Phase& phase) {
  std::vector<std::string> seen;
  for (const YamlNode& entry : list.items()) {
    entry.allow_keys({"name", "spec"});
    const YamlNode name = entry.at("name");
    if (name.text() != seam.from && name.text() != seam.to) {
      name.fail(unknown_name("seam", name.text(), {seam.from, seam.to}));
    }
    if (std::ranges::count(seen, name.text()) > 0) name.fail(fmt::format("seam {} is given twice", quote(name.text())));
    seen.push_back(name.text());
    const YamlNode spec = entry.at("spec");
    spec.allow_keys({"H_sparse", "O_sparse"});
    if (!optional_rows(spec, "O_sparse", phase.rates.size()).empty()) {
      spec.at("O_sparse").fail("a seam's own O_sparse is not supported; give the phase's");
    }
    (name.text() == seam.to ? phase.own_round : phase.next_round) =
        as_checks(optional_rows(spec, "H_sparse", phase.rates.size()));
  }
}

Phase read_phase(const YamlNode& spec, const Link& seam) {
  spec.allow_keys({"num_faults", "error_rates", "H_sparse", "O_sparse", "seam_specs"});
  Phase phase{spec};
  const auto fault_count = static_cast<size_t>(spec.at("num_faults").as_integer(1, kMostErrors));
  const YamlNode rates = spec.at("error_rates");
  for (const YamlNode& rate : rates.items()) {
    if (rate.as_number() < 0 || rate.as_number() > 1) rate.fail_expecting("a probability from 0 to 1");
    phase.rates.push_back(rate.as_number());
  }
  if (phase.rates.size() != fault_count) {
    rates.fail(fmt::format("error_rates has length {}; expected {}, the num_faults", phase.rates.size(), fault_count));
  }
  phase.observables = optional_rows(spec, "O_sparse", fault_count);
  phase.own_round = phase.next_round = as_checks(optional_rows(spec, "H_sparse", fault_count));
  const auto seams = spec.find("seam_specs");
  if ((seams && !seams->items().empty()) == (phase.own_round.size() > 0)) {
    spec.fail("a phase needs either H_sparse or seam_specs, and not both");
  }
  if (seams) read_seams(*seams, seam, phase);
  return phase;
}

/// The names of the phases from first to last, and of the one that repeats.
std::pair<std::vector<std::string>, std::optional<std::string>> read_chain(const YamlNode& list) {
  constexpr const char* kExpected = "connections must form one chain, in which at most one phase leads to itself";
  std::map<std::string, std::string> next;
  std::optional<std::string> repeated;
  for (const YamlNode& node : list.items()) {
    const Link link = read_link(node);
    const bool is_new =
        link.from == link.to ? !std::exchange(repeated, link.to) : next.emplace(link.from, link.to).second;
    if (!is_new) node.fail(kExpected);
  }
  std::set<std::string> followers;
  for (const auto& link : next) followers.insert(link.second);
  std::vector<std::string> chain;
  for (const auto& link : next) {
    if (!followers.contains(link.first)) chain = {link.first};
  }
  if (next.empty() && repeated) chain = {*repeated};
  while (!chain.empty() && chain.size() <= next.size() && next.contains(chain.back())) {
    chain.push_back(next[chain.back()]);
  }
  if (chain.size() != next.size() + 1 || next.contains(chain.back()) ||
      (repeated && std::ranges::count(chain, *repeated) == 0)) {
    list.fail(kExpected);
  }
  return {chain, repeated};
}

uint64_t read_repetitions(const YamlNode& chunks, size_t phase_count, bool repeats) {
  const auto rounds = chunks.find("num_rounds");
  const auto others = static_cast<int64_t>(phase_count) - 1;
  if (repeats) return chunks.at("num_rounds").as_integer(std::max<int64_t>(2, others), kMostChunkRounds) - others;
  if (rounds && rounds->as_integer() != others + 1) {
    rounds->fail_expecting(fmt::format("{}, since no phase leads to itself", phase_count));
  }
  return 1;
}

/// In their order. The last happens once, and has no next round.
std::vector<Phase> read_phases(const YamlNode& chunks) {
  const Link seam = read_link(chunks.at("seam"));
  if (seam.from == seam.to) chunks.at("seam").fail("seam leads from a name to itself; expected two names");
  std::map<std::string, Phase> by_name;
  std::vector<std::string> names;
  for (const YamlNode& entry : chunks.at("phases").items()) {
    entry.allow_keys({"name", "spec"});
    names.push_back(entry.at("name").text());
    if (!by_name.emplace(names.back(), read_phase(entry.at("spec"), seam)).second) {
      entry.fail(fmt::format("phase {} is given twice", quote(names.back())));
    }
  }
  const auto [chain, repeated] = read_chain(chunks.at("connections"));
  const uint64_t repetitions = read_repetitions(chunks, chain.size(), repeated.has_value());
  std::vector<Phase> phases;
  for (const std::string& name : chain) {
    if (!by_name.contains(name)) chunks.at("connections").fail(unknown_name("phase", name, names));
    if (name == repeated && repetitions == 0) continue;
    phases.push_back(by_name.at(name));
    if (name == repeated) phases.back().repetitions = repetitions;
  }
  if (phases.back().repetitions > 1) {
    --phases.back().repetitions;
    phases.push_back(phases.back());
    phases.back().repetitions = 1;
  }
  phases.back().next_round = {};
  return phases;
}

/// Returns the detectors of a round. Only the first phase may lack a round of its own.
uint32_t check_seams(const std::vector<Phase>& phases) {
  const size_t width = phases.back().own_round.size();
  for (const Phase& phase : phases) {
    const bool may_be_empty = &phase == &phases.front() && phase.repetitions == 1 && phase.own_round.size() == 0;
    if (width == 0 || (phase.own_round.size() != width && !may_be_empty) ||
        (phase.next_round.size() != width && &phase != &phases.back())) {
      phase.node.fail(
          fmt::format("this phase's seams have {} and {} rows; expected as many as the last phase's {}, and "
                      "at least 1",
                      phase.own_round.size(), phase.next_round.size(), width));
    }
    if (phase.observables.size() != phases.front().observables.size()) {
      phase.node.fail(fmt::format("this phase's O_sparse has {} rows; expected {}, as in the first",
                                  phase.observables.size(), phases.front().observables.size()));
    }
  }
  return static_cast<uint32_t>(width);
}

/// As in a flat O_sparse, a row with no entries is dropped.
void drop_empty_observables(std::vector<Phase>& phases) {
  for (size_t row = phases.front().observables.size(); row-- > 0;) {
    if (!std::ranges::all_of(phases, [&](const Phase& phase) { return phase.observables[row].empty(); })) continue;
    for (Phase& phase : phases) phase.observables.erase(phase.observables.begin() + static_cast<ptrdiff_t>(row));
  }
}

Passage passage_of(Phase phase) {
  const size_t width = phase.own_round.size();
  Passage passage{.repetitions = phase.repetitions, .detector_shift = width, .time_shift = {1, 0}};
  for (uint32_t detector = 0; detector < width; ++detector) passage.times.push_back({detector, 0, 0});
  for (size_t row = 0; row < phase.next_round.size(); ++row) phase.own_round.push_back(phase.next_round[row]);
  SparseRows observables;
  for (std::vector<uint32_t>& row : phase.observables) {
    cancel_pairs(row);
    observables.push_back(row);
  }
  passage.errors.detectors = phase.own_round.transposed(phase.rates.size());
  passage.errors.observables = observables.transposed(phase.rates.size());
  passage.errors.probabilities = std::move(phase.rates);
  return passage;
}

}  // namespace

std::pair<FoldedModel, uint32_t> read_chunks(const YamlNode& chunks) {
  chunks.allow_keys({"seam", "connections", "num_rounds", "phases"});
  std::vector<Phase> phases = read_phases(chunks);
  const uint32_t width = check_seams(phases);
  drop_empty_observables(phases);
  FoldedModel model{.observable_count = static_cast<uint32_t>(phases.front().observables.size())};
  if (model.observable_count > kMostObservables) {
    chunks.fail(fmt::format("O_sparse has {} rows; the limit is {}", model.observable_count, kMostObservables));
  }
  uint64_t rounds = 0;
  uint64_t targets = 0;
  for (Phase& phase : phases) {
    Passage& passage = model.whole.inner.emplace_back(passage_of(std::move(phase)));
    passage.first_detector = model.detector_count;
    passage.first_time = {static_cast<double>(rounds), 0};
    rounds += passage.repetitions;
    model.detector_count += passage.repetitions * passage.detector_shift;
    model.error_count += passage.repetitions * passage.errors.error_count();
    targets += passage.repetitions * passage.errors.detectors.indices.size();
  }
  if (model.detector_count > kMostDetectors || model.error_count > kMostErrors || targets > kMostTargets) {
    model.excess = fmt::format(
        "{}: dem_chunks has {} detectors, {} errors and {} targets; the limits are {}, {} and {}", chunks.origin(),
        model.detector_count, model.error_count, targets, kMostDetectors, kMostErrors, kMostTargets);
  }
  return {std::move(model), width};
}

FoldedModel without_repeats(const FoldedModel& model) {
  FoldedModel flat = fold(unroll(model));
  const uint64_t width = model.whole.inner.back().detector_shift;
  for (uint32_t detector = 0; detector < flat.detector_count; ++detector) {
    const uint64_t round = detector / width;
    flat.whole.times.push_back({detector, 0, static_cast<double>(round)});
  }
  return flat;
}

}  // namespace headrace::qec::detail
