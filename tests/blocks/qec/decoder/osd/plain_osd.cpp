#include "headrace/tests/blocks/qec/decoder/osd/plain_osd.h"

#include <algorithm>
#include <cmath>
#include <iterator>
#include <map>
#include <numeric>
#include <optional>
#include <utility>

#include "headrace/core/bits.h"

namespace headrace::test {
namespace {

using Indices = std::vector<uint32_t>;  ///< In rising order.

Indices sum_of(const Indices& left, const Indices& right) {
  Indices sum;
  std::ranges::set_symmetric_difference(left, right, std::back_inserter(sum));
  return sum;
}

/// Some variables, and the checks that they leave unexplained.
struct Combination {
  Indices checks;
  Indices variables;
};

/// By the first of their checks.
using Basis = std::map<uint32_t, Combination>;

Combination reduced_by(const Basis& basis, Combination left) {
  while (!left.checks.empty() && basis.contains(left.checks.front())) {
    const Combination& right = basis.at(left.checks.front());
    left = {sum_of(left.checks, right.checks), sum_of(left.variables, right.variables)};
  }
  return left;
}

Indices likeliest_first(const qec::PreparedModel& model, const float* marginals) {
  Indices order(model.variable_count());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, {}, [&](uint32_t variable) {
    const uint32_t error = model.representatives[variable];
    return std::pair(get_bit(model.correction_offset.data(), error) ? -marginals[error] : marginals[error],
                     std::clamp(std::round(8 * model.log_likelihoods[variable]), 1.0, 255.0));
  });
  return order;
}

/// What may be added to a solution. `spares` holds each spare variable with those of the basis that cancel it.
std::vector<Indices> changes_to_try(const std::vector<Indices>& spares, const qec::RelayOptions& options) {
  std::vector<Indices> changes(1);
  if (options.osd_method == qec::OsdMethod::kOsd0 || options.osd_order == 0) return changes;
  const size_t leading = std::min<size_t>(options.osd_order, spares.size());
  if (options.osd_method == qec::OsdMethod::kExhaustive) {
    for (size_t spare = 0; spare < leading; ++spare) {
      for (size_t earlier = 0; earlier < size_t{1} << spare; ++earlier) {
        changes.push_back(sum_of(changes[earlier], spares[spare]));
      }
    }
    return changes;
  }
  changes.insert(changes.end(), spares.begin(), spares.end());
  for (size_t first = 0; first < leading; ++first) {
    for (size_t second = first + 1; second < leading; ++second) {
      changes.push_back(sum_of(spares[first], spares[second]));
    }
  }
  return changes;
}

std::optional<Indices> solve_plainly(const qec::PreparedModel& model, const qec::RelayOptions& options,
                                     const uint8_t* detectors, const float* marginals) {
  Basis basis;
  std::vector<Indices> spares;
  for (const uint32_t variable : likeliest_first(model, marginals)) {
    const auto checks = model.checks[variable];
    const Combination rest = reduced_by(basis, {{checks.begin(), checks.end()}, {variable}});
    if (rest.checks.empty()) {
      spares.push_back(rest.variables);
    } else {
      basis[rest.checks.front()] = rest;
    }
  }
  Indices syndrome;
  for (uint32_t check = 0; check < model.detector_count; ++check) {
    if (get_bit(detectors, check) != get_bit(model.detector_offset.data(), check)) syndrome.push_back(check);
  }
  const Combination first = reduced_by(basis, {syndrome, {}});
  if (!first.checks.empty()) return std::nullopt;

  std::vector<Indices> solutions;
  for (const Indices& change : changes_to_try(spares, options)) solutions.push_back(sum_of(first.variables, change));
  return *std::ranges::min_element(solutions, {}, [&](const Indices& solution) {
    int64_t weight = 0;
    for (const uint32_t variable : solution) weight += std::lround(4096 * model.log_likelihoods[variable]);
    return weight;
  });
}

}  // namespace

FullAnswers with_plain_osd(FullAnswers answers, const qec::ErrorModel& model, const qec::RelayOptions& options,
                           const Shots& shots) {
  const qec::PreparedModel prepared = qec::prepare(model);
  for (size_t shot = 0; shot < shots.count; ++shot) {
    if (answers.plain.converged[shot] != 0) continue;
    const auto solution =
        solve_plainly(prepared, options, shots.detectors.data() + shot * packed_size(model.detector_count),
                      answers.marginals.data() + shot * model.error_count());
    if (!solution) continue;
    answers.plain.converged[shot] = 1;
    uint8_t* prediction = answers.plain.predictions.data() + shot * packed_size(model.observable_count);
    uint8_t* correction = answers.plain.corrections.data() + shot * packed_size(model.error_count());
    std::ranges::copy(prepared.observable_offset, prediction);
    std::ranges::copy(prepared.correction_offset, correction);
    for (const uint32_t variable : *solution) {
      for (const uint32_t observable : prepared.observables[variable]) flip_bit(prediction, observable);
      flip_bit(correction, prepared.representatives[variable]);
    }
  }
  return answers;
}

}  // namespace headrace::test
