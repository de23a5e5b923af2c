#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/chat/error.hpp"
#include "base/chat/units.hpp"
#include "base/wire/json.hpp"

namespace tazuna {

// A place in a request's body. A wrong value reads as absent and leaves the first mistake behind,
// so that a dialect reads straight through and looks for an error once.
class Field {
 public:
  Field(Json body, std::optional<Error>& mistake) : value_(std::move(body)), mistake_(&mistake) {}

  const Json& json() const { return value_; }
  bool given() const { return value_.given(); }
  bool is(Json::Kind kind) const { return value_.is(kind); }
  void refuse(std::string_view problem) const;
  const Field& required() const;

  Field operator[](std::string_view key) const;
  std::vector<Field> items(std::size_t max_items) const;

  // The value, if it is given and of that kind.
  Json as(Json::Kind kind) const;
  Json string() const { return as(Json::Kind::string); }
  Json object() const { return as(Json::Kind::object); }
  // These also read a value that was sent as a string, as engines do.
  std::optional<bool> boolean() const;
  Json boolean_json() const;
  Json number() const;
  std::optional<Tokens> count(Tokens min) const;
  // A count, or nothing for -1 and -2, which are the engines' words for "no limit".
  std::optional<Tokens> limit(Tokens min) const;

  // Another value of the same body.
  Field at(Json value) const { return {std::move(value), *mistake_}; }

 private:
  Json unquoted() const;

  Json value_;
  // If the value is absent: its nearest ancestor that exists, and the path from there.
  Json ancestor_;
  std::string path_;
  std::optional<Error>* mistake_;
};

}  // namespace tazuna
