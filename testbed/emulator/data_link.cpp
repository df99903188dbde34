#include "headrace/testbed/emulator/data_link.h"

#include <algorithm>
#include <vector>

#include "headrace/blocks/net/channel.h"
#include "headrace/blocks/net/shm_segment.h"
#include "headrace/testbed/sensor_bridge/registers.h"

namespace headrace::bridge {
namespace {

void check_fit(uint32_t frame_bytes, uint64_t room, std::string_view flag) {
  if (frame_bytes > room) throw InputError("frames of {} bytes do not fit in {}; raise {}", frame_bytes, room, flag);
}

class UdpLink final : public DataLink {
 public:
  UdpLink(Endpoint server, uint32_t slot_bytes)
      : server_(server), slot_bytes_(slot_bytes), socket_(UdpSocket::connected_to(server)) {}

  void prepare(const RdmaTarget& /*target*/, uint32_t frame_bytes) override {
    check_fit(frame_bytes, slot_bytes_, "--page-size, and the server's --slot-size");
  }

  void send(std::span<const uint8_t> frame, uint32_t copies) override {
    for (; copies > 0; --copies) {
      if (!socket_.send(frame)) throw RunError("cannot send to the server at {}: {}", server_.text(), errno_text());
    }
  }

  std::span<const uint8_t> receive() override {
    const std::optional<Datagram> datagram = socket_.receive(reply_);
    return datagram ? datagram->bytes : std::span<const uint8_t>{};
  }

 private:
  Endpoint server_;
  uint32_t slot_bytes_;
  UdpSocket socket_;
  std::vector<uint8_t> reply_ = std::vector<uint8_t>(UINT16_MAX);
};

/// Unlike a net::Channel, it writes over slots that the server has not read.
class ShmLink final : public DataLink {
 public:
  explicit ShmLink(const std::string& name)
      : segment_(name, 0),
        slots_(segment_.slots()),
        reply_(slots_.slot_size),
        sent_(load_acquire(segment_.next_sequence(), Scope::kSystem)),
        received_(sent_) {
    // Maps the pages now, so that no fault delays a frame.
    for (uint64_t word = 0; word < slots_.bytes() / 8; ++word) load_relaxed(slots_.request(0, 0) + word);
  }

  void prepare(const RdmaTarget& /*target*/, uint32_t frame_bytes) override {
    if (!segment_.server_lives()) throw RunError("the server has gone");
    check_fit(frame_bytes, slots_.slot_size, "the server's --slot-size");
  }

  /// A lost frame takes no slot, as the server would wait for that one for ever.
  void send(std::span<const uint8_t> frame, uint32_t copies) override {
    for (; copies > 0; --copies) {
      net::write_slot(slots_.request(0, sent_), net::SlotLabel(sent_, static_cast<uint32_t>(frame.size())),
                      frame.data());
      store_release(segment_.next_sequence(), ++sent_, Scope::kSystem);  // For the port's next client.
    }
  }

  std::span<const uint8_t> receive() override {
    while (received_ < sent_) {
      const int64_t length = slots_.read_reply(0, received_, reply_.data());
      if (length < 0 && net::SlotLabel(load_relaxed(slots_.reply(0, received_))).lead_over(received_) <= 0) break;
      ++received_;
      if (length > 0) return std::span(reply_).first(length);
    }
    return {};
  }

 private:
  net::SegmentPort segment_;
  net::Slots slots_;
  std::vector<uint8_t> reply_;
  uint64_t sent_;
  uint64_t received_;
};

class RoceWriter final : public DataLink {
 public:
  RoceWriter(const rdma::Nic& nic, std::optional<Ipv4> server, uint32_t reply_bytes)
      : nic_(nic), server_(server), buffer_bytes_(reply_bytes) {}

  uint32_t qp_number() const { return pair_.number(); }

