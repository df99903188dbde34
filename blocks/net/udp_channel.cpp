#include <arpa/inet.h>
#include <sys/socket.h>

#include <vector>

#include "headrace/blocks/io/file/descriptor.h"
#include "headrace/blocks/net/channel.h"
#include "headrace/core/error.h"

namespace headrace::net {
namespace {

using Clock = std::chrono::steady_clock;

class UdpChannel : public Channel {
 public:
  UdpChannel(const std::string& address, uint16_t port, const ChannelOptions& options)
      : server_(fmt::format("{}:{}", address, port)),
        options_(options),
        socket_(socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0)),
        reply_(UINT16_MAX) {
    if (!socket_.is_open()) throw RunError("cannot open a socket: {}", errno_text());
    sockaddr_in peer{.sin_family = AF_INET, .sin_port = htons(port), .sin_addr = {}, .sin_zero = {}};
    if (inet_pton(AF_INET, address.c_str(), &peer.sin_addr) != 1) {
      throw InputError("address is {}; expected an IPv4 address such as 127.0.0.1", quote(address));
    }
    if (connect(socket_.number(), reinterpret_cast<const sockaddr*>(&peer), sizeof peer) != 0) fail();
  }

  uint32_t num_slots() const override { return options_.num_slots; }
  uint32_t slot_size() const override { return options_.slot_size; }

  void send(std::span<const uint8_t> frame) override {
    while (::send(socket_.number(), frame.data(), frame.size(), 0) < 0) {
      if (errno != EINTR) fail();
    }
  }

  std::span<const uint8_t> receive(std::chrono::microseconds timeout) override {
    for (const Clock::time_point began = Clock::now();;) {
      const Clock::duration waited = Clock::now() - began;
      const ssize_t length = recv(socket_.number(), reply_.data(), reply_.size(), MSG_DONTWAIT);
      if (length > 0) return {reply_.data(), static_cast<size_t>(length)};
      if (length < 0 && errno != EAGAIN && errno != EINTR) fail();
      if (waited >= timeout) return {};
      if (waited >= options_.spin) {
        socket_.wait_for(POLLIN, std::chrono::ceil<std::chrono::milliseconds>(timeout - waited));
      }
    }
  }

 private:
  [[noreturn]] void fail() const { throw RunError("cannot reach the server on {}: {}", server_, errno_text()); }

  std::string server_;
  ChannelOptions options_;
  Descriptor socket_;
  std::vector<uint8_t> reply_;
};

}  // namespace

std::unique_ptr<Channel> open_udp_channel(const std::string& address, uint16_t port, const ChannelOptions& options) {
  return std::make_unique<UdpChannel>(address, port, options);
}

}  // namespace headrace::net
