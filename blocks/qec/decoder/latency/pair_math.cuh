// What the two fixed-point solvers share. A word holds a half-precision number for each of a team's two chains.
#pragma once

#include <cstdint>

#include "headrace/blocks/qec/decoder/gpu/half_pair.cuh"
#include "headrace/blocks/qec/decoder/latency/race_board.cuh"

namespace headrace::qec::latency {

namespace half_pair {

using namespace gpu::half_pair;

inline constexpr uint32_t kOnes = 0x3C003C00;

/// An integer below 1024 leaves the lowest bit of a half free.
inline constexpr uint32_t kTags = 0x00010001;

/// As select(), in one instruction even if `bits` is a constant.
__device__ inline uint32_t blend(uint32_t bits, uint32_t where_set, uint32_t elsewhere) {
  uint32_t result;
  asm("lop3.b32 %0, %1, %2, %3, 0xE2;" : "=r"(result) : "r"(where_set), "r"(bits), "r"(elsewhere));
  return result;
}

/// All the bits of the halves that are not above zero.
__device__ inline uint32_t decide(uint32_t marginals) { return __hle2_mask(halves(marginals), halves(0)); }

/// fixed_point::multiply, for products within +-512.
__device__ inline uint32_t scale(uint32_t factors, uint32_t values) {
  return subtract(scale_plus_1536(factors, values), k1536);
}

}  // namespace half_pair

template <uint32_t kCount>
struct alignas(kCount * sizeof(uint32_t)) Pairs {
  uint32_t at[kCount];
};

/// Dynamic shared memory.
__device__ inline uint32_t* shared_words() {
  extern __shared__ uint4 dynamic_shared[];
  return reinterpret_cast<uint32_t*>(dynamic_shared);
}

/// Solvers hold addresses in the shared state space, which need no arithmetic before they are used.
__device__ inline uint32_t address_of_word(uint32_t index) {
  uint32_t address = shared_address(shared_words() + index);
  asm("" : "+r"(address));  // Otherwise the compiler keeps the index, and works the address out at each use.
  return address;
}

__device__ inline uint32_t for_both(int value) { return half_pair::word(__half2half2(__int2half_rn(value))); }

__device__ inline uint32_t bias_of(uint32_t prior, uint32_t marginals, uint32_t strengths) {
  return half_pair::add(prior, half_pair::scale(strengths, half_pair::subtract(marginals, prior)));
}

__device__ inline uint32_t alphas_of(const Factors<int16_t>& factors, uint32_t iteration) {
  if (!factors.scales_messages) return 0;
  const int alpha = factors.alpha(iteration);
  return half_pair::factors(alpha, alpha);
}

__device__ inline Pairs<4> draw_strengths(const Strengths<int16_t>& strengths, uint32_t leg, uint32_t first_chain,
                                          const Pairs<4>& first_errors) {
  const LegStrengths<int16_t> first = strengths.of_leg(leg, first_chain);
  const LegStrengths<int16_t> second = strengths.of_leg(leg, first_chain + 1);
  Pairs<4> drawn;
#pragma unroll
  for (uint32_t i = 0; i < 4; ++i) {
    drawn.at[i] = half_pair::factors(first(first_errors.at[i]), second(first_errors.at[i]));
  }
  return drawn;
}

/// Bit i says whether `chain` decides that variable i is an error.
__device__ inline uint32_t decisions_of(const Pairs<4>& marginals, uint32_t chain) {
  uint32_t bits = 0;
#pragma unroll
  for (uint32_t i = 0; i < 4; ++i) bits |= half_pair::decide(marginals.at[i]) & (0x10001U << i);
  return bits >> 16 * chain & 0xF;
}

/// What one thread hears of a check. Each variable is told the min-sum of all the others, which comes from prefixes
/// and suffixes over couples of messages.
template <uint32_t kCount>
class Hearing {
 public:
  template <uint32_t kHeld>
  __device__ explicit Hearing(const uint32_t (&addresses)[kHeld]) {
#pragma unroll
    for (uint32_t step = 0; step < kCount; ++step) heard_[step] = load_shared(addresses[step]);
#pragma unroll
    for (uint32_t i = 0; i < kCouples; ++i) couples_[i] = half_pair::min_sum(heard_[2 * i], heard_[2 * i + 1]);
    suffixes_[kCouples - 1] = couples_[kCouples - 1];
#pragma unroll
    for (uint32_t i = kCouples - 1; i-- > 0;) suffixes_[i] = half_pair::min_sum(couples_[i], suffixes_[i + 1]);
  }

  __device__ uint32_t total() const { return suffixes_[0]; }

  __device__ uint32_t parities() const {
    uint32_t parities = 0;
#pragma unroll
    for (uint32_t step = 0; step < kCount; ++step) parities ^= heard_[step];
    return parities;
  }

  /// `outside` is the min-sum of all else that bears on the check. Calls `tell(step, message)`.
  template <class Tell>
  __device__ void reply(uint32_t outside, const Tell& tell) const {
    using half_pair::min_sum;
#pragma unroll
    for (uint32_t i = 0; i < kCouples; ++i) {
      const uint32_t others = i + 1 < kCouples ? min_sum(outside, suffixes_[i + 1]) : outside;
      tell(2 * i, min_sum(others, heard_[2 * i + 1]));
      tell(2 * i + 1, min_sum(others, heard_[2 * i]));
      outside = min_sum(outside, couples_[i]);
    }
  }

 private:
  static constexpr uint32_t kCouples = kCount / 2;

  uint32_t heard_[kCount];
  uint32_t couples_[kCouples];
  uint32_t suffixes_[kCouples];
};

}  // namespace headrace::qec::latency
