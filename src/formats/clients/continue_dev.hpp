#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "base/wire/pattern.hpp"

// For a model that it takes to have no tools, Continue declares them in the system message.

namespace tazuna {

inline constexpr std::string_view text_tools_tag = "<tool_use_instructions>";

struct TextTool {
  std::string name;
  std::string parameters;  // their names
  Span span;               // of its description and example
};

// In the order of the text. One tool may stand twice.
std::vector<TextTool> text_tools_in(std::string_view system);

}  // namespace tazuna
