#include "headrace/blocks/qec/decoder/gpu/bank_balance.h"

#include <algorithm>
#include <random>
#include <span>

#include "headrace/blocks/qec/decoder/gpu/decode_job.h"

namespace headrace::qec::gpu {
namespace {

/// The search gives up after this many attempts, or sweeps. What is left costs speed and nothing else.
constexpr size_t kMostAttempts = 300'000;
constexpr int kMostSweeps = 500;

/// A local search. It keeps any move that is no worse, so that an excess wanders until it meets a vacancy.
class BankBalancer {
 public:
  BankBalancer(const PreparedModel& model, SharedLayout& layout)
      : edges_(model.checks), layout_(layout), task_of_check_(model.detector_count), slots_(edges_.indices.size()) {
    for (uint32_t thread = 0; thread < layout.checks.size(); ++thread) {
      if (layout.checks[thread] != kNoCheck) task_of_check_[layout.checks[thread]] = thread / kWarpSize;
    }
    for (const CheckTask& task : layout.tasks) vacancies_.insert(vacancies_.end(), kBanks, task.share);
    positions_of_degree_.resize(edges_.max_weight() + 1);
    for (uint32_t position = 0; position < layout.variables.size(); ++position) {
      positions_of_degree_[degree_at(position)].push_back(position);
      const auto [first, end] = edges_at(position);
      for (uint32_t edge = first; edge < end; ++edge) {
        occupy(edge, first_slot_at(position) + (edge - first) * kEdgeStride);
      }
    }
  }

  std::vector<uint32_t> run() {
    for (int sweep = 0; sweep < kMostSweeps && excess_ > 0 && attempts_ < kMostAttempts; ++sweep) {
      for (uint32_t position = 0; position < layout_.variables.size(); ++position) relieve(position);
    }
    return slots_;
  }

 private:
  struct EdgeRange {
    uint32_t first = 0;
    uint32_t end = 0;
  };

  uint32_t degree_at(uint32_t position) const { return layout_.groups[position / kGroupSize].degree; }

  uint32_t first_slot_at(uint32_t position) const {
    return layout_.groups[position / kGroupSize].first_slot + position % kGroupSize;
  }

  EdgeRange edges_at(uint32_t position) const {
    const uint32_t variable = layout_.variables[position];
    return variable == kNoVariable ? EdgeRange{} : EdgeRange{edges_.starts[variable], edges_.starts[variable + 1]};
  }

  int& vacancies_for(uint32_t edge) {
    return vacancies_[task_of_check_[edges_.indices[edge]] * kBanks + slots_[edge] % kBanks];
  }

  void occupy(uint32_t edge, uint32_t slot) {
    slots_[edge] = slot;
    if (--vacancies_for(edge) < 0) ++excess_;
  }

  void move(uint32_t edge, uint32_t slot) {
    if (vacancies_for(edge)++ < 0) --excess_;
    occupy(edge, slot);
  }

  void relieve(uint32_t position) {
    const auto [first, end] = edges_at(position);
    for (uint32_t edge = first; edge < end; ++edge) {
      if (vacancies_for(edge) >= 0) continue;
      const uint32_t sibling = first + random_() % (end - first);
      attempt([&] { swap_edges(edge, sibling); });
      if (vacancies_for(edge) >= 0) continue;
      const std::vector<uint32_t>& candidates = positions_of_degree_[degree_at(position)];
      const uint32_t other = candidates[random_() % candidates.size()];
      attempt([&] { swap_variables(position, other); });
      return;
    }
  }

  /// `swap` undoes itself.
  template <class Swap>
  void attempt(const Swap& swap) {
    ++attempts_;
    const size_t before = excess_;
    swap();
    if (excess_ > before) swap();
  }

  void swap_edges(uint32_t a, uint32_t b) {
    const uint32_t slot_of_a = slots_[a];
    move(a, slots_[b]);
    move(b, slot_of_a);
  }

  void swap_variables(uint32_t a, uint32_t b) {
    shift_edges(a, b);
    shift_edges(b, a);
    std::swap(layout_.variables[a], layout_.variables[b]);
  }

  void shift_edges(uint32_t from, uint32_t to) {
    const auto [first, end] = edges_at(from);
    for (uint32_t edge = first; edge < end; ++edge) move(edge, slots_[edge] - first_slot_at(from) + first_slot_at(to));
  }

  const SparseRows& edges_;
  SharedLayout& layout_;
  std::vector<uint32_t> task_of_check_;
  std::vector<std::vector<uint32_t>> positions_of_degree_;
  std::vector<uint32_t> slots_;  ///< For each edge.
  std::vector<int> vacancies_;   ///< For each task and bank: its steps less its slots.
  size_t excess_ = 0;            ///< The sum of the negative vacancies.
  size_t attempts_ = 0;
  std::minstd_rand random_;
};

}  // namespace

std::vector<uint32_t> balance_banks(const PreparedModel& model, SharedLayout& layout) {
  return BankBalancer(model, layout).run();
}

}  // namespace headrace::qec::gpu
