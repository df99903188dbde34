#include <bit>
#include <cmath>

#include "headrace/core/atomic.h"
#include "headrace/core/error.h"
#include "headrace/core/item_text.h"
#include "headrace/core/kernel_block.h"

namespace headrace {
namespace {

struct Tally {
  uint64_t mismatches = 0;
  uint64_t first_mismatch = kUnbounded;
};

struct Compare {
  ItemType type;
  double absolute_tolerance;
  double relative_tolerance;
  uint64_t max_mismatches;
  Tally* tally;
  uint8_t* first_pair;  ///< The first differing item of a, then of b.

  HEADRACE_HOST_DEVICE void each(const Work& work, uint64_t unit) const {
    if (first_unlike(work.in[0].unit(unit), work.in[1].unit(unit), work.in[0].items.item_size) == kUnbounded) return;
    atomic_add(&tally->mismatches, 1);
    atomic_min(&tally->first_mismatch, work.first_unit + unit);
  }

  HEADRACE_HOST_DEVICE void step(Work& work) const {
    if (tally->mismatches > 0 && tally->first_mismatch >= work.first_unit) {
      const uint64_t size = work.in[0].items.item_size;
      for (uint32_t side = 0; side < 2; ++side) {
        Team{}.copy(first_pair + side * size, work.in[side].unit(tally->first_mismatch - work.first_unit), size);
      }
    }
    work.failed = tally->mismatches > max_mismatches;
  }

  /// The index of the first scalar that does not match, or kUnbounded.
  HEADRACE_HOST_DEVICE uint64_t first_unlike(const uint8_t* a, const uint8_t* b, uint64_t size) const {
    return visit_scalar_type(type.element, [&]<class T>(T) -> uint64_t {
      const uint64_t count = size / sizeof(T);
      for (uint64_t i = 0; i < count; ++i) {
        if (!close(reinterpret_cast<const T*>(a)[i], reinterpret_cast<const T*>(b)[i])) return i;
      }
      return kUnbounded;
    });
  }

  template <class T>
  HEADRACE_HOST_DEVICE bool close(T a, T b) const {
    if (a == b) return true;
    double distance = 0;
    if constexpr (std::is_integral_v<T>) {
      // Subtracting first keeps neighbouring 64-bit integers apart.
      distance = static_cast<double>(static_cast<uint64_t>(std::max(a, b)) - static_cast<uint64_t>(std::min(a, b)));
    } else {
      distance = std::fabs(static_cast<double>(a) - static_cast<double>(b));
    }
    return distance < INFINITY && distance <= absolute_tolerance + relative_tolerance * std::fabs(double(b));
  }
};

double tolerance(const Params& params, const char* name) {
  const double value = params.number(name);
  if (value < 0) throw InputError("parameter '{}' is {}; expected 0 or more", name, value);
  return value;
}

/// Where two long items part, since their quotes are cut short.
std::string first_difference(const Compare& compare, const uint8_t* a, const uint8_t* b) {
  const uint64_t scalar = compare.first_unlike(a, b, compare.type.size());
  if (compare.type.element != Element::kBit) return fmt::format(" (from number {} on)", scalar);
  return fmt::format(" (from bit {} on)", 8 * scalar + std::countr_zero(static_cast<uint8_t>(a[scalar] ^ b[scalar])));
}

class CheckCompare : public KernelBlock<Compare> {
 public:
  explicit CheckCompare(const BlockSetup& setup)
      : KernelBlock(setup),
        absolute_tolerance_(tolerance(setup.params, "tolerance")),
        relative_tolerance_(tolerance(setup.params, "relative_tolerance")),
        max_mismatches_(setup.params.count("max_mismatches")) {}

  void stop(const Ending& ending) override {
    compared_ = ending.units;
    tally_ = arena().fetch(kernel().tally).front();
    if (tally_.mismatches > max_mismatches_) {
      throw RunError("{}. {} of the first {} items differ, and max_mismatches is {}", describe_first_mismatch(),
                     tally_.mismatches, compared_, max_mismatches_);
    }
    if (ending.failed) return;
    if (const std::string mismatch = length_mismatch(ending, "items"); !mismatch.empty()) {
      throw RunError("{}", mismatch);
    }
    if (compared_ == 0) throw RunError("nothing was compared: no items arrived");
    result_ = fmt::format("{} of {} items match", compared_ - tally_.mismatches, compared_);
    if (tally_.mismatches > 0) result_ += "; " + describe_first_mismatch();
  }

  Report report() const override {
    const Value first = tally_.mismatches > 0 ? Value(tally_.first_mismatch) : Value();
    return {result_, {{"compared", compared_}, {"mismatches", tally_.mismatches}, {"first_mismatch", first}}};
  }

 private:
  Compare make_kernel() override {
    const ItemType type = inputs[0].type;
    if (type.size() == 0) throw InputError("items of type {} hold nothing to compare", type.name());
    if (type.element == Element::kBit && absolute_tolerance_ + relative_tolerance_ > 0) {
      throw InputError("a tolerance means nothing for {} items; use max_mismatches", type.name());
    }
    return {type,
            absolute_tolerance_,
            relative_tolerance_,
            max_mismatches_,
            arena().copy(std::vector<Tally>(1)),
            arena().zeros<uint8_t>(2 * type.size())};
  }

  std::string describe_first_mismatch() {
    const ItemType type = inputs[0].type;
    const std::vector<uint8_t> pair = arena().fetch(kernel().first_pair);
    const Value a = item_to_value(type, pair.data());
    const Value b = item_to_value(type, pair.data() + type.size());
    return fmt::format("item {} is the first to differ{}: a is {} and b is {}", tally_.first_mismatch,
                       type.length > 1 ? first_difference(kernel(), pair.data(), pair.data() + type.size()) : "",
                       quote(a.spelled()), quote(b.spelled()));
  }

  double absolute_tolerance_;
  double relative_tolerance_;
  uint64_t max_mismatches_;
  uint64_t compared_ = 0;
  Tally tally_;
  std::string result_;
};

const Registration<CheckCompare> kCheckCompare{{
    .name = "check_compare",
    .summary = "Fails the run unless two streams hold the same items.",
    .details = "Two numbers match if |a - b| <= tolerance + relative_tolerance * |b|. NaN matches nothing. "
               "Streams of unequal length fail, and so do empty ones. Tags are not compared.",
    .inputs = {{.name = "a", .help = "The stream under test."}, {.name = "b", .help = "The expected stream."}},
    .params = {{.name = "tolerance",
                .type = ParamType::kNumber,
                .help = "The allowed absolute difference.",
                .default_value = 0},
               {.name = "relative_tolerance",
                .type = ParamType::kNumber,
                .help = "The allowed difference as a fraction of |b|.",
                .default_value = 0},
               {.name = "max_mismatches",
                .type = ParamType::kCount,
                .help = "How many items may differ. One more ends the run.",
                .default_value = 0}},
}};

}  // namespace
}  // namespace headrace
