#pragma once

#include <functional>
#include <optional>
#include <string>

#include "formats/config/settings.hpp"
#include "formats/reasoning/conversations.hpp"
#include "formats/reasoning/reasoning_format.hpp"

// Finds a model's reasoning format by asking its engine. docs/models.md has the method.

namespace tazuna {

// The first few tokens that the model wrote for a question.
struct Sample {
  bool has_labelled_thought = false;  // by the engine's own parser
  std::string text = {};              // with its markers, as far as the engine shows them
};

using Generate = std::function<Sample(const Conversation&)>;

struct DerivedFormat {
  ReasoningFormat format = {};
  bool thinks = false;  // the model was seen to, or its template begins a thought
  bool engine_labels_thought = false;
};

DerivedFormat derive_format(const Render& render, const Generate& generate,
                            const ReasoningSettings& configured);
// For an engine that shows no prompt.
ReasoningFormat configured_format(const ReasoningSettings& configured);

// The steps of derive_format().

ThinkingSwitch derive_switch(const Render& render, const ReasoningSettings& configured);

struct Markers {
  std::string open;
  std::string close;  // all from the thought's end to the answer's start
  ThoughtBlanks blanks = {};
};

// Nothing, if the template never shows a thought's markers.
std::optional<Markers> derive_markers(const Render& render, const ThinkingSwitch& thinking);
// Sets the format's markers. Where a tool call follows only a part of the close, the rest is taken
// to open the answer.
void set_markers(ReasoningFormat& format, const Markers& markers, const Render& render);
// Sets the format's control tokens, and the opening of its calls.
void derive_markup(ReasoningFormat& format, const Render& render);

}  // namespace tazuna
