#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "base/wire/report.hpp"
#include "core/policy/keyring.hpp"
#include "io/store/database.hpp"

namespace tazuna {

struct KeyChange {
  std::string id;
  std::string profile;
  std::string source;
};

// Each leaves a notice with its `source`.
Stored<> insert_key(Database& database, const Key& key, const std::string& source);
// Returns whether there is such a key. Revoking it again changes nothing.
Stored<bool> revoke_key(Database& database, const std::string& id, const std::string& source,
                        std::int64_t now_unix_ms);
// Returns the key as it now is, or the mistake in the order.
Stored<Result<Key>> change_profile(Database& database, const Settings& settings,
                                   const KeyChange& change, std::int64_t now_unix_ms);

Stored<std::vector<Key>> list_keys(Database& database);
// Without `settings`, a key whose profile is gone looks active.
Stored<Report> report_keys(Database& database, const Settings* settings, std::int64_t now_unix_ms);

}  // namespace tazuna
