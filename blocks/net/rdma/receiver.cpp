#include "headrace/blocks/net/rdma/receiver.h"

#include <algorithm>
#include <array>
#include <bit>

#include "headrace/blocks/net/rdma/frame_pump.h"
#include "headrace/blocks/net/rdma/item_poller.h"

namespace headrace::rdma {
namespace {

constexpr uint64_t kSmallestSlotSize = 64;
constexpr uint64_t kLargestItemPage = 1 << 22;
constexpr uint64_t kMostPageBytes = 1 << 30;
constexpr uint64_t kSmallestReply = 32;
constexpr double kDefaultConnectTimeoutS = 60;

/// How long the last pages of a stream may trail its end, which comes another way.
constexpr uint64_t kStragglerNs = 200'000'000;

std::optional<Ipv4> address_of(const Params& params, std::string_view name) {
  return params.has(name) ? std::optional(Ipv4::parse(params.text(name), name)) : std::nullopt;
}

void refuse(const Params& params, std::initializer_list<std::string_view> names, std::string_view when) {
  for (const std::string_view name : names) {
    if (params.given(name) && params.has(name)) throw InputError("{} has no use {}", name, when);
  }
}

void size_link(const Params& params, WireOptions& options) {
  refuse(params, {"reliable", "on_loss"}, "without item");
  options.depth = static_cast<uint32_t>(params.optional_count("num_slots").value_or(options.peer_ip ? 64 : 8));
  options.slot_size = static_cast<uint32_t>(params.optional_count("slot_size").value_or(options.peer_ip ? 384 : 256));
  options.reply_size = static_cast<uint32_t>(params.optional_count("reply_size").value_or(options.slot_size));
  if (options.slot_size > net::kLargestSlotSize) {
    throw InputError("slot_size is {}; expected at most {} on a link", options.slot_size, net::kLargestSlotSize);
  }
  if (options.reply_size > options.slot_size) {
    throw InputError("a page of {} bytes is smaller than a frame of {}; raise slot_size or lower reply_size",
                     options.slot_size, options.reply_size);
  }
}

void size_stream(const Params& params, WireOptions& options) {
  refuse(params, {"peer_ip", "reply_size", "decoder_ids", "count_requests"}, "with item");
  const ItemType item = params.item_type("item");
  if (!item.known() || item.size() == 0 || item.size() > kLargestItemPage - kItemPageHeaderBytes) {
    throw InputError("item is {}; expected a type of 1 to {} bytes", item.name(),
                     kLargestItemPage - kItemPageHeaderBytes);
  }
  if (params.count("port") == 0) throw InputError("with item it needs a port, the same as its rdma_sink's");
  const uint64_t least = round_up(kItemPageHeaderBytes + item.size(), 8);
  options.item_type = item.name();
  options.reliable = params.flag("reliable");
  options.depth = static_cast<uint32_t>(params.optional_count("num_slots").value_or(64));
  options.slot_size =
      static_cast<uint32_t>(params.optional_count("slot_size").value_or(std::max<uint64_t>(least, 16 << 10)));
  if (options.slot_size < least) {
    throw InputError("a page of {} bytes is smaller than a frame of one {}; raise slot_size to {}", options.slot_size,
                     item.name(), least);
  }
}

WireOptions options_of(const Params& params) {
  WireOptions options{.nic = params.text("nic"),
                      .local_ip = address_of(params, "local_ip"),
                      .listen_address = address_of(params, "address"),
                      .port = static_cast<uint16_t>(params.count("port")),
                      .peer_ip = address_of(params, "peer_ip"),
                      .remote_qp = static_cast<uint32_t>(params.count("remote_qp"))};
  params.has("item") ? size_stream(params, options) : size_link(params, options);
  if (options.peer_ip && (options.listen_address || options.port != 0)) {
    throw InputError("with peer_ip there is no rendezvous, so address and port have no use");
  }
  // Neither is rounded, because the peer counts with its own.
  if (!std::has_single_bit(options.depth)) throw InputError("num_slots is {}; expected a power of two", options.depth);
  if (options.slot_size % 8 != 0) throw InputError("slot_size is {}; expected a multiple of 8", options.slot_size);
  if (const uint64_t bytes = uint64_t{options.depth} * options.slot_size; bytes > kMostPageBytes) {
    throw InputError("its pages would take {} bytes; expected at most {}", bytes, kMostPageBytes);
  }
  return options;
}

std::optional<MemorySpace> forced_space_of(const BlockSetup& setup) {
  const std::string name = setup.params.text("memory");
  if (name == "auto") return {};
  if (name == "host") return setup.device.is_gpu() ? MemorySpace::kPinned : MemorySpace::kHost;
  if (!setup.device.is_gpu()) {
    throw InputError("memory is {}, but the block is on the CPU; expected auto or host", name);
  }
  return name == "device" ? MemorySpace::kDevice : MemorySpace::kPinned;
}

/// An FPGA is set going by hand, at any time, so by default it is awaited for ever.
double connect_timeout_of(const Params& params) {
  if (!params.has("connect_timeout")) return params.has("peer_ip") ? 0 : kDefaultConnectTimeoutS;
  const double seconds = params.number("connect_timeout");
  if (seconds < 0) throw InputError("connect_timeout is {}; expected seconds, or 0 to wait for ever", seconds);
  return seconds;
}

class StreamPump {
 public:
  StreamPump(Board& board, bool reliable, std::atomic<bool>& sender_stopped)
      : board_(&board), reliable_(reliable), sender_stopped_(&sender_stopped) {}

