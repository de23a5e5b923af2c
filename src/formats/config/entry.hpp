#pragma once

#include <yaml-cpp/yaml.h>

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "base/chat/units.hpp"
#include "base/util/enum_names.hpp"
#include "formats/config/load.hpp"

namespace tazuna {

using Names = std::vector<std::string>;

// One place in a YAML file. A value that is absent reads as nothing. A wrong one does too, and
// leaves a mistake behind, so that one pass finds them all.
class Entry {
 public:
  struct File {
    const Environment& environment;
    Keys keys;
    std::vector<Mistake> mistakes = {};
  };

  Entry(File& file, const YAML::Node& root) : file_(&file), node_(root) {}

  const std::string& name() const { return name_; }
  bool given() const { return node_.IsDefined() && !node_.IsNull(); }
  // Its key is there, though perhaps with nothing after it.
  bool present() const { return present_; }
  bool is_empty_list() const { return node_.IsSequence() && node_.size() == 0; }
  void refuse(std::string problem) const;
  // Refuses the entry if it is absent.
  Entry required(std::string_view what) const;

  // A mapping with fixed keys: expect_keys() refuses all others.
  // It names only `keys` as allowed.
  void expect_keys(const Names& keys, const Names& other_spellings = {}) const;
  Entry operator[](std::string_view key) const;
  // A mapping whose keys are the operator's names.
  std::vector<Entry> members() const;
  // A list, or one value that stands for a list of one.
  std::vector<Entry> items() const;

  std::optional<std::string> text() const;
  std::optional<std::string> one_of(const Names& names, std::string_view what) const;
  template <typename Enum, std::size_t Count>
  std::optional<Enum> choice(const EnumNames<Enum, Count>& spelling, std::string_view what) const {
    return spelling.find(one_of(names_of(spelling), what).value_or(""));
  }
  // A list of names, each one of `defined`.
  Names references(const Names& defined, std::string_view what) const;
  std::optional<std::int64_t> count(std::int64_t max, std::int64_t min = 1) const;
  std::optional<std::string> key() const;
  // Also read where keys are skipped, but then it is no mistake if its variable is not set.
  std::optional<std::string> key_if_readable() const;
  std::optional<bool> flag() const;
  // A single value as JSON: a boolean, a number or, always if it is quoted, a string.
  std::optional<std::string> json() const;
  std::optional<Duration> duration() const;
  std::optional<std::size_t> size() const;

  // The value as `parse` reads it. `parse` returns a std::expected with a problem as its error.
  template <typename Parse>
  auto parsed(Parse parse) const -> std::optional<typename decltype(parse(""))::value_type> {
    const auto spelled = text();
    if (!spelled) return std::nullopt;
    auto value = parse(*spelled);
    if (value) return *std::move(value);
    refuse(value.error());
    return std::nullopt;
  }

 private:
  void refuse_if_blank() const;
  Entry child(const YAML::Node& node, const std::string& name, int line) const;

  File* file_;
  YAML::Node node_;
  std::string name_;
  std::string path_;
  int line_ = 1;
  bool present_ = true;
};

// Reads the spellings of yes and no that YAML has had.
std::optional<bool> parse_flag(std::string_view text);

}  // namespace tazuna
