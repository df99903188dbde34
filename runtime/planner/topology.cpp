#include "headrace/runtime/planner/topology.h"

#include <algorithm>

namespace headrace {
namespace {

/// Where a connection ends. A hierarchical block's port is the same terminal from inside and from outside.
struct Terminal {
  size_t node = 0;
  size_t port = 0;
  bool is_input = false;

  bool operator==(const Terminal&) const = default;
};

struct Wire {
  Terminal from;
  std::string origin;
};

struct TerminalState {
  std::optional<Wire> fed_by;
  bool is_read = false;
};

std::optional<size_t> port_named(const std::vector<Port>& ports, const std::string& name) {
  const auto port = std::ranges::find(ports, name, &Port::name);
  return port == ports.end() ? std::nullopt : std::optional<size_t>(port - ports.begin());
}

class Resolver {
 public:
  explicit Resolver(const Hierarchy& hierarchy) : nodes_(hierarchy.nodes()), states_(nodes_.size()) {
    for (size_t node = 1; node < nodes_.size(); ++node) {
      states_[node].resize(nodes_[node].spec->inputs.size() + nodes_[node].spec->outputs.size());
    }
    for (size_t scope = 0; scope < nodes_.size(); ++scope) {
      const std::optional<Flowgraph>& inside = nodes_[scope].inside;
      if (!inside) continue;
      for (const Flowgraph::Connection& connection : inside->connections()) connect(scope, connection);
    }
  }

  void require_connections() {
    for (size_t node = 1; node < nodes_.size(); ++node) require_inputs(node);
    for (size_t node = 1; node < nodes_.size(); ++node) {
      if (nodes_[node].inside) require_inner_ends(node);
      require_a_connection(node);
    }
  }

  std::vector<ResolvedBlock> running_blocks() {
    std::vector<size_t> positions;
    std::vector<ResolvedBlock> blocks;
    for (size_t node = 0; node < nodes_.size(); ++node) {
      positions.push_back(blocks.size());
      if (nodes_[node].inside) continue;
      blocks.push_back({&nodes_[node]});
      for (size_t port = 0; port < nodes_[node].spec->inputs.size(); ++port) {
        blocks.back().feeds.push_back(trace({node, port, true}));
      }
    }
    for (ResolvedBlock& block : blocks) {
      for (std::optional<Feed>& feed : block.feeds) {
        if (feed) feed->output.block = positions[feed->output.block];
      }
    }
    return blocks;
  }

 private:
  TerminalState& state(Terminal end) {
    return states_[end.node][end.port + (end.is_input ? 0 : nodes_[end.node].spec->inputs.size())];
  }

  const Port& declared(Terminal end) const {
    return (end.is_input ? nodes_[end.node].spec->inputs : nodes_[end.node].spec->outputs)[end.port];
  }

  std::string path_to(Terminal end) const { return nodes_[end.node].entry.name + "." + declared(end).name; }

  [[noreturn]] void refuse(size_t node, const InputError& error) const {
    throw error.about(nodes_[node].subject(), nodes_[node].entry.origin);
  }

  size_t node_named(size_t scope, const std::string& name) const {
    if (scope != Hierarchy::kRoot && name == Flowgraph::kSelf) return scope;
    const std::vector<Flowgraph::BlockEntry>& blocks = nodes_[scope].inside.value().blocks();
    const auto block = std::ranges::find(blocks, name, &Flowgraph::BlockEntry::name);
    if (block == blocks.end()) throw InputError("{}", unknown_name("block", name, names_of(blocks)));
    return nodes_[scope].children[block - blocks.begin()];
  }

  Terminal find(size_t scope, const Flowgraph::Endpoint& endpoint, bool receives) const {
    const size_t node = node_named(scope, endpoint.block);
    const bool is_input = receives != (node == scope);
    const BlockSpec& spec = *nodes_[node].spec;
    const std::vector<Port>& ports = is_input ? spec.inputs : spec.outputs;
    const std::vector<Port>& others = is_input ? spec.outputs : spec.inputs;
    std::string kind = is_input ? "input" : "output";
    if (ports.empty()) throw InputError("block {} is a {}, which has no {}", quote(endpoint.block), spec.name, kind);
    if (const std::optional<size_t> port = port_named(ports, endpoint.port)) return {node, *port, is_input};
    if (endpoint.port.empty() || (endpoint.mid_chain && port_named(others, endpoint.port))) return {node, 0, is_input};
    std::vector<std::string> known = names_of(ports);
    if (endpoint.mid_chain) {
      for (const Port& other : others) known.push_back(other.name);
      kind = "port";
    }
    throw InputError("block {}: {}", quote(endpoint.block), unknown_name(kind, endpoint.port, known));
  }

  void connect(size_t scope, const Flowgraph::Connection& connection) {
    const std::string& origin = connection.origin.empty() ? nodes_[scope].entry.origin : connection.origin;
    try {
      const Terminal from = find(scope, connection.from, false);
      const Terminal to = find(scope, connection.to, true);
      std::optional<Wire>& wire = state(to).fed_by;
      if (wire && wire->from != from) {
        throw InputError("{} {} is already fed by {}; {} takes one connection", to.is_input ? "input" : "output",
                         path_to(to), nodes_[wire->from.node].entry.name, to.is_input ? "an input" : "it");
      }
      wire = {from, origin};
      state(from).is_read = true;
    } catch (const InputError& error) {
      throw scope == Hierarchy::kRoot ? error.at(origin) : error.about("inside " + nodes_[scope].subject(), origin);
    }
  }

