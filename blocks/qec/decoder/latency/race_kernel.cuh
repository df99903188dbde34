// The latency kernel, for any Solver. A Solver holds one thread's part of a team's chains, and offers:
//
//   kChains, Weight, Tables
//   open(), close(), syndrome()    static; the first two are for every thread of the kernel
//   seat(), sync()                 where this thread sits, and a barrier for its member
//   begin_shot(), begin_leg()
//   save()                         what the next launch needs
//   iterate(i, interruptions)      runs iteration i of the leg; the whole team gets the same Finding
//   weigh(weight)                  of chain 0's decisions; false if the run is aborted
//   sprint(progress)               optional: runs some legs by a quicker way
//   keep(chain)                    remembers a chain's decisions
//   kept_observables()             the member's part of the first 32, for its first thread
//   for_each_kept(visit)           this thread's part, by position
#pragma once

#include "headrace/blocks/qec/decoder/latency/marshal.cuh"
#include "headrace/core/team.h"

namespace headrace::qec::latency {

struct Seat {
  uint32_t team;
  uint32_t member;
  Team threads;  ///< Of the member.
};

template <class Solver>
struct RaceArguments {
  Race race;
  typename Solver::Tables tables;
};

/// Takes a team through its heats.
template <class Solver>
class Runner {
 public:
  __device__ Runner(const RaceArguments<Solver>& arguments, const Residence& residence, Board& board)
      : race_(arguments.race),
        board_(board),
        solver_(arguments.race, arguments.tables, residence),
        closed_address_(uniform(shared_address(&board.closed))),
        speaks_(uniform(solver_.seat().threads.rank) == 0),
        reports_(solver_.seat().member == 0 &&
                 uniform(solver_.seat().threads.rank) + kWarpSize == solver_.seat().threads.size) {}

  __device__ void run() {
    for (Order order = next_order(); !order.has(Order::kLeave); order = next_order()) {
      if (race_.schedule.has_deadline() && order.heat() == 0) deadline_ns_ = clock_ns() + race_.schedule.deadline_ns;
      const TeamReport ending = run_heat(order);
      report(order, ending);
      const uint32_t observables = ending.has(TeamReport::kEnded) ? prepare_answer(order) : 0;
      // Stamped even with nothing to say, so that an old stamp is never met again when the serials wrap.
      if (speaks_) {
        board_.short_answers.post(race_.short_answers, member(), stamped(order.serial, observables));
      }
    }
    solver_.save();
  }

 private:
  using Weight = typename Solver::Weight;

  __device__ Order next_order() const {
    meet_steward();  // The last order and syndrome may be overwritten.
    meet_steward();  // The next are there.
    return {board_.order.serial, uniform(board_.order.command), uniform(board_.order.most_iterations)};
  }

  /// A team's chains keep in step, because one leaves a leg early only by winning.
  __device__ TeamReport run_heat(const Order& order) {
    const RelaySchedule& schedule = race_.schedule;
    const uint32_t first_chain = (order.heat() * race_.teams + solver_.seat().team) * Solver::kChains;
    const uint32_t entered = min(schedule.chains - min(first_chain, schedule.chains), Solver::kChains);
    const uint32_t relevant = ((1U << entered) - 1) | ~Finding::kSolvedBits;
    RelayProgress<Weight> progress;
    uint32_t finding = 0;
    bool ran_its_course = false;
    solver_.begin_shot();
    HEADRACE_ROLLED
    do {
      solver_.begin_leg(progress.leg, first_chain);
      const uint32_t limit = min(schedule.iteration_limit(progress.leg), order.most_iterations - progress.iterations);
      uint32_t iterations = 0;
      HEADRACE_ROLLED
      do {
        if (race_.teams > 1) report(order, {progress.iterations + iterations});
        finding = solver_.iterate(iterations, [&] { return interruptions(); });
        if (finding != 0) finding = heeded(finding & relevant, progress.leg, iterations + 1);
      } while (++iterations < limit && finding == 0);

      const uint32_t solved = finding & Finding::kSolvedBits;
      // A race ends with its first solution, and the answer need not wait for the legs' accounts.
      if (schedule.chains > 1 && solved != 0 && solved == finding) {
        solver_.keep(solved == 2 ? 1 : 0);
        return {progress.iterations + iterations, TeamReport::kEnded | TeamReport::kSolved};
      }
      Weight weight{};
      if (solved != 0 && schedule.compares_solutions()) finding |= solver_.weigh(weight) ? 0 : Finding::kCalledOff;
      const LegVerdict verdict = progress.end_leg(schedule, iterations, solved != 0, weight);
      if (verdict.keep) solver_.keep(solved == 2 ? 1 : 0);
      ran_its_course =
          (verdict.done && (solved != 0 || iterations == limit)) || progress.iterations == order.most_iterations;
      if constexpr (requires { solver_.sprint(progress); }) {
        // A chain that goes on after a solution has no rival, and so no limit but the deadline.
        const bool sprints = !schedule.has_deadline() && schedule.iterations_per_test == 1;
        if (!ran_its_course && finding == 1 && sprints) ran_its_course = solver_.sprint(progress);
      }
    } while (!ran_its_course && (finding & ~Finding::kSolvedBits) == 0);

    const uint32_t flags = TeamReport::kEnded | (progress.converged() ? TeamReport::kSolved : 0) |
                           (ran_its_course ? 0 : TeamReport::kCutShort);
    return {progress.iterations, (finding & Finding::kCalledOff) != 0 ? 0 : flags};
  }

