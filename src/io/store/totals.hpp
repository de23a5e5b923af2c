#pragma once

#include <cstdint>
#include <span>
#include <string_view>

#include "base/chat/ledger.hpp"
#include "io/store/database.hpp"
#include "io/store/period.hpp"

// The ledger summed by minute, hour and day, so that no report reads its rows. `totals` has all
// turns, and `member_totals` has those of end users and teams once more, by person and team.

namespace tazuna {

// The one of those two that can tell whose turns are wanted, with the columns of the second.
std::string_view totals_for(const Whose& whose);

Stored<> add_to_totals(Database& database, std::span<const LedgerRow* const> rows);
Stored<> prune_totals(Database& database, std::int64_t oldest_unix_ms, std::int64_t now_unix_ms);

}  // namespace tazuna
