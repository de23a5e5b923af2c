#pragma once

#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "base/chat/request.hpp"

namespace tazuna {

// The body of a chat request of the gateway's own, whose answer is bound to a JSON schema.
std::string question_body(std::string_view model,
                          const std::vector<std::pair<Role, std::string_view>>& messages,
                          std::string_view schema, Tokens max_tokens);

}  // namespace tazuna
