#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "io/store/database.hpp"

// What each gateway on a shared store last said of its open turns.

namespace tazuna {

// One that has been silent for longer is taken to be gone.
inline constexpr Duration max_gateway_news_age = std::chrono::seconds(30);

struct GatewayNews {
  std::string gateway;
  std::int64_t written_unix_ms = 0;
  std::string open_turns;  // JSON
};

// It also deletes the news that is too old.
Stored<> save_gateway_news(Database& database, const GatewayNews& news);
Stored<> delete_gateway_news(Database& database, std::string_view gateway);
Stored<std::vector<GatewayNews>> news_of_peers(Database& database, std::string_view gateway,
                                               std::int64_t now_unix_ms);

}  // namespace tazuna
