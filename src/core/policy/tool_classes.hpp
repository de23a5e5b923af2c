#pragma once

#include <string_view>

#include "formats/config/settings.hpp"

namespace tazuna {

// By the operator's names, else the built-in ones, else by its parameters' names, which come
// separated by spaces. Never by a description, which anyone's server may have written.
ToolClass class_of(const Settings& settings, std::string_view name, std::string_view parameters);

}  // namespace tazuna
