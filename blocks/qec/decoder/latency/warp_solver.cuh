// Two chains of a tiny model in one warp: a check and four variables for each lane.
//
// The syndrome is one word, so decisions are tested against it without a message. The checks' first messages are the
// same in every leg, so a leg that converges at once runs in registers alone.
#pragma once

#include "headrace/blocks/qec/decoder/latency/pair_math.cuh"
#include "headrace/blocks/qec/decoder/latency/race_kernel.cuh"

namespace headrace::qec::latency {

/// A team's messages lie in a row for each edge of the variables: those to the checks, and then the replies.
struct WarpLayout {
  static constexpr uint32_t kWidth = 4;
  static constexpr uint32_t kVariables = kWidth * kWarpSize;
  static constexpr uint32_t kColumnWeight = 4;
  static constexpr uint32_t kRowWeight = 12;

  static constexpr uint32_t kFillerSlot = kVariables;  ///< Pads short checks, and says "certainly no error".
  static constexpr uint32_t kReplyOffset = kVariables + kWidth;
  static constexpr uint32_t kEdgeStride = 2 * kReplyOffset;
  static constexpr uint32_t kTeamWords = kColumnWeight * kEdgeStride;
};

/// Tables by variable have kVariables entries, and the model's order.
struct WarpTables {
  Factors<int16_t> factors;
  int16_t clip;
  uint32_t detector_mask;
  uint32_t detector_offset;

  const int16_t* priors;
  const uint32_t* weights;
  const uint32_t* check_masks;
  const uint32_t* slots;  ///< By step and check.

  /// The strengths of the first heat's first legs: by team, leg and variable, with an int16_t for each chain.
  const uint32_t* early_strengths;
  uint32_t early_legs;

  /// Shared memory holds the messages and the early strengths of each team in turn.
  HEADRACE_HOST_DEVICE uint32_t words_per_team() const {
    return WarpLayout::kTeamWords + early_legs * WarpLayout::kVariables;
  }

  void place_state(Workspace& /*workspace*/, size_t /*thread_blocks*/) {}
};

class WarpSolver : WarpLayout {
 public:
  using Tables = WarpTables;
  using Weight = uint32_t;  ///< No finite log-likelihood ratio weighs 2^22.
  static constexpr uint32_t kChains = 2;

  __device__ static void open(const Tables& /*tables*/) { __syncthreads(); }
  __device__ static void close(const Tables& /*tables*/) {}

  __device__ static uint32_t* syndrome(const Tables& /*tables*/) {
    __shared__ uint32_t word;
    return &word;
  }

  __device__ WarpSolver(const Race& race, const Tables& tables, const Residence& /*residence*/)
      : race_(race), tables_(tables), team_(warp_index()), clip_(for_both(tables.clip)) {
    const uint32_t first_word = team_ * tables.words_per_team();
    address_ = address_of_word(first_word + lane_index() * kWidth);
    weights_ = own(tables.weights);
    check_masks_ = own(tables.check_masks);
    observable_masks_ = own(race.observable_masks);
#pragma unroll
    for (uint32_t i = 0; i < kWidth; ++i) priors_.at[i] = for_both(tables.priors[lane_index() * kWidth + i]);
#pragma unroll
    for (uint32_t step = 0; step < kRowWeight; ++step) {
      slots_[step] = address_of_word(first_word + tables.slots[step * kWarpSize + lane_index()]);
    }
    // Nobody replies on an edge that a variable lacks, so that stays zero.
#pragma unroll
    for (uint32_t k = 0; k < kColumnWeight; ++k) store_shared<Vector>(address_, k * kEdgeStride + kReplyOffset, {});
    shared_words()[first_word + kFillerSlot] = clip_;
    load_early_strengths();
  }

  __device__ Seat seat() const { return {team_, 0, {lane_index(), kWarpSize}}; }
  __device__ static void sync() { __syncwarp(); }
  __device__ void save() const {}

