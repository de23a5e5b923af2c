#include "formats/engine/history_forms.hpp"

#include <fmt/core.h>

#include <ranges>
#include <utility>

#include "base/util/text.hpp"

namespace tazuna {
namespace {

constexpr std::string_view probe_question = "ProbeQuestion";
constexpr std::string_view probe_thought = "ProbeEarlierThought";
constexpr std::string_view probe_argument = "ProbeArgument";
constexpr std::string_view probe_result = "ProbeResult";
constexpr std::string_view probe_call_id = "probecall";  // Mistral's templates demand nine letters.

void write_thought_inline(Message& message, const ReasoningFormat& format) {
  if (message.thought.text().empty() || format.is_closed_in(message.text())) return;
  message.surround_text(format.enclose(message.thought.text()), "");
  message.thought = {};
}

// In Hermes' form, which is also the one that the gateway reads when a call comes as text.
void write_calls_inline(Message& message) {
  for (const PastCall& call : std::exchange(message.calls, {})) {
    const std::string_view arguments = trim(call.arguments.text());
    const std::string before = message.text();
    message.surround_text(
        "", fmt::format("{}<tool_call>\n{{\"name\": {}, \"arguments\": {}}}\n</tool_call>",
                        before.empty() || before.ends_with('\n') ? "" : "\n",
                        json_string(call.name.text()), arguments.empty() ? "{}" : arguments));
  }
}

void write_result_inline(Message& message) {
  message.role = Role::user;
  message.call_id = message.author = {};
  message.surround_text("<tool_response>\n", "\n</tool_response>");
}

}  // namespace

void write_history_inline(std::vector<Message>& messages, const HistoryForms& forms,
                          const ReasoningFormat& format) {
  using enum HistoryForm;
  bool is_in_loop = true;
  for (Message& message : std::views::reverse(messages)) {
    if (message.role == Role::user) is_in_loop = false;
    if (is_in_loop && forms.thoughts == inline_text) write_thought_inline(message, format);
    if (forms.calls == inline_text) write_calls_inline(message);
    if (message.role == Role::tool && forms.results == inline_text) write_result_inline(message);
  }
}

std::vector<Message> HistoryProbe::conversation() const {
  const Json id = Json::of(probe_call_id);
  std::vector<Message> messages = {
      {.role = Role::user, .parts = {{.value = Json::of(probe_question)}}},
      {.role = Role::assistant,
       .thought = Json::of(probe_thought),
       .calls = {{id, Json::of("probe"),
                  Json::of(fmt::format(R"({{"q":"{}"}})", probe_argument))}}},
      {.role = Role::tool, .parts = {{.value = Json::of(probe_result)}}, .call_id = id}};
  write_history_inline(messages, forms_, format_);
  return messages;
}

void HistoryProbe::learn(std::string_view prompt) {
  using enum HistoryForm;
  const bool was_inline = forms_ != HistoryForms();
  if (!was_inline && !prompt.contains(probe_question)) {
    is_done_ = true;  // A template that refuses the conversation drops nothing in silence.
    return;
  }
  const auto note = [&](HistoryForm& form, std::string_view word) {
    if (form != dropped && !prompt.contains(word)) form = form == fields ? inline_text : dropped;
  };
  note(forms_.calls, probe_argument);
  note(forms_.results, probe_result);
  note(forms_.thoughts, probe_thought);
  if (forms_.thoughts == inline_text && !model_uses_format_) forms_.thoughts = dropped;
  const bool has_untried_form = forms_.calls == inline_text || forms_.results == inline_text ||
                                forms_.thoughts == inline_text;
  is_done_ = was_inline || !has_untried_form;
}

}  // namespace tazuna
