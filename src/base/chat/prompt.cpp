#include "base/chat/prompt.hpp"

#include <algorithm>

namespace tazuna {

Tokens Prompt::estimated_tokens() const {
  std::size_t bytes = prefill.size() + completion_prompt.text().size();
  for (const Json& input : inputs) bytes += input.raw().size();
  for (const Tool& tool : tools) bytes += tool.declaration.raw().size();
  for (const Message& message : messages) {
    for (const Part& part : message.parts) {
      if (part.kind == Part::Kind::text) bytes += part.value.text().size();
    }
    for (const PastCall& call : message.calls) bytes += call.arguments.text().size();
  }
  return estimate_tokens(bytes) + std::ssize(completion_prompt.children());
}

std::size_t Prompt::bytes() const {
  std::size_t total = body_bytes() - other_prompts_bytes + stored_bytes;
  for (const Message& message : messages) {
    total += message.recalled.raw().size();
    if (!message.from_history) continue;
    for (const PastCall& call : message.calls) total += call.arguments.raw().size();
    for (const Part& part : message.parts) total += sizeof(Part) + part.value.raw().size();
  }
  return total;
}

bool Prompt::is_tool_round() const {
  const auto last = std::find_if(messages.rbegin(), messages.rend(),
                                 [](const Message& it) { return it.role != Role::system; });
  return last != messages.rend() && last->role == Role::tool;
}

bool Prompt::has_media() const {
  return std::ranges::any_of(messages, [](const Message& message) {
    return std::ranges::any_of(message.parts,
                               [](const Part& it) { return it.kind != Part::Kind::text; });
  });
}

bool Prompt::mentions(std::string_view text) const {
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
