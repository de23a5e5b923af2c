#include "io/store/keys.hpp"

#include <algorithm>

#include "io/store/notices.hpp"

namespace tazuna {

Stored<> insert_key(Database& database, const Key& key, const std::string& source) {
  const auto insert = [&] {
    const Stored<> kept = database.change(
        "INSERT INTO keys (id, sha256, username, profile, created_unix_ms, expires_unix_ms) "
        "VALUES (?, ?, ?, ?, ?, ?)",
        {key.id(), key.hash, key.user.name, key.user.profile, key.created_unix_ms,
         key.expires_unix_ms});
    return kept
               ? post_notice(database, {Notice::Kind::key_created, key.user.name, key.id(), source},
                             key.created_unix_ms)
               : kept;
  };
  return database.transaction(insert, Database::Transaction::durable);
}

Stored<bool> revoke_key(Database& database, const std::string& id, const std::string& source,
                        std::int64_t now_unix_ms) {
  bool exists = false;
  const auto revoke = [&]() -> Stored<> {
    const auto rows = database.query(
        "UPDATE keys SET revoked_unix_ms = coalesce(revoked_unix_ms, ?1) WHERE id = ?2 "
        "RETURNING username, revoked_unix_ms",
        {now_unix_ms, id});
    if (!rows) return std::unexpected(rows.error());
    exists = !rows->empty();
    if (!exists || number_in(rows->front()[1]) != now_unix_ms) return {};
    return post_notice(database, {Notice::Kind::key_revoked, rows->front()[0], id, source},
                       now_unix_ms);
  };
  const Stored<> done = database.transaction(revoke, Database::Transaction::durable);
  if (!done) return std::unexpected(done.error());
  return exists;
}

Stored<Result<Key>> change_profile(Database& database, const Settings& settings,
                                   const KeyChange& change, std::int64_t now_unix_ms) {
  const auto keys = list_keys(database);
  if (!keys) return std::unexpected(keys.error());
  const auto found = std::ranges::find(*keys, change.id, &Key::id);
  // The id is not repeated, since it may be the key itself.
  if (found == keys->end() || found->state_in_store(now_unix_ms) != KeyState::active) {
    return Result<Key>(std::unexpected(
        Error{ErrorCode::not_found,
              "No key with this id is in use. The list of keys gives their ids and states."}));
  }
  Key key = *found;
  key.user.profile = change.profile;
  if (auto mistake = check_profile(settings, key.user)) {
    return Result<Key>(std::unexpected(*std::move(mistake)));
  }
  const auto update = [&] {
    Stored<> kept =
        database.change("UPDATE keys SET profile = ? WHERE id = ?", {change.profile, change.id});
    if (!kept) return kept;
    return post_notice(database,
                       {Notice::Kind::key_changed, key.user.name, change.id, change.source},
                       now_unix_ms);
  };
  const Stored<> done = database.transaction(update, Database::Transaction::durable);
  if (!done) return std::unexpected(done.error());
  return key;
}

Stored<std::vector<Key>> list_keys(Database& database) {
  const auto rows = database.query(
      "SELECT sha256, username, profile, created_unix_ms, expires_unix_ms, revoked_unix_ms "
      "FROM keys ORDER BY created_unix_ms");
  if (!rows) return std::unexpected(rows.error());
  std::vector<Key> keys;
  for (const Database::Row& row : *rows) {
    keys.push_back({row[0],
                    {row[1], row[2]},
                    number_in(row[3]),
                    parse_integer(row[4]),
                    parse_integer(row[5])});
  }
  return keys;
}

Stored<Report> report_keys(Database& database, const Settings* settings, std::int64_t now_unix_ms) {
  const auto keys = list_keys(database);
  if (!keys) return std::unexpected(keys.error());
  using enum Report::Kind;
  Report report{{{"id", text},
                 {"user", text},
                 {"profile", text},
                 {"state", text},
                 {"created", time},
                 {"expires", time},
                 {"revoked", time}}};
  for (const Key& key : *keys) {
    const KeyState state =
        settings ? key.state(*settings, now_unix_ms) : key.state_in_store(now_unix_ms);
    report.rows.push_back({key.id(), key.user.name, key.user.profile,
                           std::string(key_state_names.of(state)), cell_of(key.created_unix_ms),
                           cell_of(key.expires_unix_ms), cell_of(key.revoked_unix_ms)});
  }
  return report;
}

}  // namespace tazuna
