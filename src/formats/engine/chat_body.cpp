#include "formats/engine/chat_body.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "base/wire/json_strings.hpp"
#include "formats/reasoning/control_tokens.hpp"

namespace tazuna {
namespace {

std::string part_json(const Part& part) {
  if (part.kind == Part::Kind::text) {
    return JsonObject().text("type", "text").forward("text", part.value).close();
  }
  if (part.kind == Part::Kind::audio_data) {
    const std::string audio =
        JsonObject().forward("data", part.value).forward("format", part.detail).close();
    return JsonObject().text("type", "input_audio").raw("input_audio", audio).close();
  }
  const std::string type = fmt::format("{}_url", name_of(part.kind));
  const std::string place =
      JsonObject().forward("url", part.value).forward("detail", part.detail).close();
  return JsonObject().text("type", type).raw(type, place).close();
}

void add_content(JsonObject& object, const std::vector<Part>& parts) {
  if (parts.empty()) {
    object.text("content", "");
  } else if (parts.size() == 1 && parts[0].kind == Part::Kind::text) {
    object.forward("content", parts[0].value);
  } else {
    JsonArray array;
    for (const Part& part : parts) array.raw(part_json(part));
    object.raw("content", array.close());
  }
}

std::string calls_json(const std::vector<PastCall>& calls) {
  JsonArray array;
  for (const PastCall& call : calls) {
    // Engines parse the arguments, and fail on none at all.
    const std::string_view arguments =
        call.arguments.text().empty() ? R"("{}")" : call.arguments.raw();
    array.raw(JsonObject()
                  .forward("id", call.id)
                  .text("type", "function")
                  .raw("function",
                       JsonObject().forward("name", call.name).raw("arguments", arguments).close())
                  .close());
  }
  return array.close();
}

std::string message_json(const Message& message) {
  JsonObject object;
  object.text("role", name_of(message.role));
  add_content(object, message.parts);
  // Each engine reads one of the two names and drops the other.
  object.forward("reasoning", message.thought).forward("reasoning_content", message.thought);
  if (!message.calls.empty()) object.raw("tool_calls", calls_json(message.calls));
  return object.forward("tool_call_id", message.call_id).forward("name", message.author).close();
}

// An escape could spell a part of a control token.
bool is_plain_json(std::string_view json, const ControlTokens& tokens, Defuse what) {
  return !json.contains("\\u") && !json.contains("\\/") && !tokens.found_in(json, what);
}

std::string defused_json(std::string_view json, const ControlTokens& tokens, Defuse what) {
  if (is_plain_json(json, tokens, what)) return std::string(json);
  return change_strings(json, [&](std::string_view text) { return tokens.defuse(text, what); });
}

// The model's earlier output too, since its control tokens were restored on the way out.
void defuse_message(Message& message, const ControlTokens& tokens) {
  const auto defuse = [&](Json& text, Defuse what) {
    if (tokens.found_in(text.text(), what)) text = Json::of(tokens.defuse(text.text(), what));
  };
  const bool is_outside_text = message.role == Role::user || message.role == Role::tool;
  for (Part& part : message.parts) {
    if (part.kind != Part::Kind::text) continue;
    defuse(part.value, is_outside_text ? Defuse::all : Defuse::boundaries);
  }
  for (PastCall& call : message.calls) {
    defuse(call.id, Defuse::all);
    defuse(call.name, Defuse::all);
    if (!is_plain_json(call.arguments.text(), tokens, Defuse::all)) {
      call.arguments = Json::of(defused_json(call.arguments.text(), tokens, Defuse::all));
    }
  }
  for (Json* text : {&message.thought, &message.author, &message.call_id}) {
    defuse(*text, Defuse::all);
  }
  if (tokens.found_in(message.recalled.text(), Defuse::all)) {
    message.recalled =
        Json::of(tokens.defuse_output(std::string(message.recalled.text()), Defuse::all));
  }
}

std::string tools_json(const LegContext& context) {
  JsonArray array;
  for (const Tool& tool : context.prompt.tools) array.raw(declaration_json(tool, context));
  return array.close();
}

// Engines have two names for one of the fields.
bool is_same_field(std::string_view one, std::string_view other) {
  const auto is_penalty = [](std::string_view name) {
    return name == "repetition_penalty" || name == "repeat_penalty";
  };
  return one == other || (is_penalty(one) && is_penalty(other));
}

// Templates allow one, at the start. Any other joins the message before it.
void merge_system(std::vector<Message>& messages, bool also_later) {
  std::vector<Message> merged;
  merged.reserve(messages.size());
  for (Message& message : messages) {
    const bool must_move = message.role == Role::system && !merged.empty() &&
                           (also_later || merged.back().role == Role::system);
    if (must_move && merged.back().role != Role::assistant) {
      std::ranges::move(message.parts, std::back_inserter(merged.back().parts));
      continue;
    }
    if (must_move) message.role = Role::user;
    merged.push_back(std::move(message));
  }
  messages = std::move(merged);
}

void add_system_note(std::vector<Message>& messages, const std::string& notice) {
  if (messages.front().role == Role::system) {
    messages.front().surround_text("", "\n\n" + notice);
  } else {
    messages.insert(messages.begin(),
                    {.role = Role::system, .parts = {{.value = Json::of(notice)}}});
  }
}

void add_notes(Message& message, std::string_view notes) {
  if (!notes.empty()) message.surround_text("", fmt::format("\n\n<notes>\n{}\n</notes>", notes));
}

}  // namespace

std::vector<Message> prompt_messages(const LegContext& context, const LegOrder& leg) {
  std::vector<Message> messages = context.prompt.messages;
  merge_system(messages,
               context.prompt.merges_system || !context.probed.history.takes_later_system);
  const bool has_notes = leg.goal == Goal::answer_from_notes || !leg.correction.empty();
  if (messages.back().role == Role::assistant && !context.prompt.only_counts &&
      (has_notes || !adapter_for(context.kind).starts_turn_after_answer)) {
    messages.push_back({.role = Role::user, .parts = {{.value = Json::of("Continue.")}}});
  }
  for (Message& message : messages) defuse_message(message, context.probed.format.control_tokens);
  if (!context.prompt.system_note.empty()) add_system_note(messages, context.prompt.system_note);

  auto message = messages.rbegin();
  for (; message != messages.rend() && message->role != Role::user; ++message) {
    if (message->recalled.given()) message->thought = message->recalled;
  }
  // Templates strip the thoughts before the latest user message, so this one goes in as text.
  if (message != messages.rend() && message->recalled.given()) {
    add_earlier_thought(*message, message->recalled.text());
  }
  HistoryForms forms = context.probed.history;
  // With thinking off, a template may put an empty thought of its own before each answer.
  if (!leg.thinks) forms.thoughts = HistoryForm::fields;
  write_history(messages, forms, context.probed.format);
  if (leg.goal == Goal::answer_from_notes) add_notes(messages.back(), leg.thought);
  add_notes(messages.back(), leg.correction);
  return messages;
}

std::string messages_json(const std::vector<Message>& messages, std::string_view prefill) {
  constexpr std::size_t usual_frame_bytes = 256;
  std::size_t bytes = prefill.size();
  for (const Message& message : messages) {
    bytes += usual_frame_bytes;
    for (const Part& part : message.parts) bytes += part.value.raw().size();
  }
  JsonArray array;
  array.reserve(bytes);
  for (const Message& message : messages) array.raw(message_json(message));
  if (!prefill.empty()) array.raw(prefill);
  return array.close();
}

std::string prefill_in_fields(std::string_view thought, std::string_view answer) {
  JsonObject message;
  message.text("role", "assistant").text("content", answer);
  if (!thought.empty()) message.text("reasoning", thought).text("reasoning_content", thought);
  return message.close();
}

void add_template_arguments(JsonObject& body, TemplateArguments arguments, bool has_effort_field) {
  // Some models take an effort only there, and the field takes only OpenAI's words.
  if (const auto effort = arguments.find(usual_effort_key);
      has_effort_field && effort != arguments.end() &&
      (effort->second == R"("none")" || effort_names.find(trim(effort->second, "\"")))) {
    body.raw(effort->first, effort->second);
    arguments.erase(effort);
  }
  // With Mistral's tokenizer, vLLM refuses even an empty object.
  if (arguments.empty()) return;
  JsonObject object;
  for (const auto& [key, value] : arguments) object.raw(key, value);
  body.raw("chat_template_kwargs", object.close());
}

void add_template_arguments(JsonObject& body, const LegContext& context, const LegOrder& leg) {
  const ReasoningFormat& format = context.probed.format;
  TemplateArguments arguments = format.thinking.arguments(leg.thinks, leg.effort);
  // Where the template cannot be seen, the client may know better how it is asked to think.
  const bool trusts_client = leg.thinks && !context.probed.continues_answer;
  for (const Json& option : context.prompt.template_options) {
    const std::string_view key = option.key();
    if (format.thinking.uses(key) || (is_thinking_argument(key) && !trusts_client)) continue;
    arguments.emplace(format.control_tokens.defuse(key, Defuse::all),
                      defused_json(option.raw(), format.control_tokens, Defuse::all));
  }
  add_template_arguments(body, std::move(arguments), context.probed.takes_effort_field);
}

std::string declaration_json(const Tool& tool, const LegContext& context) {
  return defused_json(tool.declaration.raw(), context.probed.format.control_tokens,
                      Defuse::boundaries);
}

JsonObject rendering_body(const LegContext& context, const LegOrder& leg) {
  JsonObject body;
  body.raw("messages", messages_json(prompt_messages(context, leg)));
  add_template_arguments(body, context, leg);
  if (!context.prompt.tools.empty()) body.raw("tools", tools_json(context));
  return body;
}

JsonObject rendering_body(const Conversation& conversation, bool has_effort_field) {
  JsonObject body;
  body.raw("messages", messages_json(conversation.messages));
  add_template_arguments(body, conversation.arguments, has_effort_field);
  if (conversation.declares_tool) body.raw("tools", probe_tools_json());
  return body;
}

std::vector<Json> sampling_fields(const LegContext& context) {
  std::vector<Json> fields = context.prompt.sampling;
  for (const Json& usual : context.default_sampling) {
    const auto is_same = [&](const Json& it) { return is_same_field(it.key(), usual.key()); };
    if (std::ranges::none_of(fields, is_same)) fields.push_back(usual);
  }
  return fields;
}

JsonObject generation_body(const LegContext& context) {
  JsonObject body;
  body.text("model", context.upstream);
  for (const Json& field : sampling_fields(context)) body.forward(field.key(), field);
  body.forward("logit_bias", context.prompt.logit_bias);
  add_passed_fields(body, context);
  return body;
}

void add_passed_fields(JsonObject& body, const LegContext& context) {
  const auto& passed = context.engine.pass_fields;
  for (const Json& field : context.prompt.extra_fields) {
    if (!contains(passed, field.key())) continue;
    // Engines refuse a minimum that is above the maximum.
    if (field.key() == "min_tokens" && context.max_tokens && field.integer() > context.max_tokens) {
      body.number(field.key(), *context.max_tokens);
    } else {
      body.forward(field.key(), field);
    }
  }
}

void add_inputs(JsonObject& body, const Prompt& prompt) {
  for (const Json& input : prompt.inputs) body.forward(input.key(), input);
}

void add_tools(JsonObject& body, const LegContext& context) {
  const Prompt& prompt = context.prompt;
  if (prompt.tools.empty()) return;  // vLLM refuses a tool_choice without tools.
  body.raw("tools", tools_json(context)).forward("parallel_tool_calls", prompt.parallel_tool_calls);
  switch (prompt.tool_choice.kind) {
    case ToolChoice::Kind::automatic: break;
    case ToolChoice::Kind::none: body.text("tool_choice", "none"); break;
    case ToolChoice::Kind::required: body.text("tool_choice", "required"); break;
    case ToolChoice::Kind::named:
      body.raw("tool_choice",
               JsonObject()
                   .text("type", "function")
                   .raw("function", JsonObject().text("name", prompt.tool_choice.name).close())
                   .close());
  }
}

void add_constraint(JsonObject& body, const LegContext& context) {
  if (context.prompt.constraint)
    adapter_for(context.kind).add_constraint(body, *context.prompt.constraint);
}

std::string grammar_of(const Constraint& form) {
  if (form.kind != "choice") return std::string(form.value.text());
  std::vector<std::string> choices;
  for (const Json& choice : form.value.children()) choices.push_back(json_string(choice.text()));
  return fmt::format("root ::= {}", fmt::join(choices, " | "));
}

void add_logprobs(JsonObject& body, const Prompt& prompt) {
  if (prompt.top_logprobs) {
    body.boolean("logprobs", true).number("top_logprobs", *prompt.top_logprobs);
  }
}

void add_sample_options(JsonObject& body) {
  add_streaming(body.number("temperature", 0).number("max_tokens", sample_tokens));
}

void add_streaming(JsonObject& body) {
  body.boolean("stream", true)
      .raw("stream_options", R"({"include_usage":true,"continuous_usage_stats":true})");
}

}  // namespace tazuna