  __device__ uint32_t heeded(uint32_t finding, uint32_t leg, uint32_t iterations) const {
    return race_.schedule.tests_after(leg, iterations) ? finding : finding & ~Finding::kSolvedBits;
  }

  __device__ uint32_t interruptions() const {
    const bool overdue = race_.schedule.has_deadline() && clock_ns() >= deadline_ns_;
    return poll_shared(closed_address_) | (overdue ? Finding::kOverdue : 0);
  }

  __device__ void report(const Order& order, TeamReport news) {
    if (reports_) board_.reports.post(race_.reports, solver_.seat().team, news.word(order.serial));
  }

  __device__ uint32_t member() const { return solver_.seat().team * race_.members + solver_.seat().member; }

  /// Returns the short answer.
  __device__ uint32_t prepare_answer(const Order& order) {
    if (!order.has(Order::kLongAnswer)) return solver_.kept_observables();
    write_long_answer(race_.long_answers + size_t{member()} * race_.answer_words(), order.has(Order::kCorrections));
    return 0;
  }

  __device__ void write_long_answer(uint32_t* words, bool with_correction) {
    const Team threads = solver_.seat().threads;
    const uint32_t count = with_correction ? race_.answer_words() : race_.prediction_words();
    HEADRACE_ROLLED
    for (uint32_t index = threads.rank; index < count; index += threads.size) words[index] = 0;
    solver_.sync();
    const auto flip = [](uint32_t* bits, uint32_t bit) { atomicXor(bits + bit / 32, 1U << bit % 32); };
    solver_.for_each_kept([&](uint32_t position) {
      HEADRACE_ROLLED
      for (uint32_t i = race_.observable_starts[position]; i < race_.observable_starts[position + 1]; ++i) {
        flip(words, race_.observables[i]);
      }
      if (with_correction) flip(words + race_.prediction_words(), race_.representatives[position]);
    });
    solver_.sync();
    if (threads.leads()) __threadfence();  // Pairs with the marshal's, once it has seen the short answer.
  }

  const Race& race_;
  Board& board_;
  Solver solver_;
  uint32_t closed_address_;
  bool speaks_;   ///< This is the first warp of its member. Its lanes all post the same, which needs no divergence.
  bool reports_;  ///< This is the last warp of its team's first member, which has the least other work.
  uint64_t deadline_ns_ = 0;
};

template <class Solver>
__global__ void __launch_bounds__((kMostSolverWarps + 1) * kWarpSize, 1)
    race_chains(const __grid_constant__ RaceArguments<Solver> arguments, const __grid_constant__ Residence residence) {
  __shared__ Board board;
  if (threadIdx.x == 0) residence.check_in();
  if (threadIdx.x < kMostSolverWarps) board.reports.own[threadIdx.x] = board.short_answers.own[threadIdx.x] = 0;
  Solver::open(arguments.tables);
  Residence::await_previous_kernel();
  if (warp_index() * kWarpSize < solver_threads()) {
    Runner<Solver>(arguments, residence, board).run();
  } else if (blockIdx.x == 0) {
    Marshal(arguments.race, residence, board, Solver::syndrome(arguments.tables)).lead();
  } else {
    Steward(arguments.race, residence, board, Solver::syndrome(arguments.tables)).follow();
  }
  Solver::close(arguments.tables);
}

}  // namespace headrace::qec::latency
