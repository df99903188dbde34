#include <algorithm>
#include <array>
#include <bit>
#include <utility>

#include "headrace/blocks/qec/decoder/general/general_engines.h"
#include "headrace/blocks/qec/decoder/general/general_kernel.cuh"
#include "headrace/core/launch_config.h"

namespace headrace::qec {
namespace {

/// Larger models get fewer thread blocks, down to one.
constexpr size_t kMostStateBytes = size_t{512} << 20;

/// A thread for each variable answers soonest. With fewer, more shots share a multiprocessor.
constexpr uint32_t kVariablesPerThroughputThread = 4;

constexpr uint64_t kShotsPerThreadBlock = 256;
constexpr uint64_t kLongestWindow = uint64_t{1} << 18;

template <class T, class Base>
class GeneralEngine : public Base {
 public:
  GeneralEngine(const RelayProblem<T>& problem, Device device, Goal goal, const GpuLimits& limits)
      : method_(describe_general(problem)), device_(device), arena_(device) {
    const DeviceScope scope(device);
    job_.tables = general::upload_tables(problem, device, arena_);
    job_.state_bytes = general::State<T>::bytes(job_.tables);
    job_.sets_shots_aside = goal == Goal::kThroughput && !problem.schedule.has_deadline();
    job_.cycles_per_launch = limits.cycles_per_launch;
    choose_shape(goal, limits);
    job_.reach = std::min(shape_.blocks * kShotsPerThreadBlock, kLongestWindow);
    state_ = Buffer(device, sizeof(general::Counters) + shape_.blocks * job_.state_bytes);
    job_.counters = state_.data<general::Counters>();
    bad_priors_ = Buffer(device, shape_.blocks * sizeof(BadPrior));
    job_.bad_priors = bad_priors_.data<BadPrior>();
  }

  std::string description() const override {
    return fmt::format("{}, {} shots at once on blocks of {} threads, with messages in {} memory", method_,
                       shape_.blocks, shape_.threads, job_.shared_bytes == 0 ? "global" : "shared");
  }

  uint64_t preferred_window() const override { return job_.reach; }

  DecodeTotals totals() const override {
    std::array<uint64_t, kDecodeTallyCount> tallies{};
    state_.read(tallies.data(), sizeof tallies, offsetof(general::Counters, tallies));
    return totals_of(tallies);
  }

  void check_priors(uint64_t first_shot) override {
    if (!job_.tables.extras.priors) return;
    BadPrior earliest;
    for (const BadPrior& of_block : bad_priors_.to_vector<BadPrior>()) earliest.keep_earlier(of_block);
    if (earliest.found) bad_priors_.write(std::vector<BadPrior>(shape_.blocks).data(), bad_priors_.size());
    earliest.refuse(first_shot);
  }

  void enqueue(ShotWindow* window, Stream stream) override {
    const DeviceScope scope(device_);
    general::Job<T> job = job_;
    job.window = window;
    BatchLaunch(general::decode_general<T>, shape_, job, {}).enqueue(stream);
  }

  size_t workspace_bytes() const override { return state_.size(); }

  BatchLaunch batch_launch(const ShotWindow& batch, void* workspace) const override {
    general::Job<T> job = job_;
    job.batch = whole_batch(batch, workspace);
    job.counters = static_cast<general::Counters*>(workspace);
    job.bad_priors = nullptr;
    job.reach = batch.count;
    job.cycles_per_launch = UINT64_MAX;
    LaunchShape shape = shape_;
    shape.blocks = static_cast<uint32_t>(std::clamp<uint64_t>(batch.count, 1, shape.blocks));
    return {general::decode_general<T>, shape, job, {}};
  }

 protected:
  general::Job<T> job_{};
  LaunchShape shape_;

 private:
  void choose_shape(Goal goal, const GpuLimits& limits) {
    const general::Tables<T>& tables = job_.tables;
    const size_t card_bytes = gpu_properties(device_).shared_bytes_per_block - general::kDeclaredSharedBytes;
    const size_t message_bytes = size_t{tables.schedule.chains} * tables.edge_count * sizeof(T);
    job_.shared_bytes = message_bytes <= std::min(card_bytes, limits.shared_bytes_per_block) ? message_bytes : 0;
    const uint32_t threads =
        tables.schedule.chains * tables.variable_count / (goal == Goal::kLatency ? 1 : kVariablesPerThroughputThread);
    shape_.threads = std::bit_ceil(std::clamp(threads, 32U, general::kMostThreads));
    shape_.shared_bytes = job_.shared_bytes;
    // The limit belongs to the kernel, which engines for other models share, so it is raised all the way.
    const auto* kernel = reinterpret_cast<const void*>(general::decode_general<T>);
    check_cuda(cudaFuncSetAttribute(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize, static_cast<int>(card_bytes)),
               "load the decoder");
    if (goal == Goal::kLatency) return;
    const size_t room = std::min<size_t>(resident_capacity(kernel, shape_, device_), limits.thread_blocks);
    shape_.blocks = std::max<size_t>(std::min(room, kMostStateBytes / job_.state_bytes), 1);
  }

  std::string method_;
  Device device_;
  Arena arena_;
  Buffer state_;
  Buffer bad_priors_;
};

template <class T>
class GeneralLatencyEngine final : public GeneralEngine<T, LatencyEngine> {
 public:
  using GeneralEngine<T, LatencyEngine>::GeneralEngine;

  ResidentKernel resident_kernel() const override {
    ResidentKernel kernel = ResidentKernel::of(general::decode_general<T>, this->job_, this->shape_);
    kernel.starts_early = true;
    return kernel;
  }

  std::string warning() const override {
    const general::Tables<T>& tables = this->job_.tables;
    if (tables.schedule.chains == 1 || tables.schedule.chains * tables.variable_count <= this->shape_.threads) {
      return {};
    }
    return fmt::format(
        "chains is {}, and with sum_product, priors, marginals or confidence they share one thread block. That "
        "multiplies the time of an iteration by up to {}; lower chains to avoid it.",
        tables.schedule.chains, tables.schedule.chains);
  }
};

}  // namespace

template <class T>
std::unique_ptr<GpuEngine> make_general_engine(const RelayProblem<T>& problem, Device gpu, Goal goal,
                                               GpuLimits limits) {
  if (goal == Goal::kLatency) return std::make_unique<GeneralLatencyEngine<T>>(problem, gpu, goal, limits);
  return std::make_unique<GeneralEngine<T, GpuEngine>>(problem, gpu, goal, limits);
}

template std::unique_ptr<GpuEngine> make_general_engine(const RelayProblem<int16_t>&, Device, Goal, GpuLimits);
template std::unique_ptr<GpuEngine> make_general_engine(const RelayProblem<float>&, Device, Goal, GpuLimits);
template std::unique_ptr<GpuEngine> make_general_engine(const RelayProblem<double>&, Device, Goal, GpuLimits);

}  // namespace headrace::qec
