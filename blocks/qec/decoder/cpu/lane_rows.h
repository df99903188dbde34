// The state of a vector's worth of lanes, whether they hold shots or the racing chains of one shot.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "headrace/blocks/qec/decoder/cpu/lane_kernels.h"
#include "headrace/blocks/qec/decoder/cpu/threaded_engine.h"
#include "headrace/core/buffer.h"

namespace headrace::qec {

/// What the workers of a vector engine share.
struct LaneTables {
  explicit LaneTables(RelayProblem<int16_t> source) : problem(std::move(source)), graph(problem) {
    problem.strengths.explicit_rows = problem.explicit_strengths.data();
  }

  RelayProblem<int16_t> problem;
  LaneGraph graph;
};

/// A kernel and the rows that it works on: those of the checks, then those of the variables.
class LaneRows {
 public:
  /// `graph` must outlive it.
  LaneRows(const LaneGraph& graph, LaneKernel kernel);

  size_t lanes() const { return kernel_.lanes; }

  void load_syndrome(size_t lane, const ShotFeed& feed, uint64_t shot);
  void load_syndrome_everywhere(const ShotFeed& feed, uint64_t shot);

  void set_strengths(size_t lane, const LegStrengths<int16_t>& strength_of);

  /// Lane l gets the drawn strengths of chain `first_chain + l`.
  void draw_strengths(const Strengths<int16_t>& strengths, uint32_t leg, uint32_t first_chain) {
    kernel_.draw_strengths(*graph_, variables(), strengths, leg, first_chain);
  }

  void iterate(LaneStep& step) { kernel_.iterate(*graph_, {checks(), variables(), decisions_.data()}, step); }

  /// Fills `decided` with the variables that the lane set in the last iteration, and returns it.
  std::span<const uint32_t> list_decided(size_t lane, std::vector<uint32_t>& decided) const;

  /// Calls `visit(variable, marginal)`.
  template <class Visit>
  void for_each_marginal(size_t lane, const Visit& visit) const {
    const int16_t* marginal = variables() + kMarginal * lanes() + lane;
    for (size_t j = 0; j < graph_->variables.size(); ++j) {
      visit(graph_->variables[j], marginal[j * kVariableRows * lanes()]);
    }
  }

  /// Lane l becomes a copy of `source`'s lane `source_lanes[l]`, ready for its next iteration.
  void gather(const LaneRows& source, std::span<const size_t> source_lanes);

 private:
  int16_t* checks() const { return memory_.data<int16_t>(); }
  int16_t* variables() const { return checks() + check_rows_ * lanes(); }

  const LaneGraph* graph_;
  LaneKernel kernel_;
  size_t check_rows_;
  size_t rows_;
  Buffer memory_;
  std::vector<uint32_t> decisions_;
};

}  // namespace headrace::qec
