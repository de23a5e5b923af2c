#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "base/wire/pattern.hpp"
#include "formats/reasoning/control_tokens.hpp"
#include "formats/reasoning/thinking_switch.hpp"

namespace tazuna {

// Where a format's markers come from.
enum class FormatSource : std::uint8_t {
  assumed,  // nothing showed any, so they are the most common ones
  chat_template,
  generation,
  built_in,
  configuration,
};

// The blanks that a template writes around a thought's markers.
struct ThoughtBlanks {
  std::string before_open = {};
  std::string after_open = {};
  std::string before_close = {};
  std::string before_answer = {};
  std::string in_empty_thought = {};

  bool operator==(const ThoughtBlanks&) const = default;
};

// How a model marks its thought, how it is told whether to think, and which text is markup to it.
// Its turn is:  open THOUGHT close answer_open ANSWER answer_close
// No marker or switch is spelled outside this room.
struct ReasoningFormat {
  FormatSource source = FormatSource::assumed;
  std::string open = "<think>";
  std::string close = "</think>";
  // Few families have these two. A tool call stands in their place.
  std::string answer_open = {};
  std::string answer_close = {};  // it may go on into the next turn's markup
  ThoughtBlanks blanks = {.after_open = "\n",
                          .before_close = "\n",
                          .before_answer = "\n\n",
                          .in_empty_thought = "\n\n"};
  bool template_opens = false;  // else the model writes the opening marker
  bool template_opens_when_off = false;
  std::string thought_when_off = {};  // a sentence that the template then writes as the thought
  ThinkingSwitch thinking = usual_switch();
  ControlTokens control_tokens = {};
  // The start of a tool call as the model writes it, to the end of the tool's name.
  std::optional<StreamPattern> call_opening = {};

  bool is_known() const { return source != FormatSource::assumed; }
  // Whether the prompt ends by opening a thought.
  bool is_opened_by(std::string_view prompt) const;
  bool is_closed_in(std::string_view text) const { return text.contains(close); }
  // Whether the prompt ends with just this thought, closed. A wrong kind of prefill loses the
  // thought, doubles its marker or ends the turn, and the engine replies with a 200 all the same.
  bool ends_in_closed_thought(std::string_view prompt, std::string_view thought) const;
  // Whether a thought can stand inside a message's text, as between two tags.
  bool fits_in_text() const;
  // As it stands there, before an earlier answer.
  std::string enclose(std::string_view thought) const;
  // In a sentence or two, for the operator.
  std::string description() const;
};

inline constexpr std::string_view unknown_format_consequences =
    "A thought cannot be closed in the prompt or resumed, so a ceiling and `mode: off` may save "
    "nothing. One that the engine does not label is taken for answer, and cannot be hidden.";

// That of Qwen and DeepSeek. It is what clients send back, and what an unknown model is read for.
const ReasoningFormat& think_tags();

}  // namespace tazuna
