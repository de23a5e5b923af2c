#include "formats/reasoning/control_tokens.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <utility>
#include <vector>

#include "base/wire/pattern.hpp"

namespace tazuna {
namespace {

// Those of Qwen, Llama, DeepSeek, GLM, Gemma, Mistral, Phi, gpt-oss and Seed. A token's start at
// the text's end counts too, since templates join a message's parts.
constexpr std::string_view boundaries_after_angle =
    R"([|｜](?:[^\s<>]+>|[^\s<>]*\z)|\w+\|>|(?:start|end)_of_\w+>|/?s>|(?:bos|eos|sop)>)"
    R"(|/?seed:\w+>|</?SYS>>|/?tool_response>|\z)";
constexpr std::string_view boundaries_after_bracket =
    R"(/?(?:INST|SYSTEM_PROMPT|AVAILABLE_TOOLS|TOOL_RESULTS|gMASK)\]|\z)";

// One expression for each first byte, so that RE2 skips ahead to it with memchr.
struct ControlTokens {
  // A defuser that is there already gets another, so that restoring gives the text back exactly.
  ControlTokens(std::string_view more_after_angle, std::string_view more_after_bracket)
      : by_first_byte{
            Pattern(fmt::format("<(?:{}|{}{})", defuser, boundaries_after_angle, more_after_angle),
                    "<"),
            Pattern(fmt::format(R"(\[(?:{}|{}{}))", defuser, boundaries_after_bracket,
                                more_after_bracket),
                    "[")} {}

  std::array<Pattern, 2> by_first_byte;
};

const std::array<Pattern, 2>& control_tokens(Defuse what) {
  static const ControlTokens boundaries("", "");
  static const ControlTokens all("|/?(?:think|tool_call)>", R"(|/?(?:THINK|TOOL_CALLS)\])");
  return (what == Defuse::all ? all : boundaries).by_first_byte;
}

std::vector<std::size_t> places_to_defuse(std::string_view text, Defuse what) {
  std::vector<std::size_t> places;
  for (const Pattern& pattern : control_tokens(what)) {
    for (auto token = pattern.find(text); token; token = pattern.find(text, token->start + 1)) {
      places.push_back(token->start + 1);
    }
  }
  std::ranges::sort(places);
  return places;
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

}  // namespace

bool needs_defusing(std::string_view text, Defuse what) {
  return std::ranges::any_of(control_tokens(what),
                             [&](const Pattern& it) { return it.found_in(text); });
}

std::string defuse(std::string_view text, Defuse what) {
  return with_defusers(text, places_to_defuse(text, what));
}

std::string defuse_output(std::string text, Defuse what) {
  // With a blank after it, a bracket at its end is not taken for a token's start.
  std::vector<std::size_t> places = places_to_defuse(text += ' ', what);
  text.pop_back();
  std::erase_if(places,
                [&](std::size_t at) { return text.compare(at, defuser.size(), defuser) == 0; });
  return places.empty() ? std::move(text) : with_defusers(text, places);
}

std::string restore(std::string_view text, std::size_t from) {
  std::string restored;
  for (auto at = text.find(defuser, from); at != std::string_view::npos;
       at = text.find(defuser, at + 1)) {
    if (at == 0 || (text[at - 1] != '<' && text[at - 1] != '[')) continue;
    restored += Span{from, at}.of(text);
    from = at + defuser.size();
  }
  return restored.append(text.substr(from));
}

}  // namespace tazuna
