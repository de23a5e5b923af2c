#include "formats/engine/ollama/body.hpp"

#include <algorithm>

#include "formats/engine/chat_body.hpp"
#include "formats/reasoning/transcript_text.hpp"

namespace tazuna::ollama {
namespace {

std::string calls_json(const std::vector<PastCall>& calls) {
  JsonArray array;
  for (const PastCall& call : calls) {
    const Json arguments = Json::parse_or_absent(std::string(call.arguments.text()));
    JsonObject function;
    function.forward("name", call.name)
        .raw("arguments", arguments.is(Json::Kind::object) ? arguments.raw() : "{}");
    array.raw(JsonObject().forward("id", call.id).raw("function", function.close()).close());
  }
  return array.close();
}

std::string message_json(const Message& message) {
  JsonObject object;
  object.text("role", name_of(message.role)).text("content", message.text());
  JsonArray images;
  for (const Part& part : message.parts) {
    const std::string_view url = part.value.text();
    if (part.kind == Part::Kind::image) images.raw(json_string(url.substr(url.find(',') + 1)));
  }
  if (const std::string list = images.close(); list != "[]") object.raw("images", list);
  if (!message.calls.empty()) object.raw("tool_calls", calls_json(message.calls));
  return object.forward("thinking", message.thought)
      .forward("tool_call_id", message.call_id)
      .close();
}

// Ollama does not read tool_choice, so the choice is made by what it is shown.
void add_offered_tools(JsonObject& body, const LegContext& context) {
  const Prompt& prompt = context.prompt;
  const ToolChoice& choice = prompt.tool_choice;
  if (prompt.tools.empty() || choice.kind == ToolChoice::Kind::none) return;
  JsonArray tools;
  for (const Tool& tool : prompt.tools) {
    if (choice.kind != ToolChoice::Kind::named || tool.name.text() == choice.name) {
      tools.raw(declaration_json(tool, context));
    }
  }
  body.raw("tools", tools.close());
}

}  // namespace

JsonObject base_body(std::string_view upstream) {
  JsonObject body;
  body.text("model", upstream).boolean("truncate", false).boolean("shift", false);
  return body;
}

std::string messages_json(const std::vector<Message>& messages, std::string_view final_message) {
  JsonArray array;
  for (const Message& message : messages) array.raw(message_json(message));
  if (!final_message.empty()) array.raw(final_message);
  return array.close();
}

void add_conversation(JsonObject& body, const LegContext& context, const LegOrder& leg,
                      std::string_view final_message) {
  body.raw("messages", ollama::messages_json(prompt_messages(context, leg), final_message));
  const ProbedCapabilities& probed = context.probed;
  TemplateArguments arguments = probed.format.thinking.arguments(leg.thinks, leg.effort);
  // Its parser goes by this field even where the prompt does not.
  arguments.emplace(usual_switch_key, leg.thinks ? "true" : "false");
  add_think(body, arguments, probed.may_be_asked_to_think);
  add_offered_tools(body, context);
}

void add_think(JsonObject& body, const TemplateArguments& arguments, bool may_be_asked_to_think) {
  std::string_view value = "true";
  for (const std::string_view key : {usual_switch_key, usual_effort_key}) {
    const auto given = arguments.find(key);
    if (given != arguments.end() && value != "false") value = given->second;
  }
  // Asking a model that cannot think to do so is a 400.
  body.raw("think", may_be_asked_to_think ? value : "false");
}

std::string prefill(PrefillForm form, const LegOrder& leg, const ReasoningFormat& format) {
  JsonObject message;
  message.text("role", "assistant");
  if (form == PrefillForm::inline_tags && leg.has_thought()) {
    const std::string text = format.open + text_after_open(leg, format, Reply::answer_or_call);
    return message.text("content", trim_end(text)).close();
  }
  const std::string_view answer = trim_end(leg.answer);
  const bool needs_blank = answer.empty() && form == PrefillForm::fields_and_blank;
  return message.text("thinking", trim(leg.thought))
      .text("content", needs_blank ? "\n" : answer)
      .close();
}

void add_options(JsonObject& body, const LegContext& context, const LegOrder& leg,
                 std::string_view stops) {
  const auto is_own_spelling = [](const Json& field) { return field.key() == "repeat_penalty"; };
  const std::vector<Json> sampling = sampling_fields(context);
  const bool has_own_spelling = std::ranges::any_of(sampling, is_own_spelling);
  JsonObject options;
  for (const Json& field : sampling) {
    if (field.key() != "repetition_penalty") {
      options.forward(field.key(), field);
    } else if (!has_own_spelling) {
      options.forward("repeat_penalty", field);
    }
  }
  add_passed_fields(options, context);
  if (leg.max_tokens) options.number("num_predict", *leg.max_tokens);
  if (!stops.empty()) options.raw("stop", stops);
  body.raw("options", options.close());
}

void add_format(JsonObject& body, const Prompt& prompt) {
  if (!prompt.wants_json()) return;
  const Json schema = prompt.answer_schema();
  body.raw("format", schema.given() ? schema.raw() : R"("json")");
}

std::optional<Error> unsupported(const LegContext& context) {
  if (context.prompt.logit_bias.given()) {
    return invalid_field("logit_bias", "is not supported by this model's engine; leave it out");
  }
  for (const Message& message : context.prompt.messages) {
    for (const Part& part : message.parts) {
      if (part.kind != Part::Kind::text && part.kind != Part::Kind::image) {
        return invalid_field("messages",
                             "this model's engine takes no audio or video; leave it out");
      }
      if (part.kind == Part::Kind::image && !part.value.text().starts_with("data:")) {
        return invalid_field("messages", "this model's engine fetches no image; send it in base64");
      }
    }
  }
  return std::nullopt;
}

HttpCall render_call(JsonObject& chat_body) {
  return {"/api/chat",
          chat_body.boolean("_debug_render_only", true).boolean("stream", false).close()};
}

std::string rendered_prompt(const Json& reply) {
  return std::string(reply["_debug_info"]["rendered_template"].text());
}

}  // namespace tazuna::ollama
