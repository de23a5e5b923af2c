#include <fmt/core.h>

#include <algorithm>

#include "base/util/text.hpp"
#include "formats/clients/typed_text.hpp"
#include "formats/dialect/anthropic.hpp"
#include "formats/dialect/reading.hpp"
#include "formats/dialect/thinking_fields.hpp"

namespace tazuna::anthropic {
namespace {

using Kind = Json::Kind;

Part read_image(const Field& block) {
  const Field source = block["source"];
  if (type_of(source) == "url") return {Part::Kind::image, source["url"].required().string()};
  if (type_of(source) != "base64") return unsupported_part(block);
  return {Part::Kind::image,
          Json::of(fmt::format("data:{};base64,{}", source["media_type"].required().string().text(),
                               source["data"].required().string().text()))};
}

Part read_part(const Field& block) {
  const std::string type = type_of(block);
  if (type == "image") return read_image(block);
  if (type == "document") {
    if (type_of(block["source"]) != "text") return unsupported_part(block);
    return {.value = Json::of(fmt::format("<document>\n{}\n</document>",
                                          block["source"]["data"].string().text()))};
  }
  if (type == "tool_reference") {
    return {.value =
                Json::of(fmt::format("Loaded the tool {}.", block["tool_name"].string().text()))};
  }
  if (type != "text") return unsupported_part(block);
  return {.value = block["text"].required().string()};
}

std::vector<Part> read_parts(const Field& content) {
  if (content.is(Kind::string)) return {{.value = content.json()}};
  std::vector<Part> parts;
  for (const Field& block : content.items(max_parts)) parts.push_back(read_part(block));
  return parts;
}

Message read_assistant(const Field& content) {
  Message message{.role = Role::assistant};
  std::string thought;
  for (const Field& block : content.items(max_parts)) {
    const std::string type = type_of(block);
    if (type == "tool_use") {
      message.calls.push_back({block["id"].required().string(), block["name"].required().string(),
                               Json::of(block["input"].required().object().raw())});
    } else if (type == "thinking") {
      thought += block["thinking"].string().text();
    } else if (type != "redacted_thinking") {
      message.parts.push_back(read_part(block));
    }
  }
  if (!thought.empty()) message.thought = Json::of(thought);
  return message;
}

// Tools' results come inside a user's message, and are no words of the user's.
void read_user(const Field& content, std::vector<Message>& messages) {
  Message rest;
  bool has_results = false;
  for (const Field& block : content.items(max_parts)) {
    if (type_of(block) != "tool_result") {
      rest.parts.push_back(read_part(block));
      continue;
    }
    has_results = true;
    messages.push_back({.role = Role::tool,
                        .parts = read_parts(block["content"]),
                        .call_id = block["tool_use_id"].required().string()});
    std::vector<Part>& result = messages.back().parts;
    if (block["is_error"].boolean() == true) {
      result.insert(result.begin(), {.value = Json::of("Error:")});
    }
  }
  if (has_results && rest.parts.empty()) return;
  // Only a person's words end the tool loop.
  if (has_results && std::ranges::all_of(rest.parts, is_reminder)) rest.role = Role::system;
  messages.push_back(std::move(rest));
}

void read_messages(const Field& body, std::vector<Message>& messages) {
  std::vector<Part> system = read_parts(body["system"]);
  // That line differs between requests, and would cost the engine its cache.
  for (Part& part : system) {
    const std::string_view text = part.value.text();
    if (!text.starts_with("x-anthropic-billing-header:")) continue;
    part.value = Json::of(trim_start(text.substr(std::min(text.find('\n'), text.size())), "\r\n"));
  }
  std::erase_if(system, [](const Part& it) { return it.value.raw() == R"("")"; });
  if (!system.empty()) messages.push_back({Role::system, std::move(system)});

  for (const Field& item : body["messages"].required().items(max_messages)) {
    const std::string role(item.required()["role"].required().string().text());
    const Field content = item["content"].required();
    if (role != "user" && role != "assistant" && role != "system") {
      item["role"].refuse("must be user, assistant or system");
    }
    if (role == "system") {
      messages.push_back({Role::system, read_parts(content)});
    } else if (content.is(Kind::string)) {
      messages.push_back({role == "user" ? Role::user : Role::assistant, read_parts(content)});
    } else if (role == "user") {
      read_user(content, messages);
    } else {
      messages.push_back(read_assistant(content));
    }
  }
}

void read_tools(const Field& body, Request& request) {
  for (const Field& tool : body["tools"].items(max_tools)) {
    if (tool["type"].given() && type_of(tool) != "custom") {
      refuse_type(tool, "tools that the client runs, each with its input_schema");
    }
    request.tools.push_back(make_tool(tool["name"].required().string().text(), tool["description"],
                                      tool["input_schema"], tool["strict"]));
  }
  const Field choice = body["tool_choice"];
  if (!choice.given()) return;
  const std::string type = type_of(choice);
  if (type == "tool") {
    request.tool_choice = named_choice(
        choice["name"], std::string(choice["name"].required().string().text()), request.tools);
  } else {
    if (type != "auto" && type != "any" && type != "none") {
      refuse_type(choice, "auto, any, tool or none");
    }
    request.tool_choice = worded_choice(choice, type == "any" ? "required" : type, request.tools);
  }
  if (choice["disable_parallel_tool_use"].boolean() == true) {
    request.parallel_tool_calls = Json::parse_or_absent("false");
  }
}

void read_request(const Field& body, Request& request) {
  request.merges_system = true;
  read_messages(body, request.messages);
  read_tools(body, request);
  for (const Field& format : {body["output_format"], body["output_config"]["format"]}) {
    if (!format.given()) continue;
    if (type_of(format) != "json_schema") refuse_type(format, "json_schema");
    request.response_format = json_schema_format(format["schema"].required().object());
  }
  for (const char* name : {"mcp_servers", "container"}) {
    refuse_if_used(body[name], "the gateway runs no tools");
  }
  request.answer_limit = body["max_tokens"].limit(1);
  request.stop = read_stop(body["stop_sequences"]);
  request.thinking = read_thinking(body);
  request.stream = body["stream"].boolean().value_or(false);
  finish_messages(body["messages"], request);
  sort_other_fields(body,
                    {"system", "messages", "tools", "tool_choice", "output_format", "output_config",
                     "max_tokens", "stop_sequences", "thinking", "stream"},
                    request);
}

}  // namespace

Result<Request> parse_request(std::string body) {
  return read_body(std::move(body), read_request);
}

Result<Request> parse_count(std::string body) {
  return read_body(std::move(body), [](const Field& fields, Request& request) {
    request.only_counts = true;
    read_request(fields, request);
  });
}

}  // namespace tazuna::anthropic
