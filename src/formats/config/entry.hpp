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
class Entry {  // NOLINT(misc-no-recursion): copying one copies its bases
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
  bool is_word(std::string_view word) const { return node_.IsScalar() && node_.Scalar() == word; }
  bool is_mapping() const { return node_.IsMap(); }
  const std::string& path() const { return path_; }
  void refuse(std::string problem) const;
  // The same entry, leaving its mistakes in another file's list.
  Entry reported_to(File& file) const;
  File file_without_mistakes() const { return {file_->environment, file_->keys}; }

  // This mapping with the keys that it lacks taken from `base`, at every depth. A list or a single
  // value replaces the base's whole.
  Entry over(const Entry& base) const;
  // Whether it comes from a mapping that was laid over the one that `other` comes from.
  bool overrides(const Entry& other) const { return layer_ < other.layer_; }
  // Each single value and list within it, from whichever mapping gives it.
  std::vector<GivenValue> given_values() const;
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
  // As text(), but empty where keys are skipped.
  std::optional<std::string> secret() const { return file_->keys == Keys::read ? text() : ""; }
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
  Entry own_member(std::string_view key) const;
  void add_given_values(const std::string& prefix, std::vector<GivenValue>& values) const;

  File* file_;
  YAML::Node node_;
  std::string name_;
  std::string path_;
  int line_ = 1;
  bool present_ = true;
  std::vector<Entry> bases_;  // what it lies over, the nearest first. They have no bases
  std::size_t layer_ = 0;     // how many mappings lie over the one that it comes from
};

// Reads the spellings of yes and no that YAML has had.
std::optional<bool> parse_flag(std::string_view text);

}  // namespace tazuna
