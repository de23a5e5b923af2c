#include <fmt/core.h>

#include <algorithm>

#include "base/util/text.hpp"
#include "formats/dialect/reading.hpp"
#include "formats/dialect/responses.hpp"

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
    if (type == "input_image") {
      refuse_if_used(part["file_id"], "send image_url");
      const Json detail = part["detail"].string();
      parts.push_back({Part::Kind::image, part["image_url"].required().string(),
                       detail.text() == "original" ? Json() : detail});
    } else {
      if (type != "input_text" && type != "output_text") {
        refuse_type(part, "input_text, output_text or input_image");
      }
      parts.push_back({.value = part["text"].required().string()});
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

void read_item(const Field& item, std::vector<Message>& messages) {
  const std::string type = item.required()["type"].given() ? type_of(item) : "message";
  if (type == "message") {
    read_message(item, messages);
  } else if (type == "reasoning") {
    read_reasoning(item, messages);
  } else if (type == "function_call") {
    assistants_message(messages).calls.push_back(
        {item["call_id"].required().string(), Json::of(full_name(item["namespace"], item["name"])),
         read_arguments(item["arguments"])});
  } else if (type == "function_call_output") {
    messages.push_back({.role = Role::tool,
                        .parts = read_parts(item["output"].required()),
                        .call_id = item["call_id"].required().string()});
  } else {
    refuse_type(item, "message, reasoning, function_call or function_call_output");
  }
}

void read_tools(const Field& body, Request& request) {
  const auto add = [&](const Field& tool, const Field& space) {
    if (type_of(tool) != "function") refuse_type(tool, "function tools, which the client runs");
    request.tools.push_back(
        make_tool(full_name(space, tool["name"]), tool["description"], tool["parameters"]));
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
    if (type_of(choice) != "function") refuse_type(choice, "function");
    request.tool_choice =
        named_choice(choice["name"], full_name(choice["namespace"], choice["name"]), request.tools);
  } else {
    request.tool_choice = worded_choice(choice, choice.json().text(), request.tools);
  }
  request.parallel_tool_calls = body["parallel_tool_calls"].as(Kind::boolean);
}

Json read_format(const Field& format) {
  const std::string type = format.given() ? type_of(format) : "text";
  if (type == "json_schema") return json_schema_format(format["schema"].required().object());
  if (type == "json_object") return format.json();
  if (type != "text") refuse_type(format, "text, json_object or json_schema");
  return {};
}

void read_request(const Field& body, Request& request) {
  for (const char* name :
       {"previous_response_id", "conversation", "store", "background", "prompt"}) {
    refuse_if_used(body[name],
                   "the gateway stores no responses, so send the whole input each time");
  }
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
  }
  const Field input = body["input"].required();
  if (input.is(Kind::string)) {
    request.messages.push_back({Role::user, read_parts(input)});
  } else {
    for (const Field& item : input.items(max_messages)) read_item(item, request.messages);
  }
  read_tools(body, request);
  request.response_format = read_format(body["text"]["format"]);
  request.answer_limit = body["max_output_tokens"].count(1);
  request.thinking =
      read_thinking(body, body["reasoning"]["effort"], body["thinking_token_budget"]);
  request.cache_key = body["prompt_cache_key"].string().text();
  request.stream = body["stream"].boolean().value_or(false);
  finish_messages(input, request);
  sort_other_fields(body,
                    {"instructions", "input", "tools", "tool_choice", "parallel_tool_calls", "text",
                     "max_output_tokens", "reasoning", "thinking_token_budget", "prompt_cache_key",
                     "stream", "store"},
                    request);
}

}  // namespace

Result<Request> parse_request(std::string body) {
  return read_body(std::move(body), read_request);
}

}  // namespace tazuna::responses
