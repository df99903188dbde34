#include "headrace/bindings/cli/commands.h"
#include "headrace/bindings/cli/supervise.h"
#include "headrace/blocks/qec/model/model_cache.h"
#include "headrace/blocks/qec/model/model_summary.h"
#include "headrace/blocks/qec/relay_presets.h"
#include "headrace/blocks/qec/window/rounds.h"
#include "headrace/blocks/qec/window/window_params.h"
#include "headrace/blocks/qec/window/window_plan.h"

namespace headrace::cli {
namespace {

constexpr uint64_t kMostInspectedErrors = uint64_t{1} << 32;

std::string describe_model(const qec::CudaqDecoder& decoder, const Params& params) {
  const qec::FoldedModel& model = *decoder.folded;
  if (model.error_count > kMostInspectedErrors) {
    throw InputError("the model unrolls to {} errors; the limit is {}. Inspect it with fewer rounds", model.error_count,
                     kMostInspectedErrors);
  }
  const std::optional<qec::WindowOptions> windows = qec::window_options(params, decoder.windows);
  std::string sizes = qec::size_line("rounds", qec::describe_rounds(model, windows.value_or(qec::WindowOptions{})));
  if (windows) {
    const qec::WindowPlan plan = qec::plan_windows(model, *windows);
    sizes += qec::size_line("windows", plan.description());
    if (!plan.warning.empty()) print_warning(plan.warning);
  }
  if (model.excess.empty()) {
    const qec::ErrorModel unrolled = qec::unroll(model);
    const auto [preset, reason] = qec::suggest_preset(unrolled);
    sizes += qec::size_line("suggested preset", fmt::format("{}: {}", preset, reason));
    return qec::describe(qec::summarize(unrolled), sizes);
  }
  return qec::size_line("detectors", std::to_string(model.detector_count)) +
         qec::size_line("observables", std::to_string(model.observable_count)) + sizes +
         qec::size_line("errors", std::to_string(model.error_count)) +
         "\nIt is too large to unroll, so it can only be decoded in sliding windows.\n";
}

int inspect(const Arguments& arguments) {
  const bool is_stim = arguments.has("dem");
  if (is_stim == arguments.has("config")) {
    throw InputError("give either --dem FILE, a Stim model, or --config FILE, CUDA-Q's decoder YAML");
  }
  const Params params(qec::window_params(), assignments(arguments));
  const auto config = qec::shared_config(arguments.text(is_stim ? "dem" : "config"),
                                         is_stim ? qec::ModelFormat::kStim : qec::ModelFormat::kCudaq);
  std::string text;
  for (const qec::CudaqDecoder& decoder : config->decoders) {
    if (!text.empty()) text += "\n";
    if (!is_stim) {
      text += qec::size_line("decoder", fmt::format("{}, {}", decoder.id, decoder.type)) +
              qec::size_line("measurements", std::to_string(decoder.shot_bits()));
    }
    text += describe_model(decoder, params);
  }
  print_result(text);
  return kExitSuccess;
}

}  // namespace

Command inspect_command() {
  return {"inspect",
          "Describe a model, and point out what in it may surprise you.",
          "",
          {{"dem", "FILE", "Stim's detector error model. Give this or --config."},
           {"config", "FILE", "CUDA-Q's decoder YAML. Each of its decoders is described."},
           {.name = "set",
            .value_name = "OPTION=VALUE",
            .help = "Set window, commit or detectors_per_round, to see the windows.",
            .repeats = true}},
          "--dem flowgraphs/data/gross.dem",
          inspect};
}

}  // namespace headrace::cli
