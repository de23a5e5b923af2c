#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "base/chat/leg.hpp"
#include "base/wire/json_writer.hpp"
#include "formats/engine/adapter.hpp"

// The pieces of an OpenAI-style request. They are written from the gateway's own values, so only
// what it knows of can reach an engine.

namespace tazuna {

// The request's messages as the model is to see them: defused, and with what was recalled or noted.
std::vector<Message> prompt_messages(const LegContext& context, const LegOrder& leg);
// The messages, then `prefill` if given: a final assistant message, as JSON.
std::string messages_json(const std::vector<Message>& messages, std::string_view prefill = {});
std::string prefill_in_fields(std::string_view thought, std::string_view answer);

// The fields that carry these arguments to the template.
void add_template_arguments(JsonObject& body, TemplateArguments arguments, bool has_effort_field);
// Policy's thinking switch and effort, and the rest of the client's chat_template_kwargs.
void add_template_arguments(JsonObject& body, const LegContext& context, const LegOrder& leg);
std::string declaration_json(const Tool& tool, const LegContext& context);

// All that decides the prompt, but the model.
JsonObject rendering_body(const LegContext& context, const LegOrder& leg);
// The same for one of a probe's conversations.
JsonObject rendering_body(const Conversation& conversation, bool has_effort_field = false);
// The request's sampling fields, and the model's defaults for those that it leaves out.
std::vector<Json> sampling_fields(const LegContext& context);
// The model, sampling values and passed fields.
JsonObject generation_body(const LegContext& context);
void add_passed_fields(JsonObject& body, const LegContext& context);
void add_inputs(JsonObject& body, const Prompt& prompt);
void add_tools(JsonObject& body, const LegContext& context);
void add_constraint(JsonObject& body, const LegContext& context);
// A choice or a grammar, in GBNF.
std::string grammar_of(const Constraint& form);
void add_logprobs(JsonObject& body, const Prompt& prompt);
// For the short generation of a probe.
void add_sample_options(JsonObject& body);
// Asks for a running token count on each chunk.
void add_streaming(JsonObject& body);

}  // namespace tazuna
