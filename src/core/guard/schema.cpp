// Debian's one validator, valijson, crashes on a long string under `pattern` and ignores
// `prefixItems`.

#include "core/guard/schema.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <set>

#include "base/util/text.hpp"
#include "base/wire/pattern.hpp"

namespace tazuna {
namespace {

using Kind = Json::Kind;
using Breach = std::optional<std::string>;

// The schema is the client's, and it is checked on the event loop.
constexpr int max_schema_depth = 200;
constexpr std::int64_t max_schema_work = 20'000'000;  // about the bytes looked at
constexpr std::int64_t work_of_a_step = 100;
constexpr std::int64_t work_of_compiling = 200'000;
constexpr std::size_t max_quoted_schema_bytes = 200;

bool has_type(const Json& value, std::string_view type) {
  static const Pattern known("^(?:boolean|string|array|object|number|integer|null)$");
  if (!known.found_in(type)) return true;
  switch (value.kind()) {
    case Kind::boolean: return type == "boolean";
    case Kind::string: return type == "string";
    case Kind::array: return type == "array";
    case Kind::object: return type == "object";
    case Kind::number:
      return type == "number" ||
             (type == "integer" && std::trunc(*value.number()) == *value.number());
    default: return type == "null";
  }
}

std::vector<Json> one_or_list(const Json& json) {
  return json.is(Kind::array) ? json.children() : std::vector{json};
}

std::size_t characters_in(std::string_view text) {
  return static_cast<std::size_t>(
      std::ranges::count_if(text, [](char c) { return (c & 0xC0) != 0x80; }));
}

// NOLINTBEGIN(misc-no-recursion): bounded by max_json_depth and max_schema_depth.

// The same text for equal values.
std::string canonical(const Json& value) {
  if (value.is(Kind::number)) return fmt::format("{}", *value.number() + 0.0);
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

class Validator {
 public:
  explicit Validator(Json root) : root_(std::move(root)) {}

  bool gave_up() const { return work_ > max_schema_work; }

  Breach check(const Json& schema, const Json& value, const std::string& path) {
    if (schema.boolean() == false) return path + " is not allowed";
    if (!schema.is(Kind::object)) return std::nullopt;
    work_ += depth_ == max_schema_depth ? max_schema_work : work_of_a_step;
    if (gave_up() || (value.is(Kind::null) && schema["nullable"].boolean() == true)) return {};

    ++depth_;
    Breach breach;
    for (const Json& rule : schema.children()) {
      work_ += work_of_a_step;
      if (gave_up()) break;
      if (!holds(rule, value)) {
        breach = fmt::format("{} breaks {}: {}", path, rule.key(),
                             utf8_head(rule.raw(), max_quoted_schema_bytes));
      } else {
        breach = check_parts(schema, rule, value, path);
      }
      if (breach) break;
    }
    --depth_;
    return breach;
  }

 private:
  bool fits(const Json& schema, const Json& value) { return !check(schema, value, ""); }

  // The rules that say yes or no about the value as a whole.
  bool holds(const Json& rule, const Json& value) {
    const std::string_view name = rule.key();
    const auto fitting = [&] {
      return std::ranges::count_if(rule.children(),
                                   [&](const Json& it) { return fits(it, value); });
    };
    if (name == "type") {
      return std::ranges::any_of(one_or_list(rule),
                                 [&](const Json& it) { return has_type(value, it.text()); });
    }
    if (name == "const" || name == "enum") {
      work_ += std::ssize(rule.raw()) + std::ssize(value.raw());
      const auto allowed = name == "enum" ? one_or_list(rule) : std::vector{rule};
      return std::ranges::count(allowed, canonical(value), canonical) > 0;
    }
    if (name == "anyOf") return fitting() > 0;
    if (name == "format") ++unchecked_;
    // These two can fail by a pass, so a pass that was not checked does not count.
    const int unchecked = unchecked_;
    if (name == "oneOf") {
      const auto count = fitting();
      return count == 1 || (count > 1 && unchecked_ > unchecked);
    }
    if (name == "not") return !fits(rule, value) || unchecked_ > unchecked;
    if (name == "pattern") return !value.is(Kind::string) || matches(rule.text(), value.text());
    if (name == "uniqueItems" && rule.boolean() == true) return is_unique(value);
    return !rule.is(Kind::number) || within(name, *rule.number(), value);
  }

  bool within(std::string_view name, double bound, const Json& value) {
    if (const auto number = value.number()) {
      if (name == "multipleOf" && bound > 0) {
        const double times = *number / bound;
        return std::abs(std::remainder(times, 1)) <= 1e-13 * std::abs(times);
      }
      return (name != "minimum" || *number >= bound) && (name != "maximum" || *number <= bound) &&
             (name != "exclusiveMinimum" || *number > bound) &&
             (name != "exclusiveMaximum" || *number < bound);
    }
    const bool applies = (name.ends_with("Length") && value.is(Kind::string)) ||
                         (name.ends_with("Items") && value.is(Kind::array)) ||
                         (name.ends_with("Properties") && value.is(Kind::object));
    if (!applies) return true;
    work_ += std::ssize(value.raw());
    const auto size = static_cast<double>(value.is(Kind::string) ? characters_in(value.text())
                                                                 : value.children().size());
    return name.starts_with("min") ? size >= bound : !name.starts_with("max") || size <= bound;
  }

  bool is_unique(const Json& value) {
    if (!value.is(Kind::array)) return true;
    work_ += std::ssize(value.raw());
    std::set<std::string> seen;
    return std::ranges::all_of(value.children(),
                               [&](const Json& it) { return seen.insert(canonical(it)).second; });
  }

  bool matches(std::string_view source, std::string_view text) {
    work_ += std::ssize(text) + work_of_a_step;
    if (gave_up()) return true;
    auto known = patterns_.find(source);
    if (known == patterns_.end()) {
      work_ += work_of_compiling;
      known = patterns_.emplace(source, Pattern::compile(source)).first;
    }
    if (!known->second) ++unchecked_;
    return !known->second || known->second->found_in(text);
  }

  // The rules that apply further schemas, whose own breach says more.
  Breach check_parts(const Json& schema, const Json& rule, const Json& value,
                     const std::string& path) {
    const std::string_view name = rule.key();
    if (name == "$ref") return check(resolve(rule.text()), value, path);
    if (name == "if") return check(schema[fits(rule, value) ? "then" : "else"], value, path);
    if (name == "allOf") {
      for (const Json& part : one_or_list(rule)) {
        if (auto breach = check(part, value, path)) return breach;
      }
    }
    if (value.is(Kind::array) && (name == "items" || name == "prefixItems")) {
      return check_items(schema, rule, value, path);
    }
    if (!value.is(Kind::object)) return std::nullopt;
    if (name == "required" && rule.is(Kind::array)) {
      for (const Json& key : rule.children()) {
        if (member(value, key.text()).is(Kind::absent))
          return path + " lacks " + in_quotes(key.text());
      }
    }
    if (name == "properties" || name == "patternProperties" || name == "additionalProperties") {
      return check_members(schema, rule, value, path);
    }
    return std::nullopt;
  }

  Breach check_items(const Json& schema, const Json& rule, const Json& value,
                     const std::string& path) {
    const bool by_place = rule.is(Kind::array);
    const std::vector<Json> placed = (by_place ? rule : schema["prefixItems"]).children();
    const std::vector<Json> items = value.children();
    work_ += std::ssize(items) + std::ssize(placed);
    const std::size_t end = by_place ? std::min(placed.size(), items.size()) : items.size();
    for (std::size_t i = by_place ? 0 : placed.size(); i < end && !gave_up(); ++i) {
      auto breach = check(by_place ? placed[i] : rule, items[i], fmt::format("{}[{}]", path, i));
      if (breach) return breach;
    }
    return std::nullopt;
  }

  Breach check_members(const Json& schema, const Json& rule, const Json& value,
                       const std::string& path) {
    for (const Json& item : value.children()) {
      if (gave_up()) break;
      const Json named = member(schema["properties"], item.key());
      std::vector<Json> by_pattern = schema["patternProperties"].children();
      std::erase_if(by_pattern, [&](const Json& it) { return !matches(it.key(), item.key()); });

      std::vector<Json> rules;
      if (rule.key() == "properties") rules = {named};
      if (rule.key() == "patternProperties") rules = by_pattern;
      if (rule.key() == "additionalProperties" && !named.given() && by_pattern.empty()) {
        rules = {rule};
      }
      for (const Json& part : rules) {
        if (auto breach = check(part, item, fmt::format("{}.{}", path, item.key()))) return breach;
      }
    }
    return std::nullopt;
  }

  // Finding a member takes time in the object's size.
  Json member(const Json& object, std::string_view key) {
    work_ += 1 + (std::ssize(object.raw()) / work_of_a_step);
    return gave_up() ? Json() : object[key];
  }

  Json resolve(std::string_view reference) {
    static const Pattern step("/[^/]*");
    if (reference != "#" && !reference.starts_with("#/")) {
      ++unchecked_;
      return {};
    }
    Json place = root_;
    for (const Span span : step.find_all(reference)) {
      place = member(place, span.of(reference).substr(1));
    }
    return place;
  }

  Json root_;
  std::map<std::string_view, std::expected<Pattern, std::string>> patterns_;
  std::int64_t work_ = 0;
  int unchecked_ = 0;
  int depth_ = 0;
};

// NOLINTEND(misc-no-recursion)

}  // namespace

std::optional<std::string> breach_of(const Json& schema, const Json& value) {
  Validator validator(schema);
  Breach breach = validator.check(schema, value, "$");
  return validator.gave_up() ? std::nullopt : breach;
}

}  // namespace tazuna