  __device__ void begin_shot() {
    syndrome_ = uniform((*syndrome(tables_) ^ tables_.detector_offset) & tables_.detector_mask);
    marginals_ = sums_ = priors_;
    heard_ = {};
    first_totals_ = exchange_messages(0);
    first_heard_ = heard_;
  }

  __device__ void begin_leg(uint32_t leg, uint32_t first_chain) {
    if (leg < tables_.early_legs && first_chain < race_.chains_at_once()) [[likely]] {
      strengths_ = early_strengths(leg);
    } else {
      strengths_ = draw_strengths(tables_.factors.strengths, leg, first_chain, own(race_.first_errors));
    }
  }

  template <class Interruptions>
  __device__ uint32_t iterate(uint32_t iteration, const Interruptions& interruptions) {
    Vector totals = first_totals_;
    if (iteration > 0) {
      if (iteration == 1) heard_ = first_heard_;
      totals = exchange_messages(iteration);
    }
    const uint32_t interrupted = __reduce_or_sync(kWholeWarp, interruptions());
    add_up(strengths_, totals);
    set_marginals();
    return (solves(0) ? 1 : 0) | (solves(1) ? 2 : 0) | interrupted;
  }

  /// After a first solution, runs a lone chain through the next legs for as long as each converges at once, as most
  /// do in a tiny model. It is end_leg() without the branches. Returns whether the shot is done.
  __device__ bool sprint(RelayProgress<Weight>& progress) {
    const uint32_t missing_solutions = race_.schedule.wanted_solutions - progress.solutions;
    const uint32_t most_legs = min(tables_.early_legs - min(progress.leg, tables_.early_legs), missing_solutions);
    const Weight earlier_weight = progress.least_weight;
    Vector lightest{};
    uint32_t legs = 0;
    HEADRACE_ROLLED
    for (; legs < most_legs; ++legs) {
      add_up(early_strengths(progress.leg + legs), first_totals_);
      const Weight weight = weight_of_decisions();
      if (!solves(0)) break;
      set_marginals();
#pragma unroll
      for (uint32_t i = 0; i < kWidth; ++i) {
        lightest.at[i] = weight < progress.least_weight ? sums_.at[i] : lightest.at[i];
      }
      progress.least_weight = min(weight, progress.least_weight);
    }
    if (progress.least_weight < earlier_weight) kept_ = decisions_of(lightest, 0);
    progress.leg += legs;
    progress.iterations += legs;
    progress.solutions += legs;
    return legs == missing_solutions || progress.leg > race_.schedule.last_leg;
  }

  __device__ bool weigh(Weight& weight) const {
    weight = weight_of_decisions();
    return true;
  }

  __device__ void keep(uint32_t chain) { kept_ = decisions_of(sums_, chain); }

  __device__ uint32_t kept_observables() const {
    uint32_t flipped = 0;
#pragma unroll
    for (uint32_t i = 0; i < kWidth; ++i) flipped ^= (kept_ >> i & 1) * observable_masks_.at[i];
    return __reduce_xor_sync(kWholeWarp, flipped);
  }

  template <class Visit>
  __device__ void for_each_kept(const Visit& visit) const {
    for (uint32_t rest = kept_; rest != 0; rest &= rest - 1) visit(lane_index() * kWidth + __ffs(rest) - 1);
  }

 private:
  using Vector = Pairs<kWidth>;

  struct Messages {
    Vector of_edge[kColumnWeight];
  };

  __device__ static Vector own(const uint32_t* table) { return reinterpret_cast<const Vector*>(table)[lane_index()]; }

  /// All ones or all zeros.
  __device__ static uint32_t decided(uint32_t sums, uint32_t chain) {
    return __byte_perm(half_pair::decide(sums), 0, chain == 0 ? 0x0000 : 0x2222);
  }

  __device__ void add_up(Vector strengths, const Vector& totals) {
#pragma unroll
    for (uint32_t i = 0; i < kWidth; ++i) {
      sums_.at[i] = half_pair::add(bias_of(priors_.at[i], marginals_.at[i], strengths.at[i]), totals.at[i]);
    }
  }

