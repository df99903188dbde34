#include "headrace/runtime/flowgraph_writer.h"

#include <algorithm>
#include <cctype>
#include <fstream>
#include <iterator>
#include <map>
#include <system_error>

#include "headrace/core/error.h"
#include "headrace/core/item_text.h"
#include "headrace/core/replace_file.h"
#include "headrace/runtime/flowgraph_template.h"
#include "headrace/runtime/formula.h"
#include "headrace/runtime/hierarchy.h"
#include "headrace/runtime/plugins.h"

namespace headrace {
namespace {

bool needs_no_quotes(std::string_view text) {
  const auto plain = [](unsigned char letter) {
    return std::isalnum(letter) != 0 ||
           std::string_view("_./+-> ").find(static_cast<char>(letter)) != std::string::npos;
  };
  if (text.empty() || text == "null" || text == "Null" || text == "NULL" || text.ends_with(' ')) return false;
  const bool negative = text.size() > 1 && text[0] == '-' && std::isdigit(static_cast<unsigned char>(text[1])) != 0;
  return (negative || text.find_first_of("-> ") != 0) && std::ranges::all_of(text, plain);
}

std::string scalar(std::string_view text) {
  if (needs_no_quotes(text)) return std::string(text);
  std::string quoted = "\"";
  for (const char letter : text) {
    if (letter == '"' || letter == '\\') quoted += '\\';
    const auto code = static_cast<unsigned char>(letter);
    quoted += code < ' ' || code == 0x7F ? fmt::format("\\x{:02x}", code) : std::string(1, letter);
  }
  return quoted + '"';
}

/// A single dollar sign would refer to one of the file's params.
enum class Dollars : uint8_t { kKeep, kEscape };

std::string yaml_of(const Value& value, Dollars dollars) {
  if (value.is_none()) return "null";
  if (value.get_if<Value::Bytes>() != nullptr) throw InputError("a value of raw bytes cannot be written as YAML");
  if (const auto* list = value.get_if<Value::List>()) {
    std::string entries;
    for (const Value& entry : *list) entries += (entries.empty() ? "" : ", ") + yaml_of(entry, dollars);
    return "[" + entries + "]";
  }
  const std::string text = value.spelled();
  return scalar(dollars == Dollars::kEscape ? escape_dollars(text) : text);
}

/// Of the settings with one name, the last counts.
std::vector<Setting> effective(const std::vector<Setting>& settings) {
  std::vector<Setting> kept;
  for (const Setting& setting : settings) {
    std::erase_if(kept, [&](const Setting& earlier) { return earlier.name == setting.name; });
    kept.push_back(setting);
  }
  return kept;
}

std::string spelled(const Flowgraph::Endpoint& end) {
  return end.port.empty() ? end.block : end.block + "." + end.port;
}

/// A chain stays whole, since a port in its middle may belong to either side.
std::string chain_lines(const std::vector<Flowgraph::Connection>& connections, const std::string& indent) {
  std::string lines;
  std::string chain;
  for (const Flowgraph::Connection& connection : connections) {
    if (!connection.from.mid_chain) chain = spelled(connection.from);
    chain += " -> " + spelled(connection.to);
    if (!connection.to.mid_chain) lines += fmt::format("{}  - {}\n", indent, scalar(chain));
  }
  return lines;
}

std::string port_lines(const char* key, const std::vector<Port>& ports, const std::string& indent) {
  std::string lines = ports.empty() ? "" : fmt::format("{}{}:\n", indent, key);
  for (const Port& port : ports) {
    const ItemType type = port.type.element == Element::kRecord ? ItemType{} : port.type;
    lines +=
        fmt::format("{}  {}: {{item: {}{}{}}}\n", indent, scalar(port.name), scalar(type.name()),
                    port.help.empty() ? "" : ", help: " + scalar(port.help), port.optional ? ", optional: true" : "");
  }
  return lines;
}

/// Bytes become a list of items, if the block says of which type.
Value spelled_out(const Value& value, const Flowgraph::BlockEntry& block) {
  const auto* bytes = value.get_if<Value::Bytes>();
  const std::vector<ParamSpec>& params = block.spec().params;
  const auto item = std::ranges::find(params, ParamType::kItemType, &ParamSpec::type);
  if (bytes == nullptr || item == params.end()) return value;
  const ItemType type = Hierarchy::Node{block, &block.spec()}.params().item_type(item->name);
  if (!type.known() || type.size() == 0 || (*bytes)->size() % type.size() != 0) return value;
  Value::List items;
  for (size_t at = 0; at < (*bytes)->size(); at += type.size()) items.push_back(item_to_value(type, &(**bytes)[at]));
  return items;
}

std::string_view text_of(const Value::Bytes& bytes) {
  return {reinterpret_cast<const char*>(bytes->data()), bytes->size()};
}

bool holds_something_else(const std::filesystem::path& path, std::string_view contents) {
  std::error_code error;
  if (!std::filesystem::exists(path, error)) return false;
  if (std::filesystem::file_size(path, error) != contents.size()) return true;
  std::ifstream file(path, std::ios::binary);
  return std::string(std::istreambuf_iterator<char>(file), {}) != contents;
}

/// Other flowgraphs may read a file that an earlier save wrote, and its owner may have edited it, so none is changed.
std::filesystem::path attachment_path(const std::filesystem::path& flowgraph, const std::string& param,
                                      std::string_view contents) {
  for (size_t hash = std::hash<std::string_view>{}(contents);; ++hash) {
    std::filesystem::path path = flowgraph;
    path.replace_extension(fmt::format("{:016x}.{}", hash, param));
    if (!holds_something_else(path, contents)) return path;
  }
}

class Writer {
 public:
  /// `destination` is absolute, or empty if the text may end up anywhere.
  explicit Writer(std::filesystem::path destination) : destination_(std::move(destination)) {}

