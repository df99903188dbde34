// Gauss-Jordan elimination over GF(2), with the variables in their order.
//
// The check matrix is never copied. What is kept is the product of the row operations, a column for each check, which
// is small enough for shared memory. A variable's reduced column is the XOR of the columns of its few checks.
#pragma once

#include <algorithm>
#include <cstdint>

#include "headrace/blocks/qec/decoder/osd/osd_tables.h"
#include "headrace/blocks/qec/decoder/osd/teamwork.h"

namespace headrace::qec::osd {

/// The whole team calls the functions that change the matrix, and is in step again on return.
class Elimination {
 public:
  HEADRACE_HOST_DEVICE Elimination(const Tables& tables, const State& state, Team team)
      : tables_(tables), state_(state), team_(team), rows_(tables.model.check_count), words_(tables.column_words) {}

  HEADRACE_HOST_DEVICE void begin() const {
    for_each(team_, rows_ * words_, [&](uint32_t word) { state_.matrix[word] = 0; });
    team_.sync();
    for_each(team_, rows_, [&](uint32_t row) { column(row)[row / 64] = bit_of(row); });
    for_each(team_, words_, [&](uint32_t word) {
      syndrome()[word] = 64 * word < rows_ ? state_.shot.syndrome[word] : 0;
      open_rows()[word] = UINT64_MAX;
    });
    team_.sync();
  }

  /// Takes the batch from this place in the order, and returns how many of its variables join the basis.
  HEADRACE_HOST_DEVICE uint32_t take_batch(uint32_t first) const {
    const uint32_t left = tables_.model.variable_count - first;
    const uint32_t size = left < kBatch ? left : kBatch;
    for_each(team_, size * kParts, [&](uint32_t part) { load(part, state_.order[first + part / kParts]); });
    team_.sync();
    for (uint32_t pivots = 0, next = 0;; ++pivots) {
      const uint32_t pivot = least_of(team_, own_first_pivot(next, size));
      if (pivot == kNoPivot) {
        team_.sync();
        return pivots;
      }
      const uint32_t index = pivot / kMostChecks;
      const uint32_t row = pivot % kMostChecks;
      clear_row(row, index, size);
      if (team_.leads()) open_rows()[row / 64] ^= bit_of(row);
      if (team_.rank == team_.size - 1) {
        state_.basis[row] = state_.order[first + index];
        state_.order[first + index] |= kNotSpare;
      }
      team_.sync();
      next = index + 1;
    }
  }

  /// Whether the basis so far explains the syndrome. More pivots then leave its solution as it is.
  HEADRACE_HOST_DEVICE bool is_solved() const {
    bool unexplained = false;
    for_each(team_, words_, [&](uint32_t word) { unexplained |= (syndrome()[word] & open_rows()[word]) != 0; });
    return !team_.any(unexplained);
  }

  HEADRACE_HOST_DEVICE bool has_pivot(uint32_t row) const { return (open_rows()[row / 64] & bit_of(row)) == 0; }

  /// Reduced, so that it says which rows' pivots OSD-0 sets.
  HEADRACE_HOST_DEVICE uint64_t* syndrome() const { return column(rows_); }

  /// A word of the reduced column of a variable with these checks.
  HEADRACE_HOST_DEVICE uint64_t reduced(general::Rows::Row checks, uint32_t word) const {
    uint64_t bits = 0;
    HEADRACE_ROLLED
    for (const uint32_t check : checks) bits ^= column(check)[word];
    return bits;
  }

  HEADRACE_HOST_DEVICE static uint64_t bit_of(uint32_t row) { return uint64_t{1} << row % 64; }

 private:
  static constexpr uint32_t kNoPivot = UINT32_MAX;

  /// This many members share the words of each of a batch's columns.
  static constexpr uint32_t kParts = kLanes == 1 ? 1 : 4;

  HEADRACE_HOST_DEVICE uint64_t* column(uint32_t index) const { return state_.matrix + size_t{index * words_}; }
  HEADRACE_HOST_DEVICE uint64_t* of_batch(uint32_t index) const { return column(rows_ + 1 + index); }
  HEADRACE_HOST_DEVICE uint64_t* open_rows() const { return of_batch(kBatch); }

  HEADRACE_HOST_DEVICE void load(uint32_t part, uint32_t variable) const {
    const general::Rows::Row checks =
        (variable & kNotSpare) != 0 ? general::Rows::Row{} : tables_.model.checks[variable];
    uint64_t* words = of_batch(part / kParts);
    HEADRACE_ROLLED
    for (uint32_t word = part % kParts; word < words_; word += kParts) words[word] = reduced(checks, word);
  }

  /// The first column from `next` on with a bit in an open row, and that row, among this member's words.
  HEADRACE_HOST_DEVICE uint32_t own_first_pivot(uint32_t next, uint32_t size) const {
    for (uint32_t part = next * kParts + team_.rank; part < size * kParts; part += team_.size) {
      const uint64_t* words = of_batch(part / kParts);
      HEADRACE_ROLLED
      for (uint32_t word = part % kParts; word < words_; word += kParts) {
        const uint64_t bits = words[word] & open_rows()[word];
        if (bits != 0) return part / kParts * kMostChecks + 64 * word + lowest_bit(bits);
      }
    }
    return kNoPivot;
  }

  /// Adds `row` to the other rows in which the batch's column `index` has a bit. Few columns have a bit in `row`, so
  /// each lane tests one, and the whole warp then changes those that do. The batch's earlier columns are done with.
  HEADRACE_HOST_DEVICE void clear_row(uint32_t row, uint32_t index, uint32_t size) const {
    const uint64_t* pivot = of_batch(index);
    const uint32_t lane = team_.rank % kLanes;
    const uint32_t count = rows_ + size - index;
    const auto live_column = [&](uint32_t place) { return column(place <= rows_ ? place : place + index + 1); };
    HEADRACE_ROLLED
    for (uint32_t first = team_.rank - lane; first < count; first += team_.size) {
      const bool changes = first + lane < count && (live_column(first + lane)[row / 64] & bit_of(row)) != 0;
      for_each_bit(vote(changes), [&](uint32_t voter) { add_all_but(row, pivot, live_column(first + voter), lane); });
    }
  }

  HEADRACE_HOST_DEVICE void add_all_but(uint32_t row, const uint64_t* from, uint64_t* to, uint32_t lane) const {
    const uint32_t words = words_;
    if constexpr (kLanes == 1) {
      for (uint32_t word = 0; word < words; ++word) to[word] ^= from[word];
      to[row / 64] ^= bit_of(row);
    } else {
      HEADRACE_ROLLED
      for (uint32_t word = lane; word < words; word += kLanes) {
        to[word] ^= from[word] ^ (word == row / 64 ? bit_of(row) : 0);
      }
    }
  }

  const Tables& tables_;
  const State& state_;
  Team team_;
  uint32_t rows_;
  uint32_t words_;
};

}  // namespace headrace::qec::osd