  bool operator()(Wire& wire) {
    if (over_) return false;
    std::array<Completion, 32> completions;
    const size_t count = wire.poll(completions);
    for (const Completion& completion : std::span(completions).first(count)) {
      // The immediate is the low half of the page's number.
      arrived_ += std::max(static_cast<int32_t>(completion.immediate + 1 - static_cast<uint32_t>(arrived_)), 0);
    }
    if (count > 0) store_release(&board_->pages_arrived, arrived_, Scope::kSystem);
    if (!end_ && count == 0 && (end_ = wire.stream_end())) end_ns_ = clock_ns();
    if (end_ && count == 0 && (arrived_ >= end_->pages || clock_ns() - end_ns_ > kStragglerNs)) publish_end();
    const uint64_t released = load_acquire(&board_->released, Scope::kSystem);
    if (!reliable_ || end_ || released == granted_ || !wire.grant(released)) return count > 0;
    granted_ = released;
    return true;
  }

 private:
  void publish_end() {
    *sender_stopped_ = end_->stopped != 0;
    store_relaxed(&board_->items_sent, end_->items);
    store_release(&board_->pages_arrived, end_->pages, Scope::kSystem);
    store_release(&board_->ended, 1, Scope::kSystem);  // Pairs with ItemPoller::conclude().
    over_ = true;
  }

