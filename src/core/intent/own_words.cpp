#include "core/intent/own_words.hpp"

#include <algorithm>
#include <ranges>
#include <utility>

#include "core/intent/prose.hpp"
#include "formats/clients/continue_dev.hpp"
#include "formats/clients/typed_text.hpp"

namespace tazuna {
namespace {

// Some clients put a system message between the two.
const Message* answer_before(const Prompt& prompt, const Message& message) {
  for (const Message* it = &message; it != prompt.messages.data();) {
    --it;
    if (it->role == Role::assistant) return it->calls.empty() ? it : nullptr;
    if (it->role != Role::system) break;
  }
  return nullptr;
}

}  // namespace

OwnWords own_words(const Prompt& prompt) {
  // In Copilot, a user's message without its tags is a hook's output.
  const bool in_copilot = prompt.client->wrapping == Wrapping::closing_block &&
                          std::ranges::any_of(prompt.messages, is_from_copilot);
  bool is_later_round = false;
  bool follows_call = false;
  for (const Message& message : std::views::reverse(prompt.messages)) {
    if (message.role == Role::assistant) {
      // A plain answer ended the loop of whatever came before it.
      if (message.calls.empty() && !follows_call) break;
      is_later_round = true;
      follows_call = false;
    } else if (message.role == Role::tool || continue_dev::tool_of_result(message)) {
      follows_call = true;
    } else if (message.role == Role::user && (!in_copilot || is_from_copilot(message))) {
      TypedText typed = typed_text_of(message, prompt.client->wrapping);
      return {(typed.follows_code ? "[code]\n" : "") + prose_of(typed.text),
              std::move(typed.attached_tools), is_later_round, answer_before(prompt, message)};
    }
  }
  return {};
}

}  // namespace tazuna
