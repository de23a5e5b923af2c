#include "formats/config/entry.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <ranges>
#include <set>

#include "base/util/nearest.hpp"
#include "base/util/text.hpp"
#include "base/wire/json.hpp"
#include "base/wire/pattern.hpp"
#include "formats/config/quantity.hpp"

namespace tazuna {
namespace {

constexpr int max_value_depth = 3;  // as in output.judge.model

std::expected<std::string, std::string> expand(std::string_view text,
                                               const Environment& environment) {
  std::string expanded;
  for (std::size_t open = 0; (open = text.find("${")) != std::string_view::npos;) {
    const auto close = text.find('}', open);
    if (close == std::string_view::npos) return std::unexpected("has a ${ with no closing }");
    const std::string name(text.substr(open + 2, close - open - 2));
    const auto value = environment(name);
    if (!value) {
      return std::unexpected(
          fmt::format("the environment variable {} is not set; export it first", in_quotes(name)));
    }
    expanded.append(text.substr(0, open)).append(*value);
    text.remove_prefix(close + 1);
  }
  return expanded.append(text);
}

// With its variables unexpanded, since they may hold secrets.
std::string as_written(const YAML::Node& value) {
  if (value.IsScalar()) return value.Scalar();
  Names items;
  for (const YAML::Node& item : value) items.push_back(item.Scalar());
  return fmt::format("[{}]", fmt::join(items, ", "));
}

}  // namespace

std::optional<bool> parse_flag(std::string_view text) {
  const std::string word = lowercase(text);
  if (word == "true" || word == "yes" || word == "on") return true;
  if (word == "false" || word == "no" || word == "off") return false;
  return std::nullopt;
}

void Entry::refuse(std::string problem) const {
  file_->mistakes.push_back({line_, path_, std::move(problem)});
}

Entry Entry::required(std::string_view what) const {
  if (!given()) refuse(fmt::format("is missing; give {}", what));
  Entry checked = *this;
  checked.present_ = given();
  return checked;
}

// A default is often the most permissive value, so a slip must not choose it.
void Entry::refuse_if_blank() const {
  if (present_ && !given()) refuse("has no value; give it one, or remove the key");
}

Entry Entry::child(const YAML::Node& node, const std::string& name, int line) const {
  Entry entry(*file_, node);
  entry.name_ = name;
  entry.path_ = path_.empty() || name.empty() ? path_ + name : path_ + "." + name;
  entry.line_ = line;
  entry.layer_ = layer_;
  return entry;
}

Entry Entry::reported_to(File& file) const {
  Entry copy = *this;
  copy.file_ = &file;
  for (Entry& base : copy.bases_) base.file_ = &file;
  return copy;
}

Entry Entry::over(const Entry& base) const {
  Entry layered = *this;
  Entry& added = layered.bases_.emplace_back(base);
  added.bases_.clear();
  for (const Entry& deeper : base.bases_) layered.bases_.push_back(deeper);
  std::size_t layer = 0;
  for (Entry& it : layered.bases_) it.layer_ = ++layer;
  return layered;
}

std::vector<GivenValue> Entry::given_values() const {
  std::vector<GivenValue> values;
  add_given_values("", values);
  return values;
}

// NOLINTNEXTLINE(misc-no-recursion): to max_value_depth
void Entry::add_given_values(const std::string& prefix, std::vector<GivenValue>& values) const {
  Names keys;
  const auto add_keys = [&](const Entry& layer) {
    if (!layer.is_mapping()) return;
    for (const auto& pair : layer.node_) {
      if (!contains(keys, pair.first.Scalar())) keys.push_back(pair.first.Scalar());
    }
  };
  add_keys(*this);
  std::ranges::for_each(bases_, add_keys);
  for (const std::string& name : keys) {
    const Entry member = (*this)[name];
    const std::string key = prefix + name;
    if (member.node_.IsScalar() || member.node_.IsSequence()) {
      const std::string_view place = without_suffix(member.path_, "." + key);
      values.push_back(
          {key, as_written(member.node_), fmt::format("{}, line {}", place, member.line_)});
    } else if (std::ranges::count(key, '.') + 1 < max_value_depth) {
      member.add_given_values(key + '.', values);
    }
  }
}

void Entry::expect_keys(const Names& keys, const Names& other_spellings) const {
  for (const Entry& member : members()) {
    if (!contains(keys, member.name_) && !contains(other_spellings, member.name_)) {
      member.refuse("unknown key; " + suggest(member.name_, keys));
    }
  }
}

Entry Entry::operator[](std::string_view key) const {
  std::vector<Entry> found;
  const auto look_in = [&](const Entry& layer) {
    if (Entry member = layer.own_member(key); member.present_) found.push_back(std::move(member));
  };
  look_in(*this);
  std::ranges::for_each(bases_, look_in);
  if (found.empty()) return own_member(key);

  // A single value hides the mappings below it, as `judge: off` does.
  Entry nearest = found.front();
  for (const Entry& base : found | std::views::drop(1)) {
    if (base.node_.IsScalar()) break;
    nearest.bases_.push_back(base);
  }
  return nearest;
}

Entry Entry::own_member(std::string_view key) const {
  if (node_.IsMap()) {
    for (const auto& pair : node_) {
      if (pair.first.Scalar() == key) {
        return child(pair.second, pair.first.Scalar(), pair.first.Mark().line + 1);
      }
    }
  }
  Entry absent = child(YAML::Node(), std::string(key), line_);
  absent.present_ = false;
  return absent;
}

std::vector<Entry> Entry::members() const {
  std::vector<Entry> found;
  if (!node_.IsMap()) {
    if (given()) refuse("must be a mapping: lines of the form `name: value`");
    return found;
  }
  std::set<std::string> seen;  // yaml-cpp itself would let the first one win
  for (const auto& pair : node_) {
    const Entry member = child(pair.second, pair.first.Scalar(), pair.first.Mark().line + 1);
    if (member.name_.empty()) {
      member.refuse("has a key that is no name; write it as plain or quoted text");
    } else if (!seen.insert(member.name_).second) {
      member.refuse("stands twice; keep one");
    } else {
      found.push_back(member);
    }
  }
  return found;
}

std::vector<Entry> Entry::items() const {
  refuse_if_blank();
  if (!node_.IsSequence()) return given() ? std::vector{*this} : std::vector<Entry>();
  std::vector<Entry> found;
  for (const YAML::Node& item : node_) {
    found.push_back(child(item, "", item.IsNull() ? line_ : item.Mark().line + 1));
  }
  return found;
}

std::optional<std::string> Entry::text() const {
  refuse_if_blank();
  if (!given()) return std::nullopt;
  if (!node_.IsScalar()) {
    refuse("must be a single value, not a list or a mapping");
    return std::nullopt;
  }
  const auto expanded = expand(node_.Scalar(), file_->environment);
  if (expanded && !trim(*expanded).empty()) return std::string(trim(*expanded));
  refuse(expanded ? "is empty; give it a value" : expanded.error());
  return std::nullopt;
}

std::optional<std::string> Entry::json() const {
  static const Pattern short_fraction(R"(\A(-?)\.(\d+)\z)");
  const auto spelled = text();
  if (!spelled) return std::nullopt;
  if (node_.Tag() == "!") return json_string(*spelled);
  if (const auto flag = parse_flag(*spelled)) return *flag ? "true" : "false";
  const Json number = Json::parse_or_absent(short_fraction.replace_all(*spelled, R"(\10.\2)"));
  return number.is(Json::Kind::number) ? std::string(number.raw()) : json_string(*spelled);
}

std::optional<std::string> Entry::one_of(const Names& names, std::string_view what) const {
  return parsed([&](const std::string& name) -> std::expected<std::string, std::string> {
    if (contains(names, name)) return name;
    return std::unexpected(
        fmt::format("unknown {} {}; {}", what, in_quotes(name), suggest(name, names)));
  });
}

Names Entry::references(const Names& defined, std::string_view what) const {
  Names names;
  for (const Entry& item : items()) {
    if (auto name = item.one_of(defined, what)) names.push_back(*std::move(name));
  }
  return names;
}

std::optional<std::int64_t> Entry::count(std::int64_t max, std::int64_t min) const {
  return parsed([&](const std::string& spelled) -> std::expected<std::int64_t, std::string> {
    std::string digits = spelled;
    std::erase(digits, '_');
    if (const auto number = parse_integer(digits); number >= min && number <= max) return *number;
    return std::unexpected(
        fmt::format("must be a whole number from {} to {}, not {}", min, max, in_quotes(spelled)));
  });
}

std::optional<std::string> Entry::key() const {
  if (file_->keys == Keys::read) return parsed(parse_key);
  refuse_if_blank();
  return given() ? std::optional(path_) : std::nullopt;
}

std::optional<std::string> Entry::key_if_readable() const {
  if (file_->keys == Keys::read) return key();
  File unreported{file_->environment, Keys::read};
  return reported_to(unreported).key();
}

std::optional<bool> Entry::flag() const {
  return parsed([](const std::string& spelled) -> std::expected<bool, std::string> {
    if (const auto value = parse_flag(spelled)) return *value;
    return std::unexpected(fmt::format("must be true or false, not {}", in_quotes(spelled)));
  });
}

std::optional<Duration> Entry::duration() const {
  return parsed(parse_duration);
}

std::optional<std::size_t> Entry::size() const {
  return parsed(parse_size);
}

}  // namespace tazuna
