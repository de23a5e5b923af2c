#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <string_view>

#include "base/chat/error.hpp"
#include "base/wire/pattern.hpp"

namespace tazuna {

struct Request;

// Where a client puts what its user typed.
enum class Wrapping : std::uint8_t {
  none,
  last_paragraph,
  closing_block,  // <userRequest>
  opening_block,  // <user_input>
};

// One row of the table of clients' quirks. No row can widen what a profile gives.
struct Client {
  std::string_view name;

  // Any one of these recognises it.
  std::optional<Pattern> user_agent = {};
  std::string_view header = {};
  std::optional<Pattern> system_text = {};
  std::optional<Pattern> tool_name = {};
  std::optional<Pattern> user_text = {};  // in any user's message

  Wrapping wrapping = Wrapping::none;
  std::string_view session_header = {};
  bool needs_thought_id = false;     // or it forgets the thought, and old builds do not show it
  bool hides_server_errors = false;  // unless they come inside the stream

  // How its titles, edits and compactions open. They are too bare to recognise it by.
  std::optional<Pattern> side_request = {};
  std::optional<Pattern> side_instructions = {};  // in the system message
};

using Headers = std::function<std::string_view(std::string_view name)>;

std::span<const Client> known_clients();
// The first row that fits, or one with no quirks.
const Client& client_of(const Request& request, const Headers& headers);

bool is_side_request(const Request& request);
// For a request that shows its client to be set up wrongly.
std::optional<Error> check_set_up(const Request& request);

}  // namespace tazuna
