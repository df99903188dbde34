#include <cmath>

#include "headrace/core/atomic.h"
#include "headrace/core/error.h"
#include "headrace/core/kernel_block.h"

namespace headrace::qec {
namespace {

/// The normal distribution holds 95% within this many standard deviations.
constexpr double kZ = 1.959963984540054;

/// Wilson's score interval, which stays honest when there are few mistakes or none.
std::pair<double, double> confidence_interval(double mistakes, double shots) {
  const double centre = (mistakes + kZ * kZ / 2) / (shots + kZ * kZ);
  const double radius = kZ * std::sqrt(mistakes * (shots - mistakes) / shots + kZ * kZ / 4) / (shots + kZ * kZ);
  return {mistakes == 0 ? 0 : centre - radius, mistakes == shots ? 1 : centre + radius};
}

/// A sound decoder misses a flip about as often as it invents one, so this many inventions in a row are no chance.
constexpr uint64_t kTellingMistakes = 20;

struct CountMistakes {
  uint64_t* mistakes;
  uint64_t* mistakes_on_flips;  ///< In shots where some observable did flip.

  HEADRACE_HOST_DEVICE void each(const Work& work, uint64_t shot) const {
    const uint8_t* predicted = work.in[0].unit(shot);
    const uint8_t* actual = work.in[1].unit(shot);
    bool wrong = false;
    bool flipped = false;
    for (uint64_t byte = 0; byte < work.in[0].items.item_size; ++byte) {
      wrong |= predicted[byte] != actual[byte];
      flipped |= actual[byte] != 0;
    }
    if (wrong) atomic_add(mistakes, 1);
    if (wrong && flipped) atomic_add(mistakes_on_flips, 1);
  }
};

class ErrorCounter : public KernelBlock<CountMistakes> {
 public:
  using KernelBlock::KernelBlock;

  void stop(const Ending& ending) override {
    if (const std::string mismatch = length_mismatch(ending, "shots"); !mismatch.empty()) {
      throw InputError("{}", mismatch);
    }
    const uint64_t mistakes = arena().fetch(kernel().mistakes).front();
    report_ = {fmt::format("{} mistakes in {} shots", mistakes, ending.units),
               {{"shots", ending.units}, {"mistakes", mistakes}}};
    if (inputs[0].type.length == 0) report_.warnings.emplace_back("there are no observables, so no shot can be wrong");
    if (mistakes >= kTellingMistakes && arena().fetch(kernel().mistakes_on_flips).front() == 0) {
      report_.warnings.push_back(fmt::format(
          "all {} mistakes are in shots with no true observable set. Check that the input has its observables",
          mistakes));
    }
    if (ending.units == 0) return;
    const double rate = static_cast<double>(mistakes) / static_cast<double>(ending.units);
    const auto [low, high] = confidence_interval(static_cast<double>(mistakes), static_cast<double>(ending.units));
    report_.result += fmt::format(": error rate {:.2e} (95% interval {:.2e} to {:.2e})", rate, low, high);
    report_.figures.insert(report_.figures.end(),
                           {{"error_rate", rate}, {"error_rate_low", low}, {"error_rate_high", high}});
  }

  Report report() const override { return report_; }

 private:
  CountMistakes make_kernel() override { return {arena().zeros<uint64_t>(1), arena().zeros<uint64_t>(1)}; }

  Report report_;
};

const Registration<ErrorCounter> kErrorCounter{{
    .name = "error_counter",
    .summary = "Counts the shots with any observable predicted wrongly, and gives the rate with a confidence interval.",
    .details = "The interval is Wilson's, at 95%. Streams of unequal length are an error.",
    .inputs = {{.name = "predictions", .type = ItemType::bits(), .help = "What the decoder predicted."},
               {.name = "observables", .type = ItemType::bits(), .help = "What happened."}},
}};

}  // namespace
}  // namespace headrace::qec
