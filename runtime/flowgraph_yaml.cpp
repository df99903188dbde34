#include "headrace/runtime/flowgraph_yaml.h"

#include <algorithm>
#include <functional>
#include <map>

#include "headrace/core/error.h"
#include "headrace/core/registry.h"
#include "headrace/core/yaml_node.h"
#include "headrace/runtime/flowgraph_template.h"
#include "headrace/runtime/formula.h"
#include "headrace/runtime/hierarchy.h"
#include "headrace/runtime/plugins.h"

namespace headrace {
namespace {

using SpecPtr = std::shared_ptr<const BlockSpec>;

constexpr std::string_view kFormatVersion = "1";

Value value_of(const YamlNode& node, const std::function<std::string(const YamlNode&)>& read_text) {
  if (node.is_null()) return {};
  if (node.is_map()) node.fail_expecting("a value or a list");
  if (node.is_scalar()) return read_text(node);
  Value::List list;
  for (const YamlNode& item : node.items()) list.push_back(value_of(item, read_text));
  return list;
}

/// Calls `action`, and puts the place of `node` in any InputError that it throws.
template <class Action>
decltype(auto) at_node(const YamlNode& node, const Action& action) {
  try {
    return action();
  } catch (const InputError& error) {
    throw error.at(node.origin());
  }
}

std::vector<YamlNode> entries_of(const YamlNode& map, std::string_view key) {
  const std::optional<YamlNode> node = map.find(key);
  return node ? node->entries() : std::vector<YamlNode>{};
}

std::vector<YamlNode> items_of(const YamlNode& map, std::string_view key) {
  const std::optional<YamlNode> node = map.find(key);
  return node ? node->items() : std::vector<YamlNode>{};
}

std::string text_of(const YamlNode& map, std::string_view key) {
  const std::optional<YamlNode> node = map.find(key);
  return node ? node->text() : "";
}

void check_version(const YamlNode& root) {
  const auto version = root.is_map() ? root.find("headrace") : std::nullopt;
  if (!version) root.fail(fmt::format("this is no flowgraph: it lacks the line 'headrace: {}'", kFormatVersion));
  if (!version->is_scalar() || version->text() != kFormatVersion) {
    version->fail_expecting(fmt::format("{}, the format that this version of Headrace reads", kFormatVersion));
  }
}

Port read_port(const YamlNode& node) {
  Port port{.name = std::string(node.key())};
  if (port.name.empty() || port.name.find_first_of(". >") != std::string::npos) {
    node.fail(fmt::format("{} cannot name a port; expected text without dots, arrows or spaces", quote(port.name)));
  }
  if (node.is_map()) {
    node.allow_keys({"item", "help", "optional"});
    port.help = text_of(node, "help");
    if (const auto optional = node.find("optional")) port.optional = optional->as_bool();
  }
  if (const std::optional<YamlNode> item = node.is_map() ? node.find("item") : node; item && !item->is_null()) {
    const std::string& type = item->text();
    port.type = at_node(*item, [&] { return ItemType::parse(type); });
  }
  return port;
}

/// It would otherwise stay as it is written, and make a file named out_$n.txt.
void refuse_lone_dollar(const YamlNode& node) {
  const std::string& text = node.text();
  for (size_t at = text.find('$'); at != std::string::npos; at = text.find('$', at + 2)) {
    if (text[at + 1] != '$') node.fail(fmt::format("{} holds a lone $. {}", quote(text), kDollarRule));
  }
}

std::string plain_text(const YamlNode& node) {
  refuse_lone_dollar(node);
  return unescape_dollars(node.text());
}

/// A formula, or text with its $$ still in it.
std::string formula_or_text(const YamlNode& node) {
  if (!is_formula(node.text())) refuse_lone_dollar(node);
  return node.text();
}

void read_params(const YamlNode& root, FlowgraphTemplate& result) {
  for (const YamlNode& node : entries_of(root, "params")) {
    ParamSpec param{.name = std::string(node.key()), .type = ParamType::kAny};
    if (param.name == "pi") node.fail("'pi' is a constant in arithmetic, so it cannot name a parameter");
    if (node.is_map()) {
      node.allow_keys({"default", "help", "unit"});
      param.help = text_of(node, "help");
      param.unit = text_of(node, "unit");
    }
    const std::optional<YamlNode> value = node.is_map() ? node.find("default") : node;
    param.required = !value;
    if (value) param.default_value = value_of(*value, plain_text);
    result.written.params.push_back(std::move(param));
    result.param_origins.push_back(node.origin());
  }
}

Setting read_setting(const YamlNode& node) {
  return {std::string(node.key()), value_of(node, formula_or_text), node.origin()};
}

/// For a path that is used later, when the process may have moved to another folder.
std::filesystem::path pinned(const std::filesystem::path& path) {
  std::error_code no_working_folder;
  return std::filesystem::current_path(no_working_folder) / path;
}

/// Reads a file and those that it includes, each once.
class Loader {
 public:
  explicit Loader(const LoadOptions& options) : options_(options) {}

