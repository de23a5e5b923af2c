#include "formats/dialect/reading.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <ranges>

#include "base/chat/fields.hpp"
#include "base/util/text.hpp"
#include "base/wire/json_writer.hpp"
#include "formats/dialect/thinking_fields.hpp"

namespace tazuna {
namespace {

using Kind = Json::Kind;

constexpr std::size_t max_stop_strings = 64;
constexpr std::size_t max_stop_bytes = 256;
constexpr std::size_t max_named_parts = 64;

// A client sends its history again and again, so one such part must not end the conversation. In
// the user's latest message it is what they are asking about, and so is refused.
void replace_unsupported_parts(const Field& list, Request& request) {
  bool is_latest = true;
  for (Message& message : std::views::reverse(request.messages)) {
    const bool may_be_prefill = &message == &request.messages.back();
    is_latest = is_latest && (message.role != Role::assistant || may_be_prefill);
    for (Part& part : message.parts) {
      if (part.kind != Part::Kind::unsupported) continue;
      const Json block = part.value;
      if (is_latest && message.role == Role::user)
        refuse_type(list.at(block), "text, or an image, audio or video in base64");
      if (request.dropped.size() < max_named_parts) request.dropped.push_back(block.path());
      part = {.value = Json::of(
                  fmt::format("[A part of the type {} was left out: it cannot be shown here.]",
                              in_quotes(block["type"].text())))};
    }
  }
}

}  // namespace

Result<Request> read_body(std::string text, void (*read)(const Field& body, Request& request),
                          bool needs_model) {
  auto json = Json::parse(std::move(text));
  if (!json) return std::unexpected(invalid_field("body", "is not valid JSON: " + json.error()));
  if (!json->is(Kind::object)) {
    return std::unexpected(invalid_field("body", "must be a JSON object"));
  }

  std::optional<Error> mistake;
  const Field body(*std::move(json), mistake);
  Request request;
  request.body = body.json();
  if (needs_model) body["model"].required();
  request.model = body["model"].string().text();
  read(body, request);
  if (mistake) return std::unexpected(*std::move(mistake));
  return request;
}

void sort_other_fields(const Field& body, FieldNames known, Request& request, Formats formats) {
  for (const Json& member : body.json().children()) {
    const std::string_view name = member.key();
    if (!member.given() || name == "model" || name == "chat_template_kwargs" ||
        contains(known, name) || (request.route == Route::chat && is_thinking_field(name))) {
      continue;
    }
    switch (use_of_field(name)) {
      case FieldUse::sampling: request.sampling.push_back(body[name].number()); break;
      case FieldUse::format:
        if (formats == Formats::not_read)
          refuse_if_used(body[name], "use this API's own field for a format");
        break;
      case FieldUse::unknown: request.extra_fields.push_back(member); break;
      default: request.dropped.emplace_back(name);
    }
  }
  for (const Json& option : body["chat_template_kwargs"].object().children()) {
    if (escapes_through_template(option)) {
      request.dropped.push_back(fmt::format("chat_template_kwargs.{}", option.key()));
    } else {
      request.template_options.push_back(option);
    }
  }
}

std::string type_of(const Field& field) {
  return std::string(field.required()["type"].required().string().text());
}

void refuse_type(const Field& field, std::string_view allowed) {
  field["type"].refuse(
      fmt::format("{} is not supported here; send {}", in_quotes(type_of(field)), allowed));
}

void refuse_if_used(const Field& field, std::string_view remedy) {
  const Json& value = field.json();
  const bool is_empty = value.raw() == R"("")" || (value.is(Kind::array) && !value.first().given());
  if (field.given() && value.boolean() != false && !is_empty) {
    field.refuse(fmt::format("is not supported; {}", remedy));
  }
}

std::vector<std::string> read_stop(const Field& field) {
  std::vector<std::string> stop;
  for (const Field& item :
       field.is(Kind::string) ? std::vector{field} : field.items(max_stop_strings)) {
    const Json text = item.string();
    if (text.text().size() > max_stop_bytes) {
      item.refuse(fmt::format("must be at most {} bytes long", max_stop_bytes));
    }
    if (!text.text().empty()) stop.emplace_back(text.text());
  }
  return stop;
}

Json read_arguments(const Field& field) {
  if (field.is(Kind::object)) return Json::of(field.json().raw());
  const Json& arguments = field.json();
  const std::string text(field.is(Kind::string) ? arguments.text() : arguments.raw());
  if (!field.given()) return {};
  if (text.empty() || Json::parse_or_absent(text).is(Kind::object)) return arguments;
  return Json::of(JsonObject().text("unparsed_arguments", text).close());
}

Tool make_tool(std::string_view name, const Field& description, const Field& parameters,
               const Field& strict) {
  JsonObject function;
  function.text("name", name)
      .forward("description", description.string())
      .forward("parameters", parameters.object());
  if (const auto is_strict = strict.boolean()) function.boolean("strict", *is_strict);
  return {Json::of(name),
          Json::parse_or_absent(
              JsonObject().text("type", "function").raw("function", function.close()).close())};
}

ToolChoice named_choice(const Field& field, std::string name, const std::vector<Tool>& tools) {
  if (std::ranges::none_of(tools, [&](const Tool& tool) { return tool.name.text() == name; })) {
    field.refuse(in_quotes(name) + " is not in tools; declare it there");
  }
  return {ToolChoice::Kind::named, std::move(name)};
}

ToolChoice worded_choice(const Field& field, std::string_view word,
                         const std::vector<Tool>& tools) {
  if (word == "none") return {ToolChoice::Kind::none};
  if (word == "required") {
    if (tools.empty()) field.refuse("is required, but tools is empty; declare a tool");
    return {ToolChoice::Kind::required};
  }
  if (field.given() && word != "auto") {
    field.refuse("must be none, auto, required, or an object naming a function");
  }
  return {};
}

Json json_schema_format(const Json& schema) {
  const std::string named = JsonObject().text("name", "answer").forward("schema", schema).close();
  return Json::parse_or_absent(
      JsonObject().text("type", "json_schema").raw("json_schema", named).close());
}

Part unsupported_part(const Field& part) {
  return {Part::Kind::unsupported, part.json()};
}

void finish_messages(const Field& list, Request& request, bool wants_new_turn) {
  std::vector<Message>& messages = request.messages;
  replace_unsupported_parts(list, request);
  const bool is_lone_answer = !messages.empty() && messages.back().role == Role::assistant &&
                              messages.back().calls.empty() && messages.back().references.empty() &&
                              (messages.size() == 1 || messages.end()[-2].role != Role::assistant);
  if (is_lone_answer && !request.only_counts) {
    const std::string text = messages.back().text();
    // An engine's grammar cannot begin in the middle of an answer.
    const bool is_prefill = !wants_new_turn && !request.has_output_format() && messages.size() > 1;
    if (is_prefill && !trim(text).empty()) request.prefill = text;
    if (is_prefill || trim(text).empty()) messages.pop_back();
  }
  if (messages.empty()) list.refuse("must hold at least one message");
}

}  // namespace tazuna
