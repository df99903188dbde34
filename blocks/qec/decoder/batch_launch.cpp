#include "headrace/blocks/qec/decoder/batch_launch.h"

#include "headrace/core/error.h"

#if HEADRACE_WITH_CUDA
#include "headrace/core/launch_config.h"
#endif

namespace headrace::qec {

ShotWindow whole_batch(ShotWindow batch, const void* workspace) {
  if (batch.count > UINT32_MAX) {
    throw InputError("the batch has {} shots; expected at most {}", batch.count, UINT32_MAX);
  }
  if (workspace == nullptr || reinterpret_cast<uintptr_t>(workspace) % Workspace::kAlignment != 0) {
    throw InputError("the workspace is at {}; expected memory at a multiple of {}", workspace, Workspace::kAlignment);
  }
  batch.first = 0;
  return batch;
}

void BatchLaunch::enqueue([[maybe_unused]] Stream stream) const {
#if HEADRACE_WITH_CUDA
  const LaunchConfig config(shape_, stream);
  check_cuda(cudaLaunchKernelExC(&config, function_, arguments().data()), "launch the decoder");
#else
  throw RunError("this build of Headrace has no CUDA support");
#endif
}

}  // namespace headrace::qec
