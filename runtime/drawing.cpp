#include "headrace/runtime/drawing.h"

#include <cctype>

#include "headrace/runtime/text_table.h"

namespace headrace {
namespace {

constexpr const char* kCpuFill = "#dbe9f6";
constexpr const char* kGpuFill = "#ddefd0";
constexpr const char* kOpenFill = "#eeeeee";

std::string in_bytes(uint64_t bytes) {
  if (bytes < 1024) return fmt::format("{} B", bytes);
  const double kibibytes = static_cast<double>(bytes) / 1024;
  return kibibytes < 1024 ? fmt::format("{:.0f} KiB", kibibytes) : fmt::format("{:.1f} MiB", kibibytes / 1024);
}

std::string ring_label(const Plan& plan, const PlannedRing& ring, PortRef reader) {
  return fmt::format("{} to {}\n{} x {}\n{} {}", plan.output(ring.writer).name, plan.input(reader).name,
                     ring.shape.capacity, plan.output(ring.writer).type.name(), in_bytes(ring.shape.bytes()),
                     name_of(ring.space));
}

std::string graphviz_text(std::string_view text) {
  std::string escaped;
  for (const char letter : text) {
    if (letter == '"' || letter == '\\') escaped += '\\';
    escaped += letter == '\n' ? "\\n" : letter == '&' ? "&amp;" : std::string(1, letter);
  }
  return '"' + escaped + '"';
}

/// Even within quotes, Mermaid acts on HTML, Markdown ("_a_", "- a"), icons ("fa:fa-car") and "direction TB".
bool is_mermaid_markup(std::string_view text, size_t at) {
  const auto letter = [&](size_t index) { return index < text.size() ? static_cast<unsigned char>(text[index]) : 0; };
  if (text[at] == ' ') return text.substr(0, at).ends_with("direction");
  if (text[at] == ':' || text[at] == '.') return std::isdigit(letter(at + 1)) == 0;
  if (text[at] == '_' || text[at] == '-') return std::isalnum(letter(at - 1)) == 0 || std::isalnum(letter(at + 1)) == 0;
  return std::ispunct(letter(at)) != 0;
}

std::string mermaid_text(std::string_view text) {
  std::string escaped;
  for (size_t at = 0; at < text.size(); ++at) {
    const char letter = text[at];
    const bool markup = is_mermaid_markup(text, at);
    escaped += letter == '\n' ? "<br>" : markup ? fmt::format("#{};", int{letter}) : std::string(1, letter);
  }
  return '"' + escaped + '"';
}

struct Box {
  std::string name;  ///< Within its group. Empty if the planner inserted it.
  std::string type;
  std::string device;
  size_t group = Hierarchy::kRoot;

  std::string label() const { return (name.empty() ? "" : name + "\n") + type + "\n" + device; }
  std::string side() const { return device.starts_with("gpu") ? "gpu" : device; }
};

struct Arrow {
  size_t from = 0;
  size_t to = 0;
  std::string label;
};

struct Diagram {
  const Hierarchy& hierarchy;
  std::vector<Box> boxes;
  std::vector<Arrow> arrows;

