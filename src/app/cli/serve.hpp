#pragma once

#include <expected>
#include <string>

#include "formats/config/settings.hpp"

namespace tazuna {

// Serves until SIGTERM or SIGINT, and then drains. SIGHUP reloads `config`. An error is one
// line, with its remedy.
std::expected<void, std::string> serve(const Settings& settings, const std::string& config,
                                       bool wants_new_key);

}  // namespace tazuna
