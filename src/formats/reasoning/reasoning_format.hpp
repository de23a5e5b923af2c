#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "base/wire/json_writer.hpp"

namespace tazuna {

// How a family of models marks its thought, and how its template is told whether to think. No
// marker or switch is spelled outside this room.
struct ReasoningFormat {
  std::string open;
  std::string close;
  std::vector<std::string> switches;  // template arguments that are true to think

  // Whether the prompt ends by opening a thought.
  bool is_opened_by(std::string_view prompt) const;
  bool is_closed_in(std::string_view text) const { return text.contains(close); }
  // Whether the prompt ends with just this thought, closed. A wrong kind of prefill loses the
  // thought, doubles its tag or ends the turn, and the engine replies with a 200 all the same.
  bool ends_in_closed_thought(std::string_view prompt, std::string_view thought) const;
  // As it stands before the text of an earlier answer.
  std::string enclose(std::string_view thought) const;
  void write_switches(JsonObject& template_arguments, bool thinks) const;
};

// That of Qwen, DeepSeek, GLM and SmolLM3. Every model is taken to have it.
const ReasoningFormat& think_tags();

}  // namespace tazuna