  Board* board_;
  bool reliable_;
  std::atomic<bool>* sender_stopped_;
  uint64_t arrived_ = 0;
  uint64_t granted_ = 0;
  std::optional<StreamEnd> end_;
  uint64_t end_ns_ = 0;
  bool over_ = false;
};

}  // namespace

std::vector<ParamSpec> receiver_params() {
  return {
      {.name = "nic", .help = "The RDMA device, as 'headrace doctor' lists it.", .required = true},
      {.name = "local_ip", .help = "The NIC's IPv4 address to use. By default, its first."},
      {.name = "address", .help = "The one address on which the rendezvous listens. By default, the NIC's."},
      {.name = "port",
       .type = ParamType::kCount,
       .help = "The TCP port of the rendezvous, or on a link 0 for any that is free.",
       .default_value = 0,
       .maximum = UINT16_MAX},
      {.name = "peer_ip", .help = "An FPGA's IPv4 address. There is then no rendezvous."},
      {.name = "remote_qp",
       .type = ParamType::kCount,
       .help = "That FPGA's queue pair.",
       .default_value = 2,
       .maximum = (1 << 24) - 1},
      {.name = "connect_timeout",
       .type = ParamType::kNumber,
       .help = "How long to wait for the peer, or 0 for ever. By default 60, and for ever for an FPGA's first frame.",
       .unit = "s"},
      {.name = "num_slots",
       .type = ParamType::kCount,
       .help = "The pages of the ring: a power of two. By default 8, or 64 with peer_ip or item.",
       .minimum = 1,
       .maximum = 1 << FramePump::kSlotBits},
      {.name = "slot_size",
       .type = ParamType::kCount,
       .help = "A page: a multiple of 8. By default 256, 384 with peer_ip, or with item 16384 or what one item needs.",
       .unit = "bytes",
       .minimum = kSmallestSlotSize,
       .maximum = kLargestItemPage},
      {.name = "reply_size",
       .type = ParamType::kCount,
       .help = "Every reply is padded to this. By default, slot_size.",
       .unit = "bytes",
       .minimum = kSmallestReply,
       .maximum = net::kLargestSlotSize},
      {.name = "memory",
       .type = ParamType::kChoice,
       .help = "Where the pages lie. On a GPU, auto is device if the NIC can reach it, and else pinned; host is pinned "
               "there.",
       .default_value = "auto",
       .choices = {"auto", "device", "pinned", "host"}},
      {.name = "item", .type = ParamType::kItemType, .help = "Take these from an rdma_sink, in place of requests."},
      {.name = "reliable",
       .type = ParamType::kFlag,
       .help = "With item: an RC queue pair, which holds the sender back, or else UC, which may lose items.",
       .default_value = true},
      {.name = "on_loss",
       .type = ParamType::kChoice,
       .help = "With item: whether a loss fails the run, or is skipped, counted and warned of.",
       .default_value = "fail",
       .choices = {"fail", "skip"}},
  };
}

Receiver::Receiver(const BlockSetup& setup)
    : options_(options_of(setup.params)),
      device_(setup.device),
      forced_space_(forced_space_of(setup)),
      connect_timeout_s_(connect_timeout_of(setup.params)) {}

Receiver::~Receiver() = default;

std::string Receiver::description() const {
  return fmt::format("{}, {}, {} slots of {} bytes", options_.nic, options_.reliable ? "RC" : "UC", options_.depth,
                     options_.slot_size);
}

void Receiver::start(uint64_t word, Turn turn) {
  if (device_.is_gpu()) board_memory_.pin(device_);
  wire_ = open_wire(options_);
  pages_.emplace(*wire_, device_, uint64_t{options_.depth} * options_.slot_size, word, forced_space_);
  board().pages = reinterpret_cast<uint64_t>(pages_->data());
  board().whole_words = wire_->writes_whole_words();
  Report opening = wire_->listen();
  const std::string endpoint =
      fmt::format("{}, {}; the pages are in {}", options_.nic, opening.result, pages_->description());
  opening.figures.insert(opening.figures.begin(),
                         {{"endpoint", endpoint}, {"memory", std::string(name_of(pages_->space()))}});
  {
    const std::scoped_lock lock(opening_mutex_);
    opening_ = std::move(opening);
  }
  thread_ = std::jthread([this, each = std::move(turn)](const std::stop_token& stop) {
    try {
      serve(stop, each);
    } catch (...) {
      error_ = std::current_exception();
      store_relaxed(&board().failed, 1);
    }
  });
}

void Receiver::serve(const std::stop_token& stop, const Turn& turn) {
  // A sender that nothing holds back must not begin before the kernel has.
  while (!stop.stop_requested() && load_relaxed(&board().running) == 0) wait_a_little(0);
  const uint64_t started_ns = clock_ns();
  while (!stop.stop_requested() && !wire_->meet()) check_deadline(started_ns);
  // A nap is longer than a fast sender needs to lap the ring, and longer than a GPU needs to decode.
  const bool naps = !device_.is_gpu() || options_.reliable;
  uint64_t last_busy_ns = 0;
  while (!stop.stop_requested()) {
    if (turn(*wire_)) last_busy_ns = clock_ns();
    if (last_busy_ns == 0 && options_.peer_ip) check_deadline(started_ns);
    if (naps) wait_a_little(last_busy_ns);
  }
}

void Receiver::check_deadline(uint64_t started_ns) const {
  if (connect_timeout_s_ == 0 || static_cast<double>(clock_ns() - started_ns) < connect_timeout_s_ * 1e9) return;
  throw RunError("no peer came within {} s ({}). Start it with those, or raise connect_timeout", connect_timeout_s_,
                 opening_.result);
}

void Receiver::stop() {
  thread_ = {};
  wire_.reset();
  if (error_) std::rethrow_exception(error_);
}

void Receiver::report(Report& report) const {
  const std::scoped_lock lock(opening_mutex_);
  // Only a live run says at its start where it listens.
  if (options_.reliable && !opening_.figures.empty()) report.result = opening_.figures.front().second.to_text();
  report.figures.insert(report.figures.end(), opening_.figures.begin(), opening_.figures.end());
}

Receiver::Turn stream_turn(Board& board, bool reliable, std::atomic<bool>& sender_stopped) {
  return StreamPump(board, reliable, sender_stopped);
}

}  // namespace headrace::rdma
