// Debian's one validator, valijson, crashes on a long string under `pattern` and ignores
// `prefixItems`.

#include "core/guard/schema.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <map>
#include <set>
#include <utility>
#include <vector>

#include "base/util/text.hpp"
#include "base/wire/client_pattern.hpp"
#include "base/wire/pattern.hpp"
#include "core/guard/schema_values.hpp"

namespace tazuna {
namespace {

using Kind = Json::Kind;

constexpr int max_schema_depth = 200;
constexpr std::int64_t work_of_a_step = 100;
constexpr std::int64_t work_of_compiling_a_byte = 1000;
constexpr std::size_t max_quoted_schema_bytes = 200;

// These say nothing about a value, or are read with another keyword.
constexpr auto inert_keywords = std::to_array<std::string_view>(
    {"$schema", "$id", "$defs", "$comment", "definitions", "title", "description", "default",
     "examples", "then", "else", "minContains", "maxContains"});
constexpr auto bound_keywords = std::to_array<std::string_view>(
    {"multipleOf", "minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum", "minLength",
     "maxLength", "minItems", "maxItems", "minProperties", "maxProperties"});
constexpr auto array_keywords = std::to_array<std::string_view>(
    {"items", "prefixItems", "additionalItems", "contains", "uniqueItems"});
constexpr auto object_keywords = std::to_array<std::string_view>(
    {"required", "properties", "patternProperties", "additionalProperties", "propertyNames",
     "dependencies", "dependentRequired", "dependentSchemas"});

// Yes, no or unknown. Under `not`, `oneOf` and `if`, a yes can make a value fail, so what was not
// checked must not count as one.
struct Fit {
  std::optional<std::string> breach = {};
  bool is_known = true;

  bool is_yes() const { return !breach && is_known; }
  // For rules that must all hold. Returns whether they still may.
  bool add(Fit other) {
    is_known = is_known && other.is_known;
    if (!breach) breach = std::move(other.breach);
    return !breach;
  }
};

Fit unknown_fit() {
  return {.is_known = false};
}

// How many of several tries fit, at least and at most.
struct FitCount {
  std::int64_t least = 0;
  std::int64_t most = 0;

  void add(const Fit& fit) {
    least += fit.is_yes() ? 1 : 0;
    most += fit.breach ? 0 : 1;
  }
  std::optional<bool> is_between(std::int64_t low, std::int64_t high) const {
    if (most < low || least > high) return false;
    return least >= low && most <= high ? std::optional(true) : std::nullopt;
  }
};

// A value, and where it stands in the answer.
struct Instance {
  Json value;
  std::string path;
};

Fit fit_if(std::optional<bool> holds, const Json& keyword, const Instance& it) {
  if (holds != false) return {.is_known = holds.has_value()};
  return {fmt::format("{} breaks {}: {}", it.path, keyword.key(),
                      utf8_head(keyword.raw(), max_quoted_schema_bytes))};
}

std::vector<Json> one_or_list(const Json& json) {
  return json.is(Kind::array) ? json.children() : std::vector{json};
}

// NOLINTBEGIN(misc-no-recursion): max_schema_depth bounds it.
class Validator {
 public:
  explicit Validator(const Json& root)
      : base_(root), reads_beside_refs_(root["$schema"].text().contains("/draft/20")) {}

  Fit check(const Json& schema, const Instance& it) {
    if (schema.boolean() == false) return {it.path + " is not allowed"};
    if (!schema.is(Kind::object)) return {};
    if (depth_ == max_schema_depth || !spend(std::ssize(it.path))) return unknown_fit();
    if (it.value.is(Kind::null) && schema["nullable"].boolean() == true) return unknown_fit();

    // A schema with an address of its own is where the references inside it start.
    const Json outer_base = base_;
    if (const auto id = schema["$id"].text(); !id.empty() && id[0] != '#') base_ = schema;
    ++depth_;
    Fit fit = check_keywords(schema, it);
    --depth_;
    base_ = outer_base;
    return fit;
  }

 private:
  bool spend(std::int64_t work) {
    work_left_ -= work_of_a_step + work;
    return work_left_ >= 0;
  }

