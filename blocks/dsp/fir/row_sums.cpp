#include "headrace/blocks/dsp/fir/row_sums.h"

// Highway compiles this file once for each of AVX-512, AVX2, NEON and the baseline. Lower bits are later targets.
#define HWY_DISABLED_TARGETS \
  ((HWY_AVX3 - 1) | HWY_SSE4 | HWY_SSSE3 | (HWY_NEON - (2LL << HWY_HIGHEST_TARGET_BIT_X86)) | HWY_RVV)
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "headrace/blocks/dsp/fir/row_sums.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace headrace::dsp::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;

/// Enough independent sums to hide the latency of a multiply-add.
constexpr size_t kVectors = 8;

void sum_in_vectors(const Polyphase& filter, uint32_t branch, uint32_t part, SortedWindow window, size_t floats,
                    float* sums) {
  constexpr hn::CappedTag<float, kRowSumStep / kVectors> kTag;
  constexpr size_t kLanes = hn::MaxLanes(kTag);
  const size_t width = filter.complex_samples ? 2 : 1;
  const float* taps = filter.taps_of(branch, part);
  const uint32_t offset = filter.offset_of(branch);
  for (size_t first = 0; first < floats; first += kVectors * kLanes) {
    hn::Vec<decltype(kTag)> totals[kVectors];
    for (auto& total : totals) total = hn::Zero(kTag);
    for (uint32_t row = 0; row < filter.rows(); ++row) {
      const bool carries = offset + row >= filter.stride;
      const float* samples =
          window.rows + (offset + row - (carries ? filter.stride : 0)) * window.pitch + (carries ? width : 0) + first;
      for (size_t k = row; k < filter.length; k += filter.stride, samples += width) {
        const auto tap = hn::Set(kTag, taps[k]);
        for (size_t v = 0; v < kVectors; ++v) {
          totals[v] = hn::MulAdd(tap, hn::LoadU(kTag, samples + v * kLanes), totals[v]);
        }
      }
    }
    for (size_t v = 0; v < kVectors; ++v) hn::StoreU(totals[v], kTag, sums + first + v * kLanes);
  }
}

}  // namespace
}  // namespace headrace::dsp::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace headrace::dsp {

HWY_EXPORT(sum_in_vectors);

void sum_rows(const Polyphase& filter, uint32_t branch, uint32_t part, SortedWindow window, size_t floats,
              float* sums) {
  HWY_DYNAMIC_DISPATCH(sum_in_vectors)(filter, branch, part, window, floats, sums);
}

}  // namespace headrace::dsp
#endif
