#include "headrace/testbed/benchmarks/server_memory.h"

#include <unistd.h>

#include <fstream>

#include "headrace/testbed/benchmarks/latency_rig.h"

#if HEADRACE_WITH_CUDA
#include "headrace/core/cuda_check.h"
#endif

namespace headrace::bench {
namespace {

uint64_t resident_host_bytes() {
  uint64_t mapped_pages = 0;
  uint64_t resident_pages = 0;
  if (!(std::ifstream("/proc/self/statm") >> mapped_pages >> resident_pages)) {
    throw RunError("cannot read /proc/self/statm");
  }
  return resident_pages * sysconf(_SC_PAGESIZE);
}

/// Of the whole card.
Value used_gpu_bytes([[maybe_unused]] Device device) {
#if HEADRACE_WITH_CUDA
  if (device.is_gpu()) {
    const DeviceScope scope(device);
    size_t free = 0;
    size_t total = 0;
    check_cuda(cudaMemGetInfo(&free, &total), "ask for the memory in use");
    return total - free;
  }
#endif
  return {};
}

}  // namespace

void note_memory(const Run& run, Figures& memory) {
  const std::string when = memory.empty() ? "early" : "late";
  memory.emplace_back("gpu_bytes_" + when, used_gpu_bytes(run.block("decoder").device()));
  memory.emplace_back("host_bytes_" + when, resident_host_bytes());
}

std::string memory_in_prose(const Figures& figures) {
  const auto text = [&](const char* name) { return figure_in(figures, name).spelled(); };
  return fmt::format("Host memory: {} bytes early, {} late\nGPU memory: {} bytes early, {} late\n",
                     text("host_bytes_early"), text("host_bytes_late"), text("gpu_bytes_early"),
                     text("gpu_bytes_late"));
}

}  // namespace headrace::bench
