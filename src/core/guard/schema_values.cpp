#include "core/guard/schema_values.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <charconv>
#include <cmath>
#include <vector>

#include "base/util/text.hpp"

namespace tazuna {
namespace {

using Kind = Json::Kind;

// A double would round an id of 64 bits.
long double precise(const Json& number) {
  long double value = 0;
  std::from_chars(number.raw().begin(), number.raw().end(), value);
  return value;
}

std::optional<bool> is_number_within(long double number, const Json& keyword, const Json& schema) {
  constexpr long double rounding_error = 1e-13L;
  const std::string_view name = keyword.key();
  const long double bound = precise(keyword);
  if (name == "multipleOf") {
    if (bound <= 0) return std::nullopt;
    const long double times = number / bound;
    return std::abs(std::remainder(times, 1.0L)) <= rounding_error * std::abs(times);
  }
  // Up to draft 4, the exclusive keywords are switches.
  if (name == "minimum") {
    return schema["exclusiveMinimum"].boolean() == true ? number > bound : number >= bound;
  }
  if (name == "maximum") {
    return schema["exclusiveMaximum"].boolean() == true ? number < bound : number <= bound;
  }
  if (name == "exclusiveMinimum") return number > bound;
  return name != "exclusiveMaximum" || number < bound;
}

// Nothing, if the keyword is about another type.
std::optional<std::int64_t> size_for(std::string_view measure, const Json& value) {
  if (measure == "Length" && value.is(Kind::string)) {
    return std::ranges::count_if(value.text(), [](char c) { return (c & 0xC0) != 0x80; });
  }
  const bool applies = (measure == "Items" && value.is(Kind::array)) ||
                       (measure == "Properties" && value.is(Kind::object));
  return applies ? std::optional(std::ssize(value.children())) : std::nullopt;
}

}  // namespace

std::optional<bool> has_type(const Json& value, std::string_view type) {
  if (type == "null") return value.is(Kind::null);
  if (type == "boolean") return value.is(Kind::boolean);
  if (type == "string") return value.is(Kind::string);
  if (type == "array") return value.is(Kind::array);
  if (type == "object") return value.is(Kind::object);
  if (type == "number") return value.is(Kind::number);
  if (type != "integer") return std::nullopt;
  return value.is(Kind::number) && std::trunc(*value.number()) == *value.number();
}

std::optional<bool> is_within(const Json& value, const Json& keyword, const Json& schema) {
  if (!keyword.is(Kind::number))
    return keyword.is(Kind::boolean) ? std::optional(true) : std::nullopt;
  if (value.is(Kind::number)) return is_number_within(precise(value), keyword, schema);
  const auto size = size_for(keyword.key().substr(3), value);
  if (!size) return true;
  const auto count = static_cast<double>(*size);
  return keyword.key().starts_with("min") ? count >= keyword.number() : count <= keyword.number();
}

// NOLINTNEXTLINE(misc-no-recursion): max_json_depth bounds it.
std::string canonical(const Json& value) {
  if (value.is(Kind::number)) return fmt::format("{}", precise(value) + 0.0L);
  if (value.is(Kind::string)) return json_string(value.text());
  if (!value.is(Kind::array) && !value.is(Kind::object)) return std::string(value.raw());
  std::vector<std::string> parts;
  for (const Json& child : value.children()) {
    parts.push_back(json_string(child.key()) + canonical(child) + ",");
  }
  if (value.is(Kind::object)) std::ranges::sort(parts);
  std::string joined = value.is(Kind::object) ? "{" : "[";
  for (const std::string& part : parts) joined += part;
  return joined + ")";
}

}  // namespace tazuna
