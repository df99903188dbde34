// What a flowgraph file may write in place of a value: $name, $(arithmetic), or a list that holds them.
#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "headrace/core/value.h"

namespace headrace {

/// Gives a parameter's value, or throws an InputError.
using ParamLookup = std::function<Value(std::string_view name)>;

inline constexpr std::string_view kDollarRule =
    "Only a whole value in a block can be $name or $(...); write $$ for a plain $";

/// A file writes each $ of a literal text as $$.
std::string escape_dollars(std::string_view text);
std::string unescape_dollars(std::string_view written);

/// Whether `written` is anything but a literal.
bool is_formula(const Value& written);

/// The name, if `written` is just $name. Otherwise nothing.
std::string referenced_param(const Value& written);

/// Every name that `written` refers to, whether or not there is such a parameter.
std::vector<std::string> params_in(const Value& written);

/// Arithmetic has + - * /, parentheses, pi, round(), floor() and ceil(), and is done in doubles.
Value evaluate(const Value& written, const ParamLookup& lookup);

}  // namespace headrace
