#pragma once

#include "formats/config/settings.hpp"

namespace tazuna {

// Tests every engine, and prints the findings. Returns the exit status: 1 if anything is broken.
int doctor(const Settings& settings, bool as_json);

}  // namespace tazuna
