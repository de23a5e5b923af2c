#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "base/chat/leg.hpp"
#include "formats/reasoning/reasoning_format.hpp"

// A leg's transcript as the model wrote it. Its prompt must begin with exactly the tokens of the
// leg before, or the engine reads it all again. Engines' parsers drop some of the blanks around the
// markers, so those are filled in as the template writes them.

namespace tazuna {

// What the model is left to write after a closed thought that has no answer yet.
enum class Reply : std::uint8_t { answer, answer_or_call };

// All that stands between the two markers.
std::string closed_thought_text(const LegOrder& leg, const ThoughtBlanks& blanks);
// All that follows the closing marker.
std::string answer_text(const LegOrder& leg, const ReasoningFormat& format, Reply reply);
// All that follows the opening marker, as far as the leg's goal has it.
std::string text_after_open(const LegOrder& leg, const ReasoningFormat& format, Reply reply);
// All that follows a rendered prompt.
std::string text_after_prompt(std::string_view prompt, const LegOrder& leg,
                              const ReasoningFormat& format, Reply reply);

}  // namespace tazuna
