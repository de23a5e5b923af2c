#pragma once

#include <initializer_list>
#include <string>
#include <string_view>
#include <vector>

#include "base/chat/error.hpp"
#include "base/chat/request.hpp"
#include "formats/dialect/field.hpp"

// What the dialects read alike.

namespace tazuna {

inline constexpr std::size_t max_messages = 20'000;
inline constexpr std::size_t max_parts = 2'000;
inline constexpr std::size_t max_tools = 1'024;

using FieldNames = std::initializer_list<std::string_view>;

// Parses a body, and has `read` fill in all but the model. An error names the field at fault.
Result<Request> read_body(std::string text, void (*read)(const Field& body, Request& request));

// Sorts each member that is not `known` into sampling values, template options, extra and dropped.
void sort_other_fields(const Field& body, FieldNames known, Request& request);

// Of an object that has a member `type`.
std::string type_of(const Field& field);
void refuse_type(const Field& field, std::string_view allowed);
// For what the gateway cannot do. False, an empty list and null ask for nothing.
void refuse_if_used(const Field& field, std::string_view remedy);

std::vector<std::string> read_stop(const Field& field);
// From an effort's name, a budget, and the switches in chat_template_kwargs.
ThinkingWish read_thinking(const Field& body, const Field& effort, const Field& budget);
Json read_arguments(const Field& field);

// A declaration in OpenAI's chat format.
Tool make_tool(std::string_view name, const Field& description, const Field& parameters);
ToolChoice named_choice(const Field& field, std::string name, const std::vector<Tool>& tools);
ToolChoice worded_choice(const Field& field, std::string_view word, const std::vector<Tool>& tools);
Json json_schema_format(const Json& schema);

// Makes a final assistant message the prefill, and checks that something is left. `list` is the
// field that held the messages.
void finish_messages(const Field& list, Request& request);

}  // namespace tazuna
