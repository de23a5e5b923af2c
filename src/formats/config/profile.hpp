#pragma once

#include "formats/config/entry.hpp"
#include "formats/config/settings.hpp"

namespace tazuna {

// `served` names those of the models that have engines.
Profile read_profile(const Entry& entry, const ByName<ModelSettings>& models, const Names& served);

}  // namespace tazuna
