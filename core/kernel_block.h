// The short way to write a block: one function, from which the entry points for every executor are derived.
#pragma once  // Public header.

#include <algorithm>
#include <cstdint>
#include <type_traits>

#include "headrace/core/block.h"
#include "headrace/core/buffer.h"
#include "headrace/core/registry.h"
#include "headrace/core/team.h"
#include "headrace/core/thread_pool.h"
#include "headrace/core/unwrapped_work.h"

#ifdef __CUDACC__
#include "headrace/core/overlap.cuh"
#include "headrace/core/resident_driver.cuh"
#endif

namespace headrace {

/// `each(work, unit)` does one unit. Units run in parallel and in any order.
template <class Kernel>
concept HasEach = requires(const Kernel& kernel, const Work& work) { kernel.each(work, uint64_t{}); };

/// `all(work, team)` does every unit, and divides them among the team as it likes. The team cannot sync.
/// On the CPU it is one thread, unless the kernel derives from SpreadsOnCpu.
template <class Kernel>
concept HasAll = requires(const Kernel& kernel, const Work& work) { kernel.all(work, Team{}); };

/// `step(work)` runs on one thread, after `each` or `all`. It may keep state, add tags and set the fields of `work`.
template <class Kernel>
concept HasStep = requires(const Kernel& kernel, Work& work) { kernel.step(work); };

/// `team_step(work, team, state, scratch)` stands alone. One thread block of `Kernel::kTeamSize` runs it, and can sync;
/// on the CPU the team is one thread. `Kernel::State` starts as zeros and is kept, and `Kernel::Scratch` is not. Both
/// lie in shared memory.
template <class Kernel>
concept HasTeamStep = requires(const Kernel& kernel, Work& work, typename Kernel::State& state,
                               typename Kernel::Scratch& scratch) { kernel.team_step(work, Team{}, state, scratch); };

/// `expects_input(state)` says that a `team_step` whose rates vary waits for an item that is on its way. A resident
/// kernel may then run the step again in the same call, with more input, and `consumed` and `produced` as it left them.
template <class Kernel>
concept HasExpectsInput =
    requires(const Kernel& kernel, const typename Kernel::State& state) { kernel.expects_input(state); };

namespace detail {

inline constexpr unsigned kThreadsPerBlock = 256;
inline constexpr unsigned kBlocksPerMultiprocessor = 4;

/// What a GPU thread copies at once.
inline constexpr uint64_t kBytesPerThread = 16;

/// Less than this is not worth waking another thread for, to compute or to copy.
inline constexpr uint64_t kBytesPerTask = 32 << 10;
inline constexpr uint64_t kBytesPerMember = 1 << 20;

/// The kernel is a copy, so that no store can be taken to change it.
template <class Kernel>
[[gnu::flatten]] void run_unwrapped(const Kernel kernel, const Work& work, uint64_t begin, uint64_t end) {
  const UnwrappedWork unwrapped(work);
  for (uint64_t unit = begin; unit < end; ++unit) kernel.each(unwrapped.work(), unit);
}

template <class Kernel>
struct Resident {
  Kernel kernel;
  uint8_t* state;
};

#ifdef __CUDACC__
template <class Kernel>
__global__ void __launch_bounds__(kThreadsPerBlock)
    run_units(const Kernel kernel, const Work* __restrict__ work, Work* timed) {
  const Overlap overlap(timed);
  const Team team = Team::grid();
  const uint64_t units = work->units;
  if constexpr (HasEach<Kernel>) {
    for (uint64_t unit = team.rank; unit < units; unit += team.size) kernel.each(*work, unit);
  } else if (units > 0) {
    kernel.all(*work, team);
  }
}

template <class Kernel>
__global__ void run_step(const Kernel kernel, Work* work) {
  const Overlap overlap(work);
  if (work->units > 0) kernel.step(*work);
}

template <class Kernel>
constexpr unsigned resident_threads() {
  if constexpr (HasTeamStep<Kernel>) return Kernel::kTeamSize;
  return HasEach<Kernel> || HasAll<Kernel> ? kThreadsPerBlock : WarpPorts::kLanes;
}

template <class Kernel>
__device__ void run_resident_step(const Kernel& kernel, Work& work, Team team) {
  if constexpr (HasEach<Kernel>) {
    const uint64_t units = work.units;
    HEADRACE_ROLLED
    for (uint64_t unit = team.rank; unit < units; unit += team.size) kernel.each(work, unit);
  } else if constexpr (HasAll<Kernel>) {
    kernel.all(work, team);
  }
  if constexpr (HasStep<Kernel>) {
    if constexpr (HasEach<Kernel> || HasAll<Kernel>) team.sync();
    if (team.leads()) kernel.step(work);
  }
}

template <class Kernel>
__global__ void __launch_bounds__(resident_threads<Kernel>(), 1)
    reside(const __grid_constant__ Resident<Kernel> resident, const Residence residence) {
  const Team team{threadIdx.x, resident_threads<Kernel>()};
  if constexpr (HasTeamStep<Kernel>) {
    using State = typename Kernel::State;
    using Scratch = typename Kernel::Scratch;
    __shared__ alignas(16) uint8_t state_bytes[round_up(sizeof(State), 16)];
    __shared__ alignas(16) uint8_t scratch_bytes[sizeof(Scratch)];
    team.copy(state_bytes, resident.state, sizeof state_bytes);
    State& state = with_fixed_address(*reinterpret_cast<State*>(state_bytes));
    Scratch& scratch = with_fixed_address(*reinterpret_cast<Scratch*>(scratch_bytes));
    const auto step = [&](Work& work) { resident.kernel.team_step(work, team, state, scratch); };
    if constexpr (HasExpectsInput<Kernel>) {
      serve(residence, step, [&] { return resident.kernel.expects_input(state); });
    } else {
      serve(residence, step);
    }
    team.copy(resident.state, state_bytes, sizeof state_bytes);
  } else {
    serve(residence, [&](Work& work) { run_resident_step(resident.kernel, work, team); });
  }
}
#endif

}  // namespace detail

/// `Kernel` is a plain struct with HEADRACE_HOST_DEVICE const functions: `each` or `all`, `step`, or one and `step`.
/// Its tables and its state lie behind pointers into arena(). Put the block in a .cu file, which also compiles as C++.
template <class Kernel>
class KernelBlock : public Block {
  static_assert(std::is_trivially_copyable_v<Kernel>, "a kernel is copied to the GPU; keep its tables in arena()");
  static_assert(HasEach<Kernel> || HasAll<Kernel> || HasStep<Kernel> || HasTeamStep<Kernel>,
                "a kernel needs each, all, step or team_step");

