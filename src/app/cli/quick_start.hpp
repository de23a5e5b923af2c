#pragma once

#include <expected>
#include <optional>
#include <string>

#include "formats/config/settings.hpp"
#include "io/store/database.hpp"

// `tazuna serve --engine URL`: one engine and one user, with no configuration file.

namespace tazuna {

struct QuickStart {
  std::string engine_url;
  std::string engine_key;
  std::string listen = to_string(Settings().listen);
  std::string store = Settings().store;
  bool new_key = false;
};

// The error names the flag at fault.
std::expected<Settings, std::string> quick_settings(const QuickStart& options);

// What its keys may do. There is no engine in it.
Settings quick_profiles();

// Makes and returns a key if none works, or `wants_new`.
Stored<std::optional<std::string>> make_quick_key(Database& database, bool wants_new);

std::string welcome(const HostPort& address, const Settings& settings,
                    const std::optional<std::string>& new_key);

}  // namespace tazuna
