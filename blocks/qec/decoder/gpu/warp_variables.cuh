// The variables that one warp updates, with the state of its first groups in registers.
#pragma once

#include <cstdint>

#include "headrace/blocks/qec/decoder/gpu/variable_update.cuh"

namespace headrace::qec::gpu {

class WarpVariables {
 public:
  /// `first_address` is that of slot 0.
  __device__ WarpVariables(const SharedTables& tables, uint32_t warp, uint32_t first_address)
      : tables_(tables),
        warp_(warp),
        address_(first_address + group(0).first_slot * sizeof(uint32_t) + thread_in_warp() * sizeof(Vector)) {
#pragma unroll
    for (uint32_t round = 0; round < kHeldGroups; ++round) {
      states_[round] = load_state(round);
      degrees_ |= group(round).degree << (kDegreeBits * round);
    }
    if (tables.groups_per_warp > kHeldGroups) degrees_ |= kFetchesMore;
  }

  /// Of this thread's first slot.
  __device__ uint32_t address() const { return address_; }

  __device__ void save() const {
#pragma unroll
    for (uint32_t round = 0; round < kHeldGroups; ++round) store_state(round, states_[round]);
  }

  __device__ void reset_marginals(uint32_t lane) {
    change_states([&](VariableState& state, uint32_t /*round*/) {
      const uint32_t priors = opaque(state.constants.priors);
#pragma unroll
      for (uint32_t i = 0; i < kVectorWidth; ++i) {
        set(state.doubts.at[i], lane, prior_of(priors, i) | half_pair::kSigns);
      }
    });
  }

  /// `first_errors` goes by position, and `strength_of` takes its entries.
  template <class StrengthOf>
  __device__ void set_strengths(uint32_t lane, const uint32_t* first_errors, const StrengthOf& strength_of) {
    change_states([&](VariableState& state, uint32_t round) {
      const Vector errors = reinterpret_cast<const Vector*>(first_errors)[group_entry(round)];
#pragma unroll
      for (uint32_t i = 0; i < kVectorWidth; ++i) {
        const int strength = strength_of(errors.at[i]);
        set(state.strengths.at[i], lane, half_pair::factors(strength, strength));
      }
    });
  }

  /// Returns VariableUpdate::fingerprint(). A warp's groups fall in degree, so light pairs come late and empty groups
  /// last.
  template <bool kScales>
  __device__ uint32_t update(uint32_t clip, uint32_t alphas) {
    const uint32_t degrees = opaque(degrees_);
    VariableUpdate<kScales> update(opaque(address_), clip, alphas);
#pragma unroll
    for (uint32_t round = 0; round < kHeldGroups; round += 2) {
      const uint32_t two_degrees = degrees & 0xFFU << (kDegreeBits * round);
      if (round > 0 && two_degrees == 0x33U << (kDegreeBits * round)) {
        update.template run_two<3, 3>(states_[round], states_[round + 1]);
      } else if (round > 0 && two_degrees == 0x23U << (kDegreeBits * round)) {
        update.template run_two<3, 2>(states_[round], states_[round + 1]);
      } else if (!update.run(states_[round], bit_field(degrees, round, kDegreeBits)) ||
                 !update.run(states_[round + 1], bit_field(degrees, round + 1, kDegreeBits))) {
        return update.fingerprint();
      }
    }
    if ((degrees & kFetchesMore) == 0) return update.fingerprint();
#pragma unroll 1
    for (uint32_t round = kHeldGroups; round < tables_.groups_per_warp; ++round) {
      VariableState state = load_state(round);
      if (!update.run(state, group(round).degree)) break;
      store_state(round, state);
    }
    return update.fingerprint();
  }

  template <class Visit>
  __device__ void for_each_decision(uint32_t lane, const Visit& visit) const {
    // Decisions are rare, so those of all the held groups are collected first.
    static_assert(kHeldGroups * kVectorWidth <= 32);
    uint32_t decided = 0;
#pragma unroll
    for (uint32_t round = 0; round < kHeldGroups; ++round) {
      decided |= decisions(states_[round], lane) << (round * kVectorWidth);
    }
#pragma unroll 1
    for (uint32_t first = 0, next = kHeldGroups;; first = next++) {
#pragma unroll 1
      for (; decided != 0; decided &= decided - 1) {
        const uint32_t bit = __ffs(static_cast<int>(decided)) - 1;
        visit(group_entry(first + bit / kVectorWidth) * kVectorWidth + bit % kVectorWidth);
      }
      if (next == tables_.groups_per_warp) return;
      decided = decisions(load_state(next), lane);
    }
  }