  void prepare(const RdmaTarget& registers, uint32_t frame_bytes) override {
    RdmaTarget target = registers;
    target.address = server_.value_or(registers.address);
    if (target.qp_number == 0 || target.address == Ipv4{} || target.page_count > kMostPages) {
      throw InputError("the registers name no server's ring; give playback --qp-number, --rkey and --buffer-addr");
    }
    check_fit(frame_bytes, target.page_bytes, "playback's and the server's --page-size");
    if (!target_) connect(target);
    if (target != *target_) throw InputError("the registers name another ring than before; restart the emulator");
  }

  /// A lost frame leaves its page unwritten, and a repeat goes to the same one, as when the network is at fault.
  void send(std::span<const uint8_t> frame, uint32_t copies) override {
    const auto page = static_cast<uint32_t>(frames_ % target_->page_count);
    const uint32_t immediate = static_cast<uint32_t>(frames_++) * kMostPages | page;
    for (; copies > 0; --copies) {
      // The queue holds fewer than there are buffers, so this one is free.
      rdma::Extent from = buffer(receive_count_ + writes_++ % (kSendDepth + 1));
      from.length = static_cast<uint32_t>(frame.size());
      std::ranges::copy(frame, &memory_[from.offset]);
      pair_.post_write(from, target_->buffer + page * target_->page_bytes, target_->rkey, immediate);
    }
  }

  std::span<const uint8_t> receive() override {
    if (lent_) pair_.post_receive(*lent_, buffer(*lent_));
    lent_.reset();
    rdma::Completion completion;
    if (pair_.poll_receives({&completion, 1}) == 0) return {};
    lent_ = completion.id;
    return std::span(memory_).subspan(buffer(completion.id).offset, completion.length);
  }

 private:
  static constexpr uint32_t kSendDepth = 64;
  static constexpr uint32_t kLeastReceives = 256;

  rdma::Extent buffer(uint64_t index) const { return {&*region_, index * buffer_bytes_, buffer_bytes_}; }

  void connect(const RdmaTarget& target) {
    if (target.page_bytes > kLongestPage) {
      throw InputError("pages have {} bytes; expected at most {}", target.page_bytes, kLongestPage);
    }
    buffer_bytes_ = std::max(buffer_bytes_, static_cast<uint32_t>(target.page_bytes));
    receive_count_ = std::max<uint64_t>(kLeastReceives, target.page_count);
    region_.reset();
    memory_.resize((receive_count_ + kSendDepth + 1) * buffer_bytes_);
    region_.emplace(nic_, memory_.data(), memory_.size(), rdma::Access::kLocal);
    pair_.connect(target.address, target.qp_number);
    for (uint64_t index = 0; index < receive_count_; ++index) pair_.post_receive(index, buffer(index));
    target_ = target;
  }

  rdma::Nic nic_;
  std::optional<Ipv4> server_;
  uint32_t buffer_bytes_;
  uint64_t receive_count_ = 0;
  std::vector<uint8_t> memory_;  ///< The receives' buffers, then the sends'.
  std::optional<rdma::MemoryRegion> region_;
  rdma::QueuePair pair_{nic_, rdma::Service::kUnreliable, kSendDepth, kMostPages};
  std::optional<RdmaTarget> target_;
  std::optional<uint64_t> lent_;  ///< The buffer of the last reply.
  uint64_t frames_ = 0;
  uint64_t writes_ = 0;
};

}  // namespace

std::unique_ptr<DataLink> make_udp_link(Endpoint server, uint32_t slot_bytes) {
  return std::make_unique<UdpLink>(server, slot_bytes);
}

std::unique_ptr<DataLink> make_shm_link(const std::string& name) {
  net::open_shm_channel(name, 0);  // Waits out what an earlier client left in flight.
  return std::make_unique<ShmLink>(name);
}

RoceLink make_roce_link(const rdma::Nic& nic, std::optional<Ipv4> server, uint32_t reply_bytes) {
  auto link = std::make_unique<RoceWriter>(nic, server, reply_bytes);
  const uint32_t qp_number = link->qp_number();
  return {std::move(link), qp_number};
}

}  // namespace headrace::bridge
