#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "base/chat/ledger.hpp"
#include "base/wire/report.hpp"
#include "core/budget/ceiling_advice.hpp"
#include "io/store/database.hpp"
#include "io/store/period.hpp"

// The totals of thoughts: `thought_totals` by user and length, and `ceiling_totals` also by person
// and by the settings that they ran under. The second keeps a length only for a thought that was
// cut or is an end user's; all others are in bin 0.

namespace tazuna {

// Thoughts are counted by length, in two bins to each doubling.
std::int64_t thought_bin(Tokens tokens);
Tokens thought_bin_start(std::int64_t bin);

Stored<> add_to_thought_totals(Database& database, std::span<const LedgerRow* const> rows);

// How many thoughts of one user, or one end user, had each length.
Stored<Report> report_thoughts(Database& database, const Period& period, const Whose& whose);
// By account if `by_end_user`, and else by user. An empty `user` is all of them.
Stored<ByName<std::vector<ThoughtCount>>> count_thoughts(Database& database, const Period& period,
                                                         std::string_view user, bool by_end_user);

}  // namespace tazuna
