#include "formats/reasoning/conversations.hpp"

#include <fmt/core.h>

#include <utility>

namespace tazuna {
namespace {

Message saying(Role role, std::string_view text) {
  return {.role = role, .parts = {{.value = Json::of(text)}}};
}

}  // namespace

Conversation one_question(TemplateArguments arguments, std::string_view text) {
  return {{saying(Role::user, text)}, std::move(arguments)};
}

Conversation answered_question(TemplateArguments arguments) {
  Message answer = saying(Role::assistant, probe_word::answer);
  answer.thought = Json::of(probe_word::thought);
  return {{saying(Role::user, probe_word::question), answer}, std::move(arguments)};
}

Conversation two_questions(TemplateArguments arguments) {
  return {{saying(Role::system, probe_word::system), saying(Role::user, probe_word::question),
           saying(Role::assistant, probe_word::answer), saying(Role::user, probe_word::follow_up)},
          std::move(arguments)};
}

Conversation tool_round(TemplateArguments arguments, std::string_view call_id) {
  const std::string values =
      fmt::format(R"({{"{}":"{}"}})", probe_word::parameter, probe_word::argument);
  const Message call = {
      .role = Role::assistant,
      .thought = Json::of(probe_word::thought),
      .calls = {{Json::of(call_id), Json::of(probe_word::tool), Json::of(values)}}};
  Message result = saying(Role::tool, probe_word::result);
  result.call_id = Json::of(call_id);
  return {{saying(Role::user, probe_word::question), call, result}, std::move(arguments), true};
}

std::string probe_tools_json() {
  return fmt::format(
      R"([{{"type":"function","function":{{"name":"{}","description":"A tool.","parameters":)"
      R"({{"type":"object","properties":{{"{}":{{"type":"string","description":"A text."}}}}}}}}}}])",
      probe_word::tool, probe_word::parameter);
}

std::string after_question(std::string_view prompt) {
  return std::string(text_after(prompt, probe_word::question).value_or(""));
}

std::optional<std::string_view> text_after(std::string_view prompt, std::string_view word) {
  const std::size_t place = prompt.find(word);
  if (place == std::string_view::npos) return std::nullopt;
  return prompt.substr(place + word.size());
}

std::optional<std::string_view> text_between(std::string_view prompt, std::string_view first,
                                             std::string_view second) {
  const auto rest = text_after(prompt, first);
  if (!rest || !rest->contains(second)) return std::nullopt;
  return rest->substr(0, rest->find(second));
}

}  // namespace tazuna
