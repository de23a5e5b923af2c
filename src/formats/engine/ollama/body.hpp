#pragma once

#include <string>
#include <string_view>

#include "base/chat/leg.hpp"
#include "base/wire/json_writer.hpp"
#include "formats/engine/adapter.hpp"

// The pieces of a request to Ollama's native API.

namespace tazuna::ollama {

// The model, and the fields that keep Ollama from shortening a prompt in silence.
JsonObject base_body(std::string_view upstream);

std::string messages_json(const std::vector<Message>& messages,
                          std::string_view final_message = {});
// Adds the messages, then `final_message` if given, the tools and the thinking switch.
void add_conversation(JsonObject& body, const LegContext& context, const LegOrder& leg,
                      std::string_view final_message = {});
// Ollama has one field for the switch and the effort.
void add_think(JsonObject& body, const TemplateArguments& arguments, bool may_be_asked_to_think);
// A final assistant message with a closed thought.
std::string prefill(PrefillForm form, const LegOrder& leg, const ReasoningFormat& format);
void add_options(JsonObject& body, const LegContext& context, const LegOrder& leg,
                 std::string_view stops = {});
void add_format(JsonObject& body, const Prompt& prompt);

std::optional<Error> unsupported(const LegContext& context);

// Makes a chat body ask only for its prompt, and reads that from the reply.
HttpCall render_call(JsonObject& chat_body);
std::string rendered_prompt(const Json& reply);

}  // namespace tazuna::ollama
