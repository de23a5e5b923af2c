#pragma once

#include <yaml-cpp/yaml.h>

#include <expected>
#include <string>

#include "formats/config/load.hpp"

namespace tazuna {

// The file's one document.
std::expected<YAML::Node, Mistake> parse_yaml(std::string yaml);

}  // namespace tazuna
