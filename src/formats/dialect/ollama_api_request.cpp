#include <fmt/core.h>

#include <algorithm>

#include "base/chat/fields.hpp"
#include "base/util/text.hpp"
#include "base/wire/json_writer.hpp"
#include "formats/dialect/ollama_api.hpp"
#include "formats/dialect/openai_request.hpp"
#include "formats/dialect/reading.hpp"
#include "formats/dialect/thinking_fields.hpp"

namespace tazuna::ollama_api {
namespace {

using Kind = Json::Kind;

// Its images are bare base64. Engines go by the bytes, and not by the type that a URL gives.
std::vector<Part> read_parts(const Field& text, const Field& images) {
  std::vector<Part> parts;
  for (const Field& image : images.items(max_parts)) {
    const std::string url =
        fmt::format("data:image/png;base64,{}", image.required().string().text());
    parts.push_back({Part::Kind::image, Json::of(url)});
  }
  if (text.string().given()) parts.push_back({.value = text.json()});
  return parts;
}

Message read_message(const Field& field) {
  const std::string role = lowercase(field.required()["role"].required().string().text());
  Message message{.parts = read_parts(field["content"], field["images"])};
  if (role == "system") {
    message.role = Role::system;
  } else if (role == "tool") {
    message.role = Role::tool;
    message.call_id = field["tool_call_id"].string();
  } else if (role == "assistant") {
    message.role = Role::assistant;
    message.thought = field["thinking"].string();
    for (const Field& call : field["tool_calls"].items(max_tools)) {
      const Field function = call["function"];
      message.calls.push_back({call["id"].string(), function.required()["name"].required().string(),
                               read_arguments(function["arguments"])});
    }
  } else if (role != "user") {
    field["role"].refuse("must be system, user, assistant or tool");
  }
  return message;
}

// Its calls need no ids, since results follow in their order. Other engines need them.
void pair_calls_with_results(std::vector<Message>& messages) {
  std::vector<Json> unanswered;
  std::size_t number = 0;
  for (Message& message : messages) {
    if (message.role == Role::assistant) unanswered.clear();
    for (PastCall& call : message.calls) {
      if (!call.id.given()) call.id = Json::of(fmt::format("past_{}", number++));
      unanswered.insert(unanswered.begin(), call.id);
    }
    if (message.role != Role::tool || unanswered.empty()) continue;
    if (!message.call_id.given()) message.call_id = unanswered.back();
    unanswered.pop_back();
  }
}

void read_options(const Field& options, Request& request) {
  request.answer_limit = options["num_predict"].limit(1);
  request.stop = read_stop(options["stop"]);
  for (const Json& option : options.object().children()) {
    const std::string_view name = option.key();
    if (!option.given() || name == "num_predict" || name == "stop") continue;
    if (use_of_field(name) == FieldUse::sampling) {
      request.sampling.push_back(options[name].number());
    } else {
      request.dropped.push_back(fmt::format("options.{}", name));
    }
  }
}

Json read_format(const Field& format) {
  if (format.is(Kind::object)) return json_schema_format(format.json());
  if (format.string().text().empty()) return {};
  if (format.json().text() != "json") format.refuse(R"(must be "json", or a JSON schema)");
  return Json::parse_or_absent(R"({"type":"json_object"})");
}

void read_common_fields(const Field& body, Request& request) {
  read_options(body["options"], request);
  request.response_format = read_format(body["format"]);
  request.thinking = read_thinking(body);
  request.stream = body["stream"].boolean().value_or(true);
  openai::read_logprobs(body, request);
}

// A request with nothing to say asks Ollama to load its model. Here that is the engine's business.
void make_load_request(Request& request) {
  request.messages = {{.parts = {{.value = Json::of("")}}}};
  request.only_counts = true;
  request.stream = false;
}

void read_chat(const Field& body, Request& request) {
  for (const Field& item : body["messages"].items(max_messages)) {
    request.messages.push_back(read_message(item));
  }
  request.drops_call_ids = true;
  pair_calls_with_results(request.messages);
  request.tools = openai::read_tools(body["tools"]);
  read_common_fields(body, request);
  if (request.messages.empty()) make_load_request(request);
  finish_messages(body["messages"], request);
  sort_other_fields(
      body, {"messages", "tools", "options", "format", "stream", "logprobs", "top_logprobs"},
      request);
}

void read_generate(const Field& body, Request& request) {
  refuse_if_used(body["suffix"], "put the model's fill-in tokens in prompt, and set raw");
  refuse_if_used(body["template"], "write the whole prompt, and set raw");
  refuse_if_used(body["context"], "send the earlier messages to /api/chat");
  read_common_fields(body, request);
  const Json prompt = body["prompt"].string();
  if (prompt.text().empty()) {
    make_load_request(request);
  } else if (body["raw"].boolean() == true) {
    for (const char* name : {"system", "images"}) refuse_if_used(body[name], "leave out raw");
    request.route = Route::completions;
    request.completion_prompt = prompt;
    request.answer_limit = request.answer_limit.value_or(max_token_count);
  } else {
    if (const Json system = body["system"].string(); !system.text().empty()) {
      request.messages.push_back({Role::system, {{.value = system}}});
    }
    request.messages.push_back({Role::user, read_parts(body["prompt"], body["images"])});
  }
  sort_other_fields(body,
                    {"prompt", "system", "images", "raw", "options", "format", "stream", "logprobs",
                     "top_logprobs"},
                    request);
}

void read_embed(const Field& body, Request& request) {
  const Field input = body[body["prompt"].given() ? "prompt" : "input"].required();
  for (const Field& text : input.is(Kind::array) ? input.items(max_messages) : std::vector{input}) {
    text.required().string();
  }
  request.route = Route::embeddings;
  if (input.given()) request.inputs.push_back(json_member("input", input.json().raw()));
  if (body["dimensions"].count(1)) request.inputs.push_back(body["dimensions"].number());
  for (const char* name : {"truncate", "options", "keep_alive"}) {
    if (body[name].given()) request.dropped.emplace_back(name);
  }
}

}  // namespace

Result<Request> parse_chat(std::string body) {
  return read_body(std::move(body), read_chat);
}

Result<Request> parse_generate(std::string body) {
  return read_body(std::move(body), read_generate);
}

Result<Request> parse_embed(std::string body) {
  return read_body(std::move(body), read_embed);
}

}  // namespace tazuna::ollama_api
