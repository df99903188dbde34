#include "headrace/core/portable.h"

#define R123_CUDA_DEVICE HEADRACE_HOST_DEVICE
#include <Random123/philox.h>

#include "headrace/blocks/qec/model_params.h"
#include "headrace/blocks/qec/sampling_tables.h"
#include "headrace/core/bits.h"
#include "headrace/core/error.h"
#include "headrace/core/kernel_block.h"

namespace headrace::qec {
namespace {

/// One shot's random numbers: Philox, keyed by the seed and counting from the shot's index.
class ShotRandom {
 public:
  HEADRACE_HOST_DEVICE ShotRandom(uint64_t seed, uint64_t shot)
      : key_{{static_cast<uint32_t>(seed), static_cast<uint32_t>(seed >> 32)}},
        counter_{{0, 0, static_cast<uint32_t>(shot), static_cast<uint32_t>(shot >> 32)}} {}

  HEADRACE_HOST_DEVICE uint64_t next_63_bits() {
    has_spare_ = !has_spare_;
    if (!has_spare_) return spare_;
    const philox4x32_ctr_t words = philox4x32(counter_, key_);
    if (++counter_.v[0] == 0) ++counter_.v[1];
    spare_ = uint64_t{words.v[2]} << 31 | words.v[3] >> 1;
    return uint64_t{words.v[0]} << 31 | words.v[1] >> 1;
  }

 private:
  philox4x32_key_t key_;
  philox4x32_ctr_t counter_;
  uint64_t spare_ = 0;
  bool has_spare_ = false;
};

struct Thresholds {
  const uint64_t* values;
  uint32_t count;

  /// The index of the first cumulative threshold above the draw.
  HEADRACE_HOST_DEVICE uint32_t pick(uint64_t draw) const {
    uint32_t first = 0;
    for (uint32_t left = count; left > 1; left -= left / 2) {
      first += values[first + left / 2 - 1] <= draw ? left / 2 : 0;
    }
    return first;
  }
};

struct Targets {
  const uint32_t* starts;
  const uint32_t* indices;

  HEADRACE_HOST_DEVICE void flip(uint32_t error, uint8_t* bits, uint64_t shift = 0) const {
    for (uint32_t entry = starts[error]; entry < starts[error + 1]; ++entry) flip_bit(bits, shift + indices[entry]);
  }
};

/// A repeat block.
struct Loop {
  uint64_t repetitions;
  uint64_t detector_shift;
};

/// Errors that are sampled together, once for each pass of the repeat blocks around them.
struct Stretch {
  Thresholds event_counts, rare, common;
  const uint32_t* rare_errors;
  const uint32_t* common_errors;
  Targets detectors, observables;
  uint64_t first_detector;
  uint64_t passes;
  const Loop* loops;  ///< The innermost first.

  HEADRACE_HOST_DEVICE uint64_t start_of(uint64_t pass) const {
    uint64_t start = first_detector;
    for (const Loop* loop = loops; pass > 0; pass /= loop++->repetitions) {
      start += pass % loop->repetitions * loop->detector_shift;
    }
    return start;
  }

  HEADRACE_HOST_DEVICE void sample(uint64_t start, ShotRandom& random, uint8_t* detector_bits,
                                   uint8_t* observable_bits) const {
    const auto happen = [&](uint32_t error) {
      detectors.flip(error, detector_bits, start);
      observables.flip(error, observable_bits);
    };
    for (uint32_t events = event_counts.pick(random.next_63_bits()); events > 0; --events) {
      happen(rare_errors[rare.pick(random.next_63_bits())]);
    }
    for (uint32_t i = 0; i < common.count; ++i) {
      if (random.next_63_bits() < common.values[i]) happen(common_errors[i]);
    }
  }
};

struct SampleShots {
  uint64_t seed;
  const Stretch* stretches;
  uint64_t stretch_count;

