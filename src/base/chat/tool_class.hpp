#pragma once

#include <cstdint>
#include <set>

#include "base/util/enum_names.hpp"

namespace tazuna {

// A name that fits several is of the first.
enum class ToolClass : std::uint8_t { network, shell, write, read, other };
inline constexpr EnumNames<ToolClass, 5> tool_class_names = {
    {"network", "shell", "write", "read", "other"}};

using ToolClasses = std::set<ToolClass>;

}  // namespace tazuna
