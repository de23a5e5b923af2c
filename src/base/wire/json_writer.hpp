#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include "base/util/text.hpp"
#include "base/wire/json.hpp"

namespace tazuna {

// With room to spare, since a closing bracket after a large value would have it all copied again.
inline std::string& with_room(std::string& out, std::size_t bytes) {
  constexpr std::size_t small_members = 64;
  if (out.size() + bytes >= out.capacity()) out.reserve(2 * (out.size() + bytes + small_members));
  return out;
}

// Writes a JSON object, its members in the order given.
class JsonObject {
 public:
  JsonObject& raw(std::string_view key, std::string_view json) {
    begin(key, json.size()) += json;
    return *this;
  }
  JsonObject& text(std::string_view key, std::string_view value) {
    append_json_string(begin(key, value.size()), value);
    return *this;
  }
  JsonObject& text_or_null(std::string_view key, std::string_view value) {
    return value.empty() ? raw(key, "null") : text(key, value);
  }
  JsonObject& number(std::string_view key, std::int64_t value) {
    return raw(key, std::to_string(value));
  }
  JsonObject& number_or_null(std::string_view key, std::optional<std::int64_t> value) {
    return value ? number(key, *value) : raw(key, "null");
  }
  JsonObject& boolean(std::string_view key, bool value) {
    return raw(key, value ? "true" : "false");
  }
  // Leaves the member out if the value is absent or null.
  JsonObject& forward(std::string_view key, const Json& value) {
    return value.given() ? raw(key, value.raw()) : *this;
  }

  // Hands over the text, and leaves the object empty.
  std::string close() { return std::exchange(out_, "{") + '}'; }

 private:
  std::string& begin(std::string_view key, std::size_t bytes) {
    with_room(out_, key.size() + bytes + sizeof(R"(,"":"")"));
    if (out_.size() > 1) out_ += ',';
    append_json_string(out_, key);
    return out_ += ':';
  }

  std::string out_ = "{";
};

// A value that has this key(), as if it stood in an object.
inline Json json_member(std::string_view key, std::string_view json) {
  return Json::parse_or_absent(JsonObject().raw(key, json).close()).first();
}

class JsonArray {
 public:
  void reserve(std::size_t bytes) { out_.reserve(bytes); }
  JsonArray& raw(std::string_view json) {
    if (out_.size() > 1) out_ += ',';
    with_room(out_, json.size()) += json;
    return *this;
  }
  std::string close() { return std::exchange(out_, "[") + ']'; }

 private:
  std::string out_ = "[";
};

}  // namespace tazuna