  /// For each hierarchical block directly in `group`, calls visit(its index, its label).
  template <class Visit>
  void for_each_group_in(size_t group, const Visit& visit) const {
    for (const size_t child : hierarchy.nodes()[group].children) {
      const Hierarchy::Node& node = hierarchy.nodes()[child];
      if (node.inside) visit(child, fmt::format("{} ({})", hierarchy.own_name(node), node.entry.type));
    }
  }
};

Diagram diagram_of(const Plan& plan) {
  Diagram diagram{*plan.hierarchy};
  for (const PlannedBlock& planned : plan.blocks) {
    const Hierarchy::Node* node = plan.hierarchy->find(planned.name);
    diagram.boxes.push_back({node == nullptr ? "" : plan.hierarchy->own_name(*node), planned.block->spec().name,
                             planned.block->device().name(), node == nullptr ? Hierarchy::kRoot : node->parent});
  }
  for (const PlannedRing& ring : plan.rings) {
    for (const PortRef reader : ring.readers) {
      diagram.arrows.push_back({ring.writer.block, reader.block, ring_label(plan, ring, reader)});
    }
  }
  return diagram;
}

Diagram diagram_of(const Outline& outline) {
  Diagram diagram{*outline.hierarchy};
  for (const OutlinedBlock& block : outline.blocks) {
    const Hierarchy::Node& node = *block.node;
    for (size_t port = 0; port < block.feeds.size(); ++port) {
      const std::optional<Feed>& feed = block.feeds[port];
      if (!feed) continue;
      const Port& output = outline.blocks[feed->output.block].node->spec->outputs[feed->output.port];
      diagram.arrows.push_back(
          {feed->output.block, diagram.boxes.size(), output.name + " to " + node.spec->inputs[port].name});
    }
    diagram.boxes.push_back({outline.hierarchy->own_name(node), node.entry.type, block.device, node.parent});
  }
  return diagram;
}

std::string graphviz_group(const Diagram& diagram, size_t group, const std::string& indent) {
  std::string text;
  for (size_t index = 0; index < diagram.boxes.size(); ++index) {
    const Box& box = diagram.boxes[index];
    if (box.group != group) continue;
    const char* fill = box.side() == "gpu" ? kGpuFill : box.side() == "cpu" ? kCpuFill : kOpenFill;
    text += fmt::format("{}b{} [label={} fillcolor=\"{}\" style=\"filled,{}\"]\n", indent, index,
                        graphviz_text(box.label()), fill, box.name.empty() ? "dashed" : "rounded");
  }
  diagram.for_each_group_in(group, [&](size_t inner, const std::string& label) {
    text += fmt::format("{0}subgraph cluster_{1} {{\n{0}  graph [label={2} fontname=sans style=rounded]\n{3}{0}}}\n",
                        indent, inner, graphviz_text(label), graphviz_group(diagram, inner, indent + "  "));
  });
  return text;
}

std::string mermaid_group(const Diagram& diagram, size_t group, const std::string& indent) {
  std::string text;
  for (size_t index = 0; index < diagram.boxes.size(); ++index) {
    const Box& box = diagram.boxes[index];
    if (box.group != group) continue;
    text += fmt::format("{}b{}[{}]{}\n", indent, index, mermaid_text(box.label()),
                        box.side() == "auto" ? "" : ":::" + box.side());
  }
  diagram.for_each_group_in(group, [&](size_t inner, const std::string& label) {
    text += fmt::format("{0}subgraph g{1}[{2}]\n{3}{0}end\n", indent, inner, mermaid_text(label),
                        mermaid_group(diagram, inner, indent + "  "));
  });
  return text;
}

std::string graphviz_of(const Diagram& diagram) {
  std::string text = "digraph flowgraph {\n  rankdir=LR\n  node [shape=box fontname=sans]\n";
  text += "  edge [fontname=sans fontsize=10]\n" + graphviz_group(diagram, Hierarchy::kRoot, "  ");
  for (const Arrow& arrow : diagram.arrows) {
    text += fmt::format("  b{} -> b{} [label={}]\n", arrow.from, arrow.to, graphviz_text(arrow.label));
  }
  return text + "}\n";
}

std::string mermaid_of(const Diagram& diagram) {
  std::string text =
      fmt::format("flowchart LR\n  classDef cpu fill:{},color:#000\n  classDef gpu fill:{},color:#000\n{}", kCpuFill,
                  kGpuFill, mermaid_group(diagram, Hierarchy::kRoot, "  "));
  for (const Arrow& arrow : diagram.arrows) {
    text += fmt::format("  b{} -->|{}| b{}\n", arrow.from, mermaid_text(arrow.label), arrow.to);
  }
  return text;
}

}  // namespace

std::string placement_table(const Plan& plan) {
  TextTable table({"block", "type", "device", ""});
  for (const PlannedBlock& planned : plan.blocks) {
    const Block& block = *planned.block;
    table.add({planned.name, block.spec().name, block.device().name(),
               planned.inserted ? "inserted by the planner" : block.description()});
  }
  if (plan.executor == ExecutorKind::kThreads) {
    return table.to_text() + "No block is on a GPU, so the executor is threads.\n";
  }
  return fmt::format("{}The GPU executor is {}{}.\n", table.to_text(), name_of(plan.executor),
                     plan.relaunch ? ", relaunching itself" : "");
}

std::string ring_table(const Plan& plan) {
  TextTable table({"ring", "item", "memory", "readers", "items", "size"}, 3);
  for (const PlannedRing& ring : plan.rings) {
    const Port& output = plan.output(ring.writer);
    table.add({plan.blocks[ring.writer.block].name + "." + output.name, output.type.name(),
               std::string(name_of(ring.space)), std::to_string(ring.readers.size()),
               std::to_string(ring.shape.capacity), in_bytes(ring.shape.bytes())});
  }
  return table.to_text();
}

std::string placement_table(const Outline& outline) {
  TextTable table({"block", "type", "device"});
  for (const OutlinedBlock& block : outline.blocks) {
    table.add({block.node->entry.name, block.node->entry.type, block.device});
  }
  return table.to_text();
}

std::string to_graphviz(const Plan& plan) { return graphviz_of(diagram_of(plan)); }
std::string to_graphviz(const Outline& outline) { return graphviz_of(diagram_of(outline)); }
std::string to_mermaid(const Plan& plan) { return mermaid_of(diagram_of(plan)); }
std::string to_mermaid(const Outline& outline) { return mermaid_of(diagram_of(outline)); }

}  // namespace headrace
