// Detectors as parities of measurements.
#pragma once

#include <cstdint>

#include "headrace/blocks/qec/model/sparse_rows.h"
#include "headrace/core/bits.h"
#include "headrace/core/buffer.h"

namespace headrace::qec {

struct DetectorParities {
  /// Most detectors compare two measurements, so those come with the row, in one load.
  struct alignas(16) Row {
    static constexpr uint32_t kNone = UINT32_MAX;

    uint32_t first = kNone;
    uint32_t second = kNone;
    uint32_t rest_begin = 0;
    uint32_t rest_end = 0;
  };

  const Row* rows = nullptr;  ///< Padded to a multiple of 8. Null if each detector is the bit at its own position.
  const uint32_t* rest = nullptr;
  uint32_t detector_count = 0;

  /// The window will hold rounds of `round_bits` measurements, each padded to whole bytes.
  static DetectorParities upload(const SparseRows& measurements, uint64_t round_bits, Arena& arena);

  HEADRACE_HOST_DEVICE uint8_t byte(const uint8_t* window, uint32_t index) const {
    if (rows == nullptr) {
      return window[index] & (detector_count - 8 * index < 8 ? (1U << detector_count % 8) - 1 : 0xFF);
    }
    Row eight[8];
    for (uint32_t bit = 0; bit < 8; ++bit) eight[bit] = rows[8 * index + bit];
    uint32_t bits = 0;
    for (uint32_t bit = 0; bit < 8; ++bit) bits |= static_cast<uint32_t>(parity(window, eight[bit])) << bit;
    return static_cast<uint8_t>(bits);
  }

  HEADRACE_HOST_DEVICE bool parity(const uint8_t* window, const Row& row) const {
    bool odd = (row.first != Row::kNone && get_bit(window, row.first)) !=
               (row.second != Row::kNone && get_bit(window, row.second));
    HEADRACE_ROLLED
    for (uint32_t entry = row.rest_begin; entry < row.rest_end; ++entry) odd = odd != get_bit(window, rest[entry]);
    return odd;
  }
};

}  // namespace headrace::qec
