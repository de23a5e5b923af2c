#pragma once

#include <string_view>

#include "base/chat/request.hpp"
#include "formats/dialect/field.hpp"

// Every engine and vendor has its own fields to decline, shorten or hide a thought, and clients
// send them wherever they are pointed. So each dialect reads them all.

namespace tazuna {

bool is_thinking_field(std::string_view name);
ThinkingWish read_thinking(const Field& body);

}  // namespace tazuna
