#pragma once

#include <cstdint>

#include "base/util/enum_names.hpp"

namespace tazuna {

// How long a thought the model is asked for.
enum class Effort : std::uint8_t { minimal, low, medium, high, xhigh, max };
inline constexpr EnumNames<Effort, 6> effort_names = {
    {"minimal", "low", "medium", "high", "xhigh", "max"}};

}  // namespace tazuna
