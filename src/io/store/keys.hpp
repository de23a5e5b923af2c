#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "base/wire/report.hpp"
#include "core/policy/keyring.hpp"
#include "io/store/database.hpp"

namespace tazuna {

// Each leaves a notice with its `source`.
Stored<> insert_key(Database& database, const Key& key, const std::string& source);
// Returns whether there is such a key. Revoking it again changes nothing.
Stored<bool> revoke_key(Database& database, const std::string& id, const std::string& source,
                        std::int64_t now_unix_ms);

Stored<std::vector<Key>> list_keys(Database& database);
Stored<Report> report_keys(Database& database, std::int64_t now_unix_ms);

}  // namespace tazuna
