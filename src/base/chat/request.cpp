#include "base/chat/request.hpp"

#include <algorithm>
#include <utility>

#include "base/util/text.hpp"
#include "base/wire/pattern.hpp"

namespace tazuna {

std::string_view name_of(Role role) {
  switch (role) {
    case Role::system: return "system";
    case Role::user: return "user";
    case Role::assistant: return "assistant";
    case Role::tool: return "tool";
  }
  std::unreachable();
}

bool Part::is_reminder() const {
  const std::string_view text = trim(value.text());
  return text.starts_with("<system-reminder>") && text.ends_with("</system-reminder>");
}

std::string Message::text() const {
  std::string joined;
  for (const Part& part : parts) {
    if (part.kind == Part::Kind::text) {
      joined.append(joined.empty() ? "" : "\n").append(part.value.text());
    }
  }
  return joined;
}

void Message::surround_text(std::string_view before, std::string_view after) {
  auto first = std::ranges::find(parts, Part::Kind::text, &Part::kind);
  if (first == parts.end()) first = parts.insert(first, Part());
  first->value = Json::of(std::string(before).append(first->value.text()).append(after));
}

std::optional<std::string_view> Message::text_result_of() const {
  static const Pattern opening(R"(\A\s*Tool output for (\S*))");
  if (role != Role::user || parts.empty()) return std::nullopt;
  return opening.capture(parts[0].value.text());
}

Tokens Request::estimated_tokens() const {
  std::size_t bytes = prefill.size() + prompt.text().size();
  for (const Json& input : inputs) bytes += input.raw().size();
  for (const Tool& tool : tools) bytes += tool.declaration.raw().size();
  for (const Message& message : messages) {
    for (const Part& part : message.parts) {
      if (part.kind == Part::Kind::text) bytes += part.value.text().size();
    }
    for (const PastCall& call : message.calls) bytes += call.arguments.text().size();
  }
  return estimate_tokens(bytes);
}

std::size_t Request::bytes() const {
  std::size_t total = std::max(body.raw().size(), body.index_bytes());
  for (const Message& message : messages) {
    total += message.recalled.raw().size();
    for (const Part& part : message.parts)
      total += message.from_history ? part.value.raw().size() : 0;
  }
  return total;
}

bool Request::wants_json() const {
  return response_format["type"].text().starts_with("json");
}

Json Request::answer_schema() const {
  const Json schema = response_format["json_schema"]["schema"];
  return schema.given() ? schema : response_format["schema"];
}

bool Request::is_tool_round() const {
  const auto last = std::find_if(messages.rbegin(), messages.rend(),
                                 [](const Message& it) { return it.role != Role::system; });
  return last != messages.rend() && last->role == Role::tool;
}

// By the tokens with which models fill in the middle.
bool Request::is_autocomplete() const {
  static const Pattern fill_in(R"(<[|｜]?(?:fim[_▁-]|code_(?:prefix|suffix))|<PRE> |\[SUFFIX\])");
  return fill_in.found_in(prompt.text());
}

bool Request::has_images() const {
  return std::ranges::any_of(messages, [](const Message& message) {
    return std::ranges::count(message.parts, Part::Kind::image, &Part::kind) > 0;
  });
}

bool Request::mentions(std::string_view text) const {
  const auto in = [&](const Json& value) { return value.text().contains(text); };
  const auto in_message = [&](const Message& message) {
    return in(message.recalled) || std::ranges::any_of(message.parts, in, &Part::value) ||
           std::ranges::any_of(message.calls, in, &PastCall::arguments);
  };
  return std::ranges::any_of(messages, in_message) ||
         std::ranges::any_of(
             tools, [&](const Tool& tool) { return tool.declaration.raw().contains(text); });
}

}  // namespace tazuna
