#pragma once

#include <algorithm>
#include <random>
#include <string>
#include <vector>

#include "headrace/blocks/qec/model/dem.h"
#include "headrace/tests/blocks/qec/decoder/decoder_support.h"

namespace headrace::test {

/// Shapes that reach the corners of the shared-memory layout. All fit the 99 KiB of the smallest cards.
inline std::vector<ModelShape> layout_shapes() {
  return {
      {"no_detectors", 0, 0, 1},
      {"checks_of_a_whole_warp", 20, 2500, 200, 3, 5, 0.0004},
      {"checks_of_every_share", 400, 1900, 5, 1, 4, 0.01},
      {"variables_of_every_degree", 300, 1200, 3, 1, 8, 0.01},
      {"more_checks_than_registers", 3500, 3000, 2, 2, 4, 0.02},
      {"more_variables_than_registers", 1300, 10800, 33, 2, 2, 0.002},
  };
}

/// Has the runs of full tasks and of light groups that the kernel overlaps, and that a random model is too uneven for.
inline qec::ErrorModel regular_model() {
  std::vector<uint32_t> ends;
  for (uint32_t check = 0; check < 320; ++check) {
    ends.insert(ends.end(), check < 160 ? 35 : check < 256 ? 18 : 8, check);
  }
  std::ranges::shuffle(ends, std::mt19937(1));
  std::string text;
  auto next = ends.begin();
  for (uint32_t error = 0; next != ends.end(); ++error) {
    text += fmt::format("error({}) L{}", 0.002 * (1 + error % 7), error % 5);
    const auto first = next;
    for (; next != first + (error < 2060 ? 3 : 2); ++next) {
      const auto unused =
          std::find_if(next, ends.end(), [&](uint32_t end) { return std::find(first, next, end) == next; });
      if (unused != ends.end()) std::iter_swap(next, unused);
      text += fmt::format(" D{}", *next);
    }
    text += '\n';
  }
  return qec::parse_dem(text);
}

}  // namespace headrace::test
