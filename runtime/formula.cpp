#include "headrace/runtime/formula.h"

#include <algorithm>
#include <cctype>
#include <cmath>
#include <numbers>

#include "headrace/core/error.h"

namespace headrace {
namespace {

/// It bounds the depth of the recursion.
constexpr size_t kMostTokens = 1000;

/// Subgraphs that each pass on a list twice would otherwise double it at every level.
constexpr size_t kMostListedBytes = size_t{32} << 20;

bool starts_a_number(std::string_view token) { return token.substr(0, 1).find_first_of("0123456789.") == 0; }

bool starts_a_name(std::string_view token) {
  return !token.empty() && (std::isalpha(static_cast<unsigned char>(token[0])) != 0 || token[0] == '_');
}

/// Numbers, names and single signs. Within the parentheses a name may keep its $.
std::vector<std::string> tokens_of(std::string_view text) {
  std::vector<std::string> tokens;
  for (size_t end = 0; end < text.size() && tokens.size() <= kMostTokens;) {
    const size_t start = end++;
    const std::string_view rest = text.substr(start);
    if (std::isspace(static_cast<unsigned char>(rest[0])) != 0 ||
        (rest[0] == '$' && (start == 0 || starts_a_name(rest.substr(1))))) {
      continue;
    }
    const auto goes_on = [&] {
      const bool exponent = starts_a_number(rest) && (text[end - 1] == 'e' || text[end - 1] == 'E');
      return starts_a_name(text.substr(end)) || starts_a_number(text.substr(end)) ||
             (exponent && (text[end] == '-' || text[end] == '+'));
    };
    while ((starts_a_name(rest) || starts_a_number(rest)) && end < text.size() && goes_on()) ++end;
    while (end < text.size() && (text[end] & 0xC0) == 0x80) ++end;  // The rest of a letter in UTF-8.
    tokens.emplace_back(text.substr(start, end - start));
  }
  return tokens;
}

class Arithmetic {
 public:
  Arithmetic(std::string_view text, const ParamLookup& lookup) : tokens_(tokens_of(text)), lookup_(lookup) {}

  double result() {
    if (tokens_.size() > kMostTokens) throw InputError("it has more than {} terms and signs", kMostTokens);
    const double number = operand();
    if (next_ < tokens_.size()) refuse("nothing after the closing parenthesis");
    return number + 0.0;  // Turns -0 into 0.
  }

 private:
  bool take(std::string_view token) {
    const bool found = next_ < tokens_.size() && tokens_[next_] == token;
    next_ += found ? 1 : 0;
    return found;
  }

  [[noreturn]] void refuse(std::string_view expected) const {
    throw InputError("found {}; expected {}", next_ < tokens_.size() ? quote(tokens_[next_]) : "the end", expected);
  }

  static double finite(double number) {
    if (!std::isfinite(number)) throw InputError("it divides by zero or overflows");
    return number;
  }

  double sum() {
    for (double total = product();;) {
      const bool adds = take("+");
      if (!adds && !take("-")) return total;
      total = finite(adds ? total + product() : total - product());
    }
  }

  double product() {
    for (double total = operand();;) {
      const bool multiplies = take("*");
      if (!multiplies && !take("/")) return total;
      total = finite(multiplies ? total * operand() : total / operand());
    }
  }

  double rest_of_parentheses() {
    const double number = sum();
    if (!take(")")) refuse("one of + - * / )");
    return number;
  }

  double operand() {
    if (take("-")) return -operand();
    if (take("+")) return operand();
    if (take("(")) return rest_of_parentheses();
    if (next_ == tokens_.size() || !(starts_a_name(tokens_[next_]) || starts_a_number(tokens_[next_]))) {
      refuse("a number or a name");
    }
    const std::string& word = tokens_[next_++];
    if (starts_a_name(word) && take("(")) return called(word, rest_of_parentheses());
    if (word == "pi") return std::numbers::pi;
    const Value value = starts_a_number(word) ? Value(word) : lookup_(word);
    try {
      return value.to_number();
    } catch (const InputError& error) {
      throw InputError("{} {}", starts_a_number(word) ? "a term" : word, error.what());
    }
  }