  Fit check_keywords(const Json& schema, const Instance& it) {
    // Up to draft 7, what stands beside a $ref is ignored.
    const bool may_be_ignored = !reads_beside_refs_ && schema["$ref"].is(Kind::string);
    const std::vector<Json> keywords = schema.children();
    Fit fit;
    for (const Json& keyword : keywords) {
      if (!spend(std::ssize(keywords))) return unknown_fit();
      Fit own = check_keyword(schema, keyword, it);
      if (own.breach && may_be_ignored && keyword.key() != "$ref") own = unknown_fit();
      if (!fit.add(std::move(own))) break;
    }
    return fit;
  }

  Fit check_keyword(const Json& schema, const Json& keyword, const Instance& it) {
    const std::string_view name = keyword.key();
    if (contains(inert_keywords, name)) return {};
    if (contains(array_keywords, name)) {
      return it.value.is(Kind::array) ? check_array(schema, keyword, it) : Fit();
    }
    if (contains(object_keywords, name)) {
      return it.value.is(Kind::object) ? check_object(schema, keyword, it) : Fit();
    }
    if (name == "$ref") {
      const Json target = resolve(keyword.text());
      return target.given() ? check(target, it) : unknown_fit();
    }
    if (name == "if") {
      const Fit condition = check(keyword, it);
      if (!condition.breach && !condition.is_known) return unknown_fit();
      return check(schema[condition.breach ? "else" : "then"], it);
    }
    if (name != "allOf") return fit_if(holds(schema, keyword, it), keyword, it);
    Fit fit;
    for (const Json& part : listed(keyword)) {
      if (!fit.add(check(part, it))) break;
    }
    return fit;
  }

  // The keywords that say yes or no about the value as a whole.
  std::optional<bool> holds(const Json& schema, const Json& keyword, const Instance& it) {
    const std::string_view name = keyword.key();
    FitCount count;
    if (name == "anyOf" || name == "oneOf" || name == "not") {
      for (const Json& part : listed(keyword)) {
        count.add(check(part, it));
        if (name == "anyOf" && count.least > 0) return true;
      }
      return name == "not" ? count.is_between(0, 0) : count.is_between(1, 1);
    }
    if (name == "type") {
      for (const Json& type : listed(keyword)) {
        const auto fits = has_type(it.value, type.text());
        if (fits != false) return fits;
      }
      return false;
    }
    if (name == "pattern") {
      return it.value.is(Kind::string) ? matches(keyword.text(), it.value.text()) : true;
    }
    if (name != "const" && name != "enum" && !contains(bound_keywords, name)) return std::nullopt;
    if (!spend(std::ssize(keyword.raw()) + std::ssize(it.value.raw()))) return std::nullopt;
    if (name == "const") return canonical(keyword) == canonical(it.value);
    if (name == "enum")
      return std::ranges::count(listed(keyword), canonical(it.value), canonical) > 0;
    return is_within(it.value, keyword, schema);
  }

  Fit check_array(const Json& schema, const Json& keyword, const Instance& it) {
    const std::string_view name = keyword.key();
    const std::vector<Json> items = listed(it.value);
    if (name == "uniqueItems") {
      return keyword.boolean() == true ? fit_if(are_unique(items), keyword, it) : Fit();
    }
    if (name == "contains") {
      FitCount count;
      for (const Json& item : items) count.add(check(keyword, {item, ""}));
      return fit_if(count.is_between(schema["minContains"].integer().value_or(1),
                                     schema["maxContains"].integer().value_or(std::ssize(items))),
                    keyword, it);
    }
    // A list has a schema for each place. One schema is for the items after such a list.
    const Json before = schema[name == "additionalItems" ? "items" : "prefixItems"];
    if (name == "additionalItems" && !before.is(Kind::array)) return {};
    const bool by_place = keyword.is(Kind::array);
    const std::vector<Json> placed =
        by_place || before.given() ? listed(by_place ? keyword : before) : std::vector<Json>();
    const std::size_t end = by_place ? std::min(placed.size(), items.size()) : items.size();
    Fit fit;
    for (std::size_t i = by_place ? 0 : placed.size(); i < end && !fit.breach; ++i) {
      if (!spend(std::ssize(it.path))) return unknown_fit();
      fit.add(check(by_place ? placed[i] : keyword, {items[i], fmt::format("{}[{}]", it.path, i)}));
    }
    return fit;
  }

