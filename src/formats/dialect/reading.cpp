#include "formats/dialect/reading.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/chat/fields.hpp"
#include "base/util/text.hpp"
#include "base/wire/json_writer.hpp"
#include "formats/reasoning/thinking_switch.hpp"

namespace tazuna {
namespace {

using Kind = Json::Kind;

constexpr std::size_t max_stop_strings = 64;
constexpr std::size_t max_stop_bytes = 256;

}  // namespace

Result<Request> read_body(std::string text, void (*read)(const Field& body, Request& request)) {
  auto json = Json::parse(std::move(text));
  if (!json) return std::unexpected(invalid_field("body", "is not valid JSON: " + json.error()));
  if (!json->is(Kind::object)) {
    return std::unexpected(invalid_field("body", "must be a JSON object"));
  }

  std::optional<Error> mistake;
  const Field body(*std::move(json), mistake);
  Request request;
  request.body = body.json();
  request.model = body["model"].required().string().text();
  read(body, request);
  if (mistake) return std::unexpected(*std::move(mistake));
  return request;
}

void sort_other_fields(const Field& body, FieldNames known, Request& request) {
  for (const Json& member : body.json().children()) {
    const std::string_view name = member.key();
    if (!member.given() || name == "model" || name == "chat_template_kwargs" ||
        contains(known, name)) {
      continue;
    }
    switch (use_of_field(name)) {
      case FieldUse::sampling: request.sampling.push_back(body[name].as(Kind::number)); break;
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

ThinkingWish read_thinking(const Field& body, const Field& effort, const Field& budget) {
  const std::string level(effort.string().text());
  const std::optional<Effort> asked = effort_names.find(level);
  if (effort.given() && level != "none" && !asked) {
    effort.refuse("must be none, minimal, low, medium, high, xhigh or max");
  }
  const Field options = body["chat_template_kwargs"];
  options[usual_switch_key].boolean();  // Only this one is a boolean in every template.
  ThinkingWish wish = wish_in(options.json());
  wish.declined = wish.declined || level == "none";
  wish.wanted = wish.wanted || asked || budget.given();
  if (asked) wish.effort = asked;
  const bool unlimited = budget.json().integer() == -1;  // vLLM's spelling of "no budget"
  if (budget.given() && !unlimited) wish.ceiling = budget.count(0);
  return wish;
}

Json read_arguments(const Field& field) {
  Json arguments = field.string();
  if (!arguments.text().empty() && !Json::parse(std::string(arguments.text()))) {
    field.refuse("must hold JSON; send {} for a call whose arguments are lost");
  }
  return arguments;
}

Tool make_tool(std::string_view name, const Field& description, const Field& parameters) {
  JsonObject function;
  function.text("name", name)
      .forward("description", description.string())
      .forward("parameters", parameters.object());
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

void finish_messages(const Field& list, Request& request) {
  std::vector<Message>& messages = request.messages;
  if (request.only_counts && !messages.empty()) return;
  if (!messages.empty() && messages.back().role == Role::assistant) {
    if (!messages.back().calls.empty()) list.refuse("ends in tool calls; send their results");
    if (!trim(messages.back().text()).empty()) request.prefill = messages.back().text();
    messages.pop_back();
  }
  if (messages.empty() || messages.back().role == Role::assistant) {
    list.refuse("must hold at least one message, and at most one of the assistant's at the end");
  }
  if (!request.prefill.empty() && request.has_output_format()) {
    list.refuse("ends in the assistant's message, which cannot go with a format; leave one out");
  }
}

}  // namespace tazuna
