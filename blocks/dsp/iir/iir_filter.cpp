// iir_filter, and fm_deemph, which is one.
#include <algorithm>

#include "headrace/blocks/dsp/filter_design.h"
#include "headrace/blocks/dsp/iir/recursion.h"
#include "headrace/blocks/dsp/samples.h"
#include "headrace/core/buffer.h"
#include "headrace/core/registry.h"

namespace headrace::dsp {
namespace {

using IirDesign = IirCoefficients (*)(const Params&);

IirCoefficients listed_coefficients(const Params& params) {
  for (const char* name : {"feedforward", "feedback"}) {
    const size_t count = params.numbers(name).size();
    if (count == 0 || count > Recursion::kHighestOrder + 1) {
      throw InputError("parameter '{}' has {} entries; expected 1 to {}. A longer filter is better as several in a row",
                       name, count, Recursion::kHighestOrder + 1);
    }
  }
  if (params.numbers("feedback")[0] == 0) throw InputError("parameter 'feedback' starts with 0; it usually is 1");
  return {params.numbers("feedforward"), params.numbers("feedback")};
}

IirCoefficients deemphasis_coefficients(const Params& params) {
  return fm_deemphasis(params.number("sample_rate"), params.number("tau"));
}

uint32_t order_of(const IirCoefficients& filter) {
  return static_cast<uint32_t>(std::max({filter.feedforward.size(), filter.feedback.size(), size_t{2}}) - 1);
}

std::vector<IirWeights> weights_of(const IirCoefficients& filter, uint32_t order) {
  if (order_of(filter) > order) {
    throw InputError("the order is {}, but the filter began with {}, and cannot grow", order_of(filter), order);
  }
  std::vector<IirWeights> weights(order + 1);
  for (size_t k = 0; k < filter.feedforward.size(); ++k) {
    weights[k].forward = filter.feedforward[k] / filter.feedback[0];
  }
  for (size_t k = 0; k < filter.feedback.size(); ++k) weights[k].back = filter.feedback[k] / filter.feedback[0];
  return weights;
}

template <IirDesign kDesign>
class IirFilter : public Block {
 public:
  explicit IirFilter(const BlockSetup& setup)
      : Block(setup), arena_(setup.device), filter_{.order = order_of(kDesign(setup.params))} {}

  void plan(const PlanContext& context) override {
    const size_t order = filter_.order;
    const auto weights = [order = filter_.order](const Params& params) { return weights_of(kDesign(params), order); };
    filter_.channels = carries_complex(inputs[0]) ? 2 : 1;
    filter_.weights = live_params.table(order + 1, weights);
    filter_.carried = arena_.zeros<double>(filter_.channels * order);
    if (!device().is_gpu()) return;
    filter_.leaps = live_params.table(Recursion::kLeaps * order * order,
                                      [weights](const Params& params) { return leap_matrices(weights(params)); });
    filter_.tile_states = arena_.zeros<double>(filter_.channels * order * Recursion::kFan);
    pace.most_units = uint64_t{Recursion::kFan} * Recursion::kTile;
    pace.steps_in_one_kernel = context.live;
  }

  void work(Work& work) override {
    work.units = work.units_before_wrap();
    const Recursion filter = filter_;
    const float* in = work.in[0].unit<float>(0);
    float* out = work.out[0].unit<float>(0);
    for (size_t first = 0; first < work.units * filter.channels; first += filter.channels) {
      for (size_t channel = 0; channel < filter.channels; ++channel) {
        double* state = filter.carried + channel * filter.order;
        out[first + channel] = static_cast<float>(filter.advance(in[first + channel], state, 1));
      }
    }
  }

#if HEADRACE_WITH_CUDA
  void enqueue(Work* work, Stream stream) override { enqueue_recursion(*this, filter_, work, stream); }
  bool can_reside() const override { return true; }
  ResidentKernel resident_kernel() override { return resident_recursion(filter_); }
#endif

  void stop(const Ending& ending) override {
    if (ending.failed) return;
    const auto usable = [](double entry) { return is_finite(static_cast<float>(entry)); };
    diverged_ = !std::ranges::all_of(arena_.fetch(filter_.carried), usable);
  }

  Report report() const override {
    if (!diverged_) return {};
    return {.warnings = {"the output ceased to be finite: an input was not, or the filter is unstable"}};
  }

 private:
  Arena arena_;
  Recursion filter_;
  bool diverged_ = false;
};

const Registration<IirFilter<listed_coefficients>> kIirFilter{{
    .name = "iir_filter",
    .summary = "Filters a signal with feedback, in double precision.",
    .details = "The coefficients are SciPy's b and a, up to order 16. A sample that is not finite spoils all after it.",
    .inputs = {{.name = "in", .type = kAnySample, .help = "The signal, as f32 or cf32."}},
    .outputs = {{.name = "out", .type = kAnySample, .help = "The filtered signal."}},
    .params = {{.name = "feedforward",
                .type = ParamType::kNumbers,
                .help = "The numerator: the weights of in[n], in[n - 1] and so on.",
                .required = true,
                .live = true},
               {.name = "feedback",
                .type = ParamType::kNumbers,
                .help = "The denominator: [1, -0.9] adds 0.9 out[n - 1].",
                .required = true,
                .live = true}},
}};

const Registration<IirFilter<deemphasis_coefficients>> kFmDeemph{{
    .name = "fm_deemph",
    .summary = "Undoes the pre-emphasis of broadcast FM, with a low-pass of one pole.",
    .inputs = {{.name = "in", .type = kRealSample, .help = "The demodulated audio."}},
    .outputs = {{.name = "out", .type = kRealSample, .help = "The audio, with its treble back at its true level."}},
    .params =
        {{.name = "sample_rate", .type = ParamType::kNumber, .help = "Of the audio.", .unit = "Hz", .required = true},
         {.name = "tau",
          .type = ParamType::kNumber,
          .help = "The time constant: 75e-6 in the Americas and South Korea, and 50e-6 elsewhere.",
          .default_value = 75e-6,
          .unit = "s",
          .live = true}},
}};

}  // namespace
}  // namespace headrace::dsp