  FlowgraphTemplate read_file(const std::filesystem::path& path, const YamlNode& root) {
    check_version(root);
    open_files_.push_back(path);
    FlowgraphTemplate result = read(root, path.parent_path());
    open_files_.pop_back();
    result.written.source_file = pinned(path);
    return result;
  }

  /// `mention` is where another file names this one.
  SpecPtr subgraph_file(const std::filesystem::path& path, const std::string& mention) {
    refuse_inclusion_of_itself(path, mention);
    if (open_files_.size() > Hierarchy::kDeepestNesting) {
      throw InputError("subgraphs nest more than {} deep", Hierarchy::kDeepestNesting).at(mention);
    }
    std::error_code missing;
    const std::filesystem::path key =
        std::filesystem::weakly_canonical(path.parent_path() / ".", missing) / path.filename();
    if (const auto known = subgraphs_.find(key); known != subgraphs_.end() && !missing) return known->second;
    const YamlNode root = [&] {
      try {
        return YamlNode::load(path);
      } catch (const InputError& error) {
        throw error.at(mention);
      }
    }();
    BlockSpec spec = as_block_type(path.stem(), root, read_file(path, root));
    spec.named_by = {"subgraph", pinned(path).string()};
    return subgraphs_[key] = std::make_shared<const BlockSpec>(std::move(spec));
  }

 private:
  void refuse_inclusion_of_itself(const std::filesystem::path& path, const std::string& mention) const {
    std::string chain;
    for (const std::filesystem::path& open : open_files_) {
      std::error_code missing;
      if (!chain.empty() || std::filesystem::equivalent(open, path, missing)) chain += open.string() + " -> ";
    }
    if (!chain.empty()) throw InputError("a subgraph includes itself: {}{}", chain, path.string()).at(mention);
  }

  FlowgraphTemplate read(const YamlNode& root, const std::filesystem::path& folder) {
    std::vector<std::string> keys = names_of(flowgraph_params());
    keys.insert(keys.begin(), {"headrace", "summary", "plugins", "params", "inputs", "outputs", "blocks", "connect"});
    root.allow_keys(keys);
    FlowgraphTemplate result{.folder = pinned(folder)};
    Flowgraph& graph = result.written;
    for (const YamlNode& node : items_of(root, "plugins")) {
      const std::string& name = node.text();
      graph.plugins.push_back(at_node(node, [&] { return load_listed_plugin(name, folder).name; }));
    }
    read_params(root, result);
    for (const ParamSpec& spec : flowgraph_params()) {
      if (const auto node = root.find(spec.name)) graph.set(read_setting(*node));
    }
    const YamlNode blocks = root.at("blocks");
    const bool may_be_empty = root.find("inputs").has_value();
    if (!may_be_empty && (!blocks.is_map() || blocks.entries().empty())) {
      blocks.fail_expecting("a map of names to blocks");
    }
    for (const YamlNode& block : blocks.entries()) graph.add(read_block(block, graph, folder));
    for (const YamlNode& chain : items_of(root, "connect")) graph.connect(chain.text(), chain.origin());
    return result;
  }

  Flowgraph::BlockEntry read_block(const YamlNode& node, const Flowgraph& graph, const std::filesystem::path& folder) {
    if (!node.is_map()) node.fail_expecting("a map such as {type: null_sink}");
    if (const auto merge = node.find("<<")) {
      merge->fail("YAML's merge key is not supported; share values through params");
    }
    Flowgraph::BlockEntry block{.name = std::string(node.key()), .origin = node.origin()};
    std::vector<YamlNode> kinds;
    for (const YamlNode& entry : node.entries()) {
      if (entry.key() == "type" || entry.key() == "subgraph" || entry.key() == "python") {
        kinds.push_back(entry);
      } else {
        block.settings.push_back(read_setting(entry));
      }
    }
    if (kinds.size() > 1) {
      kinds[1].fail(fmt::format("block {} has both '{}' and '{}'; expected one", quote(block.name), kinds[0].key(),
                                kinds[1].key()));
    }
    const YamlNode kind = kinds.empty() ? node.at("type") : kinds[0];
    if (kind.key() == "type") {
      read_type(kind, graph, block);
    } else {
      block.own_spec = unregistered_type(kind, folder, block.name);
      block.type = block.own_spec->name;
    }
    return block;
  }