  /// The feed's block is the index of a node.
  std::optional<Feed> trace(Terminal input) {
    Feed feed;
    std::vector<Terminal> passed;
    for (const std::optional<Wire>* wire = &state(input).fed_by; wire->has_value();) {
      const auto& [from, origin] = wire->value();
      feed.origin = origin;
      if (!nodes_[from.node].inside) {
        feed.output = {from.node, from.port};
        return feed;
      }
      if (std::ranges::find(passed, from) != passed.end()) {
        throw InputError("the connections form a cycle through {}; items must flow one way", path_to(from)).at(origin);
      }
      passed.push_back(from);
      feed.through.push_back({.name = path_to(from), .type = declared(from).type});
      wire = &state(from).fed_by;
    }
    return {};
  }

  void require_inputs(size_t node) {
    for (size_t port = 0; port < nodes_[node].spec->inputs.size(); ++port) {
      const Terminal input{node, port, true};
      if (declared(input).optional || trace(input)) continue;
      const std::optional<Wire>& wire = state(input).fed_by;
      if (wire) {
        refuse(node,
               InputError("input '{}' needs items, but nothing feeds {}", declared(input).name, path_to(wire->from)));
      }
      const Hierarchy::Node& parent = nodes_[nodes_[node].parent];
      const size_t prefix = parent.spec == nullptr ? 0 : parent.entry.name.size() + 1;
      refuse(node, InputError("input '{}' is not connected; expected a connection such as 'SOURCE -> {}'",
                              declared(input).name, path_to(input).substr(prefix)));
    }
  }

  /// Items would otherwise vanish at the border, or never come.
  void require_inner_ends(size_t node) {
    const BlockSpec& spec = *nodes_[node].spec;
    for (size_t port = 0; port < spec.inputs.size(); ++port) {
      const TerminalState& input = state({node, port, true});
      if (input.fed_by && !input.is_read) {
        refuse(node, InputError("nothing in it reads self.{}", spec.inputs[port].name));
      }
    }
    for (size_t port = 0; port < spec.outputs.size(); ++port) {
      const TerminalState& output = state({node, port, false});
      if (output.fed_by || (spec.outputs[port].optional && !output.is_read)) continue;
      refuse(node, InputError("nothing in it feeds self.{}", spec.outputs[port].name));
    }
  }

  /// A source that was left over would keep the run going for ever.
  void require_a_connection(size_t node) {
    const BlockSpec& spec = *nodes_[node].spec;
    const size_t parent = nodes_[node].parent;
    bool connected = nodes_[parent].children.size() == 1 && states_[parent].empty();
    connected |= nodes_[node].inside && states_[node].empty();  // A whole flowgraph, as a block without ports.
    for (size_t port = 0; port < spec.inputs.size(); ++port) connected |= state({node, port, true}).fed_by.has_value();
    for (size_t port = 0; port < spec.outputs.size(); ++port) connected |= state({node, port, false}).is_read;
    if (!connected) refuse(node, InputError("it is not connected to anything"));
  }

  const std::deque<Hierarchy::Node>& nodes_;
  std::vector<std::vector<TerminalState>> states_;  ///< Of each node's inputs, then its outputs.
};

class Sorter {
 public:
  explicit Sorter(std::vector<ResolvedBlock> blocks) : blocks_(std::move(blocks)), positions_(blocks_.size()) {}

  std::vector<ResolvedBlock> sorted() {
    for (size_t block = 0; block < blocks_.size(); ++block) place(block);
    return std::move(sorted_);
  }

 private:
  /// Returns the block's position in the sorted list.
  size_t place(size_t index) {
    if (const std::optional<size_t> position = positions_[index]) return *position;
    path_.push_back(index);
    ResolvedBlock block = blocks_[index];
    for (std::optional<Feed>& feed : block.feeds) {
      if (!feed) continue;
      if (std::ranges::find(path_, feed->output.block) != path_.end()) refuse_cycle(*feed);
      feed->output.block = place(feed->output.block);
    }
    path_.pop_back();
    sorted_.push_back(std::move(block));
    return positions_[index].emplace(sorted_.size() - 1);
  }

  [[noreturn]] void refuse_cycle(const Feed& closing) const {
    std::string cycle = blocks_[closing.output.block].node->entry.name;
    for (auto block = path_.rbegin();; ++block) {
      cycle += " -> " + blocks_[*block].node->entry.name;
      if (*block == closing.output.block) break;
    }
    throw InputError("the connections form a cycle, {}; items must flow one way", cycle).at(closing.origin);
  }

  std::vector<ResolvedBlock> blocks_;
  std::vector<ResolvedBlock> sorted_;
  std::vector<std::optional<size_t>> positions_;
  std::vector<size_t> path_;  ///< Each block here is fed by the next.
};

}  // namespace

std::vector<ResolvedBlock> resolve_topology(const Hierarchy& hierarchy) {
  Resolver resolver(hierarchy);
  resolver.require_connections();
  std::vector<ResolvedBlock> blocks = resolver.running_blocks();
  if (blocks.empty()) throw InputError("the flowgraph has no blocks");
  return Sorter(std::move(blocks)).sorted();
}

}  // namespace headrace
