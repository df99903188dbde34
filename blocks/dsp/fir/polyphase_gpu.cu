// A thread block filters a tile of units from shared memory, and each thread slides a few of them through registers.
#include <cuda_pipeline_primitives.h>

#include "headrace/blocks/dsp/fir/polyphase.h"
#include "headrace/core/overlap.cuh"
#include "headrace/core/resident_driver.cuh"

namespace headrace::dsp {
namespace {

constexpr uint32_t kFirThreads = 128;

/// Each sample that is loaded feeds this many sums. It is odd, so that a warp's loads fall in different banks.
constexpr uint32_t kSumsPerThread = 7;
constexpr uint32_t kFirTile = kFirThreads * kSumsPerThread;

/// Together they stay within the 48 KiB that need no opting in, and hold all of wfm_receiver's filter at once.
constexpr uint32_t kStagedTaps = 896;
constexpr uint32_t kStagedFloats = 9856;
constexpr uint32_t kFirBlocksPerMultiprocessor = 5;
static_assert(2 * (kFirTile + kStagedTaps) <= kStagedFloats, "a row of complex samples must fit");

struct FirStage {
  alignas(Complex) float samples[kStagedFloats];
  float taps[kStagedTaps];
};

__device__ float multiply_add(float tap, float sample, float sum) { return fmaf(tap, sample, sum); }

__device__ Complex multiply_add(float tap, Complex sample, Complex sum) {
  return {fmaf(tap, sample.re, sum.re), fmaf(tap, sample.im, sum.im)};
}

/// sums[r] += taps[q] * samples[q + r], for q below `count`. No tap is padded: a zero would spread a NaN.
template <class Sample>
__device__ void slide(const Sample* samples, const float* taps, uint32_t count, Sample (&sums)[kSumsPerThread]) {
  Sample held[kSumsPerThread];
#pragma unroll
  for (uint32_t r = 0; r + 1 < kSumsPerThread; ++r) held[r] = samples[r];
  // After kSumsPerThread taps the registers have come full circle, so every index below is a constant.
  const auto apply = [&](uint32_t i) {
    held[(i + kSumsPerThread - 1) % kSumsPerThread] = samples[i + kSumsPerThread - 1];
    const float tap = taps[i];
#pragma unroll
    for (uint32_t r = 0; r < kSumsPerThread; ++r) sums[r] = multiply_add(tap, held[(i + r) % kSumsPerThread], sums[r]);
  };
  HEADRACE_ROLLED
  for (; count >= kSumsPerThread; count -= kSumsPerThread, samples += kSumsPerThread, taps += kSumsPerThread) {
#pragma unroll
    for (uint32_t i = 0; i < kSumsPerThread; ++i) apply(i);
  }
#pragma unroll
  for (uint32_t i = 0; i + 1 < kSumsPerThread; ++i) {
    if (i < count) apply(i);
  }
}

/// The rows, and the stretch of each, that are in shared memory at once. Rows too long for it come one at a time.
struct FirPass {
  uint32_t first_row;
  uint32_t rows;
  uint32_t first_tap;
  uint32_t taps;