  std::string document(const Flowgraph& graph) {
    const std::string rest = body(graph, "", 0);
    return "headrace: 1\n" + (plugins_.empty() ? "" : "plugins: " + yaml_of(plugins_, Dollars::kKeep) + "\n") + rest;
  }

  /// Inputs that exist only in memory, and where the text expects them.
  std::map<std::filesystem::path, Value::Bytes> attachments;

 private:
  void need_plugin(const std::string& name) {
    if (!name.empty() && std::ranges::count(plugins_, Value(name)) == 0) plugins_.emplace_back(name);
  }

  /// Blocks that take a model from one of `params` share its bytes, which are then hashed and compared once.
  const std::filesystem::path& attach(const Value::Bytes& bytes, const std::string& param) {
    const auto known = std::ranges::find_if(attachments, [&](const auto& entry) { return entry.second == bytes; });
    if (known != attachments.end()) return known->first;
    return attachments.emplace(attachment_path(destination_, param, text_of(bytes)), bytes).first->first;
  }

  Value located(const Value& value, const std::string& param) {
    if (const auto* bytes = value.get_if<Value::Bytes>(); bytes != nullptr && !destination_.empty()) {
      return attach(*bytes, param).filename().string();
    }
    const Value absolute = anchored(value, std::filesystem::current_path());
    const auto* text = absolute.get_if<std::string>();
    if (text == nullptr || !text->starts_with('/')) return value;
    // Only the folders are resolved, since a link's own name may tell the format.
    const std::filesystem::path path = *text;
    std::error_code error;
    const std::filesystem::path real = std::filesystem::weakly_canonical(path.parent_path(), error) / path.filename();
    if (error || destination_.empty()) return absolute;
    const std::filesystem::path relative = real.lexically_relative(destination_.parent_path());
    return relative.empty() || *relative.begin() == ".." || relative == "-" ? absolute : Value(relative.string());
  }

  /// A param that is a path is written from another folder, so it now serves only as a path.
  static bool formula_holds(const Value& formula, bool is_path, const Flowgraph& graph) {
    return !formula.is_none() && std::ranges::all_of(params_in(formula), [&](const std::string& name) {
      const auto param = std::ranges::find(graph.params, name, &ParamSpec::name);
      return param == graph.params.end() ? referenced_param(formula).empty() && !graph.params.empty()
                                         : is_path == (param->type == ParamType::kInputFile);
    });
  }

  std::string param_lines(const Flowgraph& graph, const std::string& indent) {
    std::string lines = graph.params.empty() ? "" : indent + "params:\n";
    for (const ParamSpec& param : graph.params) {
      const bool is_path = param.type == ParamType::kInputFile;
      std::string value =
          yaml_of(is_path ? located(param.default_value, param.name) : param.default_value, Dollars::kEscape);
      if (!param.help.empty() || !param.unit.empty()) {
        value = fmt::format("{{default: {}{}{}}}", value, param.unit.empty() ? "" : ", unit: " + scalar(param.unit),
                            param.help.empty() ? "" : ", help: " + scalar(param.help));
      }
      lines += fmt::format("{}  {}: {}\n", indent, scalar(param.name), value);
    }
    return lines;
  }

