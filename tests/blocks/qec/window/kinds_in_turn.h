#pragma once

#include <cstdint>
#include <vector>

#include "headrace/blocks/qec/window/window_plan.h"

namespace headrace::test {

/// The kind of each window of a shot.
inline std::vector<uint32_t> kinds_in_turn(const qec::WindowPlan& plan) {
  Arena arena(Device::cpu());
  const qec::WindowSchedule schedule = plan.upload_schedule(arena);
  std::vector<uint32_t> kinds;
  qec::WindowCursor window{};
  for (schedule.rewind(window); kinds.size() < plan.window_count; schedule.advance(window)) {
    kinds.push_back(window.kind);
  }
  return kinds;
}

}  // namespace headrace::test
