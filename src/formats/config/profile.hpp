#pragma once

#include "formats/config/entry.hpp"
#include "formats/config/settings.hpp"

namespace tazuna {

// Each profile of the section, laid over those that it extends.
ByName<Entry> lay_over_bases(const Entry& section);
// `served` names those of the models that have engines.
Profile read_profile(const Entry& entry, const ByName<ModelSettings>& models, const Names& served);

TeamLimits read_team(const Entry& entry);

}  // namespace tazuna
