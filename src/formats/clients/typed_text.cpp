#include "formats/clients/typed_text.hpp"

#include <ranges>

#include "base/util/text.hpp"
#include "formats/clients/continue_dev.hpp"

namespace tazuna {
namespace {

constexpr std::size_t max_copilot_blocks = 32;

bool may_be_typed(const Part& part) {
  return part.kind == Part::Kind::text && !trim(part.value.text()).empty() && !is_reminder(part);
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
TypedText last_paragraph(std::string_view text) {
  static const Pattern before_last_paragraph(R"((?s)\A.*(?:\n[^\S\n]*\n|```[^\n]*))");
  const std::size_t start = before_last_paragraph.find(text).value_or(Span()).end;
  return {.text = std::string(text.substr(start)),
          .follows_code = text.substr(0, start).contains("```")};
}

}  // namespace

TypedText typed_text_of(const Message& message, Wrapping wrapping) {
  static const Pattern clines_input(R"((?s)\A\s*<user_input\b[^>]*>(.*?)</user_input>)");
  if (wrapping == Wrapping::last_paragraph) return last_paragraph(last_text(message));
  const std::string whole = message.text();
  const std::string_view text = trim_end(whole);
  if (const auto typed = copilot_request(text); typed && wrapping == Wrapping::closing_block) {
    return {.text = std::string(typed->of(text)),
            .attached_tools = copilot_attached_tools(text.substr(0, typed->start))};
  }
  if (const auto typed = clines_input.capture(text); typed && wrapping == Wrapping::opening_block) {
    return {.text = std::string(*typed)};
  }
  TypedText all;
  for (const Part& part : message.parts) {
    if (may_be_typed(part)) all.text.append(trim(part.value.text())).append("\n");
  }
  return all;
}

bool is_from_copilot(const Message& message) {
  return message.role == Role::user && !continue_dev::tool_of_result(message) &&
         copilot_request(last_text(message));
}

bool is_reminder(const Part& part) {
  const std::string_view text = trim(part.value.text());
  return text.starts_with("<system-reminder>") && text.ends_with("</system-reminder>");
}

}  // namespace tazuna
