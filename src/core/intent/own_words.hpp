#pragma once

#include <string>
#include <vector>

#include "base/chat/prompt.hpp"

namespace tazuna {

// What the person typed in the latest human message. Nothing else can grant a tool.
struct OwnWords {
  // Folded, with [code], [quote] and [attachment] in place of what they did not say themselves.
  std::string prose;
  std::vector<std::string> attached_tools = {};  // in Copilot
  bool is_later_round = false;                   // the model has called a tool since
  const Message* answer_before = nullptr;        // the assistant's, right before. In the prompt
};

OwnWords own_words(const Prompt& prompt);

}  // namespace tazuna