  static double called(const std::string& function, double argument) {
    if (function == "round") return std::round(argument);
    if (function == "floor") return std::floor(argument);
    if (function == "ceil") return std::ceil(argument);
    throw InputError("{}", unknown_name("function", function, {"round", "floor", "ceil"}));
  }

  std::vector<std::string> tokens_;
  size_t next_ = 0;
  const ParamLookup& lookup_;
};

bool is_text_that_starts(const Value& written, std::string_view prefix) {
  return written.get_if<std::string>() != nullptr && written.get_if<std::string>()->starts_with(prefix);
}

/// An unknown name such as folder/out.txt was surely meant as a parameter and more text.
Value look_up(const std::string& name, const ParamLookup& lookup) {
  try {
    return lookup(name);
  } catch (const InputError& error) {
    if (name.find_first_of("/.{") == std::string::npos) throw;
    throw InputError("{}. {}", error.what(), kDollarRule);
  }
}

size_t bytes_in(const Value& value) {
  size_t bytes = sizeof value;
  if (const auto* text = value.get_if<std::string>()) bytes += text->size();
  if (const auto* list = value.get_if<Value::List>()) {
    for (const Value& entry : *list) bytes += bytes_in(entry);
  }
  return bytes;
}

}  // namespace

std::string escape_dollars(std::string_view text) {
  std::string written;
  for (const char letter : text) written.append(letter == '$' ? 2 : 1, letter);
  return written;
}

std::string unescape_dollars(std::string_view written) {
  std::string text;
  for (size_t at = 0; at < written.size(); at += written.substr(at).starts_with("$$") ? 2 : 1) text += written[at];
  return text;
}

bool is_formula(const Value& written) {
  if (const auto* list = written.get_if<Value::List>()) return std::ranges::any_of(*list, is_formula);
  return is_text_that_starts(written, "$") && !is_text_that_starts(written, "$$");
}

std::string referenced_param(const Value& written) {
  const bool is_name = is_text_that_starts(written, "$") && is_formula(written) && !is_text_that_starts(written, "$(");
  return is_name ? written.to_text().substr(1) : "";
}

std::vector<std::string> params_in(const Value& written) {
  if (!is_formula(written)) return {};
  std::vector<std::string> names;
  if (const auto* list = written.get_if<Value::List>()) {
    for (const Value& entry : *list) std::ranges::move(params_in(entry), std::back_inserter(names));
  } else if (is_text_that_starts(written, "$(")) {
    std::ranges::copy_if(tokens_of(written.to_text()), std::back_inserter(names), starts_a_name);
  } else {
    names.push_back(referenced_param(written));
  }
  return names;
}

Value evaluate(const Value& written, const ParamLookup& lookup) {
  if (const auto* list = written.get_if<Value::List>()) {
    Value::List values;
    size_t listed_bytes = 0;
    for (const Value& entry : *list) {
      values.push_back(evaluate(entry, lookup));
      if (is_formula(entry)) listed_bytes += bytes_in(values.back());
      if (listed_bytes <= kMostListedBytes) continue;
      throw InputError("the parameters in this list add up to more than {} MiB, the limit", kMostListedBytes >> 20);
    }
    return values;
  }
  if (written.get_if<std::string>() == nullptr) return written;
  const std::string text = written.to_text();
  if (!is_formula(written)) return unescape_dollars(text);
  if (!text.starts_with("$(")) return look_up(text.substr(1), lookup);
  try {
    return Arithmetic(text, lookup).result();
  } catch (const InputError& error) {
    throw InputError("cannot work out {}: {}", quote(text), error.what());
  }
}

}  // namespace headrace
