#pragma once

#include <chrono>
#include <cstdint>
#include <span>

#include "base/chat/ledger.hpp"
#include "io/store/database.hpp"

// The ledger summed by minute, hour and day, so that no report reads its rows.

namespace tazuna {

inline constexpr struct {
  Duration minute = std::chrono::minutes(1);
  Duration hour = std::chrono::hours(1);
  Duration day = std::chrono::days(1);
} spans;

// The time until now, from the start of a span.
struct Period {
  Period(Duration its_length, std::int64_t now_unix_ms);

  Duration length;
  Duration span;  // of the totals that it is read from
  std::int64_t start_unix_ms;
  std::int64_t end_unix_ms;
};

// Thoughts are counted by length, in two bins to each doubling.
std::int64_t thought_bin(Tokens tokens);
Tokens thought_bin_start(std::int64_t bin);

Stored<> add_to_totals(Database& database, std::span<const LedgerRow* const> rows);
Stored<> prune_totals(Database& database, std::int64_t oldest_unix_ms, std::int64_t now_unix_ms);

}  // namespace tazuna
