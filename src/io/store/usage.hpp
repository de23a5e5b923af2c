#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "core/schedule/quotas.hpp"
#include "io/store/database.hpp"

// The tables behind each account's limits. A `unix_day` is a date in the configured time zone.

namespace tazuna {

// Each gateway writes its own total, so writing it twice does no harm.
Stored<> save_usage(Database& database, std::string_view gateway, const DayUsage& usage);
// A gateway has a new name at each start, so its earlier runs count as others'.
Stored<> load_usage(Database& database, Quotas& quotas);

// What gateways other than this one have served these accounts, day by day.
Stored<std::vector<DayUsage>> tokens_of_peers(Database& database, std::string_view gateway,
                                              std::span<const std::string> accounts);

struct CountedRequest {
  std::string gateway;
  std::string user;
  std::string turn_id;  // empty, if it only looks
  std::optional<std::int64_t> requests_per_minute;
  std::int64_t now_unix_ms = 0;
};

// What other gateways have counted. It counts the request too, if the user has a rate left.
Stored<PeerRequests> count_admission(Database& database, const CountedRequest& admission);
Stored<> refund_admission(Database& database, std::string_view user, std::string_view turn_id);
Stored<> prune_usage(Database& database, std::int64_t now_unix_ms);

}  // namespace tazuna