  __device__ void set_marginals() {
#pragma unroll
    for (uint32_t i = 0; i < kWidth; ++i) marginals_.at[i] = half_pair::min_sum(sums_.at[i], clip_);
  }

  __device__ bool solves(uint32_t chain) const {
    uint32_t flipped = 0;
#pragma unroll
    for (uint32_t i = 0; i < kWidth; ++i) flipped ^= check_masks_.at[i] & decided(sums_.at[i], chain);
    return __reduce_xor_sync(kWholeWarp, flipped) == syndrome_;
  }

  __device__ Weight weight_of_decisions() const {
    uint32_t sum = 0;
#pragma unroll
    for (uint32_t i = 0; i < kWidth; ++i) sum += weights_.at[i] & decided(sums_.at[i], 0);
    return __reduce_add_sync(kWholeWarp, sum);
  }

  __device__ Vector early_strengths(uint32_t leg) const {
    return load_shared<Vector>(address_, kTeamWords + leg * kVariables);
  }

  __device__ void load_early_strengths() const {
#pragma unroll 4
    for (uint32_t leg = 0; leg < tables_.early_legs; ++leg) {
      Vector row = own(tables_.early_strengths + (team_ * tables_.early_legs + leg) * kVariables);
#pragma unroll
      for (uint32_t& two : row.at) two = half_pair::factors(static_cast<int16_t>(two), static_cast<int16_t>(two >> 16));
      store_shared(address_, kTeamWords + leg * kVariables, row);
    }
  }

  /// Tells the checks what the last iteration found, and returns the sum of their replies to each variable.
  __device__ Vector exchange_messages(uint32_t iteration) {
    using namespace half_pair;
#pragma unroll
    for (uint32_t k = 0; k < kColumnWeight; ++k) {
      Vector told;
#pragma unroll
      for (uint32_t i = 0; i < kWidth; ++i) told.at[i] = subtract(sums_.at[i], heard_.of_edge[k].at[i]);
      store_shared<Vector>(address_, k * kEdgeStride, told);
    }
    __syncwarp();
    Hearing<kRowWeight>(slots_).reply(
        clip_ | (syndrome_ >> lane_index() & 1) * kSigns,
        [&](uint32_t step, uint32_t reply) { store_shared(slots_[step], kReplyOffset, reply); });
    __syncwarp();
#pragma unroll
    for (uint32_t k = 0; k < kColumnWeight; ++k) {
      heard_.of_edge[k] = load_shared<Vector>(address_, k * kEdgeStride + kReplyOffset);
    }
    if (tables_.factors.scales_messages) [[unlikely]] {
      const uint32_t alphas = alphas_of(tables_.factors, iteration);
#pragma unroll
      for (uint32_t edge = 0; edge < kColumnWeight * kWidth; ++edge) {
        uint32_t& message = heard_.of_edge[edge / kWidth].at[edge % kWidth];
        message = scale(alphas, message);
      }
    }
    Vector totals = heard_.of_edge[0];
#pragma unroll
    for (uint32_t edge = kWidth; edge < kColumnWeight * kWidth; ++edge) {
      totals.at[edge % kWidth] = add(totals.at[edge % kWidth], heard_.of_edge[edge / kWidth].at[edge % kWidth]);
    }
    return totals;
  }

  const Race& race_;
  const Tables& tables_;
  uint32_t team_;
  uint32_t clip_;
  uint32_t address_;  ///< Of the first message of this lane's first variable.
  uint32_t slots_[kRowWeight];
  Vector priors_, weights_, check_masks_, observable_masks_;

  uint32_t syndrome_ = 0;
  Messages first_heard_{};
  Vector first_totals_{};

  Vector strengths_{}, marginals_{}, sums_{};
  Messages heard_{};
  uint32_t kept_ = 0;
};

}  // namespace headrace::qec::latency
