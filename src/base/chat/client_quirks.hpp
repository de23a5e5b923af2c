#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "base/wire/pattern.hpp"

namespace tazuna {

// Where a client puts what its user typed.
enum class Wrapping : std::uint8_t {
  none,
  last_paragraph,
  closing_block,  // <userRequest>
  opening_block,  // <user_input>
};

// How one client program is recognised, and what it needs. No quirk can widen what a profile gives.
struct ClientQuirks {
  std::string_view name;

  // Any one of these recognises it.
  std::optional<Pattern> user_agent = {};
  std::string_view header = {};
  std::optional<Pattern> system_text = {};
  std::optional<Pattern> tool_name = {};
  std::optional<Pattern> user_text = {};  // in any user's message

  Wrapping wrapping = Wrapping::none;
  bool works_on_code = false;  // an editor or an agent, where even a short question may be hard
  std::string_view session_header = {};
  bool needs_thought_id = false;     // without one it forgets the thought
  bool hides_server_errors = false;  // unless they come inside the stream

  // How its requests for titles, edits and compactions begin. These never think.
  std::optional<Pattern> side_request = {};
  std::optional<Pattern> side_request_if_known = {};  // too common to trust from any client
  std::optional<Pattern> side_instructions = {};      // in the system message
};

inline const ClientQuirks no_quirks = {.name = "other"};

}  // namespace tazuna
