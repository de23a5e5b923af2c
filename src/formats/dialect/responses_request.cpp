#include <fmt/core.h>

#include <algorithm>

#include "base/util/text.hpp"
#include "base/wire/json_writer.hpp"
#include "formats/dialect/reading.hpp"
#include "formats/dialect/responses.hpp"
#include "formats/dialect/thinking_fields.hpp"

namespace tazuna::responses {
namespace {

using Kind = Json::Kind;

constexpr std::size_t max_name_bytes = 256;

std::string full_name(const Field& space, const Field& name) {
  for (const Field* part : {&space, &name.required()}) {
    if (part->string().text().size() <= max_name_bytes) continue;
    part->refuse(fmt::format("must be at most {} bytes long", max_name_bytes));
    return {};
  }
  return fmt::format("{}{}{}", space.json().text(), space.given() ? namespace_separator : "",
                     name.json().text());
}

std::vector<Part> read_parts(const Field& content) {
  if (content.is(Kind::string)) return {{.value = content.json()}};
  std::vector<Part> parts;
  for (const Field& part : content.items(max_parts)) {
    const std::string type = type_of(part);
    if (type == "input_image" && part["image_url"].given()) {
      const Json detail = part["detail"].string();
      parts.push_back({Part::Kind::image, part["image_url"].required().string(),
                       detail.text() == "original" ? Json() : detail});
    } else if (type == "input_text" || type == "output_text" || type == "text" ||
               type == "refusal") {
      parts.push_back({.value = part[type == "refusal" ? type : "text"].required().string()});
    } else {
      parts.push_back(unsupported_part(part));
    }
  }
  return parts;
}

// A thought, a text and calls come as items of their own, and make one message.
Message& assistants_message(std::vector<Message>& messages) {
  if (messages.empty() || messages.back().role != Role::assistant) {
    messages.push_back({Role::assistant});
  }
  return messages.back();
}

void read_message(const Field& item, std::vector<Message>& messages) {
  const std::string role(item["role"].required().string().text());
  std::vector<Part> parts = read_parts(item["content"].required());
  if (role == "assistant") {
    std::ranges::move(parts, std::back_inserter(assistants_message(messages).parts));
    return;
  }
  if (role != "user" && role != "system" && role != "developer") {
    item["role"].refuse("must be user, assistant, system or developer");
  }
  messages.push_back({role == "user" ? Role::user : Role::system, std::move(parts)});
}

void read_reasoning(const Field& item, std::vector<Message>& messages) {
  std::string thought;
  for (const char* name : {"content", "summary"}) {
    if (!thought.empty()) break;
    for (const Field& part : item[name].items(max_parts)) thought += part["text"].string().text();
  }
  if (!thought.empty()) assistants_message(messages).thought = Json::of(thought);
}

Json arguments_of(const Field& call) {
  if (type_of(call) == "function_call") return read_arguments(call["arguments"]);
  return Json::of(JsonObject().text(custom_parameter, call["input"].string().text()).close());
}

void read_item(const Field& item, Request& request) {
  std::vector<Message>& messages = request.messages;
  std::string type = item.required()["role"].given() ? "message" : "item_reference";
  if (item["type"].given()) type = type_of(item);
  if (type == "message") {
    read_message(item, messages);
  } else if (type == "reasoning") {
    read_reasoning(item, messages);
  } else if (type == "item_reference") {
    assistants_message(messages).references.emplace_back(
        utf8_head(item["id"].required().string().text(), max_name_bytes));
  } else if (type == "function_call" || type == "custom_tool_call") {
    assistants_message(messages).calls.push_back(
        {item["call_id"].required().string(), Json::of(full_name(item["namespace"], item["name"])),
         arguments_of(item)});
  } else if (type == "function_call_output" || type == "custom_tool_call_output") {
    messages.push_back({.role = Role::tool,
                        .parts = read_parts(item["output"].required()),
                        .call_id = item["call_id"].required().string()});
  } else if (type.ends_with("_call") || type.ends_with("_output")) {
    // Another server's own tools, in a conversation that began there.
    if (request.dropped.size() < max_tools) request.dropped.push_back(item.json().path());
  } else {
    refuse_type(item, "message, reasoning, item_reference, or a call or its output");
  }
}

// No engine holds one parameter to a grammar, so the model is only told of it.
Tool custom_tool(const Field& tool, const std::string& name, Request& request) {
  JsonObject text;
  text.text("type", "string");
  if (const Json grammar = tool["format"]["definition"].string(); grammar.given()) {
    text.text("description", fmt::format("It must follow this grammar:\n{}", grammar.text()));
    request.dropped.push_back(tool["format"].json().path());
  }
  const std::string schema =
      fmt::format(R"({{"type":"object","properties":{{"{0}":{1}}},"required":["{0}"]}})",
                  custom_parameter, text.close());
  return make_tool(name, tool["description"], tool.at(Json::parse_or_absent(schema)),
                   tool.at(Json::parse_or_absent("true")));
}

void read_tools(const Field& body, Request& request) {
  const auto add = [&](const Field& tool, const Field& space) {
    const std::string type = type_of(tool);
    if (type != "function" && type != "custom")
      refuse_type(tool, "function or custom tools, which the client runs");
    const std::string name = full_name(space, tool["name"]);
    request.tools.push_back(type == "custom" ? custom_tool(tool, name, request)
                                             : make_tool(name, tool["description"],
                                                         tool["parameters"], tool["strict"]));
  };
  for (const Field& tool : body["tools"].items(max_tools)) {
    const std::string type = type_of(tool);
    if (type == "namespace") {
      for (const Field& inner : tool["tools"].items(max_tools)) add(inner, tool["name"].required());
    } else if (type.starts_with("web_search")) {
      request.hosted_tools.emplace_back("web_search");  // Codex sends it unasked.
    } else {
      add(tool, tool["namespace"]);
    }
    if (request.tools.size() > max_tools) {
      body["tools"].refuse(fmt::format("must be at most {} in all", max_tools));
      return;
    }
  }

  const Field choice = body["tool_choice"];
  if (choice.is(Kind::object)) {
    if (type_of(choice) != "function" && type_of(choice) != "custom")
      refuse_type(choice, "function or custom");
    request.tool_choice =
        named_choice(choice["name"], full_name(choice["namespace"], choice["name"]), request.tools);
  } else {
    request.tool_choice = worded_choice(choice, choice.json().text(), request.tools);
  }
  request.parallel_tool_calls = body["parallel_tool_calls"].boolean_json();
}

Json read_format(const Field& format) {
  const std::string type = format.given() ? type_of(format) : "text";
  if (type == "json_schema") return json_schema_format(format["schema"].required().object());
  if (type == "json_object") return format.json();
  if (type != "text") refuse_type(format, "text, json_object or json_schema");
  return {};
}

void read_request(const Field& body, Request& request) {
  refuse_if_used(body["conversation"], "use previous_response_id");
  refuse_if_used(body["prompt"], "send instructions and input");
  request.previous_response =
      utf8_head(body["previous_response_id"].string().text(), max_name_bytes);
  request.store = body["store"].boolean().value_or(true);
  if (body["top_logprobs"].count(0) > 0) {
    refuse_if_used(body["top_logprobs"], "use /v1/chat/completions");
  }
  for (const Field& item : body["include"].items(max_parts)) {
    if (item.string().text().ends_with("logprobs")) {
      refuse_if_used(item, "use /v1/chat/completions");
    }
  }

  request.merges_system = true;
  if (const Json instructions = body["instructions"].string(); !instructions.text().empty()) {
    request.messages.push_back({Role::system, {{.value = instructions}}});
    request.has_instructions = true;
  }
  const Field input = body["input"].required();
  if (input.is(Kind::string)) {
    request.messages.push_back({Role::user, read_parts(input)});
  } else {
    for (const Field& item : input.items(max_messages)) read_item(item, request);
  }
  read_tools(body, request);
  request.response_format = read_format(body["text"]["format"]);
  request.answer_limit = body["max_output_tokens"].limit(1);
  request.thinking = read_thinking(body);
  request.cache_key = body["prompt_cache_key"].string().text();
  request.stream = body["stream"].boolean().value_or(false);
  request.background = body["background"].boolean().value_or(false);
  if (request.background && request.stream) {
    body["stream"].refuse("is not supported with background; fetch the response by its id instead");
  }
  if (request.background && request.store == false) {
    body["store"].refuse("must be true with background, since the response is fetched later");
  }
  finish_messages(input, request);
  sort_other_fields(body,
                    {"instructions", "input", "tools", "tool_choice", "parallel_tool_calls", "text",
                     "max_output_tokens", "reasoning", "thinking_token_budget", "prompt_cache_key",
                     "stream", "store", "previous_response_id", "background"},
                    request);
}

}  // namespace

Result<Request> parse_request(std::string body) {
  return read_body(std::move(body), read_request);
}

}  // namespace tazuna::responses