  /// The held groups go through memory too, which keeps this one short loop.
  template <class Visit>
  __device__ void for_each_marginal(uint32_t lane, const Visit& visit) const {
#pragma unroll
    for (uint32_t round = 0; round < kHeldGroups; ++round) tables_.doubts[state_entry(round)] = states_[round].doubts;
#pragma unroll 1
    for (uint32_t round = 0; round < tables_.groups_per_warp; ++round) {
      const VariableState state = load_state(round);
#pragma unroll
      for (uint32_t i = 0; i < kVectorWidth; ++i) {
        if ((state.constants.priors >> 8 * i & 0xFF) == 0) continue;
        const uint32_t doubt = state.doubts.at[i] >> 16 * lane;
        const int magnitude = static_cast<int>(doubt & 0x7FFF);
        visit(group_entry(round) * kVectorWidth + i,
              static_cast<int16_t>((doubt & 0x8000) != 0 ? magnitude : -magnitude));
      }
    }
  }

 private:
  // The degrees of the held groups are packed into a register, since loading each would delay its branch.
  static constexpr uint32_t kDegreeBits = 4;
  static constexpr uint32_t kFetchesMore = 1U << (kDegreeBits * kHeldGroups);
  static_assert(fixed_point::kHeaviestColumn < 1 << kDegreeBits && kHeldGroups % 2 == 0);

  __device__ static void set(uint32_t& word, uint32_t lane, uint32_t value) {
    word = half_pair::select(half_pair::bits_of_lane(lane), value, word);
  }

  /// A bit for each of the thread's variables in the group. Positions without one have a prior of zero.
  __device__ static uint32_t decisions(const VariableState& state, uint32_t lane) {
    const uint32_t low = half_pair::sign_bytes(state.doubts.at[0], state.doubts.at[1]);
    const uint32_t high = half_pair::sign_bytes(state.doubts.at[2], state.doubts.at[3]);
    const uint32_t signs = __byte_perm(low, high, lane == 0 ? 0x6420 : 0x7531);
    const uint32_t bytes = __vsetne4(opaque(state.constants.priors) & ~signs, 0);
    return __dp4a(bytes, 0x08040201U, 0U);
  }

  __device__ VariableGroup group(uint32_t round) const {
    return tables_.groups[warp_ * tables_.groups_per_warp + round];
  }

  /// This thread's place in a table that has a warp's worth for each group.
  __device__ uint32_t group_entry(uint32_t round) const {
    return (warp_ * tables_.groups_per_warp + round) * kWarpSize + thread_in_warp();
  }

  __device__ uint32_t state_entry(uint32_t round) const {
    return blockIdx.x * blockDim.x * tables_.groups_per_warp + group_entry(round);
  }

  __device__ VariableState load_state(uint32_t round) const {
    return {tables_.doubts[state_entry(round)], tables_.strengths[state_entry(round)],
            tables_.constants[group_entry(round)]};
  }

  __device__ void store_state(uint32_t round, const VariableState& state) const {
    tables_.doubts[state_entry(round)] = state.doubts;
    tables_.strengths[state_entry(round)] = state.strengths;
  }

  template <class Change>
  __device__ void change_states(const Change& change) {
#pragma unroll
    for (uint32_t round = 0; round < kHeldGroups; ++round) change(states_[round], round);
#pragma unroll 1
    for (uint32_t round = kHeldGroups; round < tables_.groups_per_warp; ++round) {
      VariableState state = load_state(round);
      change(state, round);
      store_state(round, state);
    }
  }

  const SharedTables& tables_;
  uint32_t warp_;
  uint32_t address_;
  uint32_t degrees_ = 0;
  VariableState states_[kHeldGroups];
};

}  // namespace headrace::qec::gpu
