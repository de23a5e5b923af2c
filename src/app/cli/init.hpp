#pragma once

#include <expected>
#include <string>

#include "formats/config/settings.hpp"

namespace tazuna {

inline constexpr const char* engine_key_variable = "TAZUNA_ENGINE_KEY";

// Writes a new configuration for a live engine, and prints what to do next. A key that is from
// `engine_key_variable` stays there. An error is one line, with its remedy.
std::expected<void, std::string> init(const EngineSettings& engine, bool key_from_environment,
                                      const std::string& path);

}  // namespace tazuna