  static void read_type(const YamlNode& node, const Flowgraph& graph, Flowgraph::BlockEntry& block) {
    const Value type = read_setting(node).value;
    if (!is_formula(type)) {
      block.type = type.spelled();
      Flowgraph::BlockEntry{.name = block.name, .type = block.type, .origin = node.origin()}.spec();
      return;
    }
    block.type_formula = type;
    const auto param = std::ranges::find(graph.params, referenced_param(type), &ParamSpec::name);
    for (const BlockSpec* spec : block_types()) {
      if (param != graph.params.end() && param->default_value == Value(spec->name)) block.type = spec->name;
    }
  }

  SpecPtr unregistered_type(const YamlNode& node, const std::filesystem::path& folder, const std::string& block) {
    if (node.key() == "subgraph" && node.is_map()) {
      return std::make_shared<const BlockSpec>(as_block_type(kInlineSubgraphType, node, read(node, folder)));
    }
    if (is_formula(node.text())) {
      node.fail(fmt::format("'{}' cannot come from params; expected it spelled out", node.key()));
    }
    const std::string text = plain_text(node);
    if (node.key() == "subgraph") return subgraph_file(folder / text, node.origin());
    try {
      if (options_.python_block) return options_.python_block(text, folder.empty() ? "." : folder);
      throw InputError("it would run the Python code {}; if you trust this file, give --allow-python", quote(text));
    } catch (const InputError& error) {
      throw error.about("block " + quote(block), node.origin());
    }
  }

  static BlockSpec as_block_type(std::string name, const YamlNode& root, FlowgraphTemplate source) {
    BlockSpec spec{.name = std::move(name), .summary = text_of(root, "summary"), .params = source.declared_params()};
    // The block's own device, batch and ring_items serve the file's params of those names.
    std::erase_if(spec.params, [](const ParamSpec& param) { return is_placement_param(param.name); });
    for (const YamlNode& port : entries_of(root, "inputs")) spec.inputs.push_back(read_port(port));
    for (const YamlNode& port : entries_of(root, "outputs")) spec.outputs.push_back(read_port(port));
    spec.subgraph = [source = std::make_shared<const FlowgraphTemplate>(std::move(source))](const Params& params) {
      std::vector<Setting> given;
      for (const ParamSpec& param : source->written.params) {
        if (params.given(param.name) && (source->uses(param.name) || !is_placement_param(param.name))) {
          given.push_back({param.name, params.value(param.name)});
        }
      }
      return source->filled_in(given);
    };
    return spec;
  }

  const LoadOptions& options_;
  std::vector<std::filesystem::path> open_files_;  ///< Each includes the next.
  std::map<std::filesystem::path, SpecPtr> subgraphs_;
};

}  // namespace

Flowgraph load_flowgraph(const std::filesystem::path& path, const std::vector<Setting>& overrides,
                         const LoadOptions& options) {
  const YamlNode root = YamlNode::load(path);
  const FlowgraphTemplate source = Loader(options).read_file(path, root);
  if (!entries_of(root, "inputs").empty() || !entries_of(root, "outputs").empty()) {
    root.fail(
        fmt::format("this flowgraph has ports, so it can only be a block of another: {{subgraph: {}}}", path.string()));
  }
  return source.filled_in(overrides);
}

std::shared_ptr<const BlockSpec> load_subgraph(const std::filesystem::path& path, const LoadOptions& options) {
  return Loader(options).subgraph_file(path, {});
}

Setting parse_assignment(std::string_view assignment) {
  const size_t equals = assignment.find('=');
  if (equals == 0 || equals == std::string_view::npos) {
    throw InputError("--set {} is malformed; expected NAME=VALUE", quote(assignment));
  }
  Setting setting{std::string(assignment.substr(0, equals))};
  setting.origin = "--set " + setting.name;
  const std::string text(assignment.substr(equals + 1));
  if (text.starts_with('[') && text.ends_with(']')) {
    setting.value = value_of(YamlNode::parse(text, setting.origin), &YamlNode::text);
  } else if (text != "null") {
    setting.value = text;
  }
  return setting;
}

}  // namespace headrace
