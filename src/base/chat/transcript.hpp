#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

#include "base/chat/units.hpp"

namespace tazuna {

struct ToolCall {
  std::string name;
  std::string arguments;

  bool operator==(const ToolCall&) const = default;
};

// Ids are the gateway's own: those of engines can be missing or repeat, and a session is
// recognised by them.
std::string call_id(std::string_view turn_id, std::size_t index);
std::string_view turn_of_call(std::string_view id);

// One token of the answer, as OpenAI's chat format spells it.
struct Logprob {
  std::string json;
  std::size_t bytes = 0;
  std::size_t end = 0;  // its place in the answer, once it has one
};

// The model's output in a turn so far. Every leg starts from it.
struct Transcript {
  std::string thought;
  std::string answer;
  std::vector<ToolCall> calls;  // complete ones only
  Tokens thought_tokens = 0;
  Tokens answer_tokens = 0;
  Tokens markup_tokens = 0;  // tags and blank lines, which count against no limit
  std::vector<Logprob> logprobs = {};
  // The blank lines between the opening tag and the thought, and before the answer. No client gets
  // them, but the next leg's prompt must have them, or the engine reads all that follows again.
  std::string thought_lead = {};
  std::string answer_lead = {};
};

// The part of a transcript that a client is about to get.
struct Output {
  std::string thought = {};
  std::string answer = {};
  std::vector<ToolCall> calls = {};
  std::vector<Logprob> logprobs = {};
  std::string document = {};  // the whole reply, where it is not read token by token

  bool empty() const {
    return thought.empty() && answer.empty() && calls.empty() && logprobs.empty() &&
           document.empty();
  }
};

}  // namespace tazuna
