#pragma once

#include <expected>
#include <optional>
#include <string>
#include <vector>

#include "formats/config/load.hpp"

namespace tazuna {

// What every command reads, or `init` writes, when it is given no --config.
inline constexpr const char* usual_config = "tazuna.yaml";

std::optional<std::string> environment(const std::string& name);

// A file of under `max_bytes`, or the system's reason.
std::expected<std::string, std::string> read_file(const std::string& path, std::size_t max_bytes);
// The same, where - stands for standard input.
std::expected<std::string, std::string> read_input(const std::string& path, std::size_t max_bytes);

// The error is every mistake, each as FILE:LINE: key.path: problem.
std::expected<Settings, std::vector<std::string>> load_config_file(const std::string& path,
                                                                   Keys keys = Keys::read);
// Loads the file, and prints any mistakes to standard error.
std::optional<Settings> read_config_file(const std::string& path, Keys keys = Keys::read);

}  // namespace tazuna
