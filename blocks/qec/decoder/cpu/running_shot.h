// One shot on a CPU worker, from its first iteration to its answer.
#pragma once

#include <algorithm>
#include <chrono>
#include <cstdint>
#include <span>

#include "headrace/blocks/qec/decoder/cpu/threaded_engine.h"
#include "headrace/blocks/qec/decoder/relay_problem.h"
#include "headrace/blocks/qec/decoder/solution_ledger.h"

namespace headrace::qec {

struct IterationOutcome {
  bool solved = false;      ///< By any chain.
  bool overdue = false;     ///< The deadline has passed.
  bool chains_cut = false;  ///< The deadline kept some chains from this iteration.
};

enum class NextStep : uint8_t { kSameLeg, kNewLeg, kFinished };

/// Racing chains share one of these: a chain leaves a leg early only by winning, so they all keep in step.
template <class T>
class RunningShot {
 public:
  using Clock = ShotFeed::Clock;

  /// Starts the clock, if there is a deadline.
  RunningShot(const RelayProblem<T>& problem, uint64_t index) : problem_(&problem), index_(index) {
    if (problem.schedule.has_deadline()) {
      deadline_ = Clock::now() + std::chrono::nanoseconds(problem.schedule.deadline_ns);
    }
  }

  uint64_t index() const { return index_; }
  uint32_t leg() const { return progress_.leg; }
  bool starts_leg() const { return iteration_ == 0; }
  bool starts_shot() const { return iteration_ == 0 && progress_.leg == 0; }
  T alpha() const { return problem_->alphas[std::min<size_t>(iteration_, problem_->alphas.size() - 1)]; }

  /// Whether the iteration in hand can solve the shot.
  bool is_tested() const { return problem_->schedule.tests_after(leg(), iteration_ + 1); }

  bool is_overdue_at(Clock::time_point now) const { return now >= deadline_; }
  bool is_overdue() const { return problem_->schedule.has_deadline() && is_overdue_at(Clock::now()); }

  /// Writes the answer as it improves. `list_decided()`, called only if needed, returns the variables that the winner
  /// has set, or those of chain 0 if no chain has solved the shot. `for_each_marginal(visit)` calls
  /// `visit(variable, marginal)` for the same chain.
  template <class ListDecided, class ForEachMarginal>
  NextStep end_iteration(ShotFeed& feed, IterationOutcome outcome, const ListDecided& list_decided,
                         const ForEachMarginal& for_each_marginal) {
    const bool leg_is_over = ++iteration_ == problem_->schedule.iteration_limit(leg()) || outcome.solved;
    if (!leg_is_over && !outcome.overdue) return NextStep::kSameLeg;

    std::span<const uint32_t> decided;
    if (outcome.solved || leg() == 0) decided = list_decided();
    Weight weight = 0;
    for (const uint32_t variable : decided) weight += problem_->weights[variable];
    const LegVerdict verdict = progress_.end_leg(problem_->schedule, iteration_, outcome.solved, weight);
    iteration_ = 0;
    if (verdict.keep) feed.write_solution(index_, decided);
    if (verdict.keep && problem_->model.extras.marginals) write_marginals(feed.window(), for_each_marginal);
    if (outcome.solved && problem_->model.extras.confidence) ledger_.add(prediction_key(decided), weight);

    const bool ran_its_course = verdict.done && leg_is_over && !outcome.chains_cut;
    if (!ran_its_course && !outcome.overdue) return NextStep::kNewLeg;
    if (const Span& span = feed.window().confidence; problem_->model.extras.confidence && span.present()) {
      *span.at<Confidence>(index_ - feed.window().first) = ledger_.confidence(progress_.iterations);
    }
    feed.finish(index_, {progress_.converged(), progress_.iterations, !ran_its_course});
    return NextStep::kFinished;
  }

 private:
  using Weight = typename RelayProblem<T>::Weight;

  template <class ForEachMarginal>
  void write_marginals(const ShotWindow& window, const ForEachMarginal& for_each_marginal) const {
    if (!window.marginals.present()) return;
    const PreparedModel& model = problem_->model;
    const MarginalWriter writer{window.marginals.at<float>(index_ - window.first), model.correction_offset.data()};
    for_each_marginal([&](uint32_t variable, T marginal) {
      writer.lead(model.representatives[variable], Numbers<T>::log_likelihood(marginal));
    });
    for (const Follower& follower : problem_->followers) writer.follow(follower);
  }

  uint64_t prediction_key(std::span<const uint32_t> decided) const {
    uint64_t key = 0;
    for (const uint32_t variable : decided) {
      for (const uint32_t observable : problem_->model.observables[variable]) key ^= key_of_observable(observable);
    }
    return key;
  }

  const RelayProblem<T>* problem_;
  uint64_t index_;
  RelayProgress<Weight> progress_;
  uint32_t iteration_ = 0;  ///< Within the leg.
  Clock::time_point deadline_ = Clock::time_point::max();
  SolutionLedger<Weight> ledger_{};
};

/// Runs one iteration of `count` chains, or groups of them, in order. `iterate(i)` says whether number i has solved the
/// shot; those after it can then no longer win, and are skipped.
template <class T, class Iterate>
IterationOutcome race(const RunningShot<T>& shot, size_t count, const Iterate& iterate) {
  for (size_t index = 0; index < count; ++index) {
    const bool solved = iterate(index);
    const bool overdue = shot.is_overdue();
    if (solved || overdue) return {solved, overdue, !solved && index + 1 < count};
  }
  return {};
}

}  // namespace headrace::qec
