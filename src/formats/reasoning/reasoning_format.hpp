#pragma once

#include <string_view>

namespace tazuna {

inline constexpr std::string_view think_open = "<think>";
inline constexpr std::string_view think_close = "</think>";

}  // namespace tazuna
