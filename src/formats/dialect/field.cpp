#include "formats/dialect/field.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <utility>

#include "base/util/text.hpp"
#include "base/wire/json_writer.hpp"

namespace tazuna {
namespace {

std::string_view describe(Json::Kind kind) {
  switch (kind) {
    case Json::Kind::boolean: return "true or false";
    case Json::Kind::number: return "a number";
    case Json::Kind::string: return "a string";
    case Json::Kind::array: return "an array";
    case Json::Kind::object: return "an object";
    default: return "null";
  }
}

}  // namespace

void Field::refuse(std::string_view problem) const {
  if (*mistake_) return;
  const std::string path = (path_.empty() ? value_ : ancestor_).path();
  *mistake_ =
      invalid_field(path.empty() || path_.empty() ? path + path_ : path + '.' + path_, problem);
}

const Field& Field::required() const {
  if (!given()) refuse("is required");
  return *this;
}

Field Field::operator[](std::string_view key) const {
  Field field(object()[key], *mistake_);
  if (!field.is(Json::Kind::absent)) return field;
  field.ancestor_ = path_.empty() ? value_ : ancestor_;
  field.path_ = path_.empty() ? std::string(key) : (path_ + '.').append(key);
  return field;
}

std::vector<Field> Field::items(std::size_t max_items) const {
  std::vector<Json> values = as(Json::Kind::array).children();
  std::vector<Field> fields;
  if (values.size() > max_items) {
    refuse(fmt::format("has {} items; send at most {}", values.size(), max_items));
    return fields;
  }
  fields.reserve(values.size());
  for (Json& value : values) fields.emplace_back(std::move(value), *mistake_);
  return fields;
}

Json Field::as(Json::Kind kind) const {
  if (is(kind)) return value_;
  if (given()) refuse(fmt::format("must be {}, not {}", describe(kind), describe(value_.kind())));
  return {};
}

Json Field::unquoted() const {
  constexpr std::size_t max_number_bytes = 32;
  const std::string_view text = value_.text();
  if (!is(Json::Kind::string) || text.size() > max_number_bytes) return value_;
  const Json inner = Json::parse_or_absent(lowercase(text));
  return inner.given() ? json_member(value_.key(), inner.raw()) : value_;
}

std::optional<bool> Field::boolean() const {
  return boolean_json().boolean();
}

Json Field::boolean_json() const {
  const Json value = unquoted();
  return value.is(Json::Kind::boolean) ? value : as(Json::Kind::boolean);
}

Json Field::number() const {
  const Json value = unquoted();
  return value.is(Json::Kind::number) ? value : as(Json::Kind::number);
}

std::optional<Tokens> Field::count(Tokens min) const {
  if (const auto number = unquoted().number(); number >= min && *number == std::floor(*number)) {
    return static_cast<Tokens>(std::min(*number, static_cast<double>(max_token_count)));
  }
  if (given()) refuse(fmt::format("must be a whole number, {} or more", min));
  return std::nullopt;
}

std::optional<Tokens> Field::limit(Tokens min) const {
  const auto number = unquoted().number();
  return number == -1 || number == -2 ? std::nullopt : count(min);
}

}  // namespace tazuna
