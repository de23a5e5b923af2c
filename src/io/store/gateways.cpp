#include "io/store/gateways.hpp"

namespace tazuna {

Stored<> save_gateway_news(Database& database, const GatewayNews& news) {
  const Stored<> done = database.change(
      R"sql(INSERT INTO gateways VALUES (?1, ?2, ?3) ON CONFLICT (gateway)
            DO UPDATE SET written_unix_ms = ?2, open_turns = ?3)sql",
      {news.gateway, news.written_unix_ms, news.open_turns});
  return done ? database.change("DELETE FROM gateways WHERE written_unix_ms < ?",
                                {news.written_unix_ms - max_gateway_news_age.count()})
              : done;
}

Stored<> delete_gateway_news(Database& database, std::string_view gateway) {
  return database.change("DELETE FROM gateways WHERE gateway = ?", {gateway});
}

Stored<std::vector<GatewayNews>> news_of_peers(Database& database, std::string_view gateway,
                                               std::int64_t now_unix_ms) {
  auto rows = database.query(
      "SELECT * FROM gateways WHERE gateway <> ? AND written_unix_ms >= ? ORDER BY gateway",
      {gateway, now_unix_ms - max_gateway_news_age.count()});
  if (!rows) return std::unexpected(rows.error());
  std::vector<GatewayNews> all;
  for (Database::Row& row : *rows) all.push_back({row[0], number_in(row[1]), std::move(row[2])});
  return all;
}

}  // namespace tazuna
