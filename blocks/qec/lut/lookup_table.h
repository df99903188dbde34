// Finds the error set of a syndrome in a table, with the same code on the CPU and on a GPU.
//
// A shot costs three loads that wait for one another: its detectors, its slot, and the records of the slot's errors.
#pragma once

#include <cstdint>
#include <cstring>

#include "headrace/blocks/qec/decoder/strengths.h"
#include "headrace/core/bits.h"
#include "headrace/core/portable.h"

namespace headrace::qec {

/// A syndrome's key is the XOR of its detectors' keys. Up to this many detectors, the key is the syndrome itself.
inline constexpr uint32_t kKeyBits = 64;

HEADRACE_HOST_DEVICE constexpr uint64_t detector_key(uint32_t detector) {
  return detector < kKeyBits ? uint64_t{1} << detector : mix64(detector);
}

/// One error's words: its index, how many detectors and observables it flips, and then those, in rising order.
struct ErrorRecord {
  static constexpr uint32_t kHeaderWords = 3;

  const uint32_t* words;

  HEADRACE_HOST_DEVICE uint32_t error() const { return words[0]; }
  HEADRACE_HOST_DEVICE const uint32_t* detectors() const { return words + kHeaderWords; }
  HEADRACE_HOST_DEVICE const uint32_t* detectors_end() const { return detectors() + words[1]; }
  HEADRACE_HOST_DEVICE const uint32_t* observables() const { return detectors_end(); }
  HEADRACE_HOST_DEVICE const uint32_t* observables_end() const { return observables() + words[2]; }

  HEADRACE_HOST_DEVICE bool flips(uint32_t detector) const {
    const uint32_t* first = detectors();
    for (uint32_t count = words[1]; count > 1; count -= count / 2) {
      if (first[count / 2] <= detector) first += count / 2;
    }
    return words[1] > 0 && *first == detector;
  }
};

/// Errors in rising order, each as the offset of its record.
struct ErrorSet {
  const uint32_t* records = nullptr;
  const uint32_t* offsets = nullptr;
  uint32_t size = 0;

  HEADRACE_HOST_DEVICE ErrorRecord operator[](uint32_t index) const { return {records + offsets[index]}; }

  /// Calls `visit(detector)` once for each detector that an odd number of the errors flip.
  template <class Visit>
  HEADRACE_HOST_DEVICE void for_each_detector(const Visit& visit) const {
    for (uint32_t i = 0; i < size; ++i) {
      const ErrorRecord record = (*this)[i];
      for (const uint32_t* detector = record.detectors(); detector != record.detectors_end(); ++detector) {
        if (count_flips(*detector, 0, i) == 0 && count_flips(*detector, i + 1, size) % 2 == 0) visit(*detector);
      }
    }
  }

  /// Both write all `bytes` and read none of them, since outputs may lie across PCIe.
  HEADRACE_HOST_DEVICE void write_prediction(uint8_t* bits, uint64_t bytes) const {
    write_bits(bits, bytes, [](ErrorRecord record, uint64_t word) {
      uint64_t value = 0;
      for (const uint32_t* bit = record.observables(); bit != record.observables_end(); ++bit) {
        value ^= part(*bit, word);
      }
      return value;
    });
  }

  HEADRACE_HOST_DEVICE void write_correction(uint8_t* bits, uint64_t bytes) const {
    write_bits(bits, bytes, [](ErrorRecord record, uint64_t word) { return part(record.error(), word); });
  }

 private:
  HEADRACE_HOST_DEVICE uint32_t count_flips(uint32_t detector, uint32_t first, uint32_t end) const {
    uint32_t count = 0;
    for (uint32_t i = first; i < end; ++i) count += (*this)[i].flips(detector) ? 1 : 0;
    return count;
  }

  /// What setting `bit` adds to a 64-bit word of a bit string.
  HEADRACE_HOST_DEVICE static uint64_t part(uint32_t bit, uint64_t word) {
    return bit / 64 == word ? uint64_t{1} << (bit % 64) : 0;
  }

