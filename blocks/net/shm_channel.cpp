#include <thread>
#include <vector>

#include "headrace/blocks/net/channel.h"
#include "headrace/blocks/net/shm_segment.h"
#include "headrace/core/error.h"

namespace headrace::net {
namespace {

using Clock = std::chrono::steady_clock;

class ShmChannel : public Channel {
 public:
  ShmChannel(const std::string& name, uint32_t port, const ChannelOptions& options)
      : name_(name), port_(port), options_(options), segment_(name, port), reply_(segment_.slots().slot_size) {
    resume();
  }

  uint32_t num_slots() const override { return slots().depth; }
  uint32_t slot_size() const override { return slots().slot_size; }

  void send(std::span<const uint8_t> frame) override {
    if (frame.size() > slot_size()) {
      throw InputError("a frame has {} bytes; expected at most {}, the slot size", frame.size(), slot_size());
    }
    if (sent_ - received_ == num_slots()) free_oldest_slot();
    write_slot(slots().request(port_, sent_), SlotLabel(sent_, static_cast<uint32_t>(frame.size())), frame.data());
    // Release, so that the note is never ahead of the slot.
    store_release(segment_.next_sequence(), ++sent_, Scope::kSystem);
  }

  std::span<const uint8_t> receive(std::chrono::microseconds timeout) override {
    while (received_ < sent_) {
      const int64_t length = await_reply(timeout);
      if (length < 0) break;
      ++received_;
      if (length > 0) return {reply_.data(), static_cast<size_t>(length)};
    }
    return {};
  }

 private:
  const Slots& slots() const { return segment_.slots(); }

  void resume() {
    sent_ = load_acquire(segment_.next_sequence(), Scope::kSystem);
    while (SlotLabel(load_acquire(slots().request(port_, sent_), Scope::kSystem)).lead_over(sent_) == 0) ++sent_;
    store_release(segment_.next_sequence(), sent_, Scope::kSystem);
    // Different decoders answer in any order, so the last reply does not vouch for those before it.
    for (received_ = sent_ - std::min<uint64_t>(sent_, num_slots()); received_ < sent_; ++received_) {
      if (await_reply(options_.timeout) >= 0) continue;
      throw RunError("the server on {} has not answered the last client of port {} in time", quote(name_), port_);
    }
  }

  /// Only a frame that gets no reply gives up its slot without a receive().
  void free_oldest_slot() {
    if (await_reply(options_.timeout) != 0) {
      throw RunError("all {} slots are in use; receive a reply first", num_slots());
    }
    ++received_;
  }

  int64_t read_reply() { return slots().read_reply(port_, received_, reply_.data()); }

  /// The length of the oldest reply, or -1 after the timeout.
  int64_t await_reply(std::chrono::microseconds timeout) {
    constexpr int kLooksPerClockReading = 64;
    for (Clock::time_point began{};;) {
      for (int look = 0; look < kLooksPerClockReading; ++look) {
        if (const int64_t length = read_reply(); length >= 0) return length;
      }
      const Clock::time_point now = Clock::now();
      if (began == Clock::time_point{}) began = now;
      if (now - began >= timeout) return read_reply();
      if (now - began >= options_.spin) rest(now - began - options_.spin);
    }
  }

  void rest(Clock::duration rested) {
    constexpr std::chrono::milliseconds kWakeful{2};
    constexpr std::chrono::microseconds kNap{100};
    if (rested < kWakeful) return std::this_thread::yield();
    // A server writes its last replies before it lets go of the segment.
    if (!segment_.server_lives() && read_reply() < 0) throw RunError("the server on {} has gone", quote(name_));
    std::this_thread::sleep_for(kNap);
  }

  std::string name_;
  uint32_t port_;
  ChannelOptions options_;
  SegmentPort segment_;
  std::vector<uint8_t> reply_;
  uint64_t sent_ = 0;
  uint64_t received_ = 0;
};

}  // namespace

std::unique_ptr<Channel> open_shm_channel(const std::string& name, uint32_t port, const ChannelOptions& options) {
  return std::make_unique<ShmChannel>(name, port, options);
}

}  // namespace headrace::net
