// A circular buffer with one writer and any number of readers, for every memory space and executor.
#pragma once

#include <algorithm>
#include <cstdint>

#include "headrace/core/atomic.h"
#include "headrace/core/span.h"
#include "headrace/core/team.h"

namespace headrace {

struct RingShape {
  uint64_t capacity = 0;  ///< In items.
  uint64_t item_size = 0;
  uint64_t retention = 0;  ///< The longest history of any reader.

  /// The first items are mirrored past the end, so that this many items plus one lie side by side from any slot.
  uint64_t overhang = 0;

  uint32_t reader_count = 0;

  uint64_t bytes() const { return (capacity + overhang) * item_size; }
};

/// Points into a RingMemory. Cursors count items from the start of the stream and only grow.
struct Ring : RingShape {
  /// Each cursor has a cache line to itself.
  static constexpr uint64_t kCursorStride = 16;

  /// In the writer's cursor, so that one load gives both the end of the stream and its length.
  static constexpr uint64_t kClosed = uint64_t{1} << 63;

  /// The cursor of a reader that wants no more.
  static constexpr uint64_t kDetached = UINT64_MAX;

  uint8_t* slots = nullptr;
  uint64_t* cursors = nullptr;
  Scope scope = Scope::kDevice;

  uint64_t* writer_cursor() const { return cursors; }
  uint64_t* reader_cursor(uint32_t reader) const { return cursors + (reader + 1) * kCursorStride; }
};

/// The writer's end of a ring, or one reader's. The two run the same instructions, so a warp can hold one in each lane.
class RingEnd {
 public:
  RingEnd() = default;

  static RingEnd writer(const Ring& ring) {
    RingEnd end(ring, ring.writer_cursor(), ring.reader_cursor(0), ring.reader_count);
    end.is_writer_ = true;
    end.reach_ = ring.capacity - ring.retention;
    end.seen_ = ring.reader_count == 0 ? Ring::kDetached : 0;
    return end;
  }

  static RingEnd reader(const Ring& ring, uint32_t index, uint64_t history = 0) {
    RingEnd end(ring, ring.reader_cursor(index), ring.writer_cursor(), 1);
    end.reach_ = history;
    end.slot_ = history == 0 ? 0 : ring.capacity - history;
    return end;
  }

  HEADRACE_HOST_DEVICE bool present() const { return slots_ != nullptr; }
  HEADRACE_HOST_DEVICE bool is_writer() const { return is_writer_; }
  HEADRACE_HOST_DEVICE bool has_peers() const { return peer_count_ > 0; }

  /// For a reader that has other thread blocks watch with it: the writer's cursor, or null if that is across the bus.
  HEADRACE_HOST_DEVICE uint64_t* nearby_writer_cursor() const { return scope_ == Scope::kDevice ? peers_ : nullptr; }

  /// The items written, or read, so far.
  HEADRACE_HOST_DEVICE uint64_t position() const { return position_; }

  /// Looks at the other side's cursors, and says whether they have moved. All below goes by what it last saw.
  HEADRACE_HOST_DEVICE bool poll() {
    if (peer_count_ == 0) return false;
    // Pairs with the peers' advance() and leave(): the items are written, or their slots are free.
    uint64_t slowest = load_acquire(peers_, scope_);
    HEADRACE_ROLLED
    for (uint32_t peer = 1; peer < peer_count_; ++peer) {
      slowest = std::min(slowest, load_acquire(peers_ + peer * Ring::kCursorStride, scope_));
    }
    const bool moved = slowest != seen_;
    seen_ = slowest;
    return moved;
  }

  /// For a reader: a poll() that only says whether `count` items, or the end of the stream, have come.
  HEADRACE_HOST_DEVICE bool poll_for(uint64_t count) {
    seen_ = load_acquire(peers_, scope_);  // Pairs as in poll().
    return seen_ >= position_ + count;
  }

  /// For a reader, whether the stream is closed. For the writer, whether no reader wants more.
  HEADRACE_HOST_DEVICE bool peers_left() const { return (seen_ & Ring::kClosed) != 0; }

  /// Items that this reader, or the writer's slowest, has yet to read.
  HEADRACE_HOST_DEVICE uint64_t unread() const {
    return is_writer_ ? position_ - std::min(seen_, position_) : (seen_ & ~Ring::kClosed) - position_;
  }

  /// How far this end may advance.
  HEADRACE_HOST_DEVICE uint64_t available() const { return is_writer_ ? reach_ - unread() : unread(); }

  /// Room for `count` items, or a reader's history and `count` new items.
  HEADRACE_HOST_DEVICE Span span(uint64_t count) const {
    return {slots_, capacity_, slot_, is_writer_ ? count : reach_ + count, item_size_};
  }

  /// Publishes or releases items. A writer first calls mirror_overhang().
  HEADRACE_HOST_DEVICE void advance(uint64_t count) {
    if (count == 0) return;
    position_ += count;
    store_release(own_, position_, scope_);  // Pairs with the peers' poll().
    slot_ = span(count).slot_of(count);
  }

  /// Closes the stream, or detaches from it.
  HEADRACE_HOST_DEVICE void leave() const {
    if (present()) store_release(own_, is_writer_ ? position_ | Ring::kClosed : Ring::kDetached, scope_);
  }

 private:
  RingEnd(const Ring& ring, uint64_t* own, uint64_t* peers, uint32_t peer_count)
      : slots_(ring.slots),
        capacity_(ring.capacity),
        item_size_(ring.item_size),
        own_(own),
        peers_(peers),
        peer_count_(peer_count),
        scope_(ring.scope) {}

  uint8_t* slots_ = nullptr;
  uint64_t capacity_ = 0;
  uint64_t item_size_ = 0;
  uint64_t* own_ = nullptr;
  uint64_t* peers_ = nullptr;
  uint32_t peer_count_ = 0;
  Scope scope_ = Scope::kDevice;
  bool is_writer_ = false;
  uint64_t reach_ = 0;  ///< The most that the writer may be ahead, or a reader's history.
  uint64_t position_ = 0;
  uint64_t slot_ = 0;  ///< Of the next item to write, or of the oldest of the history.
  uint64_t seen_ = 0;
};

/// Copies those of the first `count` items of `room` that lie in the first `overhang` slots to past the ring's end.
/// `copier` is a Team, or has its copy().
template <class Copier = Team>
HEADRACE_COLD HEADRACE_HOST_DEVICE void mirror_overhang(Span room, uint64_t count, uint64_t overhang, Copier copier) {
  for (room.count = count; room.count > 0; room.drop_front(room.contiguous())) {
    if (room.start >= overhang) continue;
    const uint64_t items = std::min(room.contiguous(), overhang - room.start);
    copier.copy(room.at(0) + room.capacity * room.item_size, room.at(0), items * room.item_size);
  }
}

}  // namespace headrace
