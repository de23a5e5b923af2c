#include "base/wire/pattern.hpp"

#include <re2/re2.h>

#include <algorithm>

namespace tazuna {
namespace {

re2::StringPiece piece(std::string_view text) {
  return {text.empty() ? "" : text.data(), text.size()};
}

// RE2 has no partial matching. But if each atom may also match the text's end, the expression
// matches up to that end exactly when its best match depends on what comes next.
std::string with_open_end(std::string_view source) {
  static const Pattern structure(R"(\A(?:\(\?[^:)>]*[:)>]|[()|*+?]|\{\d+(?:,\d*)?\}))");
  static const Pattern atom(R"((?s)\A(?:\[\^?\]?(?:\[:\^?[a-z]+:\]|\\.|[^\]])*\])"
                            R"(|\\[pPx]\{[^}]*\}|\\[pP].|\\x..|\\[0-7]{1,3}|\\.|.))");
  std::string open;
  const auto add_atom = [&](std::string_view it) { open.append("(?:").append(it).append("|\\z)"); };
  while (!source.empty()) {
    std::size_t length = 0;
    if (source.starts_with("\\Q")) {
      const std::string_view quoted = source.substr(2, source.find("\\E") - 2);
      for (const Span character : Pattern("(?s).").find_all(quoted)) {
        add_atom(literal_pattern(character.of(quoted)));
      }
      length = std::min(quoted.size() + 4, source.size());
    } else if (const auto found = structure.find(source)) {
      length = found->end;
      open += found->of(source);
    } else {
      length = atom.find(source)->end;
      add_atom(source.substr(0, length));
    }
    source.remove_prefix(length);
  }
  return open;
}

}  // namespace

std::expected<Pattern, std::string> Pattern::compile(std::string_view source) {
  auto compiled = std::make_shared<const RE2>(piece(source), RE2::Quiet);
  if (!compiled->ok()) return std::unexpected(compiled->error());
  return Pattern(std::move(compiled));
}

bool Pattern::found_in(std::string_view text) const {
  return text.contains(clue_) && RE2::PartialMatch(piece(text), *compiled_);
}

std::optional<Span> Pattern::find(std::string_view text, std::size_t from) const {
  if (text.find(clue_, from) == std::string_view::npos) return std::nullopt;
  const re2::StringPiece all = piece(text);
  re2::StringPiece match;
  if (!compiled_->Match(all, from, all.size(), RE2::UNANCHORED, &match, 1)) return std::nullopt;
  const auto start = static_cast<std::size_t>(match.data() - all.data());
  return Span{start, start + match.size()};
}

std::vector<Span> Pattern::find_all(std::string_view text) const {
  std::vector<Span> spans;
  for (auto span = find(text); span && span->end > span->start; span = find(text, span->end)) {
    spans.push_back(*span);
  }
  return spans;
}

std::optional<std::string_view> Pattern::capture(std::string_view text) const {
  re2::StringPiece group;
  if (!RE2::PartialMatch(piece(text), *compiled_, &group)) return std::nullopt;
  return std::string_view(group.data(), group.size());
}

std::string Pattern::replace_all(std::string text, std::string_view rewrite) const {
  if (text.contains(clue_)) RE2::GlobalReplace(&text, *compiled_, piece(rewrite));
  return text;
}

std::expected<StreamPattern, std::string> StreamPattern::compile(std::string_view source) {
  const auto whole = Pattern::compile(source);
  if (!whole) return std::unexpected(whole.error());
  const auto partial = Pattern::compile(with_open_end(source));
  if (!partial) return std::unexpected(partial.error());
  return StreamPattern(*whole, *partial);
}

StreamPattern::Found StreamPattern::find(std::string_view text, std::size_t from,
                                         bool whole) const {
  const auto match = (whole ? whole_ : partial_).find(text, from);
  if (!match) return {.match = {}, .open_from = text.size()};
  if (!whole && match->end == text.size()) return {.match = {}, .open_from = match->start};
  return {.match = match};
}

std::string literal_pattern(std::string_view text) {
  return RE2::QuoteMeta(piece(text));
}

std::expected<Pattern, std::string> wildcard_pattern(const std::vector<std::string>& wildcards) {
  static const Pattern star(R"(\\\*)");
  std::string choices;
  for (const std::string& wildcard : wildcards) {
    choices.append(choices.empty() ? "" : "|")
        .append(star.replace_all(literal_pattern(wildcard), ".*"));
  }
  return Pattern::compile("(?s)\\A(?:" + choices + ")\\z");
}

}  // namespace tazuna