  std::string setting_text(const Setting& setting, const Flowgraph& graph, const Flowgraph::BlockEntry* block) {
    const bool is_path = block != nullptr && path_param(block->spec(), setting.name) != nullptr;
    const std::string key = scalar(setting.name) + ": ";
    if (formula_holds(setting.formula, is_path, graph)) return key + yaml_of(setting.formula, Dollars::kKeep);
    if (is_path) return key + yaml_of(located(setting.value, setting.name), Dollars::kEscape);
    return key + yaml_of(block == nullptr ? setting.value : spelled_out(setting.value, *block), Dollars::kEscape);
  }

  std::string kind_text(const Flowgraph::BlockEntry& block, const Flowgraph& graph) {
    if (!block.own_spec) {
      need_plugin(plugin_of(block.type));
      return setting_text({"type", block.type, "", block.type_formula}, graph, nullptr);
    }
    const auto& [key, value, origin, formula] = block.own_spec->named_by;
    if (key.empty()) throw InputError("its type, {}, has no name that a file could load it by", block.type);
    return key + ": " + yaml_of(key == "subgraph" ? located(value, key) : value, Dollars::kEscape);
  }

  /// A hierarchical block that no name leads to. One made by a function is written as it is for today's parameters.
  std::string inline_subgraph(const Flowgraph::BlockEntry& block, const Flowgraph& graph, const std::string& indent,
                              size_t depth) {
    const BlockSpec& spec = block.spec();
    if (depth == Hierarchy::kDeepestNesting) throw InputError("{} includes itself", spec.name);
    const Flowgraph inside = spec.subgraph(Hierarchy::Node{block, &spec}.params());
    std::string lines = "\n";
    for (const Setting& setting : effective(block.settings)) {
      const bool is_passed_on = spec.name == kInlineSubgraphType || is_placement_param(setting.name);
      if (is_passed_on) lines += fmt::format("{}{}\n", indent, setting_text(setting, graph, &block));
    }
    const std::string deeper = indent + "  ";
    return lines + indent + "subgraph:\n" + port_lines("inputs", spec.inputs, deeper) +
           port_lines("outputs", spec.outputs, deeper) + body(inside, deeper, depth + 1);
  }

  std::string block_text(const Flowgraph::BlockEntry& block, const Flowgraph& graph, const std::string& indent,
                         size_t depth) {
    const BlockSpec& spec = block.spec();
    try {
      if (block.own_spec && spec.subgraph && spec.named_by.name.empty()) {
        return inline_subgraph(block, graph, indent, depth);
      }
      std::string line = " {" + kind_text(block, graph);
      for (const Setting& setting : effective(block.settings)) line += ", " + setting_text(setting, graph, &block);
      return line + "}\n";
    } catch (const InputError& error) {
      throw depth > 0 ? error : error.about("block " + quote(block.name), block.origin);
    }
  }

  std::string body(const Flowgraph& graph, const std::string& indent, size_t depth) {
    for (const std::string& plugin : graph.plugins) need_plugin(plugin);
    std::string yaml = param_lines(graph, indent);
    for (const Setting& setting : effective(graph.settings())) {
      yaml += indent + setting_text(setting, graph, nullptr) + "\n";
    }
    yaml += indent + "blocks:\n";
    for (const Flowgraph::BlockEntry& block : graph.blocks()) {
      yaml += fmt::format("{}  {}:{}", indent, scalar(block.name), block_text(block, graph, indent + "    ", depth));
    }
    return graph.connections().empty() ? yaml : yaml + indent + "connect:\n" + chain_lines(graph.connections(), indent);
  }

  std::filesystem::path destination_;
  Value::List plugins_;
};

}  // namespace

std::string flowgraph_to_yaml(const Flowgraph& graph) { return Writer({}).document(graph); }

void save_flowgraph(const Flowgraph& graph, const std::filesystem::path& path) {
  std::error_code ignored;
  Writer writer(std::filesystem::weakly_canonical(std::filesystem::absolute(path, ignored).parent_path(), ignored) /
                path.filename());
  const std::string yaml = writer.document(graph);
  std::vector<FileContents> files;
  files.reserve(writer.attachments.size() + 1);
  for (const auto& [file, bytes] : writer.attachments) files.push_back({file, text_of(bytes)});
  files.push_back({path, yaml});  // Last, so that it never names a file that is not there.
  replace_files(files);
}

}  // namespace headrace
