#include "formats/dialect/openai_request.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "base/util/text.hpp"
#include "formats/dialect/reading.hpp"
#include "formats/dialect/thinking_fields.hpp"

namespace tazuna::openai {
namespace {

using Kind = Json::Kind;

constexpr std::size_t max_alternatives = 10'000;

Role read_role(const Field& field) {
  const Json name = field.required().string();
  if (name.text() == "system" || name.text() == "developer") return Role::system;
  if (name.text() == "assistant") return Role::assistant;
  if (name.text() == "tool" || name.text() == "function") return Role::tool;
  if (name.text() != "user") field.refuse("must be system, developer, user, assistant or tool");
  return Role::user;
}

Part read_media(Part::Kind kind, const Field& media) {
  const bool bare = media.required().is(Kind::string);
  const Json url = (bare ? media : media["url"]).required().string();
  return {kind, url, bare ? Json() : media["detail"].string()};
}

Part read_part(const Field& part) {
  if (part.is(Kind::string)) return {.value = part.json()};
  const std::string type = type_of(part);
  for (const Part::Kind kind : {Part::Kind::image, Part::Kind::video, Part::Kind::audio}) {
    if (type == fmt::format("{}_url", name_of(kind))) return read_media(kind, part[type]);
  }
  if (type == "input_audio") {
    return {Part::Kind::audio_data, part[type].required()["data"].required().string(),
            part[type]["format"].string()};
  }
  if (type == "refusal") return {.value = part[type].required().string()};
  if (type != "text" && type != "input_text" && type != "output_text")
    return unsupported_part(part);
  return {.value = part["text"].required().string()};
}

// Some clients send a thought back as a part.
void take_thought_from_parts(Message& message) {
  std::erase_if(message.parts, [&](const Part& part) {
    const std::string_view type = part.value["type"].text();
    if (type != "thinking" && type != "reasoning" && type != "redacted_thinking") return false;
    const Json text = part.value[part.value["text"].given() ? "text" : type];
    if (message.thought.text().empty() && text.is(Kind::string)) message.thought = text;
    return true;
  });
}

std::vector<Part> read_content(const Field& content) {
  if (content.is(Kind::string)) return {{Part::Kind::text, content.json()}};
  if (content.given() && !content.is(Kind::array)) {
    content.refuse("must be a string, or an array of parts");
  }
  std::vector<Part> parts;
  for (const Field& part : content.items(max_parts)) parts.push_back(read_part(part));
  return parts;
}

Message read_message(const Field& field) {
  Message message{.role = read_role(field.required()["role"]), .author = field["name"].string()};
  if (message.role == Role::user || message.role == Role::system) field["content"].required();
  message.parts = read_content(field["content"]);
  if (message.role == Role::tool) message.call_id = field["tool_call_id"].string();
  if (message.role != Role::assistant) return message;

  message.thought = field["reasoning_content"].string();
  for (const char* name : {"reasoning", "cot_summary"}) {
    if (message.thought.text().empty()) message.thought = field[name].string();
  }
  take_thought_from_parts(message);
  for (const Field& call : field["tool_calls"].items(max_tools)) {
    const bool is_custom = call["custom"].given();
    const Field function = call[is_custom ? "custom" : "function"];
    const Json arguments = read_arguments(function[is_custom ? "input" : "arguments"]);
    message.calls.push_back(
        {call["id"].string(), function.required()["name"].required().string(), arguments});
  }
  return message;
}

ToolChoice read_tool_choice(const Field& field, const std::vector<Tool>& tools) {
  if (!field.is(Kind::object)) return worded_choice(field, field.json().text(), tools);
  const Field name = field["function"]["name"];
  return named_choice(name, std::string(name.required().string().text()), tools);
}

Json read_response_format(const Field& field) {
  if (!field.given()) return {};
  const Json type = field["type"].required().string();
  if (type.text() == "text") return {};
  if (type.text() == "json_schema") {
    field["json_schema"].required()["schema"].object();
  } else if (type.text() != "json_object") {
    field["type"].refuse("must be text, json_object or json_schema");
  }
  return field.json();
}

void read_form(const Field& field, const std::string& kind, Request& request) {
  if (request.has_output_format()) field.refuse("is a second format; send only one");
  if (kind == "json") {
    const Json schema = field.is(Kind::string)
                            ? Json::parse_or_absent(std::string(field.json().text()))
                            : field.json();
    if (!schema.is(Kind::object)) field.refuse("must be a JSON schema");
    request.response_format = json_schema_format(schema);
    return;
  }
  for (const Field& text : kind == "choice" ? field.items(max_alternatives) : std::vector{field}) {
    text.string();
  }
  request.constraint = {kind, field.json()};
}

}  // namespace

std::vector<Tool> read_tools(const Field& field) {
  std::vector<Tool> tools;
  for (const Field& tool : field.items(max_tools)) {
    if (tool["type"].string().text() != "function") tool["type"].refuse("must be function");
    const Field function = tool["function"];
    function["parameters"].object();
    tools.push_back({function.required()["name"].required().string(), tool.json()});
  }
  return tools;
}

// Under each engine's names for them.
void read_format(const Field& body, Request& request) {
  request.response_format = read_response_format(body["response_format"]);
  refuse_if_used(body["structural_tag"], "use json, regex, choice or grammar");
  for (const auto& [name, kind] : {std::pair{"json_schema", "json"},
                                   {"regex", "regex"},
                                   {"grammar", "grammar"},
                                   {"ebnf", "grammar"}}) {
    if (body[name].given() && body[name].json().raw() != R"("")")
      read_form(body[name], kind, request);
  }
  const Field group = body["structured_outputs"];
  refuse_if_used(group["structural_tag"], "use json, regex, choice or grammar");
  if (group["json_object"].boolean() == true) {
    if (request.has_output_format())
      group["json_object"].refuse("is a second format; send only one");
    request.response_format = Json::parse_or_absent(R"({"type":"json_object"})");
  }
  for (const std::string kind : {"json", "regex", "choice", "grammar"}) {
    for (const Field& field : {group[kind], body["guided_" + kind]}) {
      if (field.given()) read_form(field, kind, request);
    }
  }
}

std::optional<Tokens> read_answer_limit(const Field& body, Tokens min) {
  std::optional<Tokens> lowest;
  for (const char* name : {"max_tokens", "max_completion_tokens", "n_predict"}) {
    if (const auto limit = body[name].limit(min))
      lowest = std::min(*limit, lowest.value_or(*limit));
  }
  return lowest;
}

void read_logprobs(const Field& body, Request& request) {
  const Field top = body["top_logprobs"];
  if (top.count(0) > max_top_logprobs) {
    top.refuse(fmt::format("must be at most {}", max_top_logprobs));
  }
  if (body["logprobs"].boolean() == true) {
    request.top_logprobs = top.count(0).value_or(0);
  } else if (top.count(0) > 0) {
    top.refuse("needs logprobs: true");
  }
}

void read_chat(const Field& body, Request& request) {
  const Field messages = body["messages"];
  for (const Field& item : messages.required().items(max_messages)) {
    request.messages.push_back(read_message(item));
  }
  request.cache_key = body["prompt_cache_key"].string().text();
  request.tools = read_tools(body["tools"]);
  request.tool_choice = read_tool_choice(body["tool_choice"], request.tools);
  request.parallel_tool_calls = body["parallel_tool_calls"].boolean_json();
  read_format(body, request);
  read_logprobs(body, request);
  request.logit_bias = read_logit_bias(body["logit_bias"]);
  request.stop = read_stop(body["stop"]);
  request.answer_limit = read_answer_limit(body, 1);
  request.thinking = read_thinking(body);
  read_streaming(body, request);
  const bool wants_new_turn = body["continue_final_message"].boolean() == false ||
                              (body["add_generation_prompt"].boolean() == true &&
                               body["continue_final_message"].boolean() != true);
  finish_messages(messages, request, wants_new_turn);
  sort_other_fields(body,
                    {"messages", "stream", "stream_options", "n", "stop", "tools", "tool_choice",
                     "parallel_tool_calls", "max_tokens", "max_completion_tokens", "n_predict",
                     "prompt_cache_key", "logprobs", "top_logprobs", "logit_bias",
                     "continue_final_message", "add_generation_prompt"},
                    request, Formats::were_read);
}

Json read_logit_bias(const Field& field) {
  const std::vector<Json> biases = field.object().children();
  const auto is_valid = [](const Json& it) {
    return parse_integer(it.key()) >= 0 && it.number() >= -100 && it.number() <= 100;
  };
  if (!std::ranges::all_of(biases, is_valid)) {
    field.refuse("must map token ids to numbers from -100 to 100");
  }
  return biases.empty() ? Json() : field.json();
}

void read_streaming(const Field& body, Request& request) {
  request.stream = body["stream"].boolean().value_or(false);
  request.stream_usage = body["stream_options"]["include_usage"].boolean().value_or(false);
  const Tokens choices = body["n"].count(1).value_or(1);
  if (choices * std::max<Tokens>(std::ssize(request.completion_prompts), 1) > max_choices) {
    body["n"].refuse(
        fmt::format("asks for over {} choices in all; send several requests", max_choices));
    return;
  }
  request.choices_per_prompt = static_cast<int>(choices);
}

std::vector<Message> parse_messages(const Json& array) {
  std::optional<Error> mistake;
  std::vector<Message> messages;
  for (const Field& item : Field(array, mistake).items(max_messages)) {
    messages.push_back(read_message(item));
  }
  return mistake ? std::vector<Message>() : messages;
}

Result<Request> parse_request(std::string body_text) {
  return read_body(std::move(body_text), read_chat);
}

}  // namespace tazuna::openai
