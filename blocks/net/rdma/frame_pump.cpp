#include "headrace/blocks/net/rdma/frame_pump.h"

#include <algorithm>
#include <array>
#include <cstring>

namespace headrace::rdma {
namespace {

/// The longest that a write is taken to last, from its first byte to its completion.
constexpr uint64_t kLongestWriteNs = 10'000;

/// The writes that may be under way beyond the last completion.
constexpr uint64_t kWritesUnderWay = 2;

/// Completions must not wait long behind replies, or they would look like overruns.
constexpr uint32_t kRepliesPerTurn = 8;

constexpr uint32_t kPacketNumberMask = (1U << (32 - FramePump::kSlotBits)) - 1;

/// These are a get's, and depend on the frames before it.
bool speaks_of_syndromes(const rpc::ResponseHeader& reply) {
  return reply.result_len > 0 || reply.status == rpc::Status::kNotReady || reply.status == rpc::Status::kInternalError;
}

}  // namespace

FramePump::FramePump(const WireOptions& options, Board& board, Notices notices, net::Slots replies, Counts& counts)
    : depth_(options.depth),
      reply_size_(options.reply_size),
      board_(board),
      notices_(notices),
      replies_(replies),
      counts_(counts),
      frame_(replies.slot_size) {}

bool FramePump::turn(Wire& wire) {
  // Pairs with FramePoller::advance(). It comes before the poll, so whatever that misses was completed after it.
  const Sighting sighting{load_acquire(&board_.released, Scope::kSystem), clock_ns()};
  doubted_until_ = std::max(doubted_until_, load_relaxed(&board_.doubted_until));
  std::array<Completion, 32> completions;
  const size_t count = wire.poll(completions);
  for (const Completion& completion : std::span(completions).first(count)) note(completion);
  if (count == completions.size()) return true;
  settle(sighting);
  for (uint32_t replies = 0; replies < kRepliesPerTurn && posted_ < settled_ && post_reply(wire);) ++replies;
  return count > 0 || posted_ < noticed_;
}

/// Any slot but the next is read as a jump forward, even the same one again: every page in between is then cleared.
void FramePump::note(const Completion& completion) {
  const uint32_t slot = completion.immediate & ((1U << kSlotBits) - 1);
  check(completion, slot);
  const auto skipped = static_cast<uint32_t>((slot - noticed_) & (depth_ - 1));
  const uint64_t laps = laps_lost(completion.immediate >> kSlotBits, skipped);
  if (noticed_ > 0 && depth_ > 2 && skipped == depth_ - 1) {
    ++counts_.repeats;
  } else if (skipped > 0 || laps > 0) {
    counts_.skipped_slots += skipped + laps * depth_;
  }
  for (uint32_t hole = 0; hole < skipped; ++hole) post_notice(noticed_++, 0, true);
  const bool overran = noticed_ >= settled_ + depth_;
  if (overran) {
    // The earlier frame may have been copied torn, and this one poisoned.
    ++counts_.overruns;
    post_notice(noticed_ - depth_, 0, true);
    doubted_until_ = std::max(doubted_until_, noticed_ + 1);
  }
  post_notice(noticed_++, completion.length, overran || laps > 0);
}

/// These would recur with every lap, so they end the run.
void FramePump::check(const Completion& completion, uint32_t slot) const {
  if (!completion.is_write) throw RunError("the peer sent a request; expected an RDMA write with immediate");
  if (completion.length > replies_.slot_size) {
    throw RunError("the peer wrote a frame of {} bytes, and a page holds {}; give both ends one slot_size that fits it",
                   completion.length, replies_.slot_size);
  }
  if (slot >= depth_) {
    throw RunError("the peer wrote slot {}, and there are {}; give both ends the same num_slots", slot, depth_);
  }
}

/// Slot numbers cannot show the loss of whole laps, but the packet numbers that hardware adds to them can.
uint64_t FramePump::laps_lost(uint32_t packet_number, uint32_t skipped) {
  const uint32_t step = (packet_number - std::exchange(last_packet_number_, packet_number)) & kPacketNumberMask;
  if (noticed_ == 0 || skipped > 0 || step > kPacketNumberMask / 2) return 0;
  const uint64_t laps = packets_per_frame_ == 0 || step == 0 ? 0 : (step - 1) / packets_per_frame_ / depth_;
  if (laps == 0) packets_per_frame_ = std::max(packets_per_frame_, step);
  return laps;
}

void FramePump::post_notice(uint64_t position, uint32_t length, bool lost) const {
  store_release(notices_.at(position), net::SlotLabel(position, length, lost).word(), Scope::kSystem);
}

/// A write that completes before its page is settled is an overrun. One that completes later could still have begun
/// before the release, but only if the ring was all but full. Settling then waits until any such write would have
/// shown. A client that waits for its replies is never accused, since a reply is posted only once it is settled.
void FramePump::settle(Sighting sighting) {
  if (noticed_ + kWritesUnderWay <= settled_ + depth_) {
    settled_ = sighting.released;
    unsettled_.reset();
  } else if (!unsettled_) {
    if (sighting.released > settled_) unsettled_ = {sighting.released, clock_ns()};
  } else if (sighting.time_ns - unsettled_->time_ns >= kLongestWriteNs) {
    settled_ = unsettled_->released;
    unsettled_.reset();
  }
}

bool FramePump::post_reply(Wire& wire) {
  int64_t length = replies_.read_reply(0, posted_, frame_.data());
  if (length < 0) return false;
  if (length > 0) {
    rpc::ResponseHeader header;
    std::memcpy(&header, frame_.data(), sizeof header);
    if (posted_ < doubted_until_ && speaks_of_syndromes(header)) {
      header.status = rpc::Status::kSyndromesDropped;
      header.result_len = 0;
      std::memcpy(frame_.data(), &header, sizeof header);
      length = sizeof header;
      ++counts_.doubted_replies;
    }
    if (length > reply_size_) {
      throw RunError("a reply has {} bytes, and reply_size is {}; raise it", length, reply_size_);
    }
    std::fill(frame_.begin() + length, frame_.begin() + reply_size_, 0);
    wire.reply(std::span(frame_).first(reply_size_));
  }
  store_release(&board_.replies_posted, ++posted_, Scope::kSystem);  // Pairs with FramePoller::look().
  return true;
}

}  // namespace headrace::rdma
