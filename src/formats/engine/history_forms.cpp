#include "formats/engine/history_forms.hpp"

#include <fmt/core.h>

#include <ranges>
#include <utility>

#include "base/chat/transcript.hpp"
#include "base/util/by_name.hpp"
#include "base/util/text.hpp"

namespace tazuna {
namespace {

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

// A call's number is its place in the conversation, so a later round begins with the same prompt.
void rewrite_call_ids(std::vector<Message>& messages, CallIdForm form) {
  ByName<Json> new_ids;
  std::size_t number = 0;
  for (Message& message : messages) {
    for (PastCall& call : message.calls) {
      const Json id = Json::of(form == CallIdForm::with_name
                                   ? fmt::format("functions.{}:{}", call.name.text(), number++)
                                   : fmt::format("c{:08}", number++));
      new_ids.insert_or_assign(std::string(call.id.text()), id);
      call.id = id;
    }
    if (const auto id = new_ids.find(message.call_id.text());
        id != new_ids.end() && message.role == Role::tool) {
      message.call_id = id->second;
    }
  }
}

CallIdForm call_id_form(const Render& render, const ReasoningFormat& format) {
  const auto render_with_id = [&](std::string_view id) {
    Conversation round = tool_round(format.thinking.on, id);
    // Mistral's older tokenizers refuse any thought, which would hide whether the id is refused.
    for (Message& message : round.messages) message.thought = {};
    return render(round);
  };
  const std::string round = render_with_id(probe_word::call_id);
  const std::string call = after_question(round);
  if (call.contains(probe_word::call_id) && !call.contains(probe_word::tool)) {
    return CallIdForm::with_name;
  }
  const bool takes_own_ids = !render_with_id(call_id("probe", 0)).empty();
  return takes_own_ids || round.empty() ? CallIdForm::any : CallIdForm::nine_characters;
}

bool takes_later_system(const Render& render, const ReasoningFormat& format) {
  Conversation chat = two_questions(format.thinking.on);
  chat.messages.insert(chat.messages.end() - 1,
                       {.role = Role::system, .parts = {{.value = Json::of(probe_word::result)}}});
  return render(chat).contains(probe_word::result);
}

HistoryForm next_form_of_thought(HistoryForm form, const ReasoningFormat& format) {
  using enum HistoryForm;
  if (form == fields && format.fits_in_text()) return inline_text;
  return form == fields || form == inline_text ? before_result : dropped;
}

}  // namespace

void write_history(std::vector<Message>& messages, const HistoryForms& forms,
                   const ReasoningFormat& format) {
  using enum HistoryForm;
  if (forms.call_ids != CallIdForm::any) rewrite_call_ids(messages, forms.call_ids);
  bool is_in_loop = true;
  Message* result = nullptr;  // that follows the message
  for (Message& message : std::views::reverse(messages)) {
    if (message.role == Role::user) is_in_loop = false;
    if (is_in_loop && forms.thoughts == inline_text) write_thought_inline(message, format);
    if (is_in_loop && forms.thoughts == before_result && result != nullptr &&
        !message.thought.text().empty()) {
      add_earlier_thought(*result, message.thought.text());
    }
    result = message.role == Role::tool ? &message : nullptr;
    if (forms.calls == inline_text) write_calls_inline(message);
    if (message.role == Role::tool && forms.results == inline_text) write_result_inline(message);
  }
}

void add_earlier_thought(Message& message, std::string_view thought) {
  message.surround_text(
      fmt::format("<your_earlier_reasoning>\n{}\n</your_earlier_reasoning>\n\n", trim(thought)),
      "");
}

HistoryForms derive_history_forms(const Render& render, const ReasoningFormat& format) {
  using enum HistoryForm;
  HistoryForms forms{.call_ids = call_id_form(render, format),
                     .takes_later_system = takes_later_system(render, format)};
  // A template that refuses the conversation drops nothing in silence.
  if (!render(tool_round(format.thinking.on)).contains(probe_word::question)) return forms;
  while (true) {
    Conversation round = tool_round(format.thinking.on);
    write_history(round.messages, forms, format);
    const std::string prompt = render(round);
    const HistoryForms tried = forms;
    if (!prompt.contains(probe_word::argument)) {
      forms.calls = forms.calls == fields ? inline_text : dropped;
    }
    if (!prompt.contains(probe_word::result)) {
      forms.results = forms.results == fields ? inline_text : dropped;
    }
    // A thought's last form depends on the result's.
    if (!prompt.contains(probe_word::thought) && forms == tried) {
      forms.thoughts = next_form_of_thought(forms.thoughts, format);
    }
    if (forms == tried) return forms;
  }
}

}  // namespace tazuna
