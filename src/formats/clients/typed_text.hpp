#pragma once

#include <string>
#include <vector>

#include "base/chat/request.hpp"

// Editors send files, pages and notes of their own in the user's message. This finds what the
// person typed among them.

namespace tazuna {

struct TypedText {
  std::string text;
  bool follows_code = false;                     // that the client put before it
  std::vector<std::string> attached_tools = {};  // that the person picked for this message
};

TypedText typed_text_of(const Message& message, Wrapping wrapping);
// Whether it has Copilot's block for the user's request.
bool is_from_copilot(const Message& message);
// Whether it is one of Claude Code's own notes, which stand beside what was typed.
bool is_reminder(const Part& part);

}  // namespace tazuna