 public:
  explicit KernelBlock(const BlockSetup& setup) : Block(setup), arena_(setup.device) {}

  void plan(const PlanContext& context) final {
    pool_ = &context.pool;
    prepare(context);
    kernel_ = make_kernel();
    pace.steps_in_one_kernel = HasTeamStep<Kernel> || context.live;
    if constexpr (HasTeamStep<Kernel>) state_ = arena_.zeros<uint8_t>(round_up(sizeof(typename Kernel::State), 16));
    for (const Port& port : inputs) unit_bytes_ += port.type.known() ? port.rate * port.type.size() : 0;
    for (const Port& port : outputs) unit_bytes_ += port.type.known() ? port.rate * port.type.size() : 0;
  }

  void work(Work& work) override {
    if constexpr (HasEach<Kernel>) {
      const bool unwraps = !HasStep<Kernel> && pace.fixed_rate && UnwrappedWork::suits(work);
      if (unwraps) work.units = work.units_before_wrap();
      const uint64_t tasks = tasks_for(work, detail::kBytesPerTask);
      pool_->run(tasks, [&](uint64_t task) {
        const uint64_t begin = work.units * task / tasks;
        const uint64_t end = work.units * (task + 1) / tasks;
        if (unwraps) return detail::run_unwrapped(kernel_, work, begin, end);
        for (uint64_t unit = begin; unit < end; ++unit) kernel_.each(work, unit);
      });
    } else if constexpr (std::is_base_of_v<SpreadsOnCpu, Kernel>) {
      const auto members = static_cast<uint32_t>(tasks_for(work, detail::kBytesPerMember));
      pool_->run(members, [&](uint32_t rank) { kernel_.all(work, Team{rank, members}); });
    } else if constexpr (HasAll<Kernel>) {
      kernel_.all(work, Team{});
    } else if constexpr (HasTeamStep<Kernel>) {
      typename Kernel::Scratch scratch;
      kernel_.team_step(work, Team{}, *reinterpret_cast<typename Kernel::State*>(state_), scratch);
    }
    if constexpr (HasStep<Kernel>) kernel_.step(work);
  }

#ifdef __CUDACC__
  void enqueue(Work* work, Stream stream) override {
    if constexpr (HasEach<Kernel> || HasAll<Kernel>) {
      launch_overlapped(*this, detail::run_units<Kernel>, grid(), stream, kernel_, work, work);
    }
    if constexpr (HasStep<Kernel>) {
      launch_overlapped(*this, detail::run_step<Kernel>, {.threads = 1}, stream, kernel_, work);
    }
  }

  bool can_reside() const override { return true; }

  ResidentKernel resident_kernel() override {
    ResidentKernel resident =
        ResidentKernel::of(detail::reside<Kernel>, {kernel_, state_}, {.threads = detail::resident_threads<Kernel>()});
    resident.starts_early = true;
    return resident;
  }
#endif

 protected:
  /// Called in turn when the block is planned, with every port's type known.
  virtual void prepare(const PlanContext& /*context*/) {}
  virtual Kernel make_kernel() { return {}; }

  const Kernel& kernel() const { return kernel_; }

  /// Memory on the block's device.
  Arena& arena() { return arena_; }

 private:
  uint64_t tasks_for(const Work& work, uint64_t bytes_per_task) const {
    return std::clamp<uint64_t>(work.units * unit_bytes_ / bytes_per_task, 1, pool_->size());
  }

  /// Enough to fill the card, or for the largest call: even thread blocks with nothing to do take time to start.
  LaunchShape grid() {
    if (multiprocessors_ == 0) multiprocessors_ = gpu_properties(device()).multiprocessors;
    const uint64_t full = multiprocessors_ * detail::kBlocksPerMultiprocessor;
    const uint64_t threads_per_unit = HasEach<Kernel> ? 1 : 1 + unit_bytes_ / detail::kBytesPerThread;
    const uint64_t threads = std::min<uint64_t>(pace.most_units, UINT32_MAX) * threads_per_unit;
    const uint64_t blocks = pace.fixed_rate ? std::min(full, divide_up(threads, detail::kThreadsPerBlock)) : full;
    return {.blocks = static_cast<uint32_t>(blocks), .threads = detail::kThreadsPerBlock};
  }

  Arena arena_;
  Kernel kernel_{};
  uint8_t* state_ = nullptr;
  ThreadPool* pool_ = nullptr;
  uint64_t unit_bytes_ = 0;
  uint64_t multiprocessors_ = 0;
};

}  // namespace headrace
