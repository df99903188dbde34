// Boost 1.74's Asio uses std::exchange without including it.
#include <utility>
//
#include <boost/asio/executor_work_guard.hpp>
#include <boost/asio/io_context.hpp>
#include <boost/asio/ip/udp.hpp>

#include <list>
#include <mutex>
#include <thread>

#include "headrace/blocks/net/link.h"
#include "headrace/blocks/net/slot_source.h"
#include "headrace/blocks/net/udp_port.h"
#include "headrace/blocks/net/udp_samples.h"
#include "headrace/core/error.h"
#include "headrace/core/registry.h"

namespace headrace::net {
namespace {

namespace asio = boost::asio;
using asio::ip::udp;

/// One thread that serves every port. It sleeps while no request is outstanding, and otherwise polls for the replies.
class Pump {
 public:
  Pump(const udp::endpoint& first, const Slots& slots, UdpCounters& counters) {
    for (uint32_t port = 0; port < slots.port_count; ++port) {
      const auto number = static_cast<uint16_t>(first.port() == 0 ? 0 : first.port() + port);
      udp::socket socket = open_socket(slots);
      const UdpPort slots_side(socket.native_handle(), first.address().is_unspecified(), slots, port, counters);
      bind(socket, {first.address(), number});
      listeners_.push_back({std::move(socket), slots_side});
    }
    thread_ = std::thread([this] { run(); });
  }

  ~Pump() {
    io_.stop();
    thread_.join();
    for (Listener& listener : listeners_) listener.port.send_replies();
  }

  Value::List port_numbers() const {
    Value::List numbers;
    for (const Listener& listener : listeners_) numbers.emplace_back(listener.socket.local_endpoint().port());
    return numbers;
  }

  bool sees_drops() const { return listeners_.front().port.sees_drops(); }

 private:
  using Clock = std::chrono::steady_clock;

  /// After this long without a reply the decode is a slow one, and naps between looks cost it little.
  static constexpr std::chrono::milliseconds kWakeful{1};
  static constexpr std::chrono::microseconds kNap{100};

  /// The datagrams that a port takes before the next has its turn.
  static constexpr int kTurn = 4;

  struct Listener {
    udp::socket socket;
    UdpPort port;
    bool readable = true;
  };

  udp::socket open_socket(const Slots& slots) {
    // The kernel charges a datagram for its bookkeeping too.
    constexpr uint64_t kOverheadBytes = 1024;
    const uint64_t wanted = std::min<uint64_t>(slots.depth * (slots.slot_size + kOverheadBytes), INT32_MAX);
    udp::socket socket(io_, udp::v4());
    udp::socket::receive_buffer_size size;
    socket.get_option(size);
    if (std::cmp_less(size.value(), wanted)) socket.set_option(size = static_cast<int>(wanted));
    return socket;
  }

  static void bind(udp::socket& socket, const udp::endpoint& endpoint) {
    boost::system::error_code error;
    socket.bind(endpoint, error);
    if (!error) return;
    throw InputError("cannot listen on {}:{}: {}", endpoint.address().to_string(), endpoint.port(), error.message());
  }

  void run() {
    const auto keep_running = asio::make_work_guard(io_);
    for (Clock::time_point last_move = Clock::now(); !io_.stopped();) {
      bool moved = false;
      bool outstanding = false;
      for (Listener& listener : listeners_) {
        moved |= listener.port.send_replies();
        moved |= take_turn(listener);
        outstanding |= listener.port.awaits_replies();
      }
      if (moved) {
        last_move = Clock::now();
        io_.poll();
      } else if (!outstanding) {
        io_.run_one();
      } else if (io_.poll() == 0) {
        Clock::now() - last_move < kWakeful ? std::this_thread::yield() : std::this_thread::sleep_for(kNap);
      }
    }
  }

  static bool take_turn(Listener& listener) {
    int taken = 0;
    for (; taken < kTurn && listener.readable && listener.port.has_room(); ++taken) {
      if (listener.port.receive() == UdpPort::Intake::kTook) continue;
      listener.readable = false;
      listener.socket.async_wait(udp::socket::wait_read, [&listener](auto /*error*/) { listener.readable = true; });
      break;
    }
    return taken > 0;
  }

