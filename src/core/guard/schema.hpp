#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "base/wire/json.hpp"

namespace tazuna {

// The schema is the client's, so its check is bounded. A unit is about one byte looked at.
inline constexpr std::int64_t max_check_work = 20'000'000;

// How a value breaks a JSON schema, as in "$.age breaks minimum: 0". What cannot be checked
// passes: `format`, a remote $ref, a pattern whose readings differ, or a check that takes too long.
std::optional<std::string> breach_of(const Json& schema, const Json& value);

}  // namespace tazuna
