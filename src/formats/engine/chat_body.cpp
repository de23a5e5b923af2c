#include "formats/engine/chat_body.hpp"

#include <fmt/core.h>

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
  return JsonObject()
      .text("type", "image_url")
      .raw("image_url",
           JsonObject().forward("url", part.value).forward("detail", part.detail).close())
      .close();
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

void defuse_in_place(Json& text, Defuse what) {
  if (needs_defusing(text.text(), what)) text = Json::of(defuse(text.text(), what));
}

// An escape could spell a part of a control token.
bool is_plain_json(std::string_view json, Defuse what) {
  return !json.contains("\\u") && !json.contains("\\/") && !needs_defusing(json, what);
}

std::string defuse_strings(std::string_view json, Defuse what) {
  return change_strings(json, [&](std::string_view text) { return defuse(text, what); });
}

// The model's earlier output too, since its control tokens were restored on the way out.
void defuse_message(Message& message) {
  const bool is_outside_text = message.role == Role::user || message.role == Role::tool;
  for (Part& part : message.parts) {
    if (part.kind != Part::Kind::text) continue;
    defuse_in_place(part.value, is_outside_text ? Defuse::all : Defuse::boundaries);
  }
  for (PastCall& call : message.calls) {
    defuse_in_place(call.id, Defuse::all);
    defuse_in_place(call.name, Defuse::all);
    if (!is_plain_json(call.arguments.text(), Defuse::all)) {
      call.arguments = Json::of(defuse_strings(call.arguments.text(), Defuse::all));
    }
  }
  for (Json* text : {&message.thought, &message.author, &message.call_id}) {
    defuse_in_place(*text, Defuse::all);
  }
  if (needs_defusing(message.recalled.text(), Defuse::all)) {
    message.recalled = Json::of(defuse_output(std::string(message.recalled.text()), Defuse::all));
  }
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

}  // namespace

std::vector<Message> prompt_messages(const LegContext& context, const LegOrder& leg) {
  std::vector<Message> messages = context.prompt.messages;
  merge_system(messages, context.prompt.merges_system);
  std::ranges::for_each(messages, defuse_message);
  if (!context.prompt.system_note.empty()) add_system_note(messages, context.prompt.system_note);

  auto message = messages.rbegin();
  for (; message != messages.rend() && message->role != Role::user; ++message) {
    if (message->recalled.given()) message->thought = message->recalled;
  }
  // Templates strip the thoughts before the latest user message, so this one goes in as text.
  if (message != messages.rend() && message->recalled.given()) {
    message->surround_text(
        fmt::format("<your_earlier_reasoning>\n{}\n</your_earlier_reasoning>\n\n",
                    trim(message->recalled.text())),
        "");
  }
  HistoryForms forms = context.probed.history;
  // With thinking off, a template may put an empty thought of its own before each answer.
  if (!leg.thinks) forms.thoughts = HistoryForm::fields;
  write_history_inline(messages, forms, context.probed.format);
  if (leg.goal == Goal::answer_from_notes && !leg.thought.empty()) {
    messages.back().surround_text("", fmt::format("\n\n<notes>\n{}\n</notes>", leg.thought));
  }
  if (!leg.correction.empty()) {
    messages.back().surround_text("", fmt::format("\n\n<notes>\n{}\n</notes>", leg.correction));
  }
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

std::string template_options_json(const ReasoningFormat& format, bool thinks,
                                  std::span<const Json> clients_options) {
  JsonObject options;
  for (const Json& option : clients_options) {
    if (!contains(format.switches, option.key())) options.raw(option.key(), option.raw());
  }
  format.write_switches(options, thinks);
  return options.close();
}

std::string template_options_json(const LegContext& context, const LegOrder& leg) {
  return template_options_json(context.probed.format, leg.thinks, context.prompt.template_options);
}

std::string declaration_json(const Tool& tool) {
  const std::string_view raw = tool.declaration.raw();
  return is_plain_json(raw, Defuse::boundaries) ? std::string(raw)
                                                : defuse_strings(raw, Defuse::boundaries);
}

std::string tools_json(const Prompt& prompt) {
  JsonArray array;
  for (const Tool& tool : prompt.tools) array.raw(declaration_json(tool));
  return array.close();
}

JsonObject rendering_body(const LegContext& context, const LegOrder& leg) {
  JsonObject body;
  body.raw("messages", messages_json(prompt_messages(context, leg)))
      .raw("chat_template_kwargs", template_options_json(context, leg));
  if (!context.prompt.tools.empty()) body.raw("tools", tools_json(context.prompt));
  return body;
}

JsonObject generation_body(const LegContext& context) {
  JsonObject body;
  body.text("model", context.upstream);
  for (const Json& field : context.prompt.sampling) body.forward(field.key(), field);
  body.forward("logit_bias", context.prompt.logit_bias);
  add_passed_fields(body, context);
  return body;
}

void add_passed_fields(JsonObject& body, const LegContext& context) {
  const auto& passed = context.engine.pass_fields;
  for (const Json& field : context.prompt.extra_fields) {
    if (contains(passed, field.key())) body.forward(field.key(), field);
  }
}

void add_tools(JsonObject& body, const Prompt& prompt) {
  if (prompt.tools.empty()) return;  // vLLM refuses a tool_choice without tools.
  body.raw("tools", tools_json(prompt)).forward("parallel_tool_calls", prompt.parallel_tool_calls);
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

void add_logprobs(JsonObject& body, const Prompt& prompt) {
  if (prompt.top_logprobs) {
    body.boolean("logprobs", true).number("top_logprobs", *prompt.top_logprobs);
  }
}

void add_streaming(JsonObject& body) {
  body.boolean("stream", true)
      .raw("stream_options", R"({"include_usage":true,"continuous_usage_stats":true})");
}

}  // namespace tazuna
