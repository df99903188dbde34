#include "headrace/blocks/net/udp_samples.h"

#include <arpa/inet.h>
#include <linux/sock_diag.h>

#include <algorithm>
#include <atomic>
#include <optional>

#include "headrace/blocks/io/file/descriptor.h"
#include "headrace/blocks/net/udp_control.h"
#include "headrace/core/error.h"

namespace headrace::net {
namespace {

constexpr uint64_t kLargestDatagram = 65507;

/// Asked of the system, which may grant less, and of the ring.
constexpr int kQueueBytes = 16 << 20;

/// A sequence number that is further behind than this is a sender that started again.
constexpr uint64_t kLatestDatagram = 64;

/// GNU Radio sends its structs with their padding, so a 64-bit number and a 16-bit size take 16 bytes.
uint64_t header_size_of(const std::string& header) { return header == "sequence" ? 8 : 16; }

class UdpSampleSource : public Block {
 public:
  UdpSampleSource(const BlockSetup& setup, const sockaddr_in& address)
      : Block(setup),
        address_(address),
        port_(ntohs(address.sin_port)),
        header_size_(setup.params.has("header") ? header_size_of(setup.params.text("header")) : 0),
        ends_on_empty_(setup.params.flag("end_on_empty")),
        datagram_(kLargestDatagram) {
    const ItemType item = setup.params.item_type("item");
    if (!item.known() || item.size() == 0 || item.size() > kLargestDatagram - header_size_) {
      throw InputError("parameter 'item' is {}; expected a whole type that fits a datagram, such as cf32", item.name());
    }
    if (setup.connected_ports != std::vector<std::string>{"out"}) {
      throw InputError("with 'item' set, expected 'out' to be connected, and no other output");
    }
    for (Port& port : outputs) port.type = item;
    outputs[0].emits_tags = true;
    item_size_ = item.size();
    pace = {.endless = true, .live = true, .preferred_units = kQueueBytes / 4 / item_size_};
  }

  std::string description() const override {
    return fmt::format("{}, items of {}", endpoint(), outputs[0].type.name());
  }

  void start() override {
    socket_ = Descriptor(::socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0));
    const int socket = socket_.number();
    setsockopt(socket, SOL_SOCKET, SO_RCVBUF, &kQueueBytes, sizeof kQueueBytes);
    sees_drops_ = switch_on(socket, SOL_SOCKET, SO_RXQ_OVFL);
    sockaddr_in bound = address_;
    socklen_t size = sizeof bound;
    if (!socket_.is_open() || bind(socket, reinterpret_cast<sockaddr*>(&bound), size) != 0 ||
        getsockname(socket, reinterpret_cast<sockaddr*>(&bound), &size) != 0) {
      const std::string reason = errno_text();
      throw InputError("cannot listen on {}: {}", host_and_port(), reason);
    }
    port_ = ntohs(bound.sin_port);
  }

  void work(Work& work) override {
    Output& out = work.out[0];
    const uint64_t room = std::exchange(work.units, 0);
    while (work.units < room && !work.finished) {
      if (pending_.empty()) {
        if (!receive(work.units == 0, work.finished)) return;
        continue;
      }
      if (tag_) {
        tag_->item = work.first_unit + work.units;
        if (!out.add_tag(*tag_)) return;
        tag_.reset();
      }
      const uint64_t count =
          std::min({pending_.size() / item_size_, room - work.units, out.items.contiguous(work.units)});
      std::copy_n(pending_.data(), count * item_size_, out.items.at(work.units));
      pending_ = pending_.subspan(count * item_size_);
      work.units += count;
    }
  }

  void stop(const Ending& /*ending*/) override {
    // No later datagram tells of the last drops.
    std::array<uint32_t, SK_MEMINFO_VARS> memory{};
    socklen_t size = sizeof memory;
    if (getsockopt(socket_.number(), SOL_SOCKET, SO_MEMINFO, memory.data(), &size) == 0) {
      note_drops(memory[SK_MEMINFO_DROPS]);
    }
    lost_ += std::exchange(missed_, 0);
    socket_.close();
  }

  void report_tallies(std::span<const uint64_t> /*tallies*/, Report& report) const override {
    report.figures = {{"endpoint", endpoint()},
                      {"ports", Value::List{port_.load()}},
                      {"datagrams", taken_.load()},
                      {"lost_datagrams", lost_.load()},
                      {"kernel_drops", kernel_drops_.load()},
                      {"malformed_datagrams", malformed_.load()},
                      {"late_datagrams", late_.load()},
                      {"restarts", restarts_.load()}};
    const auto warn_of = [&](uint64_t count, std::string_view what) {
      if (count > 0) report.warnings.push_back(fmt::format("{} {}", count, what));
    };
    warn_of(lost_, "datagrams are missing from the stream");
    warn_of(kernel_drops_, "datagrams found the socket full; raise net.core.rmem_max, or send more slowly");
    warn_of(malformed_, "datagrams held no whole number of items; check 'item' and 'header'");
    warn_of(late_, "datagrams came late or twice, and were dropped");
    warn_of(restarts_, "times the sequence numbers began anew; check 'header' if the sender did not");
    if (!sees_drops_ && header_size_ == 0) {
      report.warnings.emplace_back("this system does not tell of dropped datagrams; set 'header'");
    }
  }

