#pragma once

#include "formats/config/entry.hpp"
#include "formats/config/settings.hpp"

namespace tazuna {

// Fills in the profiles, teams and users. `served` names the models that have engines.
void read_policy(const Entry& root, const Names& served, Settings& settings);

}  // namespace tazuna
