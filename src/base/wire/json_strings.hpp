#pragma once

#include <functional>
#include <string>
#include <string_view>

#include "base/wire/json.hpp"

namespace tazuna {

// Puts each string and key of a JSON text through `change`, unescaped. The rest stays byte for
// byte.
std::string change_strings(std::string_view json,
                           const std::function<std::string(std::string_view)>& change);

// The text itself if it is JSON, and otherwise a JSON string that holds it.
std::string as_json_value(std::string_view text);

}  // namespace tazuna
