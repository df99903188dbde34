#include "headrace/runtime/executors/wired_blocks.h"

#include <algorithm>
#include <cstring>

namespace headrace {
namespace {

/// The host's copy of what one Wiring points to.
struct WiringTables {
  Scope device_scope;
  std::vector<Input> inputs;
  std::vector<Output> outputs;
  std::vector<PortWiring> ports;
  std::vector<RingEnd> tag_readers;
  std::vector<RingEnd> tag_writers;
  std::vector<uint8_t> forwards;

  Ring items_of(const EdgeMemory& edge) const {
    Ring ring = edge.items.ring();
    if (ring.scope == Scope::kDevice) ring.scope = device_scope;
    return ring;
  }

  void add_input(const Plan& plan, const std::vector<EdgeMemory>& edges, PortRef ref) {
    const Port& port = plan.input(ref);
    const std::optional<Feed>& feed = plan.blocks[ref.block].feeds[ref.port];
    inputs.push_back({.rate = port.rate, .history = feed ? port.history : 0});
    ports.push_back({.rate = port.rate});
    tag_readers.emplace_back();
    if (!feed) return;
    const size_t ring = plan.ring_of(feed->output);
    const std::vector<PortRef>& readers = plan.rings[ring].readers;
    const auto index = static_cast<uint32_t>(std::ranges::find(readers, ref) - readers.begin());
    ports.back().end = RingEnd::reader(items_of(edges[ring]), index, port.history);
    if (const auto& tags = edges[ring].tags) tag_readers.back() = RingEnd::reader(tags->ring(), index);
  }

  void add_output(const Plan& plan, const std::vector<EdgeMemory>& edges, PortRef ref) {
    const Port& port = plan.output(ref);
    outputs.push_back({.rate = port.rate});
    ports.push_back({.rate = port.rate});
    tag_writers.emplace_back();
    forwards.push_back(0);
    const std::optional<size_t> ring = plan.blocks[ref.block].output_rings[ref.port];
    if (!ring) return;
    ports.back().end = RingEnd::writer(items_of(edges[*ring]));
    ports.back().overhang = plan.rings[*ring].shape.overhang;
    if (const auto& tags = edges[*ring].tags) {
      tag_writers.back() = RingEnd::writer(tags->ring());
      forwards.back() = port.emits_tags ? 0 : 1;
    }
  }
};

/// Where a ring's cursors and tags lie: apart from its items, if a host thread drives one end on the GPU.
MemorySpace cursor_space(const Plan& plan, const PlannedRing& ring) {
  const auto host_driven = [&](PortRef end) { return plan.blocks[end.block].block->host_driven(); };
  return host_driven(ring.writer) || std::ranges::any_of(ring.readers, host_driven) ? MemorySpace::kPinned : ring.space;
}

template <class T>
const uint8_t* read_into(std::vector<T>& values, const uint8_t* bytes) {
  std::copy_n(reinterpret_cast<const T*>(bytes), values.size(), values.begin());
  return bytes + values.size() * sizeof(T);
}

}  // namespace

EdgeMemory::EdgeMemory(const Plan& plan, const PlannedRing& ring)
    : items(ring.shape, ring.space, cursor_space(plan, ring), ring.device) {
  if (ring.tag_capacity == 0) return;
  const RingShape shape{
      .capacity = ring.tag_capacity, .item_size = sizeof(Tag), .reader_count = ring.shape.reader_count};
  tags.emplace(shape, cursor_space(plan, ring), ring.device);
}

WiredBlocks::WiredBlocks(const Plan& plan, const std::vector<EdgeMemory>& edges, std::vector<size_t> blocks,
                         Scope device_scope)
    : blocks_(std::move(blocks)), device_(driver_of(*plan.blocks[blocks_.front()].block)), arena_(device_) {
  counter_offsets_ = {0};
  for (const size_t index : blocks_) {
    const Block& block = *plan.blocks[index].block;
    counter_offsets_.push_back(counter_offsets_.back() + sizeof(BlockCounters) +
                               (block.inputs.size() + block.outputs.size()) * sizeof(PortCounters) +
                               block.pace.tally_count * sizeof(uint64_t));
  }
  counters_ = Buffer(device_, counter_offsets_.back());
  std::vector<Wiring> wirings;
  wirings.reserve(blocks_.size());
  for (size_t position = 0; position < blocks_.size(); ++position) {
    wirings.push_back(wire(plan, edges, position, device_scope));
  }
  wirings_ = arena_.copy(wirings);
}

void WiredBlocks::read_counters(const uint8_t* copy, size_t position, BlockSnapshot& snapshot) const {
  const uint8_t* bytes = copy + counter_offsets_[position];
  static_cast<BlockCounters&>(snapshot) = *reinterpret_cast<const BlockCounters*>(bytes);
  read_into(snapshot.tallies, read_into(snapshot.outputs, read_into(snapshot.inputs, bytes + sizeof(BlockCounters))));
}

Wiring WiredBlocks::wire(const Plan& plan, const std::vector<EdgeMemory>& edges, size_t position, Scope device_scope) {
  const size_t index = blocks_[position];
  Block& block = *plan.blocks[index].block;
  WiringTables tables{device_scope};
  for (size_t port = 0; port < block.inputs.size(); ++port) tables.add_input(plan, edges, {index, port});
  for (size_t port = 0; port < block.outputs.size(); ++port) tables.add_output(plan, edges, {index, port});

  const BlockCounters fresh;
  counters_.write(&fresh, sizeof fresh, counter_offsets_[position]);
  Wiring wiring;
  wiring.counters = reinterpret_cast<BlockCounters*>(counters_.data() + counter_offsets_[position]);
  auto* port_counters = reinterpret_cast<PortCounters*>(wiring.counters + 1);
  for (PortWiring& port : tables.ports) port.counters = port_counters++;
  wiring.work = {.in = arena_.copy(tables.inputs),
                 .out = arena_.copy(tables.outputs),
                 .input_count = static_cast<uint32_t>(tables.inputs.size()),
                 .output_count = static_cast<uint32_t>(tables.outputs.size()),
                 .tallies = reinterpret_cast<uint64_t*>(port_counters)};
  wiring.ports = arena_.copy(tables.ports);
  wiring.live = block.live_params.connect();
  wiring.rules = {
      .unit_limit = block.pace.unit_limit,
      .batch = static_cast<uint32_t>(std::min<uint64_t>(plan.blocks[index].batch, UINT32_MAX)),
      .fixed_rate = block.pace.fixed_rate,
      .mirrors = std::ranges::any_of(tables.ports, [](const PortWiring& port) { return port.overhang > 0; }),
      .has_tags = std::ranges::any_of(tables.tag_readers, &RingEnd::present) ||
                  std::ranges::any_of(tables.tag_writers, &RingEnd::present),
      .has_live_values = wiring.live.board != nullptr};
  if (wiring.rules.has_tags) {
    wiring.tags = {arena_.copy(tables.tag_readers), arena_.copy(tables.tag_writers), arena_.copy(tables.forwards)};
  }
  return wiring;
}

}  // namespace headrace
