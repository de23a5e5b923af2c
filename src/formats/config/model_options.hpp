#pragma once

#include <vector>

#include "formats/config/entry.hpp"
#include "formats/config/settings.hpp"

namespace tazuna {

ReasoningSettings read_reasoning(const Entry& entry);
// The entry's sampling fields, and then those of `inherited` that it does not have.
std::vector<Json> read_sampling(const Entry& entry, const std::vector<Json>& inherited);

}  // namespace tazuna
