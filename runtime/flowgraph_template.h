// A flowgraph as a file describes it, before its params have values.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "headrace/runtime/flowgraph.h"

namespace headrace {

/// The type of a block whose subgraph is written in place.
inline constexpr const char* kInlineSubgraphType = "subgraph";

/// Null unless `name` is a parameter of `spec` whose value is a path.
const ParamSpec* path_param(const BlockSpec& spec, std::string_view name);

/// A path, seen from outside the `folder` that it was written in. Any other value, and -, stays as it is.
Value anchored(const Value& path, const std::filesystem::path& folder);

struct FlowgraphTemplate {
  /// Each value in it is as it was written. Where a type is a formula, `type` is its default, if it has one.
  Flowgraph written;

  std::vector<std::string> param_origins;  ///< For each of written.params.
  std::filesystem::path folder;            ///< Absolute.

  /// Refuses an override that is unknown or that nothing uses, and a required parameter that has none.
  Flowgraph filled_in(const std::vector<Setting>& overrides) const;

  bool uses(std::string_view param) const;

  /// The params as a block declares them. Whether one is a path or live follows from where it is used.
  std::vector<ParamSpec> declared_params() const;
};

}  // namespace headrace
