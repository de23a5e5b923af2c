#pragma once

#include <expected>
#include <optional>
#include <string>
#include <vector>

#include "formats/config/settings.hpp"

namespace tazuna {

struct ClientOptions {
  std::string name;
  std::string url;    // else from `listen`
  std::string model;  // else the file's first
  std::string key = "YOUR_KEY";
  std::optional<Tokens> context;  // else the engines are asked
};

struct ClientConfig {
  std::string advice;  // where the text goes, and what to check in it
  std::string text;
};

std::vector<std::string> configurable_clients();
// It holds no key but the one in `options`.
std::expected<ClientConfig, std::string> client_config(const ClientOptions& options,
                                                       const Settings& settings);

}  // namespace tazuna
