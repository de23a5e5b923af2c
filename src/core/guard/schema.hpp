#pragma once

#include <optional>
#include <string>

#include "base/wire/json.hpp"

namespace tazuna {

// How a value breaks a JSON schema, as in "$.age breaks minimum: 0". What cannot be checked
// passes: `format`, a remote $ref, a pattern that RE2 lacks, or a check that takes too long.
std::optional<std::string> breach_of(const Json& schema, const Json& value);

}  // namespace tazuna
