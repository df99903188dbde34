#include "headrace/blocks/net/rdma/verbs.h"

#include <net/if.h>
#include <sys/resource.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>
#include <system_error>
#include <thread>

#include "headrace/blocks/net/rdma/verbs_library.h"

namespace headrace::rdma {
namespace {

constexpr std::array<uint8_t, 12> kIpv4Prefix = {0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0xFF, 0xFF};
constexpr uint32_t kWantedInlineBytes = 256;

const VerbsLibrary& verbs() { return VerbsLibrary::get(); }

std::string reason(int code) { return std::generic_category().message(code); }

/// Queues are locked into memory as regions are.
[[noreturn]] void fail_to_lock(std::string_view action, std::string_view nic, int code) {
  rlimit limit{};
  getrlimit(RLIMIT_MEMLOCK, &limit);
  if ((code == ENOMEM || code == EPERM) && limit.rlim_cur != RLIM_INFINITY) {
    throw RunError(
        "too little lockable memory to {} on {}: the limit is {} KiB. Raise it with 'ulimit -l unlimited', with "
        "memlock in /etc/security/limits.conf, or with Docker's --ulimit memlock=-1",
        action, nic, limit.rlim_cur / 1024);
  }
  throw RunError("could not {} on {}: {}", action, nic, reason(code));
}

class DeviceList {
 public:
  DeviceList() : list_(verbs().get_device_list(&count_), verbs().free_device_list) {}
  std::span<ibv_device*> devices() const { return {list_.get(), list_ ? static_cast<size_t>(count_) : 0}; }

