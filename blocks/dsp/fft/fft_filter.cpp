#include <bit>
#include <memory>

#include "headrace/blocks/dsp/fft/cpu_transforms.h"
#include "headrace/blocks/dsp/fft/overlap_save.h"
#include "headrace/blocks/dsp/fir/fir_filter.h"
#include "headrace/core/registry.h"

namespace headrace::dsp {
namespace {

/// With this, at most a quarter of each transform goes to the overlap.
constexpr uint32_t kPointsPerTap = 4;
constexpr uint32_t kSmallestTransform = 1024;

/// On the CPU, a call with fewer products than this for each point of one transform is summed directly.
constexpr uint64_t kProductsPerPoint = 4;

class FftFilter : public FirFilter {
 public:
  explicit FftFilter(const BlockSetup& setup) : FirFilter(setup) {
    pace.most_units = std::min(pace.most_units, setup.params.optional_count("batch").value_or(kUnbounded));
  }

  void plan(const PlanContext& context) override {
    FirFilter::plan(context);
    // A resident kernel cannot call cuFFT, so it is the direct filter's.
    if (device().is_gpu() && context.executor == ExecutorKind::kResident) return;
    pace.steps_in_one_kernel = false;
    const Polyphase& direct = filter();
    const uint32_t size = std::max(kSmallestTransform, kPointsPerTap * std::bit_ceil(direct.length));
    cut_ = {size, direct.length, direct.stride, (size - direct.length) / direct.stride + 1, direct.complex_samples};
    forward_ = CpuFft(size);
    cut_.spectrum = live_params.table(size, [this](const Params& params) { return spectrum_of(fitting_taps(params)); });
    if (!device().is_gpu()) {
      inverse_ = CpuFft(size, FftDirection::kInverse);
      transforms_ = CpuTransforms(size, context.pool);
      return;
    }
#if HEADRACE_WITH_CUDA
    const uint64_t batch = gpu_fft_batch(size, cut_.transform_units(), pace.most_units, context.live);
    pace.most_units = std::min(pace.most_units, batch * cut_.transform_units());
    gpu_fft_ = std::make_unique<GpuFft>(size, batch, device());
#endif
  }

  std::string description() const override {
    if (cut_.spectrum == nullptr) return FirFilter::description() + ", summed directly";
    return fmt::format("{}, transforms of {}", FirFilter::description(), cut_.size);
  }

  void work(Work& work) override {
    if (work.units * cut_.length < kProductsPerPoint * cut_.size) return FirFilter::work(work);
    const Span window = work.in[0].items;
    const Span out = work.out[0].items;
    const OverlapSave cut = cut_;
    transforms_.run(divide_up(work.units, cut.transform_units()),
                    [&](uint64_t transform, Complex* time, Complex* bins) {
                      for (uint32_t point = 0; point < cut.size; ++point) {
                        time[point] = cut.gather(window, transform, point);
                      }
                      forward_.transform(time, bins);
                      for (uint32_t point = 0; point < cut.size; ++point) {
                        bins[point] = bins[point] * cut.spectrum[point];
                      }
                      inverse_.transform(bins, time);
                      const uint64_t first = transform * cut.transform_units();
                      const uint64_t units = std::min<uint64_t>(cut.transform_units(), work.units - first);
                      for (uint32_t rank = 0; rank < units; ++rank) cut.scatter(time, rank, out, first + rank);
                    });
    for (uint64_t index = 0; index < window.count; ++index) cut.spoil(window, index, out, work.units);
  }

#if HEADRACE_WITH_CUDA
  void enqueue(Work* work, Stream stream) override { enqueue_overlap_save(*this, cut_, *gpu_fft_, work, stream); }
#endif

 private:
  std::vector<Complex> spectrum_of(std::vector<Complex> taps) const {
    for (Complex& tap : taps) tap = tap * (1 / static_cast<float>(cut_.size));
    taps.resize(cut_.size);
    std::vector<Complex> spectrum(cut_.size);
    forward_.transform(taps.data(), spectrum.data());
    return spectrum;
  }

  OverlapSave cut_;
  CpuFft forward_{1};
  CpuFft inverse_{1};
  CpuTransforms transforms_;
#if HEADRACE_WITH_CUDA
  std::unique_ptr<GpuFft> gpu_fft_;
#endif
};

const Registration<FftFilter> kFftFilter{
    filter_spec("fft_filter", "The same as fir_filter, by fast convolution, which is quicker for long filters.",
                "It gives as many outputs as fir_filter, the last ones too. On a GPU it needs cuFFT, except under the "
                "resident executor, where it sums directly.")};

}  // namespace
}  // namespace headrace::dsp
