// How each client wraps what its user typed.

#include "core/intent/own_words.hpp"

#include <algorithm>
#include <ranges>

#include "base/util/text.hpp"
#include "base/wire/pattern.hpp"
#include "core/intent/prose.hpp"

namespace tazuna {
namespace {

constexpr std::size_t max_copilot_blocks = 32;

bool may_be_typed(const Part& part) {
  return part.kind == Part::Kind::text && !trim(part.value.text()).empty() && !part.is_reminder();
}

std::string_view last_text(const Message& message) {
  for (const Part& part : std::views::reverse(message.parts)) {
    if (may_be_typed(part)) return trim_end(part.value.text());
  }
  return {};
}

// Copilot does not escape attachments, so only the block that closes the message is the user's.
std::optional<Span> copilot_request(std::string_view text) {
  for (const std::string name : {"userRequest>", "user_query>"}) {
    if (!text.ends_with("</" + name)) continue;
    if (const auto open = text.rfind("<" + name); open != std::string_view::npos) {
      return Span{open + name.size() + 1, text.size() - name.size() - 2};
    }
  }
  return std::nullopt;
}

bool is_from_copilot(const Message& message) {
  return message.role == Role::user && !message.text_result_of() &&
         copilot_request(last_text(message));
}

// Each block runs to the last tag that could close it, so no file can end its own.
std::vector<std::string> copilot_attached_tools(std::string_view preamble) {
  static const Pattern opening(R"(<([\w-]+)(?: [^<>]*)?>)");
  static const Pattern listed(R"((?m)^\s*[-#] ?[\w.-]+)");
  std::vector<std::string> names;
  for (std::size_t blocks = 0; blocks < max_copilot_blocks; ++blocks) {
    const auto open = opening.find(preamble);
    if (!open) break;
    const std::string name(*opening.capture(open->of(preamble)));
    preamble.remove_prefix(open->end);
    const auto close = preamble.rfind("</" + name + ">");
    if (close == std::string_view::npos) break;
    if (name == "toolReferences") {
      for (const Span span : listed.find_all(preamble.substr(0, close))) {
        names.emplace_back(trim_start(span.of(preamble), " \t\r\n-#"));
      }
      break;
    }
    preamble.remove_prefix(close);
  }
  return names;
}

// Continue puts files and pages first, and does not mark where they end.
std::string continues_typed_prose(std::string_view text) {
  static const Pattern before_last_paragraph(R"((?s)\A.*(?:\n[^\S\n]*\n|```[^\n]*))");
  const std::size_t start = before_last_paragraph.find(text).value_or(Span()).end;
  return (text.substr(0, start).contains("```") ? "[code]\n" : "") + prose_of(text.substr(start));
}

OwnWords words_in(const Message& message, Wrapping wrapping) {
  static const Pattern clines_input(R"((?s)\A\s*<user_input\b[^>]*>(.*?)</user_input>)");
  if (wrapping == Wrapping::last_paragraph) return {continues_typed_prose(last_text(message))};

  const std::string whole = message.text();
  const std::string_view text = trim_end(whole);
  if (const auto typed = copilot_request(text); typed && wrapping == Wrapping::closing_block) {
    return {prose_of(typed->of(text)), copilot_attached_tools(text.substr(0, typed->start))};
  }
  if (const auto typed = clines_input.capture(text); typed && wrapping == Wrapping::opening_block) {
    return {prose_of(*typed)};
  }

  std::string rest;
  for (const Part& part : message.parts) {
    if (may_be_typed(part)) rest.append(trim(part.value.text())).append("\n");
  }
  return {prose_of(rest)};
}

}  // namespace

OwnWords own_words(const Request& request) {
  // There an untagged message is a hook's output.
  const bool in_copilot = request.client->wrapping == Wrapping::closing_block &&
                          std::ranges::any_of(request.messages, is_from_copilot);
  bool is_later_round = false;
  bool follows_call = false;
  for (const Message& message : std::views::reverse(request.messages)) {
    if (message.role == Role::assistant) {
      // A plain answer ended the loop of whatever came before it.
      if (message.calls.empty() && !follows_call) break;
      is_later_round = true;
      follows_call = false;
    } else if (message.role == Role::tool || message.text_result_of()) {
      follows_call = true;
    } else if (message.role == Role::user && (!in_copilot || is_from_copilot(message))) {
      OwnWords words = words_in(message, request.client->wrapping);
      words.is_later_round = is_later_round;
      return words;
    }
  }
  return {};
}

}  // namespace tazuna
