#pragma once

#include <cstdint>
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
inline constexpr int max_choices = 128;
inline constexpr Tokens max_top_logprobs = 20;

using FieldNames = std::initializer_list<std::string_view>;

// Parses a body, and has `read` fill in all but the model. An error names the field at fault.
Result<Request> read_body(std::string text, void (*read)(const Field& body, Request& request),
                          bool needs_model = true);

// Sorts each member that is not `known` into sampling values, template options, extra and dropped.
// One that gives a format is refused, unless those were all read.
enum class Formats : std::uint8_t { not_read, were_read };
void sort_other_fields(const Field& body, FieldNames known, Request& request,
                       Formats formats = Formats::not_read);

// Of an object that has a member `type`.
std::string type_of(const Field& field);
void refuse_type(const Field& field, std::string_view allowed);
// For what the gateway cannot do. False, an empty list and null ask for nothing.
void refuse_if_used(const Field& field, std::string_view remedy);

std::vector<std::string> read_stop(const Field& field);
// Those of an earlier call. Engines fail on any but an object, so other text is put into one.
Json read_arguments(const Field& field);

// A declaration in OpenAI's chat format.
Tool make_tool(std::string_view name, const Field& description, const Field& parameters,
               const Field& strict);
ToolChoice named_choice(const Field& field, std::string name, const std::vector<Tool>& tools);
ToolChoice worded_choice(const Field& field, std::string_view word, const std::vector<Tool>& tools);
Json json_schema_format(const Json& schema);

// For a content part of a type that no engine takes.
Part unsupported_part(const Field& part);
// Settles the unsupported parts. Then it makes a lone final assistant message the prefill, unless
// the client `wants_new_turn`. `list` is the field that held the messages.
void finish_messages(const Field& list, Request& request, bool wants_new_turn = false);

}  // namespace tazuna