 private:
  std::string host_and_port() const {
    std::array<char, INET_ADDRSTRLEN> host{};
    return fmt::format("{}:{}", inet_ntop(AF_INET, &address_.sin_addr, host.data(), host.size()), port_.load());
  }

  std::string endpoint() const { return "UDP " + host_and_port(); }

  /// Returns whether items are pending. If not, it may have waited for the next datagram.
  bool receive(bool may_wait, bool& ended) {
    iovec data{datagram_.data(), datagram_.size()};
    ControlBuffer control;
    msghdr message{
        .msg_iov = &data, .msg_iovlen = 1, .msg_control = control.bytes.data(), .msg_controllen = control.bytes.size()};
    const ssize_t length = recvmsg(socket_.number(), &message, MSG_DONTWAIT);
    if (length < 0) {
      if (errno != EAGAIN && errno != EINTR) throw RunError("cannot receive on {}: {}", host_and_port(), errno_text());
      if (may_wait) socket_.wait_for(POLLIN, kPipeWait);
      return false;
    }
    // The only control message is the total of drops when this datagram was queued.
    if (cmsghdr* drops = CMSG_FIRSTHDR(&message)) note_drops(payload_of<uint32_t>(drops));
    if (length == 0) {
      // A sender ends with several, so those before any items may be left from an earlier stream.
      ended = ends_on_empty_ && taken_ + malformed_ > 0;
    } else {
      take({datagram_.data(), static_cast<size_t>(length)});
    }
    return !pending_.empty();
  }

  void note_drops(uint32_t total) {
    const uint32_t drops = total - std::exchange(drops_seen_, total);
    kernel_drops_ += drops;
    missed_ += drops;
  }

  void take(std::span<uint8_t> datagram) {
    if (datagram.size() <= header_size_ || (datagram.size() - header_size_) % item_size_ != 0) {
      ++malformed_;
      ++missed_;
      return;
    }
    bool restarted = false;
    if (header_size_ > 0) {
      uint64_t number = 0;
      std::memcpy(&number, datagram.data(), sizeof number);
      if (last_number_ && number > *last_number_) {
        missed_ = number - *last_number_ - 1;
      } else if (last_number_) {
        const uint64_t behind = *last_number_ - number;
        restarted = behind > kLatestDatagram || (number <= 1 && behind > 1);
        ++(restarted ? restarts_ : late_);
        if (!restarted) return;
      }
      last_number_ = number;
    }
    ++taken_;
    pending_ = datagram.subspan(header_size_);
    clear_padding();
    if (missed_ == 0 && !restarted) return;
    const uint64_t items = pending_.size() / item_size_;
    tag_ = Tag{.integer = static_cast<int64_t>(missed_),
               .real = static_cast<double>(missed_) * static_cast<double>(items)};
    std::string_view(restarted ? "restart" : "lost").copy(tag_->key.data(), tag_->key.size() - 1);
    lost_ += std::exchange(missed_, 0);
  }

  void clear_padding() {
    const ItemType& type = outputs[0].type;
    if (type.element != Element::kBit || type.length % 8 == 0) return;
    for (size_t end = item_size_; end <= pending_.size(); end += item_size_) {
      pending_[end - 1] &= (1U << type.length % 8) - 1;
    }
  }

  const sockaddr_in address_;
  std::atomic<uint16_t> port_;
  const uint64_t header_size_;
  const bool ends_on_empty_;
  uint64_t item_size_ = 0;
  Descriptor socket_;
  std::vector<uint8_t> datagram_;
  std::span<uint8_t> pending_;  ///< The datagram's items that are still to be given.
  std::optional<Tag> tag_;      ///< For the first of them.
  std::optional<uint64_t> last_number_;
  uint64_t missed_ = 0;  ///< Datagrams since the last that was taken.
  uint32_t drops_seen_ = 0;

  /// Any thread may read these.
  std::atomic<bool> sees_drops_ = true;
  std::atomic<uint64_t> taken_ = 0;
  std::atomic<uint64_t> lost_ = 0;
  std::atomic<uint64_t> kernel_drops_ = 0;
  std::atomic<uint64_t> malformed_ = 0;
  std::atomic<uint64_t> late_ = 0;
  std::atomic<uint64_t> restarts_ = 0;
};

}  // namespace

std::vector<ParamSpec> udp_sample_params() {
  return {{.name = "item",
           .type = ParamType::kItemType,
           .help = "If set, each datagram holds whole items of this type, such as cf32 samples, and is no request."},
          {.name = "header",
           .type = ParamType::kChoice,
           .help = "What precedes the items, as GNU Radio's UDP Sink sends it. By default, nothing.",
           .choices = {"sequence", "sequence_and_size"}},
          {.name = "end_on_empty",
           .type = ParamType::kFlag,
           .help = "Whether an empty datagram ends the stream of items.",
           .default_value = true}};
}

std::unique_ptr<Block> make_udp_sample_source(const BlockSetup& setup, const sockaddr_in& address) {
  // A socket is read on the host, wherever the rest runs.
  BlockSetup on_host = setup;
  on_host.device = Device::cpu();
  return std::make_unique<UdpSampleSource>(on_host, address);
}

}  // namespace headrace::net
