#pragma once

#include <cstddef>
#include <expected>
#include <string>
#include <string_view>

#include "base/chat/units.hpp"

namespace tazuna {

// Above zero. A duration needs a unit. The error shows how to write one.
std::expected<Duration, std::string> parse_duration(std::string_view text);
std::expected<std::size_t, std::string> parse_size(std::string_view text);

}  // namespace tazuna
