#pragma once

#include <initializer_list>
#include <string>
#include <string_view>

#include "base/chat/leg.hpp"
#include "formats/engine/adapter.hpp"

namespace tazuna {

// What an engine's error means. Its own words go to the client only if `may_quote`, and then
// scrubbed: they can repeat the request, and with it a hidden thought.
Ending read_engine_error(int status, const Json& body, const LegContext& context, bool may_quote);
// What an error that came inside a stream means.
Ending read_error_frame(const Json& frame, const LegContext& context, bool may_quote,
                        bool follows_output);

std::string_view message_of(const Json& body);
// Whether the start of an engine's message has any of these lower-case phrases.
bool says(std::string_view message, std::initializer_list<std::string_view> phrases);
// For words that blame the engine. Further on, a message may be quoting the request.
bool begins_with(std::string_view message, std::initializer_list<std::string_view> phrases);

Ending prompt_too_long(std::optional<Tokens> context);
Ending overloaded(const EngineSettings& engine);
Ending unreadable_output(std::string_view what);
Error key_refused(const EngineSettings& engine);

// The start of `text`, less each word that holds the engine's key or looks like an address.
std::string scrub(std::string_view text, const EngineSettings& engine);

}  // namespace tazuna