  __device__ uint32_t pitch() const { return (kFirTile + taps - 1) | 1; }
};

template <class Sample>
__device__ void stage_pass(const Polyphase& filter, const Span& window, uint64_t start, uint32_t units,
                           const float* taps, const FirPass& pass, FirStage& stage) {
  const uint32_t row = threadIdx.x % pass.rows;
  const uint32_t columns_at_once = kFirThreads / pass.rows;
  const uint32_t first_column = threadIdx.x / pass.rows;
  if (first_column >= columns_at_once) return;
  const uint64_t first = uint64_t{pass.first_tap} * filter.stride + pass.first_row + row;
  Sample* staged = reinterpret_cast<Sample*>(stage.samples) + row * pass.pitch();
  const auto* slots = reinterpret_cast<const Sample*>(window.slots);
  uint64_t index = start + first + uint64_t{first_column} * filter.stride;
  HEADRACE_ROLLED
  for (uint32_t column = first_column; column < units + pass.taps - 1 && index < window.count;
       column += columns_at_once, index += columns_at_once * filter.stride) {
    __pipeline_memcpy_async(staged + column, slots + window.slot_of(index), sizeof(Sample));
  }
  HEADRACE_ROLLED
  for (uint32_t column = first_column; column < pass.taps; column += columns_at_once) {
    const uint64_t k = first + uint64_t{column} * filter.stride;
    if (k < filter.length) __pipeline_memcpy_async(stage.taps + row * pass.taps + column, taps + k, sizeof(float));
  }
  __pipeline_commit();
  __pipeline_wait_prior(0);
}

template <class Sample>
__device__ void filter_tile(const Polyphase& filter, const Work& work, uint64_t first_unit, uint32_t branch,
                            uint32_t part, FirStage& stage) {
  const Span window = work.in[0].items;
  const auto units = static_cast<uint32_t>(std::min<uint64_t>(work.units - first_unit, uint64_t{kFirTile}));
  const uint64_t start = first_unit * filter.stride + filter.offset_of(branch);
  const uint32_t mine = threadIdx.x * kSumsPerThread;
  const uint32_t longest_row = filter.taps_in_row(0);
  FirPass pass{0, 0, 0, min(longest_row, kStagedTaps)};
  const uint32_t rows_at_once =
      min(kStagedTaps / pass.taps, static_cast<uint32_t>(sizeof stage.samples / sizeof(Sample)) / pass.pitch());
  Sample sums[kSumsPerThread] = {};
  for (; pass.first_row < filter.rows(); pass.first_row += rows_at_once) {
    pass.rows = min(rows_at_once, filter.rows() - pass.first_row);
    for (pass.first_tap = 0; pass.first_tap < longest_row; pass.first_tap += pass.taps) {
      stage_pass<Sample>(filter, window, start, units, filter.taps_of(branch, part), pass, stage);
      __syncthreads();
      for (uint32_t row = 0; row < pass.rows && mine < units; ++row) {
        slide(reinterpret_cast<const Sample*>(stage.samples) + row * pass.pitch() + mine, stage.taps + row * pass.taps,
              min(pass.taps, filter.taps_in_row(pass.first_row + row) - pass.first_tap), sums);
      }
      __syncthreads();
    }
  }
  const Span out = work.out[0].items;
#pragma unroll
  for (uint32_t r = 0; r < kSumsPerThread; ++r) {
    if (mine + r < units) {
      store_part(*out.at<Sample>((first_unit + mine + r) * filter.branches + branch), sums[r], part);
    }
  }
}

__device__ void filter_tiles(const Polyphase& filter, const Work& work) {
  __shared__ FirStage stage;
  const uint64_t jobs = divide_up(work.units, kFirTile) * filter.branches;
  for (uint64_t job = blockIdx.x; job < jobs; job += gridDim.x) {
    const uint64_t first_unit = job / filter.branches * kFirTile;
    const auto branch = static_cast<uint32_t>(job % filter.branches);
    if (!filter.complex_samples) filter_tile<float>(filter, work, first_unit, branch, 0, stage);
    HEADRACE_ROLLED
    for (uint32_t part = 0; filter.complex_samples && part < filter.parts; ++part) {
      filter_tile<Complex>(filter, work, first_unit, branch, part, stage);
    }
  }
}

__global__ void __launch_bounds__(kFirThreads, kFirBlocksPerMultiprocessor)
    run_polyphase(Polyphase filter, Work* work) {
  const Overlap overlap(work);
  filter_tiles(filter, *work);
}

__global__ void __launch_bounds__(kFirThreads, 1) reside_polyphase(Polyphase filter, Residence residence) {
  serve(residence, [&](Work& work) { filter_tiles(filter, work); });
}

}  // namespace

void enqueue_polyphase(const Block& block, const Polyphase& filter, Work* work, Stream stream) {
  const uint64_t full = gpu_properties(block.device()).multiprocessors * kFirBlocksPerMultiprocessor;
  const uint64_t jobs = divide_up(block.pace.most_units, kFirTile) * filter.branches;
  const LaunchShape shape{.blocks = static_cast<uint32_t>(std::min(full, jobs)), .threads = kFirThreads};
  launch_overlapped(block, run_polyphase, shape, stream, filter, work);
}

ResidentKernel resident_polyphase(const Polyphase& filter) {
  return ResidentKernel::of(reside_polyphase, filter, {.threads = kFirThreads});
}

}  // namespace headrace::dsp
