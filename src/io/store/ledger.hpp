#pragma once

#include <cstdint>
#include <span>
#include <string>

#include "base/chat/ledger.hpp"
#include "io/store/database.hpp"

namespace tazuna {

// A request's id starts with its arrival, so the index of ids is that of time too.
std::string id_prefix(std::int64_t unix_ms);

// With their texts and their totals.
Stored<> insert_rows(Database& database, std::span<const LedgerRow> rows);
// A few thousand rows at most, so that no write waits long, and the old notices and totals. Call it
// often.
Stored<> prune_ledger(Database& database, Duration keep, std::int64_t now_unix_ms);

}  // namespace tazuna