  std::optional<bool> are_unique(const std::vector<Json>& items) {
    std::set<std::string> seen;
    for (const Json& item : items) {
      if (!spend(std::ssize(item.raw()))) return std::nullopt;
      if (!seen.insert(canonical(item)).second) return false;
    }
    return true;
  }

  Fit check_object(const Json& schema, const Json& keyword, const Instance& it) {
    if (keyword.key() == "required") return check_required(keyword, it);
    Fit fit;
    for (const Json& item : it.value.children()) {
      if (!spend(std::ssize(it.path) + std::ssize(item.key()))) return unknown_fit();
      if (!fit.add(check_member(schema, keyword, item, it))) break;
    }
    return fit;
  }

  Fit check_required(const Json& names, const Instance& it) {
    if (!names.is(Kind::array)) return unknown_fit();
    for (const Json& name : names.children()) {
      if (!spend(0)) return unknown_fit();
      if (member(it.value, name.text()).is(Kind::absent)) {
        return {it.path + " lacks " + in_quotes(name.text())};
      }
    }
    return {};
  }

  Fit check_member(const Json& schema, const Json& keyword, const Json& item,
                   const Instance& owner) {
    const std::string_view name = keyword.key();
    const Instance it{item, fmt::format("{}.{}", owner.path, item.key())};
    if (name == "properties") return check(member(keyword, item.key()), it);
    if (name == "propertyNames")
      return check(keyword, {Json::of(item.key()), "the name " + it.path});
    if (name.starts_with("depend")) {
      const Json demand = member(keyword, item.key());
      return demand.is(Kind::array) ? check_required(demand, owner) : check(demand, owner);
    }
    const bool is_additional = name == "additionalProperties";
    if (is_additional && member(schema["properties"], item.key()).given()) return {};
    Fit fit;
    for (const Json& by_pattern : schema["patternProperties"].children()) {
      const auto applies = matches(by_pattern.key(), item.key());
      if (!applies) return unknown_fit();
      if (*applies && is_additional) return {};
      if (*applies && !fit.add(check(by_pattern, it))) break;
    }
    return is_additional ? check(keyword, it) : fit;
  }

  std::optional<bool> matches(std::string_view source, std::string_view text) {
    const bool is_new = !patterns_.contains(source);
    if (!spend(std::ssize(source) * (is_new ? work_of_compiling_a_byte : 1))) return std::nullopt;
    return patterns_.try_emplace(source, source).first->second.found_in(text, work_left_);
  }

  // These two take time in the size of the list or the object.
  std::vector<Json> listed(const Json& json) {
    std::vector<Json> list = one_or_list(json);
    spend(std::ssize(list) * work_of_a_step / 4);
    return list;
  }
  Json member(const Json& object, std::string_view key) {
    spend(std::ssize(object.raw()) / work_of_a_step);
    return object[key];
  }

  // A JSON pointer in a URL's fragment. Nothing, for any other reference.
  Json resolve(std::string_view reference) {
    static const Pattern step("/[^/]*");
    static const Pattern slash("~1");
    static const Pattern tilde("~0");
    if (reference != "#" && !reference.starts_with("#/")) return {};
    const std::string pointer = percent_decode(reference);
    Json place = base_;
    for (const Span span : step.find_all(pointer)) {
      if (!spend(std::ssize(span.of(pointer)))) return {};
      const std::string name =
          tilde.replace_all(slash.replace_all(std::string(span.of(pointer).substr(1)), "/"), "~");
      if (!place.is(Kind::array)) {
        place = member(place, name);
        continue;
      }
      const std::vector<Json> items = listed(place);
      const auto index = static_cast<std::size_t>(parse_integer(name).value_or(-1));
      place = index < items.size() ? items[index] : Json();
    }
    return place;
  }

  Json base_;
  bool reads_beside_refs_;
  std::map<std::string_view, ClientPattern> patterns_;
  std::int64_t work_left_ = max_check_work;
  int depth_ = 0;
};
// NOLINTEND(misc-no-recursion)

}  // namespace

std::optional<std::string> breach_of(const Json& schema, const Json& value) {
  return Validator(schema).check(schema, {value, "$"}).breach;
}

}  // namespace tazuna
