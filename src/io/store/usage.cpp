#include "io/store/usage.hpp"

#include "io/store/memories.hpp"
#include "io/store/totals.hpp"

namespace tazuna {
namespace {

DayUsage usage_in(const Database::Row& row) {
  return {row[0], Date(std::chrono::days(number_in(row[1]))), number_in(row[2])};
}

Stored<> count_request(Database& database, const CountedRequest& it, PeerRequests& requests) {
  if (const auto turn = database.next_revision(counter_of(it.user)); !turn) {
    return std::unexpected(turn.error());
  }
  const auto rows = database.query(R"sql(SELECT count(*), count(other), min(other), max(other)
            FROM (SELECT CASE WHEN gateway <> ?2 THEN made_unix_ms END AS other FROM admissions
                  WHERE username = ?1 AND made_unix_ms > ?3) AS recent)sql",
                                   {it.user, it.gateway, it.now_unix_ms - spans.minute.count()});
  if (!rows) return std::unexpected(rows.error());
  const Database::Row& row = rows->front();
  requests = {number_in(row[1]), number_in(row[2]), number_in(row[3])};
  if (it.turn_id.empty() || number_in(row[0]) >= it.requests_per_minute) return {};
  return database.change("INSERT INTO admissions VALUES (?, ?, ?, ?)",
                         {it.user, it.turn_id, it.gateway, it.now_unix_ms});
}

}  // namespace

Stored<> save_usage(Database& database, std::string_view gateway, const DayUsage& usage) {
  return database.change(
      R"sql(INSERT INTO usage VALUES (?1, ?2, ?3, ?4) ON CONFLICT (username, unix_day, gateway)
            DO UPDATE SET tokens = ?4 WHERE usage.tokens < ?4)sql",
      {usage.account, usage.day.time_since_epoch().count(), gateway, usage.tokens});
}

Stored<> load_usage(Database& database, Quotas& quotas) {
  return database.driver().scan(
      "SELECT username, unix_day, sum(tokens) FROM usage GROUP BY 1, 2", {},
      [&](const Database::Row& row) { quotas.raise_peer_tokens(usage_in(row)); });
}

Stored<std::vector<DayUsage>> tokens_of_peers(Database& database, std::string_view gateway,
                                              std::span<const std::string> accounts) {
  std::vector<DayUsage> days;
  for (const std::string& account : accounts) {
    const auto rows = database.query(
        "SELECT username, unix_day, sum(tokens) FROM usage WHERE username = ? AND gateway <> ? "
        "GROUP BY 1, 2",
        {account, gateway});
    if (!rows) return std::unexpected(rows.error());
    for (const Database::Row& row : *rows) days.push_back(usage_in(row));
  }
  return days;
}

Stored<PeerRequests> count_admission(Database& database, const CountedRequest& admission) {
  PeerRequests requests;
  const Stored<> done = database.transaction(
      [&] { return count_request(database, admission, requests); }, Database::Transaction::brief);
  if (!done) return std::unexpected(done.error());
  return requests;
}

Stored<> refund_admission(Database& database, std::string_view user, std::string_view turn_id) {
  return database.change("DELETE FROM admissions WHERE username = ? AND id = ?", {user, turn_id});
}

Stored<> prune_usage(Database& database, std::int64_t now_unix_ms) {
  const Stored<> done =
      database.change("DELETE FROM usage WHERE unix_day < ?",
                      {(now_unix_ms / spans.day.count()) - max_kept_days.count()});
  return done ? database.change("DELETE FROM admissions WHERE made_unix_ms <= ?",
                                {now_unix_ms - spans.minute.count()})
              : done;
}

}  // namespace tazuna
