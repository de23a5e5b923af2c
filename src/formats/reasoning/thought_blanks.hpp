#pragma once

#include <string>
#include <string_view>

#include "base/chat/leg.hpp"
#include "formats/reasoning/reasoning_format.hpp"

// A leg's prompt must begin with exactly the tokens of the leg before, or the engine reads it all
// again. Engines' parsers drop some of the blanks around a thought's tags, so those are filled in
// from what a probe saw the template write.

namespace tazuna {

struct ThoughtBlanks {
  // What the engine itself puts in a prompt, or its parser takes out of the output.
  std::string after_open = {};
  std::string before_close = {};
  std::string after_close = {};
  // How the template writes the empty thought that switches thinking off.
  std::string in_empty_thought = "\n\n";
  std::string before_answer = "\n\n";

  // From a prompt with thinking off. One that does not end in an empty thought teaches nothing.
  void learn_empty_thought(const ReasoningFormat& format, std::string_view prompt);
};

std::string_view leading_blanks(std::string_view text);
std::string_view trailing_blanks(std::string_view text);

// All that follows the opening tag: to the end of an open thought, or up to the closing tag.
std::string open_thought_text(const LegOrder& leg, const ThoughtBlanks& blanks);
std::string closed_thought_text(const LegOrder& leg, const ThoughtBlanks& blanks);
// All that follows the closing tag.
std::string answer_text(const LegOrder& leg, const ThoughtBlanks& blanks);

}  // namespace tazuna
