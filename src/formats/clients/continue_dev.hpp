#pragma once

#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "base/chat/error.hpp"
#include "base/chat/request.hpp"
#include "base/chat/transcript.hpp"
#include "base/wire/pattern.hpp"

// Continue, the editor extension. For a model that it takes to have no tools, it declares them in
// the system message, reads calls from the answer's text, and sends results as user messages.

namespace tazuna::continue_dev {

struct TextTool {
  std::string name;
  std::string parameters;  // their names
  Span span;               // of its description and example
};

bool declares_text_tools(const Message& message);
// In the order of the text. One tool may stand twice.
std::vector<TextTool> text_tools_in(std::string_view system);
void remove_text_tools(Message& message, const std::set<std::string_view>& withheld);

// A pattern for the start of a call. Continue takes one anywhere, in any letter case, even inside
// code, and trims blanks as JavaScript does.
inline constexpr std::string_view call_opening =
    R"((?i:```tool\r?\n|tool_name:[\t\v\f\r\pZ\x{FEFF}]*[\w.-]+[\t\v\f\r\pZ\x{FEFF}]*(?:\n|\z|tool_?name:)))";

// Reads the call that `text` begins with, as Continue would, and leaves `text` at what follows.
ToolCall take_call(std::string_view& text);

// The tool's name, if this user's message is really a tool's result.
std::optional<std::string_view> tool_of_result(const Message& message);

// An error for a request that shows Continue to be set up with the wrong provider.
std::optional<Error> check_set_up(const Request& request);

}  // namespace tazuna::continue_dev