  HEADRACE_HOST_DEVICE void each(const Work& work, uint64_t shot) const {
    uint8_t* detector_bits = work.out[0].unit(shot);
    uint8_t* observable_bits = work.out[1].unit(shot);
    memset(detector_bits, 0, work.out[0].items.item_size);
    memset(observable_bits, 0, work.out[1].items.item_size);
    ShotRandom random(seed, work.first_unit + shot);
    for (uint64_t index = 0; index < stretch_count; ++index) {
      const Stretch stretch = stretches[index];
      for (uint64_t pass = 0; pass < stretch.passes; ++pass) {
        stretch.sample(stretch.start_of(pass), random, detector_bits, observable_bits);
      }
    }
  }
};

class DemSampler : public KernelBlock<SampleShots> {
 public:
  explicit DemSampler(const BlockSetup& setup)
      : KernelBlock(setup), model_(load_folded_model(setup.params).folded), seed_(setup.params.count("seed")) {
    constexpr uint64_t kMostSampledErrors = uint64_t{1} << 38;
    if (model_->detector_count > ItemType::kLongest || model_->error_count > kMostSampledErrors) {
      throw InputError("the model has {} detectors and {} errors; a sampled shot may have {} and {}",
                       model_->detector_count, model_->error_count, ItemType::kLongest, kMostSampledErrors);
    }
    outputs[0].type = ItemType::bits(model_->detector_count);
    outputs[1].type = ItemType::bits(model_->observable_count);
    pace.endless = !setup.params.has("shots");
    if (!pace.endless) pace.unit_limit = setup.params.count("shots");
  }

 private:
  SampleShots make_kernel() override {
    const std::shared_ptr<const FoldedModel> model = std::move(model_);
    std::vector<Stretch> stretches;
    add_stretches(model->whole, 0, {}, stretches);
    return {seed_, arena().copy(stretches), stretches.size()};
  }

  void add_stretches(const Passage& passage, uint64_t start, std::vector<Loop> loops, std::vector<Stretch>& stretches) {
    start += passage.first_detector;
    loops.insert(loops.begin(), {passage.repetitions, passage.detector_shift});
    if (passage.errors.error_count() > 0) stretches.push_back(upload(passage.errors, start, loops));
    for (const Passage& inner : passage.inner) add_stretches(inner, start, loops, stretches);
  }

  Stretch upload(const ErrorModel& errors, uint64_t start, const std::vector<Loop>& loops) {
    const SamplingTables tables(errors);
    const auto thresholds = [&](const std::vector<uint64_t>& values) {
      return Thresholds{arena().copy(values), static_cast<uint32_t>(values.size())};
    };
    const auto targets = [&](const SparseRows& rows) {
      return Targets{arena().copy(rows.starts), arena().copy(rows.indices)};
    };
    uint64_t passes = 1;
    for (const Loop& loop : loops) passes *= loop.repetitions;
    return {thresholds(tables.event_count_thresholds),
            thresholds(tables.rare_thresholds),
            thresholds(tables.common_thresholds),
            arena().copy(tables.rare_errors),
            arena().copy(tables.common_errors),
            targets(errors.detectors),
            targets(errors.observables),
            start,
            passes,
            arena().copy(loops)};
  }

  std::shared_ptr<const FoldedModel> model_;
  uint64_t seed_;
};

const Registration<DemSampler> kDemSampler{{
    .name = "dem_sampler",
    .summary = "Samples shots from a model.",
    .details = "A shot depends only on the model, the seed and its index, and is the same on the CPU and on a GPU. "
               "Runs with one seed repeat each other, so change it to gather new shots. It gives detectors, not "
               "measurements, so it feeds a decoder directly. It never unrolls a repeat block.",
    .outputs =
        {{.name = "detectors", .type = ItemType::bits(), .help = "The detectors that fired.", .independent = true},
         {.name = "observables",
          .type = ItemType::bits(),
          .help = "The observables that flipped.",
          .independent = true}},
    .params = model_params(
        {{.name = "shots", .type = ParamType::kCount, .help = "How many to sample. Without it there is no end."},
         {.name = "seed", .type = ParamType::kCount, .help = "Chooses the shots.", .default_value = 0}}),
}};

}  // namespace
}  // namespace headrace::qec
