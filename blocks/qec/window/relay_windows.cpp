#include "headrace/blocks/qec/window/relay_windows.h"

#include <utility>

#include "headrace/blocks/qec/decoder/clipped_priors.h"
#include "headrace/blocks/qec/window/batch_engines.h"
#include "headrace/core/error.h"

namespace headrace::qec {

Arithmetic choose_arithmetic(const RelayOptions& options, const WindowPlan& plan) {
  if (!options.explicit_gammas.empty()) {
    throw InputError(
        "explicit_gammas cannot be combined with window, since equal windows share their strengths; "
        "use gamma_dist_interval and seed");
  }
  Arithmetic arithmetic = Arithmetic::kFixed;
  for (const WindowKind& kind : plan.kinds) {
    const Arithmetic own = choose_arithmetic(options, prepare(kind.model));
    if (own != Arithmetic::kFixed) arithmetic = own;
  }
  return arithmetic;
}

std::vector<std::unique_ptr<CpuEngine>> make_kind_engines(const WindowPlan& plan, RelayOptions options,
                                                          ThreadPool& pool, Goal goal) {
  options.arithmetic = choose_arithmetic(options, plan);
  std::vector<std::unique_ptr<CpuEngine>> engines;
  engines.reserve(plan.kinds.size());
  for (const WindowKind& kind : plan.kinds) {
    engines.push_back(make_relay_engine(prepare(kind.model), options, pool, goal));
  }
  return engines;
}

std::unique_ptr<CpuEngine> make_relay_engine(const WindowPlan& plan, const RelayOptions& options, ThreadPool& pool,
                                             Goal goal) {
  return make_batch_engine(plan, make_kind_engines(plan, options, pool, goal));
}

std::vector<std::unique_ptr<GpuEngine>> make_kind_engines(const WindowPlan& plan, RelayOptions options, Device gpu,
                                                          Goal goal) {
  options.arithmetic = choose_arithmetic(options, plan);
  std::vector<std::unique_ptr<GpuEngine>> engines;
  engines.reserve(plan.kinds.size());
  for (const WindowKind& kind : plan.kinds) {
    engines.push_back(make_relay_engine(prepare(kind.model), options, gpu, goal));
  }
  return engines;
}

std::unique_ptr<GpuEngine> make_relay_engine(const WindowPlan& plan, const RelayOptions& options, Device gpu,
                                             Goal goal) {
  [[maybe_unused]] auto engines = make_kind_engines(plan, options, gpu, goal);
#if HEADRACE_WITH_CUDA
  return make_batch_engine(plan, std::move(engines), gpu);
#else
  throw std::logic_error("a build without CUDA made an engine for a GPU");
#endif
}

DecodeMethod windowed_method(std::shared_ptr<const FoldedModel> model, const WindowOptions& windows,
                             const RelayOptions& options, std::vector<std::string>& warnings) {
  const WindowPlan plan = plan_windows(*model, windows);
  if (plan.detector_count > UINT32_MAX || plan.error_count > UINT32_MAX) {
    throw InputError("the model has {} detectors and {} errors, and a Decoder takes {} of each; use 'headrace serve'",
                     plan.detector_count, plan.error_count, UINT32_MAX);
  }
  if (!plan.warning.empty()) warnings.push_back(plan.warning);
  const auto plan_for = [model = std::move(model), windows](Duties duties) {
    refuse_in_windows(duties.extras);
    return plan_windows(*model, windows, duties.corrections);
  };
  DecodeMethod method;
  method.shape = {static_cast<uint32_t>(plan.detector_count), plan.observable_count,
                  static_cast<uint32_t>(plan.error_count)};
  method.on_cpu = [=](Duties duties, ThreadPool& pool) { return make_relay_engine(plan_for(duties), options, pool); };
  method.on_gpu = [=](Duties duties, Device gpu, Goal goal) {
    return make_relay_engine(plan_for(duties), options, gpu, goal);
  };
  method.corrections_are_extra = true;
  method.arithmetic = choose_arithmetic(options, plan);
  method.advice = relay_advice(options);
  warn_of_clipped_priors(prepare(plan.kinds.front().model), options, method.arithmetic, warnings,
                         " of the first window");
  return method;
}

void refuse_in_windows(Extras extras) {
  if (!extras.any()) return;
  throw InputError("{} cannot be combined with window; do without, or decode shots whole", extras.priors ? "priors"
                                                                                           : extras.marginals
                                                                                               ? "marginals"
                                                                                               : "confidence");
}

}  // namespace headrace::qec
