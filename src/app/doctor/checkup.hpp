#pragma once

#include <functional>
#include <string_view>

#include "app/doctor/findings.hpp"

namespace tazuna {

// `model` is empty for a check of the engine as a whole.
using OnFinding =
    std::function<void(std::string_view model, std::string_view check, const Finding& finding)>;

// Tests an engine, and each model that `settings` put on it, with the gateway's own requests.
void check_up(const Settings& settings, const EngineSettings& engine, const OnFinding& report);

}  // namespace tazuna
