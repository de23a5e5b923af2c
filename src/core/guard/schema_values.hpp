#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "base/wire/json.hpp"

namespace tazuna {

// What JSON Schema says of one value by itself. Each gives nothing where it cannot tell.

std::optional<bool> has_type(const Json& value, std::string_view type);
// For multipleOf, and the keywords that begin with min, max or exclusive. `keyword` is a member of
// `schema`.
std::optional<bool> is_within(const Json& value, const Json& keyword, const Json& schema);
// The same text for equal values.
std::string canonical(const Json& value);

}  // namespace tazuna