  asio::io_context io_{1};
  std::list<Listener> listeners_;
  std::thread thread_;
};

udp::endpoint first_endpoint(const Params& params) {
  boost::system::error_code error;
  const asio::ip::address_v4 address = asio::ip::make_address_v4(params.text("address"), error);
  if (error) {
    throw InputError("address is {}; expected an IPv4 address such as 127.0.0.1", quote(params.text("address")));
  }
  return {address, static_cast<uint16_t>(params.count("port"))};
}

class UdpTransport : public SlotTransport {
 public:
  explicit UdpTransport(const Params& params) : first_(first_endpoint(params)) {}

  void open(const Slots& slots, SlotMemory& /*memory*/) override {
    if (first_.port() + slots.port_count - 1 > UINT16_MAX) {
      throw InputError("port is {}; expected at most {}, to leave room for {} ports", first_.port(),
                       UINT16_MAX + 1 - slots.port_count, slots.port_count);
    }
    pump_ = std::make_unique<Pump>(first_, slots, counters_);
    const std::scoped_lock lock(mutex_);
    ports_ = pump_->port_numbers();
    sees_drops_ = pump_->sees_drops();
  }

  void close() override { pump_.reset(); }

  std::string description() const override {
    const std::scoped_lock lock(mutex_);
    std::string numbers;
    for (const Value& port : ports_) numbers += (numbers.empty() ? "" : ",") + port.spelled();
    return fmt::format("UDP {}:{}", first_.address().to_string(),
                       ports_.empty() ? std::to_string(first_.port()) : numbers);
  }

  void report(Report& report) const override {
    const std::string endpoint = description();
    const std::scoped_lock lock(mutex_);
    report.figures.insert(report.figures.begin(), {{"endpoint", endpoint}, {"ports", ports_}});
    report.figures.insert(report.figures.end(), {{"kernel_drops", counters_.kernel_drops.load()},
                                                 {"oversized_datagrams", counters_.oversized.load()},
                                                 {"send_errors", counters_.send_errors.load()}});
    if (!sees_drops_) {
      report.warnings.emplace_back("this system does not tell of dropped datagrams; set count_requests");
    }
  }

 private:
  const udp::endpoint first_;
  UdpCounters counters_;
  std::unique_ptr<Pump> pump_;

  mutable std::mutex mutex_;  ///< Guards the rest.
  Value::List ports_;
  bool sees_drops_ = true;
};

std::unique_ptr<Block> make_udp_source(const BlockSetup& setup) {
  const bool streams = setup.params.has("item");
  for (const ParamSpec& param : streams ? slot_source_params({}) : udp_sample_params()) {
    if (!setup.params.given(param.name) || !setup.params.has(param.name)) continue;
    throw InputError("parameter '{}' has no effect {} 'item'", param.name, streams ? "with" : "without");
  }
  if (!streams) return make_slot_source(setup, std::make_unique<UdpTransport>(setup.params));
  const udp::endpoint endpoint = first_endpoint(setup.params);
  return make_udp_sample_source(setup, *reinterpret_cast<const sockaddr_in*>(endpoint.data()));
}

BlockSpec udp_source() {
  std::vector<ParamSpec> params = {
      {.name = "address",
       .help = "The IPv4 address to listen on, or 0.0.0.0 for all. Whoever can reach it is served.",
       .default_value = "127.0.0.1"},
      {.name = "port",
       .type = ParamType::kCount,
       .help = "The first port; further ones count up from it. With 0 the system chooses each.",
       .default_value = 0,
       .maximum = UINT16_MAX}};
  std::ranges::move(udp_sample_params(), std::back_inserter(params));
  std::vector<Port> outputs = link_outputs();
  outputs[0].help += " With 'item', the items.";
  return {
      .name = "udp_source",
      .summary = "Takes decoder requests, or a stream of samples, from UDP datagrams.",
      .details =
          "For requests, a host thread moves datagrams into slots, which the block polls, and sends each reply to its "
          "request's sender, in order on each port. A correction_sink that names it as its link answers. With 'item' "
          "it runs on the CPU and gives the datagrams' items; the first after a loss bears the tag 'lost'.",
      .outputs = outputs,
      .params = slot_source_params(params),
      .create = make_udp_source,
  };
}

const Registration<> kUdpSource(udp_source());

}  // namespace
}  // namespace headrace::net
