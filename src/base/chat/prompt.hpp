#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

#include "base/chat/request.hpp"

namespace tazuna {

// What the model is to see of a request: with what the session recalls, and without the tools that
// policy withholds. Only this reaches an adapter, so none can send what policy took out.
struct Prompt : RequestFields {
  Prompt() = default;
  explicit Prompt(const Request& request)
      : RequestFields(request), messages(request.messages), tools(request.tools) {}

  std::vector<Message> messages;
  std::vector<Tool> tools;
  std::string system_note;       // a last line for the system message
  bool lost_all_tools = false;   // the request had some, and policy withheld them all
  std::size_t stored_bytes = 0;  // that stored responses added to its messages

  bool has_media() const;
  bool mentions(std::string_view text) const;
  bool is_tool_round() const;
  // The memory that it holds: its body, and what a session added.
  std::size_t bytes() const;
  // Without images and recalled thoughts.
  Tokens estimated_tokens() const;
};

}  // namespace tazuna
