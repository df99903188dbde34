#include "headrace/core/item_text.h"

#include <cmath>
#include <cstring>
#include <limits>

#include "headrace/core/bits.h"
#include "headrace/core/error.h"

namespace headrace {
namespace {

template <class T>
Value scalar_to_value(const uint8_t* bytes) {
  T scalar{};
  std::memcpy(&scalar, bytes, sizeof scalar);
  if constexpr (std::is_same_v<T, float>) {
    return fmt::format("{}", scalar);  // As a double, 0.1f would print with 17 digits.
  } else {
    return scalar;
  }
}

template <class T>
T to_scalar(const Value& value) {
  if constexpr (std::is_floating_point_v<T>) {
    // Samples may be anything that item_to_value() writes, unlike a parameter.
    const std::string text = value.spelled();
    if (text == "nan" || text == "-nan" || text == "inf" || text == "-inf") return static_cast<T>(std::stod(text));
  }
  const auto wide = [&] {
    if constexpr (std::is_floating_point_v<T>) {
      return value.to_number();
    } else if constexpr (std::is_signed_v<T>) {
      return value.to_integer();
    } else {
      return value.to_count();
    }
  }();
  const auto [lowest, highest] = std::pair(std::numeric_limits<T>::lowest(), std::numeric_limits<T>::max());
  // The largest float, as it is printed, lies a little above itself, so floats are judged after rounding.
  const bool fits =
      std::is_floating_point_v<T> ? std::isfinite(static_cast<T>(wide)) : lowest <= wide && wide <= highest;
  if (!fits) throw InputError("is {}; expected {} to {}", wide, +lowest, +highest);
  return static_cast<T>(wide);
}

void flatten(const Value& value, std::vector<const Value*>& scalars) {
  if (const auto* list = value.get_if<Value::List>()) {
    for (const Value& entry : *list) flatten(entry, scalars);
  } else {
    scalars.push_back(&value);
  }
}

void append_bits(const ItemType& type, const std::vector<const Value*>& pieces, std::vector<uint8_t>& items) {
  std::string digits;
  for (const Value* piece : pieces) digits += piece->spelled();
  if (digits.size() != type.length || digits.find_first_not_of("01") != std::string::npos) {
    throw InputError("is {}; expected {} digits, each 0 or 1", quote(digits), type.length);
  }
  const size_t start = items.size();
  items.resize(start + type.size());
  for (uint64_t bit = 0; bit < type.length; ++bit) {
    if (digits[bit] == '1') flip_bit(&items[start], bit);
  }
}

}  // namespace

Value item_to_value(const ItemType& type, const uint8_t* item) {
  if (type.element == Element::kBit) {
    std::string digits;
    for (uint64_t bit = 0; bit < type.length; ++bit) digits += get_bit(item, bit) ? '1' : '0';
    return digits;
  }
  return visit_scalar_type(type.element, [&]<class T>(T) {
    const uint64_t count = type.size() / sizeof(T);
    Value::List scalars;
    for (uint64_t i = 0; i < count; ++i) scalars.push_back(scalar_to_value<T>(item + i * sizeof(T)));
    return count == 1 ? scalars.front() : Value(scalars);
  });
}

void append_item(const ItemType& type, const Value& value, std::vector<uint8_t>& items) {
  std::vector<const Value*> scalars;
  flatten(value, scalars);
  if (type.element == Element::kBit) {
    append_bits(type, scalars, items);
    return;
  }
  visit_scalar_type(type.element, [&]<class T>(T) {
    const uint64_t count = type.size() / sizeof(T);
    if (scalars.size() != count) {
      throw InputError("is {}; expected {} numbers for one {} item", quote(value.spelled()), count, type.name());
    }
    for (const Value* entry : scalars) {
      const T scalar = to_scalar<T>(*entry);
      items.resize(items.size() + sizeof scalar);
      std::memcpy(&items[items.size() - sizeof scalar], &scalar, sizeof scalar);
    }
  });
}

}  // namespace headrace
