#pragma once

#include <functional>
#include <span>
#include <string_view>

#include "base/chat/client_quirks.hpp"
#include "base/chat/prompt.hpp"
#include "base/chat/request.hpp"

namespace tazuna {

using Headers = std::function<std::string_view(std::string_view name)>;

std::span<const ClientQuirks> known_clients();
// The first known client that fits, or else the last, which stands for any other.
const ClientQuirks& client_of(const Request& request, const Headers& headers);
// Whether a client asks for something of its own, such as a chat's title, and not for its user.
bool is_side_request(const Prompt& prompt);

}  // namespace tazuna
