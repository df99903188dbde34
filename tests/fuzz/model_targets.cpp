// Stim's models and CUDA-Q's configurations.
#include <algorithm>
#include <optional>
#include <utility>

#include "headrace/blocks/qec/model/cudaq_config.h"
#include "headrace/blocks/qec/model/dem.h"
#include "headrace/blocks/qec/model/model_summary.h"
#include "headrace/blocks/qec/window/rounds.h"
#include "headrace/blocks/qec/window/window_plan.h"
#include "headrace/core/error.h"
#include "headrace/tests/blocks/qec/window/kinds_in_turn.h"
#include "headrace/tests/fuzz/targets.h"

namespace headrace::fuzz {
namespace {

/// Larger models are parsed, but working on them would leave time for few inputs.
bool is_small(const qec::FoldedModel& folded) { return folded.detector_count <= 2000 && folded.error_count <= 2000; }

/// Such a size is within the limits, so all of it would be allocated.
bool holds_millions(std::string_view text) {
  for (size_t end = 0; end < text.size(); ++end) {
    const size_t start = std::exchange(end, std::min(text.size(), text.find_first_not_of("0123456789", end)));
    if (end - start >= 6 && end - start <= 8) return true;
  }
  return false;
}

/// Nothing if the model does not divide into such windows.
std::optional<qec::WindowPlan> try_windows(const qec::FoldedModel& model, const qec::WindowOptions& options) {
  try {
    return qec::plan_windows(model, options, true);
  } catch (const InputError&) {
    return std::nullopt;
  }
}

/// Does what `headrace inspect` does, and checks that the folding makes no difference to windows.
void examine(const qec::FoldedModel& folded, const qec::WindowOptions& windows) {
  qec::FoldedModel flat;
  try {
    flat = qec::fold(qec::unroll(folded));
    require(flat.error_count == folded.error_count);
    qec::describe(qec::summarize(qec::unroll(flat)), qec::describe_rounds(folded));
  } catch (const InputError& error) {
    throw std::logic_error(fmt::format("the parser gave an inconsistent model: {}", error.what()));
  }
  try_windows(folded, windows);
  const qec::WindowOptions by_size{.window = 5, .commit = 2, .detectors_per_round = 1};
  const std::optional<qec::WindowPlan> plan = try_windows(folded, by_size);
  if (!plan) return;
  const qec::WindowPlan expected = try_windows(flat, by_size).value();
  require(plan->kinds == expected.kinds && plan->window_count == expected.window_count);
  require(plan->committed_errors == expected.committed_errors);
  require(test::kinds_in_turn(*plan) == test::kinds_in_turn(expected));
}

}  // namespace

void model(std::string_view input) {
  const qec::FoldedModel folded = qec::parse_folded_dem(input);
  if (!is_small(folded)) return;
  examine(folded, {.window = 3, .commit = 1});
  require(qec::parse_dem(as_saved_on_windows(input)) == qec::unroll(folded));
}

void configuration(std::string_view input) {
  if (holds_millions(input)) return;
  for (const qec::CudaqDecoder& decoder : qec::parse_folded_config(input).decoders) {
    if (!is_small(*decoder.folded)) continue;
    examine(*decoder.folded, decoder.windows.value_or(qec::WindowOptions{.window = 2, .commit = 1}));
    const qec::CudaqDecoder whole = decoder.unrolled();
    require(whole.detector_measurements.size() == whole.model.detector_count);
    for (const uint32_t measurement : whole.detector_measurements.indices) require(measurement < whole.window_bits);
  }
}

}  // namespace headrace::fuzz
