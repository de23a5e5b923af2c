#pragma once

#include <string>
#include <string_view>

namespace tazuna {

// Typed text, folded, with [code], [quote] and [attachment] in place of what it only shows.
std::string prose_of(std::string_view typed);

}  // namespace tazuna