 private:
  int count_ = 0;
  std::unique_ptr<ibv_device*, void (*)(ibv_device**)> list_;
};

std::shared_ptr<ibv_context> open(ibv_device* device) {
  ibv_context* context = verbs().open_device(device);
  if (context == nullptr) {
    throw RunError("could not open {}: {}. Give this user, or this container, the devices in /dev/infiniband",
                   device->name, reason(errno));
  }
  return {context, verbs().close_device};
}

std::shared_ptr<ibv_context> open(std::string_view name) {
  if (const std::string why = why_no_verbs(); !why.empty()) throw InputError("cannot use {}: {}", quote(name), why);
  const DeviceList list;
  std::vector<std::string> names;
  for (ibv_device* device : list.devices()) {
    if (device->name == name) return open(device);
    names.emplace_back(device->name);
  }
  if (!names.empty()) throw InputError("{}", unknown_name("NIC", name, names));
  throw InputError("there is no NIC {}: this machine has no RDMA device. 'headrace doctor' says how to get one",
                   quote(name));
}

std::optional<Gid> read_gid(ibv_context* context, uint8_t port, uint32_t index) {
  ibv_gid_entry entry{};
  if (verbs().query_gid(context, port, index, &entry, 0, sizeof entry) != 0) return {};
  if (entry.gid_type != IBV_GID_TYPE_ROCE_V2 || !std::equal(kIpv4Prefix.begin(), kIpv4Prefix.end(), entry.gid.raw)) {
    return {};
  }
  uint32_t address = 0;
  std::memcpy(&address, entry.gid.raw + kIpv4Prefix.size(), sizeof address);
  std::array<char, IF_NAMESIZE> interface{};
  if_indextoname(entry.ndev_ifindex, interface.data());
  return Gid{index, {ntohl(address)}, interface.data()};
}

NicInfo examine(ibv_context* context, uint8_t port) {
  ibv_port_attr attributes{};
  if (verbs().query_port(context, port, reinterpret_cast<_compat_ibv_port_attr*>(&attributes)) != 0) {
    throw InputError("{} has no port {}; expected one that 'rdma link' lists", context->device->name, port);
  }
  NicInfo info{.name = context->device->name,
               .active = attributes.state == IBV_PORT_ACTIVE,
               .ethernet = attributes.link_layer == IBV_LINK_LAYER_ETHERNET,
               .mtu_bytes = 128U << attributes.active_mtu};
  for (int index = 0; index < attributes.gid_tbl_len; ++index) {
    if (auto gid = read_gid(context, port, index)) info.gids.push_back(std::move(*gid));
  }
  return info;
}

Gid choose_gid(const NicInfo& info, std::optional<Ipv4> wanted) {
  if (!info.ethernet) throw InputError("{} is an InfiniBand port; RoCE needs it set to Ethernet", info.name);
  std::string held;
  for (const Gid& gid : info.gids) {
    if (!wanted || gid.address == *wanted) return gid;
    held += (held.empty() ? "" : ", ") + gid.address.text();
  }
  throw InputError("{} has no RoCE v2 GID for {}{}. Give its interface one: ip address add {}/24 dev INTERFACE",
                   info.name, wanted ? wanted->text() : "an IPv4 address", held.empty() ? "" : ", only for " + held,
                   wanted ? wanted->text() : "ADDRESS");
}

std::shared_ptr<ibv_cq> make_queue(const std::shared_ptr<ibv_context>& context, uint32_t depth) {
  ibv_cq* queue = verbs().create_cq(context.get(), static_cast<int>(std::max(depth, 1U)), nullptr, nullptr, 0);
  if (queue == nullptr) fail_to_lock("make a completion queue", context->device->name, errno);
  return {queue, [context](ibv_cq* done) { verbs().destroy_cq(done); }};
}

/// Polls for at most `completions.size()`, all of which succeeded.
size_t poll(ibv_cq* queue, std::span<ibv_wc> completions, std::string_view kind) {
  const int count = ibv_poll_cq(queue, static_cast<int>(completions.size()), completions.data());
  if (count < 0) throw RunError("could not poll {}", queue->context->device->name);
  for (const ibv_wc& completion : completions.first(count)) {
    if (completion.status == IBV_WC_SUCCESS) continue;
    throw RunError("a {} on {} failed: {}. Check that the peer still runs, and has the same slot count and size", kind,
                   queue->context->device->name, verbs().wc_status_str(completion.status));
  }
  return count;
}

constexpr unsigned kPeerWriteFlags = IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_REMOTE_WRITE;

uint64_t address_of(void* memory, Access access) {
  return access == Access::kLocal ? reinterpret_cast<uint64_t>(memory) : 0;
}

}  // namespace

std::string why_no_verbs() {
  if (verbs().complete()) return {};
  return "libibverbs 34 or later is not installed; try 'apt-get install libibverbs1 ibverbs-providers'";
}

std::vector<NicInfo> list_nics() {
  std::vector<NicInfo> nics;
  if (!verbs().complete()) return nics;
  const DeviceList list;
  for (ibv_device* device : list.devices()) {
    try {
      nics.push_back(examine(open(device).get(), 1));
    } catch (const Error& error) {
      nics.push_back({.name = device->name, .problem = error.what()});
    }
  }
  return nics;
}

Nic::Nic(std::string_view name, std::optional<Ipv4> local_ip, uint8_t port)
    : name_(name), port_(port), context_(open(name)) {
  const NicInfo info = examine(context_.get(), port);
  gid_ = choose_gid(info, local_ip);
  mtu_bytes_ = info.mtu_bytes;
  if (!info.active) throw RunError("{} is down. Check its cable, and try: ip link set {} up", name, gid_.interface);
  ibv_pd* domain = verbs().alloc_pd(context_.get());
  if (domain == nullptr) throw RunError("could not make a protection domain on {}: {}", name, reason(errno));
  domain_ = {domain, [context = context_](ibv_pd* done) { verbs().dealloc_pd(done); }};
}

// Relaxed ordering is never asked for, so that a frame's bytes land before its completion, and frames land in order.
MemoryRegion::MemoryRegion(const Nic& nic, void* memory, uint64_t bytes, Access access)
    : MemoryRegion(nic,
                   verbs().reg_mr(nic.domain_.get(), memory, bytes, address_of(memory, access),
                                  access == Access::kLocal ? unsigned{IBV_ACCESS_LOCAL_WRITE} : kPeerWriteFlags),
                   address_of(memory, access), bytes) {}

MemoryRegion MemoryRegion::of_dma_buf(const Nic& nic, int descriptor, uint64_t bytes) {
  return {nic, verbs().reg_dmabuf_mr(nic.domain_.get(), 0, bytes, 0, descriptor, kPeerWriteFlags), 0, bytes};
}

MemoryRegion::MemoryRegion(const Nic& nic, ibv_mr* region, uint64_t address, uint64_t bytes) : address_(address) {
  if (const int code = errno; region == nullptr) {
    fail_to_lock(fmt::format("register {} bytes", bytes), nic.name(), code);
  }
  region_ = {region, [domain = nic.domain_](ibv_mr* done) { verbs().dereg_mr(done); }};
  rkey_ = region->rkey;
}

QueuePair::QueuePair(const Nic& nic, Service service, uint32_t send_depth, uint32_t receive_depth)
    : nic_(nic),
      service_(service),
      send_depth_(send_depth),
      sends_(make_queue(nic.context_, send_depth)),
      receives_(make_queue(nic.context_, receive_depth)) {
  ibv_qp* pair = nullptr;
  // Only trying shows how much a NIC takes inline.
  for (const uint32_t inline_bytes : {kWantedInlineBytes, 0U}) {
    ibv_qp_init_attr wanted{.send_cq = sends_.get(),
                            .recv_cq = receives_.get(),
                            .cap = {send_depth, receive_depth, 1, 1, inline_bytes},
                            .qp_type = service == Service::kReliable ? IBV_QPT_RC : IBV_QPT_UC,
                            .sq_sig_all = 1};
    inline_bytes_ = inline_bytes;
    pair = verbs().create_qp(nic.domain_.get(), &wanted);
    if (pair != nullptr) break;
  }
  if (pair == nullptr) fail_to_lock("make a queue pair", nic.name(), errno);
  pair_ = {pair,
           [domain = nic.domain_, sends = sends_, receives = receives_](ibv_qp* done) { verbs().destroy_qp(done); }};
  number_ = pair->qp_num;
  ibv_qp_attr initial{.qp_state = IBV_QPS_INIT, .qp_access_flags = kPeerWriteFlags, .port_num = nic.port_};
  const int code =
      verbs().modify_qp(pair, &initial, IBV_QP_STATE | IBV_QP_PKEY_INDEX | IBV_QP_PORT | IBV_QP_ACCESS_FLAGS);
  if (code != 0) throw RunError("could not set up a queue pair on {}: {}", nic.name(), reason(code));
}

void QueuePair::connect(Ipv4 peer, uint32_t peer_number, uint32_t mtu_bytes) {
  ibv_qp_attr attributes{
      .qp_state = IBV_QPS_RTR,
      .path_mtu = static_cast<ibv_mtu>(std::bit_width(std::clamp(mtu_bytes, 256U, nic_.mtu_bytes()) / 256)),
      .dest_qp_num = peer_number,
      .ah_attr = {.grh = {.sgid_index = static_cast<uint8_t>(nic_.gid_.index), .hop_limit = 255},
                  .is_global = 1,
                  .port_num = nic_.port_},
      .min_rnr_timer = 12,  // 0.64 ms
      .timeout = 18,        // 1.07 s
      .retry_cnt = 7,
      .rnr_retry = 7};  // For ever.
  const uint32_t address = htonl(peer.number);
  std::memcpy(std::ranges::copy(kIpv4Prefix, attributes.ah_attr.grh.dgid.raw).out, &address, sizeof address);
  const auto advance = [&](int fields, int reliable_fields) {
    const int code = verbs().modify_qp(pair_.get(), &attributes,
                                       IBV_QP_STATE | fields | (service_ == Service::kReliable ? reliable_fields : 0));
    if (code == 0) return;
    throw RunError("could not connect {} to queue pair {:#x} at {}: {}. Check that the peer answers 'ping -I {} {}'",
                   nic_.name(), peer_number, peer.text(), reason(code), nic_.gid_.interface, peer.text());
  };
  advance(IBV_QP_AV | IBV_QP_PATH_MTU | IBV_QP_DEST_QPN | IBV_QP_RQ_PSN,
          IBV_QP_MAX_DEST_RD_ATOMIC | IBV_QP_MIN_RNR_TIMER);
  attributes.qp_state = IBV_QPS_RTS;
  advance(IBV_QP_SQ_PSN, IBV_QP_TIMEOUT | IBV_QP_RETRY_CNT | IBV_QP_RNR_RETRY | IBV_QP_MAX_QP_RD_ATOMIC);
}

void QueuePair::post_receive(uint64_t id, Extent into) {
  ibv_sge piece{};
  if (into.length > 0) piece = {into.region->address_ + into.offset, into.length, into.region->region_->lkey};
  ibv_recv_wr request{.wr_id = id, .sg_list = &piece, .num_sge = into.length > 0 ? 1 : 0};
  ibv_recv_wr* refused = nullptr;
  const int code = ibv_post_recv(pair_.get(), &request, &refused);
  if (code != 0) throw RunError("could not post a receive on {}: {}", nic_.name(), reason(code));
}

size_t QueuePair::poll_receives(std::span<Completion> completions) {
  std::array<ibv_wc, 32> polled;
  const size_t count = poll(receives_.get(), {polled.data(), std::min(polled.size(), completions.size())}, "receive");
  std::ranges::transform(std::span(polled).first(count), completions.begin(), [](const ibv_wc& done) {
    return Completion{done.wr_id, done.byte_len, (done.wc_flags & IBV_WC_WITH_IMM) != 0 ? ntohl(done.imm_data) : 0,
                      done.opcode == IBV_WC_RECV_RDMA_WITH_IMM};
  });
  return count;
}

void QueuePair::post_send(Extent from, std::optional<uint32_t> immediate) { post(from, immediate, {}); }

void QueuePair::post_write(Extent from, uint64_t peer_address, uint32_t rkey, uint32_t immediate) {
  post(from, immediate, WriteTarget{peer_address, rkey});
}

void QueuePair::post(Extent from, std::optional<uint32_t> immediate, std::optional<WriteTarget> target) {
  while (unfinished_ == send_depth_ && unfinished_sends() == send_depth_) std::this_thread::yield();
  ibv_sge piece{};
  if (from.length > 0) piece = {from.region->address_ + from.offset, from.length, from.region->region_->lkey};
  ibv_send_wr request{.sg_list = &piece, .num_sge = from.length > 0 ? 1 : 0};
  request.opcode = immediate ? IBV_WR_SEND_WITH_IMM : IBV_WR_SEND;
  request.imm_data = htonl(immediate.value_or(0));
  if (target) {
    request.opcode = IBV_WR_RDMA_WRITE_WITH_IMM;
    request.wr.rdma = {target->address, target->rkey};
  }
  // Inline bytes are fetched by this thread, which needs their true address.
  if (from.length > 0 && from.length <= inline_bytes_ && from.region->address_ != 0) {
    request.send_flags = IBV_SEND_INLINE;
  }
  ibv_send_wr* refused = nullptr;
  const int code = ibv_post_send(pair_.get(), &request, &refused);
  if (code != 0) throw RunError("could not post a send on {}: {}", nic_.name(), reason(code));
  ++unfinished_;
}

uint32_t QueuePair::unfinished_sends() {
  std::array<ibv_wc, 32> polled;
  if (unfinished_ > 0) unfinished_ -= static_cast<uint32_t>(poll(sends_.get(), polled, "send"));
  return unfinished_;
}

}  // namespace headrace::rdma
