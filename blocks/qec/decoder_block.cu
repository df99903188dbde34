#include "headrace/blocks/qec/decoder/decode_report.h"
#include "headrace/blocks/qec/decoder/decode_tallies.h"
#include "headrace/blocks/qec/decoder_block.h"
#include "headrace/core/team.h"

namespace headrace::qec {
namespace {

/// Limits a window's priors and marginals, which are hundreds of times the size of its detectors.
constexpr uint64_t kMostWideBytes = uint64_t{256} << 20;

/// This member's share of the sums over the finished shots.
HEADRACE_HOST_DEVICE DecodeTotals sum_finished(const ShotWindow& window, Team team) {
  DecodeTotals sums;
  if (team.leads()) sums = {.shots = window.finished, .missed_deadlines = window.missed_deadlines};
  for (uint64_t shot = team.rank; shot < window.finished; shot += team.size) {
    sums.iterations += *window.iterations.at<uint32_t>(shot);
    sums.unconverged += *window.converged.at(shot) == 0 ? 1 : 0;
  }
  return sums;
}

/// The first of this member's finished shots that had a bad prior, or else the end.
HEADRACE_HOST_DEVICE uint64_t first_refused(const ShotWindow& window, Team team) {
  for (uint64_t shot = team.rank; shot < window.finished; shot += team.size) {
    if (*window.iterations.at<uint32_t>(shot) == 0) return shot;
  }
  return window.finished;
}

#ifdef __CUDACC__
constexpr unsigned kClosingBlocks = 16;
constexpr unsigned kClosingThreads = 256;

__device__ uint64_t sum_over_warp(uint64_t value) {
  for (int distance = 1; distance < warpSize; distance *= 2) value += __shfl_xor_sync(~0U, value, distance);
  return value;
}

__global__ void open_window(const Work* work, ShotWindow* window) { *window = window_of(*work); }

/// One thread block.
__global__ void stop_at_refused(Work* work, ShotWindow* window) {
  const uint64_t finished = window->finished;
  const uint64_t refused = first_refused(*window, Team::thread_block());
  __syncthreads();
  if (refused == finished) return;
  atomic_min(&window->finished, refused);
  work->failed = true;
}

__global__ void close_window(Work* work, const ShotWindow* window) {
  const Team team = Team::grid();
  DecodeTotals sums = sum_finished(*window, team);
  sums.iterations = sum_over_warp(sums.iterations);
  sums.unconverged = sum_over_warp(sums.unconverged);
  if (team.rank % warpSize == 0) add_to_tallies(work->tallies, sums);
  if (team.leads()) work->units = window->finished;
}
#endif

}  // namespace

DecoderBlock::DecoderBlock(const BlockSetup& setup) : Block(setup) { pace.tally_count = kDecodeTallyCount; }

std::vector<Port> DecoderBlock::input_ports() {
  return {
      {.name = "detectors", .type = ItemType::bits(), .help = "A shot: a bit for each detector.", .independent = true},
      {.name = "priors",
       .type = {},
       .help = "The shot's own probability for each error of the model, in its order, as f32 or f64.",
       .optional = true,
       .independent = true},
  };
}

std::vector<Port> DecoderBlock::output_ports() {
  return {
      {.name = "predictions",
       .type = ItemType::bits(),
       .help = "A bit for each observable: whether it flipped.",
       .independent = true},
      {.name = "converged",
       .type = ItemType::of(Element::kU8),
       .help = "1 if the correction explains the shot, else 0."},
      {.name = "iterations", .type = ItemType::of(Element::kU32), .help = "The iterations that the shot took."},
      {.name = "corrections",
       .type = ItemType::bits(),
       .help = "A bit for each error of the model, in its order.",
       .optional = true,
       .independent = true},
      {.name = "marginals",
       .type = ItemType::of(Element::kF32, ItemType::kAnyLength),
       .help = "A log-likelihood ratio for each error of the model, in its order: negative if it happened, "
               "positive if not. 0 may be either.",
       .optional = true,
       .independent = true},
      {.name = "confidence",
       .type = ItemType::of(Element::kF32, sizeof(Confidence) / sizeof(float)),
       .help = "The solution's weight, the solutions that agree, the gap to the best that does not, and a score.",
       .optional = true},
  };
}

Extras DecoderBlock::extras_of(const BlockSetup& setup) {
  return {setup.is_connected("priors"), setup.is_connected("marginals"), setup.is_connected("confidence")};
}

void DecoderBlock::set_port_types(const ErrorModel& model) {
  inputs[kDetectorsPort].type = ItemType::bits(model.detector_count);
  inputs[kPriorsPort].type = ItemType::of(Element::kAny, model.error_count());
  outputs[kPredictionsPort].type = ItemType::bits(model.observable_count);
  outputs[kCorrectionsPort].type = ItemType::bits(model.error_count());
  outputs[kMarginalsPort].type = ItemType::of(Element::kF32, model.error_count());
}

void DecoderBlock::settle_types() {
  Port& priors = inputs[kPriorsPort];
  if (priors.type.element == Element::kAny) priors.type.element = Element::kF64;
}

void DecoderBlock::check_ports(const Engine& engine, Extras served) {
  const Port& priors = inputs[kPriorsPort];
  if (priors.connected && priors.type.element != Element::kF32 && priors.type.element != Element::kF64) {
    throw InputError("priors carries {}; expected f32:{} or f64:{}", priors.type.name(), priors.type.length,
                     priors.type.length);
  }
  const auto require = [&](const Port& port, bool is_served) {
    if (port.connected && !is_served) throw InputError("this decoder cannot serve {}; disconnect that port", port.name);
  };
  require(priors, served.priors);
  require(outputs[kMarginalsPort], served.marginals);
  require(outputs[kConfidencePort], served.confidence);
  pace.preferred_units = engine.preferred_window();
  const uint64_t wide_bytes = (priors.connected ? priors.type.size() : 0) +
                              (outputs[kMarginalsPort].connected ? outputs[kMarginalsPort].type.size() : 0);
  if (wide_bytes > 0) pace.preferred_units = std::clamp<uint64_t>(kMostWideBytes / wide_bytes, 1, pace.preferred_units);
}

void DecoderBlock::use(std::unique_ptr<CpuEngine> engine, Extras served) {
  check_ports(*engine, served);
  cpu_engine_ = std::move(engine);
}

void DecoderBlock::use(std::unique_ptr<GpuEngine> engine, Extras served) {
  check_ports(*engine, served);
  gpu_engine_ = std::move(engine);
  latency_engine_ = dynamic_cast<const LatencyEngine*>(gpu_engine_.get());
  pace.steps_in_one_kernel = latency_engine_ != nullptr;
  gpu_window_ = Buffer(device(), sizeof(ShotWindow));
}

const Engine& DecoderBlock::engine() const {
  if (cpu_engine_) return *cpu_engine_;
  return *gpu_engine_;
}

void DecoderBlock::work(Work& work) {
  ShotWindow window = window_of(work);
  cpu_engine_->advance(window);
  if (window.priors.present()) {
    const uint64_t refused = first_refused(window, Team{});
    work.failed = refused < window.finished;
    window.finished = refused;
  }
  add_to_tallies(work.tallies, sum_finished(window, Team{}));
  work.units = window.finished;
}

void DecoderBlock::enqueue(Work* work, Stream stream) {
#ifdef __CUDACC__
  auto* window = gpu_window_.data<ShotWindow>();
  open_window<<<1, 1, 0, stream>>>(work, window);
  gpu_engine_->enqueue(window, stream);
  if (inputs[kPriorsPort].connected) stop_at_refused<<<1, kClosingThreads, 0, stream>>>(work, window);
  close_window<<<kClosingBlocks, kClosingThreads, 0, stream>>>(work, window);
#else
  Block::enqueue(work, stream);
#endif
}

ResidentKernel DecoderBlock::resident_kernel() {
  return latency_engine_ != nullptr ? latency_engine_->resident_kernel() : Block::resident_kernel();
}

void DecoderBlock::stop(const Ending& ending) {
  if (ending.failed_here) cpu_engine_ ? cpu_engine_->check_priors(0) : gpu_engine_->check_priors(0);
  if (!inputs[kPriorsPort].connected) return;
  if (const std::string mismatch = length_mismatch(ending, "shots"); !mismatch.empty()) {
    throw InputError("{}", mismatch);
  }
}

void DecoderBlock::report_tallies(std::span<const uint64_t> tallies, Report& report) const {
  const Report totals = decode_report(totals_of(tallies), convergence_advice());
  report.figures = totals.figures;
  report.warnings.insert(report.warnings.end(), totals.warnings.begin(), totals.warnings.end());
  if (latency_engine_ != nullptr && !latency_engine_->warning().empty()) {
    report.warnings.push_back(latency_engine_->warning());
  }
}

}  // namespace headrace::qec
