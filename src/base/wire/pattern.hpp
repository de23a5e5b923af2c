#pragma once

#include <cstddef>
#include <expected>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace re2 {
class RE2;  // NOLINT(readability-identifier-naming): RE2's
}

namespace tazuna {

struct Span {
  std::size_t start = 0;
  std::size_t end = 0;

  std::string_view of(std::string_view text) const { return text.substr(start, end - start); }
  auto operator<=>(const Span&) const = default;
};

// An RE2 expression, so a search takes linear time. It is cheap to copy.
class Pattern {
 public:
  // The error is RE2's reason.
  static std::expected<Pattern, std::string> compile(std::string_view source);
  // For the program's own expressions, where a mistake is a bug. A `clue` is a literal that every
  // match holds, and is far quicker to look for.
  explicit Pattern(std::string_view source, const char* clue = "")
      : compiled_(compile(source).value().compiled_), clue_(clue) {}

  bool found_in(std::string_view text) const;
  // The text before `from` still counts for ^ and \b.
  std::optional<Span> find(std::string_view text, std::size_t from = 0) const;
  std::vector<Span> find_all(std::string_view text) const;
  // The first group of the first match.
  std::optional<std::string_view> capture(std::string_view text) const;
  // In `rewrite`, \1 stands for the first group.
  std::string replace_all(std::string text, std::string_view rewrite) const;

 private:
  explicit Pattern(std::shared_ptr<const re2::RE2> compiled) : compiled_(std::move(compiled)) {}

  std::shared_ptr<const re2::RE2> compiled_;
  std::string_view clue_;
};

// An expression for text that is still being written.
class StreamPattern {
 public:
  struct Found {
    std::optional<Span> match;  // which no more text could change
    std::size_t open_from = 0;  // without one: where a match may have begun, or the text's end
  };

  static std::expected<StreamPattern, std::string> compile(std::string_view source);
  explicit StreamPattern(std::string_view source) : StreamPattern(compile(source).value()) {}

  // `whole` says that no more text will come.
  Found find(std::string_view text, std::size_t from, bool whole) const;

 private:
  StreamPattern(Pattern whole, Pattern partial)
      : whole_(std::move(whole)), partial_(std::move(partial)) {}

  Pattern whole_;
  Pattern partial_;
};

// An expression that matches just this text.
std::string literal_pattern(std::string_view text);
// Matches a whole text that is one of these, in which * stands for anything.
std::expected<Pattern, std::string> wildcard_pattern(const std::vector<std::string>& wildcards);

}  // namespace tazuna
