#pragma once

#include <string>
#include <string_view>

#include "base/chat/leg.hpp"
#include "formats/engine/adapter.hpp"

// For engines whose chat route cannot resume an open thought, but that take a prompt as raw text.

namespace tazuna {

// The engine's own rendering of the request, and then the leg's text as the model would have
// written it.
std::string raw_prompt(std::string rendered, const LegOrder& leg, const ThoughtBlanks& blanks);

LegCapabilities capabilities_with_raw_route(const LegContext& context, bool answer_needs_chat);

bool opens_thought(std::string_view prompt);
// A wrong kind of prefill loses the thought, doubles its tag or closes the turn, all with a 200.
bool ends_in_closed_thought(std::string_view prompt, std::string_view thought);

}  // namespace tazuna
