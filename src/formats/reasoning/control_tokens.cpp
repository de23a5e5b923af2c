#include "formats/reasoning/control_tokens.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <utility>

#include "base/util/text.hpp"

namespace tazuna {
namespace {

// What a marker can begin with.
constexpr auto first_characters = std::to_array<std::string_view>({"<", "[", "]", "｜"});

// Those of Qwen, Llama, DeepSeek, GLM, Gemma, Mistral, Phi, gpt-oss and Seed. A token's start at
// the text's end counts too, since templates trim a message's parts and join them.
constexpr std::string_view boundaries_after_angle =
    R"([|｜](?:[^\s<>]+>|[^\s<>]*\s*\z)|\w+\|>|(?:start|end)_of_\w+>|/?s>|(?:bos|eos|sop)>)"
    R"(|/?seed:\w+>|</?SYS>>|/?tool_response>|(?:</?\w*>?|/?[\w:]*\|?)\s*\z)";
constexpr std::string_view boundaries_after_bracket =
    R"(/?(?:INST|SYSTEM_PROMPT|AVAILABLE_TOOLS|TOOL_RESULTS|gMASK)\]|/?g?[A-Z_]*\s*\z)";

// With this after it, a text's end is not taken for a token's start.
constexpr std::string_view more_text = "\n.";

using CommonTokens = std::array<Pattern, 3>;

// Each has a literal that memchr skips ahead to. A defuser that is there already gets another, so
// that restoring gives the text back exactly.
CommonTokens common_tokens_with(std::string_view after_angle, std::string_view after_bracket) {
  return {Pattern(fmt::format("<(?:{}{})", boundaries_after_angle, after_angle), "<"),
          Pattern(fmt::format(R"(\[(?:{}{}))", boundaries_after_bracket, after_bracket), "["),
          Pattern(R"([<\[\]｜]\x{2060})", "\u2060")};
}

const CommonTokens& common_tokens(Defuse what) {
  static const CommonTokens boundaries = common_tokens_with("", "");
  static const CommonTokens all =
      common_tokens_with("|/?(?:think|tool_call)>", R"(|/?(?:THINK|TOOL_CALLS)\])");
  return what == Defuse::all ? all : boundaries;
}

// Matches each marker that is no common token, and any start of one at the text's end.
std::optional<Pattern> own_tokens(const ControlTokens::Markers& markers, Defuse what) {
  std::vector<std::string> choices;
  for (const std::string& marker : markers) {
    if (ControlTokens().found_in(marker + std::string(more_text), what)) continue;
    choices.push_back(literal_pattern(marker));
    for (std::string_view rest = marker; take_character(rest), !rest.empty();) {
      choices.push_back(literal_pattern(without_suffix(marker, rest)) + R"(\s*\z)");
    }
  }
  if (choices.empty()) return std::nullopt;
  const auto pattern = Pattern::compile(fmt::format("{}", fmt::join(choices, "|")));
  return pattern ? std::optional(*pattern) : std::nullopt;
}

std::string with_defusers(std::string_view text, const std::vector<std::size_t>& places) {
  std::string safe;
  std::size_t copied = 0;
  for (const std::size_t place : places) {
    safe.append(Span{copied, place}.of(text)).append(defuser);
    copied = place;
  }
  return safe.append(text.substr(copied));
}

bool ends_in_first_character(std::string_view text) {
  return std::ranges::any_of(first_characters,
                             [&](std::string_view it) { return text.ends_with(it); });
}

}  // namespace

ControlTokens::ControlTokens(const Markers& boundaries, Markers markup)
    : own_boundaries_(own_tokens(boundaries, Defuse::boundaries)) {
  markup.insert(boundaries.begin(), boundaries.end());
  own_all_ = own_tokens(markup, Defuse::all);
}

const std::optional<Pattern>& ControlTokens::own(Defuse what) const {
  return what == Defuse::all ? own_all_ : own_boundaries_;
}

std::vector<std::size_t> ControlTokens::places_to_defuse(std::string_view text, Defuse what) const {
  std::vector<std::size_t> places;
  const auto add_matches = [&](const Pattern& pattern) {
    for (auto token = pattern.find(text); token; token = pattern.find(text, places.back())) {
      std::string_view rest = text.substr(token->start);
      take_character(rest);
      places.push_back(text.size() - rest.size());
    }
  };
  std::ranges::for_each(common_tokens(what), add_matches);
  if (own(what)) add_matches(*own(what));
  std::ranges::sort(places);
  places.erase(std::ranges::unique(places).begin(), places.end());
  return places;
}

bool ControlTokens::found_in(std::string_view text, Defuse what) const {
  const auto is_found = [&](const Pattern& it) { return it.found_in(text); };
  return std::ranges::any_of(common_tokens(what), is_found) || (own(what) && is_found(*own(what)));
}

std::string ControlTokens::defuse(std::string_view text, Defuse what) const {
  return with_defusers(text, places_to_defuse(text, what));
}

std::string ControlTokens::defuse_output(std::string text, Defuse what) const {
  std::vector<std::size_t> places = places_to_defuse(text += more_text, what);
  text.resize(text.size() - more_text.size());
  std::erase_if(places,
                [&](std::size_t at) { return text.compare(at, defuser.size(), defuser) == 0; });
  return places.empty() ? std::move(text) : with_defusers(text, places);
}

std::string restore(std::string_view text, std::size_t from) {
  std::string restored;
  for (auto at = text.find(defuser, from); at != std::string_view::npos;
       at = text.find(defuser, at + 1)) {
    if (!ends_in_first_character(text.substr(0, at))) continue;
    restored += Span{from, at}.of(text);
    from = at + defuser.size();
  }
  return restored.append(text.substr(from));
}

std::string markup_pattern(std::string_view markup) {
  static const Pattern piece(R"(\s+|\d+|(?s:.))");
  std::string pattern;
  for (const Span span : piece.find_all(markup)) {
    const std::string_view it = span.of(markup);
    if (trim(it).empty()) {
      pattern += R"(\s*)";
    } else if (parse_integer(it)) {
      pattern += R"(\d+)";
    } else {
      pattern += literal_pattern(it) + (contains(first_characters, it) ? R"(\x{2060}?)" : "");
    }
  }
  return pattern;
}

}  // namespace tazuna
