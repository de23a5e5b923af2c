#include "io/store/usage.hpp"

#include "io/store/memories.hpp"
#include "io/store/totals.hpp"

namespace tazuna {
namespace {

Stored<> count_request(Database& database, const CountedRequest& it, PeerUsage& peer_usage) {
  if (const auto turn = database.next_revision(counter_of(it.user)); !turn) {
    return std::unexpected(turn.error());
  }
  const auto rows = database.query(R"sql(SELECT count(*), count(other), min(other), max(other)
            FROM (SELECT CASE WHEN gateway <> ?2 THEN made_unix_ms END AS other FROM admissions
                  WHERE username = ?1 AND made_unix_ms > ?3) AS recent)sql",
                                   {it.user, it.gateway, it.now_unix_ms - spans.minute.count()});
  if (!rows) return std::unexpected(rows.error());
  const Database::Row& row = rows->front();
  peer_usage = {peer_usage.day, number_in(row[1]), number_in(row[2]), number_in(row[3])};
  if (number_in(row[0]) >= it.requests_per_minute) return {};
  return database.change("INSERT INTO admissions VALUES (?, ?, ?, ?)",
                         {it.user, it.turn_id, it.gateway, it.now_unix_ms});
}

}  // namespace

Stored<> save_usage(Database& database, std::string_view gateway, std::string_view user,
                    const DayUsage& usage) {
  return database.change(
      R"sql(INSERT INTO usage VALUES (?1, ?2, ?3, ?4) ON CONFLICT (username, unix_day, gateway)
            DO UPDATE SET tokens = ?4 WHERE usage.tokens < ?4)sql",
      {user, usage.unix_day, gateway, usage.tokens});
}

Stored<> load_usage(Database& database, Quotas& quotas, std::int64_t now_unix_ms) {
  const std::int64_t today = now_unix_ms / spans.day.count();
  const auto rows = database.query(
      "SELECT username, sum(tokens) FROM usage WHERE unix_day = ? GROUP BY 1", {today});
  if (!rows) return std::unexpected(rows.error());
  for (const Database::Row& row : *rows) {
    quotas.set_peer_usage(row[0], {.day = {today, number_in(row[1])}});
  }
  return {};
}

Stored<Tokens> tokens_of_peers(Database& database, std::string_view gateway, std::string_view user,
                               std::int64_t unix_day) {
  const auto rows = database.query(
      "SELECT sum(tokens) FROM usage WHERE username = ? AND unix_day = ? AND gateway <> ?",
      {user, unix_day, gateway});
  if (!rows) return std::unexpected(rows.error());
  return number_in(rows->front()[0]);
}

Stored<PeerUsage> count_admission(Database& database, const CountedRequest& admission) {
  const std::int64_t today = admission.now_unix_ms / spans.day.count();
  const auto tokens = tokens_of_peers(database, admission.gateway, admission.user, today);
  if (!tokens) return std::unexpected(tokens.error());
  PeerUsage peer_usage{.day = {today, *tokens}};
  if (!admission.requests_per_minute) return peer_usage;
  const Stored<> done = database.transaction(
      [&] { return count_request(database, admission, peer_usage); }, Database::Transaction::brief);
  if (!done) return std::unexpected(done.error());
  return peer_usage;
}

Stored<> refund_admission(Database& database, std::string_view user, std::string_view turn_id) {
  return database.change("DELETE FROM admissions WHERE username = ? AND id = ?", {user, turn_id});
}

Stored<> prune_usage(Database& database, std::int64_t now_unix_ms) {
  const Stored<> done = database.change("DELETE FROM usage WHERE unix_day < ?",
                                        {(now_unix_ms / spans.day.count()) - 1});
  return done ? database.change("DELETE FROM admissions WHERE made_unix_ms <= ?",
                                {now_unix_ms - spans.minute.count()})
              : done;
}

}  // namespace tazuna