  template <class WordOf>
  HEADRACE_HOST_DEVICE void write_bits(uint8_t* bits, uint64_t bytes, const WordOf& word_of) const {
    for (uint64_t first = 0; first < bytes; first += 8) {
      uint64_t value = 0;
      for (uint32_t i = 0; i < size; ++i) value ^= word_of((*this)[i], first / 8);
      for (uint64_t byte = first; byte < first + 8 && byte < bytes; ++byte, value >>= 8) {
        bits[byte] = static_cast<uint8_t>(value);
      }
    }
  }
};

struct Lookup {
  bool found = false;
  ErrorSet errors;  ///< Empty for a miss, and for a syndrome of zeros.
};

/// A hash table with linear probing, at most half full. It owns nothing.
///
/// A slot is the two halves of a key, then `depth` record offsets, of which the unused are zero.
struct LookupTable {
  static constexpr uint32_t kKeyWords = 2;

  const uint32_t* slots = nullptr;
  const uint32_t* records = nullptr;  ///< None starts at offset zero.
  uint32_t slot_count = 0;
  uint32_t depth = 0;  ///< At least 1.
  uint32_t detector_count = 0;

  /// `detectors` is packed, at any alignment. Padding bits are ignored.
  HEADRACE_HOST_DEVICE Lookup find(const uint8_t* detectors) const {
    const Digest digest = digest_of(detectors);
    if (digest.weight == 0) return {true, {}};
    const ErrorSet errors = errors_in(probe(digest.key, [&](const ErrorSet& candidate) {
      uint32_t weight = 0;
      bool all_fired = true;
      candidate.for_each_detector([&](uint32_t detector) {
        ++weight;
        all_fired &= get_bit(detectors, detector);
      });
      return all_fired && weight == digest.weight;
    }));
    return {errors.size > 0, errors};
  }

  /// The slot with this key whose errors `have_the_syndrome`, or else the empty slot where they belong.
  template <class Verify>
  HEADRACE_HOST_DEVICE uint32_t probe(uint64_t key, const Verify& have_the_syndrome) const {
    auto slot = static_cast<uint32_t>(((mix64(key) >> 32) * slot_count) >> 32);
    while (slots[start_of(slot) + kKeyWords] != 0) {
      if (key_in(slot) == key && (detector_count <= kKeyBits || have_the_syndrome(errors_in(slot)))) break;
      slot = slot + 1 == slot_count ? 0 : slot + 1;
    }
    return slot;
  }

  HEADRACE_HOST_DEVICE uint64_t start_of(uint32_t slot) const { return uint64_t{slot} * (kKeyWords + depth); }

  HEADRACE_HOST_DEVICE uint64_t key_in(uint32_t slot) const {
    return slots[start_of(slot)] | (uint64_t{slots[start_of(slot) + 1]} << 32);
  }

  HEADRACE_HOST_DEVICE ErrorSet errors_in(uint32_t slot) const {
    ErrorSet errors{records, slots + start_of(slot) + kKeyWords};
    for (uint32_t i = 0; i < depth; ++i) errors.size += errors.offsets[i] != 0 ? 1 : 0;
    return errors;
  }

 private:
  struct Digest {
    uint64_t key = 0;
    uint32_t weight = 0;
  };

  HEADRACE_HOST_DEVICE Digest digest_of(const uint8_t* detectors) const {
    Digest digest;
    for (uint32_t first = 0; first < detector_count; first += 64) {
      uint64_t word = load_word(detectors + first / 8, detector_count - first);
      digest.weight += count_ones(word);
      if (first == 0) {
        digest.key = word;
        continue;
      }
      for (; word != 0; word &= word - 1) digest.key ^= detector_key(first + count_ones(~word & (word - 1)));
    }
    return digest;
  }

  /// The first 64 of `bit_count` bits.
  HEADRACE_HOST_DEVICE static uint64_t load_word(const uint8_t* bits, uint32_t bit_count) {
    uint64_t word = 0;
    if (bit_count >= 64) {
      std::memcpy(&word, bits, sizeof word);
      return word;
    }
    for (uint32_t byte = 0; byte < 8; ++byte) word |= 8 * byte < bit_count ? uint64_t{bits[byte]} << (8 * byte) : 0;
    return word & ((uint64_t{1} << bit_count) - 1);
  }

  HEADRACE_HOST_DEVICE static uint32_t count_ones(uint64_t word) {
#ifdef __CUDA_ARCH__
    return __popcll(word);
#else
    return __builtin_popcountll(word);
#endif
  }
};

}  // namespace headrace::qec
