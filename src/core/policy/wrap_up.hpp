#pragma once

#include <string_view>
#include <vector>

#include "base/chat/request.hpp"

namespace tazuna {

// The sentence that closes a thought, in the language of the conversation, because models tend to
// answer in the language that they last thought in.
std::string_view wrap_up_for(const std::vector<Message>& messages);

}  // namespace tazuna
